"""The lists and tables that settings hold on the lines below a credential's name."""

import re
from collections.abc import Iterator

from lsp_llm.secrets.names import Certainty, certainty_of, lead_of
from lsp_llm.secrets.values import certainty_within, reads_as_code, secret_in
from lsp_llm.syntax.literals import Fragment
from lsp_llm.text.snapshot import Span

TO_COMMENT = re.compile(r"(?:\S|[ \t]++(?![#;]\s|#|\s|$))++")
SNAKE_CASE = re.compile(r"[a-z]*(?:[_-][a-z]+)+")

_SCALAR_BLOCK = re.compile(r":[ \t]*[|>][+-]?[ \t]*(?=\r?\n)")
_NESTED_BLOCK = re.compile(r"""["']?:(?: &[\w-]+)?[ \t]*(?:#[^\r\n]{0,200}+)?(?=\r?\n)""")
_SECTION = re.compile(r"\][ \t]*(?=\r?\n)")
_BLOCK_LINE = re.compile(
    r"\s*\n(?P<margin>[ \t]*)(?P<dash>- +)?"
    r"""(?P<entry>(?:["']?(?P<key>[\w.@-]{1,80})["']?(?::(?=\s)|(?(dash)(?!)| ?=))[ \t]*)?"""
    r"(?P<value>[^\r\n]*))"
)
_DEEPEST_MARGIN = 16
_DATA = re.compile(r"^( {0,16})(?:data|stringData):[ \t]*(?=\r?\n)", re.MULTILINE)
_MANIFEST = 1000
"""How far from its `kind` the data of a Secret is looked for."""


def block_values(fragment: Fragment, name: Span) -> list[Span]:
    return [*_below(fragment, name), *_in_kubernetes_secret(fragment, name)]


def _below(fragment: Fragment, name: Span) -> Iterator[Span]:
    """The lines below a key of YAML, or below the heading of a section."""
    text, word = fragment.text, name.of(fragment.text)
    scalar, section = _SCALAR_BLOCK.match(text, name.end), _SECTION.match(text, name.end)
    head = scalar or section or _NESTED_BLOCK.match(text, name.end)
    if not head or fragment.bare_words == "code":
        return
    lead = lead_of(text, name.start).lstrip("\ufeff")
    if lead.strip(" \t-\"'") != ("[" if section else ""):
        return
    column = None if section else len(lead.rstrip("\"'"))
    yield from _in_lines(fragment, head.end(), column, word, is_text=bool(scalar))


def _in_kubernetes_secret(fragment: Fragment, name: Span) -> Iterator[Span]:
    text = fragment.text
    if not text.endswith("kind: Secret", 0, name.end) or not fragment.spend(2 * _MANIFEST):
        return
    start, end = max(name.start - _MANIFEST, 0), name.end + _MANIFEST
    start = max(text.rfind("\n---", start, name.start), start)
    end = next_one if (next_one := text.find("\n---", name.end, end)) >= 0 else end
    for data in _DATA.finditer(text, start, end):
        yield from _in_lines(fragment, data.end(), len(data[1]), "secrets", is_text=False)


def _in_lines(
    fragment: Fragment, at: int, column: int | None, word: str, *, is_text: bool
) -> Iterator[Span]:
    """Those that are indented beyond a column, or without one, those up to the next section."""
    text = fragment.text
    while line := _BLOCK_LINE.match(text, at):
        depth, at = len(line["margin"]) + bool(line["dash"]) - (column or 0), line.end()
        if line["entry"].startswith("[") if column is None else not 0 < depth <= _DEEPEST_MARGIN:
            return
        if is_text:
            whole = Span(line.end("margin"), line.end())
            yield from secret_in(text, whole, word, certainty_of(word))
        elif line["dash"] or not line["entry"].startswith(("#", ";")):
            value = TO_COMMENT.match(text, line.start("value"), at)
            string = fragment.string_at(line.start("value"))
            if string and string.end <= at:
                yield from secret_item(fragment, string.content, word, line["key"] or "")
            elif value and (fragment.bare_words == "values" or not reads_as_code(value[0])):
                yield from secret_item(fragment, Span(*value.span()), word, line["key"] or "")


def secret_item(fragment: Fragment, value: Span, name: str, key: str) -> Iterator[Span]:
    """An item of a list, or the value of `key` in a table, if it is a secret."""
    certainty = certainty_within(name, key)
    # Compose and CI files list the names of secrets that are kept elsewhere.
    if name.lower() == "secrets" and not key and SNAKE_CASE.fullmatch(fragment.text, *value):
        certainty = Certainty.NONE
    return secret_in(fragment.text, value, name, certainty)
