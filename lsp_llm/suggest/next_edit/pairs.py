"""The other end of what the user has just opened around code that was there, or has changed."""

import re
from collections.abc import Iterator

from lsp_llm.suggest.next_edit.examples import Example, Step
from lsp_llm.suggest.next_edit.next_edit import LIKELY, SURE, NextEdit
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.tokens import CLOSERS, OPENERS, QUOTES, smallest
from lsp_llm.syntax import wrapping
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.delimiters import CLOSER_OF
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import indentation
from lsp_llm.text.snapshot import Span

_OTHER_END = {
    **dict(zip(OPENERS + CLOSERS, CLOSERS + OPENERS, strict=True)),
    **dict(zip(QUOTES, QUOTES, strict=True)),
}
_START_TAG = re.compile(r"<([\w.:-]*)(?:\s[^<>]*)?(?<!/)>")


def other_ends(step: Step, page: Page) -> Iterator[NextEdit]:
    """Each only if it leaves the file with no more syntax errors than it had before the edit."""
    if not step.is_intact or not page.code.root or len(step.examples) != 1:
        return
    [example] = step.examples
    for edit, confidence in _edits(example):
        mended = Code(page.code.language, edit.applied_to(page.text), page.code)
        if mended.errors <= step.earlier.errors:
            yield NextEdit(page.change(smallest(edit)), "pair", confidence)
            return


def _edits(example: Example) -> Iterator[tuple[Edit, float]]:
    step = example.step
    if len(example.old) == len(example.new) == 1:
        yield from ((edit, SURE) for edit in _changed_end(example))
    elif example.old:
        return
    elif not step.before and step.after.count("\n") == 1:
        yield from ((edit, LIKELY) for edit in _around_statement(step))
    elif step.before.count("\n") == step.after.count("\n") <= 1:
        yield from ((edit, LIKELY) for edit in _around_expression(step))


def _changed_end(example: Example) -> Iterator[Edit]:
    """For a quote, a bracket or the name of a tag."""
    step, start, [old], [new] = example.step, example.span.start, example.old, example.new
    if (other := wrapping.other_end(step.earlier, start)) is None:
        return
    is_mark = old in _OTHER_END
    if is_mark and (new not in _OTHER_END or (old in OPENERS) != (new in OPENERS)):
        return
    was, now = (_OTHER_END[old], _OTHER_END[new]) if is_mark else (old, new)
    other += len(new) - len(old) if other > start else 0
    if step.page.text.startswith(was, other):
        yield Edit(other, was, now)


def _around_expression(step: Step) -> Iterator[Edit]:
    """After `round(` or `<b>`. The editor may have closed it at once, before the expression."""
    typed = smallest(Edit(step.span.start, step.before, step.after))
    # Where the new text ends like what it stands before, the later of the two places is meant.
    for shift in range(len(typed.new)):
        start = typed.start - shift
        opening = step.page.text[start : start + len(typed.new)]
        if typed.old or step.page.text[start : typed.start] != typed.new[len(typed.new) - shift :]:
            return
        tag = _START_TAG.match(opening)
        bracket = re.search(r"[(\[{](?=[)\]}]?$)", opening) or re.search(r"[(\[{]", opening)
        if not (tag or bracket) or not (end := wrapping.expression_end(step.earlier, start)):
            continue
        closer = f"</{tag[1]}>" if tag else CLOSER_OF[bracket[0]] if bracket else ""
        early = closer if opening.endswith(closer) else ""
        wrapped = step.earlier.text[start:end]
        if step.page.code.errors > step.earlier.errors or (tag and not early):
            at = start + len(opening) - len(early)
            yield Edit(at, early + wrapped, wrapped + closer)


def _around_statement(step: Step) -> Iterator[Edit]:
    """After `try:`, `if (x) {` or `<div>` on a line of its own, above lines that were there."""
    page, header, margin = step.page, step.after.strip(), indentation(step.after)
    below = page.line_at(step.span.end)
    if not below.strip() or indentation(below) != margin:
        return
    tag = _START_TAG.fullmatch(header)
    closer = f"</{tag[1]}>" if tag else wrapping.block_closer(page.code.language, header)
    end = wrapping.statement_end(step.earlier, step.span.start + len(margin))
    if closer is None or not end:
        return
    lines = Span(step.span.end, page.line_end(end - 1 + len(step.after)))
    unit = wrapping.indent_unit(page.text)
    body = "".join(
        line if not line.strip() or _starts_in_string(page.code, at) else unit + line
        for at, line in _lines(page.text, lines)
    )
    ending = "".join(f"{margin}{line}\n" for line in closer.replace("\t", unit).splitlines())
    ending = ending if body.endswith("\n") or not ending else f"\n{ending[:-1]}"
    yield Edit(lines.start, lines.of(page.text), body + ending)


def _lines(text: str, span: Span) -> Iterator[tuple[int, str]]:
    return ((each.start(), each[0]) for each in re.compile(r".+\n?|\n").finditer(text, *span))


def _starts_in_string(code: Code, offset: int) -> bool:
    return code.role_at(offset - 1) == "string"
