"""Types up to a dot in real projects, beside a real type checker, and looks at the name suggested.

A name is invented if the checker, asked afterwards, does not list it there. Places where it lists
nothing, and assignments that create a member, are left out.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Iterator

from benchmarks import product, projects
from benchmarks.checker import CHECKERS
from benchmarks.client import AUTOMATIC, INVOKED
from benchmarks.machine import hardware
from benchmarks.markdown import table
from benchmarks.next_edit.planted import TSCONFIG
from benchmarks.next_edit.served import Served, served
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.edit import Edit

SECONDS_TO_ARRIVE, SECONDS_A_KEY, SECONDS_TO_LOOK = 4.0, 0.15, 1.0
_ACCESS = re.compile(r"(?m)^[ \t]+.*?\b([A-Za-z_]\w*\.)([A-Za-z_]\w*)(?!\w| *=[^=]).*$")


def places(sources: dict[str, str], seed: str) -> Iterator[tuple[str, re.Match[str]]]:
    """At most one in a file. The rest of its line is cut, so brackets before it must be closed."""
    chance = random.Random(seed)
    for path in chance.sample(sorted(sources), len(sources)):
        code = Code(language_of(path), sources[path])
        found = [
            each
            for each in _ACCESS.finditer(code.text)
            if code.role_at(each.start(2)) == "code"
            and all(each[0].count(a) == each[0].count(b) for a, b in ("()", "[]", "{}"))
            and not each[0].endswith((":", ","))
        ]
        if found:
            yield path, chance.choice(found)


def look(system: Served, path: str, place: re.Match[str]) -> Counter[str]:
    """Types the receiver and the dot, waits, and then asks."""
    editor, start, line = system.editor, place.start(1), place[0]
    before = line[: start - place.start()]
    unclosed = re.sub(r"[^][(){}]", "", before)
    while (shorter := re.sub(r"\(\)|\[\]|\{\}", "", unclosed)) != unclosed:
        unclosed = shorter
    closers = unclosed[::-1].translate(str.maketrans("([{", ")]}"))
    cut = Edit(start, line[len(before) :], closers)
    system.edit(path, cut)
    uri = system.opened(path)
    editor.notify("lsp-llm/cursor", editor.at(uri, start))
    time.sleep(SECONDS_TO_ARRIVE)
    for at, key in enumerate(place[1], start):
        system.edit(path, Edit(at, "", key))
        editor.inline(uri, at + 1, AUTOMATIC)
        time.sleep(SECONDS_A_KEY)
    time.sleep(SECONDS_TO_LOOK)
    cursor, counts = place.start(2), Counter()
    shown = {
        how: editor.inline(uri, cursor, kind)
        for how, kind in (("unasked", AUTOMATIC), ("asked", INVOKED))
    }
    listed = editor.checker.request("textDocument/completion", editor.at(uri, cursor)) or {}
    names = {each["label"].rstrip("?") for each in listed.get("items", ()) if each.get("kind") != 1}
    system.edit(path, Edit(start, place[1] + closers, cut.old))
    for how, items in shown.items() if place[2] in names else ():
        name = re.match(r"(\w*)( *=[^=])?", items[0]["insertText"]) if items else None
        counts[f"{how} places"] += 1
        if name and name[1] and (name[1] in names or not name[2]):
            counts[f"{how} shown"] += 1
            counts[f"{how} right"] += name[1] == place[2]
            counts[f"{how} invented"] += name[1] not in names
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.members", description=__doc__)
    parser.add_argument("--set", choices=projects.SETS, default="report")
    parser.add_argument("--places", type=int, default=20, help="in each project")
    parser.add_argument("--model", default=product.MODEL)
    options, rows = parser.parse_args(), []
    for relays in (True, False):
        counts: Counter[str] = Counter()
        with served(options.model, relays=relays) as system:
            for project in (
                each for each in projects.SETS[options.set] if each.language in CHECKERS
            ):
                sources = projects.sources(project)
                system.enter(sources | {"tsconfig.json": TSCONFIG}, CHECKERS[project.language])
                for path, place in list(places(sources, project.name))[: options.places]:
                    counts += look(system, path, place)
        for how in ("unasked", "asked"):
            figures = (counts[f"{how} {what}"] for what in ("places", "shown", "right", "invented"))
            rows.append(("with the relay" if relays else "without", how, *figures))
    header = "lsp-llm", "suggestion", "places", "shown", "right", "invented"
    print(table(f"Members, {options.set} set, {options.model}, {hardware()}", header, rows))


if __name__ == "__main__":
    main()
