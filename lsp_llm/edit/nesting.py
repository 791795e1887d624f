"""Matches an answer's definitions to the document's, and puts each into the class it belongs to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from rapidfuzz.fuzz import ratio

from lsp_llm.edit.items import Item, text_of
from lsp_llm.edit.merging import Merge
from lsp_llm.syntax.fragments import cannot_be_a_member
from lsp_llm.text.words import TOKEN, WORD, words_of

Path = tuple[Item, ...]
"""Definitions, each inside the one before."""

_MOST_RESPELLED_NAMES = 3
_ALIKE, _ALIKE_DESPITE_USES = 65, 84
"""The percentage of a definition that a renamed version keeps. One in use is seldom renamed."""


def nested(old: list[Item], new: list[Item], merge: Merge, cursor: Item | None) -> list[Item]:
    """The answer's items as part of the file's. Empty if its definitions say nothing of its place.

    `cursor` is the line that the user is on, if they selected nothing.
    """

    def distance(path: Path) -> tuple[bool, int]:
        return not path[-1].is_selected, -sum(cursor in [*each.leaves()] for each in path)

    paths = sorted(_paths(old), key=distance)
    given = {each.name for each in new}
    # A method without its class belongs to one that is selected, and not given as well.
    nearest = {
        path[-1].name: path
        for path in reversed(paths)
        if all(each.is_selected and each.name not in given for each in path[:-1])
    }
    selected = [] if merge.is_anywhere else [path for path in paths if _is_all_selected(path[-1])]
    new = _with_old_names(old, new, [path[-1] for path in selected], merge)
    if homes := [nearest[each.name][:-1] for each in new if each.name in nearest]:
        home = homes[0]
    elif selected and all(each.name or each.role == "comment" for each in new):
        home = min(selected, key=len)[:-1]
    else:
        return []
    placed: list[tuple[Path, Item]] = []
    for item in new:
        home = nearest[item.name][:-1] if item.name in nearest else home
        is_new = item.name and item.name not in nearest
        is_apart = is_new and cannot_be_a_member(merge.language, text_of([item]))
        placed.append((() if is_apart else home, item))
    return _wrapped(placed)


def _paths(items: Sequence[Item], outer: Path = ()) -> Iterator[Path]:
    for item in items:
        if item.name:
            yield (*outer, item)
            yield from _paths(item.children, (*outer, item))


def _is_all_selected(item: Item) -> bool:
    """The comments above it need not be."""
    return all(leaf.is_selected or leaf.role == "comment" for leaf in item.leaves())


def _wrapped(placed: list[tuple[Path, Item]]) -> list[Item]:
    """Puts each item inside its classes, of which only the names are kept."""
    result: list[Item] = []
    for outer, group in groupby(placed, lambda each: each[0][:1]):
        inner = [(path[1:], item) for path, item in group]
        result += [outer[0].holding(_wrapped(inner))] if outer else [item for _, item in inner]
    return result


def _with_old_names(
    old: list[Item], new: list[Item], selected: list[Item], merge: Merge
) -> list[Item]:
    """Gives a definition the name of the selected one that it is a renamed version of."""
    known = {path[-1].name for path in _paths(old) if all(each.is_selected for each in path[:-1])}
    given = {path[-1].name for path in _paths(new)}
    missing = [each for each in selected if each.name not in given]

    def is_in_use(definition: Item) -> bool:
        word = re.compile(rf"\b{WORD.findall(definition.name)[-1]}\b")
        return len(word.findall(text_of([*old, *new]))) > len(word.findall(definition.key))

    def renamed(item: Item) -> Item:
        if item.name and item.name not in known and missing:
            former = max(missing, key=lambda each: ratio(_code(each), _code(item)))
            is_copy, alike = _is_copy(former, item), ratio(_code(former), _code(item))
            if is_copy or alike >= (_ALIKE_DESPITE_USES if is_in_use(former) else _ALIKE):
                merge.doubts += (
                    [] if is_copy else [f"it replaces `{former.name}` with `{item.name}`"]
                )
                missing.remove(former)
                item = replace(item, name=former.name)
        return item.holding([*map(renamed, item.children)]) if item.is_class else item

    return [*map(renamed, new)]


def _code(definition: Item) -> str:
    return " ".join(leaf.key for leaf in definition.leaves() if leaf.role != "comment")


def _is_copy(old: Item, new: Item) -> bool:
    """Whether the new body is the old one or its start, or the two differ only in a few names."""
    body, other = (
        [leaf.key for leaf in each.leaves() if leaf.role != "comment" and not leaf.is_heading]
        for each in (old, new)
    )
    if body[: len(other)] == other and len(words_of(*other)) > (body != other) * 3:
        return True
    was, now = TOKEN.findall(_code(old)), TOKEN.findall(_code(new))
    swapped = {a for a, b in zip(was, now, strict=False) if a != b}
    own = set(re.findall(r"(?<![.\w])[^\W\d]\w*(?![\w(])", _code(old))) | words_of(old.name)
    is_consistent = len(was) == len(now) and swapped.isdisjoint(now) and swapped <= own
    return is_consistent and len(swapped) <= _MOST_RESPELLED_NAMES
