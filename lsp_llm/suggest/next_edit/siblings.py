"""Adds a new field, case or function to the lists that name its siblings."""

from collections.abc import Iterator
from dataclasses import dataclass

from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.next_edit import LIKELY, NextEdit
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.spellings import respelled_text, spellings_in
from lsp_llm.suggest.next_edit.tokens import is_word, tokens_of
from lsp_llm.syntax import exports, lists, modules, scopes
from lsp_llm.syntax.lists import ListItem
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import indentation
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import shared_ends

_MAX_MENTIONS = 24
_UNWRITTEN = 0.3


@dataclass(frozen=True)
class Newcomer:
    """A name that was just declared beside others of its kind."""

    step: Step
    name: str
    siblings: tuple[str, ...]
    """The nearest first."""
    is_first: bool
    function: Span | None
    """For a parameter, its function. No list outside it matters."""


def newcomer(step: Step) -> Newcomer | None:
    code = step.page.code

    def is_import(item: Span) -> bool:
        words = code.find(lists.declared_name(code, item) or "import", item)
        return any(modules.origin_at(code, at) for at in words)

    for example in step.examples:
        if example.old or not step.is_intact:
            continue
        item = lists.item_spanning(code, example.span)
        if item and (name := lists.declared_name(code, item.span)):
            kin = (s for s in item.earlier + item.later if is_import(s) == is_import(item.span))
            names = (lists.declared_name(code, span) for span in kin)
            siblings = tuple(dict.fromkeys(each for each in names if each and each != name))
            at = code.find(name, item.span)[0]
            declared = scopes.declaration_at(code, at)
            function = declared.scope if declared else None
            if len(siblings) > 1 and (not function or item.is_in_parentheses):
                return Newcomer(step, name, siblings, not item.earlier, function)
    return None


def extended_lists(new: Newcomer, page: Page) -> Iterator[NextEdit]:
    """Where the nearest sibling stands beside another, the newcomer gets an item like theirs."""
    spellings = spellings_in(page.text, new.siblings[0])[:4]
    places = sorted(at for word in spellings for at in page.code.find(word))[:_MAX_MENTIONS]
    exported = [range(*each.span) for each in exports.export_lists(page.code)]
    for at in places:
        if any(at in each for each in exported):  # Those are for `chores`.
            continue
        if new.function and not (page is new.step.page and at in range(*new.function)):
            continue
        for item in lists.items_around(page.code, at):
            if any(spellings_in(item.span.of(page.text), name) for name in new.siblings[1:]):
                break
            if candidate := _beside(new, page, item):
                yield candidate
                break


def _beside(new: Newcomer, page: Page, item: ListItem) -> NextEdit | None:
    model, text = new.siblings[0], item.span.of(page.text)
    neighbours = [span.of(page.text) for span in item.earlier + item.later]
    if item.is_in_parentheses or any(spellings_in(each, new.name) for each in neighbours):
        return None
    nearest = [span.of(page.text) for span in item.earlier[:1] + item.later[:1]]
    if not any(spellings_in(each, new.siblings[1]) for each in nearest):
        return None
    # What each neighbour that names a sibling would read if it named the model instead.
    versions = [
        respelled_text(neighbour, name, model)
        for neighbour in neighbours
        for name in new.siblings[1:]
        if spellings_in(neighbour, name)
    ]
    alike = [version for version in versions if _shape(version) == _shape(text)]
    if not alike or len(versions) < min(len(new.siblings) - 1, len(neighbours), 2):
        return None
    if (separator := _separator(page, item)) is None:
        return None
    written, blank = respelled_text(text, model, new.name), None
    lead = 0 if new.is_first else len(separator)
    if any(version != text for version in alike):
        other = next(version for version in alike if version != text)
        head, tail = _shared_tokens(written, respelled_text(other, model, new.name))
        if not spellings_in(written[:head], new.name):
            return None
        blank = Span(lead + head, lead + len(written) - tail)
    if new.is_first:
        edit = Edit(item.span.start, "", written + separator)
    else:
        edit = Edit(item.span.end, "", separator + written)
    return NextEdit(
        page.change(edit), "sibling", _UNWRITTEN if blank else LIKELY, placeholder=blank
    )


def _shape(text: str) -> tuple[str, ...]:
    """The first marks of an item, which its values do not change."""
    return tuple("" if is_word(token) else token for token in tokens_of(text).texts[:4])


def _shared_tokens(one: str, other: str) -> tuple[int, int]:
    """How much of the start and of the end two texts share, in whole words."""
    head, tail = shared_ends(one, other)
    while head and is_word(one[head - 1]):
        head -= 1
    while tail and is_word(one[-tail]):
        tail -= 1
    return head, tail


def _separator(page: Page, item: ListItem) -> str | None:
    """What stands between the items. None if they are not the items of a list."""
    gaps = [(s.end, item.span.start) for s in item.earlier[:1]]
    gaps += [(item.span.end, s.start) for s in item.later[:1]]
    for gap in (page.text[start:end] for start, end in gaps):
        if gap and gap.strip() in ("", ",", ";", "|"):
            is_broken = "\n" in gap and not gap.rstrip(" \t").endswith("|")
            indent = indentation(page.line_at(item.span.start))
            return gap.rstrip(" \t") + indent if is_broken else gap
    return None
