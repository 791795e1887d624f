"""`lsp-llm.search`: the code that a question is about, for an editor's list."""

import asyncio
import dataclasses
from typing import Any

from lsp_llm.config.parameters import Parameters
from lsp_llm.context.files import SECONDS_TO_INDEX, Files
from lsp_llm.context.search import find
from lsp_llm.server.chats import files_of
from lsp_llm.server.feature import Argument, Feature, command


class _SearchParameters(Parameters):
    query: str


class CodeSearch(Feature):
    @command("lsp-llm.search")
    async def search(self, argument: Argument) -> list[dict[str, Any]] | None:
        if not argument:
            self.connection.show('In a terminal, run `lsp-llm search "QUESTION"`.')
            return None
        query = _SearchParameters.parse(argument).query
        await self.session.current_settings()
        self.session.workspace.start()
        return await asyncio.to_thread(_headings, query, files_of(self.session, remote=False))


def _headings(query: str, files: Files) -> list[dict[str, Any]]:
    files.workspace.wait_until_indexed(SECONDS_TO_INDEX)
    return [dataclasses.asdict(hit.heading()) for hit in find(query, files)]
