"""Reads and applies an answer that is a unified diff, or SEARCH and REPLACE blocks."""

import re
from typing import NamedTuple

from lsp_llm.edit.elements import lines_of, text_of
from lsp_llm.edit.margins import shifted, with_indents_of
from lsp_llm.edit.merging import OUTSIDE, UNSURE, Merge
from lsp_llm.edit.target import Target
from lsp_llm.syntax.import_lines import without_imports
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import squeezed

SEARCH_AND_REPLACE = re.compile(
    r"^[ \t]*<{3,} ?\w+[ \t>]*\n(.*?)^[ \t]*={5,}[ \t]*\n(.*?)^[ \t]*>{3,}[^\n]*",
    re.MULTILINE | re.DOTALL,
)
_DIFF_HEADER = re.compile(r"--- |\+\+\+ |diff |index |\\ No newline|\*\*\* ")
_MOST_PLACES = 100


class Replacement(NamedTuple):
    """One step of a patch."""

    old: str
    new: str


def patch_in(code: str, original: str) -> list[Replacement]:
    """The steps of a patch to `original`. There are none in plain code."""
    steps = SEARCH_AND_REPLACE.findall(code)
    if steps and not SEARCH_AND_REPLACE.search(original):
        return [Replacement(old.rstrip(), new.rstrip()) for old, new in steps]
    known = {line.strip() for line in original.split("\n")}
    rows = [row for row in code.split("\n") if not _DIFF_HEADER.match(row) or row.strip() in known]
    marked = {row.strip() for row in rows if row.startswith(("+", "-")) and row[1:].strip()}
    # Lists in YAML and Markdown, and comments in SQL, start with these marks too.
    removed = [row[1:].strip() in known for row in marked if row[0] == "-"]
    is_diff = marked and not marked & known and (any(removed) or not removed)
    is_diff = is_diff and not all(re.match(r"- \S", row) for row in marked)
    if not is_diff and not any(row.startswith("@@") and row not in known for row in rows):
        return []
    hunks = (hunk.strip("\n").split("\n") for hunk in re.split(r"(?m)^@@.*$", "\n".join(rows)))
    found = (Replacement(_without(hunk, "+"), _without(hunk, "-")) for hunk in hunks)
    return [each for each in found if each.old != each.new]


def apply_patch(
    target: Target, scope: Span, patch: list[Replacement], merge: Merge
) -> tuple[str, list[str]] | None:
    """The document's new text, and the imports to add. None if no step has a place."""
    text, faults, imports, placed = target.snapshot.text, target.faults, list[str](), 0
    for step in patch:
        places = _places(text, step.old)
        inside = [each for each in places if _touch(each, scope)]
        (was, _), (now, added) = (without_imports(merge.language, each) for each in step)
        if not inside and added and squeezed(was) == squeezed(now):
            imports += added
            continue
        faulty = [each for each in inside if any(_touch(each, fault) for fault in faults)]
        if not (places := faulty or inside or places):
            merge.doubts.append("the answer quotes code that is not there" if was else UNSURE)
            continue
        merge.doubts += [OUTSIDE] * (not inside) + [UNSURE] * (len(places) > 1)
        edit = _edit(text, places[0], step, merge)
        text, scope, faults = edit.applied_to(text), edit.moved(scope), (*map(edit.moved, faults),)
        placed += 1
    return (text, imports) if placed or imports else None


def _without(rows: list[str], mark: str) -> str:
    return "\n".join(row[row[:1] in "+- " :] for row in rows if not row.startswith(mark))


def _touch(one: Span, other: Span) -> bool:
    return one.start <= other.end and other.start <= one.end


def _places(text: str, quoted: str) -> list[Span]:
    """Where the text has these lines, blanks aside, or else this part of a line."""
    if not quoted.strip():
        return []
    pattern = r"\s+".join(map(re.escape, quoted.split()))
    found = [Span(*each.span()) for each in re.finditer(pattern, text)][:_MOST_PLACES]
    lines = ((whole_lines(text, each), each) for each in found)
    whole = [line for line, each in lines if line.of(text).strip() == each.of(text)]
    return [each for each in whole if each.of(text) == quoted.strip("\n")] or whole or found


def _edit(text: str, place: Span, step: Replacement, merge: Merge) -> Edit:
    found = place.of(text)
    if place != whole_lines(text, place):
        return Edit(place.start, found, step.new.strip())
    # Blank lines around the quoted ones go with them, if the text has them.
    head, tail = (len(step.old) - len(each("\n")) for each in (step.old.lstrip, step.old.rstrip))
    if text.endswith("\n" * (head + 1), 0, place.start) and text.startswith(
        "\n" * (tail + 1), place.end
    ):
        place = Span(place.start - head, place.end + tail)
    if not step.new.strip():
        return Edit(place.start, text[place.start : place.end + 1], "")
    quoted, code = step
    if ("\t" in found) != ("\t" in quoted) and not merge.verbatim:
        quoted, _, code = with_indents_of(found, f"{quoted}\n*\0\n{code}").partition("\n*\0\n")
    old, was, new = (lines_of(merge.language, each) for each in (found, quoted, code))
    ending = code[len(code.rstrip("\n")) :]
    return Edit(
        place.start,
        place.of(text),
        text_of(shifted(new, was[0].indent, old[0].indent, old)) + ending,
    )
