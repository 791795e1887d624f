"""The code of an answer while it is still being written, for a preview."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_DRAFTS = 0.1
_HALF_A_FENCE = re.compile(r"\n[ \t]*[`~]+[ \t]*\Z")


@contextmanager
def drafting(begun: str, on_answer: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """Takes an answer's pieces, and now and then passes on all that is settled of it."""
    pieces = [begun]
    timer: asyncio.TimerHandle | None = None

    def pass_on() -> None:
        nonlocal timer
        timer, answer = None, "".join(pieces)
        # Outside a code block, only a whole line shows whether it is code or talk.
        in_code = "```" in answer or "~~~" in answer
        on_answer(_HALF_A_FENCE.sub("", answer) if in_code else answer.rpartition("\n")[0])

    def take(piece: str) -> None:
        nonlocal timer
        pieces.append(piece)
        timer = timer or asyncio.get_running_loop().call_later(SECONDS_BETWEEN_DRAFTS, pass_on)

    try:
        yield take
    finally:
        if timer:
            timer.cancel()
