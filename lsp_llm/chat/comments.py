"""Reading instructions from comments, and writing documentation as one."""

import re
import textwrap

from lsp_llm.chat.blocks import code_from, whole_lines
from lsp_llm.chat.markdown import code_blocks
from lsp_llm.errors import RequestError
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import outline
from lsp_llm.text.lines import indentation
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines

WIDTH = 88

_MARKERS = re.compile(r"^[\s#/;%!*<(\"{-]+|(?:\*/|-->|\*\)|-\})\s*$", re.MULTILINE)
_BETWEEN_LINES = re.compile(r"[ \t]*(?:\r\n?|\n)?[ \t]*")
_FLAGGED = re.compile(r"(?:AI|LLM|TODO|FIXME)\b[:!]?\s*", re.IGNORECASE)
_DOCSTRING = re.compile(r'("""|\'\'\')(.+?)\1|(/\*\*?)(.+?)\*/', re.DOTALL)
_LINE_COMMENT = re.compile(r"\s*(?:#|//+|--|;;+) ?(.*)")


def instruction(snapshot: Snapshot, span: Span) -> str:
    """The comment in or just above the span: one that starts with AI or TODO, else the first."""
    text = snapshot.text
    runs: list[Span] = []
    for comment in outline(snapshot).comments:
        if comment.start >= span.end or text.startswith("#!", comment.start):
            continue
        if runs and _BETWEEN_LINES.fullmatch(text, runs[-1].end, comment.start):
            runs[-1] = Span(runs[-1].start, comment.end)
        else:
            runs.append(comment)
    near = [
        run
        for run in runs
        if run.end > span.start
        or (_BETWEEN_LINES.fullmatch(text, run.end, span.start) and _starts_its_line(run, text))
    ]
    said = (" ".join(_MARKERS.sub("", unix_lines(run.of(text))).split()) for run in near)
    comments = [comment for comment in said if re.search(r"\w", comment)]
    flagged = [comment[flag.end() :] for comment in comments if (flag := _FLAGGED.match(comment))]
    return next(iter(flagged + comments), "")


def _starts_its_line(span: Span, text: str) -> bool:
    return not text[whole_lines(text, span).start : span.start].strip()


def description(answer: str) -> str:
    """The prose of an answer. If the model wrote code instead, the documentation in that code."""
    text = unix_lines(answer)
    blocks = code_blocks(text)
    code = blocks[0] if blocks else text
    if found := _DOCSTRING.search(code):
        body = found[2] or re.sub(r"(?m)^\s*\* ?", "", found[4])
        first, _, rest = body.strip().partition("\n")
        return f"{first}\n{textwrap.dedent(rest)}".strip()
    comments = [found[1] for line in code.split("\n") if (found := _LINE_COMMENT.match(line))]
    if comments and (blocks or _LINE_COMMENT.match(code)):
        return "\n".join(comments).strip()
    prose = text.partition("```")[0].strip()
    return "" if blocks and prose.endswith(":") else prose


def documented(snapshot: Snapshot, lines: Span, prose: str) -> tuple[int, str]:
    """Where the documentation of some whole lines goes, and the lines to insert there."""
    language, text = language_of(snapshot), snapshot.text
    if language.docstrings and (body := _body_start(snapshot, lines)):
        indent = indentation(text[body : lines.end])
        said = _wrapped(prose.replace("\\", "\\\\").replace('"""', '\\"\\"\\"'), indent)
        # A quote at the end would run into the closing ones.
        one_line = len(said) == 1 and not said[0].endswith('"')
        said = [f'"""{said[0]}"""'] if one_line else ['"""' + said[0], *said[1:], '"""']
        return body, _indented(said, indent)
    indent = indentation(lines.of(text))
    if not language.comment:
        raise RequestError(f"There are no comments in {language.name}, so it cannot be documented.")
    opener, _, closer = language.comment.partition(" ")
    # A backslash at the end of a C comment would swallow the next line.
    safe = [line.rstrip("\\") for line in _wrapped(prose, indent)]
    if closer:
        safe = [f"{line.replace(closer, ' '.join(closer))} {closer}" for line in safe]
    return lines.start, _indented([f"{opener} {line}" for line in safe], indent)


def _body_start(snapshot: Snapshot, lines: Span) -> int:
    """If the lines start with a definition, where the first line of its body starts; else 0."""
    text, structure = snapshot.text, outline(snapshot)
    start = code_from(lines.start, text, structure.comments)
    for definition in structure.definitions:
        body = definition.body
        if body and definition.span.start <= start < body.start < lines.end:
            return whole_lines(text, body).start if _starts_its_line(body, text) else 0
    return 0


def _wrapped(prose: str, indent: str) -> list[str]:
    width = max(WIDTH - len(indent) - 6, 40)
    return [
        wrapped
        for line in prose.splitlines()
        for wrapped in textwrap.wrap(line, width, break_long_words=False) or [""]
    ]


def _indented(lines: list[str], indent: str) -> str:
    return "".join(f"{indent}{line}".rstrip() + "\n" for line in lines)
