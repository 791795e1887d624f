"""Reading instructions from comments, and writing documentation as one."""

import re
import textwrap
from collections.abc import Iterable

from lsp_llm.edit.blocks import code_from
from lsp_llm.errors import RequestError
from lsp_llm.syntax.definitions import Definition
from lsp_llm.syntax.embedded import language_at, preamble_end
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import outline
from lsp_llm.text.lines import indentation, whole_lines
from lsp_llm.text.markdown import code_blocks
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines

WIDTH = 88

_MARKERS = re.compile(r"^[\s#/;%!*<(\"{-]+|(?:\*/|-->|\*\)|-\})\s*$", re.MULTILINE)
_BETWEEN_LINES = re.compile(r"[ \t]*(?:\r\n?|\n)?[ \t]*")
_FLAGGED = re.compile(r"(?:AI|LLM|TODO|FIXME)\b[:!]?\s*", re.IGNORECASE)
_DOCSTRING = re.compile(r'("""|\'\'\')(.+?)\1|(/\*\*?)(.+?)\*/', re.DOTALL)
_ABOUT_THE_PROMPT = re.compile(
    r"\A(?:The (?:provided|given)|This) code(?: snippet)? (\w)(?=\w{2,}s )"
)
_LINE_COMMENT = re.compile(r"\s*(?:#|//+|--|;;+) ?(.*)")


def instruction(snapshot: Snapshot, span: Span) -> str:
    """What the comment at `instruction_span` says."""
    comment = instruction_span(snapshot, span)
    said = _said(comment, snapshot.text) if comment else ""
    return said[flag.end() :] if (flag := _FLAGGED.match(said)) else said


def instruction_span(snapshot: Snapshot, span: Span) -> Span | None:
    """The comment in or just above the span: one that starts with AI or TODO, else the first."""
    text = snapshot.text
    runs = _runs(text, (each for each in outline(snapshot).comments if each.start < span.end))
    near = [
        run
        for run in runs
        if run.end > span.start
        or (_BETWEEN_LINES.fullmatch(text, run.end, span.start) and _starts_its_line(run, text))
        if re.search(r"\w", run.of(text)) and not text.startswith("#!", run.start)
    ]
    flagged = (run for run in near if _FLAGGED.match(_said(run, text)))
    return next(flagged, near[0] if near else None)


def runs_in(snapshot: Snapshot, span: Span) -> list[Span]:
    """The comments and docstrings inside a span, with those on adjacent lines as one."""
    return _runs(snapshot.text, commentary(snapshot, span))


def _runs(text: str, comments: Iterable[Span]) -> list[Span]:
    """A shebang stays apart, and an instruction starts a run of its own."""
    runs: list[Span] = []
    for comment in comments:
        end = comment.start + len(comment.of(text).rstrip())
        is_next = runs and _BETWEEN_LINES.fullmatch(text, runs[-1].end, comment.start)
        if is_next and not (
            _FLAGGED.match(_said(comment, text)) or text.startswith("#!", runs[-1].start)
        ):
            runs[-1] = Span(runs[-1].start, end)
        else:
            runs.append(Span(comment.start, end))
    return runs


def _said(comment: Span, text: str) -> str:
    return " ".join(_MARKERS.sub("", unix_lines(comment.of(text))).split())


def commentary(snapshot: Snapshot, span: Span) -> list[Span]:
    """The comments and docstrings inside a span, in order."""
    structure = outline(snapshot)
    found = list(structure.comments)
    if language_of(snapshot).docstrings:
        starts = {each.body.start for each in structure.definitions if each.body}
        starts.add(code_from(0, snapshot.text, structure.comments))
        found += (string for string in structure.strings if string.start in starts)
    # Some comments include their line end.
    trimmed = (
        Span(each.start, each.start + len(each.of(snapshot.text).rstrip())) for each in found
    )
    return sorted(each for each in trimmed if span.start <= each.start and each.end <= span.end)


def require_undocumented(snapshot: Snapshot, lines: Span) -> None:
    """Fails, before a model is asked, if these lines cannot take documentation or have it."""
    text, language = snapshot.text, language_at(snapshot, lines.start)
    if not language.comment:
        raise RequestError(f"There are no comments in {language.name}, so it cannot be documented.")
    if any(each.start < lines.start < each.end for each in outline(snapshot).strings) and (
        language == language_of(snapshot)
    ):
        raise RequestError("This is inside a string, which a comment would change.")
    if not (definition := _definition_at(snapshot, lines)):
        return
    for each in commentary(snapshot, Span(preamble_end(text), len(text))):
        if language.docstrings:
            documents = bool(definition.body and each.start == definition.body.start)
            documents &= not text.startswith("#", each.start)
        else:
            above = _BETWEEN_LINES.fullmatch(text, each.end, max(definition.span.start, each.end))
            documents = bool(above) and each.end <= definition.span.start
            documents &= _starts_its_line(each, text)
            documents &= not _FLAGGED.match(_MARKERS.sub("", each.of(text)))
        if documents:
            raise RequestError(f"{definition.name} is documented already.")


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
    if blocks and prose.endswith(":"):
        return ""
    return _ABOUT_THE_PROMPT.sub(lambda found: found[1].upper(), prose)


def documented(snapshot: Snapshot, lines: Span, prose: str) -> tuple[int, str]:
    """Where the documentation of some whole lines goes, and the lines to insert there."""
    language, text = language_at(snapshot, lines.start), snapshot.text
    if language.docstrings and (body := _body_start(snapshot, lines)):
        indent = indentation(text[body:])
        said = _wrapped(prose.replace("\\", "\\\\").replace('"""', '\\"\\"\\"'), indent)
        # A quote at the end would run into the closing ones.
        one_line = len(said) == 1 and not said[0].endswith('"')
        said = [f'"""{said[0]}"""'] if one_line else ['"""' + said[0], *said[1:], '"""']
        return body, _indented(said, indent)
    definition = _definition_at(snapshot, lines)
    start = min(lines.start, whole_lines(text, definition.span).start if definition else len(text))
    start = max(start, preamble_end(text))
    indent = indentation(text[start : lines.end])
    opener, _, closer = language.comment.partition(" ")
    # A backslash at the end of a C comment would swallow the next line.
    safe = [line.rstrip("\\") for line in _wrapped(prose, indent)]
    if closer:
        safe = [f"{line.replace(closer, ' '.join(closer))} {closer}" for line in safe]
    return start, _indented([f"{opener} {line}" for line in safe], indent)


def _definition_at(snapshot: Snapshot, lines: Span) -> Definition | None:
    """The definition in whose heading the lines start, be it above or below its decorators."""
    text, structure = snapshot.text, outline(snapshot)
    start = code_from(lines.start, text, structure.comments)
    for each in structure.definitions:
        heading_end = each.body.start if each.body else each.span.start + 1
        if each.span.start <= start < min(heading_end, lines.end):
            return each
    return None


def _body_start(snapshot: Snapshot, lines: Span) -> int:
    """If the lines start with a definition, where the first line of its body starts; else 0."""
    definition = _definition_at(snapshot, lines)
    if definition and definition.body and _starts_its_line(definition.body, snapshot.text):
        return whole_lines(snapshot.text, definition.body).start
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
