"""Candidates that import a name which the user has just begun to use."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import PurePosixPath

from lsp_llm.suggest.next_edit.candidate import LIKELY, SURE, Candidate
from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.tokens import is_name
from lsp_llm.syntax import imports

_MAX_NAMES = 6


def missing_imports(
    step: Step, pages_with: Callable[[str], Iterable[Page]], path_of: Callable[[Page], str]
) -> Iterator[Candidate]:
    page = step.page
    if page.window.start or not step.is_intact:
        return
    for name, offset in list(_new_names(step))[-_MAX_NAMES:]:
        if not imports.is_missing(page.code, name, offset):
            continue
        if statement := imports.standard_import(page.code, name, offset):
            yield Candidate(page, imports.adding(page.code, statement), "import", SURE)
            continue
        path = PurePosixPath(path_of(page))
        borrowed, defined = set(), set()
        for other in pages_with(name):
            there = PurePosixPath(path_of(other))
            borrowed.add(
                imports.borrowed_import(name, other.code, is_neighbour=path.parent == there.parent)
            )
            defined.add(imports.import_from(name, other.code, path, there))
        statements = [*filter(None, borrowed)] or [*filter(None, defined)]
        if len(statements) == 1:
            yield Candidate(page, imports.adding(page.code, statements[0]), "import", LIKELY)


def _new_names(step: Step) -> Iterator[tuple[str, int]]:
    """The names that the edit brought into the file. One that was there needs no import."""
    for name, start in dict(zip(step.new.texts, step.new.starts, strict=True)).items():
        if is_name(name) and len(name) > 1 and name not in step.old.texts:
            places = step.page.code.find(name)
            elsewhere = (at for at in places if not step.span.start <= at < step.span.end)
            if not any(imports.is_missing(step.page.code, name, at) for at in islice(elsewhere, 3)):
                yield name, step.span.start + start
