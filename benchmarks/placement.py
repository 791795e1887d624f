"""Where answers land: `python -m benchmarks.placement flask mobx mux json`, with paths of clones.

Each edit is what one real commit did to one function. It is answered in each shape that models
use, with no model. It lands exactly if the file is then as committed and nothing was doubted, and
wrongly if the file is otherwise and nothing was doubted. A shape that does not suit an edit, as a
class does not suit a function, takes the next one.
"""

import argparse
import difflib
import random
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from pathlib import Path, PurePosixPath

from benchmarks.markdown import table, verdict
from benchmarks.next_edit.commits import Case, cases
from lsp_llm.edit.actions import resolve
from lsp_llm.edit.actions.rewriting import REWRITE
from lsp_llm.edit.target import Target
from lsp_llm.errors import UserError
from lsp_llm.evaluation.places import changes
from lsp_llm.syntax.definitions import outside_functions
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import outline
from lsp_llm.text.lines import indentation, whole_lines
from lsp_llm.text.markdown import fenced
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import shared_ends

OUTCOMES = ("exactly", "doubted, but exact", "doubted", "wrongly")
LEAST_EXACT, MOST_WRONG = 0.9, 0.01
MOST_LINES = 60
FILES_PER_EDIT = 8
"""Many files change outside any function, and some shapes suit only methods."""
PLACEHOLDERS = ("... rest unchanged", "existing code", "(el resto sigue igual)", "其余代码保持不变")
IMPORTS = {
    ".py": "import zoneinfo",
    ".js": 'import zone from "zoneinfo";',
    ".ts": 'import zone from "zoneinfo";',
    ".go": 'import "zoneinfo"',
    ".rs": "use zoneinfo::Zone;",
}


@dataclass(frozen=True)
class RealEdit:
    name: str
    before: Snapshot
    span: Span
    """The function's lines."""
    new: str
    class_heading: str

    @property
    def old(self) -> str:
        return self.span.of(self.before.text)

    @property
    def after(self) -> str:
        return self.before.text[: self.span.start] + self.new + self.before.text[self.span.end :]

    @property
    def changed(self) -> slice:
        """The new lines from the first change to the last, and on each side one that has a word."""
        old, new = self.old.split("\n"), self.new.split("\n")
        head, tail = shared_ends(old, new)
        worded = [at for at, line in enumerate(new) if re.search(r"\w", line)]
        start = max((at for at in worded if at < head), default=0)
        ends = (at + 1 for at in worded if at >= len(new) - tail)
        return slice(start, next(ends, len(new)))


@dataclass(frozen=True)
class Answer:
    text: str
    selection: Span | None = None
    added_import: str = ""


def edits_in(repositories: Iterable[Path], files: int) -> list[RealEdit]:
    """Repositories take turns, so any leading slice is mixed."""
    found = (map(edit_in, cases(each, files, several_files=False)) for each in repositories)
    return list(filter(None, chain.from_iterable(zip_longest(*(filter(None, e) for e in found)))))


def edit_in(case: Case) -> RealEdit | None:
    """The changes within one function, whatever they are."""
    [(path, text)] = case.before.items()
    before, made = Snapshot(path, text), changes(text, case.after[path])
    known = list(outside_functions(outline(before).definitions))
    functions = [each for each in known if each.kind == "function"]
    random.Random(case.commit).shuffle(functions)
    for function in functions:
        span = whole_lines(text, function.span)
        inside = [e for e in made if span.start <= e.start < span.end and e.old_end <= span.end + 1]
        after = text
        for edit in reversed(inside):
            after = edit.applied_to(after)
        new = after[span.start : span.end + len(after) - len(text)]
        is_sound = outline(replace(before, text=after)).errors <= outline(before).errors
        # Blank lines and comments that a commit puts above a function are not part of it.
        is_whole = new.strip() and whole_lines(new, Span(0, len(new))) == (0, len(new))
        if inside and is_sound and is_whole and new.count("\n") < MOST_LINES:
            around = [e for e in known if e.span.start < span.start and span.end <= e.span.end]
            body = around and around[-1].body
            heading = text[around[-1].span.start : body.start].rstrip() if body else ""
            return RealEdit(f"{case.commit[:9]}:{path}:{function.name}", before, span, new, heading)
    return None


def all_of_it(edit: RealEdit) -> Answer:
    return Answer(f"Here is the new code:\n\n{fenced(textwrap.dedent(edit.new))}\n\nThat is all.")


def in_its_class(edit: RealEdit) -> Answer | None:
    closer = "" if edit.before.uri.endswith(".py") else "\n}"
    text = f"{edit.class_heading}\n{edit.new}{closer}"
    return Answer(fenced(text)) if edit.class_heading else None


def whole_file(edit: RealEdit) -> Answer:
    return Answer(fenced(edit.after))


def with_an_import(edit: RealEdit) -> Answer:
    statement = IMPORTS[PurePosixPath(edit.before.uri).suffix]
    return Answer(fenced(f"{statement}\n\n{textwrap.dedent(edit.new)}"), added_import=statement)


def changed_lines(edit: RealEdit) -> Answer:
    return Answer(fenced(textwrap.dedent("\n".join(edit.new.split("\n")[edit.changed]))))


def stops_early(edit: RealEdit) -> Answer | None:
    lines = edit.new.split("\n")
    text = textwrap.dedent("\n".join(lines[: edit.changed.stop]))
    return Answer(fenced(text)) if edit.changed.stop < len(lines) else None


def placeholders(edit: RealEdit) -> Answer | None:
    """In place of the body's statements before and after those that change."""
    lines, changed = edit.new.split("\n"), edit.changed
    after = replace(edit.before, text=edit.after)
    inside = (e for e in outline(after).definitions if e.span.start >= edit.span.start)
    if not (body := next((each.body for each in inside), None)):
        return None
    first, last = (edit.after.count("\n", edit.span.start, offset) for offset in body)
    depth = indentation(lines[min(first, len(lines) - 1)])
    starts = [
        n
        for n, line in enumerate(lines)
        if first <= n and re.match(rf"{depth}(?!el|ex|fin)\w", line)
    ]
    start = max((n for n in starts if n <= changed.start), default=first)
    stop = min((n for n in starts if n >= changed.stop), default=last + 1)
    words = random.Random(edit.name).choice(PLACEHOLDERS)
    for hidden in (slice(stop, last + 1), slice(first, start)):
        if len(list(filter(str.strip, lines[hidden]))) > 1:
            lines[hidden] = [f"{depth}{language_of(after).comment[:2]} {words}"]
    text = "\n".join(lines)
    return Answer(fenced(textwrap.dedent(text))) if text != edit.new else None


def unified_diff(edit: RealEdit) -> Answer:
    old, new = (textwrap.dedent(each).split("\n") for each in (edit.old, edit.new))
    rows = difflib.unified_diff(old, new, edit.before.uri, edit.before.uri, lineterm="")
    return Answer(fenced("\n".join(rows), "diff"))


def search_and_replace(edit: RealEdit) -> Answer:
    old, new = (each.split("\n") for each in (edit.old, edit.new))
    start, stop = edit.changed.start, edit.changed.stop
    steps = "<<<<<<< SEARCH", *old[start : stop + len(old) - len(new)], "=======", *new[start:stop]
    return Answer(f"{edit.before.uri}\n" + fenced("\n".join([*steps, ">>>>>>> REPLACE"])))


def file_name_first(edit: RealEdit) -> Answer:
    return Answer(fenced(f"{edit.before.uri}\n{textwrap.dedent(edit.new)}"))


def first_line_not_indented(edit: RealEdit) -> Answer | None:
    return Answer(fenced(edit.new.lstrip())) if indentation(edit.new) else None


def part_of_a_line(edit: RealEdit) -> Answer | None:
    """The words that change are selected, and the answer has only what replaces them."""
    old, new = (re.findall(r"\S+|\s+", each) for each in (edit.old, edit.new))
    head, tail = shared_ends(old, new)
    was, now = ("".join(each[head : len(each) - tail]) for each in (old, new))
    if "\n" in was + now or not (len(was) > 1 and was == was.strip() and now == now.strip() != ""):
        return None
    start = edit.span.start + len("".join(old[:head]))
    return Answer(fenced(now), Span(start, start + len(was)))


SHAPES: tuple[Callable[[RealEdit], Answer | None], ...] = (
    *(all_of_it, in_its_class, whole_file, with_an_import, changed_lines, stops_early),
    *(placeholders, unified_diff, search_and_replace, file_name_first, first_line_not_indented),
    part_of_a_line,
)


def landing(edit: RealEdit, answer: Answer) -> tuple[str, str, str]:
    """The outcome, the doubt, and the file's text if the edit is kept."""
    target = Target(edit.before, answer.selection or edit.span, edit.before.uri)
    action, target = resolve(REWRITE, replace(target, instruction="Make the change."))
    try:
        proposal = action.proposal(target, answer.text)
    except UserError as error:
        return "doubted", str(error), edit.before.text
    result = proposal.file.result
    if _is_as_committed(edit, answer, result):
        return "doubted, but exact" if proposal.objection else "exactly", proposal.objection, result
    return "doubted" if proposal.objection else "wrongly", proposal.objection, result


def outcomes(edits: list[RealEdit], shape: Callable[[RealEdit], Answer | None]) -> Iterator[str]:
    return (landing(edit, answer)[0] for edit in edits if (answer := shape(edit)))


def _is_as_committed(edit: RealEdit, answer: Answer, result: str) -> bool:
    """Blanks at line ends aside. An added import may be anywhere above the function."""
    after, result = (re.sub(r"(?m)[ \t]+$", "", each) for each in (edit.after, result))
    if not answer.added_import:
        return result == after
    [added, *others] = changes(after, result) or [None]
    is_import = added and not added.old and added.new.strip() in answer.added_import
    return bool(is_import) and not others and added.start <= edit.span.start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.placement", description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="paths of Git repositories")
    parser.add_argument("--edits", type=int, default=100, help="for each shape")
    options = parser.parse_args()
    files = FILES_PER_EDIT * options.edits // len(options.repositories)
    edits, rows, total = edits_in(options.repositories, files), [], Counter[str]()
    for shape in SHAPES:
        counts = Counter(islice(outcomes(edits, shape), options.edits))
        rows.append(_row(shape.__name__.replace("_", " "), counts))
        total += counts
    header = "answer", "edits", *OUTCOMES, "within the limits"
    print(table("Where answers land", header, [*rows, _row("all", total)]))


def _row(name: str, counts: Counter[str]) -> tuple[object, ...]:
    size = counts.total()
    reached = counts["exactly"] >= LEAST_EXACT * size and counts["wrongly"] <= MOST_WRONG * size
    return name, size, *(counts[each] for each in OUTCOMES), verdict(reached)


if __name__ == "__main__":
    main()
