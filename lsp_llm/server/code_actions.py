"""LSP has one method for all code actions, so the features that offer some are listed here."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache

from lsprotocol import types as lsp

from lsp_llm.errors import RequestError
from lsp_llm.server.core import Server
from lsp_llm.server.document import Document, path_of


@dataclass(frozen=True)
class ActionSource:
    offer: Callable[[lsp.CodeActionParams], Awaitable[list[lsp.CodeAction]]]
    resolve: Callable[[lsp.CodeAction], Awaitable[lsp.CodeAction | None]] | None = None
    """Gives None for another source's action."""


@cache
def sources(server: Server) -> list[ActionSource]:
    """Append to it. The first call adds the two methods to the server."""
    listed: list[ActionSource] = []

    @server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions(resolve_provider=True))
    async def offer(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        offered = [action for source in listed for action in await source.offer(params)]
        only = params.context.only
        return [a for a in offered if not only or any(_is_a(a.kind or "", kind) for kind in only)]

    @server.feature(lsp.CODE_ACTION_RESOLVE)
    async def resolve(action: lsp.CodeAction) -> lsp.CodeAction:
        for source in listed:
            if source.resolve and (resolved := await source.resolve(action)):
                return resolved
        return action

    return listed


def command_action(
    title: str, command: str, argument: dict[str, object], kind: str | None = None
) -> lsp.CodeAction:
    """It needs no resolving, which would block Helix and eglot."""
    title = f"lsp-llm: {title}"
    return lsp.CodeAction(
        title, kind=kind, command=lsp.Command(title, command, arguments=[argument])
    )


def open_document(server: Server, uri: str) -> Document:
    """Editors differ in how they escape a URI, so the path may match instead."""
    path = path_of(uri)
    same_file = (each for each in server.documents.values() if path and each.snapshot.path == path)
    if document := server.documents.get(uri) or next(same_file, None):
        return document
    raise RequestError("That document is not open. Open it, with lsp-llm enabled for its language.")


def _is_a(kind: str, wanted: str) -> bool:
    return not wanted or kind == wanted or kind.startswith(wanted + ".")
