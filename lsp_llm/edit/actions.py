"""The code actions, and the question that each puts to the model."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from lsp_llm.config.chat import Action
from lsp_llm.edit.code import margin
from lsp_llm.edit.comments import instruction
from lsp_llm.text.lines import split_lines
from lsp_llm.text.markdown import fence_for, fenced
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines

Output = Literal["replace", "before", "after", "new", "chat", "question", "documentation", "tests"]

_CODE = "{fence}{language}\n{selection}\n{fence}"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_REMOVAL = re.compile(
    r"\b(?:remov|delet|drop|strip|simplif|short|concise|inlin|merg|combin|dedup|clean|unused"
    r"|unreachable|redundant|duplicate|unnecessary|useless|never (?:used|read)"
    r"|not (?:used|accessed))",
    re.IGNORECASE,
)
_MOST_QUOTED_LINES = 3


@dataclass(frozen=True)
class Recipe:
    """One action: what the menu calls it, what it asks, and where its answer goes."""

    title: str
    prompt: str
    output: Output
    kind: str | None = None


BUILT_IN = {
    "explain": Recipe("Explain", f"Explain this code from `{{path}}`.\n\n{_CODE}", "chat"),
    "ask": Recipe("Ask about this", f"About this code from `{{path}}`:\n\n{_CODE}\n\n", "question"),
    "fix": Recipe(
        "Fix",
        f"{_CODE}\n\nThis code has a problem:\n{{diagnostics}}{{faulty_lines}}\n\n"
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
        f"{_CODE}\n\n{{guidance}}\n\n"
        "Write a few short unit tests for this code. Reply with only the tests.",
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
WRITE = Recipe(
    "Write",
    "Write {language} code for `{path}`: {instruction}\n\n"
    "Reply with only that code, and no example of its use.",
    "new",
)
"""What an instruction stands for where there is no code to rewrite."""


@dataclass(frozen=True)
class Target:
    """The code that an action works on."""

    snapshot: Snapshot
    span: Span
    path: str
    diagnostics: tuple[str, ...] = ()
    faults: tuple[Span, ...] = ()
    """Where the diagnostics are, if that says more than `span` does."""
    typed: str = ""
    """An instruction that came with the command."""
    request: str = ""
    """What the user wants done, in their own words: an instruction, or their action's prompt."""

    @property
    def code(self) -> str:
        return self.snapshot.text[self.span.start : self.span.end]

    @property
    def language(self) -> str:
        return re.sub(r"[^\w+#.-]", "", self.snapshot.language)

    @property
    def instruction(self) -> str:
        return self.typed or instruction(self.snapshot, self.span)

    @property
    def concern(self) -> str:
        """All that says what the edit is to be about."""
        return "\n".join(filter(None, (self.request, *self.diagnostics)))

    @property
    def asks_for_removal(self) -> bool:
        return _REMOVAL.search(self.concern) is not None

    @cached_property
    def faulty_lines(self) -> frozenset[int]:
        """The lines of the code that have a diagnostic, counted from 0."""

        def line(offset: int) -> int:
            before = self.snapshot.text[self.span.start : min(offset, self.span.end)]
            return unix_lines(before).count("\n")

        inside = (f for f in self.faults if f.start <= self.span.end and self.span.start <= f.end)
        return frozenset(n for f in inside for n in range(line(f.start), line(f.end) + 1))


def recipes(own: tuple[Action, ...]) -> dict[str, Recipe]:
    """All actions by name. The name of a user's action is its title."""
    kinds = {"replace": "refactor.rewrite", "before": "refactor", "after": "refactor"}
    return BUILT_IN | {
        a.title: Recipe(a.title, a.prompt, a.output, kinds.get(a.output)) for a in own
    }


def question(recipe: Recipe, target: Target, file_characters: int, guidance: str = "") -> str:
    """What to ask the model.

    Placeholders are filled in one pass, so that one inside the user's code stays text.
    """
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
    if recipe in BUILT_IN.values():
        values |= {"faulty_lines": _faulty_lines(target), "guidance": guidance}
    # In a chat document, bare code could pass for a heading or an @path.
    if recipe.output == "chat" and recipe not in BUILT_IN.values() and "```" not in recipe.prompt:
        for name in ("selection", "file"):
            values[name] = f"\n{fenced(values[name], target.language)}\n"
    shows_code = "{selection}" in recipe.prompt or "{file}" in recipe.prompt
    prompt = recipe.prompt if shows_code or recipe is WRITE else f"{_CODE}\n\n{recipe.prompt}"
    if target.typed and "{instruction}" not in prompt:
        prompt = prompt.rstrip() + "\n\n{instruction}"
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), prompt)


def _faulty_lines(target: Target) -> str:
    """Shows where the problem is, since a diagnostic's message seldom says."""
    lines = unix_lines(target.code).split("\n")
    if len(lines) == 1 or not 0 < len(target.faulty_lines) <= _MOST_QUOTED_LINES:
        return ""
    return "".join(f"\nIn the line: {lines[n].strip()}" for n in sorted(target.faulty_lines))
