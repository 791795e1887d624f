"""The engines that the settings name, each made once."""

import asyncio
from collections.abc import Callable
from functools import partial

from lsp_llm.config.settings import LocalModel, Role, Settings
from lsp_llm.engine.local.engine import LocalEngine
from lsp_llm.engine.local.host import Host
from lsp_llm.engine.protocol import Engine, Status
from lsp_llm.models.progress import Notice

_Key = tuple[LocalModel, Role | None]


class Engines:
    def __init__(self, settings: Settings, on_change: Callable[[str, Status | Notice], None]):
        self._settings = settings
        self._on_change = on_change
        self.host = Host()
        self._engines: dict[_Key, Engine] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def configure(self, settings: Settings) -> None:
        """Unloads what the settings no longer name. A model that failed gets a fresh start."""
        self._settings = settings
        wanted = {self._key(name, role) for role, name in self._role_models().items()}
        for key, engine in list(self._engines.items()):
            if key not in wanted or engine.status.state == "error":
                self._retire(key)

    def for_role(self, role: Role) -> Engine:
        return self.named(self._role_models()[role], role)

    def named(self, name: str, role: Role) -> Engine:
        key = self._key(name, role)
        if key not in self._engines:
            report = partial(self._on_change, name)
            self._engines[key] = LocalEngine(name, key[0], role, self.host, report)
        return self._engines[key]

    async def close(self) -> None:
        await self.host.close()
        for key in list(self._engines):
            self._retire(key)
        await asyncio.gather(*self._closing)

    def _role_models(self) -> dict[Role, str]:
        return {"completion": self._settings.completion.model, "chat": self._settings.chat.model}

    def _key(self, name: str, role: Role) -> _Key:
        """Only `auto` means different models for different roles."""
        model = self._settings.model_named(name)
        return model, role if model.source == "auto" else None

    def _retire(self, key: _Key) -> None:
        closing = asyncio.create_task(self._engines.pop(key).close())
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)
