"""Turns what happens in the editor into the history. No key ever waits for the disk."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from lsp_llm.errors import UserError
from lsp_llm.files.reading import read_text
from lsp_llm.learning import history
from lsp_llm.learning.acceptance import AcceptanceModel, PredictedAcceptance
from lsp_llm.learning.history import Batch, HistoryBusyError, HistorySetAsideError
from lsp_llm.learning.tracking import AcceptanceTracker
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines, with_line_ends
from lsp_llm.workspace.reloads import Reloads

SETTLE_SECONDS = 3.0
LONGEST_DELAY_SECONDS = 30.0
SECONDS_TO_FINISH = 0.8
BACKLOG = 1000


class _Pending(NamedTuple):
    id: str
    predicted: PredictedAcceptance
    tracker: AcceptanceTracker


class Recorder:
    """Stores accepted lines when the typing pauses, and revises those the user comes back to."""

    def __init__(
        self,
        may_record: Callable[[Snapshot], bool],
        on_accepted: Callable[[], None],
        on_problem: Callable[[str], None],
    ) -> None:
        self._may_record = may_record
        self._on_accepted = on_accepted
        self._on_problem = on_problem
        self._trackers: dict[str, AcceptanceTracker] = {}
        self.acceptance = AcceptanceModel()
        self._pending: _Pending | None = None
        self._batch = Batch()
        self._backlog: deque[Batch] = deque(maxlen=BACKLOG)
        self._timer: asyncio.TimerHandle | None = None
        self._due_at = 0.0
        self._thread = futures.ThreadPoolExecutor(1, "history")
        self._writing: futures.Future[None] | None = None

    def restore_acceptance(self) -> None:
        """Starts to read the acceptance model, which all editors share."""

        def read() -> None:
            with suppress(UserError):  # The next write reports it.
                self.acceptance.restore(history.counts())

        self._thread.submit(read)

    def offered(
        self,
        snapshot: Snapshot,
        offset: int,
        text: str,
        seconds: float,
        id_: str,
        predicted: PredictedAcceptance | None,
    ) -> None:
        """Notes what the editor was given. The one before it then counts as taken or not."""
        tracker = self._trackers.setdefault(snapshot.uri, AcceptanceTracker(snapshot))
        is_new = tracker.offered(id_, offset, text)
        if self._pending and self._pending.id != id_:
            self._settle(self._pending)
        self._pending = _Pending(id_, predicted, tracker) if predicted else None
        if is_new and self._may_record(snapshot):
            self._batch.counts["shown"] += 1
            self._batch.latencies[int(float(f"{1000 * seconds:.2g}"))] += 1
            self._flush_soon()

    def confirmed(self, uri: str, id_: object, version: object) -> None:
        if (tracker := self._trackers.get(uri)) and tracker.confirmed(id_, version):
            self._count_acceptance(tracker)
            self._flush_soon()

    def count(self, name: str, snapshot: Snapshot) -> None:
        """Adds one to a count in the history, for something that happened in a document."""
        if self._may_record(snapshot):
            self._batch.counts[name] += 1
            self._flush_soon()

    def edited(self, change: Delta) -> None:
        if tracker := self._trackers.get(change.after.uri):
            removes_much = tracker.taken and any(len(edit.old) > 1 for edit in change.edits)
            if removes_much and _is_reload(change):
                tracker.reloaded(change)
            else:
                for _ in range(tracker.edited(change)):
                    self._count_acceptance(tracker)
            self._flush_soon()

    def saved(self, uri: str) -> None:
        if tracker := self._trackers.get(uri):
            tracker.saved()

    def closed(self, uri: str) -> None:
        """Closing throws away what the file lacks. That is also how Neovim and Emacs reload it."""
        if not (tracker := self._trackers.get(uri)):
            return
        last = tracker.snapshot
        if tracker.taken and last.path and (on_disk := read_text(last.path)) is not None:
            text = with_line_ends(unix_lines(on_disk), last.text)
            tracker.reloaded(Delta.between(last, replace(last, text=text)))
        self.flush()
        del self._trackers[uri]

    def flush(self) -> None:
        """Starts to store everything as it is now."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        for tracker in self._trackers.values():
            self._collect(tracker)
        if self._batch:
            self._backlog.append(self._batch)
            self._batch = Batch()
        queued = self._writing and not (self._writing.running() or self._writing.done())
        if self._backlog and not queued:
            self._writing = self._thread.submit(self._write, asyncio.get_running_loop())

    async def flushed(self) -> None:
        self.flush()
        if self._writing:
            await asyncio.wait([asyncio.wrap_future(self._writing)])

    def finish(self) -> None:
        """Stores everything, and blocks meanwhile: an editor may kill us right after `shutdown`."""
        self.flush()
        if self._writing:
            futures.wait([self._writing], SECONDS_TO_FINISH)

    async def discard(self) -> None:
        """Drops what is not stored yet."""
        self._trackers.clear()
        self._pending = None
        self.acceptance.restore({})
        self._batch = Batch()
        await asyncio.wrap_future(self._thread.submit(self._backlog.clear))

    def _settle(self, pending: _Pending) -> None:
        id_, predicted, tracker = pending
        change = self.acceptance.learn(predicted, taken=tracker.was_accepted(id_))
        if self._may_record(tracker.snapshot):
            self._batch.counts.update(change)

    def _count_acceptance(self, tracker: AcceptanceTracker) -> None:
        if self._may_record(tracker.snapshot):
            self._batch.counts["accepted"] += 1
        else:
            tracker.taken.clear()
        self._on_accepted()

    def _flush_soon(self) -> None:
        loop = asyncio.get_running_loop()
        if self._timer:
            self._timer.cancel()
        else:
            self._due_at = loop.time() + LONGEST_DELAY_SECONDS
        self._timer = loop.call_at(min(loop.time() + SETTLE_SECONDS, self._due_at), self.flush)

    def _collect(self, tracker: AcceptanceTracker) -> None:
        saved, tracker.characters_saved = tracker.characters_saved, 0
        if (tracker.taken or saved) and not self._may_record(tracker.snapshot):
            tracker.taken.clear()
        elif saved:
            self._batch.counts[history.SAVED + language_of(tracker.snapshot).name] += saved
        for taken in tracker.taken:
            entry = tracker.entry(taken)
            if taken.stored and entry != taken.stored:
                self._batch.revised[taken.key] = entry
            elif entry and not taken.stored:
                self._batch.added[taken.key] = entry
            taken.stored = entry
        tracker.stop_following_old_lines()

    def _write(self, loop: asyncio.AbstractEventLoop) -> None:
        """Stores the backlog, in the thread. What cannot be written waits for the next time."""
        while self._backlog:
            batch = self._backlog.popleft()
            try:
                history.store(batch)
            except UserError as error:
                self._backlog.appendleft(batch)
                if isinstance(error, HistoryBusyError):
                    loop.call_soon_threadsafe(self._flush_soon)
                else:
                    loop.call_soon_threadsafe(self._on_problem, str(error))
                if not isinstance(error, HistorySetAsideError):
                    return


def _is_reload(change: Delta) -> bool:
    """No state of the file is noted, so that going back to an unchanged one counts too."""
    return Reloads().is_reload(change)
