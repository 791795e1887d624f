"""Values that get a credential's name by their position: in a table, a row of SQL or a tuple."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from lsp_llm.secrets.assignments import secrets_among
from lsp_llm.secrets.names import Certainty, certainty_of
from lsp_llm.secrets.values import certainty_within, secret_in
from lsp_llm.syntax.expressions import Operand, Reader
from lsp_llm.syntax.literals import Fragment
from lsp_llm.text.snapshot import Span

_REACH = 600
"""How far a list of names may stretch to either side of the credential's."""
_WIDEST = 100

_NAME = r"""(?:mut |\$|@)?(?:[\w.]++|"\w++"|`\w++`|'\w++'|\[\w++\])"""
_LATER_NAMES = re.compile(
    rf"""["'`]?(?:\](?=[,)]))?(?:, ?\s{{0,40}}{_NAME}){{0,40}}+(?:"""
    r"""\s{0,40}\)\s{0,40}(?i:(?P<rows>values?)|(?P<dump>from stdin;)|(?P<select>select))"""
    r"""|(?P<header>\],)(?=\s{0,40}\[)"""
    r"""|(?P<closer>[)\]])?(?: string)? ?:?=(?![=>]) ?(?P<opener>(?:array)?[(\[])?)"""
)
# This one is matched against the text before the name, read backwards.
_EARLIER_NAMES = re.compile(
    r"""["'`$@]?(?:\[(?=\s*[,(]))?(?: tum)?(?P<names>(?:\s*,["'`\]]?[\w.]+["'`$@]?"""
    r"""(?:\[(?=\s*[,(]))?(?: tum)?)*+)[ \t]*(?P<opener>\s*[(\[])?"""
)
_COLUMN_TYPE = re.compile(r"""["`\]]? +(?:n?(?:var)?char|text|(?:var)?binary)""", re.IGNORECASE)
_TABLE = r"""(?:\w+\.)?["`\[]?(?P<name>\w+)["`\]]?"""
_DEFINITION = re.compile(
    rf"create table (?:if not exists )?{_TABLE}\s*\((?P<columns>[^;]*+)\Z", re.IGNORECASE
)
_INSERT = re.compile(rf"insert into {_TABLE}\s+values", re.IGNORECASE)
_BRACKETED = re.compile(r"\([^()]*\)")
_NEXT_ROW = re.compile(r"\s*(?:[)\]]\s*,\s*)?[(\[]")
_AFTER_A_HEADING = re.compile(r"""["']?(?: *[,;\t|]|[ \t]*\r?\n)""")
_HEADING = re.compile(r"""[ \ufeff]*["']?[^\W\d][\w ./#-]{0,40}(?:\(\w+\))?["']? *| *""")
_LINE_END = re.compile(r"\r?\n")
_ROW = re.compile(r"(?:\r?\n){1,2}([^\r\n]+)")
_RULE = re.compile(r"[ |:+-]+")


class Columns:
    """The columns of one text. It is asked about the names in order."""

    def __init__(self, fragment: Fragment) -> None:
        self._fragment = fragment
        self._rows = Span(0, 0)
        """Those that were last read. A name among them is a value, and heads no column."""

    def values_of(self, name: Span) -> list[Span]:
        fragment = self._fragment
        if certainty_of(name.of(fragment.text)) < Certainty.LIKELY:
            return []
        if values := _in_tuples(fragment, name) or self._in_defined_table(name):
            return values
        if self._rows.start < name.start < self._rows.end or not (
            column := _column_under(fragment, name)
        ):
            return []
        cells = list(_cells(fragment.text, column))
        self._rows = Span(column.start, cells[-1].end if cells else 0)
        return _secrets_in_cells(fragment.text, cells, name.of(fragment.text))

    def _in_defined_table(self, name: Span) -> list[Span]:
        """An `INSERT` that names no columns has those of `CREATE TABLE`."""
        text = self._fragment.text
        if not _COLUMN_TYPE.match(text, name.end):
            return []
        if not (table := _DEFINITION.search(text, max(name.start - 4 * _REACH, 0), name.start)):
            return []
        position = _BRACKETED.sub("", table["columns"]).count(",")
        return [
            span
            for start in self._inserts.get(table["name"], ())
            if self._fragment.spend(_REACH // 10)
            for span in _in_rows(self._fragment, start, position, name.of(text))
        ]

    @cached_property
    def _inserts(self) -> dict[str, list[int]]:
        """Where the rows start that each table is given."""
        starts = defaultdict(list)
        for found in _INSERT.finditer(self._fragment.text):
            starts[found["name"]].append(found.end())
        return starts


class _Column(NamedTuple):
    start: int
    """The end of the header's line."""
    separator: str
    position: int


def _in_tuples(fragment: Fragment, name: Span) -> list[Span]:
    """`user, password = …`, `(user, password) VALUES (…), (…)`, or lists under a list of names."""
    text, word = fragment.text, name.of(fragment.text)
    if not (later := _LATER_NAMES.match(text, name.end)):
        return []
    earlier = _EARLIER_NAMES.match(text[max(name.start - _REACH, 0) : name.start][::-1])
    assert earlier
    position, reader = earlier["names"].count(","), Reader(fragment, later.end())
    if later["dump"]:
        return _secrets_in_cells(text, _cells(text, _Column(later.end(), "\t", position)), word)
    if later["rows"] or later["header"]:
        return _in_rows(fragment, later.end(), position, word)
    if text[name.end] in "\"'" and not later["select"]:  # The end of a string, and no variable.
        return []
    is_list = (position or "," in later[0]) and bool(earlier["opener"]) == bool(later["closer"])
    if not is_list and not later["select"]:
        return []
    items = list(islice(reader.items(bracketed=bool(later["opener"])), position + 1))
    # In `user, password="…", host="db"` the value follows the name after all.
    if len(items) <= position or text.startswith("=", reader.at):
        return []
    return list(secrets_among(fragment, items[position], word))


def _in_rows(fragment: Fragment, at: int, position: int, name: str) -> list[Span]:
    """Rows in brackets, with commas between them."""
    operands: list[Operand] = []
    while row := _NEXT_ROW.match(fragment.text, at):
        reader = Reader(fragment, row.end())
        items = list(islice(reader.items(bracketed=True), _WIDEST))
        operands += items[position] if position < len(items) else ()
        if not fragment.spend(reader.at - at):
            break
        at = reader.at
    return list(secrets_among(fragment, operands, name))


def _column_under(fragment: Fragment, name: Span) -> _Column | None:
    """One of CSV, of values between tabs, or of a table in Markdown."""
    text = fragment.text
    if fragment.bare_words != "either" or not _AFTER_A_HEADING.match(text, name.end):
        return None
    start = text.rfind("\n", max(name.start - _REACH, 0), name.start) + 1
    end = _LINE_END.search(text, name.end, name.end + _REACH)
    if not end or name.start - start > _REACH:
        return None
    header = text[start : end.start()]
    separator = max(",;\t|", key=header.count)
    headings = header.split(separator)
    position = text.count(separator, start, name.start)
    goes_on = header[-1] in ",;" and " " in header  # As a program's list of names does.
    if sum(bool(each.strip()) for each in headings) < 2 or goes_on:
        return None
    is_header = all(map(_HEADING.fullmatch, headings)) and certainty_of(headings[position])
    return _Column(end.start(), separator, position) if is_header else None


def _cells(text: str, column: _Column) -> Iterator[Span]:
    at, separator, position = column
    mark = re.escape(separator)
    cell = re.compile(rf""" *(?:"(?P<quoted>(?:[^"]|"")*+)" *|(?P<bare>[^{mark}]*))(?:{mark}|$)""")
    while (row := _ROW.match(text, at)) and separator in row[1]:
        at = row.end()
        if found := next(islice(cell.finditer(text, *row.span(1)), position, None), None):
            start, end = found.span("bare" if found["quoted"] is None else "quoted")
            yield Span(start, start + len(text[start:end].rstrip()))


def _secrets_in_cells(text: str, cells: Iterable[Span], name: str) -> list[Span]:
    certainty = certainty_within(name, "")
    values = (cell for cell in cells if not _RULE.fullmatch(text, *cell))
    return [span for value in values for span in secret_in(text, value, name, certainty)]
