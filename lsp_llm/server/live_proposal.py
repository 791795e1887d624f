"""One proposed edit, kept up with the user's typing."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp

from lsp_llm.edit.actions.base import CodeAction
from lsp_llm.edit.asking import Earlier
from lsp_llm.edit.proposal import Proposal, plain
from lsp_llm.edit.target import Target
from lsp_llm.server.document import Document
from lsp_llm.server.session import Session
from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.tracked import Tracked

CHANGED = "the code changed meanwhile"


@dataclass(frozen=True)
class Run:
    """An action that the user chose, and what they chose it for."""

    action: CodeAction
    target: Target
    selection: Tracked
    earlier: Earlier | None = None


class LiveProposal:
    """A proposal for the current version of its document. Once stale, it waits for an undo."""

    def __init__(self, session: Session, run: Run, proposal: Proposal) -> None:
        self.run = run
        self.latest = proposal
        """As it was when it last fitted."""
        self.diff_path: Path | None = None
        """The chat that shows it, in an editor that has no preview."""
        self.edits_before = session.facts.errors.edits
        """How many changes there had been, in all documents, when it last fitted."""
        self._session = session
        self._was_open = self.is_for_source

    @property
    def is_for_source(self) -> bool:
        """Whether it changes the document that was asked about. Tests go into another."""
        return self.latest.file.base.uri == self.run.target.snapshot.uri

    @property
    def id(self) -> str:
        return self.latest.change.id

    @property
    def document(self) -> Document | None:
        return self._session.find_open(self.latest.file.base.uri)

    def follow(self, delta: Delta) -> None:
        if self.latest.file.base is delta.before:
            self.edits_before = self._session.facts.errors.edits - 1
        self.latest = self.latest.after(delta) or self.latest

    def current(self) -> Proposal | None:
        """For the document as it is now. None if it is stale."""
        if not (document := self.document):
            return None if self._was_open else self.latest
        self._was_open = True
        if self.latest.file.base is not document.snapshot:
            self.latest = _caught_up(self.latest, document.snapshot) or self.latest
        return self.latest if self.latest.file.base is document.snapshot else None

    def preview(self) -> dict[str, Any]:
        """All that a client needs to show it, and to make it."""
        current, opened, proposal = self.current(), self.document, self.latest
        document = opened or self._session.editor.document(proposal.file.base)
        span = proposal.span
        if opened and not current:
            span = self.run.selection.span if self.is_for_source else Span(0, 0)
        parts = current.file.edits if current else ()
        result = {
            "id": self.id,
            "title": self.run.action.title,
            "uri": document.snapshot.uri,
            "range": document.range(span),
            "text": proposal.text,
            "edits": [lsp.TextEdit(document.range(edit.span), edit.new) for edit in parts],
            "objection": (proposal.objection or None) if current else CHANGED,
            **self.hunks(),
        }
        return result | {"create": True} if proposal.file.creates and not opened else result

    def hunks(self) -> dict[str, Any]:
        """The lines to draw, and the version that they are for."""
        current, document = self.current(), self.document
        return {
            "version": document.snapshot.version if document else None,
            "hunks": [
                {"line": hunk.line, "removed": len(hunk.old), "added": hunk.new}
                for hunk in (self._session.editor.hunks(current.file) if current else ())
            ],
        }

    def refinement(self, instruction: str) -> Run:
        """The run that changes it further. If it is stale, that starts over on the new code."""
        run, current = self.run, self.current()
        snapshot = self._session.require_open(run.target.snapshot.uri).snapshot
        said = [run.earlier.instruction if run.earlier else "", run.target.instruction]
        so_far = "\n".join(filter(None, said))
        span = (current and current.file.depends_on) or run.selection.span
        target = replace(run.target, snapshot=snapshot, span=span, faults=())
        if not current or current.change.is_empty:
            target = replace(target, instruction=f"{so_far}\n{instruction}".strip())
            return replace(run, target=target, earlier=None)
        earlier = Earlier(current, so_far)
        return replace(run, target=replace(target, instruction=instruction), earlier=earlier)


def _caught_up(proposal: Proposal, now: Snapshot) -> Proposal | None:
    """The same for a version to which the edits are not known."""
    file = proposal.file
    if file.depends_on:
        # This spares most keys a comparison while the proposal is stale.
        if file.depends_on.of(file.base.text) not in now.text:
            return None
    # An editor may change the line ends of a file as it opens it.
    elif plain(file.base.text).removesuffix("\n") == plain(now.text).removesuffix("\n"):
        again = Proposal.of(now, plain(file.result), None)
        return replace(
            proposal.with_file(replace(again.file, creates=file.creates)), span=again.span
        )
    return proposal.after(Delta.between(file.base, now))
