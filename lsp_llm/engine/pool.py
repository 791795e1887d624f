"""The engines that the settings name, each made once."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from pydantic import SecretStr

from lsp_llm.config.settings import LocalModel, RemoteModel, Role, Settings
from lsp_llm.engine.dry_run import engine_to_use
from lsp_llm.engine.local.engine import LocalEngine
from lsp_llm.engine.local.host import Host
from lsp_llm.engine.protocol import Engine, Status
from lsp_llm.errors import ModelError
from lsp_llm.models.progress import Notice
from lsp_llm.secrets.gate import Gate, gate_in

_Key = tuple[str, Role | SecretStr | None]
_AUTO_EDIT_MODEL = "sweep-next-edit-0.5b"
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
        self._gate = gate or (lambda: gate_in((), self._settings.context))
        self._settings = settings
        self._on_change = on_change
        self.host = Host(shared=settings.engine.shared)
        self._engines: dict[_Key, tuple[str, Engine]] = {}
        self._requested: dict[_Key, LocalModel | RemoteModel] = {}
        """Those that a request named, with what the settings then meant by that name."""
        self._closing: set[asyncio.Task[None]] = set()
        self._unloading: asyncio.TimerHandle | None = None
        self._is_closed = False

    def configure(self, settings: Settings) -> None:
        """Unloads what the settings no longer name. A model that failed gets a fresh start."""
        self._settings = settings
        if settings.engine.shared != self.host.shared:
            self._leave_the_daemon()
            self.host.shared = settings.engine.shared
        wanted = {_key(self._model(name), role) for role, name in self._role_models().items()}
        if editing := edit_model(settings):
            wanted.add(_key(editing, "completion"))
        for key, (name, engine) in list(self._engines.items()):
            is_wanted = key in wanted or self._requested.get(key) == self._model(name)
            if not is_wanted or engine.status.state == "error":
                self._retire(key)
        self._postpone_unloading()

    def for_role(self, role: Role) -> Engine:
        name = self._role_models()[role]
        return self._engine(name, self._model(name), role)

    def for_next_edits(self) -> Engine | None:
        """That of `next_edit.model`, if one is named."""
        name, model = self._settings.next_edit.model, edit_model(self._settings)
        return self._engine(name, model, "completion") if name and model else None

    def named(self, name: str, role: Role) -> Engine:
        return self.running(name, self._model(name), role)

    def running(self, name: str, model: LocalModel | RemoteModel, role: Role) -> Engine:
        """The engine for a model that need not be in the settings. It stays until it is idle."""
        engine, key = self._engine(name, model, role), _key(model, role)
        if key != _key(self._model(self._role_models()[role]), role):
            self._requested[key] = self._model(self._engines[key][0])
        return engine

    async def close(self) -> None:
        self._is_closed = True
        self._keep_loaded()
        await self.host.close()
        for key in list(self._engines):
            self._retire(key)
        await asyncio.gather(*self._closing)

    def _engine(self, name: str, model: LocalModel | RemoteModel, role: Role) -> Engine:
        if self._is_closed:
            raise ModelError("The server is shutting down.")
        key = _key(model, role)
        if key not in self._engines:
            self._engines[key] = name, self._make(name, model, role)
        if isinstance(model, LocalModel) and self._unloading:
            self._postpone_unloading()
        return engine_to_use(self._engines[key][1], name, model.n_ctx)

    def _make(self, name: str, model: LocalModel | RemoteModel, role: Role) -> Engine:
        if isinstance(model, LocalModel):
            report = partial(self._local_changed, name)
            return LocalEngine(
                name, model, role, self.host, report, lambda: self._settings.learning
            )
        from lsp_llm.engine.remote.engine import RemoteEngine

        return RemoteEngine(name, model, partial(self._on_change, name), self._gate)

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
        engines = (engine for _, engine in self._in_use().values())
        if self.host.busy or any(engine.status.state not in _AT_REST for engine in engines):
            self._postpone_unloading()
        else:
            self._unloading = None
            self._leave_the_daemon()

    def _leave_the_daemon(self) -> None:
        """Only its end, after its last client has left, gives all of its memory back."""
        in_use = self._in_use()
        self._finish(self.host.close())
        for key in in_use:
            self._retire(key)
        for name, _ in in_use.values():
            self._on_change(name, Status("idle"))

    def _retire(self, key: _Key) -> None:
        self._requested.pop(key, None)
        self._finish(self._engines.pop(key)[1].close())

    def _finish(self, work: Coroutine[Any, Any, None]) -> None:
        closing = asyncio.create_task(work)
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)


def is_remote(settings: Settings, role: Role, name: str | None = None) -> bool:
    """Whether the model of that name, or else the role's, is behind an endpoint."""
    own = settings.chat.model if role == "chat" else settings.completion.model
    return isinstance(settings.models.get(name or own), RemoteModel)


def edit_model(settings: Settings) -> LocalModel | RemoteModel | None:
    """What `next_edit.model` stands for. `auto` would otherwise be a model that cannot edit."""
    if (name := settings.next_edit.model) is None:
        return None
    model = settings.models.get(name) or LocalModel(source=name)
    is_auto = isinstance(model, LocalModel) and model.source == "auto"
    return model.model_copy(update={"source": _AUTO_EDIT_MODEL}) if is_auto else model


def _key(model: LocalModel | RemoteModel, role: Role) -> _Key:
    """What tells engines apart. Only `auto` means different models for different roles."""
    if isinstance(model, RemoteModel):
        return repr(model), model.key
    return repr(model), role if model.source == "auto" else None
