"""One model's trial: the reader retypes a sample's holes in front of a server of our own."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from statistics import median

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


def run_trial(command: Sequence[str], sample: Sample, report: Report) -> Score:
    """Starts the server with `command`, and types in real time."""
    with closing(ServerProcess(command, user_settings=True)) as server:
        failures: list[str] = []

        def on_message(message: Json) -> None:
            if message["type"] == ERROR_MESSAGE:
                failures.append(message["message"])

        server.handlers["window/showMessage"] = on_message
        plugin = GhostText(server, sample.root)
        plugin.initialize(SETTINGS)
        report("loading", None)
        speed = _measure_speed(server, sample.holes[0])
        _start_the_index(plugin, sample.holes[0])
        keyboard = Keyboard(plugin)
        tallies: list[Tally] = []

        def look(filling: Filling, after_pause: bool) -> str:
            if failures:
                raise ModelError(failures[0])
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


def _measure_speed(server: ServerProcess, hole: Hole) -> Throughput:
    """Also loads the model, and fails if that does. The prompt leaves the hole's answer out."""

    def generate(prompt: str, tokens: int) -> Json:
        params = {"prompt": prompt, "max_tokens": tokens, "min_tokens": tokens}
        answer: Json = server.send("lsp-llm/generate", params).result()
        return answer

    generate("import", 1)
    answer = generate(
        (hole.after + hole.before)[-SPEED_PROMPT_CHARACTERS:] or "import", SPEED_TOKENS
    )
    usage, timings = answer["usage"], answer["timings"]
    read, seconds = usage["prompt_tokens"] - usage["cached_tokens"], timings["prefill_ms"] / 1000
    return Throughput(
        read / seconds if read and seconds else math.nan, timings["tokens_per_second"] or math.nan
    )


def _start_the_index(plugin: GhostText, hole: Hole) -> None:
    """It starts with the first edit, which a user would have made long before."""
    plugin.visit(replace(hole, before=""))
    plugin.edit(Filling(" "))
    plugin.ask().result()
    plugin.leave()
