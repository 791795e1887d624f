"""One run of the model at one place, whose best suggestion so far can be taken at any time."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from lsp_llm.engine.protocol import Guess
from lsp_llm.suggest.cleanup import clean_up
from lsp_llm.suggest.cleanup.place import place_at
from lsp_llm.suggest.confidence import confident_text
from lsp_llm.text.snapshot import Snapshot


class Attempt:
    def __init__(self, snapshot: Snapshot, offset: int, *, invoked: bool) -> None:
        self.snapshot = snapshot
        self.offset = offset
        self.invoked = invoked
        self.text = ""
        self.worth_showing = asyncio.Event()

    def is_for(self, snapshot: Snapshot, offset: int, *, invoked: bool) -> bool:
        return (offset, invoked, snapshot) == (self.offset, self.invoked, self.snapshot)

    async def follow(
        self, stream: AsyncGenerator[Guess, None], *, threshold: float, max_lines: int
    ) -> None:
        """Reads guesses until no more of them could change the suggestion."""
        guesses: list[Guess] = []
        place = place_at(self.snapshot, self.offset)
        async with aclosing(stream):
            async for guess in stream:
                guesses.append(guess)
                cut = confident_text(guesses, threshold)
                cleaned = clean_up(cut.text, place, max_lines=max_lines, finished=not guess.text)
                self.text = cleaned.text.replace("\n", place.line_end)
                if self.text:
                    self.worth_showing.set()
                if cut.final or cleaned.complete:
                    return
