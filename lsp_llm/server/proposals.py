"""Brings proposed edits to the user: into their file, as a preview, or as a diff to decide on."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lsprotocol import types as lsp

from lsp_llm.chat.document import new_document
from lsp_llm.chat.storage import create_file
from lsp_llm.edit.asking import OnProgress
from lsp_llm.edit.proposal import Proposal
from lsp_llm.errors import RequestError, UserError
from lsp_llm.server import chats, edits
from lsp_llm.server.document import Document
from lsp_llm.server.live_proposal import CHANGED, LiveProposal, Run
from lsp_llm.server.session import Session
from lsp_llm.text.delta import Delta
from lsp_llm.text.markdown import fenced
from lsp_llm.text.snapshot import Span

_log = logging.getLogger(__name__)

MOST_FOLLOWED = 4


class Proposals:
    """The newest proposals that the user has not decided on."""

    def __init__(self, session: Session, on_kept: Callable[[LiveProposal], None]) -> None:
        self._session, self._on_kept = session, on_kept
        self._undecided: dict[str, LiveProposal] = {}
        self._listeners: dict[LiveProposal, Callable[[], None]] = {}
        """What tells the editor of a proposal again, after its document has changed."""

    def add(self, live: LiveProposal, *, notify: bool) -> None:
        self._undecided[live.id] = live
        if notify:
            connection = self._session.connection
            self._listeners[live] = lambda: connection.notify("lsp-llm/proposal", live.preview())
        if len(self._undecided) > MOST_FOLLOWED:
            self.end(next(iter(self._undecided)), kept=False)

    def require(self, proposal_id: str) -> LiveProposal:
        if live := self._undecided.get(proposal_id):
            return live
        raise RequestError("That proposal is gone. Ask for the edit again.")

    def end(self, proposal_id: str, *, kept: bool) -> None:
        """Every edit that is made, by us or by a plugin, ends here as `kept`."""
        if live := self._undecided.pop(proposal_id, None):
            self._listeners.pop(live, None)
            _log.info(
                "An edit by %s was %s",
                type(live.run.action).__name__,
                "kept" if kept else "dropped",
            )
            if kept:
                self._on_kept(live)

    def document_changed(self, document: Document, delta: Delta | None = None) -> None:
        for live in dict.fromkeys([*self._undecided.values(), *self._listeners]):
            if live.document is document:
                if delta:
                    live.follow(delta)
                if tell := self._listeners.get(live):
                    tell()

    @contextmanager
    def streaming(self, run: Run, token: int | str | None) -> Iterator[OnProgress | None]:
        """What sends a growing edit as `$/progress`: when it grows, and when the user types."""
        if token is None:
            yield None
            return
        session, connection = self._session, self._session.connection
        at_first = session.editor.document(run.target.snapshot)
        shown: list[LiveProposal] = []

        def show(so_far: Proposal, text: str) -> None:
            def send() -> None:
                if not connection.outbox.behind:
                    value = {"range": at_first.range(so_far.span), "text": text, **live.hunks()}
                    connection.progress(lsp.ProgressParams(token, value))

            forget()
            shown.append(live := LiveProposal(session, run, so_far))
            self._listeners[live] = send
            send()

        def forget() -> None:
            while shown:
                del self._listeners[shown.pop()]

        try:
            yield show
        finally:
            forget()

    # In an editor that has no preview

    async def apply_or_show(self, live: LiveProposal) -> None:
        """Makes the edit. If something speaks against it, shows it, for the user to decide."""
        objection = live.latest.objection
        if not objection and live.latest.change.is_empty:
            self._session.connection.show("The model proposes no change.")
            return
        self.add(live, notify=False)
        if objection or not await self._apply(live):
            await self._show(live, objection or edits.why_not_made(self._session, CHANGED))

    def waiting_at(self, document: Document, selected: Span) -> list[LiveProposal]:
        """The doubted edits that this document shows, or that would change the selected lines."""

        def is_here(live: LiveProposal, now: Proposal) -> bool:
            if live.document is document:
                return selected.start <= now.span.end and now.span.start <= selected.end
            return live.diff_path == document.snapshot.path

        shown = ((live, live.current()) for live in self._undecided.values() if live.diff_path)
        return [
            live for live, now in shown if now and is_here(live, now) and self._can_be_kept(live)
        ]

    async def keep_anyway(self, live: LiveProposal) -> None:
        if not await self._apply(live, reveal=True):
            reason = edits.why_not_made(self._session, CHANGED)
            self._session.connection.warn(f"Not applied: {reason}.")

    def _can_be_kept(self, live: LiveProposal) -> bool:
        """An editor that takes no edits from us may still make the one in a code action."""
        editor = self._session.editor
        return editor.applies_edits or (editor.action_literals and live.document is not None)

    async def _apply(self, live: LiveProposal, *, reveal: bool = False) -> bool:
        session, file = self._session, live.latest.file
        if (path := file.base.path) and (reveal or not live.is_for_source):
            is_new = file.creates and not live.document
            if is_new and not await asyncio.to_thread(_create, path, file.result):
                return False
            line = next((hunk.line for hunk in session.editor.hunks(file)), 0)
            session.tasks.spawn(chats.show(session, path, line, "The edit is"))
            if is_new:
                self.end(live.id, kept=True)
                return True
            await chats.opened(session, path)
        tried = None
        # An edit that crossed a keystroke is sent again.
        while (now := live.current()) and (document := live.document) and now is not tried:
            if await edits.make(session, document, (tried := now).file, now.span):
                self.end(live.id, kept=True)
                return True
        return False

    async def _show(self, live: LiveProposal, objection: str) -> None:
        session, base = self._session, live.latest.file.base
        if live.latest.change.is_empty:
            session.connection.warn(f"Not applied: {objection}.")
            return
        can_keep = live.current() and self._can_be_kept(live)
        offer = " To apply it, choose the code action Keep anyway." if can_keep else ""
        session.connection.warn(verdict := f"Not applied: {objection}.{offer}")
        path = session.workspace.locate(base)[1]
        diff = fenced(await asyncio.to_thread(live.latest.diff, path), "diff")
        text = new_document(f"{live.run.action.title}, in `{path}`.", f"{verdict}\n\n{diff}")
        live.diff_path = await chats.create_chat(session, text, base.path)


def _create(path: Path, text: str) -> bool:
    """Writes a new file. False if one has appeared there."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return create_file(path, text)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
