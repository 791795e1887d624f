"""A model's text on its way to the terminal."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lsp_llm.engine.reasoning import THINKING, without_thinking

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Without the control characters with which text could command a terminal."""
    return _CONTROL.sub("", text)


@contextmanager
def plain_answer() -> Iterator[Callable[[str], None]]:
    """For a pipe, where only the answer is wanted, and not the thinking before it."""
    text = printed = ""

    def flush() -> None:
        nonlocal printed
        answer = harmless(without_thinking(text)).strip()
        print(answer.removeprefix(printed), end="", flush=True)
        printed = answer

    def show(piece: str) -> None:
        nonlocal text
        text += piece
        if not any(opener.startswith(text.lstrip()) for opener in THINKING):
            flush()

    try:
        yield show
    finally:
        flush()
        if printed:
            print()
