"""An answer as highlighted Markdown that grows while the model writes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import Segment

from lsp_llm.cli.terminal import harmless
from lsp_llm.text.markdown import scan

# With HTML on, `List<int>` would vanish.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Block:
    def __init__(self, text: str, *, only_tail: bool = False) -> None:
        self._text = text
        self._only_tail = only_tail

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        markdown = Markdown("", hyperlinks=False)
        markdown.parsed = _PARSER.parse(self._text)
        lines = console.render_lines(markdown, options.update(height=None), pad=False)
        # What has scrolled off the screen cannot be drawn again.
        for line in lines[2 - console.height :] if self._only_tail else lines:
            # Only now, because Markdown decodes `%1B` in a link.
            yield from (Segment(harmless(part.text), part.style) for part in line)
            yield Segment.line()


@contextmanager
def highlighted_answer() -> Iterator[Callable[[str], None]]:
    """Finished blocks are printed once. Only the last one is redrawn."""
    console = Console()
    pending = ""

    def growing() -> _Block:
        return _Block(pending, only_tail=True)

    def show(piece: str) -> None:
        nonlocal pending
        pending += harmless(piece)
        if cut := _last_block_start(pending):
            finished, pending = pending[:cut], pending[cut:]
            live.refresh()
            console.print(_Block(finished))
            console.print()

    try:
        with Live(console=console, get_renderable=growing, transient=True) as live:
            yield show
    finally:
        console.print(_Block(pending))


def _last_block_start(text: str) -> int:
    starts = (
        line.start
        for above, line in pairwise(scan(text))
        if not (above.in_code or above.text.strip() or line.text[0].isspace())
    )
    return max(starts, default=0)
