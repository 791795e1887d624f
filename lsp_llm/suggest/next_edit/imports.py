"""Imports a name that the user has just begun to use, and drops one that they no longer use."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import PurePosixPath

from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.next_edit import LIKELY, SURE, NextEdit
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.tokens import is_name
from lsp_llm.syntax import imports, modules
from lsp_llm.syntax.mentions import is_in_import, mention_at

_MAX_NAMES = 6


def missing_imports(
    step: Step, pages_with: Callable[[str], Iterable[Page]], path_of: Callable[[Page], str]
) -> Iterator[NextEdit]:
    page = step.page
    if page.window.start or not step.is_intact or step.taken:
        return
    for name, offset in list(_new_names(step))[-_MAX_NAMES:]:
        if not imports.is_missing(page.code, name, offset):
            continue
        if statement := imports.standard_import(page.code, name, offset):
            yield NextEdit(page.change(imports.adding(page.code, statement)), "import", SURE)
            continue
        path = PurePosixPath(path_of(page))
        borrowed, defined = set(), set()
        for other in pages_with(name):
            there = PurePosixPath(path_of(other))
            borrowed.add(
                imports.borrowed_import(name, other.code, is_neighbour=path.parent == there.parent)
            )
            defined.add(imports.import_from(name, other.code, path, there, importer=page.code))
        statements = [*filter(None, borrowed)] or [*filter(None, defined)]
        if len(statements) == 1:
            yield NextEdit(page.change(imports.adding(page.code, statements[0])), "import", LIKELY)


def unused_imports(step: Step, page: Page) -> Iterator[NextEdit]:
    """Not in a package's own file, which imports for others, nor where a part is not read."""
    code, is_whole = page.code, page.window == (0, len(page.snapshot.text))
    if not (is_whole and step.is_intact) or page.file.path.stem == "__init__":
        return
    gone = (name for name in step.old.texts if is_name(name) and name not in step.new.texts)
    for name in list(dict.fromkeys(gone))[:_MAX_NAMES]:
        places = [at for at in code.find(name)[:8] if not code.is_commentary_at(at)]
        if len(places) != 1 or not is_in_import(code, places[0]):
            continue
        is_bound = mention_at(code, places[0]).declares or modules.go_package(code, name)
        if (
            is_bound
            and "pub " not in page.line_at(places[0])
            and (edit := imports.removing(code, places[0]))
        ):
            yield NextEdit(page.change(edit), "leftover", LIKELY)


def _new_names(step: Step) -> Iterator[tuple[str, int]]:
    """The names that the edit brought into the file. One that was there needs no import."""
    for name, start in dict(zip(step.new.texts, step.new.starts, strict=True)).items():
        if is_name(name) and len(name) > 1 and name not in step.old.texts:
            places = step.page.code.find(name)
            elsewhere = (at for at in places if not step.span.start <= at < step.span.end)
            if not any(imports.is_missing(step.page.code, name, at) for at in islice(elsewhere, 3)):
                yield name, step.span.start + start
