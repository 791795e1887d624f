"""How each language imports a name, and where a new import goes."""

import posixpath
import re
import sys
from pathlib import PurePath

from tree_sitter import Node

from lsp_llm.syntax import exports, lists, modules, scopes, trees
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.mentions import is_in_import, mention_at
from lsp_llm.text.edit import Edit
from lsp_llm.text.strings import shared_length

_STATEMENTS = (
    *("import_statement", "import_from_statement", "future_import_statement"),
    *("import_declaration", "use_declaration"),
)
_HEADINGS = ("package_clause", "package_declaration", "inner_attribute_item", "hash_bang_line")
_GO_PACKAGES = {
    posixpath.basename(path): path
    for path in re.findall(
        r"\S+",
        """bufio bytes context errors flag fmt io log maps math net os reflect regexp runtime
        slices sort strconv strings sync testing time unicode encoding/base64 encoding/hex
        encoding/json log/slog net/http net/http/httptest net/url os/exec path/filepath
        sync/atomic unicode/utf8""",
    )
}
_RUST_MODULES = {
    "collections": "BTreeMap BTreeSet BinaryHeap HashMap HashSet VecDeque",
    "path": "Path PathBuf",
    "sync": "Arc Mutex RwLock",
    "rc": "Rc",
    "cell": "Cell RefCell",
    "borrow": "Cow",
    "time": "Duration Instant",
}
_PYTHON_MODULES = {
    "collections": "Counter OrderedDict defaultdict deque namedtuple",
    "dataclasses": "dataclass",
    "enum": "Enum IntEnum",
    "functools": "cached_property lru_cache partial wraps",
    "pathlib": "Path",
    "typing": "Any Literal NamedTuple Optional Protocol TypeVar Union",
}
_JAVA_PACKAGE = re.compile(r"^package ([\w.]+);", re.MULTILINE)
_ANYTHING = re.compile(r"import\s+\*(?!\s*as\b)|(?:::|\.)\*\s*;")


def is_missing(code: Code, name: str, offset: int) -> bool:
    """Whether the name that is used at `offset` is neither declared nor imported."""
    if not code.root or mention_at(code, offset) != ("variable", False):
        return False
    if modules.origin_at(code, offset):
        return False
    imports = [code.text_of(node) for node in _imports(code)]
    if any(_ANYTHING.search(text) or name in re.findall(r"\w+", text) for text in imports):
        return False
    if name in code.language.builtins or scopes.is_visible(code, name, offset):
        return False
    return not any(is_in_import(code, at) for at in code.find(name)[:16])


def standard_import(code: Code, name: str, offset: int) -> str | None:
    """The statement that imports a name of the language's own library."""
    is_qualifier = bool(re.match(r"\.\w", code.text[offset + len(name) : offset + len(name) + 2]))
    match code.language.name:
        case "python" if is_qualifier and name in sys.stdlib_module_names and name != "this":
            return f"import {name}"
        case "python" if module := _module_of(name, _PYTHON_MODULES):
            return f"from {module} import {name}"
        case "go" if is_qualifier and name in _GO_PACKAGES:
            return f'import "{_GO_PACKAGES[name]}"'
        case "rust" if module := _module_of(name, _RUST_MODULES):
            return f"use std::{module}::{name};"
    return None


def borrowed_import(name: str, other: Code, *, is_neighbour: bool) -> str | None:
    """The statement by which another file imports the name, cut down to that name.

    A relative one holds only for a neighbour, which is a file in the same folder.
    """
    word = re.escape(name)
    forms = {
        "python": (
            (rf"(import (?:[\w.]+ as )?{word})$", r"\1"),
            (rf"(from \S+ import)\s.*?((?:\w+ as |\b){word})\b(?! as).*", r"\1 \2"),
        ),
        "js": (
            (rf"(import (?:\* as )?{word})\b.*?( from .*)", r"\1\2"),
            (
                rf"(import (?:type )?).*?(\{{ ?).*?\b{word}\b(?! as).*?( ?\}} from .*)",
                rf"\1\2{name}\3",
            ),
        ),
        "go": ((rf'.*?((?:\b{word} "[^"\s]+|"(?:[^"\s]+/)?{word})").*', r"import \1"),),
        "rust": (
            (rf"(?:pub )?(use [\w:]+::{word};)", r"\1"),
            (rf"(?:pub )?(use [\w:]+::)\{{(?:[^{{}}]*[\s,])?{word}\s*[,}}].*", rf"\1{name};"),
        ),
        "java": ((rf"(import [\w. ]+\.{word};)", r"\1"),),
    }.get(other.language.family or other.language.name, ())
    for node in _imports(other):
        for form, cut in forms:
            if found := re.fullmatch(form, other.text_of(node), re.DOTALL):
                statement = found.expand(cut)
                is_relative = re.search(r"""from ["']?\.|use (?:super|self)::""", statement)
                return statement if is_neighbour or not is_relative else None
    return None


def import_from(
    name: str, other: Code, path: PurePath, other_path: PurePath, *, importer: Code | None = None
) -> str | None:
    """The statement that imports a name from the file that defines it. Paths are the project's.

    It is written as the importer's other imports are, or else as those of the defining file.
    """
    usual = "\n".join(
        c.text_of(node) for c in filter(None, (importer, other)) for node in _imports(c)
    )
    places = [at for at in other.find(name)[:16] if not is_in_import(other, at)]
    if not any(mention_at(other, at).declares for at in places):
        return None
    word = re.escape(name)
    module = other_path.with_suffix("")
    if other.language.name == "python":
        if not re.search(rf"^(?:(?:async )?def |class ){word}\b|^{word}\b *[:=]", other.text, re.M):
            return None
        shared = shared_length(path.parent.parts, module.parent.parts)
        if shared and re.search(r"^from \.", usual, re.MULTILINE):
            below = [part for part in module.parts[shared:] if part != "__init__"]
            return f"from {'.' * (len(path.parts) - shared)}{'.'.join(below)} import {name}"
        parts = [part for part in module.parts if part not in ("src", "__init__")]
        return f"from {'.'.join(parts)} import {name}" if parts else None
    if other.language.name == "java" and importer:
        ours, theirs = (_JAVA_PACKAGE.search(c.text) for c in (importer, other))
        is_elsewhere = theirs and module.name == name and not (ours and ours[1] == theirs[1])
        return f"import {theirs[1]}.{name};" if theirs and is_elsewhere else None
    kinds = {n.kind for n in exports.top_level_names(other) if n.name == name and n.is_exported}
    if other.language.name == "rust" and importer:
        inside = _in_crate(other_path)
        is_reachable = kinds and "src" in path.parts and inside[0] == _in_crate(path)[0]
        return f"use {'::'.join(['crate', *inside[1], name])};" if is_reachable else None
    own = (each for each in exports.export_lists(other) if not each.module)
    is_listed = any(
        name in each.items and other.word_at(each.span.start) == "export" for each in own
    )
    if other.language.family == "js" and (kinds or is_listed):
        relative = posixpath.relpath(f"/{module.as_posix()}", f"/{path.parent.as_posix()}")
        relative = relative if relative[0] == "." else f"./{relative}"
        suffix = re.search(r"""from ["']\..*(\.[cm]?[jt]sx?)["']""", usual)
        quote, end = next(iter(re.findall(r"""from (["']).*\1(;?)""", usual)), ('"', ";"))
        names = f"{{{name}}}" if re.search(r"\{\w", usual) else f"{{ {name} }}"
        names = name if "default" in kinds else names
        return f"import {names} from {quote}{relative}{suffix[1] if suffix else ''}{quote}{end}"
    return None


def adding(code: Code, statement: str) -> Edit:
    """Puts an import among those of the file, into one of the same module if there is such."""
    imports = _imports(code)
    for node in imports:
        if edit := _joined(code, node, statement):
            return edit
    if imports:
        alike = [n for n in imports if code.text_of(n).split()[0] == statement.split()[0]]
        earlier = [node for node in alike if code.text_of(node) < statement]
        if alike and not earlier and "__future__" not in code.text_of(alike[0]):
            return Edit(alike[0].start_byte, "", f"{statement}\n")
        return Edit(_line_end(code, (earlier or imports)[-1]), "", f"\n{statement}")
    if heading := _heading(code):
        return Edit(_line_end(code, heading), "", f"\n\n{statement}")
    return Edit(int(code.text.startswith("\ufeff")), "", f"{statement}\n\n")


def removing(code: Code, offset: int) -> Edit | None:
    """Takes out the import of the name at a place, with its line if it has that to itself."""
    node = code.node_at(offset)
    for item in trees.ancestors(node):
        before, after = item.prev_sibling, item.next_sibling
        start, end = item.start_byte, item.end_byte
        line = code.text.rfind("\n", 0, start) + 1, _line_end(code, item) + 1
        is_listed = any(each and each.type == "," for each in (before, after))
        is_whole = item.type in (*_STATEMENTS, "import_spec") or is_listed
        if is_whole and not (code.text[line[0] : start] + code.text[end : line[1]]).strip(" \t\n,"):
            start, end = line
        elif after and after.type == "," and after.next_sibling:
            end = after.next_sibling.start_byte
        elif before and before.type == ",":
            start = before.start_byte
        else:
            continue
        return Edit(start, code.text[start:end], "")
    return None


def _joined(code: Code, node: Node, statement: str) -> Edit | None:
    text = code.text_of(node)
    if text.startswith("import (\n"):
        path = statement.removeprefix("import ")
        specs = re.finditer(r'^\t(?:\w+ )?(".*")|^\)?$', text, re.MULTILINE)
        later = next((spec for spec in specs if not spec[1] or spec[1] > path), None)
        return later and Edit(node.start_byte + later.start(), "", f"\t{path}\n")
    new = re.fullmatch(r"from (?P<module>\S+) import (?P<name>.+)", statement) or re.fullmatch(
        r"""import \{ ?(?P<name>[\w, ]*\w) ?\} from ["'](?P<module>.*)["'];?""", statement
    )
    for each in exports.export_lists(code):
        is_same = new and (each.span.start, each.module) == (node.start_byte, new["module"])
        if new and is_same and each.items and not each.holds_types:
            items = list(each.items.values())
            return lists.inserting(code, items, len(items), new["name"])
    return None


def _in_crate(path: PurePath) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The folder of a Rust file's crate, and the modules that lead from its root to the file."""
    parts = modules.folder_of(path).parts
    root = parts.index("src") + 1 if "src" in parts else 0
    return parts[:root], parts[root:]


def _imports(code: Code) -> list[Node]:
    return [node for node in code.root.children if node.type in _STATEMENTS] if code.root else []


def _heading(code: Code) -> Node | None:
    """The last of what must stay above the imports: a package clause, a docstring, a licence."""
    last = None
    for node in code.root.named_children if code.root else ():
        # A docstring, or a directive such as "use client".
        is_docstring = code.role_at(node.start_byte) == "string"
        stands_apart = code.text.startswith("\n\n", _line_end(code, node))
        is_preamble = stands_apart or code.text_of(node).startswith("#!")
        if node.type in _HEADINGS or is_docstring or (node.type in trees.COMMENTS and is_preamble):
            last = node
        elif node.type not in trees.COMMENTS:
            break
    return last


def _line_end(code: Code, node: Node) -> int:
    return lists.end_of_line(code.text, node.end_byte - 1)


def _module_of(name: str, modules: dict[str, str]) -> str | None:
    return next((module for module, names in modules.items() if name in names.split()), None)
