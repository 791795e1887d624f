"""Shows the user what a request would send to the model, or why it sends nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from lsp_llm.engine.dry_run import InterceptedError, dry_run
from lsp_llm.engine.protocol import Conversation, Generation, Prediction
from lsp_llm.engine.remote.prompts import CURSOR, text_of
from lsp_llm.errors import UserError
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

_INDEX_WAIT_SECONDS = 10.0

Request = Callable[[], Awaitable[object]]
"""The very code that makes the real request."""


@dataclass(frozen=True)
class Preview:
    """The result of the previews in the terminal, and of the command `lsp-llm.preview`."""

    remote: bool
    withheld: str | None
    """Why nothing is sent."""
    text: str
    """The whole report, to be shown as it is."""


async def preview_suggestion(
    request: Request, snapshot: Snapshot, workspace: Workspace, *, remote: bool
) -> Preview:
    place = f" from {workspace.locate(snapshot)[1]}"
    if reason := workspace.privacy.objection_to(snapshot):
        return _nothing(reason, place, remote=remote)
    await asyncio.to_thread(workspace.wait_until_indexed, _INDEX_WAIT_SECONDS)
    silence = "completion.languages, completion.files or completion.prose leaves this place out"
    return await preview(request, remote=remote, place=place, silence=silence)


async def preview(
    request: Request, *, remote: bool, place: str = "", silence: str = "no model is asked for this"
) -> Preview:
    """Sends none of the user's text, and loads no local model.

    `remote` and `silence` are for a request that ends before it comes to a model.
    """
    try:
        with dry_run():
            await request()
    except InterceptedError as caught:
        if not caught.request:
            return _nothing("the cursor is in a secret", place, remote=caught.remote)
        return Preview(caught.remote, None, _report(caught, caught.request))
    except UserError as refusal:
        return Preview(remote, str(refusal), f"Nothing is sent{place}. {refusal}\n")
    return _nothing(silence, place, remote=remote)


def _nothing(reason: str, place: str, *, remote: bool) -> Preview:
    return Preview(remote, reason, f"Nothing is sent{place}: {reason}.\n")


def _report(caught: InterceptedError, request: Generation | Prediction) -> str:
    if caught.remote:
        secrets = "left empty" if isinstance(request, Prediction) else "masked"
        heading = f"The remote model {caught.model} is sent this. Secrets are {secrets}."
    else:
        heading = f"The local model {caught.model} reads this. Nothing leaves the machine."
    return "\n".join(
        [f"{heading}\n", *(f"==> {title} <==\n{text}" for title, text in _parts(request))]
    )


def _parts(request: Generation | Prediction) -> list[tuple[str, str]]:
    if isinstance(request, Prediction):
        anchor = request.anchor
        own = f"{anchor.prefix}{request.typed}{CURSOR}{anchor.suffix}"
        return [*((each.path, each.text) for each in anchor.excerpts), (anchor.path, own)]
    if isinstance(request.prompt, Conversation):
        return [(each.role, f"{each.content}\n") for each in request.prompt.messages]
    return [("prompt", "".join(map(text_of, request.prompt)))]
