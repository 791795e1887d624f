"""The handshake and the exit, workspace folders and the editor's settings."""

import asyncio
import contextlib
from collections.abc import Iterable
from pathlib import Path

import psutil
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.uris import from_fs_path

from lsp_llm.config.editors import Sender
from lsp_llm.config.paths import APP
from lsp_llm.config.settings import Settings
from lsp_llm.config.sources import Layer
from lsp_llm.server.document import path_of
from lsp_llm.server.feature import Feature, Json, handles
from lsp_llm.server.session import Session

_SECONDS_FOR_SETTINGS = 2
_SECONDS_BETWEEN_CHECKS = 1


class Lifecycle(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._asking: asyncio.Task[None] | None = None

    @handles(lsp.INITIALIZE)
    def initialize(self, params: lsp.InitializeParams) -> None:
        folders = [folder.uri for folder in params.workspace_folders or ()]
        root = params.root_uri or (params.root_path and from_fs_path(params.root_path))
        self.session.roots = _roots(folders or [root or ""])
        configuration = self.session.configuration
        configuration.sender = Sender.of(self.session.editor.name, params.capabilities.experimental)
        configuration.initialization_options = configuration.sender.layer(
            "initializationOptions", params.initialization_options
        )
        # An editor that never sends its settings must not hold up every request.
        asyncio.get_running_loop().call_later(_SECONDS_FOR_SETTINGS, self._stop_waiting)
        if editor := _process(params.process_id):
            self.session.tasks.spawn(self._end_after(editor))
        for feature in self.session.features:
            feature.editor_known()

    @handles(lsp.INITIALIZED)
    def initialized(self, _params: lsp.InitializedParams) -> None:
        self._receive_settings(None)
        if self.session.editor.configuration and self.session.editor.settings_registration:
            # With no section. Given one, VS Code would push it with a workspace's values mixed in.
            changes = lsp.Registration(APP, lsp.WORKSPACE_DID_CHANGE_CONFIGURATION)
            self.connection.client_register_capability(lsp.RegistrationParams([changes]))

    @handles(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def did_change_configuration(self, params: lsp.DidChangeConfigurationParams) -> None:
        self._receive_settings(params.settings)

    @handles(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def did_change_folders(self, params: lsp.DidChangeWorkspaceFoldersParams) -> None:
        removed = {path_of(folder.uri) for folder in params.event.removed}
        kept = [root for root in self.session.roots if root not in removed]
        added = _roots(folder.uri for folder in params.event.added)
        self.session.roots = list(dict.fromkeys([*kept, *added]))
        self.session.apply_settings()

    @handles(lsp.SHUTDOWN)
    def shutdown(self, _params: Json) -> None:
        self.session.recorder.finish()

    @handles(lsp.EXIT)
    def exit(self, _params: Json) -> None:
        self.session.ended.set()

    def _receive_settings(self, pushed: object) -> None:
        if self._asking:
            self._asking.cancel()
        # What an editor pushes may be meant for another server, or be only a hint to ask.
        if isinstance(pushed, dict) and pushed.keys() & {APP, *Settings.model_fields}:
            self._use_section(pushed)
        elif self.session.editor.configuration:
            self._asking = self.session.tasks.spawn(self._ask_for_section())
        else:
            self._use_section(None)

    async def _ask_for_section(self) -> None:
        params = lsp.ConfigurationParams([lsp.ConfigurationItem(section=APP)])
        try:
            answer = await self.connection.workspace_configuration_async(params)
        except JsonRpcException:  # What it said last still holds, such as its exclusions.
            self._stop_waiting()
            return
        section = answer[0] if answer and isinstance(answer, list) else None
        # An editor tells of a change to any of its settings.
        is_same = self._layer(section) == self.session.configuration.editor_section
        if not (is_same and self.session.settings_known.is_set()):
            self._use_section(section)

    def _stop_waiting(self) -> None:
        if not self.session.settings_known.is_set():
            self._use_section(None)

    def _layer(self, section: object) -> Layer:
        return self.session.configuration.sender.layer("editor settings", section)

    def _use_section(self, section: object) -> None:
        self.session.configuration.editor_section = self._layer(section)
        self.session.settings_known.set()
        self.session.apply_settings()

    async def _end_after(self, editor: psutil.Process) -> None:
        """Ends the session with the editor, whose other children can hold our stdin open."""
        while _is_alive(editor):  # noqa: ASYNC110
            await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
        self.session.ended.set()


def _roots(uris: Iterable[str]) -> list[Path]:
    return [path for uri in uris if (path := path_of(uri))]


def _process(pid: int | None) -> psutil.Process | None:
    """The process with this id. None if it is not among ours, as from a container."""
    with contextlib.suppress(psutil.Error, OSError):
        return psutil.Process(pid) if pid and pid > 0 else None
    return None


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)
