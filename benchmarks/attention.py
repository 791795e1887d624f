"""What flash attention does to the engine's speed on this CPU."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import product
from benchmarks.machine import hardware
from benchmarks.markdown import table
from harness.local_model import finish, local_model
from lsp_llm.daemon.job import Job

CONTEXTS = (600, 1200)
BATCHES = (1, 4)
REPEATS = 9


def speeds(path: Path, *, flash_attention: bool) -> Iterator[str]:
    with local_model(path, flash_attention=flash_attention) as model:

        def seconds(tokens: tuple[int, ...], last: int) -> float:
            began = time.perf_counter()
            finish(model.evaluator.logits(Job(threads=2), tokens, last))
            return time.perf_counter() - began

        for length in CONTEXTS:
            prompt = tuple(range(length, 2 * length))
            yield f"{length / seconds(prompt, 1):.0f}"
            for size in BATCHES:
                times = [seconds(prompt + (token,) * size, size) for token in range(REPEATS)]
                yield f"{1000 * median(times):.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=product.MODEL)
    options = parser.parse_args()
    titles = [
        f"{length:,} tokens: {title}"
        for length in CONTEXTS
        for title in ("prefill, tokens/s", *(f"then {size} more, ms" for size in BATCHES))
    ]
    on, off = (speeds(product.pull(options.model), flash_attention=use) for use in (True, False))
    print(f"{options.model} on {hardware()}.\n")
    print(table("Flash attention", ("", "on", "off"), zip(titles, [*on], [*off], strict=True)))


if __name__ == "__main__":
    main()
