"""Choosing what the model reads when the cursor arrives somewhere."""

from collections.abc import Iterable, Sequence

from lsp_llm.config.settings import FEWEST_CONTEXT_TOKENS, MOST_CONTEXT_TOKENS
from lsp_llm.context import sources
from lsp_llm.context.window import Window, anchor_offset, suffix_at
from lsp_llm.engine.protocol import Anchor, Excerpt, ModelInfo
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines
from lsp_llm.text.tokens import characters_in
from lsp_llm.workspace.workspace import Chunk, Workspace

TOKENS_PER_CORE = 400
GROWN_TOKENS_PER_CORE = 1000
MOST_GROWN_TOKENS = 8000
ROOM_TO_TYPE = 2048
"""Of a large context, the tokens that are left for what is typed and suggested."""
SHORT_CHARACTERS = 300
# Shares of the prompt. `benchmarks.context` weighs each source again.
SUFFIX_SHARE = 0.2
EXCERPT_SHARE = 0.3
EDITS_SHARE_OF_EXCERPTS = 0.5
DEFINITIONS_SHARE_OF_EXCERPTS = 0.6
OWN_REFERENCE_CHARACTERS = 12_000
REFERENCE_PIECE = 4000


def default_tokens(model: ModelInfo) -> int:
    """As much as the machine reads in a few seconds. A longer prompt slows every key, too."""
    if model.device != "CPU":
        return MOST_CONTEXT_TOKENS
    return min(max(TOKENS_PER_CORE * model.threads, FEWEST_CONTEXT_TOKENS), MOST_CONTEXT_TOKENS)


def grown_tokens(model: ModelInfo) -> int:
    """As much as is read in a long pause, and still leaves a key quick."""
    if model.device != "CPU":
        return MOST_GROWN_TOKENS
    return min(GROWN_TOKENS_PER_CORE * model.threads, MOST_GROWN_TOKENS)


def short_window(
    snapshot: Snapshot,
    offset: int,
    workspace: Workspace,
    model: ModelInfo,
    characters: int = SHORT_CHARACTERS,
) -> Window:
    """A few lines that are quick to read, to answer from until the full window is ready."""
    suffix_size = characters // 3 if model.fim else 0
    start = _window_start(snapshot.text, offset, characters - suffix_size)
    references = _own_references(snapshot.text, offset, REFERENCE_PIECE)
    return _window(snapshot, offset, workspace, start, suffix_size, (), references, is_full=False)


def full_window(
    snapshot: Snapshot, offset: int, workspace: Workspace, model: ModelInfo, tokens: int
) -> Window:
    """The full context: the lines around the cursor, and excerpts from elsewhere."""
    text = snapshot.text
    budget = characters_in(min(tokens, max(model.n_ctx // 2, model.n_ctx - ROOM_TO_TYPE)))
    suffix_size = int(budget * SUFFIX_SHARE)
    suffix = suffix_at(text, offset, suffix_size)
    room = max(int(budget * EXCERPT_SHARE), budget - len(suffix) - offset)
    near = Span(max(offset - budget + len(suffix) + room, 0), offset + suffix_size)
    nearby = unix_lines(near.of(text))

    def unseen(chunks: Iterable[Chunk]) -> list[Chunk]:
        return [chunk for chunk in chunks if chunk.text.strip() not in nearby]

    cells = sources.other_cells(snapshot, workspace, model.remote)
    edits = list(sources.recent_edits(snapshot, near, workspace, model.remote))
    definitions = sources.definitions(snapshot, offset, workspace, model.remote)
    definitions = [each for each in definitions if each.text.partition("\n")[0] not in nearby]
    similar = unseen(sources.similar_code(snapshot, offset, workspace, model.remote))
    chosen: list[Chunk] = []
    for chunks, share in (
        (cells, 1.0),
        (edits, EDITS_SHARE_OF_EXCERPTS),
        (definitions, DEFINITIONS_SHARE_OF_EXCERPTS),
        (similar, 1.0),
    ):
        chosen += _that_fit(chunks, min(room - _size(chosen), int(room * share)))
    chosen.reverse()  # The best goes nearest.

    start = _window_start(text, offset, budget - len(suffix) - _size(chosen))
    if not model.fim:
        suffix_size = 0
        if suffix.strip():
            chosen.append(workspace.quotes.chunk_of(snapshot, suffix))
    references = _own_references(text, offset, OWN_REFERENCE_CHARACTERS)
    references += tuple(chunk.text for chunk in (*cells, *definitions, *similar))
    return _window(
        snapshot, offset, workspace, start, suffix_size, chosen, references, is_full=True
    )


def _size(chunks: Iterable[Chunk]) -> int:
    return sum(len(chunk.text) for chunk in chunks)


def _that_fit(chunks: Iterable[Chunk], room: int) -> list[Chunk]:
    fitting = []
    for chunk in chunks:
        if len(chunk.text) <= room:
            fitting.append(chunk)
            room -= len(chunk.text)
    return fitting


def _window(
    snapshot: Snapshot,
    offset: int,
    workspace: Workspace,
    start: int,
    suffix_size: int,
    chunks: Sequence[Chunk],
    references: tuple[str, ...],
    *,
    is_full: bool,
) -> Window:
    text = snapshot.text
    split = max(anchor_offset(text, offset), start)
    project, path = workspace.locate(snapshot)
    prefix, suffix = unix_lines(text[start:split]), suffix_at(text, offset, suffix_size)
    excerpts: list[Excerpt] = []
    for chunk in chunks:
        if excerpts and excerpts[-1].path == chunk.path:
            excerpts.append(Excerpt(chunk.path, f"{excerpts.pop().text}\n{chunk.text}"))
        else:
            excerpts.append(Excerpt(chunk.path, chunk.text))
    anchor = Anchor(project, path, prefix, suffix, tuple(excerpts))
    typed = unix_lines(text[split:offset])
    stamp = workspace.quotes.stamp(snapshot, chunks) if is_full else None
    return Window(snapshot.uri, start, offset, anchor, typed, references, suffix_size, stamp)


def _window_start(text: str, offset: int, size: int) -> int:
    """At most `size` before the cursor, and at the start of a line if one is near."""
    if offset <= size:
        return 0
    line_end = text.find("\n", offset - size, offset - size // 2)
    return line_end + 1 if line_end >= 0 else offset - size


def _own_references(text: str, offset: int, reach: int) -> tuple[str, ...]:
    """The document on both sides of the cursor, in pieces that are quick to tokenize."""
    sides = (
        text[max(offset - reach, 0) : anchor_offset(text, offset)],
        text[offset : offset + reach],
    )
    return tuple(
        unix_lines(side[start : start + REFERENCE_PIECE])
        for side in sides
        for start in range(0, len(side), REFERENCE_PIECE)
    )
