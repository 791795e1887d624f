"""Finds the values of credentials in a text: by their name, their place or their shape.

Every rule starts from a fixed word, which a search finds many times faster than a parser reads.
The structure is read only from such a word on, and only as far as its value goes.
"""

import re
from collections.abc import Iterable, Iterator

from lsp_llm.secrets.assignments import assigned_values
from lsp_llm.secrets.blocks import block_values
from lsp_llm.secrets.columns import Columns
from lsp_llm.secrets.markup import marked_up_values
from lsp_llm.secrets.names import HINTS, certainty_of, names_with
from lsp_llm.secrets.places import placed_values
from lsp_llm.secrets.shapes import shaped_values
from lsp_llm.secrets.unquoted import unquoted_values
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.literals import Fragment
from lsp_llm.syntax.quoted_code import fragments_of
from lsp_llm.text.snapshot import Span

_SOURCE_SUFFIX = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|scala|swift|rb|php|c|cc|cpp|h|hpp|cs|lua|exs?|dart"
    r"|vue|svelte|html|css)$",
    re.IGNORECASE,
)
_ONLY_USED = re.compile(r"""\.(?![eE]quals|append|add|push)|[);]|,(?! ?["'])|\Z""")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def is_source(file_name: str) -> bool:
    """Whether a file is a program, in which a value without quotes is code."""
    return _SOURCE_SUFFIX.search(file_name) is not None


def find_credentials(text: str, file_name: str = "") -> list[Span]:
    """In order, and apart. Without a file's name, whatever could be a setting is read as one."""
    text = _COLOUR.sub(lambda code: " " * len(code[0]), text)
    return joined(
        Span(offset + start, offset + end)
        for offset, fragment in fragments_of(language_of(file_name), text)
        for start, end in _found_in(fragment)
    )


def joined(spans: Iterable[Span]) -> list[Span]:
    """The same stretches in order, with those that overlap as one."""
    result: list[Span] = []
    for span in sorted(spans):
        if result and span.start < result[-1].end:
            result[-1] = Span(result[-1].start, max(span.end, result[-1].end))
        elif span.start < span.end:
            result.append(span)
    return result


def _found_in(fragment: Fragment) -> Iterator[Span]:
    text = fragment.text
    folded = text.encode("ascii", "replace").lower()  # One byte for each character.
    yield from shaped_values(text, folded)
    yield from placed_values(fragment, folded)
    columns, last = Columns(fragment), Span(0, 0)
    for name in names_with(HINTS, text, folded):
        if not certainty_of(name.of(text)) or last.start < name.end <= last.end:
            continue
        if values := columns.values_of(name) or _values_of(fragment, name):
            yield from values
            last = values[-1]


def _values_of(fragment: Fragment, name: Span) -> list[Span]:
    if _ONLY_USED.match(fragment.text, name.end):  # The commonest case by far.
        return []
    return (
        list(marked_up_values(fragment, name))
        or block_values(fragment, name)
        or unquoted_values(fragment, name)
        or assigned_values(fragment, name)
    )
