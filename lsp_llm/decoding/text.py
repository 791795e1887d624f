"""From tokens' bytes to text that is safe to stream."""

import codecs
from collections.abc import Sequence


def utf8_decoder() -> codecs.IncrementalDecoder:
    """Turns tokens' bytes into text. Half a character waits for the next token."""
    return codecs.getincrementaldecoder("utf-8")(errors="replace")


class StopFilter:
    """Passes text on up to the first stop string, which may be split over several pieces."""

    def __init__(self, stops: Sequence[str]) -> None:
        self._stops = [stop for stop in stops if stop]
        self._held = ""
        self.stopped = False

    def feed(self, piece: str) -> str:
        if not self._stops:
            return piece
        text = self._held + piece
        if hits := [text.index(stop) for stop in self._stops if stop in text]:
            self.stopped, self._held = True, ""
            return text[: min(hits)]
        safe = next(
            start
            for start in range(len(text) + 1)
            if start == len(text) or any(stop.startswith(text[start:]) for stop in self._stops)
        )
        self._held = text[safe:]
        return text[:safe]

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held
