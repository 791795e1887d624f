"""Gives a model its adapter, once every adapter in the folder has been checked and repaired."""

from collections.abc import Generator, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lsp_llm.errors import ModelError, UserError
from lsp_llm.files import file_stamp
from lsp_llm.learning import adapter_folder, history
from lsp_llm.learning.adapter import Adapter
from lsp_llm.learning.adapter_file import encode_adapter, read_adapter
from lsp_llm.learning.repair import repaired
from lsp_llm.models.progress import Notice

_REPAIRED = (
    "Repaired the adapters in {}: an earlier release had taught them a secret, or to avoid line "
    "ends. All else that they learned is kept, and so is the history."
)

_thread = ThreadPoolExecutor(1, "adapters")


class Loaded(NamedTuple):
    """The active adapter, if one can be used, and what the user should hear of it."""

    adapter: Adapter | None
    notices: list[Notice]


class ActiveAdapter:
    """One client's adapter. A `stat` for each request follows what any editor trains."""

    def __init__(self, pieces: Sequence[bytes]) -> None:
        self._pieces = pieces
        self._loading: Future[Loaded] | None = None
        self._stamp: Hashable = None

    def get(self, path: Path) -> Generator[Future[Loaded] | Notice, None, Adapter | None]:
        """Steps of a job. The work is in a thread, so it outlasts a request that is cancelled."""
        stamp = path, file_stamp(path)
        if not self._loading or stamp != self._stamp:
            self._stamp, self._loading = stamp, start_loading(path, self._pieces)
        if not (loading := self._loading).done():
            yield loading
        adapter, notices = loading.result()
        while notices:
            yield notices.pop(0)
        return adapter


def start_loading(active: Path, pieces: Sequence[bytes]) -> Future[Loaded]:
    return _thread.submit(load_adapter, active, pieces)


def load_adapter(active: Path, pieces: Sequence[bytes]) -> Loaded:
    folder, notices = active.parent, []
    try:
        if _repair_files(folder, pieces):
            notices.append(Notice(_REPAIRED.format(folder)))
    except (OSError, UserError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
        notices.append(Notice(f"Cannot repair the adapters in {folder} yet: {cause}."))
    try:
        adapter = read_adapter(active, pieces)
        if adapter and not adapter_folder.is_checked(active):
            adapter = repaired(adapter, pieces, _entries_if_readable())
    except ModelError as error:
        return Loaded(None, [*notices, Notice(str(error))])
    return Loaded(adapter, notices)


def _repair_files(folder: Path, pieces: Sequence[bytes]) -> bool:
    """Whether any needed it. One of another model, or a corrupt one, is left as it is."""
    if not adapter_folder.unchecked(folder):
        return False
    has_changed, entries = False, cache(history.entries)
    with adapter_folder.locked():
        adapter_folder.remove_unfinished(folder)
        for copies in adapter_folder.unchecked(folder):
            try:
                adapter = read_adapter(copies[0], pieces)
            except ModelError:
                continue
            sound = adapter and repaired(adapter, pieces, entries().values())
            if sound and sound is not adapter:
                adapter_folder.rewrite(copies, encode_adapter(sound, pieces))
                has_changed = True
            adapter_folder.mark_checked(folder, copies[0].read_bytes())
    return has_changed


def _entries_if_readable() -> list[history.Entry]:
    with suppress(UserError):
        return list(history.entries().values())
    return []
