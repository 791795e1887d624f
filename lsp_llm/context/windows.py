"""Choosing what the model reads when the cursor arrives somewhere."""

from lsp_llm.config.settings import FEWEST_CONTEXT_TOKENS, MOST_CONTEXT_TOKENS
from lsp_llm.context.site import Site, anchor_offset, suffix_at
from lsp_llm.engine.protocol import Anchor, Excerpt, ModelInfo
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines
from lsp_llm.workspace.workspace import Workspace

CHARACTERS_PER_TOKEN = 3.3
TOKENS_PER_CORE = 300
NARROW_CHARACTERS = 300
SUFFIX_SHARE = 0.2
EXCERPT_SHARE = 0.3
SIMILAR_CHUNKS = 40
OWN_REFERENCE_CHARACTERS = 12_000
REFERENCE_PIECE = 4000


def default_tokens(model: ModelInfo) -> int:
    """As much as the machine reads in a few seconds. A longer prompt slows every key, too."""
    if model.remote or model.device != "CPU":
        return MOST_CONTEXT_TOKENS
    return min(max(TOKENS_PER_CORE * model.threads, FEWEST_CONTEXT_TOKENS), MOST_CONTEXT_TOKENS)


def narrow_site(snapshot: Snapshot, offset: int, workspace: Workspace, model: ModelInfo) -> Site:
    """A few lines that are quick to read, to answer from until the wide site is ready."""
    suffix_size = NARROW_CHARACTERS // 3 if model.fim else 0
    start = _window_start(snapshot.text, offset, NARROW_CHARACTERS - suffix_size)
    references = _own_references(snapshot.text, offset, REFERENCE_PIECE)
    return _site(snapshot, offset, workspace, start, suffix_size, (), references, wide=False)


def wide_site(
    snapshot: Snapshot, offset: int, workspace: Workspace, model: ModelInfo, tokens: int
) -> Site:
    text = snapshot.text
    budget = int(min(tokens, model.n_ctx // 2) * CHARACTERS_PER_TOKEN)
    suffix_size = int(budget * SUFFIX_SHARE)
    suffix = suffix_at(text, offset, suffix_size)
    nearby = unix_lines(text[max(offset - budget, 0) : offset + suffix_size])
    similar = workspace.similar(snapshot, offset, limit=SIMILAR_CHUNKS)
    similar = [chunk for chunk in similar if chunk.text.strip() not in nearby]

    room = max(int(budget * EXCERPT_SHARE), budget - len(suffix) - offset)
    excerpts: list[Excerpt] = []
    for chunk in similar:
        if len(chunk.text) <= room:
            excerpts.insert(0, Excerpt(chunk.path, chunk.text))  # The best goes nearest.
            room -= len(chunk.text)
    used = len(suffix) + sum(len(excerpt.text) for excerpt in excerpts)
    start = _window_start(text, offset, budget - used)
    if not model.fim:
        suffix_size = 0
        if suffix.strip():
            excerpts.append(Excerpt(workspace.locate(snapshot)[1], suffix))

    references = _own_references(text, offset, OWN_REFERENCE_CHARACTERS)
    references += tuple(chunk.text for chunk in similar)
    return _site(
        snapshot, offset, workspace, start, suffix_size, tuple(excerpts), references, wide=True
    )


def _site(
    snapshot: Snapshot,
    offset: int,
    workspace: Workspace,
    start: int,
    suffix_size: int,
    excerpts: tuple[Excerpt, ...],
    references: tuple[str, ...],
    *,
    wide: bool,
) -> Site:
    text = snapshot.text
    split = max(anchor_offset(text, offset), start)
    project, path = workspace.locate(snapshot)
    prefix, suffix = unix_lines(text[start:split]), suffix_at(text, offset, suffix_size)
    anchor = Anchor(project, path, prefix, suffix, excerpts)
    typed = unix_lines(text[split:offset])
    return Site(snapshot.uri, start, offset, anchor, typed, references, suffix_size, wide)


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
