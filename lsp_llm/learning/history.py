"""The history: one SQLite file that all editors share. Every call may wait for the disk.

It uses a rollback journal and holds no connection open, since WAL fails on a network folder.
"""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lsp_llm.config.paths import data_dir
from lsp_llm.errors import UserError
from lsp_llm.secrets.gate import secrets_in

VERSION = 1
MAX_BYTES = 16 << 20
LOCK_WAIT_SECONDS = 5.0
NEXT_EDITS_SHOWN, NEXT_EDITS_TAKEN = "next edits shown", "next edits taken"
SAVED = "saved:"
"""Followed by a language, the name of the count of characters that suggestions spared."""

_SCHEMA = (
    "CREATE TABLE examples (id INTEGER PRIMARY KEY, key TEXT UNIQUE, prefix TEXT, completion TEXT)",
    "CREATE TABLE counts (name TEXT PRIMARY KEY, count INTEGER)",
    "CREATE TABLE latencies (ms INTEGER PRIMARY KEY, count INTEGER)",
    f"PRAGMA user_version = {VERSION}",
)
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class HistoryBusyError(UserError):
    """Another process holds the file."""


class HistoryUnwritableError(UserError):
    """The disk is full, or the file may not be written."""


class HistorySetAsideError(UserError):
    """The file was corrupt. The next call starts a new one."""


@dataclass(frozen=True)
class Entry:
    """Lines in which a suggestion was accepted, and the text before them."""

    prefix: str
    completion: str

    @property
    def holds_secret(self) -> bool:
        return bool(secrets_in(self.prefix + self.completion))


@dataclass
class Batch:
    """Changes that are stored together or not at all. Entries go by a key of the caller's."""

    added: dict[str, Entry] = field(default_factory=dict)
    revised: dict[str, Entry | None] = field(default_factory=dict)
    """None removes. An entry that was erased meanwhile does not come back."""
    counts: Counter[str] = field(default_factory=Counter)
    latencies: Counter[int] = field(default_factory=Counter)

    def __bool__(self) -> bool:
        return bool(self.added or self.revised or self.counts or self.latencies)


def history_file() -> Path:
    return data_dir() / "history.sqlite3"


def store(batch: Batch) -> None:
    with _transaction() as db:
        for key, entry in batch.added.items():
            if entry.holds_secret:
                continue
            # An id from the clock stays above those that adapters remember from an erased file.
            db.execute(
                "INSERT INTO examples "
                "SELECT max(?, coalesce(max(id), 0) + 1), ?, ?, ? FROM examples",
                (time.time_ns() // 1000, key, entry.prefix, entry.completion),
            )
        for key, revision in batch.revised.items():
            if revision and not revision.holds_secret:
                values = (revision.prefix, revision.completion, key)
                db.execute("UPDATE examples SET prefix = ?, completion = ? WHERE key = ?", values)
            else:
                db.execute("DELETE FROM examples WHERE key = ?", (key,))
        add = "VALUES (?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count"
        db.executemany(f"INSERT INTO counts {add}", batch.counts.items())
        db.executemany(f"INSERT INTO latencies {add}", batch.latencies.items())
        while _bytes_used(db) > MAX_BYTES and _drop_oldest(db):
            pass


def entries() -> dict[int, Entry]:
    """The stored entries by id, the oldest first."""
    return dict(entries_after(0))


def entries_after(id_: int) -> Iterator[tuple[int, Entry]]:
    """With their ids, the oldest first. They are read as needed, and no lock is held meanwhile."""
    page = "SELECT id, prefix, completion FROM examples WHERE id > ? ORDER BY id LIMIT 100"
    while rows := _query(page, id_):
        for id_, prefix, completion in rows:
            yield id_, Entry(prefix, completion)


def counts() -> dict[str, int]:
    """The totals by name, the largest first."""
    return dict(_query("SELECT name, count FROM counts ORDER BY count DESC"))


def statistics() -> dict[str, object]:
    counted = counts()
    latencies = _query("SELECT ms, count FROM latencies ORDER BY ms")
    shown, accepted = counted.get("shown", 0), counted.get("accepted", 0)
    return {
        "shown": shown,
        "accepted": accepted,
        "acceptance_rate": round(accepted / shown, 3) if shown else None,
        "next_edits": {
            "shown": counted.get(NEXT_EDITS_SHOWN, 0),
            "taken": counted.get(NEXT_EDITS_TAKEN, 0),
        },
        "characters_saved": {
            name.removeprefix(SAVED): n for name, n in counted.items() if name.startswith(SAVED)
        },
        "latency_ms": {f"p{rank}": _percentile(latencies, rank) for rank in (50, 95)},
        "examples": sum(count for (count,) in _query("SELECT count(*) FROM examples")),
        "history_file": str(history_file()),
    }


def erase() -> None:
    """Deletes the history.

    Nothing of its text is left in the file's free pages, or in a file that was set aside.
    """
    path = history_file()
    try:
        with suppress(HistorySetAsideError):
            if path.exists():
                with _transaction() as db:
                    for table in ("examples", "counts", "latencies"):
                        db.execute(f"DELETE FROM {table}")
                    db.execute("COMMIT")
                    db.execute("VACUUM")
    except HistoryUnwritableError:
        # SQLite needs room for a journal even to delete, and the file itself needs none.
        for file in (path, path.with_name(f"{path.name}-journal")):
            destroy(file)
    _destroy_set_aside()


def remove_secrets() -> int:
    """Removes the entries that would not be stored today, and returns how many there were."""
    refused = [(id_,) for id_, entry in entries().items() if entry.holds_secret]
    if refused:
        with _transaction() as db:
            db.executemany("DELETE FROM examples WHERE id = ?", refused)
    _destroy_set_aside()
    return len(refused)


def _destroy_set_aside() -> None:
    for damaged in history_file().parent.glob(f"{history_file().name}.corrupt-*"):
        destroy(damaged)


def destroy(path: Path) -> None:
    """Overwrites and removes a file, if it is there."""
    # A file system that copies on write cannot overwrite without room.
    with suppress(OSError), path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
        file.flush()
        os.fsync(file.fileno())
    path.unlink(missing_ok=True)


def _query(sql: str, *values: object) -> list[Any]:
    if not history_file().exists():
        return []
    with _transaction(writing=False) as db:
        return db.execute(sql, values).fetchall()


@contextmanager
def _transaction(*, writing: bool = True) -> Iterator[sqlite3.Connection]:
    path = history_file()
    try:
        # Only if it is missing: closing any descriptor of a file drops this process's locks on it.
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
        with closing(sqlite3.connect(path, LOCK_WAIT_SECONDS, isolation_level=None)) as db:
            db.execute("PRAGMA secure_delete = ON")
            db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            _check_version(db, path)
            yield db
            db.commit()
    except (OSError, sqlite3.Error) as error:
        raise _explain(error, path) from None


def _check_version(db: sqlite3.Connection, path: Path) -> None:
    [version] = db.execute("PRAGMA user_version").fetchone()
    if version == 0:
        for statement in _SCHEMA:
            db.execute(statement)
    elif version != VERSION:
        raise UserError(f"The history {path} is from a newer lsp-llm. Upgrade, or remove the file.")


def _explain(error: OSError | sqlite3.Error, path: Path) -> UserError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return HistoryBusyError(f"The history {path} is locked by another program. Try again.")
    if code in _CORRUPT:
        aside = path.with_name(f"{path.name}.corrupt-{time.time_ns()}")
        with suppress(OSError):
            path.rename(aside)
            return HistorySetAsideError(
                f"The history was corrupt. It is now {aside}, and a new one begins."
            )
    cause = error.strerror if isinstance(error, OSError) else error
    return HistoryUnwritableError(
        f"Cannot use the history {path}: {cause}. Free some space, or make its folder writable."
    )


def _bytes_used(db: sqlite3.Connection) -> int:
    size, pages, free = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_size", "page_count", "freelist_count")
    )
    return int(size * (pages - free))


def _drop_oldest(db: sqlite3.Connection) -> bool:
    oldest = "SELECT id FROM examples ORDER BY id LIMIT 20"
    return db.execute(f"DELETE FROM examples WHERE id IN ({oldest})").rowcount > 0


def _percentile(histogram: list[tuple[int, int]], rank: int) -> int | None:
    left = rank / 100 * sum(count for _, count in histogram)
    for ms, count in histogram:
        if (left := left - count) <= 0:
            return ms
    return None
