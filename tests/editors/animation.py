"""Turns captures of a terminal into an animated SVG."""

from dataclasses import dataclass
from html import escape

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 20, 12
COLOR, BACKGROUND, CAPTION_COLOR = "#e0e2ea", "#14161b", "#fce094"
FONT = "15px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace"


@dataclass(frozen=True)
class Frame:
    seconds: float
    rows: list
    cursor: tuple[int, int]
    caption: str


def animation(frames, columns, seconds, title):
    """The SVG: each piece once, with the times at which it shows. A still shows the last frame."""
    pieces = [list(_pieces(frame)) for frame in frames]
    body = []
    for piece in dict.fromkeys(piece for shown in pieces for piece in shown):
        times, values = [], []
        for frame, shown in zip(frames, pieces, strict=True):
            if [value := "visible" if piece in shown else "hidden"] != values[-1:]:
                times.append(f"{(frame.seconds - frames[0].seconds) / seconds:.4f}")
                values.append(value)
        body.append(
            f'<g visibility="{values[-1]}">{piece}<animate attributeName="visibility" '
            f'dur="{seconds:.1f}s" repeatCount="indefinite" calcMode="discrete" '
            f'keyTimes="{";".join(times)}" values="{";".join(values)}"/></g>\n'
        )
    width = columns * CELL_WIDTH + 2 * MARGIN
    height = (len(frames[0].rows) + 1) * CELL_HEIGHT + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{-MARGIN} {-MARGIN} {width} {height}" fill="{COLOR}" style="font:{FONT}">\n'
        f"<title>{escape(title)}</title>\n<style>text{{white-space:pre}}</style>\n"
        f'<rect x="{-MARGIN}" y="{-MARGIN}" width="{width}" height="{height}" rx="6" '
        f'fill="{BACKGROUND}"/>\n{"".join(body)}</svg>\n'
    )


def _pieces(frame):
    for row, runs in enumerate(frame.rows):
        column, drawn = 0, ""
        for run in runs:
            if run.background not in (None, BACKGROUND):
                drawn += _box(column, row, len(run.text) * CELL_WIDTH, run.background)
            drawn += _text(column, row, run.text, run.color, bold=run.bold, struck=run.struck)
            column += len(run.text)
        if drawn:
            yield drawn
    yield _box(*frame.cursor, 2, COLOR)
    yield _text(0, len(frame.rows), frame.caption, CAPTION_COLOR)


def _box(column, row, width, color):
    return (
        f'<rect x="{column * CELL_WIDTH}" y="{row * CELL_HEIGHT}" width="{width}" '
        f'height="{CELL_HEIGHT}" fill="{color}"/>'
    )


def _text(column, row, text, color, *, bold=False, struck=False):
    if not (words := text.strip()):
        return ""
    x, y = (column + text.index(words)) * CELL_WIDTH, row * CELL_HEIGHT + 15
    style = f' fill="{color}"' if color not in (None, COLOR) else ""
    style += ' font-weight="bold"' * bold + ' text-decoration="line-through"' * struck
    width = len(words) * CELL_WIDTH
    return f'<text x="{x}" y="{y}" textLength="{width}"{style}>{escape(words)}</text>'
