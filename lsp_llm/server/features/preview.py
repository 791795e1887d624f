"""`lsp-llm.preview`: what a suggestion, a chat or an action would send to the model."""

import dataclasses
from functools import partial
from typing import Any, TypeVar

from lsprotocol import types as lsp

from lsp_llm.config.parameters import Parameters
from lsp_llm.context.preview import Preview, preview, preview_suggestion
from lsp_llm.edit.commit_message import awaits_message
from lsp_llm.engine.pool import is_remote
from lsp_llm.errors import RequestError
from lsp_llm.server import chats
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.features.actions import Actions
from lsp_llm.server.features.chat import ChatRequest, Chats
from lsp_llm.server.features.commit_message import CommitMessages
from lsp_llm.text.chat_header import is_chat

_Wanted = TypeVar("_Wanted", bound=Feature)


class _Subject(Parameters):
    uri: str | None = None
    position: dict[str, Any] | None = None
    action: dict[str, Any] | None = None
    chat: dict[str, Any] | None = None


class Previews(Feature):
    """Has the other features make their real requests, in a dry run."""

    @command("lsp-llm.preview")
    async def show(self, argument: Argument) -> dict[str, Any] | None:
        if not argument:
            self.connection.show("In a terminal, run `lsp-llm preview FILE:LINE:COL`.")
            return None
        subject = _Subject.parse(argument)
        await self.session.current_settings()
        match subject.uri, subject.position, subject.action, subject.chat:
            case str(uri), dict(position), None, None:
                place = self.connection.protocol.structure(position, lsp.Position)
                found = await self._at(self.session.require_open(uri), place)
            case None, None, dict(action), None:
                found = await preview(partial(self._act, action), remote=self._chat_is_remote())
            case None, None, None, dict(chat):
                found = await self._of_chat(chat)
            case _:
                raise RequestError("Give lsp-llm.preview uri and position, or action, or chat.")
        return dataclasses.asdict(found)

    async def _at(self, document: Document, position: lsp.Position) -> Preview:
        session, snapshot = self.session, document.snapshot
        if is_chat(snapshot.uri, snapshot.text):
            return await self._of_chat({"uri": snapshot.uri})
        if awaits_message(snapshot) and document.offset(position) == 0:
            write = partial(self._feature(CommitMessages).message_for, document)
            return await preview(write, remote=self._chat_is_remote())
        remote = is_remote(session.settings, "completion")
        suggest = partial(self._suggest, document, position)
        return await preview_suggestion(suggest, snapshot, session.workspace, remote=remote)

    async def _suggest(self, document: Document, position: lsp.Position) -> None:
        completer, uri = self.session.completer, document.snapshot.uri
        completer.closed(uri)  # A suggestion that it remembers would need no request.
        for feature in self.session.features:
            await feature.own_popup(lsp.CompletionParams(lsp.TextDocumentIdentifier(uri), position))
        await completer.on_request(document.snapshot, document.offset(position))

    async def _act(self, argument: dict[str, Any]) -> None:
        """An action's own `preview` changes no document, and leaves a question to the client."""
        if argument.get("answer") is not None:  # It asks no model, and would open a proposal.
            return
        quiet = {"preview": True, "partialResultToken": None}
        result = await self._feature(Actions).run(argument | quiet)
        if result and result.get("send"):
            engine = self.session.engines.for_role("chat")
            request, _ = await chats.first_request(self.session, result["question"], engine)
            await engine.generate(request)

    async def _of_chat(self, argument: dict[str, Any]) -> Preview:
        request = ChatRequest.parse(argument | {"partialResultToken": None})
        send = partial(self._feature(Chats).send, request)
        return await preview(send, remote=self._chat_is_remote(request.model))

    def _chat_is_remote(self, model: str | None = None) -> bool:
        return is_remote(self.session.settings, "chat", model)

    def _feature(self, kind: type[_Wanted]) -> _Wanted:
        return next(each for each in self.session.features if isinstance(each, kind))
