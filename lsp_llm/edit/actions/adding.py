"""The actions that add something, and change nothing that is there."""

import re
from dataclasses import dataclass, replace

from lsp_llm.context.files import Files
from lsp_llm.edit import comments, new_tests
from lsp_llm.edit.actions.base import (
    CodeAction,
    EditAction,
    at_its_code,
    nothing_usable,
    with_code,
)
from lsp_llm.edit.answers import code_so_far, longest_code
from lsp_llm.edit.doubts import (
    LEAVES_OUT,
    doubts_about_addition,
    leaves_code_out,
)
from lsp_llm.edit.margins import indent_like, margin
from lsp_llm.edit.new_tests import Destination
from lsp_llm.edit.proposal import Proposal, hull, plain
from lsp_llm.edit.target import Target
from lsp_llm.syntax.import_lines import with_imports, without_imports
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.diff import edits_between
from lsp_llm.text.lines import indentation, split_lines, whole_lines
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines

_SAMPLE_CHARACTERS = 4000


class Insert(EditAction):
    """Adds its answer near the code, and the answer's imports to the file's."""

    def proposal(self, target: Target, answer: str) -> Proposal:
        if not (whole := longest_code(answer, target)):
            raise nothing_usable()
        base, language = target.snapshot, language_of(target.snapshot)
        code, imports = without_imports(language, whole)
        if not code or not base.text[: target.span.start].strip():
            code, imports = whole, []
        proposal = self._insertion(target, code)
        if imports:
            text = with_imports(language, plain(proposal.file.result), imports)
            proposal = Proposal.of(base, text, target.plain().span)
        return _with_doubts(proposal, code, leaves_out=leaves_code_out(code, target.code))

    def progress(self, target: Target, answer: str) -> tuple[Proposal, str] | None:
        if not (code := code_so_far(answer, target)):
            return None
        return (proposal := self._insertion(target, code)), proposal.text

    def _insertion(self, target: Target, code: str) -> Proposal:
        lines = whole_lines(target.snapshot.text, target.span)
        span, text = self._place(target, lines, code)
        return Proposal.replacing(target.snapshot, span, text, hull(target.span, span))

    def _place(self, target: Target, lines: Span, code: str) -> tuple[Span, str]:
        """What to replace, and with what. `lines` are the target's."""
        raise NotImplementedError


class InsertBefore(Insert):
    def _place(self, target: Target, lines: Span, code: str) -> tuple[Span, str]:
        block = lines.of(target.snapshot.text)
        return Span(lines.start, lines.start), _at_margin_of(target, block, code) + "\n"


class InsertAfter(Insert):
    def _place(self, target: Target, lines: Span, code: str) -> tuple[Span, str]:
        block = lines.of(target.snapshot.text)
        return Span(lines.end, lines.end), "\n" + _at_margin_of(target, block, code)


class Write(Insert):
    """On a blank line, writes in its place. Otherwise below, and apart from a whole block."""

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        return self, target

    def _place(self, target: Target, lines: Span, code: str) -> tuple[Span, str]:
        text = target.snapshot.text
        block = lines.of(text)
        below = next(filter(str.strip, split_lines(text[lines.end :])), "")
        prefix = max(margin(block) if block.strip() else block, indentation(below), key=len)
        code = indent_like(language_of(target.snapshot), code, _sample(text, lines), prefix)
        if not block.strip():
            return lines, code
        # With the lines above, so that the edit's range can be selected to refine it.
        return lines, unix_lines(block) + ("\n\n" if target.code.strip() else "\n") + code


class AddDocumentation(Insert):
    """Asks what the code does, and writes that as a docstring or a comment."""

    answers_in_code = False

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        return self, with_code(at_its_code(target, whole=True))

    def prepare(self, target: Target, files: Files) -> EditAction:
        lines = whole_lines(target.snapshot.text, target.span)
        comments.require_undocumented(target.snapshot, lines)
        return self

    def proposal(self, target: Target, answer: str) -> Proposal:
        if not (prose := comments.description(answer)):
            raise nothing_usable()
        return _with_doubts(self._insertion(target, prose), prose)

    def progress(self, target: Target, answer: str) -> tuple[Proposal, str] | None:
        if not (prose := comments.description(answer)):
            return None
        return (proposal := self._insertion(target, prose)), proposal.text

    def as_answer(self, target: Target, text: str) -> str:
        return comments.description(text)

    def _place(self, target: Target, lines: Span, code: str) -> tuple[Span, str]:
        offset, text = comments.documented(target.snapshot, lines, code)
        return Span(offset, offset), text


@dataclass(frozen=True)
class WriteTests(EditAction):
    """Adds tests to the file in which the project would keep them."""

    destination: Destination | None = None

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        return self, with_code(at_its_code(target, whole=True))

    def prepare(self, target: Target, files: Files) -> EditAction:
        return replace(self, destination=new_tests.destination_for(target, files))

    def proposal(self, target: Target, answer: str) -> Proposal:
        home = self._home(target)
        if not (
            code := new_tests.without_code_under_test(longest_code(answer, target), target)
        ).strip():
            raise nothing_usable()
        style = home.example if re.search(r"\n[ \t]", home.example) else target.code
        text = new_tests.with_tests(
            home, target, indent_like(language_of(target.snapshot), code, style, "")
        )
        proposal = Proposal.replacing(home.snapshot, Span(0, len(home.snapshot.text)), text, None)
        proposal = proposal.with_file(replace(proposal.file, creates=not home.exists))
        return _with_doubts(proposal, code, leaves_out=leaves_code_out(code, target.code))

    def as_answer(self, target: Target, text: str) -> str:
        """The proposal's text is the whole test file."""
        added = edits_between(unix_lines(self._home(target).snapshot.text), text)
        return super().as_answer(target, max((edit.new for edit in added), key=len, default=""))

    def shorter(self) -> EditAction | None:
        home = self.destination
        return (
            replace(self, destination=replace(home, example="")) if home and home.example else None
        )

    def _values(self, target: Target, file_characters: int) -> dict[str, str]:
        guidance = self._home(target).guidance(target)
        return super()._values(target, file_characters) | {"guidance": guidance}

    def _home(self, target: Target) -> Destination:
        return self.destination or Destination(target.snapshot, target.path)


WRITE = Write(
    "Write",
    "Write {language} code for `{path}`: {instruction}\n\n"
    "Reply with only that code, and no example of its use.",
)


def _at_margin_of(target: Target, block: str, code: str) -> str:
    return indent_like(language_of(target.snapshot), code, block, margin(block))


def _sample(text: str, lines: Span) -> str:
    """Enough of the code around some lines to show how it is indented."""
    return unix_lines(
        text[max(lines.start - _SAMPLE_CHARACTERS, 0) : lines.end + _SAMPLE_CHARACTERS]
    )


def _with_doubts(proposal: Proposal, code: str, *, leaves_out: bool = False) -> Proposal:
    found = doubts_about_addition(proposal.file.base, proposal.file.result, code)
    return replace(proposal, objection=LEAVES_OUT if leaves_out else next(found, ""))
