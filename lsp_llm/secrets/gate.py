"""The one gate for text on its way to a remote model, the index, the history or an adapter."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePath

from lsp_llm.config.settings import ContextSettings
from lsp_llm.errors import UserError
from lsp_llm.files.paths import path_of
from lsp_llm.files.repositories import top_of
from lsp_llm.secrets.credentials import find_credentials, joined
from lsp_llm.secrets.documents import DocumentSecrets
from lsp_llm.secrets.exclusions import Exclusions, unread_exclusions
from lsp_llm.secrets.known_values import KnownValues
from lsp_llm.secrets.patch_exclusions import PatchExclusions
from lsp_llm.text.snapshot import Snapshot, Span

_BUILT_IN = Exclusions((), ())


def secrets_in(
    text: str, file: PurePath | str = "", exclusions: Exclusions = _BUILT_IN
) -> list[Span]:
    """What may not pass: the values of credentials, and a patch's lines from excluded files.

    `file` is the text's file, or only its name.
    """
    name, paths = (file, ()) if isinstance(file, str) else (file.name, (file,))
    patch = PatchExclusions(exclusions, map(exclusions.folder_of, paths))
    return joined([*find_credentials(text, name), *_quoted_lines(text, patch)])


def without_secrets(
    text: str, file: PurePath | str = "", exclusions: Exclusions = _BUILT_IN
) -> str:
    """The text with each secret left empty. That leaves no placeholder for a model to suggest."""
    return masked(text, secrets_in(text, file, exclusions))


def masked(text: str, spans: Iterable[Span], mask: Callable[[str], str] = lambda _: "") -> str:
    """The text with a mask in place of each of these stretches, which are in order."""
    pieces: list[str] = []
    done = 0
    for span in spans:
        pieces += text[done : span.start], mask(span.of(text))
        done = span.end
    return "".join([*pieces, text[done:]])


def require_no_doubt(doubt: str | None) -> None:
    """Fails closed where exclusions are not known."""
    if doubt:
        raise UserError(f"Nothing goes to a remote model while {doubt}.")


class Gate:
    """Finds the secrets in a request to a remote model. Any thread may ask.

    A request holds fragments, which may have a value without the name that gives it away: a
    selection, a diagnostic, a window's edge. So the open documents' secrets are looked for too.
    Nor does it tell which document it was made in, so the rules of them all apply.
    """

    def __init__(
        self,
        exclusions: Exclusions = _BUILT_IN,
        documents: Callable[[], Sequence[Snapshot]] = tuple,
        unread_settings: Sequence[str] = (),
    ) -> None:
        self.exclusions = exclusions
        self.document_secrets = DocumentSecrets(exclusions)
        self._documents = documents
        self._unread_settings = unread_settings

    def secrets(
        self, texts: Sequence[tuple[str, str]], known: Iterable[str] = ()
    ) -> list[list[Span]]:
        """For each text and its file's name, if any, what to mask."""
        documents = self._documents()
        require_no_doubt(next(filter(None, self._doubts(documents)), None))
        found = [(text, find_credentials(text, name)) for text, name in texts]
        own = (span.of(text) for text, spans in found for span in spans)
        values = KnownValues([*known, *own, *self.document_secrets.values_in(documents)])
        patch = PatchExclusions(self.exclusions, self._tops_of(documents))
        return [
            joined([*spans, *_quoted_lines(text, patch), *values.spans_in(text)])
            for text, spans in found
        ]

    def _doubts(self, documents: Sequence[Snapshot]) -> Iterator[str | None]:
        yield from map(unread_exclusions, self._unread_settings)
        yield from map(self.exclusions.doubt_in, self.exclusions.roots.real)
        yield from map(self.exclusions.doubt, set(map(path_of, documents)))

    def _tops_of(self, documents: Sequence[Snapshot]) -> Iterator[Path | None]:
        folders = {self.exclusions.folder_of(path_of(each)) for each in documents}
        yield from map(top_of, filter(None, folders))


def gate_in(folders: Sequence[Path], settings: ContextSettings) -> Gate:
    """For a command's text, which may quote the files of the folders that it runs in."""
    return Gate(Exclusions(folders, settings.exclude), unread_settings=settings.unread)


def _quoted_lines(text: str, patch: PatchExclusions) -> list[Span]:
    return [span for hunk in patch.hunks_in(text) for span in hunk.quoted]
