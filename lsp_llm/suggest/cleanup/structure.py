"""Keeps a suggestion within its brackets, its string and its block."""

import re

from lsp_llm.suggest.cleanup.place import Cut, Place
from lsp_llm.suggest.cleanup.syntax import CLOSER_OF, CLOSERS, DEFINITION, indent_of, scan

_OPENER_OF = {")": "(", "]": "[", "}": "{", ">": "<"}


def doubled_closer(text: str, place: Place) -> Cut | None:
    """The first closing bracket or quote that the document already has."""
    outer, depth, resume = list(place.brackets), 0, 0
    following = place.rest.lstrip() or "".join(place.below[:1]).lstrip()
    in_first_span = place.inside is not None
    for offset, mark, inside in scan(text, place.syntax, place.inside):
        if offset < resume:
            continue
        if in_first_span:
            in_first_span = inside is not None
            if not in_first_span and place.span_closed:
                return Cut(offset)
        elif mark in CLOSER_OF:
            depth += 1
        elif mark in CLOSERS and depth:
            depth -= 1
        elif mark in CLOSERS:
            known = bool(outer) and outer[-1].closer == mark
            if not (outer[-1].closed if known else following.startswith(mark)):
                outer = outer[:-1] if known else outer
                continue
            line, line_end, _ = text[offset:].partition("\n")
            if place.mid_line or mark != "}" or line.startswith(("})", "};")):
                return Cut(offset)
            # `} else {` hands the document's brace on to a new block.
            if not line.rstrip().endswith("{"):
                return Cut(offset, final=bool(line_end))
            resume = offset + len(line)
    return None


def doubled_closer_in_text(text: str, place: Place) -> Cut | None:
    """The same for pairs that the scanner passes over: `f"{|}"`, `# (|)` and `List<|>`."""
    closer = place.rest[:1]
    opener = _OPENER_OF.get(closer)
    if not opener or not (place.inside or closer == ">") or opener not in place.head:
        return None
    depth = 0
    for match in re.finditer(rf"{re.escape(opener)}|(?<![=-])>|[])}}]", text):
        depth += (match[0] == opener) - (match[0] == closer)
        if depth < 0:
            return Cut(match.start())
    return None


def is_balanced(text: str, place: Place) -> bool:
    """Whether `text` closes every bracket and string that it opens."""
    depth, inside = 0, place.inside
    for _, mark, inside in scan(text, place.syntax, place.inside):  # noqa: B007 (read below)
        depth = max(depth + (mark in CLOSER_OF) - (mark in CLOSERS), 0)
    return depth == 0 and inside in (None, place.inside)


def block_end(text: str, place: Place) -> Cut | None:
    """The first line that leaves the cursor's block, or starts the next definition."""
    if "\n" not in text or place.syntax.prose:
        return None
    first = place.head + text.partition("\n")[0]
    # The stars of a block comment stand one column in.
    floor = len(indent_of(first)) - first.lstrip().startswith(("* ", "*/"))
    depth = 0
    for offset, mark, inside in scan(text, place.syntax, place.inside):
        depth += (mark in CLOSER_OF) - (mark in CLOSERS)
        if mark != "\n" or inside or depth > 0:
            continue
        line = text[offset + 1 :].partition("\n")[0]
        indent, written = len(indent_of(line)), text[:offset]
        if not line.strip():
            continue
        if indent >= floor:
            if indent == floor and _starts_next_definition(written, line):
                return Cut(offset)
            continue
        ends_wrapped_line = depth < 0 and not written.rstrip(" ;,\n").endswith("}")
        opens_further_out = not written.strip() and _may_dedent(line, place)
        if not (ends_wrapped_line or opens_further_out or line.lstrip().startswith(CLOSERS)):
            return Cut(offset)
        floor = indent
    return None


def _starts_next_definition(written: str, line: str) -> bool:
    if not written.endswith("\n") or not DEFINITION.match(line):
        return False
    return re.search(rf"\n{indent_of(line)}[ \t]+\S", written) is not None


def _may_dedent(line: str, place: Place) -> bool:
    """A suggestion may begin further out, unless it would capture the lines below."""
    below = indent_of("".join(place.below[:1]))
    return len(indent_of(line)) >= max(len(below), 1) and not DEFINITION.match(line)
