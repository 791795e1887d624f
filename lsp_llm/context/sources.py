"""What a prompt can hold besides the lines around the cursor. Each source gives its best first."""

from collections.abc import Iterator

from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import outline_of
from lsp_llm.syntax.vicinity import vicinity_of
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines
from lsp_llm.workspace.index import IDENTIFIER
from lsp_llm.workspace.workspace import Chunk, Workspace

SIMILAR_CHUNKS = 40
RECENT_EDITS = 6
_IMPORTS_REACH = 3000
_NAMES_BEFORE, _NAMES_AFTER = 1500, 200
_CELL_CHARACTERS = 1200


def definitions(snapshot: Snapshot, offset: int, workspace: Workspace, remote: bool) -> list[Chunk]:
    """What the names near the cursor stand for, the nearest first, and then the imported ones."""
    vicinity = vicinity_of(snapshot, offset)
    before = IDENTIFIER.findall(vicinity.before[-_NAMES_BEFORE:])
    after = IDENTIFIER.findall(vicinity.after[:_NAMES_AFTER])
    names = dict.fromkeys([*reversed(before), *after, *_imported_names(snapshot)])
    return workspace.search.definitions(snapshot, names, remote=remote)


def similar_code(
    snapshot: Snapshot, offset: int, workspace: Workspace, remote: bool
) -> list[Chunk]:
    return workspace.search.similar(snapshot, offset, limit=SIMILAR_CHUNKS, remote=remote)


def recent_edits(
    snapshot: Snapshot, window: Span, workspace: Workspace, remote: bool
) -> Iterator[Chunk]:
    """The lines that the user just changed outside `window`. What they removed stays out."""
    for document, edit in workspace.recent_edits(RECENT_EDITS, snapshot, remote=remote):
        in_window = document.uri == snapshot.uri and window.start <= edit.span.start <= window.end
        if not in_window and (lines := unix_lines(edit.span.of(document.text)).rstrip()):
            yield workspace.quotes.chunk_of(document, lines + "\n")


def other_cells(snapshot: Snapshot, workspace: Workspace, remote: bool) -> list[Chunk]:
    """A notebook's cells above this one, the nearest first, and then the next one."""
    above, below = workspace.cells_around(snapshot, remote=remote)
    return [
        workspace.quotes.chunk_of(cell, unix_lines(cell.text[-_CELL_CHARACTERS:]).rstrip() + "\n")
        for cell in (*reversed(above), *below[:1])
        if cell.text.strip()
    ]


def _imported_names(snapshot: Snapshot) -> list[str]:
    head = snapshot.text[:_IMPORTS_REACH]
    imports = outline_of(language_of(snapshot), head).imports
    return [name for span in imports for name in IDENTIFIER.findall(span.of(head))]
