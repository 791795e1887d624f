"""What a feature of the server is: handlers for messages, and hooks for the session's events."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from lsprotocol import types as lsp

from lsp_llm.engine.protocol import Status
from lsp_llm.models.progress import Notice
from lsp_llm.server.configuration import UserLayers
from lsp_llm.server.document import Document
from lsp_llm.server.rpc.connection import Connection
from lsp_llm.text.delta import Delta

if TYPE_CHECKING:
    from lsp_llm.server.session import Session

Argument = dict[str, Any] | None
"""What a command is called with."""
Json = Any
"""The parameters of a method that LSP does not define."""
Handler = TypeVar("Handler", bound=Callable[..., Any])


def handles(method: str, options: object = None) -> Callable[[Handler], Handler]:
    """Makes a feature's method the handler of a request or notification, and advertises it."""
    return _marked(lambda connection: connection.feature(method, options))


def command(name: str) -> Callable[[Handler], Handler]:
    """Makes a feature's `async` method, which takes an `Argument`, the handler of a command."""
    return _marked(lambda connection: connection.command(name))


def _marked(registrar: Callable[[Connection], object]) -> Callable[[Handler], Handler]:
    def mark(handler: Handler) -> Handler:
        vars(handler)["registrar"] = registrar
        return handler

    return mark


class Feature:
    """One thing that the server offers. Mark its handlers, and override the hooks that it needs.

    A `UserError` from a handler becomes the request's error, or a message if nobody waits for a
    reply. Hooks are called in the order of the features, once the session itself is up to date.
    """

    def __init__(self, session: "Session") -> None:
        self.session = session
        self.connection = session.connection
        for member in vars(type(self)).values():
            if registrar := getattr(member, "registrar", None):
                registrar(self.connection)(partial(member, self))

    def document_opened(self, document: Document) -> None:
        """The editor opened a file or a notebook's cell."""

    def document_changed(self, document: Document, delta: Delta) -> None:
        """The text changed. This runs on every key, so it must be quick."""

    def document_closed(self, document: Document) -> None:
        """The document is gone: closed, too large, or about to be opened anew."""

    def cursor_rested(self, document: Document, offset: int) -> None:
        """The cursor stopped here. Only our own plugins say so."""

    def suggestion_ready(self, document: Document, offset: int) -> None:
        """Asking again at this place would give a new or a longer suggestion."""

    def settings_changed(self) -> None:
        """The settings were read again, and may differ."""

    def model_changed(self, name: str, news: Status | Notice) -> None:
        """A model has a new status, or something to tell the user."""

    def translate_settings(self, layers: UserLayers) -> UserLayers:
        """The user's settings, with any that are in a foreign shape turned into ours."""
        return layers

    async def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        """What this feature adds to the editor's menu of code actions."""
        return []

    async def resolve_code_action(self, action: lsp.CodeAction) -> lsp.CodeAction | None:
        """The action with its edit; None if it is another feature's, or needs no resolving."""
        return None

    async def own_inline(
        self, params: lsp.InlineCompletionParams
    ) -> list[lsp.InlineCompletionItem] | None:
        """What to show as ghost text in place of the usual suggestion. None leaves that alone."""
        return None

    async def own_popup(self, params: lsp.CompletionParams) -> lsp.CompletionList | None:
        """What to show in the completion popup in place of the usual suggestion, if anything."""
        return None
