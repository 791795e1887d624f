"""Measures whether a model can tell which of the unsure candidates are right."""

import argparse
import asyncio
import random
import statistics
import time
from collections import Counter
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.markdown import table
from benchmarks.next_edit.commits import Case, cases
from benchmarks.next_edit.fit import InProcess
from benchmarks.next_edit.replay import Tally, replay
from lsp_llm.config.settings import CompletionSettings, Settings
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import Engine, Prediction
from lsp_llm.suggest.next_edit.next_edit import Candidate
from lsp_llm.suggest.next_edit.writer import prediction_in
from lsp_llm.text.strings import shared_length

UNSURE = 0.3, 0.7


@dataclass(frozen=True)
class Question:
    """The model fills the place of an edit. Does it write the old text, or the new?"""

    request: Prediction
    old: str
    new: str
    is_wanted: bool


@dataclass
class Collector(InProcess):
    questions: dict[str, Question] = field(default_factory=dict)
    """One for each commit, so that a long run of one change does not count many times."""

    def note(self, found: list[Candidate]) -> None:
        top = max(found, key=lambda each: each.confidence, default=None)
        if top and UNSURE[0] < top.confidence < UNSURE[1]:
            edit, path = top.edit, top.page.snapshot.uri
            request = prediction_in(top, 0, len(edit.new), path, self.edits)
            old, new = (text + request.anchor.suffix for text in (edit.old, edit.new))
            question = Question(request, old, new, self.is_wanted(top))
            self.questions.setdefault(self.case.commit, question)


async def verdict(engine: Engine, question: Question) -> str:
    text, parting = "", shared_length(question.old, question.new)
    async with aclosing(engine.predict(question.request)) as guesses:
        async for guess in guesses:
            text += guess.text or question.request.anchor.suffix
            if len(text) > parting:
                break
    old, new = (shared_length(text, each) for each in (question.old, question.new))
    return "the new text" if new > old else "the old text" if old > new else "neither"


async def judge(model: str, sample: list[Case], count: int) -> str:
    collector = Collector()
    for case in random.Random(0).sample(sample, len(sample)):
        if len(collector.questions) < count:
            replay(case, collector, Tally())
    engines = Engines(Settings(completion=CompletionSettings(model=model)), lambda *_: None)
    engine, asked, wanted, waits = engines.for_role("completion"), Counter(), Counter(), []
    await engine.load()
    for question in collector.questions.values():
        start, written = time.monotonic(), await verdict(engine, question)
        waits.append(time.monotonic() - start)
        asked[written] += 1
        wanted[written] += question.is_wanted
    await engines.close()
    title = f"{model} as a judge, in a median of {1000 * statistics.median(waits):.0f} ms"
    rows = [(written, asked[written], wanted[written]) for written in asked]
    return table(title, ("it writes", "candidates", "of which right"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.next_edit.judge", description=__doc__
    )
    parser.add_argument("repositories", nargs="+", type=Path, help="paths of Git repositories")
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--candidates", type=int, default=70)
    options = parser.parse_args()
    sample = [c for path in options.repositories for c in cases(path, 150, several_files=False)]
    print(asyncio.run(judge(options.model, sample, options.candidates)))


if __name__ == "__main__":
    main()
