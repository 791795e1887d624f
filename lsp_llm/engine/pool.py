"""The engines that the settings name, each made once."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from pydantic import SecretStr

from lsp_llm.config.settings import LocalModel, RemoteModel, Role, Settings
from lsp_llm.engine.local.engine import LocalEngine
from lsp_llm.engine.local.host import Host
from lsp_llm.engine.protocol import Engine, Status
from lsp_llm.models.progress import Notice
from lsp_llm.workspace.gate import Gate
from lsp_llm.workspace.scope import Scope

_Key = tuple[str, Role | SecretStr | None]
_AT_REST = ("idle", "ready", "error")


class Engines:
    """Makes each engine when it is first wanted, and retires it when it no longer is."""

    def __init__(
        self,
        settings: Settings,
        on_change: Callable[[str, Status | Notice], None],
        gate: Callable[[], Gate] | None = None,
    ) -> None:
        """`gate` gives that of a workspace. Without one, remote engines go by the settings."""
        self._gate = gate or self._gate_of_settings
        self._settings = settings
        self._on_change = on_change
        self.host = Host()
        self._engines: dict[_Key, tuple[str, Engine]] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._unloading: asyncio.TimerHandle | None = None

    def configure(self, settings: Settings) -> None:
        """Unloads what the settings no longer name. A model that failed gets a fresh start."""
        self._settings = settings
        wanted = {_key(self._model(name), role) for role, name in self._role_models().items()}
        for key, (_, engine) in list(self._engines.items()):
            if key not in wanted or engine.status.state == "error":
                self._retire(key)
        self._postpone_unloading()

    def for_role(self, role: Role) -> Engine:
        return self.named(self._role_models()[role], role)

    def named(self, name: str, role: Role) -> Engine:
        return self.running(name, self._model(name), role)

    def running(self, name: str, model: LocalModel | RemoteModel, role: Role) -> Engine:
        """The engine for a model that need not be in the settings."""
        key = _key(model, role)
        if key not in self._engines:
            self._engines[key] = name, self._make(name, model, role)
        if isinstance(model, LocalModel) and self._unloading:
            self._postpone_unloading()
        return self._engines[key][1]

    async def close(self) -> None:
        self._keep_loaded()
        await self.host.close()
        for key in list(self._engines):
            self._retire(key)
        await asyncio.gather(*self._closing)

    def _make(self, name: str, model: LocalModel | RemoteModel, role: Role) -> Engine:
        if isinstance(model, LocalModel):
            report = partial(self._local_changed, name)
            return LocalEngine(
                name, model, role, self.host, report, lambda: self._settings.learning
            )
        from lsp_llm.engine.remote.engine import RemoteEngine

        return RemoteEngine(name, model, partial(self._on_change, name), self._gate)

    def _gate_of_settings(self) -> Gate:
        context = self._settings.context
        return Gate(Scope((), context.exclude), unread_settings=context.unread)

    def _role_models(self) -> dict[Role, str]:
        return {"completion": self._settings.completion.model, "chat": self._settings.chat.model}

    def _model(self, name: str) -> LocalModel | RemoteModel:
        return self._settings.models.get(name) or LocalModel(source=name)

    def _local_changed(self, name: str, change: Status | Notice) -> None:
        self._postpone_unloading()
        self._on_change(name, change)

    def _in_use(self) -> dict[_Key, tuple[str, Engine]]:
        """The local engines that have been asked to load."""
        return {
            key: (name, engine)
            for key, (name, engine) in self._engines.items()
            if isinstance(engine, LocalEngine) and engine.status.state != "idle"
        }

    def _keep_loaded(self) -> None:
        if self._unloading:
            self._unloading.cancel()
            self._unloading = None

    def _postpone_unloading(self) -> None:
        self._keep_loaded()
        if (minutes := self._settings.engine.unload_after_minutes) and self._in_use():
            self._unloading = asyncio.get_running_loop().call_later(60 * minutes, self._unload)

    def _unload(self) -> None:
        """Ends the worker too, since only that gives all of its memory back."""
        in_use = self._in_use()
        if self.host.busy or any(e.status.state not in _AT_REST for _, e in in_use.values()):
            self._postpone_unloading()
            return
        self._unloading = None
        self._finish(self.host.close())
        for key in in_use:
            self._retire(key)
        for name, _ in in_use.values():
            self._on_change(name, Status("idle"))

    def _retire(self, key: _Key) -> None:
        self._finish(self._engines.pop(key)[1].close())

    def _finish(self, work: Coroutine[Any, Any, None]) -> None:
        closing = asyncio.create_task(work)
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)


def _key(model: LocalModel | RemoteModel, role: Role) -> _Key:
    """What tells engines apart. Only `auto` means different models for different roles."""
    if isinstance(model, RemoteModel):
        return repr(model), model.key
    return repr(model), role if model.source == "auto" else None
