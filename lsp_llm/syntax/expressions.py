"""The strings in an expression, and the part that each plays.

Brackets, commas and operators work alike in nearly all languages, so this reads any of them, from
any offset, whether or not the text around it parses.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lsp_llm.syntax.literals import Fragment, String

DEEPEST = 5
MOST_TOKENS_BETWEEN_STRINGS = 40
"""Past these limits the reading stops, so that it may start at every name of a text."""

_FREE_CHARACTERS = 200
_SPACE = re.compile(r"(?:\s|\\\r?\n|(?<=\s)(?:#|//|--) [^\r\n]{0,200}+|/\*[^*]{0,200}\*/)*+")
_TOKEN = re.compile(
    r"(?P<word>[\w$]++(?:(?:\.|::|->|-)[\w$]++){0,8}(?:<[\w, ?]{1,40}>|!(?=[(\[]))?)"
    r"|(?P<comparison>[=!]==?|[<>]=?(?!<))|=>|->|\?\?|\?[:.]|\|\||&&|\\?.",
    re.DOTALL,
)
_NAMES_A_VALUE = re.compile(r"\]?[ \t]*(?::(?!:)|=>|=(?!=))")
_COMPARED = re.compile(r"[ \t]*(?:[=!]=|(?:not )?in )")
_CONTINUATION = re.compile(r"(?<=[ \t])(?:[+?:][ \t]|\.|\|\|)")
_AFTER_A_TYPE = re.compile(r"\w| ?\{")  # As in `[]byte(…)` and `new String[] {…}`.
_CLOSERS = (")", "]", "}")
_JOINING = ("if", "else", "or", "and", "then", "as", "to")
_LEADING = ("new", "await", "return", "not", "try")
_FUNCTIONS = ("function", "lambda", "func", "fn", "=>", "->")


class Operand(NamedTuple):
    """A string in an expression."""

    string: String
    call: str = ""
    """The function that it is passed to."""
    position: int = 0
    """Its place among the arguments or the items, from 0."""
    key: str = ""
    """Its key in a table, or its keyword in a call."""
    in_collection: bool = False


class _Place(NamedTuple):
    call: str = ""
    position: int = 0
    in_collection: bool = False
    depth: int = 0


class _LimitError(Exception):
    pass


class Reader:
    """Reads on from an offset. Keys, subscripts and what is only compared are passed over."""

    def __init__(self, fragment: Fragment, start: int) -> None:
        self._fragment, self._text = fragment, fragment.text
        self.at = start
        self._paid_until = start + _FREE_CHARACTERS
        self._tokens_left = MOST_TOKENS_BETWEEN_STRINGS
        self._operands: list[Operand] = []

    def expression(self) -> list[Operand]:
        """Up to the comma, the closing bracket or the end of the statement."""
        self._operands = []
        try:
            self._expression(_Place())
        except _LimitError:
            self._tokens_left = 0
        return self._operands

    def items(self, *, bracketed: bool) -> Iterator[list[Operand]]:
        """Each of several expressions with commas between them. `at` ends up behind the last."""
        while True:
            if bracketed:
                self._skip_space()
            yield self.expression()
            if bracketed:
                self._skip_space()
            if not self._tokens_left or not self._text.startswith(",", self.at):
                return
            self.at += 1

    def _expression(self, place: _Place) -> None:
        text, key = self._text, ""
        previous = word = ""
        has_value = is_compared = False
        open_conditions = 0
        while self._advance(place, previous, has_value):
            if string := self._fragment.string_at(self.at):
                self.at, self._tokens_left = string.end, MOST_TOKENS_BETWEEN_STRINGS
                naming = place.depth and not open_conditions and _NAMES_A_VALUE.match(text, self.at)
                if naming:
                    key, self.at = string.content.of(text), naming.end()
                elif not is_compared and not _COMPARED.match(text, self.at):
                    call = word or place.call  # Some languages call without brackets.
                    operand = Operand(string, call, place.position, key, place.in_collection)
                    self._operands.append(operand)
                previous, word, has_value, is_compared = '"', "", not naming, False
                continue

            found = _TOKEN.match(text, self.at)
            assert found
            token = found[0]
            starts_more = bool(found["word"] and has_value and token not in _JOINING)
            ends = token in ("=", ":") and not open_conditions
            if token in (",", ";", *_CLOSERS) or (
                not place.depth and (starts_more or ends or token in (*_FUNCTIONS, "|", "&&"))
            ):
                return
            self._spend_token()
            is_attached = has_value and not text[self.at - 1].isspace()
            self.at = found.end()
            if token in "([{":
                if has_value and not is_attached and not place.depth and not word[:1].isupper():
                    return  # The block of a condition or a loop.
                self._brackets(token, word, place, is_subscript=token == "[" and is_attached)
            elif (ends or token == "=>") and word:
                key = word
            open_conditions += (token == "?") - (token == ":" and not ends)
            is_compared = bool(found["comparison"])
            word = token if found["word"] and token not in (*_JOINING, *_LEADING) else ""
            is_type = token == "[" and _AFTER_A_TYPE.match(text, self.at)
            has_value = bool(word) or (token in "([{" and not is_type)
            previous = token

    def _brackets(self, opener: str, word: str, outer: _Place, *, is_subscript: bool) -> None:
        if outer.depth == DEEPEST:
            raise _LimitError
        start, found_before = self.at, len(self._operands)
        is_call = opener == "(" and bool(word)
        is_subscript = is_subscript and not word.endswith("!")
        is_collection = outer.in_collection or opener != "("
        place = _Place(word if is_call else outer.call, 0, is_collection, outer.depth + 1)
        while True:
            self._expression(place)
            if not self._text.startswith(",", self.at):
                break
            self._spend_token()
            self.at += 1
            place = place._replace(position=place.position + 1)
        if is_subscript:
            del self._operands[found_before:]
        if not self._text.startswith(_CLOSERS, self.at):
            if opener == "{" and self._text.startswith(";", self.at):  # A block of statements.
                del self._operands[found_before:]
            self.at = start
            raise _LimitError
        self.at += 1

    def _advance(self, place: _Place, previous: str, has_value: bool) -> bool:
        """Moves to the next token, unless the expression ends before it."""
        start, text = self.at, self._text
        self._skip_space()
        if self.at == len(text):
            return False
        if self.at > self._paid_until:
            if not self._fragment.spend(self.at - self._paid_until):
                raise _LimitError
            self._paid_until = self.at
        if "\n" not in (gap := text[start : self.at]) and "\r" not in gap:
            return True
        if place.depth:
            # A bracket that is not closed yet must not take in the statements below it.
            goes_on = gap[-1] in " \t" or not text[self.at].isalpha() or not has_value
        elif previous:
            goes_on = not has_value or "\\" in gap or bool(_CONTINUATION.match(text, self.at))
        else:
            goes_on = text[self.at] in "([{" or bool(self._fragment.string_at(self.at))
        self.at = self.at if goes_on else start
        return goes_on

    def _skip_space(self) -> None:
        found = _SPACE.match(self._text, self.at)
        self.at = found.end() if found else self.at

    def _spend_token(self) -> None:
        if not self._tokens_left:
            raise _LimitError
        self._tokens_left -= 1
