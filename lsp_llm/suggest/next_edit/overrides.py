"""Gives a method's changed parameters to the methods that override it, or that it overrides."""

from collections.abc import Iterator

from lsp_llm.semantics.names import Declared, refers_to
from lsp_llm.suggest.next_edit.next_edit import LIKELY, NextEdit
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.signatures import ChangedSignature
from lsp_llm.suggest.next_edit.tokens import smallest
from lsp_llm.syntax import calls, classes
from lsp_llm.syntax.calls import Signature
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span

_MAX_MENTIONS = 60


def mended_overrides(change: ChangedSignature, page: Page) -> Iterator[NextEdit]:
    """Each keeps its own annotations and defaults for the parameters that stay."""
    new, step = change.new, change.step
    if not change.changes_arguments or new.named_at != new.own_name_at:
        return
    old_items = [span.of(step.earlier.text) for span in change.before.items]
    for at in page.code.find(new.name)[:_MAX_MENTIONS]:
        other = calls.signature_named_at(page.code, at)
        if (
            not other
            or _names(other) != _names(change.before)
            or len(other.items) != len(old_items)
        ):
            continue
        if _must_agree(change, page, other):
            own = dict(zip(old_items, (span.of(page.text) for span in other.items), strict=True))
            items = [span.of(step.page.text) for span in new.items]
            edit = _with_items(page.text, other, [own.get(each, each) for each in items])
            yield NextEdit(page.change(smallest(edit)), "signature", LIKELY)


def _names(signature: Signature) -> list[str]:
    return [each.name for each in signature.parameters]


def _must_agree(change: ChangedSignature, page: Page, other: Signature) -> bool:
    """An override may take further optional parameters without its base knowing of them."""
    new, home = change.new, change.step.page.file
    if other in change.overloads and page is change.step.page:
        return any(classes.is_abstract(page.code, each.own_name_at) for each in (other, new))
    if refers_to(page.file, other.own_name_at, [change.target]) == "yes":
        return True
    required = [each.name for each in new.parameters if not each.optional]
    fits_its_base = set(required) <= set(_names(other)) <= set(_names(new))
    base = Declared(page.file, other.own_name_at, new.name)
    return not fits_its_base and refers_to(home, new.own_name_at, [base]) == "yes"


def _with_items(text: str, signature: Signature, items: list[str]) -> Edit:
    old = signature.items
    span = Span(old[0].start, old[-1].end) if old and items else signature.inside
    separator = text[old[0].end : old[1].start] if old[1:] else ", "
    return Edit(span.start, span.of(text), separator.join(items))
