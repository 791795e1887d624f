"""Completes `@` with the workspace's files and symbols, in chat documents and for chat views."""

import asyncio
import dataclasses

from lsprotocol import types as lsp

from lsp_llm.chat.mention_search import Offer, begun_mention, offers
from lsp_llm.config.parameters import Parameters
from lsp_llm.server.chats import files_of
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.text.chat_header import is_chat
from lsp_llm.text.snapshot import Span

_KINDS = {"file": lsp.CompletionItemKind.File, "symbol": lsp.CompletionItemKind.Reference}


class _Query(Parameters):
    query: str = ""


class Mentions(Feature):
    @command("lsp-llm.mentions")
    async def search(self, argument: Argument) -> list[dict[str, str]]:
        return list(map(dataclasses.asdict, await self._offers(_Query.parse(argument).query)))

    async def own_popup(self, params: lsp.CompletionParams) -> lsp.CompletionList | None:
        document = self.session.documents.get(params.text_document.uri)
        if not (document and is_chat(document.snapshot.uri, document.snapshot.text)):
            return None
        offset = document.offset(params.position)
        if not (typed := begun_mention(document.snapshot.text, offset)):
            return None
        place = document.range(Span(offset - len(typed), offset))
        items = [
            lsp.CompletionItem(
                each.label,
                kind=_KINDS[each.kind],
                detail=each.detail,
                # These two keep the editor from filtering and sorting by rules of its own.
                filter_text=typed,
                sort_text=f"{number:02}",
                text_edit=lsp.TextEdit(place, each.insert),
            )
            for number, each in enumerate(await self._offers(typed))
        ]
        return lsp.CompletionList(is_incomplete=True, items=items)

    async def _offers(self, query: str) -> list[Offer]:
        await self.session.current_settings()
        self.session.workspace.start()
        return await asyncio.to_thread(offers, query, files_of(self.session))
