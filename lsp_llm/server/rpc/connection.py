"""Our end of the conversation with one editor."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from lsp_llm import __version__
from lsp_llm.errors import RequestError, UserError
from lsp_llm.server.editor import Editor
from lsp_llm.server.rpc.errors import explain
from lsp_llm.server.rpc.pygls_private import Protocol
from lsp_llm.server.rpc.transport import Outbox

_EVERY_NOTEBOOK = lsp.NotebookDocumentSyncOptions(
    [lsp.NotebookDocumentFilterWithNotebook("*")], save=True
)


class Connection(LanguageServer):
    """Holds the handlers, and sends to the editor. pygls gives it a method for each LSP message."""

    protocol: Protocol

    def __init__(self, outbox: Outbox) -> None:
        super().__init__(
            "lsp-llm", __version__, notebook_document_sync=_EVERY_NOTEBOOK, protocol_cls=Protocol
        )
        self.outbox = outbox
        self.editor = Editor()
        self._errors_shown: set[str] = set()
        self.protocol.set_writer(outbox)
        self.protocol.fm.add_builtin_feature(lsp.WORKSPACE_EXECUTE_COMMAND, self._run_command)

    def notify(self, method: str, params: object) -> None:
        self.protocol.notify(method, params)

    def show(self, message: str, kind: lsp.MessageType = lsp.MessageType.Info) -> None:
        self.window_show_message(lsp.ShowMessageParams(kind, f"lsp-llm: {message}"))

    def warn(self, message: str) -> None:
        self.show(message, lsp.MessageType.Warning)

    async def choose(self, question: str, *choices: str) -> str | None:
        """None if the user picks none. Raises `JsonRpcException` if the editor cannot ask."""
        items = [lsp.MessageActionItem(title) for title in choices]
        params = lsp.ShowMessageRequestParams(
            lsp.MessageType.Warning, f"lsp-llm: {question}", items
        )
        picked: object = await self.window_show_message_request_async(params)
        return str(picked.get("title")) if isinstance(picked, dict) else None

    async def show_document(self, uri: str, selection: lsp.Range) -> bool:
        """Takes the user to a place, and returns whether the editor did."""
        if not self.editor.shows_documents:
            return False
        params = lsp.ShowDocumentParams(uri, take_focus=True, selection=selection)
        with suppress(JsonRpcException):
            reply: object = await self.window_show_document_async(params)
            return isinstance(reply, dict) and bool(reply.get("success"))
        return False

    def show_error_once(self, message: str) -> None:
        """Shows a fault that every key would otherwise report again."""
        if message not in self._errors_shown:
            self._errors_shown.add(message)
            self.show(message, lsp.MessageType.Error)

    def forget_errors(self) -> None:
        """Lets each fault be shown once more."""
        self._errors_shown.clear()

    def report_server_error(self, error: Exception, source: object = None) -> None:
        """Shows a failure that no request waits for."""
        self.show_error_once(explain(error))

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """For a request that the user made, who must learn why it failed."""
        try:
            yield
        except UserError as refusal:
            if self.editor.hides_refusals:
                self.show(str(refusal), lsp.MessageType.Error)
            raise

    async def _run_command(self, params: lsp.ExecuteCommandParams) -> Any:
        with self.showing_refusals():
            return await self._result_of(params)

    async def _result_of(self, params: lsp.ExecuteCommandParams) -> Any:
        commands = self.protocol.fm.commands
        if params.command not in commands:
            raise RequestError(f"Unknown command. The commands are {', '.join(commands)}.")
        argument, *extra = params.arguments or [None]
        if extra or not (isinstance(argument, dict | None) or argument == []):
            raise RequestError(f"{params.command} takes at most one argument, an object.")
        # Lua sends an empty object as an empty list.
        return await commands[params.command]({} if argument == [] else argument)
