"""Where each language keeps its tests, and how new ones join a file."""

import posixpath
import re
import textwrap
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from lsp_llm.syntax import imports
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.import_lines import with_imports, without_imports
from lsp_llm.syntax.languages import Language, language_of
from lsp_llm.syntax.outline import outline_of
from lsp_llm.text.lines import indentation, line_before
from lsp_llm.text.strings import shared_length


class _Custom(NamedTuple):
    stems: tuple[str, ...]
    """The names of test files, with `*` for the source file's. The first is the usual one."""
    folder: str = ""
    """Where they usually are; empty for beside the source."""


_CUSTOMS = {
    "python": _Custom(("test_*", "*_test"), "tests"),
    "go": _Custom(("*_test",)),
    "js": _Custom(("*.test", "*.spec")),
    "ruby": _Custom(("*_test", "*_spec", "test_*"), "test"),
    "lua": _Custom(("*_spec", "test_*", "*_test"), "spec"),
    "elixir": _Custom(("*_test",), "test"),
    "dart": _Custom(("*_test",), "test"),
    "java": _Custom(("*Test", "*Tests")),
    "kotlin": _Custom(("*Test", "*Tests")),
    "scala": _Custom(("*Test", "*Spec", "*Suite")),
    "csharp": _Custom(("*Tests", "*Test"), "tests"),
    "swift": _Custom(("*Tests",), "Tests"),
    "php": _Custom(("*Test",), "tests"),
}
_ELSEWHERE = _Custom(("test_*", "*_test"), "tests")
_TEST_SUFFIXES = {".ex": ".exs", ".h": ".cpp", ".hpp": ".cpp", ".vue": ".js", ".svelte": ".js"}
_TEST_FOLDER = re.compile(r"tests?|specs?|__tests__", re.IGNORECASE)
_PACKAGE = re.compile(r"^(?:package [\w.]+;?|<\?php)[ \t]*$", re.MULTILINE)
_RUST_MODULE = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{\n(.*?)^\}", re.MULTILINE | re.DOTALL)


def keeps_tests_inline(language: Language) -> bool:
    return language.name in ("rust", "zig")


def is_test_file(path: PurePosixPath, language: Language) -> bool:
    return bool(_stem_of(path, language)) and language_of(path.name).is_akin_to(language)


def is_about_tests(path: PurePosixPath) -> bool:
    """Whether a file holds tests, or lies among them."""
    in_folder = any(map(_TEST_FOLDER.fullmatch, path.parts[:-1]))
    return in_folder or is_test_file(path, language_of(path.name))


def home_of_tests(
    source: PurePosixPath, language: Language, existing: Iterable[PurePosixPath]
) -> tuple[PurePosixPath, PurePosixPath | None]:
    """The file for a source file's tests, and the nearest existing one, whose ways it follows.

    Paths are the project's. `existing` are its test files in this language.
    """
    if keeps_tests_inline(language) or is_test_file(source, language):
        return source, None
    custom = _CUSTOMS.get(language.lineage, _ELSEWHERE)
    name = source.parent.name if source.stem == "__init__" else source.stem
    suffix = _TEST_SUFFIXES.get(source.suffix, source.suffix)

    def is_its_own(path: PurePosixPath) -> bool:
        is_beside_other = path.parent != source.parent and not _test_root(path)
        return path.stem == _stem_of(path, language).replace("*", name) and not is_beside_other

    def nearness(path: PurePosixPath) -> tuple[int, bool, int, int]:
        shared = shared_length(path.parent.parts, source.parent.parts)
        mirrored = shared_length(path.parent.parts[::-1], source.parent.parts[::-1])
        return shared, is_its_own(path), mirrored, -len(path.parts)

    example = max(sorted(existing), key=nearness, default=None)
    stem = _stem_of(example, language) if example else custom.stems[0]
    if "/src/main/" in f"/{source}":
        folder = PurePosixPath(f"/{source.parent}/".replace("/src/main/", "/src/test/", 1)[1:])
    elif language.name == "go" or not (_test_root(example) if example else custom.folder):
        folder = source.parent
    elif not example:
        folder = PurePosixPath(custom.folder)
    elif is_its_own(example):
        return example, example
    elif example.parent.name == "__tests__":
        folder = source.parent / "__tests__"
    else:
        mirrors = example.parent.name == source.parent.name
        folder = example.parent if mirrors else PurePosixPath(_test_root(example))
    return folder / (stem.replace("*", name) + suffix), example


def with_tests(language: Language, text: str, tests: str, source: str) -> str:
    """A file's text with new tests in it, which only ever adds to it. Line ends are `\\n`."""
    if language.name == "rust":
        return _with_rust_tests(text, tests)
    package = _PACKAGE.search(source)
    if not text.strip():
        heading = f"{package[0]}\n\n" if package else ""
        text = f"{heading}{_PACKAGE.sub('', tests).strip() if package else tests}\n"
        needs_testing = language.name == "go" and '"testing"' not in text
        return with_imports(language, text, ['import "testing"'] if needs_testing else [])
    tests, statements = without_imports(language, tests)
    tests = _PACKAGE.sub("", tests).strip()
    gap = "\n" * (1 + language.blank_lines - (len(text) - len(text.rstrip("\n"))))
    joined = _in_same_class(language, text, tests) or f"{text}{gap}{tests}\n"
    return with_imports(language, joined, statements)


def with_import_of(name: str, source: Code, paths: tuple[PurePosixPath, ...], text: str) -> str:
    """A test file's text, importing the name under test. `paths` are its own and the source's."""
    code = Code(source.language, text)
    if not (source.root and (uses := code.find(name))):
        return text
    if not imports.is_missing(code, name, uses[-1]):
        return text
    statement = imports.import_from(name, source, *paths) or _required(name, source, *paths)
    return with_imports(source.language, text, [statement] if statement else [])


def _required(name: str, source: Code, path: PurePosixPath, its_path: PurePosixPath) -> str | None:
    """The statement by which CommonJS gets a name from the file that exports it."""
    word = re.escape(name)
    if source.language.family != "js":
        return None
    if re.search(rf"\bexports\.{word}\s*=|module\.exports\s*=\s*\{{[^;]*?\b{word}\b", source.text):
        name = f"{{ {name} }}"
    elif not re.search(
        rf"module\.exports\s*=\s*(?:(?:async )?function |class )?{word}\b", source.text
    ):
        return None
    module = its_path if its_path.suffix == ".cjs" else its_path.with_suffix("")
    relative = posixpath.relpath(f"/{module}", f"/{path.parent}")
    return f'const {name} = require("{"" if relative.startswith("../") else "./"}{relative}");'


def _stem_of(path: PurePosixPath, language: Language) -> str:
    stems = _CUSTOMS.get(language.lineage, _ELSEWHERE).stems
    return next((stem for stem in stems if fnmatchcase(path.stem, stem)), "")


def _test_root(path: PurePosixPath) -> str:
    """The outermost folder of tests that holds the file, if any does."""
    folders = (each for each in reversed(path.parents) if _TEST_FOLDER.fullmatch(each.name))
    return str(next(folders, ""))


def _in_same_class(language: Language, text: str, tests: str) -> str:
    """If the tests are one class that the file has too, the file with their methods in it."""
    new = outline_of(language, tests).definitions
    if not new or new[0].kind != "class" or not new[0].body or new[0].span != (0, len(tests)):
        return ""
    for old in outline_of(language, text).definitions:
        if old.kind == "class" and old.name == new[0].name and old.body:
            methods = line_before(tests, new[0].body.start) + new[0].body.of(tests)
            margin = indentation(line_before(text, old.body.start))
            moved = textwrap.indent(textwrap.dedent(methods), margin)
            return f"{text[: old.body.end]}\n\n{moved}{text[old.body.end :]}"
    return ""


def _with_rust_tests(text: str, tests: str) -> str:
    wrapped, module = _RUST_MODULE.search(tests), _RUST_MODULE.search(text)
    lines = textwrap.dedent(wrapped[1] if wrapped else tests).split("\n")
    known = {"use super::*;", *map(str.strip, module[1].split("\n") if module else ())}
    new = "\n".join(line for line in lines if not (line.startswith("use ") and line in known))
    body = textwrap.indent(new.strip("\n"), "    ")
    if module:
        return f"{text[: module.end(1)]}\n{body}\n{text[module.end(1) :]}"
    gap = "\n" if text.endswith("\n") else "\n\n"
    return f"{text}{gap}#[cfg(test)]\nmod tests {{\n    use super::*;\n\n{body}\n}}\n"
