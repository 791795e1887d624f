"""Gives back what a model loses as it copies code: accents, special blanks and backslashes."""

import re
import unicodedata
from itertools import pairwise

from lsp_llm.edit.proposal import changed_lines
from lsp_llm.text.diff import differences
from lsp_llm.text.snapshot import Span
from lsp_llm.text.words import WORD, words_of

_INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"
INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_ATTACHED = f"\u0300-\u036f\ufe0f{_INVISIBLE}"
_TOKEN = re.compile(
    rf"(?:\n[ \t]*|&\w{{2,4}};|\\?'|\.\.\.|(?:\\u[\da-fA-F]{{4}}|\\_|[\w{_ATTACHED}])+|[^\S\n]+|.)"
    rf"[{_ATTACHED}]*"
)
_PLAIN = str.maketrans("‘’“”„«»–—−×øØłŁđı", '\'\'"""""---xoOlLdi') | {
    ord(letter): plain for letter, plain in zip("ßæœ", ("ss", "ae", "oe"), strict=True)
}
_ESCAPES = {"\\'": "'", "&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&nbsp;": " "}
_STRING = re.compile(r"""\w{0,2}(["'`/])(?:\\.|(?!\1)[^\\\n])*\\.(?:\\.|(?!\1)[^\\\n])*\1""")


def restored(old: str, new: str, request: str) -> str:
    """`new`, with the old spelling of what it only garbles. What the request spells out stays."""
    was, now = changed_lines(old, new)
    lines = _restored_lines(f"\n{was.of(old)}", f"\n{now.of(new)}", request)
    return new[: now.start] + lines[1:] + new[now.end :]


def _restored_lines(old: str, new: str, request: str) -> str:
    new = _with_backslashes(old, new, request)
    was, now = _TOKEN.findall(old), _TOKEN.findall(new)
    changed = differences(list(map(_plain, was)), list(map(_plain, now)))
    ends = Span(len(was), len(was)), Span(len(now), len(now))
    asked, known, respelled = set(_TOKEN.findall(request)), words_of(old), {}
    for (before, shift), (after, _) in pairwise([(Span(0, 0), Span(0, 0)), *changed, ends]):
        for at, token in enumerate(was[before.end : after.start], shift.end):
            is_asked = len(now[at]) > 2 and now[at] in asked
            if _is_garbled(now[at], token) and not is_asked:
                if now[at].isidentifier() and len(token) > 2 and now[at] not in known:
                    respelled[now[at]] = token
                now[at] = token
    # A name must be the same in the lines that are new.
    return WORD.sub(lambda word: respelled.get(word[0], word[0]), "".join(now))


def _plain(token: str) -> str:
    """As a model might write it that knows only ASCII."""
    if token.isalnum() and token.isascii():
        return token
    token = _ESCAPES.get(token, token).replace("\\_", "_")
    token = re.sub(r"\\u([\da-fA-F]{4})", lambda found: chr(int(found[1], 16)), token)
    letters = unicodedata.normalize("NFKD", token.translate(_PLAIN))
    token = re.sub(f"[{_ATTACHED}]", "", letters)
    return token[0] if token.startswith("\n") else " " if token.isspace() else token


def _is_garbled(new: str, old: str) -> bool:
    if new == old or old.startswith("\n"):
        return False
    is_escaped = "\\_" in new or any(each[0] == "&" and each in _ESCAPES for each in (old, new))
    is_special = not old.isascii() or "\t" in old
    is_composed_otherwise = unicodedata.normalize("NFC", old) == unicodedata.normalize("NFC", new)
    return is_escaped or is_composed_otherwise or (is_special and _specials(new) < _specials(old))


def _specials(token: str) -> int:
    return sum(not each.isascii() or each == "\t" for each in token)


def _with_backslashes(old: str, new: str, request: str) -> str:
    """A string that differs only in having them doubled or halved is the old one."""

    def single(string: str) -> str:
        return re.sub(r"\\+", r"\\", string)

    gone = {single(found[0]): found[0] for found in _STRING.finditer(old) if found[0] not in new}

    def meant(found: re.Match[str]) -> str:
        is_meant = found[0] in old or found[0].lstrip("bfru")[1:-1] in request
        return found[0] if is_meant else gone.get(single(found[0]), found[0])

    return _STRING.sub(meant, new) if gone else new
