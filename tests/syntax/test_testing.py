from pathlib import PurePosixPath

import pytest

from lsp_llm.syntax.code import Code
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.testing import home_of_tests, with_import_of, with_tests


@pytest.mark.parametrize(
    ("source", "existing", "home"),
    [
        ("src/p/a.py", "", "tests/test_a.py"),
        ("src/p/a.py", "test/b_test.py", "test/a_test.py"),
        ("src/p/a.py", "tests/test_b.py tests/unit/test_a.py", "tests/unit/test_a.py"),
        ("p/cli/a.py", "tests/cli/test_b.py tests/test_c.py", "tests/cli/test_a.py"),
        ("p/a.py", "q/test_a.py", "p/test_a.py"),
        ("tests/test_a.py", "tests/test_a.py", "tests/test_a.py"),
        ("p/a.go", "tests/b_test.go", "p/a_test.go"),
        ("src/a.ts", "src/x/b.spec.ts", "src/a.spec.ts"),
        ("src/y/a.js", "src/x/__tests__/b.test.js", "src/y/__tests__/a.test.js"),
        ("src/main/java/p/A.java", "", "src/test/java/p/ATest.java"),
        ("lib/a.rb", "spec/b_spec.rb", "spec/a_spec.rb"),
        ("src/a.rs", "", "src/a.rs"),
    ],
)
def test_where_tests_go(source, existing, home):
    paths = map(PurePosixPath, existing.split())
    assert str(home_of_tests(PurePosixPath(source), language_of(source), paths)[0]) == home


@pytest.mark.parametrize(
    ("name", "text", "tests", "expected"),
    [
        (
            "a.go",
            "",
            "package main\n\nfunc TestB(t *testing.T) {}",
            'package a\n\nimport "testing"\n\nfunc TestB(t *testing.T) {}\n',
        ),
        (
            "a.go",
            'package a\n\nimport (\n\t"testing"\n)\n',
            'package main\n\nimport (\n\t"fmt"\n\t"testing"\n)\n\nfunc TestB() {}',
            'package a\n\nimport (\n\t"fmt"\n\t"testing"\n)\n\nfunc TestB() {}\n',
        ),
        (
            "A.java",
            "class ATest {\n  void a() {}\n}\n",
            "class ATest {\n    void b() {}\n}",
            "class ATest {\n  void a() {}\n\n  void b() {}\n}\n",
        ),
        (
            "a.rs",
            "fn f() {}\n",
            "#[test]\nfn b() {}",
            "fn f() {}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n"
            "    #[test]\n    fn b() {}\n}\n",
        ),
        (
            "a.rs",
            "#[cfg(test)]\nmod tests {\n    fn a() {}\n}\n",
            "#[cfg(test)]\nmod t {\n    use super::*;\n    fn b() {}\n}",
            "#[cfg(test)]\nmod tests {\n    fn a() {}\n\n    fn b() {}\n}\n",
        ),
    ],
)
def test_how_tests_join_a_file(name, text, tests, expected):
    assert with_tests(language_of(name), text, tests, "package a\n") == expected


@pytest.mark.parametrize(
    ("export", "statement"),
    [
        ("module.exports = { one, add };", 'const { add } = require("../src/sum");'),
        ("exports.add = add;", 'const { add } = require("../src/sum");'),
        ("module.exports = add;", 'const add = require("../src/sum");'),
    ],
)
def test_new_commonjs_tests_get_their_require(export, statement):
    source = Code(language_of("a.js"), f"function add() {{}}\n{export}\n")
    paths = PurePosixPath("test/sum.test.js"), PurePosixPath("src/sum.js")
    tests = 'const assert = require("assert");\n\ntest("adds", () => add());\n'
    text = with_import_of("add", source, paths, tests)
    assert text == tests.replace(";\n", f";\n{statement}\n", 1)
    assert with_import_of("add", source, paths, text) == text
