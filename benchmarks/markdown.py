"""Tables for the benchmarks' reports."""

from collections.abc import Iterable, Sequence


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A titled Markdown table, or nothing if there are no rows."""
    if not (body := list(rows)):
        return ""
    lines = [" | ".join(map(str, row)) for row in (header, ["---"] * len(header), *body)]
    return f"### {title}\n\n" + "".join(f"| {line} |\n" for line in lines) + "\n"


def verdict(reached: bool) -> str:
    return "yes" if reached else "**no**"
