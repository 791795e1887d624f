"""A new definition's entry among the exports and its import, in the notation of `test_finder`."""

from unittest.mock import Mock

import pytest

from lsp_llm.syntax import exports
from tests.suggest.next_edit.test_finder import check

PY = "def add(): ...\n\ndef sub(): ...\n«→\ndef mul(): ...\n»"
TS = "export function add() { go(); }\n«→export const mul = () => 1;\n»"
RUST = "pub fn add() { go(); }\n«→pub struct Mul(u8);\n»"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "__all__ = ['add'⟨→, 'Mul'⟩]\ndef add(): ...\n«→class Mul:\n    x = 1\n»"),
        ("a.py", '__all__ = [⟨→"mul"⟩]\n«→def mul(): ...\n»'),
        ("a.py", f'__all__ = (\n    "sub",  # Why.\n⟨→    "mul",\n⟩    "add",\n)\n{PY}'),
        ("a.py", f'__all__: list[str] = ["add", "div", ⟨→"mul", ⟩"sub"]\n{PY}'),
        ("a.py", '__all__ = [⟨→"mul", ⟩"add"]\n«→def mul(): ...\n»def add(): ...\n'),
        ("a.py", '__all__ = ["A"⟨→, "B"⟩]\nA = 1\n«→B = 2\n»'),
        ("a.py", '__all__ = ["add"]\ndef add(): ...\n«→def _mul(): ...\nlogger = 1\n»'),
        ("a.py", '__all__ = ["add"]\ndef add(): ...\n«→def mul():\n»'),
        ("a.py", '__all__ = ["A"]\nclass A:\n    x = 1\n«→    def mul(self): ...\n»'),
        ("a.py", f'__all__ = ["add"]\ndef div(): ...\n{PY}'),
        ("a.js", "function add() { a; }\n«→function mul() { b; }\n»export { add⟨→, mul⟩ };\n"),
        ("a.js", "class A { a; }\n«→class B { b; }\n»module.exports = {\n  A⟨→,\n  B⟩\n};\n"),
        ("a.ts", "function add() { a; }\n«→export function mul() { b; }\n»export { add };\n"),
    ],
)
def test_the_files_own_list_of_exports(name, text):
    check(text, name)


@pytest.mark.parametrize(
    ("name", "text", "index", "entries"),
    [
        (
            *("p/ops.py", PY, "p/__init__.py"),
            'from .ops import add, sub⟨→, mul⟩\n\n__all__ = ["add", "sub"⟨→, "mul"⟩]\n',
        ),
        (
            "p/ops.py",
            PY,
            "p/__init__.py",
            "from p.ops import add as add, sub as sub⟨→, mul as mul⟩",
        ),
        ("p/ops.py", PY, "p/__init__.py", "from .ops import *\n"),
        ("p/ops.py", PY, "p/__init__.py", "from .other import add, sub\n"),
        ("p/ops.py", PY, "p/main.py", "from .ops import add, sub\n"),
        ("ops.ts", TS, "index.ts", 'export { add⟨→, mul⟩ } from "./ops";\n'),
        (
            "ops.ts",
            TS,
            "index.ts",
            'import { add⟨→, mul⟩ } from "./ops";\nexport { add⟨→, mul⟩ };\n',
        ),
        ("ops.ts", TS, "index.ts", 'import { add } from "./ops";\nadd();\n'),
        ("ops.ts", TS, "index.ts", 'export * from "./ops";\n'),
        ("ops.ts", TS.replace("export const", "const"), "index.ts", 'export { add } from "./ops";'),
        (
            *("ops.ts", "export type A = 1;\nexport const c = 1;\n«→export type B = 2;\n»"),
            *("index.ts", 'export { c } from "./ops";\nexport type { A⟨→, B⟩ } from "./ops";\n'),
        ),
        (
            "ops.ts",
            "export const a = 1;\n«→export »const b = 2;\n",
            "index.ts",
            "export {a⟨→, b⟩} from './ops'",
        ),
        ("src/m/ops.rs", RUST, "src/m/mod.rs", "mod ops;\npub use self::ops::{add⟨→, Mul⟩};\n"),
        ("src/ops.rs", RUST, "src/lib.rs", "mod ops;\npub use ops::add;\n⟨→pub use ops::Mul;\n⟩"),
        ("src/ops.rs", RUST, "src/lib.rs", "pub mod ops;\n"),
    ],
)
def test_the_index_of_its_folder(name, text, index, entries):
    check(text, name, {index: entries})


@pytest.mark.parametrize(
    ("name", "text", "index", "entries"),
    [
        ("mul.rs", "pub fn mul() { a; }", "mod.rs", "pub mod add;\n⟨→pub mod mul;\n⟩mod sub;\n"),
        (
            *("mul.ts", "export const mul = 1;", "index.ts"),
            "export * from './add.js';\n⟨→export * from './mul.js';\n⟩export * from './sub.js';\n",
        ),
        (
            *("mul.ts", "export default function mul() { a; }", "index.ts"),
            'export { b } from "./sub";\nexport { a } from "./add";\n'
            '⟨→export { default as mul } from "./mul";\n⟩',
        ),
        (
            *("mul.py", "class Mul: ...", "__init__.py"),
            "from .add import Add\n⟨→from .mul import Mul\n⟩from .sub import Sub\n",
        ),
        (
            "_mul.py",
            "class Mul: ...",
            "__init__.py",
            "from .add import Add\nfrom .sub import Sub\n",
        ),
    ],
)
def test_a_new_file_joins_its_index(tmp_path, monkeypatch, name, text, index, entries):
    monkeypatch.setattr("benchmarks.next_edit.in_process.ROOT", tmp_path)
    (tmp_path / name).with_stem("add").touch()
    check(f"«→{text}\n»", name, {index: entries})


@pytest.mark.parametrize(
    ("name", "text", "user", "use"),
    [
        ("p/ops.py", PY, "p/a.py", "from p.ops import (\n    add,\n⟨→    mul,\n⟩)\n\nmul(add)\n"),
        ("ops.py", PY, "a.py", "⟨→from ops import mul\n\n⟩print(mul())\n"),
        ("ops.py", PY, "a.py", "def f(mul):\n    return mul(x.mul)\n"),
        ("ops.ts", "«→export function fetch() { a; }\n»", "a.ts", "fetch();\n"),
        ("ops.ts", TS, "ui/a.ts", '⟨→import { mul } from "../ops";\n\n⟩mul();\n'),
        ("src/m/ops.rs", RUST, "src/a.rs", "⟨→use crate::m::ops::Mul;\n\n⟩fn f() { Mul(1); }\n"),
    ],
)
def test_a_use_that_was_written_first_gets_the_import(name, text, user, use):
    check(text, name, {user: use})


@pytest.mark.parametrize(
    ("name", "text", "defining", "definition"),
    [
        ("a.ts", '⟨→import mul from "./m";\n\n⟩«→mul();\n»', "m.ts", "export default class mul {}"),
        (
            "a.js",
            '⟨→import { mul } from "./m";\n\n⟩«→mul();\n»',
            "m.js",
            "let mul;\nexport { mul };",
        ),
        (
            *("src/a.rs", "⟨→use crate::m::mul;\n\n⟩fn f() { «→mul();» }\n"),
            *("src/m/mod.rs", "pub fn mul() {}\n"),
        ),
        ("src/a.rs", "fn f() { «→mul();» }\n", "src/m.rs", "fn mul() {}\n"),
        (
            *("a/A.java", "package a;\n\n⟨→import b.Mul;\n\n⟩class A { «→Mul m;» }\n"),
            *("b/Mul.java", "package b;\n\npublic class Mul {}\n"),
        ),
        (
            "b/A.java",
            "package b;\nclass A { «→Mul m;» }\n",
            "b/Mul.java",
            "package b;\nclass Mul {}",
        ),
    ],
)
def test_the_first_use_gets_the_import(name, text, defining, definition):
    check(text, name, {defining: definition})


def test_an_edit_inside_a_function_reads_no_other_definition(monkeypatch):
    monkeypatch.setattr(exports, "_names_in", read := Mock(wraps=exports._names_in))
    check("def add(): ...\ndef mul():\n    go()\n«→    stop()\n»", "a.py")
    read.assert_not_called()
