"""Where a string literal ends, and what in it is code, also in a fragment that does not parse.

A plain string reads alike in every language. For any other, the grammar or the lexer is given
that one literal, so neither the fragment's edges nor the size of the file matter.
"""

import re
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Literal, NamedTuple

from lsp_llm.syntax import lexed, trees
from lsp_llm.syntax.languages import UNKNOWN, Language
from lsp_llm.syntax.parsed import STRINGS
from lsp_llm.text.snapshot import Span

LONGEST_STRING = 8000
"""Of those that span lines."""

_MARGIN = 200
_MOST_READINGS = 6
_QUOTE_OPERATORS = ("ruby", "crystal", "perl", "elixir")
_SHELLS = ("bash", "fish", "docker", "make", "batch")
_SETTINGS = (*_SHELLS, "yaml", "toml", "ini", "properties", "systemd")
_LEXED_CODE = (
    *("kotlin", "scala", "groovy", "swift", "dart", "elixir", "perl", "r", "julia", "zig", "nim"),
    *("fsharp", "haskell", "ocaml", "vb.net", "terraform", "vue", "css", "sql", "json", "json5"),
)
_OPENER = re.compile(
    r"""(?:[bfru]{1,2}|[BFRU]{1,2}|[@$]{1,2}|[LNEs]|u8|~[sS])??"""
    r"""(?P<fence>(?<=R)"\w{0,16}\(|#{1,3}"|@["'](?=\r?\n)|"{3}|'{3}|\\?["']|`)"""
    r"""|(?:%[qQw]?|q[qw]?|~[sSw])(?P<bracket>[(\[{])|(?P<long>\[=*\[)"""
)
_HEREDOC = re.compile(r"""<<[<~-]? ?["']?([A-Za-z_]\w{0,40}+)["']?[^\r\n]{0,80}\r?\n""")
_MIRRORED = str.maketrans("([{", ")]}")
_PLAIN = re.compile(r"""(?:[^\\${`"']|\\[^\\"'`])*+""")
_CODE_IN_STRINGS = (
    *("interpolation", "template_substitution", "variable_name", "member_access_expression"),
    *("subscript_expression", "simple_expansion", "command_substitution"),
)


class String(NamedTuple):
    """A string literal."""

    content: Span
    """Without its prefix and its quotes."""
    end: int
    code: tuple[Span, ...] = ()
    """What is interpolated into it, if a grammar tells."""


class Fragment:
    """Any part of a file, in a language that may be unknown."""

    def __init__(self, language: Language, text: str) -> None:
        self.language, self.text = language, text
        self.is_shell = language.name in _SHELLS
        self._characters_left = _MOST_READINGS * len(text) + LONGEST_STRING

    def spend(self, characters: int) -> bool:
        """Counts reading that goes far ahead. False once that would make the cost quadratic."""
        self._characters_left -= characters
        return self._characters_left >= 0

    @cached_property
    def bare_words(self) -> Literal["values", "code", "either"]:
        """What a word without quotes is: a value in settings and shells, and code in a program."""
        if self.language.name in _SETTINGS:
            return "values"
        return "code" if self.language.grammar or self.language.name in _LEXED_CODE else "either"

    def string_at(self, start: int) -> String | None:
        """The literal that starts here. One that is never closed ends with its line."""
        if heredoc := _HEREDOC.match(self.text, start):
            return self._heredoc(heredoc)
        if not (opener := _OPENER.match(self.text, start)):
            return None
        fence = opener["fence"] or opener["bracket"] or opener["long"]
        if not opener["fence"]:  # In most languages these brackets open no string.
            has_such = self.language.name in (("lua",) if opener["long"] else _QUOTE_OPERATORS)
            return self._confirmed(opener, fence, opener.end() + _MARGIN) if has_such else None
        guess = self._up_to_closer(opener.end(), fence)
        if fence[0] == "\\" or _PLAIN.fullmatch(self.text, *guess.content):
            return guess
        return self._confirmed(opener, fence, guess.end) or guess

    def _confirmed(self, opener: re.Match[str], fence: str, likely_end: int) -> String | None:
        """The string as the language reads it. One that a word follows was misread."""
        start, limit = opener.start(), likely_end + _MARGIN
        if limit - start > LONGEST_STRING or not self.spend(limit - start):
            return None
        end, code = self._read(start, limit)
        content = Span(opener.end(), end - len(fence))
        is_closed = content.start <= content.end and self.text.endswith(_closer(fence), 0, end)
        is_misread = self.text[end : end + 1].isalnum()
        return String(content, end, code) if is_closed and not is_misread else None

    def _heredoc(self, opener: re.Match[str]) -> String | None:
        if not self.spend(0):
            return None
        start = opener.end()
        closer = re.compile(rf"\r?\n[ \t]*{opener[1]}\b")
        found = closer.search(self.text, start, start + LONGEST_STRING)
        self.spend(found.end() - start if found else LONGEST_STRING)
        return String(Span(start, found.start()), found.end()) if found else None

    def _up_to_closer(self, start: int, fence: str) -> String:
        closer = _closer(fence)
        if fence not in ('"', "'", '\\"', "\\'"):
            end = self.text.find(closer, start, start + LONGEST_STRING)
            if end >= 0 and self.text[end - 1 : end + 1] != "\\`":
                return String(Span(start, end), end + len(closer))
        limit = len(self.text) if self.spend(0) else start + _MARGIN
        found = _rest_of_line(closer).match(self.text, start, limit)
        assert found
        self.spend(max(found.end() - start - _MARGIN, 0))
        return String(Span(*found.span(1)), found.end())

    def _read(self, start: int, limit: int) -> tuple[int, tuple[Span, ...]]:
        """The end of the literal at `start`, and the code in it. `start` if it is no literal."""
        source = self.text[start:limit]
        if self.language is UNKNOWN or self.language.prose:
            return start, ()
        if not self.language.grammar:
            first = next(lexed.tokens_of(self.language, source))
            return start + (first.end if first.role == "string" else 0), ()
        lead = "<?php $x=" if self.language.name == "php" else "x="
        root, shift = trees.parse(self.language, lead + source), start - len(lead)
        inner = trees.ancestors(root.descendant_for_byte_range(len(lead), len(lead) + 1))
        for node in takewhile(lambda node: node.start_byte == len(lead), inner):
            if node.type in STRINGS and not node.has_error:
                code = (child for child in node.children if child.type in _CODE_IN_STRINGS)
                spans = (Span(each.start_byte + shift, each.end_byte + shift) for each in code)
                return node.end_byte + shift, tuple(spans)
        return start, ()


def _closer(fence: str) -> str:
    if fence.endswith("(") and len(fence) > 1:  # C++ repeats the word in R"word(…)word".
        return f'){fence[1:-1]}"'
    return fence if fence[0] == "\\" else fence[::-1].translate(_MIRRORED)


@lru_cache(maxsize=32)
def _rest_of_line(closer: str) -> re.Pattern[str]:
    """Most languages escape a quote with a backslash, and the others write it twice."""
    mark = re.escape(closer)
    return re.compile(rf"((?:{mark}{mark}|(?!{mark})(?:\\[^\r\n]|[^\r\n]))*+)(?:{mark})?")
