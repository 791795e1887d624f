"""`lsp-llm.preview`: what a suggestion at a place would send to the model."""

import dataclasses
from typing import Any

from lsprotocol import types as lsp

from lsp_llm.config.parameters import Parameters
from lsp_llm.context.preview import preview
from lsp_llm.server.feature import Argument, Feature, command


class _Position(Parameters):
    uri: str
    position: dict[str, Any]


class Previews(Feature):
    @command("lsp-llm.preview")
    async def show(self, argument: Argument) -> dict[str, Any] | None:
        if not argument:
            self.connection.show("In a terminal, run `lsp-llm preview FILE:LINE:COL`.")
            return None
        session, place = self.session, _Position.parse(argument)
        settings = await session.current_settings()
        document = session.require_open(place.uri)
        offset = document.offset(self.connection.protocol.structure(place.position, lsp.Position))
        return dataclasses.asdict(
            await preview(document.snapshot, offset, session.workspace, session.engines, settings)
        )
