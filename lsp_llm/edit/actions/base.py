"""What every code action does, and those that only start a chat."""

import re
from dataclasses import dataclass, replace

from lsp_llm.context.files import Files
from lsp_llm.edit import blocks
from lsp_llm.edit.margins import margin
from lsp_llm.edit.proposal import Proposal
from lsp_llm.edit.target import Target
from lsp_llm.errors import ModelError, RequestError
from lsp_llm.text.lines import split_lines
from lsp_llm.text.markdown import fence_for, fenced
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines

CODE = "{fence}{language}\n{selection}\n{fence}"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class CodeAction:
    """An entry in the editor's menu, and the question that it puts to the model."""

    title: str
    prompt: str
    kind: str | None = None

    def is_offered(self, target: Target, *, unasked: bool) -> bool:
        """Editors ask wherever the cursor rests, and show a light bulb if anything is offered."""
        if target.is_selection:
            return True
        return not unasked and bool(at_its_code(target).code.strip())

    def resolve(self, target: Target) -> tuple["CodeAction", Target]:
        """What to run, and on which code. Fails if there is nothing to run it on."""
        return self, with_code(at_its_code(target))

    @property
    def quotes_file(self) -> bool:
        return "{file}" in self.prompt

    def question(self, target: Target, file_characters: int) -> str:
        """Placeholders are filled in one pass, so that one inside the user's code stays text."""
        values, prompt = self._values(target, file_characters), self.prompt
        if target.instruction and "{instruction}" not in prompt:
            prompt = prompt.rstrip() + "\n\n{instruction}"
        return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), prompt)

    def _values(self, target: Target, file_characters: int) -> dict[str, str]:
        shared = margin(target.code)
        lines = split_lines(unix_lines(target.code))
        around = max(target.span.start - file_characters // 2, 0)
        return {
            "selection": "".join(line.removeprefix(shared) for line in lines),
            "file": unix_lines(target.snapshot.text[around : around + file_characters]),
            "path": target.path,
            "language": target.language,
            "diagnostics": "\n".join(target.diagnostics) or "(no diagnostics)",
            "instruction": target.instruction,
            "fence": fence_for(target.code),
        }


@dataclass(frozen=True)
class Discuss(CodeAction):
    """Starts a chat about the code."""

    sends: bool = True
    """Whether the question is whole, or the user is to finish it."""

    def _values(self, target: Target, file_characters: int) -> dict[str, str]:
        values = super()._values(target, file_characters)
        # In a chat document, bare code could pass for a heading or an @path.
        if "```" not in self.prompt and "{fence}" not in self.prompt:
            for name in ("selection", "file"):
                values[name] = f"\n{fenced(values[name], target.language)}\n"
        return values


class EditAction(CodeAction):
    """An action whose answer becomes a change."""

    answers_in_code = True

    def prepare(self, target: Target, files: Files) -> "EditAction":
        """The slow work before the model is asked. Fails if asking would be in vain."""
        return self

    def looks_up(self, target: Target) -> list[Span]:
        """The parts of the code whose names the model is given the definitions of."""
        return []

    def proposal(self, target: Target, answer: str) -> Proposal:
        """The change that a whole answer stands for, with the first objection to it."""
        raise NotImplementedError

    def progress(self, target: Target, answer: str) -> tuple[Proposal, str] | None:
        """For the start of an answer: the change so far, and the new text so far."""
        return None

    def most_tokens(self, target: Target, usual: int) -> int:
        return max(usual, len(target.code))

    def as_answer(self, target: Target, text: str) -> str:
        """What the model would have said to make a proposal with this text."""
        return fenced(text, target.language)

    def shorter(self) -> "EditAction | None":
        """The same with a shorter prompt, if it has something to leave out."""
        return None


def at_its_code(target: Target, *, whole: bool = False) -> Target:
    return replace(target, span=blocks.code_at(target.snapshot, target.span, whole=whole))


def with_code(target: Target) -> Target:
    if not target.code.strip():
        raise RequestError("There is no code here. Select some.")
    return target


def nothing_usable() -> ModelError:
    return ModelError("The model wrote nothing usable. Try again, or use a larger chat model.")
