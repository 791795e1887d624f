"""The languages within a text of no one kind, such as a chat or a patch."""

import re
from collections.abc import Iterator

from lsp_llm.syntax.languages import UNKNOWN, Language, language_of
from lsp_llm.syntax.literals import Fragment
from lsp_llm.text import markdown
from lsp_llm.text.snapshot import Snapshot

_HUNKS = re.compile(
    r'^\+\+\+ "?(?P<file>[^\t"\r\n]+)[^\n]*\n'
    r"(?P<hunks>@@ (?:.*\n(?=[ +\\\r\n]|@@ |-(?!-- )))*+.*)",
    re.MULTILINE,
)
_SIGN = re.compile(r"^[+-]", re.MULTILINE)
_LABEL = re.compile(r"[\w+#-]*")


def fragments_of(language: Language, text: str) -> Iterator[tuple[int, Fragment]]:
    """The text in parts of one language each, with their offsets.

    A labelled code block is in its label's language, and a hunk in its file's. A blank stands for
    the sign of each line of a hunk.
    """
    if (whole := Fragment(language, text)).bare_words != "either":
        yield 0, whole
        return
    done = 0
    for patch in _HUNKS.finditer(text) if "\n@@ " in text else ():
        yield from _around_blocks(language, text[done : patch.start("hunks")], done)
        hunks = _SIGN.sub(" ", patch["hunks"])
        yield patch.start("hunks"), Fragment(language_of(patch["file"]), hunks)
        done = patch.end()
    yield from _around_blocks(language, text[done:], done)


def _around_blocks(outer: Language, text: str, shift: int) -> Iterator[tuple[int, Fragment]]:
    start, language, fence = 0, outer, ""
    for line in markdown.scan(text) if "```" in text or "~~~" in text else ():
        if line.fence != fence:
            end = line.start + len(line.text)
            yield shift + start, Fragment(language, text[start:end])
            start, fence = end, line.fence
            language = _labelled(line.text.strip().removeprefix(fence)) if fence else outer
    yield shift + start, Fragment(language, text[start:])


def _labelled(info: str) -> Language:
    label = _LABEL.match(info.strip())
    return language_of(Snapshot("", "", language=label[0])) if label else UNKNOWN
