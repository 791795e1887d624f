"""Whether the machine runs on its battery."""

import asyncio
import time

from lsp_llm.models.hardware import on_battery

FRESH_SECONDS = 30


class Power:
    """Knows the last answer at once, since a battery's controller can be slow to give one."""

    def __init__(self) -> None:
        self._on_battery: bool | None = None
        self._asked_at = time.monotonic()

    def is_on_battery(self) -> bool:
        if self._on_battery is None:
            self._ask()
        elif time.monotonic() - self._asked_at >= FRESH_SECONDS:
            self._asked_at = time.monotonic()
            asyncio.get_running_loop().run_in_executor(None, self._ask)
        return bool(self._on_battery)

    def _ask(self) -> None:
        self._on_battery = on_battery()
