"""Files' skeletons, kept on disk so that the next scan parses only what has changed.

It holds digests and offsets, and none of the user's text or names.
"""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from lsp_llm import syntax
from lsp_llm.config.paths import cache_dir
from lsp_llm.files import file_stamp
from lsp_llm.syntax.languages import Language
from lsp_llm.syntax.summaries import Skeleton, skeleton_of

logger = logging.getLogger(__name__)

MOST_ENTRIES = 100_000
CHARACTERS_A_WRITE = 300_000
"""Less than this is parsed in a tenth of a second, so a small project stores nothing."""
_LOCK_SECONDS = 0.2
_JSON = TypeAdapter(Skeleton)


class SkeletonCache:
    """For one thread. A cache that cannot be used costs only time."""

    def __init__(self) -> None:
        self._file = cache_dir() / "skeletons.sqlite3"
        self._database: sqlite3.Connection | None = None
        self._salt = b""
        self._new: list[tuple[bytes, bytes]] = []
        self._new_characters = 0

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Outside this, every text is parsed."""
        sources = sorted(Path(syntax.__file__).parent.glob("*.py"))
        self._salt = hashlib.sha256(repr(list(map(file_stamp, sources))).encode()).digest()
        with self._closing_on_fault():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._file, timeout=_LOCK_SECONDS)
            self._database.execute("CREATE TABLE IF NOT EXISTS skeletons (digest UNIQUE, json)")
        try:
            yield
        finally:
            self._close()

    def skeleton_of(self, language: Language, text: str, pause: Callable[[], None]) -> Skeleton:
        if not self._database:
            return skeleton_of(language, text, pause)
        named = f"{language.grammar}\n{text}".encode(errors="surrogatepass")
        digest = hashlib.sha256(self._salt + named).digest()
        with self._closing_on_fault(), suppress(ValidationError):
            query = "SELECT json FROM skeletons WHERE digest = ?"
            if row := self._database.execute(query, [digest]).fetchone():
                return _JSON.validate_json(row[0])
        skeleton = skeleton_of(language, text, pause)
        self._new.append((digest, _JSON.dump_json(skeleton)))
        self._new_characters += len(text)
        if self._database and self._new_characters >= CHARACTERS_A_WRITE:
            self._write(self._database)
        return skeleton

    def _write(self, database: sqlite3.Connection) -> None:
        """The oldest entries make room."""
        with self._closing_on_fault(), database:
            database.executemany("REPLACE INTO skeletons VALUES (?, ?)", self._new)
            database.execute(
                "DELETE FROM skeletons WHERE rowid <= (SELECT max(rowid) FROM skeletons) - ?",
                [MOST_ENTRIES],
            )
        self._new, self._new_characters = [], 0

    @contextmanager
    def _closing_on_fault(self) -> Iterator[None]:
        """A damaged file is deleted, so that the next scan starts a new one."""
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as fault:
            logger.info("This scan goes on without %s: %s", self._file, fault)
            self._close()
            if type(fault) is sqlite3.DatabaseError:
                with suppress(OSError):
                    self._file.unlink()

    def _close(self) -> None:
        if self._database:
            self._database.close()
        self._database, self._new = None, []
