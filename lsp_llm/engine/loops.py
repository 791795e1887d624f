"""Notices when a model repeats itself, as small ones do, and ends such an answer."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from lsp_llm.engine.protocol import Engine, Generation, Timings, Usage
from lsp_llm.text.strings import squeezed

REPEATS = 4
"""The same text this often in a row is a loop."""
_SHORTEST_LOOP = 400
"""Characters. A ruler or a row of zeros repeats too, but not for this long."""
_LONGEST_TURN = 1500
_CHARACTERS_BETWEEN_LOOKS = 32
_MOST_LINES_IN_A_TURN = 24


@dataclass(frozen=True)
class Answer:
    """What a model said, and why it ended."""

    text: str
    finish_reason: Literal["stop", "length", "loop"]
    usage: Usage | None = None
    timings: Timings | None = None
    """Both are unknown of an answer that was ended."""
    dropped_messages: int = 0


async def answer_without_loop(
    engine: Engine,
    request: Generation,
    on_text: Callable[[str], None] | None = None,
    quoted: str = "",
) -> Answer:
    """Generates until the answer ends or loops. It may repeat what is repeated in `quoted`."""
    looped: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    pieces: list[str] = []
    tail, unseen = "", 0

    def watch(piece: str) -> None:
        nonlocal tail, unseen
        if looped.done():
            return
        pieces.append(piece)
        if on_text:
            on_text(piece)
        tail, unseen = (tail + piece)[-REPEATS * _LONGEST_TURN :], unseen + len(piece)
        if unseen >= _CHARACTERS_BETWEEN_LOOKS and not request.min_tokens:
            unseen = 0
            if (turn := repeated_ending(tail)) and squeezed(turn * 2) not in squeezed(quoted):
                looped.set_result(None)

    writing = asyncio.create_task(engine.generate(request, watch))
    endings: list[asyncio.Future[Any]] = [writing, looped]
    try:
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    finally:
        writing.cancel()
    if looped.done():
        return Answer("".join(pieces), "loop")
    whole = writing.result()
    return Answer(
        whole.text, whole.finish_reason, whole.usage, whole.timings, whole.dropped_messages
    )


def repeated_ending(text: str) -> str:
    """One turn of the loop that the text ends in, if it does."""
    for length in range(1, min(len(text) // REPEATS, _LONGEST_TURN) + 1):
        if text[-1] == text[-1 - length]:
            turn = text[-length:]
            if text.endswith(turn * max(REPEATS, _SHORTEST_LOOP // length)):
                return turn
    return ""


def most_repeats(code: str) -> int:
    """How often the same lines follow each other. Bare closers, such as `end`, do not count."""
    lines = [line for line in map(str.strip, code.split("\n")) if len(line) > len("done")]
    most = 1
    for length in range(1, _MOST_LINES_IN_A_TURN + 1):
        run = 0
        for earlier, line in zip(lines, lines[length:], strict=False):
            run = run + 1 if line == earlier else 0
            most = max(most, 1 + run // length)
    return most
