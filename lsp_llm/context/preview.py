"""Shows the user what a suggestion at a place would send to the model, or why it sends nothing."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from lsp_llm.config.settings import RemoteModel, Settings
from lsp_llm.context.budget import default_tokens, full_window
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import ModelInfo, Prediction
from lsp_llm.engine.remote.masking import masked_prediction
from lsp_llm.engine.remote.prompts import CURSOR
from lsp_llm.errors import UserError
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

_INDEX_WAIT_SECONDS = 10.0
_NOT_LOADED = ModelInfo("", "", n_ctx=4096, fim="any", device="", threads=0)
"""Stands for a model that has not said what it reads. It gets the widest context."""


@dataclass(frozen=True)
class Preview:
    """The result of `lsp-llm preview`, and of the command `lsp-llm.preview`."""

    remote: bool
    withheld: str | None
    """Why nothing is sent from this place."""
    text: str
    """The whole report, to be shown as it is."""


async def preview(
    snapshot: Snapshot, offset: int, workspace: Workspace, engines: Engines, settings: Settings
) -> Preview:
    """Sends none of the user's text, and loads no local model."""
    name, path = settings.completion.model, workspace.locate(snapshot)[1]
    remote = isinstance(settings.models.get(name), RemoteModel)

    def nothing(reason: str) -> Preview:
        return Preview(remote, reason, f"Nothing is sent from {path}: {reason}.\n")

    if reason := workspace.objection_to(snapshot):
        return nothing(reason)
    if remote and (unread := settings.context.unread):
        return nothing(f"the exclusions in {unread[0]} cannot be read")
    engine = engines.for_role("completion")
    if remote:
        with suppress(UserError):
            await engine.load()
    model = engine.status.info or _NOT_LOADED
    await asyncio.to_thread(workspace.wait_until_indexed, _INDEX_WAIT_SECONDS)
    tokens = settings.completion.context_tokens or default_tokens(model)
    request = full_window(snapshot, offset, workspace, model, tokens).prediction(max_tokens=0)
    if not remote:
        heading = f"The local model {name} reads this. Nothing leaves the machine."
        return Preview(remote, None, _report(heading, request))
    if not (safe := await asyncio.to_thread(masked_prediction, request, workspace.gate)):
        return nothing("the cursor is in a secret")
    heading = f"The remote model {name} is sent this. Secrets are left empty."
    return Preview(remote, None, _report(heading, safe))


def _report(heading: str, request: Prediction) -> str:
    anchor = request.anchor
    own = f"{anchor.prefix}{request.typed}{CURSOR}{anchor.suffix}"
    files = [*((each.path, each.text) for each in anchor.excerpts), (anchor.path, own)]
    return "\n".join([f"{heading}\n", *(f"==> {path} <==\n{text}" for path, text in files)])
