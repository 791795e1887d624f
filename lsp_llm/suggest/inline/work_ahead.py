"""How much the model may do that nobody has asked for yet."""

import asyncio
import time
from enum import IntEnum

from lsp_llm.config.settings import CompletionSettings
from lsp_llm.engine.protocol import ModelInfo
from lsp_llm.models.hardware import on_battery

FRESH_SECONDS = 30


class WorkAhead(IntEnum):
    """The levels, from the least work to the most."""

    NONE = 0
    """Only what a request needs: suggestions are not automatic, or `low_power` is set."""
    ON_REQUEST = 1
    """A service's requests may cost money. Each writes enough for a pause, or for a block."""
    REDUCED = 2
    """On battery: starts at each key, and runs again in a pause, but writes no block unasked."""
    FULL = 3
    """Also works out the suggestion that is due once this one is accepted."""

    @classmethod
    def allowed(
        cls, settings: CompletionSettings, model: ModelInfo | None, power: "Power"
    ) -> "WorkAhead":
        """A model that is not loaded yet is taken to be local."""
        if not settings.automatic or settings.low_power:
            return cls.NONE
        if model and model.remote:
            return cls.ON_REQUEST
        return cls.REDUCED if settings.low_power is None and power.is_on_battery() else cls.FULL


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
