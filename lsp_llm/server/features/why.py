"""`lsp-llm.why`: why the last request for a suggestion showed what it did."""

from dataclasses import dataclass

from lsprotocol import types as lsp
from pydantic import ConfigDict

from lsp_llm.config.parameters import Parameters
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.features.status import why_silent
from lsp_llm.server.session import Session
from lsp_llm.suggest.cleanup.surroundings import surroundings_at
from lsp_llm.suggest.inline.explanation import explain, model_not_ready
from lsp_llm.text.snapshot import Snapshot

_PAUSED = "Suggestions are paused."
_NOT_AUTOMATIC = "completion.automatic is off, so you have to ask for a suggestion."
_NO_REQUEST = "The editor has not asked for a suggestion"


class _WhyParameters(Parameters):
    model_config = ConfigDict(extra="ignore")

    uri: str | None = None


@dataclass(frozen=True)
class _LastRequest:
    snapshot: Snapshot
    offset: int
    line: int
    in_popup: bool
    refusal: str | None
    """What stood in its way then, and may no longer."""


class Why(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._requests: dict[str, _LastRequest] = {}
        """The last in each document, the newest last."""

    @command("lsp-llm.why")
    async def why(self, argument: Argument) -> dict[str, str]:
        await self.session.current_settings()
        given = _WhyParameters.parse(argument).uri
        uri = given or next(reversed(self._requests or list(self.session.documents)), None)
        message = self._about(uri) if uri else "The editor has sent no file to lsp-llm."
        if not given:
            self.connection.show(message)
        return {"message": message}

    async def own_inline(self, params: lsp.InlineCompletionParams) -> None:
        self._note(params)

    async def own_popup(self, params: lsp.CompletionParams) -> None:
        self._note(params)

    def document_closed(self, document: Document) -> None:
        self._requests.pop(document.snapshot.uri, None)

    def _note(self, params: lsp.InlineCompletionParams | lsp.CompletionParams) -> None:
        if not (document := self.session.documents.get(params.text_document.uri)):
            return
        snapshot, in_popup = document.snapshot, isinstance(params, lsp.CompletionParams)
        refusal = None
        if in_popup and not self.session.settings.completion.popup:
            if snapshot.uri in self._requests:  # It is asked along with ghost text.
                return
            refusal = "The editor asked for its popup, and completion.popup is off."
        elif self.session.paused:
            refusal = "Suggestions were paused."
        elif document.being_answered:
            refusal = "A chat's answer was being written."
        offset, line = document.offset(params.position), params.position.line + 1
        self._requests.pop(snapshot.uri, None)
        self._requests[snapshot.uri] = _LastRequest(snapshot, offset, line, in_popup, refusal)

    def _about(self, uri: str) -> str:
        session = self.session
        if silence := why_silent(session, uri) or (_PAUSED if session.paused else None):
            return silence
        snapshot = session.require_open(uri).snapshot
        if request := self._requests.get(snapshot.uri):
            age = "" if request.snapshot is snapshot else ", before the last edit"
            return f"Line {request.line}{age}: {self._outcome(request)}"
        if not session.settings.completion.automatic:
            return f"{_NO_REQUEST} in this file. {_NOT_AUTOMATIC}"
        model = session.engines.for_role("completion").status
        is_usable = model.state in ("idle", "ready")
        return f"{_NO_REQUEST} in this file. {'' if is_usable else model_not_ready(model)}".rstrip()

    def _outcome(self, request: _LastRequest) -> str:
        session, snapshot = self.session, request.snapshot
        attempt = session.completer.last_requested(snapshot.uri)
        # With an item selected in the editor's popup, the attempt's text and offset are others.
        is_its_own = attempt and (
            attempt.offset == request.offset
            if attempt.snapshot is snapshot
            else attempt.snapshot.version == snapshot.version
        )
        if request.refusal or not (attempt and is_its_own):
            return f"nothing was suggested. {request.refusal or self._unserved(request)}"
        account = explain(attempt, session.engines.for_role("completion").status)
        if request.in_popup and attempt.answered == [] and (attempt.text or not attempt.judged):
            deadline = session.settings.completion.popup_deadline_ms
            return f"{account} A popup waits {deadline} ms (completion.popup_deadline_ms)."
        return account

    def _unserved(self, request: _LastRequest) -> str:
        """Why a request was not put to the model."""
        settings = self.session.settings.completion
        if not settings.prose and surroundings_at(request.snapshot, request.offset).in_prose:
            return "The cursor was in a comment, and completion.prose is off."
        if not settings.automatic:
            return _NOT_AUTOMATIC
        return "The text or the settings have changed since the editor asked."
