"""The project around the working folder, for a chat in the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from lsp_llm.chat.mention_search import begun_mention, offers
from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.files import Files
from lsp_llm.workspace.workspace import Workspace


@contextmanager
def project_files(root: Path, settings: ContextSettings, *, watch: bool) -> Iterator[Files]:
    """Indexes in the background, such as while the model loads."""
    workspace = Workspace([root], settings, watch=watch)
    workspace.start()
    try:
        yield Files([root], (), workspace)
    finally:
        workspace.close()


class MentionCompleter(Completer):
    """Completes `@` with the project's files and symbols."""

    def __init__(self, files: Files) -> None:
        self._files = files

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        if typed := begun_mention(document.text, document.cursor_position):
            for each in offers(typed, self._files):
                yield Completion(each.insert, -len(typed), each.label, each.detail)
