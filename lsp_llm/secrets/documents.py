"""The secrets in the open documents. After an edit, only the text around it is read again."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lsp_llm.files.paths import path_of
from lsp_llm.secrets.credentials import find_credentials, is_source
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.secrets.folder_rules import FolderRules
from lsp_llm.secrets.patch_exclusions import PatchExclusions
from lsp_llm.secrets.patches import may_be_patch
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import shared_ends, unix_lines

_REACH = 8000
"""How far from a value the name that gives it away may stand."""
_LONGEST_HEADING = 1000


class _Credentials(NamedTuple):
    text: str
    values: Counter[str]


class _QuotedLines(NamedTuple):
    text: str
    rules: tuple[FolderRules, ...]
    patch: PatchExclusions
    lines: frozenset[str]


class DocumentSecrets:
    """Remembers what it found in each document. Any thread may ask."""

    def __init__(self, exclusions: Exclusions) -> None:
        self._exclusions = exclusions
        self._credentials: dict[str, _Credentials] = {}
        self._quoted: dict[str, _QuotedLines] = {}

    def values_in(self, documents: Sequence[Snapshot]) -> set[str]:
        """Also with the line ends that a prompt has."""
        for uri in {*self._credentials, *self._quoted} - {each.uri for each in documents}:
            self.forget(uri)
        values: set[str] = set()
        for document in documents:
            values.update(self._credentials_in(document), self.excluded_lines(document))
        return values | {unix_lines(value) for value in values if "\r" in value}

    def excluded_lines(self, document: Snapshot) -> frozenset[str]:
        """What a patch quotes from excluded files."""
        path, text, known = path_of(document), document.text, self._quoted.get(document.uri)
        if is_source(path.name) or not may_be_patch(text):
            return frozenset()
        rules = self._exclusions.rules_for(path)
        if not known or known.rules != rules:
            patch = PatchExclusions(self._exclusions, [self._exclusions.folder_of(path)])
        elif known.text is text:
            return known.lines
        else:
            patch = known.patch
        lines = frozenset(span.of(text) for hunk in patch.hunks_in(text) for span in hunk.quoted)
        self._quoted[document.uri] = _QuotedLines(text, rules, patch, lines)
        return lines

    def forget(self, uri: str) -> None:
        self._credentials.pop(uri, None)
        self._quoted.pop(uri, None)

    def _credentials_in(self, document: Snapshot) -> Counter[str]:
        text, known = document.text, self._credentials.get(document.uri)
        if not known or known.text is not text:
            values = _values(text, path_of(document).name, known)
            known = self._credentials[document.uri] = _Credentials(text, values)
        return known.values


def _values(text: str, name: str, known: _Credentials | None) -> Counter[str]:
    """What the two versions' text around the change has in common cancels out.

    That text is cut out of its context, so a value is only given up if the change touched it.
    """
    head, tail = shared_ends(known.text, text) if known else (0, 0)
    # Reading a part twice must be less work than reading the whole once.
    if not known or len(text) + len(known.text) - 2 * (head + tail) + 4 * _REACH >= len(text):
        return Counter(span.of(text) for span in find_credentials(text, name))
    before, touched = _values_around(known.text, name, Span(head, len(known.text) - tail))
    after, _ = _values_around(text, name, Span(head, len(text) - tail))
    return known.values - ((before - after) & touched) + (after - before)


def _values_around(text: str, name: str, change: Span) -> tuple[Counter[str], Counter[str]]:
    """Those near a change, and those that it touches. The first line names a table's columns."""
    start = max(change.start - _REACH, 0)
    start = text.find("\n", start, change.start) + 1 or start if start else 0
    heading = text[: text.find("\n", 0, min(start, _LONGEST_HEADING)) + 1]
    part, shift = heading + text[start : change.end + _REACH], start - len(heading)
    spans = find_credentials(part, name)
    touched = (s for s in spans if s.start + shift <= change.end and change.start <= s.end + shift)
    return Counter(span.of(part) for span in spans), Counter(span.of(part) for span in touched)
