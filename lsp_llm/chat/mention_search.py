"""Completes a mention: the files and definitions whose names are like what follows the `@`."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lsp_llm.chat.mentions import spelled
from lsp_llm.context.files import Files
from lsp_llm.files.paths import real_path
from lsp_llm.text.chat_header import SUFFIX
from lsp_llm.text.markdown import closing_fence
from lsp_llm.text.strings import line_start

MOST_OFFERS = 30
_SECONDS_TO_INDEX = 1.0
_LONGEST_QUERY = 200
_SCATTERED = 4
"""The rank of a name that has the query's letters only here and there."""
_BEGUN = re.compile(r'(?<![^\s(])@(?:"[^"]*|[^\s"]*)\Z')


@dataclass(frozen=True)
class Offer:
    """One way to finish a mention."""

    label: str
    detail: str
    insert: str
    """The whole mention, with its `@`."""
    kind: Literal["file", "symbol"]


def begun_mention(text: str, offset: int) -> str:
    """The mention that is being typed at `offset`, with its `@`. Empty if there is none."""
    found = _BEGUN.search(text, max(line_start(text, offset), offset - _LONGEST_QUERY), offset)
    return found[0] if found and not closing_fence(text[:offset]) else ""


def offers(query: str, files: Files) -> list[Offer]:
    """The best first. It may wait for the index, so call it off the event loop."""
    files.workspace.wait_until_indexed(0 if files.workspace.has_scanned else _SECONDS_TO_INDEX)
    query = query.removeprefix("@").removeprefix('"')[:_LONGEST_QUERY].lower()
    best = heapq.nsmallest(MOST_OFFERS, _matches(query, files))
    close = [match for match in best if match[0] != _SCATTERED]
    return [_offer(path, symbol, files) for *_, path, symbol in close or best]


def _matches(query: str, files: Files) -> Iterator[tuple[int, bool, bool, int, str, str]]:
    """For each match, what to sort by. It ends with the path, and the symbol if it is one."""
    scattered = re.compile("".join(f"[^{each}]*{each}" for each in map(re.escape, query)))
    roots = [real_path(root) for root in files.roots]
    opened = {str(real_path(each.path)) for each in files.open_documents if each.path}

    def rank(name: str, whole: str) -> int | None:
        name, whole = name.lower(), whole.lower()
        if not scattered.match(whole):
            return None
        is_it = bool(query) and query in (name, name.partition(".")[0], whole)
        ways = is_it, name.startswith(query), query in name, query in whole
        return ways.index(True) if any(ways) else _SCATTERED

    for source, symbols in files.workspace.search.indexed():
        path, closed = source.path, source.key not in opened
        if path.endswith(SUFFIX) or not (
            closed or any(map(Path(source.key).is_relative_to, roots))
        ):
            continue
        if (found := rank(path.rpartition("/")[2], path)) is not None:
            yield found, closed, False, len(path), path, ""
        for name in symbols if query else ():
            if (found := rank(name, f"{path}#{name}" if "#" in query else name)) is not None:
                yield found, closed, True, len(name), path, name


def _offer(path: str, symbol: str, files: Files) -> Offer:
    if not symbol:
        return Offer(path.rpartition("/")[2], path, spelled(path), "file")
    is_unique = len(files.workspace.search.files_defining(symbol)) == 1
    return Offer(symbol, path, spelled(symbol if is_unique else f"{path}#{symbol}"), "symbol")
