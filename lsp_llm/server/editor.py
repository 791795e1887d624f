"""What the editor can do, reduced once to named flags."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Self

from lsprotocol import types as lsp
from pygls.capabilities import ServerCapabilitiesBuilder


@dataclass(frozen=True)
class Editor:
    encoding: str = "utf-16"
    snippets: bool = False
    progress: bool = False
    configuration: bool = False

    @classmethod
    def with_capabilities(cls, capabilities: lsp.ClientCapabilities) -> Self:
        def has(name: str) -> bool:
            try:
                return bool(attrgetter(name)(capabilities))
            except AttributeError:  # A section on the way is None.
                return False

        encoding = ServerCapabilitiesBuilder.choose_position_encoding(capabilities)
        return cls(
            encoding=lsp.PositionEncodingKind(encoding).value,
            snippets=has("text_document.completion.completion_item.snippet_support"),
            progress=has("window.work_done_progress"),
            configuration=has("workspace.configuration"),
        )
