"""What goes with a new top-level definition: its entry among the exports, and its import."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from lsp_llm.files.paths import on_this_disk
from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.next_edit import LIKELY, NextEdit
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.syntax import exports, imports, lists, modules
from lsp_llm.syntax.exports import ExportList, TopLevelName
from lsp_llm.text.edit import Edit

_HAS_NO_BODY = re.compile(r"(?::|\{\s*\};?)\s*\Z")
_NOT_FOR_EXPORT = re.compile(r"^_|(?:^|[._-])(?:tests?|spec|stories|conftest)(?:$|[._-])")
_SORTED_FROM = 3
_NEIGHBOURS = 3


@dataclass(frozen=True)
class NewDefinition:
    """A name that was just defined, or just exported, at the top level of a file."""

    page: Page
    defined: TopLevelName
    peers: tuple[TopLevelName, ...]
    """The file's other names of its kind, in their order."""

    @property
    def words(self) -> list[str]:
        """Those by which its index and its uses are found."""
        path = self.page.file.path
        known = [self.defined.name, *(each.name for each in self.peers[-1:]), path.stem]
        file = None if self.peers else on_this_disk(path)
        beside = file.parent.glob(f"[!_]*{file.suffix}") if file else ()
        others = [each.stem for each in islice(beside, _NEIGHBOURS)]
        return list(dict.fromkeys([*known, *others])) if self.defined.is_exported else []


def new_definitions(step: Step) -> Iterator[NewDefinition]:
    """Not one that is only renamed, nor one whose body is still to be written."""
    code = step.page.code
    if not (step.is_intact and (own := exports.names_within(code, step.span))):
        return
    names = exports.top_level_names(code)
    earlier = {(each.name, each.is_exported) for each in exports.top_level_names(step.earlier)}
    if {name for name, _ in earlier} - {each.name for each in names}:
        return
    for new in own:
        is_new = (new.name, new.is_exported) not in earlier
        if is_new and new.name[0] != "_" and not _HAS_NO_BODY.search(new.span.of(code.text)):
            visible = (each for each in names if each.is_exported == new.is_exported)
            peers = tuple(
                each for each in visible if each.kind == new.kind and each.name != new.name
            )
            yield NewDefinition(step.page, new, peers)


def chores(new: NewDefinition, path_of: Callable[[Page], str], page: Page) -> Iterator[NextEdit]:
    if page is new.page:
        is_listed_here = page.code.language.name == "python" or not new.defined.is_exported
        own = [each for each in exports.export_lists(page.code) if not each.module]
        edit = _entry(new, page, own) if is_listed_here else None
    elif not new.defined.is_exported or page.window.start:
        return
    else:
        edit = _import(new, page, path_of) or _index_entry(new, page)
    if edit:
        yield NextEdit(page.change(edit), "import", LIKELY)


def _import(new: NewDefinition, page: Page, path_of: Callable[[Page], str]) -> Edit | None:
    """Where the name was used before it was defined."""
    name, code = new.defined.name, page.code
    if not any(imports.is_missing(code, name, at) for at in code.find(name)[:_NEIGHBOURS]):
        return None
    paths = (PurePosixPath(path_of(each)) for each in (page, new.page))
    statement = imports.import_from(name, new.page.code, *paths, importer=code)
    return imports.adding(code, statement) if statement else None


def _index_entry(new: NewDefinition, index: Page) -> Edit | None:
    """First among the names that it takes from that file, and then among its own exports."""
    language, path, defining = index.code.language, index.file.path, new.page.file.path
    if not modules.is_index_of(path, defining):
        return None
    all_ = exports.export_lists(index.code)
    own = [each for each in all_ if not each.module]
    foreign = (each for each in all_ if each.module)
    taken = [
        each for each in foreign if modules.is_module_of(language, each.module, path, defining)
    ]
    if any(new.defined.name in each.items for each in taken):
        return _entry(new, index, own)
    exported = {name for each in own for name in each.items}
    passed_on = [each for each in taken if not each.is_import or exported & each.items.keys()]
    return _entry(new, index, passed_on) if passed_on else _module_line(new, index)


def _entry(new: NewDefinition, page: Page, candidates: list[ExportList]) -> Edit | None:
    """In the list that names its peers, if most of them are listed."""
    defined, listed = new.defined, {name for each in candidates for name in each.items}
    if defined.name in listed or not (candidates := [c for c in candidates if _suits(c, defined)]):
        return None
    peers = [each for each in new.peers if each.name in listed]
    is_first_of_its_kind = not new.peers and defined.kind == "definition"
    if 2 * len(peers) <= len(new.peers) and not is_first_of_its_kind:
        return None
    above = [each.name for each in reversed(peers) if each.span < defined.span]
    below = [each.name for each in peers if each.span > defined.span]
    beside = ((each, name) for name in above + below for each in candidates if name in each.items)
    chosen, neighbour = next(beside, (candidates[-1], ""))
    names = list(chosen.items)
    if not names:
        return _first_entry(page, chosen, defined.name)
    model = neighbour or names[-1]
    text = chosen.items[model].of(page.text)
    is_plain = set(re.findall(r"\w+", text)) <= {model, "as", "type"}
    item = re.sub(rf"\b{model}\b", defined.name, text) if is_plain else defined.name
    if page.code.language.name == "rust" and "{" not in chosen.span.of(page.text):
        lead = page.text[chosen.span.start : chosen.items[model].start]
        return Edit(lists.end_of_line(page.text, chosen.span.end), "", f"\n{lead}{item};")
    at = names.index(model) + (model not in below)
    for key in (str, str.lower):
        if len(names) >= _SORTED_FROM and names == sorted(names, key=key):
            at = sum(key(name) < key(defined.name) for name in names)
            break
    return lists.inserting(page.code, list(chosen.items.values()), at, item)


def _suits(candidate: ExportList, defined: TopLevelName) -> bool:
    return defined.kind != "default" and (defined.kind == "type" or not candidate.holds_types)


def _first_entry(page: Page, empty: ExportList, name: str) -> Edit | None:
    """Only for `__all__ = []`: an empty `export {}` is there to make a file a module."""
    is_empty = empty.span.of(page.text).endswith("[]")
    return Edit(empty.span.end - 1, "", f'"{name}"') if is_empty else None


def _module_line(new: NewDefinition, index: Page) -> Edit | None:
    """For a new file, a line like those by which the index takes in the others."""
    path, lines = new.page.file.path, exports.module_lines(index.code)
    is_rust, stem, name = index.code.language.name == "rust", path.stem, new.defined.name
    is_mentioned = re.search(rf"(?:[./]|\bmod |\bimport ){re.escape(stem)}(?![\w-])", index.text)
    is_beside = path.parent == modules.folder_of(index.file.path)
    if is_mentioned or not is_beside or len(lines) < (1 if is_rust else 2):
        return None
    exported = [each for each in exports.top_level_names(new.page.code) if each.is_exported]
    if not is_rust and (exported[1:] or _NOT_FOR_EXPORT.search(stem)):
        return None
    is_sorted = [each["stem"] for each in lines] == sorted(each["stem"] for each in lines)
    earlier = [each for each in lines if not is_sorted or each["stem"] < stem]
    model = (earlier or lines[:1])[-1]
    names = model["names"]
    if new.defined.kind == "default":
        names = f"{{ default as {name} }}"
    elif names.startswith("{"):
        names = f"{{ {'type ' * (new.defined.kind == 'type')}{name} }}"
    elif names not in ("", "*"):
        names = name
    line = model[0]
    for group, text in sorted((("stem", stem), ("names", names)), key=lambda p: -model.end(p[0])):
        line = Edit(model.start(group) - model.start(), model[group], text).applied_to(line)
    if earlier:
        return Edit(lists.end_of_line(index.text, model.end()), "", f"\n{line}")
    return Edit(model.start(), "", f"{line}\n")
