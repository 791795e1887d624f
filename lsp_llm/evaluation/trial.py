"""One model's trial: the reader retypes a sample's holes in front of a server of our own."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Self

from lsp_llm.errors import ModelError
from lsp_llm.evaluation.connection import Json, ServerProcess
from lsp_llm.evaluation.ghost_text import GhostText
from lsp_llm.evaluation.holes import Hole
from lsp_llm.evaluation.keyboard import REST_SECONDS, Keyboard
from lsp_llm.evaluation.sample import Sample
from lsp_llm.evaluation.tally import Tally, pooled
from lsp_llm.evaluation.typist import Filling, Habits, retype

SETTINGS = {
    "completion": {"automatic": True, "popup": False},
    # Every model starts alike, and no adapter is trained into a folder that the user chose.
    "learning": {"record": False, "adapter": False, "retrain_after": 0},
}
SPEED_PROMPT_CHARACTERS = 1500
SPEED_TOKENS = 32
ERROR_MESSAGE = 1

Report = Callable[[str, float | None], None]
"""Is told what is going on, and how far it is."""


@dataclass(frozen=True)
class Throughput:
    """A model's tokens a second. NaN where it gave too few to tell."""

    reading: float
    writing: float


@dataclass(frozen=True)
class Score:
    """What a model saved the reader, and how fast it was."""

    tally: Tally
    median_wait: float
    """The seconds from a key to the reply; infinite if most replies came after the next key."""
    speed: Throughput


class TrialServer(ServerProcess):
    """A server with our plugin in front of it. Use it in a `with` block."""

    def __init__(
        self,
        command: Sequence[str],
        root: Path,
        home: Path | None = None,
        *,
        next_edits: bool = False,
    ) -> None:
        super().__init__(command, user_settings=True, home=home)
        self.plugin = GhostText(self, root)
        self._next_edits = next_edits
        self._failures: list[str] = []
        self.handlers["window/showMessage"] = self._note

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def load(self) -> None:
        """Shakes hands and loads the model, or fails if that does."""
        self.plugin.initialize(SETTINGS, next_edits=self._next_edits)
        self.generate("import", 1)

    def start_the_index(self, hole: Hole) -> None:
        """It starts with the first edit, which a user would have made long before."""
        self.plugin.visit(replace(hole, before=""))
        self.plugin.edit(Filling(" "))
        self.plugin.ask().result()
        self.plugin.leave()

    def generate(self, prompt: str, tokens: int) -> Json:
        params = {"prompt": prompt, "max_tokens": tokens, "min_tokens": tokens}
        answer: Json = self.send("lsp-llm/generate", params).result()
        return answer

    def raise_failure(self) -> None:
        """A model that fails must not pass for one that is quiet."""
        if self._failures:
            raise ModelError(self._failures[0])

    def _note(self, message: Json) -> None:
        if message["type"] == ERROR_MESSAGE:
            self._failures.append(message["message"])


def run_trial(command: Sequence[str], sample: Sample, report: Report) -> Score:
    """Starts the server with `command`, and types in real time."""
    with TrialServer(command, sample.root) as server:
        report("loading", None)
        server.load()
        speed = _measure_speed(server, sample.holes[0])
        server.start_the_index(sample.holes[0])
        plugin = server.plugin
        keyboard = Keyboard(plugin)
        tallies: list[Tally] = []

        def look(filling: Filling, after_pause: bool) -> str:
            server.raise_failure()
            done = len(tallies) + len(filling.typed) / len(sample.holes[len(tallies)].text)
            report("typing", done / len(sample.holes))
            return keyboard.look(filling, after_pause)

        for hole in sample.holes:
            plugin.visit(hole)
            plugin.rest()
            time.sleep(REST_SECONDS)
            tallies.append(retype(hole.text, Habits(), look))
            plugin.leave()
        return Score(pooled(tallies), median(keyboard.waits), speed)


def _measure_speed(server: TrialServer, hole: Hole) -> Throughput:
    """The prompt leaves the hole's answer out."""
    answer = server.generate(
        (hole.after + hole.before)[-SPEED_PROMPT_CHARACTERS:] or "import", SPEED_TOKENS
    )
    usage, timings = answer["usage"], answer["timings"]
    read, seconds = usage["prompt_tokens"] - usage["cached_tokens"], timings["prefill_ms"] / 1000
    return Throughput(
        read / seconds if read and seconds else math.nan, timings["tokens_per_second"] or math.nan
    )
