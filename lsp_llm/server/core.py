"""The state that features share. A feature is a module with a `register(server)`."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from lsp_llm import __version__
from lsp_llm.config.settings import Settings
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import Status
from lsp_llm.errors import RequestError
from lsp_llm.learning.recorder import Recorder
from lsp_llm.models.progress import Notice
from lsp_llm.server.configuration import Configuration
from lsp_llm.server.document import Document
from lsp_llm.server.editor import Editor
from lsp_llm.server.protocol import Protocol, explain
from lsp_llm.suggest.inline.completer import Completer
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

Argument = dict[str, Any] | None
Json = Any
"""The parameters of our own methods. To a handler that takes `object`, pygls passes the server."""


class Server(LanguageServer):
    """Add a method with `@server.feature(name)`, and a command with `@server.command(name)`.

    A command is `async def handler(argument: Argument)`. A `UserError` from any handler becomes
    the request's error, or a message if nobody waits for a reply.
    """

    protocol: Protocol

    def __init__(self, configuration: Configuration) -> None:
        super().__init__("lsp-llm", __version__, protocol_cls=Protocol)
        self.configuration = configuration
        self.editor = Editor()
        self.roots: list[Path] = []
        self.documents: dict[str, Document] = {}
        self.paused = False
        self.stopping = asyncio.Event()
        self.counters: Counter[str] = Counter()

        self.settings = Settings()
        self.settings_known = asyncio.Event()
        """Await it before using a model, or the default one may load in place of the user's."""
        self.settings_listeners: list[Callable[[], None]] = []
        self.edit_listeners: list[Callable[[], None]] = []
        self.model_listeners: list[Callable[[str, Status | Notice], None]] = []

        self.engines = Engines(self.settings, self._model_changed)
        self.files = Workspace(self.roots, self.settings.context)
        self.completer = Completer(self.engines, self.files, self.settings)
        self.recorder = Recorder(self._may_record, self._count_acceptance, self.show_error_once)

        self._tasks: set[asyncio.Task[Any]] = set()
        self._errors_shown: set[str] = set()
        self._problems_shown: set[str] = set()
        self.feature(lsp.WORKSPACE_EXECUTE_COMMAND)(self._command_runner())

    def apply_settings(self) -> None:
        """Merges the layers again, and tells the user of each new mistake in them."""
        self.settings, problems = self.configuration.read(self.roots)
        # Helix sends the same settings in two layers.
        distinct = {problem.detail: problem for problem in problems}
        for detail, problem in distinct.items():
            if detail not in self._problems_shown:
                self.show(str(problem), lsp.MessageType.Warning)
        self._problems_shown = set(distinct)
        self.forget_errors()
        self.engines.configure(self.settings)
        self.files.configure(self.roots, self.settings.context)
        self.completer.configure(self.settings)
        for listener in self.settings_listeners:
            listener()

    def follow_settings_files(self) -> None:
        """Costs a `stat` for each file, which spares us a watcher and works on any disk."""
        if self.settings_known.is_set() and self.configuration.files_changed(self.roots):
            self.apply_settings()

    async def current_settings(self) -> Settings:
        await self.settings_known.wait()
        self.follow_settings_files()
        return self.settings

    def require_readable(self, snapshot: Snapshot) -> None:
        if self.files.is_excluded(snapshot):
            name = self.files.locate(snapshot)[1]
            raise RequestError(f"{name} is excluded or holds secrets, so no model may read it.")

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Runs work that no request waits for. A failure is shown to the user."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_done)
        return task

    def show(self, message: str, kind: lsp.MessageType = lsp.MessageType.Info) -> None:
        self.window_show_message(lsp.ShowMessageParams(kind, f"lsp-llm: {message}"))

    def show_error_once(self, message: str) -> None:
        """For faults that every key would otherwise report again."""
        if message not in self._errors_shown:
            self._errors_shown.add(message)
            self.show(message, lsp.MessageType.Error)

    def forget_errors(self) -> None:
        self._errors_shown.clear()

    def report_server_error(self, error: Exception, source: object = None) -> None:
        self.show_error_once(explain(error))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self.recorder.finish()
        await self.completer.close()
        await self.engines.close()
        self.files.close()

    def _may_record(self, snapshot: Snapshot) -> bool:
        return self.settings.learning.record and not self.files.is_excluded(snapshot)

    def _count_acceptance(self) -> None:
        self.counters["accepted"] += 1

    def _model_changed(self, name: str, change: Status | Notice) -> None:
        for listener in self.model_listeners:
            listener(name, change)

    def _task_done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self.report_server_error(error)

    def _command_runner(self) -> Callable[..., Any]:
        commands = self.protocol.fm.commands

        async def execute(params: lsp.ExecuteCommandParams) -> object:
            if params.command not in commands:
                raise RequestError(f"Unknown command. The commands are {', '.join(commands)}.")
            argument, *extra = params.arguments or [None]
            if extra or not (isinstance(argument, dict | None) or argument == []):
                raise RequestError(f"{params.command} takes at most one argument, an object.")
            # Lua sends an empty object as an empty list.
            return await commands[params.command]({} if argument == [] else argument)

        return execute
