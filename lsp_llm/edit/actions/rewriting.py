"""The actions that put a new version of the code in its place."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lsp_llm.edit import blocks, comments
from lsp_llm.edit.actions.adding import WRITE
from lsp_llm.edit.actions.base import (
    CODE,
    CodeAction,
    EditAction,
    at_its_code,
    nothing_usable,
    with_code,
)
from lsp_llm.edit.alignment import align
from lsp_llm.edit.answers import code_so_far, longest_code
from lsp_llm.edit.doubts import (
    Revision,
    doubts_about_revision,
)
from lsp_llm.edit.elements import Element
from lsp_llm.edit.fixes import doubts_about_fix
from lsp_llm.edit.keeping_secrets import CHANGES_A_SECRET, with_secrets
from lsp_llm.edit.margins import indent_like, margin
from lsp_llm.edit.placement import Placement, place_answer
from lsp_llm.edit.proposal import Proposal, changed_lines, hull
from lsp_llm.edit.target import Target
from lsp_llm.errors import RequestError
from lsp_llm.syntax.fragments import cannot_be_a_member, layout_of
from lsp_llm.syntax.import_lines import with_imports
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.markdown import fenced
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines

_MOST_QUOTED_LINES = 3
_TOKENS_TO_SPARE = 128


class Rewrite(EditAction):
    def looks_up(self, target: Target) -> list[Span]:
        return [target.span]

    def proposal(self, target: Target, answer: str) -> Proposal:
        if not (placement := place_answer(target.plain(), answer)):
            raise nothing_usable()
        return self.proposal_of(target, placement)

    def proposal_of(self, target: Target, placement: Placement) -> Proposal:
        """The same for an answer that has its place."""
        before, base = target.plain(), target.snapshot
        old = before.snapshot.text
        safe = with_secrets(before, placement)
        if not safe or safe.text == old != placement.text:
            return Proposal.of(base, old, before.span, CHANGES_A_SECRET)
        span, objection = before.span, ""
        if safe.text != old:
            changed = changed_lines(old, safe.text)[0]
            span = hull(changed, whole_lines(old, span)) if before.code.strip() else changed
            objection = next(self._doubts(Revision(before, safe.text, span)), safe.doubt)
        top = blocks.surroundings(safe.text, Span(0, 0))
        text = (
            with_imports(language_of(base), top.of(safe.text), safe.imports) + safe.text[top.end :]
        )
        return replace(Proposal.of(base, text, span, objection), imports=tuple(safe.imports))

    def progress(self, target: Target, answer: str) -> tuple[Proposal, str] | None:
        """The lines that the answer has not reached, or has passed over, stay."""
        if not (code := code_so_far(answer, target)):
            return None
        snapshot, lines = target.snapshot, whole_lines(target.snapshot.text, target.span)
        code = indent_like(
            language_of(snapshot), code, target.code, margin(lines.of(snapshot.text))
        )
        text = code = code.lstrip() if target.span.start > lines.start else code
        if target.span == lines:
            old, new = unix_lines(target.code).split("\n"), code.split("\n")
            whole = new if new[-1] in old else new[:-1]
            was, now = ([Element(line or " .") for line in each] for each in (old, whole))
            pairs = align(was, now, by_depth=True)
            first, last = (pairs[0][0] * (not pairs[0][1]), pairs[-1][0]) if pairs else (0, -1)
            text = "\n".join([*old[:first], *new, *old[last + 1 :]])
        return Proposal.replacing(snapshot, target.span, text, target.span), code

    def _doubts(self, revision: Revision) -> Iterator[str]:
        return doubts_about_revision(revision)


class Instruct(Rewrite):
    """Rewrites as an instruction or a comment says. Where there is no code, it writes some."""

    def is_offered(self, target: Target, *, unasked: bool) -> bool:
        if not super().is_offered(target, unasked=unasked):
            return False
        return bool(comments.instruction(target.snapshot, at_its_code(target).span))

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        target = at_its_code(target)
        if target.instruction:
            return replace(self, title="Edit") if target.code.strip() else WRITE, target
        if not (said := comments.instruction(target.snapshot, with_code(target).span)):
            raise RequestError(
                "Say what to change in a comment, in or just above the code, "
                "or give an instruction."
            )
        return self, replace(target, instruction=said)


class Fix(Rewrite):
    """Rewrites the code that has diagnostics, and no more than was selected."""

    def is_offered(self, target: Target, *, unasked: bool) -> bool:
        return bool(target.diagnostics) and not target.snapshot.text.isspace()

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        snapshot, text = target.snapshot, target.snapshot.text
        lines = whole_lines(text, target.span)
        # Editors also send the diagnostics of the rest of the line, or of the whole screen.
        faults = [f for f in target.faults if f.start <= lines.end and lines.start <= f.end]
        span = hull(*(blocks.block_to_fix(snapshot, each) for each in faults or [target.span]))
        if not target.is_selection or target.code.strip() != lines.of(text).strip():
            return self, with_code(
                replace(target, span=span, faults=tuple(faults or [target.span]))
            )
        span = Span(max(span.start, lines.start), min(span.end, lines.end))
        span = span if faults and span.of(text).strip() else lines
        return self, replace(target, span=span, faults=tuple(faults))

    def looks_up(self, target: Target) -> list[Span]:
        return [whole_lines(target.snapshot.text, each) for each in target.faults or [target.span]]

    def most_tokens(self, target: Target, usual: int) -> int:
        """It is about as long as its code, and the user waits for more."""
        size = len(target.code.encode(errors="replace"))
        return min(super().most_tokens(target, usual), size // 2 + _TOKENS_TO_SPARE)

    def _values(self, target: Target, file_characters: int) -> dict[str, str]:
        """Shows where the problem is, since a diagnostic's message seldom says."""
        values = super()._values(target, file_characters)
        lines = unix_lines(target.code).split("\n")
        if len(lines) > 1 and len(target.faulty_lines) <= _MOST_QUOTED_LINES:
            for number in sorted(target.faulty_lines):
                values["diagnostics"] += f"\nIn the line: {lines[number].strip()}"
        return values

    def _doubts(self, revision: Revision) -> Iterator[str]:
        return doubts_about_fix(revision)


class Apply(Rewrite):
    """Places an answer that exists already: within the selection, or else where it belongs."""

    def resolve(self, target: Target) -> tuple[CodeAction, Target]:
        cursor = Span(target.span.start, target.span.start)
        return self, at_its_code(target) if target.is_selection else replace(target, span=cursor)

    def proposal(self, target: Target, answer: str) -> Proposal:
        # An indented fence, as in a docstring, is part of bare code.
        answer = answer if re.search(r"(?m)^(?:```|~~~)", answer) else fenced(answer)
        if placement := place_answer(target.plain(), answer):
            return self.proposal_of(target, placement)
        if not (code := longest_code(answer, target)):
            raise RequestError("The answer has no code to apply.")
        language = language_of(target.snapshot)
        if layout_of(language, code).definitions:
            outermost = cannot_be_a_member(language, code)
            block = blocks.enclosing_block(target.snapshot, target.span.start, outermost=outermost)
            target = replace(target, span=block)
        return WRITE.proposal(target, answer)


REWRITE = Instruct(
    "Rewrite as the comment says",
    f"{CODE}\n\nRewrite this code as follows: {{instruction}}\n\nReply with all of the new code.",
    "refactor.rewrite",
)
APPLY = Apply("Apply", REWRITE.prompt)
