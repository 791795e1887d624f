"""What may be asked of the project's files. Any thread may ask."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from lsp_llm.files.paths import real_path
from lsp_llm.files.reading import read_text
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace import search, walking
from lsp_llm.workspace.documents import OpenDocuments, key_of
from lsp_llm.workspace.index import Index, Source
from lsp_llm.workspace.indexer import source_of
from lsp_llm.workspace.privacy import Privacy
from lsp_llm.workspace.questions import SearchQuery
from lsp_llm.workspace.quotes import Quotes
from lsp_llm.workspace.search import Chunk

_MOST_FILES_LISTED = 50_000


class ProjectSearch:
    """Text that is found for a `remote` model is only such as may be quoted to one."""

    def __init__(
        self, index: Index, documents: OpenDocuments, privacy: Privacy, quotes: Quotes
    ) -> None:
        self._index = index
        self._documents = documents
        self._privacy = privacy
        self._quotes = quotes
        self._last_lines: tuple[Hashable, list[str]] = None, []
        """A key, the work ahead of it and the pause after it all ask the same."""

    def similar(self, snapshot: Snapshot, offset: int, *, limit: int, remote: bool) -> list[Chunk]:
        """Passages of other files that resemble the code around `offset`, best first."""
        found = search.similar(self._index, self._source(snapshot), snapshot.text, offset, limit)
        return self._quotes.quotable(found, snapshot, remote=remote)

    def definitions(self, snapshot: Snapshot, names: Iterable[str], *, remote: bool) -> list[Chunk]:
        """The functions and types that have these names, without their bodies."""
        found = search.definitions(self._index, self._source(snapshot), names)
        return self._quotes.quotable(found, snapshot, remote=remote)

    def lines_like(self, snapshot: Snapshot, offset: int, *, limit: int) -> list[str]:
        """Pairs of lines from other files that could continue the line at `offset`, best first.

        They only bias a local model, and are never sent.
        """
        asked = snapshot.uri, snapshot.text[max(offset - search.LINE_REACH, 0) : offset], limit
        earlier, lines = self._last_lines
        if earlier != (question := (*asked, self._index.revision)):
            source = self._source(snapshot)
            lines = search.lines_like(self._index, source, snapshot.text, offset, limit)
            self._last_lines = question, lines
        return lines

    def about(self, question: str, subject: str = "") -> SearchQuery:
        """Ask `Privacy.may_quote` before a model reads one of the files that it finds."""
        return SearchQuery(self._index, question, subject)

    def lacks_member(self, snapshot: Snapshot, kind: str, member: str) -> bool:
        """Whether the workspace defines a type, and that type surely has no such member."""
        asker, open_types = self._source(snapshot), language_of(snapshot).open_types
        return search.lacks_member(self._index, asker, kind, member, open_types=open_types)

    def files_holding(self, word: str, limit: int, *, remote: bool) -> list[Snapshot]:
        """Files with this word, the open ones first."""
        found = self._holding(word, limit)
        return list(islice((f for f in found if self._privacy.may_quote(f, remote=remote)), limit))

    def files_defining(self, name: str) -> list[str]:
        """The real paths of the indexed files that define a name."""
        return list(dict.fromkeys(each.source.key for each in self._index.defining(name)))

    def indexed(self) -> Iterator[tuple[Source, set[str]]]:
        """Each file in the index, with the names that it defines."""
        return self._index.contents()

    def files_under(self, root: Path) -> Iterator[PurePosixPath]:
        """What is on disk and not ignored, from `root`. It is slow."""
        real = real_path(root)
        found = (
            PurePosixPath(path.relative_to(real).as_posix())
            for folder in walking.walk([real], self._privacy.exclusions)
            for name in folder.files
            if not folder.rules.ignores(path := folder.path / name, is_folder=False)
        )
        return islice(found, _MOST_FILES_LISTED)

    def _holding(self, word: str, limit: int) -> Iterator[Snapshot]:
        opened = self._documents.all()
        yield from (each for each in opened if word in each.text)
        passages = filter(
            None, map(self._index.passages.get, self._index.holding(word, 16 * limit))
        )
        keys = {each.source.key for each in passages} - set(map(key_of, opened))
        for path in map(Path, sorted(keys)):
            if path.is_absolute() and (text := read_text(path)):
                yield Snapshot(path.as_uri(), text, 0, language_of(path.name).name, path)

    def _source(self, snapshot: Snapshot) -> Source:
        return source_of(snapshot, self._privacy.exclusions.roots)
