"""The handshake and the exit, workspace folders and the editor's settings."""

import asyncio
import contextlib
from collections.abc import Iterable
from pathlib import Path

import psutil
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.config.paths import APP
from lsp_llm.config.settings import Settings
from lsp_llm.config.sources import editor_layer
from lsp_llm.server.core import Json, Server
from lsp_llm.server.document import path_of
from lsp_llm.server.handshake import editor_process

_SECONDS_FOR_SETTINGS = 2
_SECONDS_BETWEEN_CHECKS = 1


def register(server: Server) -> None:
    asking: asyncio.Task[None] | None = None

    @server.feature(lsp.INITIALIZE)
    def initialize(params: lsp.InitializeParams) -> None:
        server.editor = server.protocol.editor
        folders = [folder.uri for folder in params.workspace_folders or ()]
        server.roots = _roots(folders or [params.root_uri or ""])
        server.configuration.initialization_options = editor_layer(
            "initializationOptions", params.initialization_options
        )
        # An editor that never sends its settings must not hold up every request.
        asyncio.get_running_loop().call_later(_SECONDS_FOR_SETTINGS, stop_waiting)
        if editor := editor_process(params.process_id):
            server.spawn(_stop_after(server, editor))

    @server.feature(lsp.EXIT)
    def exit_(_params: Json) -> None:
        server.stopping.set()

    def stop_waiting() -> None:
        if not server.settings_known.is_set():
            _use_section(server, None)

    @server.feature(lsp.INITIALIZED)
    def initialized(_params: lsp.InitializedParams) -> None:
        receive_settings(None)

    @server.feature(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def did_change_configuration(params: lsp.DidChangeConfigurationParams) -> None:
        receive_settings(params.settings)

    def receive_settings(pushed: object) -> None:
        nonlocal asking
        if asking:
            asking.cancel()
        # What an editor pushes may be meant for another server, or be only a hint to ask.
        if isinstance(pushed, dict) and pushed.keys() & {APP, *Settings.model_fields}:
            _use_section(server, pushed)
        elif server.editor.configuration:
            asking = server.spawn(_ask_for_section(server))
        else:
            _use_section(server, None)

    @server.feature(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def did_change_folders(params: lsp.DidChangeWorkspaceFoldersParams) -> None:
        removed = {path_of(folder.uri) for folder in params.event.removed}
        kept = [root for root in server.roots if root not in removed]
        added = _roots(folder.uri for folder in params.event.added)
        server.roots = list(dict.fromkeys([*kept, *added]))
        server.apply_settings()


def _roots(uris: Iterable[str]) -> list[Path]:
    return [path for uri in uris if (path := path_of(uri))]


async def _ask_for_section(server: Server) -> None:
    section = None
    with contextlib.suppress(JsonRpcException):
        params = lsp.ConfigurationParams([lsp.ConfigurationItem(section=APP)])
        answer = await server.workspace_configuration_async(params)
        section = answer[0] if answer and isinstance(answer, list) else None
    _use_section(server, section)


def _use_section(server: Server, section: object) -> None:
    server.configuration.editor_section = editor_layer("editor settings", section)
    server.settings_known.set()
    server.apply_settings()


async def _stop_after(server: Server, editor: psutil.Process) -> None:
    """An editor's other children can hold our stdin open after it has died."""
    while _is_alive(editor):  # noqa: ASYNC110
        await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
    server.stopping.set()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)
