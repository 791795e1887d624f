"""Plants renames and changed signatures in real projects, and takes every proposal.

A case is clean if the type checker then has no error that it did not have before, in any file that
mentions the name. Only changes that break something count. A placeholder is left as it comes.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks import projects
from benchmarks.checker import CHECKERS
from benchmarks.machine import hardware
from benchmarks.markdown import table
from benchmarks.next_edit.replay import keys
from benchmarks.next_edit.served import Served, served
from lsp_llm.evaluation.proposed_edit import ProposedEdit
from lsp_llm.syntax import calls
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.definitions import outside_functions
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import outline_of
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span

KINDS = "rename", "add a parameter", "drop a parameter"
MOST_PROPOSALS, MOST_FILES = 80, 12
SECONDS_AT_THE_NAME = 1.0
TSCONFIG = '{"compilerOptions": {"strict": true, "target": "es2020", "moduleResolution": "node"}}'


@dataclass(frozen=True)
class Planted:
    kind: str
    path: str
    name: str
    named_at: int
    edit: Edit


def plants(sources: dict[str, str], kind: str) -> Iterator[Planted]:
    """At every function, method and class whose name stands somewhere else too."""
    mentions = Counter(word for text in sources.values() for word in re.findall(r"\w+", text))
    for path, text in sources.items():
        code = Code(language_of(path), text)
        for each in outside_functions(outline_of(code.language, text).definitions):
            places = code.find(each.name, each.span)
            if places and mentions[each.name] > 1 and not each.name.startswith(("__", "construc")):
                at = next((p for p in places if text[p - 1] not in "@."), places[0])
                if edit := _edit(code, kind, each.name, at):
                    yield Planted(kind, path, each.name, at, edit)


def _edit(code: Code, kind: str, name: str, at: int) -> Edit | None:
    if kind == "rename":
        return Edit(at, name, f"{name}Anew" if name != name.lower() else f"{name}_anew")
    opening = at + len(name)
    signature = calls.signature_in(code, Span(opening, opening + 1))
    listed = (node := code.node_at(opening)) and node.type == "(" and node.parent
    if not (signature and listed) or re.search(r"\*|\.\.\.|[/?#]", code.text_of(listed)):
        return None
    items = listed.named_children
    if any(each.optional for each in signature.parameters):
        return None
    if kind == "add a parameter":
        new = "attempts: int" if code.language.name == "python" else "attempts: number"
        return Edit(items[-1].end_byte, "", f", {new}") if items else Edit(opening + 1, "", new)
    if not signature.parameters:
        return None
    start = items[-2].end_byte if items[1:] else opening + 1
    end = items[-1].end_byte if items[1:] else listed.end_byte - 1
    return Edit(start, code.text[start:end], "")


def outcome(system: Served, sources: dict[str, str], language: str, planted: Planted) -> str:
    """ "clean", "harmless", or "broken" with the errors. The user has only the one file open."""
    concerned = [path for path, text in sources.items() if re.search(rf"\b{planted.name}\b", text)]
    before = _errors(system, sources, language, concerned, planted)
    broken = sources | {planted.path: planted.edit.applied_to(sources[planted.path])}
    if (
        len(concerned) > MOST_FILES
        or not _errors(system, broken, language, concerned, planted) - before
    ):
        return "harmless"
    system.enter(sources | {"tsconfig.json": TSCONFIG}, CHECKERS[language])
    editor, uri = system.editor, system.opened(planted.path)
    editor.notify("lsp-llm/cursor", editor.at(uri, planted.edit.start))
    time.sleep(SECONDS_AT_THE_NAME)
    texts = dict(broken)
    for key in keys(planted.edit):
        system.edit(planted.path, key)
    path, cursor = planted.path, planted.edit.new_end
    for _ in range(MOST_PROPOSALS):
        # A proposal may come late, when the checker has reported.
        if not (proposal := system.ask(path, cursor) or _after_the_checker(system, path, cursor)):
            break
        path, edit, cursor = proposal.path, proposal.edit, proposal.edit.new_end
        if edit.old or edit.new:
            texts[path] = edit.applied_to(texts[path])
            system.edit(path, edit)
    changed = [path for path in texts if texts[path] != sources[path]]
    new = (
        _errors(system, texts, language, list(dict.fromkeys(concerned + changed)), planted) - before
    )
    return f"broken {sorted(new, key=str)}" if new else "clean"


def _after_the_checker(system: Served, path: str, cursor: int) -> ProposedEdit | None:
    system.editor.checker.settle()
    return system.ask(path, cursor)


def _errors(
    system: Served, sources: dict[str, str], language: str, paths: list[str], planted: Planted
) -> Counter[tuple[str, object]]:
    """A dropped parameter's uses in its own function are for the user to rewrite."""
    system.enter(sources | {"tsconfig.json": TSCONFIG}, CHECKERS[language])
    checker, dropped = system.editor.checker, re.findall(r"\w+", planted.edit.old)[:1]
    names = {checker.open(system.root / p, sources[p], language): p for p in paths[:MOST_FILES]}
    checker.settle()
    return Counter(
        (names[uri], each.get("code"))
        for uri in names
        for each in checker.errors.get(uri, ())
        if not (
            planted.kind == "drop a parameter"
            and names[uri] == planted.path
            and _quotes(each, dropped)
        )
    )


def _quotes(error: dict, names: list[str]) -> bool:
    return any(re.search(rf"""["']{name}["']""", error["message"]) for name in names)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.next_edit.planted", description=__doc__
    )
    parser.add_argument("--set", choices=projects.SETS, default="report")
    parser.add_argument("--cases", type=int, default=5, help="of each kind, in each project")
    parser.add_argument("--seed", type=int, default=1, help="another one plants other changes")
    parser.add_argument("--model", help="a preset or a file; without it, no model is loaded")
    options, rows = parser.parse_args(), []
    with served(options.model, relays=True) as system:
        for language in ("python", "typescript"):
            chosen = [each for each in projects.SETS[options.set] if each.language == language]
            for kind in KINDS:
                outcomes = [o for p in chosen for o in _run(system, p, kind, options)]
                rows.append((language, kind, len(outcomes), outcomes.count("clean")))
    rows.append(("all", "", *(sum(row[column] for row in rows) for column in (2, 3))))
    title = f"Planted changes, {options.set} set, {options.model or 'no model'}, {hardware()}"
    print(table(title, ("language", "change", "cases", "clean"), rows))


def _run(
    system: Served, project: projects.Project, kind: str, options: argparse.Namespace
) -> Iterator[str]:
    sources, count = projects.sources(project), options.cases
    candidates = list(plants(sources, kind))
    random.Random(f"{project.name} {options.seed}").shuffle(candidates)
    for planted in candidates:
        if count and (result := outcome(system, sources, project.language, planted)) != "harmless":
            count -= 1
            print(f"{result}: {kind} of {planted.name} in {Path(planted.path)}", flush=True)
            yield result


if __name__ == "__main__":
    main()
