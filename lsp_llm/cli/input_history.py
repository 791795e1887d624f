"""The terminal chat's line history."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from prompt_toolkit.history import History

from lsp_llm.config.settings import Settings
from lsp_llm.learning import chat_input

log = logging.getLogger(__name__)


class InputHistory(History):
    """Recalls this conversation's input as it was typed, and earlier input without its secrets."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._may_store = settings.learning.record and not settings.context.unread
        self._earlier: list[str] = []
        self._typed: list[str] = []
        with self._warning_once():
            chat_input.scrub()
            self._earlier = chat_input.entries()

    def load_history_strings(self) -> Iterable[str]:
        return reversed(self._earlier)

    def store_string(self, string: str) -> None:
        if self._may_store:
            with self._warning_once():
                chat_input.append(string, self._typed)
            self._typed.append(string)

    @contextmanager
    def _warning_once(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._may_store = False
            path = chat_input.input_file()
            log.warning("Cannot keep the input history in %s: %s.", path, error.strerror)
