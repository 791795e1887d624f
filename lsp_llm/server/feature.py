"""What a feature of the server is: handlers for messages, and hooks for the session's events."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from lsp_llm.server.hooks import Hooks
from lsp_llm.server.rpc.connection import Connection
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


class Feature(Hooks):
    """One thing that the server offers. Mark its handlers, and override the hooks that it needs.

    A `UserError` from a handler becomes the request's error, or a message if nobody waits for a
    reply.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.connection = session.connection
        for member in vars(type(self)).values():
            if registrar := getattr(member, "registrar", None):
                registrar(self.connection)(partial(member, self))
