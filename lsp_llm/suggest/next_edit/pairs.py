"""The other end of what the user has just opened around code that was there, or has changed."""

import re
from collections.abc import Iterator

from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.next_edit import LIKELY, SURE, NextEdit
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.tokens import CLOSERS, OPENERS, smallest
from lsp_llm.syntax import wrapping
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.delimiters import CLOSER_OF
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import indentation
from lsp_llm.text.snapshot import Span

_OTHER_END = dict(zip(OPENERS + CLOSERS, CLOSERS + OPENERS, strict=True))
_START_TAG = re.compile(r"<([\w.:-]*)(?:\s(?:[^<>{]|\{(?:[^{}]|\{[^{}]*\})*\})*)?(?<!/)>")


def other_ends(step: Step, page: Page) -> Iterator[NextEdit]:
    """Each only if it leaves the file with no more syntax errors than it had before the edit."""
    if not step.is_intact or not page.code.root:
        return
    for edit, confidence in _edits(step):
        mended = Code(page.code.language, edit.applied_to(page.text), page.code)
        if mended.errors <= step.earlier.errors:
            yield NextEdit(page.change(smallest(edit)), "pair", confidence)
            return


def _edits(step: Step) -> Iterator[tuple[Edit, float]]:
    if not step.before and step.after.count("\n") == 1:
        yield from ((edit, LIKELY) for edit in _around_statement(step))
    elif step.before.count("\n") == step.after.count("\n") <= 1:
        typed = smallest(Edit(step.span.start, step.before, step.after))
        yield from ((edit, SURE) for edit in _changed_end(step, typed))
        yield from ((edit, LIKELY) for edit in _around_expression(step, typed))


def _changed_end(step: Step, typed: Edit) -> Iterator[Edit]:
    """For a quote, a bracket or the name of a tag that the edit replaced or added to."""
    growth = len(typed.new) - len(typed.old)
    for at in dict.fromkeys((typed.start, typed.old_end - 1, typed.old_end)):
        if at < 0 or not (ends := wrapping.ends_at(step.earlier, at)):
            continue
        one, other = ends
        changed = Span(min(one.start, typed.start), max(one.end, typed.old_end) + growth)
        was = other.of(step.earlier.text)
        now = _partner(changed.of(step.page.text), was)
        if now and now != was and not typed.touches(other):
            yield Edit(typed.moved(other).start, was, now)


def _partner(end: str, was: str) -> str | None:
    """What goes with one end as it now reads, in place of `was`."""
    if quotes := wrapping.QUOTES.fullmatch(was):
        found = wrapping.QUOTES.fullmatch(end)
        return found and was[: quotes.start(1)] + found[1]
    if was not in _OTHER_END:
        return end if wrapping.TAG_NAME.fullmatch(end) else None
    brackets = [each for each in end if each in _OTHER_END]
    is_alike = len(brackets) == 1 and (brackets[0] in OPENERS) != (was in OPENERS)
    return _OTHER_END[brackets[0]] if is_alike else None


def _around_expression(step: Step, typed: Edit) -> Iterator[Edit]:
    """After `round(` or `<b>`. The editor may have closed it at once, before the expression."""
    # Where the new text ends like what it stands before, the later of the two places is meant.
    for shift in range(len(typed.new)):
        start = typed.start - shift
        opening = step.page.text[start : start + len(typed.new)]
        if typed.old or step.page.text[start : typed.start] != typed.new[len(typed.new) - shift :]:
            return
        tag = _START_TAG.match(opening)
        bracket = re.search(r"[(\[{](?=[)\]}]?$)", opening) or re.search(r"[(\[{]", opening)
        if step.page.text.endswith((".", "::"), 0, start) or not (tag or bracket):
            continue
        end = wrapping.expression_end(step.earlier, start, opening)
        if not end or (tag and wrapping.is_void(step.page.code.language, tag[1])):
            continue
        closer = f"</{tag[1]}>" if tag else CLOSER_OF[bracket[0]] if bracket else ""
        early = closer if opening.endswith(closer) else ""
        wrapped = step.earlier.text[start:end]
        if step.page.code.errors > step.earlier.errors or (tag and not early):
            at = start + len(opening) - len(early)
            yield Edit(at, early + wrapped, wrapped + closer)


def _around_statement(step: Step) -> Iterator[Edit]:
    """After `try:`, `if (x) {` or `<div>` on a line of its own, above lines that were there."""
    page, header, margin = step.page, _without_comment(step), indentation(step.after)
    below = page.line_at(step.span.end)
    if not header or not below.strip() or indentation(below) != margin:
        return
    tag = _START_TAG.fullmatch(header)
    if tag and wrapping.is_void(page.code.language, tag[1]):
        return
    closer = f"</{tag[1]}>" if tag else wrapping.block_closer(page.code.language, header)
    end = wrapping.statement_end(step.earlier, step.span.start + len(margin))
    if closer is None or not end:
        return
    if closer.endswith(")"):
        if below.lstrip().startswith(header[: header.index("(") + 1]):
            return  # One more of the same, such as another test.
        closer += ";" * step.earlier.text.endswith(";", 0, end)
    lines = Span(step.span.end, page.line_end(end - 1 + len(step.after)))
    unit = wrapping.indent_unit(page.text)
    body = "".join(
        line if not line.strip() or _starts_in_string(page.code, at) else unit + line
        for at, line in _lines(page.text, lines)
    )
    ending = "".join(f"{margin}{line}\n" for line in closer.replace("\t", unit).splitlines())
    ending = ending if body.endswith("\n") or not ending else f"\n{ending[:-1]}"
    yield Edit(lines.start, lines.of(page.text), body + ending)


def _without_comment(step: Step) -> str:
    marks = (each.start() for each in re.finditer("#|//|--", step.after))
    comments = (at for at in marks if step.page.code.role_at(step.span.start + at) == "comment")
    return step.after[: next(comments, None)].strip()


def _lines(text: str, span: Span) -> Iterator[tuple[int, str]]:
    return ((each.start(), each[0]) for each in re.compile(r".+\n?|\n").finditer(text, *span))


def _starts_in_string(code: Code, offset: int) -> bool:
    return code.role_at(offset - 1) == "string"
