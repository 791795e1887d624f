"""The code of an answer while it is still being written, for a preview."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lsp_llm.edit.code import extract_code

SECONDS_BETWEEN_DRAFTS = 0.1
_HALF_A_FENCE = re.compile(r"\n[ \t]*[`~]+[ \t]*\Z")


def code_so_far(answer: str) -> str:
    """Outside a code block, only a whole line shows whether it is code or talk."""
    in_code = "```" in answer or "~~~" in answer
    return extract_code(_HALF_A_FENCE.sub("", answer) if in_code else answer.rpartition("\n")[0])


@contextmanager
def drafting(begun: str, on_answer: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """Takes an answer's pieces, and now and then passes on all of it so far."""
    pieces = [begun]
    timer: asyncio.TimerHandle | None = None

    def pass_on() -> None:
        nonlocal timer
        timer = None
        on_answer("".join(pieces))

    def take(piece: str) -> None:
        nonlocal timer
        pieces.append(piece)
        timer = timer or asyncio.get_running_loop().call_later(SECONDS_BETWEEN_DRAFTS, pass_on)

    try:
        yield take
    finally:
        if timer:
            timer.cancel()
