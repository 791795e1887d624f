"""What the editor can do, reduced once to named flags."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from lsprotocol import types as lsp

from lsp_llm.server.document import Document
from lsp_llm.text.change import FileChange, Hunk
from lsp_llm.text.snapshot import Snapshot

_ENCODINGS = ("utf-8", "utf-16", "utf-32")
_SHOW_LONE_CR = ("helix", "Neovim", "Eglot")
"""To these, a carriage return with no line feed is a character. LSP says that it ends a line."""


@dataclass(frozen=True)
class Editor:
    """The parts of LSP, and of our extensions to it, that the connected editor supports."""

    encoding: str = "utf-16"
    snippets: bool = False
    text_as_is: bool = False
    """Whether a popup item may ask not to be indented."""
    progress: bool = False
    configuration: bool = False
    settings_registration: bool = False
    """Whether we may register for changes to its settings."""
    applies_edits: bool = False
    """Whether it answers `workspace/applyEdit`."""
    versioned_edits: bool = False
    shows_documents: bool = False
    action_literals: bool = False
    """Whether a code action may be more than a command."""
    preferred_actions: bool = False
    resolves_edits: bool = False
    """Whether it asks for a code action's edit once that is chosen, and sends its `data` back."""
    diagnostic_versions: bool = False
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
        """Whether it tells the user nothing of a command or a code action that failed."""
        return self.is_helix

    def document(self, snapshot: Snapshot) -> Document:
        """With positions as this editor counts them."""
        return Document(snapshot, self.encoding, cr_ends_line=self._cr_ends_line(snapshot.text))

    def hunks(self, file: FileChange) -> Iterator[Hunk]:
        """With lines as this editor counts them."""
        return file.hunks(cr_ends_line=self._cr_ends_line(file.base.text))

    def _cr_ends_line(self, text: str) -> bool:
        # Neovim sends a file in the old Mac format with its own line ends.
        is_mac_format = self.name == "Neovim" and "\n" not in text and "\r" in text
        return is_mac_format or self.name not in _SHOW_LONE_CR

    @classmethod
    def with_capabilities(cls, capabilities: dict[str, Any], client: object = None) -> Self:
        def declared(path: str) -> Any:
            value: Any = capabilities
            for name in path.split("."):
                value = value.get(name) if isinstance(value, dict) else None
            return value

        def listed(path: str) -> list[Any]:
            return value if isinstance(value := declared(path), list) else []

        offered = listed("general.positionEncodings")
        item, action = "textDocument.completion.completionItem", "textDocument.codeAction"
        literals = isinstance(declared(f"{action}.codeActionLiteralSupport"), dict)
        name = client.get("name") if isinstance(client, dict) else None
        return cls(
            encoding=next((each for each in offered if each in _ENCODINGS), cls.encoding),
            snippets=bool(declared(f"{item}.snippetSupport")),
            text_as_is=lsp.InsertTextMode.AsIs in listed(f"{item}.insertTextModeSupport.valueSet"),
            progress=bool(declared("window.workDoneProgress")),
            configuration=bool(declared("workspace.configuration")),
            settings_registration=bool(
                declared("workspace.didChangeConfiguration.dynamicRegistration")
            ),
            applies_edits=bool(declared("workspace.applyEdit")),
            # LSP allows `documentChanges` with either, and Neovim declares only the second.
            versioned_edits=bool(
                declared("workspace.workspaceEdit.documentChanges")
                or listed("workspace.workspaceEdit.resourceOperations")
            ),
            # Helix 25.07 answers the request, but does not say so.
            shows_documents=bool(declared("window.showDocument.support")) or name == "helix",
            action_literals=literals,
            preferred_actions=bool(declared(f"{action}.isPreferredSupport")),
            resolves_edits=literals
            and bool(declared(f"{action}.dataSupport"))
            and "edit" in listed(f"{action}.resolveSupport.properties"),
            diagnostic_versions=bool(declared("textDocument.publishDiagnostics.versionSupport")),
            suggestion_ready=declared("experimental.lsp-llm.suggestionReady") is True,
            next_edit=declared("experimental.lsp-llm.nextEdit") is True,
            trained=declared("experimental.lsp-llm.trained") is True,
            proposals=declared("experimental.lsp-llm.proposals") is True,
            relay=declared("experimental.lsp-llm.relay") is True,
            name=name if isinstance(name, str) else "",
        )
