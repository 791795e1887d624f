"""What the editor can do, reduced once to named flags."""

from dataclasses import dataclass
from typing import Any, Self

_ENCODINGS = ("utf-8", "utf-16", "utf-32")


@dataclass(frozen=True)
class Editor:
    """The parts of LSP, and of our extensions to it, that the connected editor supports."""

    encoding: str = "utf-16"
    snippets: bool = False
    progress: bool = False
    configuration: bool = False
    suggestion_ready: bool = False
    """Whether it wants the notification `lsp-llm/suggestionReady`."""
    next_edit: bool = False
    """Whether it asks for next edits, and shows them itself."""
    trained: bool = False
    """Whether it tells of a retrain itself, on the notification `lsp-llm/trained`."""
    proposals: bool = False
    """Whether it wants the notification `lsp-llm/proposal`."""
    relay: bool = False
    """Whether it answers `lsp-llm/relay`, and sends `lsp-llm/diagnostics`."""
    name: str = ""
    """What it calls itself in `clientInfo`."""

    @property
    def is_helix(self) -> bool:
        return self.name == "helix"

    @property
    def hides_refusals(self) -> bool:
        """Whether it only logs why a command failed."""
        return self.is_helix

    @classmethod
    def with_capabilities(cls, capabilities: dict[str, Any], client: object = None) -> Self:
        def declared(path: str) -> Any:
            value: Any = capabilities
            for name in path.split("."):
                value = value.get(name) if isinstance(value, dict) else None
            return value

        offered = declared("general.positionEncodings")
        offered = offered if isinstance(offered, list) else []
        name = client.get("name") if isinstance(client, dict) else None
        return cls(
            encoding=next((each for each in offered if each in _ENCODINGS), cls.encoding),
            snippets=bool(declared("textDocument.completion.completionItem.snippetSupport")),
            progress=bool(declared("window.workDoneProgress")),
            configuration=bool(declared("workspace.configuration")),
            suggestion_ready=declared("experimental.lsp-llm.suggestionReady") is True,
            next_edit=declared("experimental.lsp-llm.nextEdit") is True,
            trained=declared("experimental.lsp-llm.trained") is True,
            proposals=declared("experimental.lsp-llm.proposals") is True,
            relay=declared("experimental.lsp-llm.relay") is True,
            name=name if isinstance(name, str) else "",
        )
