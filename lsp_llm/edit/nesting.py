"""Matches an answer's definitions to the document's, and puts each into the class it belongs to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from rapidfuzz.fuzz import ratio

from lsp_llm.edit.elements import Element, text_of
from lsp_llm.edit.merging import Merge
from lsp_llm.syntax.fragments import cannot_be_a_member
from lsp_llm.text.words import TOKEN, WORD, words_of

_Nesting = tuple[Element, ...]
"""Definitions, each inside the one before."""

_ALIKE, _ALIKE_DESPITE_USES = 65, 90
"""The percentage of a definition that a renamed version keeps. One in use is seldom renamed."""


def nested(
    old: list[Element], new: list[Element], merge: Merge, cursor: Element | None, request: str
) -> list[Element]:
    """The answer's elements as part of the file's. Empty if its definitions give no place.

    `cursor` is the line that the user is on, if they selected nothing.
    """

    def distance(path: _Nesting) -> tuple[bool, int]:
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
    new = _with_old_names(old, new, [path[-1] for path in selected], merge, request)
    if homes := [nearest[each.name][:-1] for each in new if each.name in nearest]:
        home = homes[0]
    elif selected and all(each.name or each.role == "comment" for each in new):
        home = min(selected, key=len)[:-1]
    else:
        return []
    placed: list[tuple[_Nesting, Element]] = []
    for element in new:
        home = nearest[element.name][:-1] if element.name in nearest else home
        is_new = element.name and element.name not in nearest
        is_apart = is_new and cannot_be_a_member(merge.language, text_of([element]))
        placed.append((() if is_apart else home, element))
    return _wrapped(placed)


def _paths(elements: Sequence[Element], outer: _Nesting = ()) -> Iterator[_Nesting]:
    for element in elements:
        if element.name:
            yield (*outer, element)
            yield from _paths(element.children, (*outer, element))


def _is_all_selected(element: Element) -> bool:
    """The comments above it need not be."""
    return all(leaf.is_selected or leaf.role == "comment" for leaf in element.leaves())


def _wrapped(placed: list[tuple[_Nesting, Element]]) -> list[Element]:
    """Puts each element inside its classes, of which only the names are kept."""
    result: list[Element] = []
    for outer, group in groupby(placed, lambda each: each[0][:1]):
        inner = [(path[1:], element) for path, element in group]
        result += (
            [outer[0].holding(_wrapped(inner))] if outer else [element for _, element in inner]
        )
    return result


def _with_old_names(
    old: list[Element], new: list[Element], selected: list[Element], merge: Merge, request: str
) -> list[Element]:
    """Gives a definition the name of the selected one that it is a renamed version of."""
    known = {path[-1].name for path in _paths(old) if all(each.is_selected for each in path[:-1])}
    given = {path[-1].name for path in _paths(new)}
    missing = [each for each in selected if each.name not in given]

    def is_in_use(definition: Element) -> bool:
        word = re.compile(rf"\b{WORD.findall(definition.name)[-1]}\b")
        return len(word.findall(text_of([*old, *new]))) > len(word.findall(definition.key))

    def renamed(element: Element) -> Element:
        if element.name and element.name not in known and missing:
            former = max(missing, key=lambda each: ratio(_code(each), _code(element)))
            is_copy, alike = _is_copy(former, element), ratio(_code(former), _code(element))
            is_used = is_in_use(former)
            if is_copy or alike >= (_ALIKE_DESPITE_USES if is_used else _ALIKE):
                if not is_copy or (
                    is_used and WORD.findall(element.name)[-1] not in words_of(request)
                ):
                    merge.doubts.append(f"it replaces `{former.name}` with `{element.name}`")
                missing.remove(former)
                element = replace(element, name=former.name)
        return element.holding([*map(renamed, element.children)]) if element.is_class else element

    return [*map(renamed, new)]


def _code(definition: Element) -> str:
    return " ".join(leaf.key for leaf in definition.leaves() if leaf.role != "comment")


def _is_copy(old: Element, new: Element) -> bool:
    """Whether the new body is the old one or its start, or only name and parameters differ."""
    body, other = (
        [leaf.key for leaf in each.leaves() if leaf.role != "comment" and not leaf.is_heading]
        for each in (old, new)
    )
    if body[: len(other)] == other and len(words_of(*other)) > (body != other) * 3:
        return True
    was, now = TOKEN.findall(_code(old)), TOKEN.findall(_code(new))
    swapped = {a for a, b in zip(was, now, strict=False) if a != b}
    own = words_of(*(leaf.key for leaf in old.children if leaf.is_heading))
    return len(was) == len(now) and swapped.isdisjoint(now) and swapped <= own
