"""The one gate for text on its way to a remote model, the index, the history or an adapter."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from lsp_llm.errors import UserError
from lsp_llm.files.paths import path_of
from lsp_llm.secrets.credentials import find_credentials, joined
from lsp_llm.secrets.exclusions import Scope
from lsp_llm.secrets.patches import quoted_lines
from lsp_llm.text.snapshot import Snapshot, Span

_BUILT_IN = Scope((), ())
_SHORTEST_REPEATED, _SHORTEST_DISTINCTIVE = 3, 6
_BEFORE_A_VALUE = re.compile(r"""(?:["'`=:\n][ \t+-]*|\A[ \t]*)\Z""")
_AFTER_A_VALUE = ("", '"', "'", "`", "\r", "\n")


def secrets_in(text: str, file_name: str = "", scope: Scope = _BUILT_IN) -> list[Span]:
    """What may not pass: the values of credentials, and a patch's lines from excluded files."""
    return joined([*find_credentials(text, file_name), *quoted_lines(text, scope.excludes_named)])


def without_secrets(text: str, file_name: str = "", scope: Scope = _BUILT_IN) -> str:
    """The text with each secret left empty. That leaves no placeholder for a model to suggest."""
    return masked(text, secrets_in(text, file_name, scope))


def masked(text: str, spans: Iterable[Span], mask: Callable[[str], str] = lambda _: "") -> str:
    """The text with a mask in place of each of these stretches, which are in order."""
    pieces: list[str] = []
    done = 0
    for span in spans:
        pieces += text[done : span.start], mask(span.of(text))
        done = span.end
    return "".join([*pieces, text[done:]])


class Gate:
    """Finds the secrets in a request to a remote model.

    A request holds fragments, which may have a value without the name that gives it away: a
    selection, a diagnostic, a window's edge. So the open documents' secrets are looked for too.
    """

    def __init__(
        self,
        scope: Scope = _BUILT_IN,
        documents: Callable[[], Sequence[Snapshot]] = tuple,
        unread_settings: Sequence[str] = (),
    ) -> None:
        self._scope = scope
        self._documents = documents
        self._unread_settings = unread_settings
        self._values: dict[str, tuple[Snapshot, set[str]]] = {}

    def require_open(self) -> None:
        if self._unread_settings:
            raise UserError(
                f"Nothing goes to a remote model while the exclusions in "
                f"{self._unread_settings[0]} cannot be read. Correct them."
            )

    def secrets(
        self, texts: Sequence[tuple[str, str]], known: Iterable[str] = ()
    ) -> list[list[Span]]:
        """For each text and its file's name, if any, what to mask. Any thread may ask."""
        self.require_open()
        found = [secrets_in(text, name, self._scope) for text, name in texts]
        values = {*known, *self._values_in_documents()}
        for (text, _), spans in zip(texts, found, strict=True):
            values.update(span.of(text) for span in spans)
        whole = "\n".join(text for text, _ in texts)
        present = [each for each in values if len(each) >= _SHORTEST_REPEATED and each in whole]
        return [
            joined([*spans, *(span for value in present for span in _repeats(value, text))])
            for (text, _), spans in zip(texts, found, strict=True)
        ]

    def _values_in_documents(self) -> set[str]:
        earlier, current = self._values, {}
        for document in self._documents():
            seen, values = earlier.get(document.uri, (None, set()))
            if seen is not document:
                spans = secrets_in(document.text, path_of(document).name, self._scope)
                values = {span.of(document.text) for span in spans}
            current[document.uri] = document, values
        self._values = current
        return {value for _, values in current.values() for value in values}


def _repeats(value: str, text: str) -> Iterator[Span]:
    """Where a secret stands again. One that is a plain word counts only as a whole value."""
    is_word = value.isalpha() and (value.islower() or value.istitle())
    is_distinctive = len(value) >= _SHORTEST_DISTINCTIVE and not is_word
    at = text.find(value)
    while at >= 0:
        end = at + len(value)
        if is_distinctive or (
            text[end : end + 1] in _AFTER_A_VALUE
            and _BEFORE_A_VALUE.search(text, max(at - 8, 0), at)
        ):
            yield Span(at, end)
        at = text.find(value, end)
