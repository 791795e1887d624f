"""The code actions, and the question that each puts to the model."""

import re
from dataclasses import dataclass
from typing import Literal

from lsp_llm.chat.code import margin
from lsp_llm.chat.comments import instruction
from lsp_llm.chat.markdown import fence_for, fenced, split_lines
from lsp_llm.config.chat import Action
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines

Output = Literal["replace", "before", "after", "chat", "question", "documentation", "tests"]

_CODE = "{fence}{language}\n{selection}\n{fence}"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Recipe:
    title: str
    prompt: str
    output: Output
    kind: str | None = None


BUILT_IN = {
    "explain": Recipe("Explain", f"Explain this code from `{{path}}`.\n\n{_CODE}", "chat"),
    "ask": Recipe("Ask about this", f"About this code from `{{path}}`:\n\n{_CODE}\n\n", "question"),
    "fix": Recipe(
        "Fix",
        f"{_CODE}\n\nThis code has a problem:\n{{diagnostics}}\n\n"
        "Fix it. Reply with all of the corrected code.",
        "replace",
        "quickfix",
    ),
    "document": Recipe(
        "Document",
        f"{_CODE}\n\nIn one or two sentences, say what this code does. Reply with no code.",
        "documentation",
        "refactor",
    ),
    "tests": Recipe(
        "Write tests",
        f"{_CODE}\n\nWrite a few short unit tests for this code. Reply with only the tests.",
        "tests",
        "refactor",
    ),
    "rewrite": Recipe(
        "Rewrite as the comment says",
        f"{_CODE}\n\nRewrite this code as follows: {{instruction}}\n\n"
        "Reply with all of the new code.",
        "replace",
        "refactor.rewrite",
    ),
}


@dataclass(frozen=True)
class Target:
    """The code that an action works on."""

    snapshot: Snapshot
    span: Span
    path: str
    diagnostics: tuple[str, ...] = ()

    @property
    def code(self) -> str:
        return self.snapshot.text[self.span.start : self.span.end]

    @property
    def language(self) -> str:
        return re.sub(r"[^\w+#.-]", "", self.snapshot.language)

    @property
    def instruction(self) -> str:
        return instruction(self.snapshot, self.span)


def recipes(own: tuple[Action, ...]) -> dict[str, Recipe]:
    """By name. The name of a user's action is its title."""
    kinds = {"replace": "refactor.rewrite", "before": "refactor", "after": "refactor"}
    return BUILT_IN | {
        a.title: Recipe(a.title, a.prompt, a.output, kinds.get(a.output)) for a in own
    }


def question(recipe: Recipe, target: Target, file_characters: int) -> str:
    """Placeholders are filled in one pass, so that one inside the user's code stays text."""
    shared = margin(target.code)
    lines = split_lines(unix_lines(target.code))
    around = max(target.span.start - file_characters // 2, 0)
    values = {
        "selection": "".join(line.removeprefix(shared) for line in lines),
        "file": unix_lines(target.snapshot.text[around : around + file_characters]),
        "path": target.path,
        "language": target.language,
        "diagnostics": "\n".join(target.diagnostics) or "(no diagnostics)",
        "instruction": target.instruction,
        "fence": fence_for(target.code),
    }
    # In a chat document, bare code could pass for a heading or an @path.
    if recipe.output == "chat" and recipe not in BUILT_IN.values() and "```" not in recipe.prompt:
        for name in ("selection", "file"):
            values[name] = f"\n{fenced(values[name], target.language)}\n"
    shows_code = "{selection}" in recipe.prompt or "{file}" in recipe.prompt
    prompt = recipe.prompt if shows_code else f"{_CODE}\n\n{recipe.prompt}"
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), prompt)
