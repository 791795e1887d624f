"""From an answer to the edit that it stands for, and whether that is safe to apply."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lsp_llm.edit import checks, comments, new_tests
from lsp_llm.edit.actions import BUILT_IN, Recipe, Target
from lsp_llm.edit.code import elides, extract_code, indent_like, margin
from lsp_llm.edit.new_tests import Destination
from lsp_llm.edit.revision import revised
from lsp_llm.edit.streaming import code_so_far
from lsp_llm.errors import ModelError
from lsp_llm.text.lines import indentation, split_lines, whole_lines
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import shared_ends, unix_lines


@dataclass(frozen=True)
class ProposedEdit:
    """An edit that a model wrote."""

    snapshot: Snapshot
    """The document that it is for."""
    span: Span
    text: str
    """What replaces `span`, with `\\n` line ends."""
    objection: str = ""
    """Why it must be shown rather than applied."""

    @property
    def result(self) -> str:
        old = self.snapshot.text
        return old[: self.span.start] + self.text + old[self.span.end :]

    @property
    def changes_nothing(self) -> bool:
        return self.text == unix_lines(self.span.of(self.snapshot.text))

    def narrowed(self) -> "ProposedEdit":
        """Without the lines at both ends that stay, but for one that holds the place."""
        lines = split_lines(self.span.of(self.snapshot.text))
        new = split_lines(self.text)
        head, tail = shared_ends(list(map(unix_lines, lines))[:-1], new[:-1])
        tail = tail if lines[-1:] == new[-1:] else 0
        old, kept = ("".join(each[head : len(each) - tail]) for each in (lines, new))
        start = self.span.start + sum(map(len, lines[:head]))
        if tail:  # Then both end with the same line, whose line end is not part of the edit.
            old, kept = old.removesuffix("\n").removesuffix("\r"), kept.removesuffix("\n")
        return replace(self, span=Span(start, start + len(old)), text=kept)

    def diff(self, path: str) -> str:
        texts = self.snapshot.text, self.result
        before, after = ([line.rstrip("\r\n") for line in split_lines(text)] for text in texts)
        return "\n".join(difflib.unified_diff(before, after, path, path, lineterm=""))


def checked(
    recipe: Recipe, target: Target, answer: str, destination: Destination | None = None
) -> ProposedEdit:
    """The edit that a whole answer stands for, with the first objection to it."""
    return judged(recipe, target, _code(recipe, target, answer), destination)


def judged(
    recipe: Recipe, target: Target, code: str, destination: Destination | None = None
) -> ProposedEdit:
    """The same, for code that has been taken from its answer."""
    if not code.strip():
        raise ModelError("The model wrote nothing usable. Try again, or use a larger chat model.")
    proposal = _place(recipe, target, code, destination)
    if proposal.changes_nothing:
        return proposal
    return replace(proposal, objection=next(_objections(recipe, target, code, proposal), ""))


def drafted(recipe: Recipe, target: Target, answer: str) -> ProposedEdit | None:
    """The edit for the start of an answer. Tests have none, since they go into another file."""
    code = comments.description(answer) if recipe.output == "documentation" else code_so_far(answer)
    if not code or recipe.output == "tests":
        return None
    if recipe.output == "replace":
        lines = whole_lines(target.snapshot.text, target.span)
        code = indent_like(code, target.code, margin(lines.of(target.snapshot.text)))
        code = code.lstrip() if target.span.start > lines.start else code
    return _place(recipe, target, code, None)


def _code(recipe: Recipe, target: Target, answer: str) -> str:
    """The part of the answer that goes into the file."""
    match recipe.output:
        case "replace":
            return revised(target, answer)
        case "documentation":
            return comments.description(answer)
        case "tests":
            return new_tests.without_code_under_test(extract_code(answer), target)
        case _:
            return extract_code(answer)


def _place(
    recipe: Recipe, target: Target, code: str, destination: Destination | None
) -> ProposedEdit:
    snapshot = target.snapshot
    lines = whole_lines(snapshot.text, target.span)
    block = lines.of(snapshot.text)
    match recipe.output:
        case "documentation":
            offset, text = comments.documented(snapshot, lines, code)
        case "tests" if destination:
            style = destination.example if re.search(r"\n[ \t]", destination.example) else block
            text = new_tests.with_tests(destination, target, indent_like(code, style, ""))
            return ProposedEdit(destination.snapshot, Span(0, len(destination.snapshot.text)), text)
        case "before":
            offset, text = lines.start, indent_like(code, block, margin(block)) + "\n"
        case "after":
            offset, text = lines.end, "\n" + indent_like(code, block, margin(block))
        case "new":
            return _as_new_code(target, lines, code)
        case _:
            return ProposedEdit(snapshot, target.span, code)
    return ProposedEdit(snapshot, Span(offset, offset), text)


def _as_new_code(target: Target, lines: Span, code: str) -> ProposedEdit:
    """On a blank line, in its place. Otherwise below the lines, and apart from a whole block."""
    snapshot, text = target.snapshot, target.snapshot.text
    block, rest = lines.of(text), text[lines.end :]
    below = next(filter(str.strip, split_lines(rest)), "")
    prefix = max(margin(block) if block.strip() else block, indentation(below), key=len)
    code = indent_like(code, text, prefix)
    if not block.strip():
        return ProposedEdit(snapshot, lines, code)
    gap = "\n\n" if target.code.strip() else "\n"
    # With the lines above, so that the edit's range can be selected to refine it.
    return ProposedEdit(snapshot, lines, unix_lines(block) + gap + code)


def _objections(recipe: Recipe, target: Target, code: str, proposal: ProposedEdit) -> Iterator[str]:
    if recipe.output == "replace":
        yield from checks.objections_to_revision(target, code, is_fix=recipe is BUILT_IN["fix"])
        return
    if recipe.output != "documentation" and elides(code, target.code):
        yield "the answer leaves code out"
    yield from checks.objections_to_addition(proposal.snapshot, proposal.result, code)
