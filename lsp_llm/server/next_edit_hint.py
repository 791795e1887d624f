"""A next edit as a diagnostic with a quick fix, which any editor can show."""

from lsprotocol import types as lsp

from lsp_llm.server import edits
from lsp_llm.server.document import Document
from lsp_llm.server.documents import identity
from lsp_llm.server.session import Session
from lsp_llm.suggest.next_edit.next_edit import NextEdit
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import line_start

HINT_SOURCE = "lsp-llm"
_QUOTED_CHARACTERS = 60


class Hint:
    """Stands on the proposal's text, or at the cursor if that is in another file."""

    def __init__(
        self, session: Session, document: Document, cursor: int, proposal: NextEdit
    ) -> None:
        self._session = session
        self._document = document
        span, message = proposal.edit.span, _described(proposal)
        if proposal.is_jump:  # The error has a mark of its own.
            span = Span(cursor, cursor)
        if proposal.snapshot is not document.snapshot:
            span = Span(cursor, cursor)
            message += f" in {session.workspace.locate(proposal.snapshot)[1]}"
        place = document.range(_visible(document.snapshot.text, span))
        self.diagnostic = lsp.Diagnostic(
            place, message, lsp.DiagnosticSeverity.Hint, source=HINT_SOURCE
        )

    def show(self) -> None:
        is_checked = self._session.editor.diagnostic_versions
        self._publish([self.diagnostic], self._document.snapshot.version if is_checked else None)

    def withdraw(self) -> None:
        """For any version: Helix would drop it, and keep the hint, if the user has typed on."""
        self._publish([], None)

    def is_at(self, uri: str, lines: lsp.Range) -> bool:
        own = self.diagnostic.range
        overlaps = lines.start.line <= own.end.line and own.start.line <= lines.end.line
        return identity(uri) == identity(self._document.snapshot.uri) and overlaps

    def edit_for(self, proposal: NextEdit) -> lsp.WorkspaceEdit | None:
        """What the quick fix applies by itself. None if the cursor has to move, too."""
        snapshot = self._document.snapshot
        if proposal.snapshot is not snapshot or proposal.is_jump or proposal.placeholder:
            return None
        return edits.workspace_edit(self._session, self._document, [proposal.edit])

    def _publish(self, hints: list[lsp.Diagnostic], version: int | None) -> None:
        self._session.connection.text_document_publish_diagnostics(
            lsp.PublishDiagnosticsParams(self._document.snapshot.uri, hints, version)
        )


def _described(proposal: NextEdit) -> str:
    if proposal.is_jump:
        return f"Go to the error: {_quoted(proposal.message)}"
    old, new = _quoted(proposal.edit.old), _quoted(proposal.edit.new)
    return f"{old} → {new}" if old and new else f"Add {new}" if new else f"Delete {old}"


def _quoted(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _QUOTED_CHARACTERS else f"{line[:_QUOTED_CHARACTERS]}…"


def _visible(text: str, span: Span) -> Span:
    """A span with something to underline."""
    if span.start < span.end:
        return span
    if span.start > line_start(text, span.start):
        return Span(span.start - 1, span.start)
    return span if text[span.start : span.start + 1] in "\r\n" else Span(span.start, span.start + 1)
