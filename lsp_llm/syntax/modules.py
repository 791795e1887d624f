"""Where an imported name comes from, and whether that is a given file."""

import os
import re
from pathlib import Path, PurePath
from typing import NamedTuple

from tree_sitter import Node

from lsp_llm.files.reading import read_text
from lsp_llm.syntax import trees
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.languages import Language

_INDEX_FILES = ("__init__", "index", "mod", "lib", "main")
"""These stand for their folder."""
_REQUIRE = re.compile(r"""require\(\s*["']([^"']+)["']\s*\)""")
_GO_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_SCRIPT_SUFFIX = re.compile(r"\.[cm]?[jt]sx?$")


class Origin(NamedTuple):
    """What an import names."""

    module: str
    """As the import spells it."""
    name: str
    """What it is called there. Empty for the module itself."""


def origin_at(code: Code, offset: int) -> Origin | None:
    """Where the name at a place in an import comes from. None if that is no import."""
    node = code.node_at(offset)
    for outer in trees.ancestors(node):
        if node and (origin := _origin_in(code, outer, node)):
            return origin
    return None


def go_package(code: Code, name: str) -> Origin | None:
    """Go imports a package under the last part of its path, with no name to be declared."""
    found = re.search(rf'^(?:import |\t)"((?:[^"\s]+/)?{re.escape(name)})"', code.text, re.M)
    return found and Origin(found[1], "")


def submodule(language: Language, origin: Origin) -> str:
    """The module that an import names, if the name that it takes is itself a module."""
    mark = "::" if language.name == "rust" else "" if origin.module.endswith(".") else "."
    return mark.join(filter(None, origin))


def is_module_of(language: Language, module: str, importer: PurePath, file: PurePath) -> bool:
    """Whether `importer` means `file` by the module's name."""
    stem = file.with_suffix("")
    names = (stem, stem.parent) if stem.name in _INDEX_FILES else (stem,)
    match language.lineage:
        case "python":
            return any(_is_python_module(module, importer, name) for name in names)
        case "js":
            path = os.path.normpath(importer.parent / _SCRIPT_SUFFIX.sub("", module))
            return module.startswith(".") and type(file)(path) in names
        case "go":
            return module == _go_import_path(file.parent)
        case "rust":
            return _is_rust_module(module.split("::"), importer, names[-1])
        case _:
            return stem.parts[-module.count(".") - 1 :] == tuple(module.split("."))


def folder_of(index: PurePath) -> PurePath:
    """The folder that a file stands for. In Rust, `shapes.rs` does so for `shapes/`."""
    return index.parent if index.stem in _INDEX_FILES else index.with_suffix("")


def is_index_of(index: PurePath, file: PurePath) -> bool:
    """Whether `index` is the `__init__.py`, `index.ts` or `mod.rs` of a folder above `file`."""
    is_program = index.stem in ("main", "lib") and index.suffix != ".rs"
    return not is_program and index != file and folder_of(index) in file.parents


def share_names(language: Language, one: PurePath, other: PurePath) -> bool:
    """Whether two files see each other's top-level names with no import."""
    is_package = language.name in ("go", "java", "csharp") and one.parent == other.parent
    return is_package or language.family == "c"


def _origin_in(code: Code, outer: Node, name: Node) -> Origin | None:
    def field(key: str) -> str:
        node = outer.child_by_field_name(key)
        return code.text_of(node) if node else ""

    match outer.type:
        case "import_from_statement":
            return Origin(field("module_name"), _original(code, name))
        case "import_statement" if code.language.name == "python":
            return Origin(_original(code, name), "")
        case "import_statement" | "export_statement" if source := field("source")[1:-1]:
            kind = name.parent.type if name.parent else ""
            taken = {"namespace_import": "", "import_clause": "default"}.get(kind)
            return Origin(source, _original(code, name) if taken is None else taken)
        case "variable_declarator" if required := _REQUIRE.fullmatch(field("value")):
            is_whole = outer.child_by_field_name("name") == name
            return Origin(required[1], "" if is_whole else _original(code, name))
        case "import_spec":
            return Origin(field("path")[1:-1], "")
        case "use_declaration" | "import_declaration":
            return _path_to(code, name)
    return None


def _original(code: Code, name: Node) -> str:
    """The name before its `as`."""
    for node in list(trees.ancestors(name))[1:3]:
        if node.child_by_field_name("alias") or node.type == "pair_pattern":
            return code.text_of(node.children[1 if node.children[0].type == "type" else 0])
    return code.text_of(name)


def _path_to(code: Code, name: Node) -> Origin:
    mark = "::" if code.language.name == "rust" else "."
    item = name.parent if name.parent and name.parent.type == "scoped_identifier" else name
    paths = [_original(code, item)]
    for node in trees.ancestors(item):
        if node.type == "scoped_use_list" and (path := node.child_by_field_name("path")):
            paths.insert(0, code.text_of(path))
    module, _, last = mark.join(paths).rpartition(mark)
    # Java imports a class, which is its file.
    return Origin(module if mark == "::" else f"{module}.{last}", last)


def _is_python_module(module: str, importer: PurePath, name: PurePath) -> bool:
    parts = tuple(filter(None, module.split(".")))
    if dots := len(module) - len(module.lstrip(".")):
        return dots <= len(importer.parents) and importer.parents[dots - 1].joinpath(*parts) == name
    if not parts or name.parts[-len(parts) :] != parts:
        return False
    # `import json` does not mean `json.py` inside some package.
    root = name.parents[len(parts) - 1]
    is_searched = root in importer.parents or root.name in ("src", "lib")
    return is_searched and not Path(root, "__init__.py").exists()


def _is_rust_module(parts: list[str], importer: PurePath, name: PurePath) -> bool:
    here = folder_of(importer)
    if parts[0] == "crate":
        here = next(
            (folder for folder in importer.parents if folder.name == "src"), importer.parent
        )
    for part in parts:
        here = (
            here.parent if part == "super" else here if part in ("crate", "self") else here / part
        )
    return here == name


def _go_import_path(folder: PurePath) -> str:
    for root in (folder, *folder.parents):
        if found := _GO_MODULE.search(read_text(Path(root, "go.mod")) or ""):
            return "/".join((found[1], *folder.relative_to(root).parts))
    return ""
