"""The structure of a piece of code, line by line. It need not be a whole file."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from lsp_llm.syntax.definitions import Definition, outside_functions
from lsp_llm.syntax.languages import Language
from lsp_llm.syntax.outline import Outline, outline_of
from lsp_llm.text.lines import indentation

LineRole = Literal["code", "comment", "string"]
"""A line of a string is one that starts inside it."""

_CLASS = "Fragment_"
_IN_A_CLASS = f"class {_CLASS} {{\n", "\n}"
_SURROUNDINGS = {
    "js": (("", ""), _IN_A_CLASS),
    "java": (("", ""), _IN_A_CLASS),
    "csharp": (("", ""), _IN_A_CLASS),
    "php": (("", ""), ("<?php\n", ""), (f"<?php class {_CLASS} {{\n", "\n}")),
}
"""What some grammars need around a method or a statement. The start is at most one line."""
_FREE_STANDING = {
    "python": re.compile(r"(?!.*(?:@staticmethod|\(\s*(?:self|cls)\b))", re.DOTALL),
    "js": re.compile(
        r"(?m)^\s*(?:export|(?:async )?function|class|const|let|var|interface|type|enum)\b"
    ),
}
_EXIT = re.compile(r"\s*(?:return|raise|throw|break|continue)\b")
_MARKUP = ("html", "xml", "vue", "markdown", "php", "tsx", "javascript")


class DefinedLines(NamedTuple):
    """A function or a type, and the lines that it takes."""

    name: str
    lines: range
    is_class: bool
    owner: str
    """The type of a method that is written outside it, as in Go."""


@dataclass(frozen=True)
class LineStructure:
    roles: list[LineRole]
    definitions: list[DefinedLines]
    """In order, an outer one first. Those that are local to a function are left out."""
    local_names: set[str]
    """Of the definitions that are left out."""
    errors: int


def layout_of(language: Language, code: str) -> LineStructure:
    """For a text with `\\n` line ends."""
    readings = []
    for before, after in _surroundings(language, code):
        readings.append((outline_of(language, before + code + after), before))
        if not readings[-1][0].errors:
            break
    structure, before = min(readings, key=lambda reading: reading[0].errors)
    return layout_in(structure, code, len(before))


def layout_in(structure: Outline, code: str, offset: int = 0) -> LineStructure:
    """`code` stands at `offset` in the text that was outlined."""
    starts = [offset, *(offset + found.end() for found in re.finditer("\n", code))]
    lines = code.split("\n")

    def line_at(place: int) -> int:
        return max(bisect_right(starts, place) - 1, 0)

    roles: list[LineRole] = ["code"] * len(lines)
    for start, end in structure.strings:
        for number in range(line_at(start) + 1, line_at(end - 1) + 1):
            roles[number] = "string"
    for start, end in structure.comments:
        first, last = line_at(start), line_at(end - 1)
        first += bool(lines[first][: start - starts[first]].strip())
        last -= bool(lines[last][end - starts[last] :].strip())
        roles[first : last + 1] = ["comment"] * (last + 1 - first)
    own = [each for each in structure.definitions if each.name != _CLASS]
    outer = list(outside_functions(own))
    defined = [
        DefinedLines(
            _name(each, lines[line_at(each.span.start)]),
            _with_deeper_lines(lines, line_at(each.span.start), line_at(each.span.end - 1)),
            each.kind == "class",
            "" if each.owner == _CLASS else each.owner,
        )
        for each in outer
    ]
    local = {each.name for each in own} - {each.name for each in outer}
    return LineStructure(roles, defined, local, structure.errors)


def cannot_be_a_member(language: Language, definition: str) -> bool:
    """Whether a definition is written as one that stands outside any class."""
    shape = _FREE_STANDING.get(language.lineage)
    return bool(shape and shape.match(definition))


def jumps(line: str) -> bool:
    """Whether the lines after this one, in its block, never run."""
    return _EXIT.match(line) is not None


def may_hold_markup(language: Language) -> bool:
    """Whether `&lt;` can be meant as it stands, outside a string."""
    return language.name in _MARKUP


def _surroundings(language: Language, code: str) -> Iterator[tuple[str, str]]:
    found = _SURROUNDINGS.get(language.lineage, (("", ""),))
    # Without its tag, any PHP is sound, as a page of text.
    yield from found[language.name == "php" and "<?" not in code :]


def _with_deeper_lines(lines: list[str], first: int, last: int) -> range:
    """A grammar leaves out the comments at the end of a body that only indentation closes."""
    for number in range(last + 1, len(lines)):
        if lines[number].strip():
            if len(indentation(lines[number])) <= len(indentation(lines[first])):
                break
            last = number
    return range(first, last + 1)


def _name(definition: Definition, first_line: str) -> str:
    """A Rust type has several `impl` blocks, which only their traits tell apart."""
    if block := re.match(r"\s*(?:unsafe )?impl\b(?:.*?(\w+)(?:<.*>)? for )?", first_line):
        return f"impl {block[1]} for {definition.name}" if block[1] else f"impl {definition.name}"
    return definition.name
