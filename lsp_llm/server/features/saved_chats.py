"""Keeps the conversations of an editor's own chat view as chat documents."""

import asyncio
from pathlib import Path
from typing import Any

from lsp_llm.chat import storage
from lsp_llm.chat.transcript import UnfinishedAnswer, as_document, as_messages
from lsp_llm.config.parameters import Parameters
from lsp_llm.engine.protocol import Message
from lsp_llm.errors import RequestError
from lsp_llm.server.document import path_of
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.features.generate import GivenMessage
from lsp_llm.server.session import Session


class _Read(Parameters):
    uri: str


class _SavedMessage(GivenMessage):
    unfinished: bool = False

    def plain(self) -> Message:
        message = super().plain()
        return UnfinishedAnswer(message.role, message.content) if self.unfinished else message


class _Save(Parameters):
    uri: str | None = None
    messages: list[_SavedMessage]


class SavedChats(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._in_order = asyncio.Lock()
        """Keeps an earlier save from overtaking a later one, or a read from overtaking a save."""

    @command("lsp-llm.chats")
    async def list_all(self, _argument: Argument) -> list[dict[str, Any]]:
        async with self._in_order:
            found = await asyncio.to_thread(storage.saved_chats, list(self.session.roots))
        return [
            {"uri": each.path.as_uri(), "title": each.title, "modified": each.modified}
            for each in found
        ]

    @command("lsp-llm.readChat")
    async def read(self, argument: Argument) -> dict[str, Any]:
        path, roots = _path(_Read.parse(argument).uri), list(self.session.roots)
        async with self._in_order:
            messages = await asyncio.to_thread(lambda: as_messages(storage.read_chat(path, roots)))
        return {"messages": [_as_json(each) for each in messages]}

    @command("lsp-llm.saveChat")
    async def save(self, argument: Argument) -> dict[str, str]:
        request, roots = _Save.parse(argument), list(self.session.roots)

        def write() -> Path:
            text = as_document([message.plain() for message in request.messages])
            if request.uri is None:
                return storage.save_chat(text, next(iter(roots), None))
            storage.overwrite_chat(path := _path(request.uri), text, roots)
            return path

        async with self._in_order:
            return {"uri": (await asyncio.to_thread(write)).as_uri()}


def _as_json(message: Message) -> dict[str, Any]:
    mark = {"unfinished": True} if isinstance(message, UnfinishedAnswer) else {}
    return {"role": message.role, "content": message.content, **mark}


def _path(uri: str) -> Path:
    if path := path_of(uri):
        return path
    raise RequestError("That is not a saved chat. lsp-llm.chats lists them.")
