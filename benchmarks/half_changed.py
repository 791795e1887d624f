"""Counts the ghost text that is offered in half-changed lines of real commits, and how it fares.

Each line differs from its successor in two to four places. The first is changed, and the user
pauses there. An offer is right if every character of it brings the line nearer to its successor.
"""

import argparse
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

from rapidfuzz.distance import Indel

from benchmarks import product
from benchmarks.client import AUTOMATIC, COMMAND, Client
from benchmarks.machine import hardware
from benchmarks.markdown import table
from benchmarks.next_edit.commits import LANGUAGES, cases
from lsp_llm.evaluation.typist import PAUSE_SECONDS
from lsp_llm.text.diff import differences
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import split_lines

PLACES = range(2, 5)
LEAST_LIKENESS = 0.5
FILES_FOR_A_LINE = 8
HEADER = ("lines", "offers", "right", "finish the line", "wrong in 100 lines")
_TOKEN = re.compile(r"\w+|\s+|.")


@dataclass(frozen=True)
class ChangedLine:
    path: str
    text: str
    """The file before the commit."""
    start: int
    old: str
    new: str
    first_place: Edit
    """Its offset counts from the line's start."""

    def with_offer(self, typed: str, offer: str) -> str:
        return Edit(self.first_place.start, self.first_place.old, typed + offer).applied_to(
            self.old
        )

    def is_right(self, typed: str, offer: str) -> bool:
        before, after = (Indel.distance(self.with_offer(typed, o), self.new) for o in ("", offer))
        return before - after == len(offer)


def changed_lines(repository: Path, count: int) -> list[ChangedLine]:
    """At most one from a commit, since its others are often the same change."""
    firsts = (
        next(_lines_of(path, old, case.after[path]), None)
        for case in cases(repository, FILES_FOR_A_LINE * count, several_files=False)
        for path, old in case.before.items()
    )
    return list(islice(filter(None, firsts), count))


def _lines_of(path: str, before: str, after: str) -> Iterator[ChangedLine]:
    olds, news = split_lines(before), split_lines(after)
    starts = list(accumulate(map(len, olds), initial=0))
    for gone, come in differences(olds, news):
        if gone.end - gone.start != come.end - come.start:
            continue
        for one, other in zip(range(*gone), range(*come), strict=True):
            old, new = olds[one].rstrip(), news[other].rstrip()
            places = _places(old, new)
            is_alike = Indel.normalized_similarity(old.strip(), new.strip()) >= LEAST_LIKENESS
            if len(places) in PLACES and is_alike and (places[0].old + places[0].new).strip():
                yield ChangedLine(path, before, starts[one], old, new, places[0])


def _places(old: str, new: str) -> list[Edit]:
    olds, news = _TOKEN.findall(old), _TOKEN.findall(new)
    return [
        Edit(len("".join(olds[:start])), "".join(olds[start:end]), "".join(news[slice(*come)]))
        for (start, end), come in differences(olds, news)
    ]


def offer_in(editor: Client, file: Path, line: ChangedLine, typed: str) -> str:
    """What is on the screen at the end of a pause, once the place is cleared and `typed` is in."""
    uri = editor.open(file, line.text, LANGUAGES[file.suffix])
    start = line.start + line.first_place.start
    editor.edit(uri, start, start + len(line.first_place.old), "")
    editor.edit(uri, start, start, typed)
    editor.inline(uri, start + len(typed), AUTOMATIC)
    time.sleep(PAUSE_SECONDS)
    items = editor.inline(uri, start + len(typed), AUTOMATIC)
    editor.close_document(uri)
    return str(items[0]["insertText"]) if items else ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.half_changed", description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="paths of Git repositories")
    parser.add_argument("--lines", type=int, default=35, help="from each")
    parser.add_argument("--model", default=product.MODEL)
    parser.add_argument("--server", help="the path of another lsp-llm, to compare with")
    parser.add_argument(
        "--typed", type=float, default=1, help="the share of the first place that is typed"
    )
    options = parser.parse_args()
    lines = [each for path in options.repositories for each in changed_lines(path, options.lines)]
    offers = right = finishing = 0
    with product.started((options.server,) if options.server else COMMAND) as (editor, home):
        editor.initialize(options={"completion": {"model": str(product.pull(options.model))}})
        editor.request("lsp-llm/generate", {"prompt": "import", "max_tokens": 1})
        for line in lines:
            place = line.first_place
            typed = place.new[: round(options.typed * len(place.new))]
            if offer := offer_in(editor, home / line.path, line, typed):
                is_right = line.is_right(typed, offer)
                offers, right = offers + 1, right + is_right
                finishing += line.with_offer(typed, offer) == line.new
                marked = line.with_offer(typed, f"«{offer}»").strip()
                print("right" if is_right else "wrong", repr(marked), "for", repr(line.new.strip()))
    wrong = f"{100 * (offers - right) / max(len(lines), 1):.1f}"
    title = f"Half-changed lines, {options.model}, {hardware()}"
    print(table(title, HEADER, [(len(lines), offers, right, finishing, wrong)]))


if __name__ == "__main__":
    main()
