"""The structure of code in each language that has a grammar, and in one that has none."""

import argparse
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lsp_llm.syntax import trees
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import adds_errors, outline
from lsp_llm.syntax.summaries import skeleton_of
from lsp_llm.syntax.vicinity import vicinity_of
from lsp_llm.text.snapshot import Snapshot

# Each defines a type `Cart` with a function `total`, whose body is `go("é)")`, under a comment.
SAMPLES = {
    "a.py": 'class Cart:\n    # Note\n    def total(self):\n        go("é)")\n',
    "a.js": 'class Cart {\n  // Note\n  total() {\n    go("é)")\n  }\n}\n',
    "a.ts": 'class Cart {\n  // Note\n  total(): void {\n    go("é)")\n  }\n}\n',
    "a.tsx": 'class Cart {\n  // Note\n  total = () => {\n    go("é)")\n  }\n}\n',
    "a.go": 'package a\ntype Cart struct{}\n// Note\nfunc (c *Cart) total() {\n\tgo1("é)")\n}\n',
    "a.rs": 'impl Cart {\n    // Note\n    fn total(&self) {\n        go("é)")\n    }\n}\n',
    "a.c": 'struct Cart { int n; };\n// Note\nint *total(void) {\n  go("é)");\n}\n',
    "a.cpp": 'class Cart {\n  // Note\n  int total() {\n    go("é)");\n  }\n};\n',
    "A.java": 'class Cart {\n  // Note\n  void total() {\n    go("é)");\n  }\n}\n',
    "a.cs": 'class Cart {\n  // Note\n  void total() {\n    go("é)");\n  }\n}\n',
    "a.rb": 'class Cart\n  # Note\n  def total\n    go("é)")\n  end\nend\n',
    "a.php": '<?php\nclass Cart {\n  // Note\n  function total() {\n    go("é)");\n  }\n}\n',
    "a.sh": 'Cart() { :; }\n# Note\ntotal() {\n  go "é)"\n}\n',
    "a.lua": 'function Cart() end\n-- Note\nfunction Cart.total()\n  go("é)")\nend\n',
    "a.kt": 'class Cart {\n  // Note\n  fun total() {\n    go("é)")\n  }\n}\n',
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("file", SAMPLES)
def test_definitions_statements_comments_and_strings(file, line_end):
    text = SAMPLES[file].replace("\n", line_end)
    structure, call = outline(Snapshot(f"file:///{file}", text)), text.index('"é')
    assert [each.name for each in structure.definitions] == ["Cart", "total"]
    assert structure.definitions[1].span.start < call < structure.definitions[1].span.end
    assert [span.of(text).strip("#/- \r\n") for span in structure.comments] == ["Note"]
    assert [span.of(text) for span in structure.strings] == ['"é)"']
    assert structure.statements_at(call)[0].of(text).startswith("go")
    assert structure.errors == 0


@pytest.mark.parametrize("file", [file for file in SAMPLES if language_of(file).grammar])
def test_a_change_that_adds_an_error(file):
    snapshot = Snapshot(f"file:///{file}", SAMPLES[file])
    assert adds_errors(snapshot, snapshot.text.replace('"é)"', '("é)"'))
    assert not adds_errors(snapshot, snapshot.text.replace('"é)"', '"other"'))


def test_a_summary_has_headers_and_fields_but_no_bodies():
    text = 'class Cart:\n    """Doc."""\n    size: int  # c\n\n    def total(self):\n        go()\n'
    found = skeleton_of(language_of("a.py"), text, lambda: None)
    assert {each.name.of(text): found.summary_of(each, text) for each in found.declarations} == {
        "Cart": "class Cart:\n    size: int\n    def total(self):\n",
        "total": "def total(self):\n",
    }


@pytest.mark.parametrize(
    ("editor_id", "file", "name"),
    [
        ("", "Makefile", "make"),
        ("typescript", "a.tsx", "tsx"),
        ("plaintext", "a.RS", "rust"),
        ("python", "notes.txt", "python"),
        ("scala", "a", "scala"),
        ("", "a.groovy", "groovy"),
        ("made-up", "a.made-up", "unknown"),
    ],
)
def test_which_language(editor_id, file, name):
    assert language_of(Snapshot(f"file:///{file}", "", language=editor_id)).name == name


@pytest.mark.parametrize("middle", ['    "here": f(1),\n', "    if x:\n        f(1)\n"])
def test_the_vicinity_in_a_huge_literal_is_small_even_if_that_is_broken(middle):
    items = "".join(f'    "key {number}": [{number}],\n' for number in range(400))
    source = f"TABLE = {{\n{items}{middle}{items}}}\n"
    vicinity = vicinity_of(Snapshot("file:///a.py", source), source.index("1)"))
    assert len(vicinity.before + vicinity.after) < 2500
    assert vicinity.before.endswith("f(")
    if "if" not in middle:
        assert vicinity.before.startswith("TABLE = {")
        assert vicinity.errors() == 0


def test_the_vicinity_in_a_huge_file_is_small_and_sound():
    source = Path(argparse.__file__).read_text("utf-8") * 20
    snapshot = Snapshot("file:///a.py", source)
    for offset in range(50_000, len(source), 97_000):
        vicinity = vicinity_of(snapshot, offset)
        assert source[offset - 100 : offset + 100] == vicinity.before[-100:] + vicinity.after[:100]
        assert len(vicinity.before + vicinity.after) < 9000
        assert vicinity.errors() == 0


def test_a_pause_can_end_a_parse_and_is_freed_with_all_that_it_holds(no_collector):
    def pause():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        trees.parse(language_of("a.py"), "x = 1\n" * 2000, pause)
    held = weakref.ref(pause)
    del pause
    assert held() is None


def test_a_parse_in_pieces_leaves_no_piece_behind_though_its_thread_ends():
    def parse():
        with ThreadPoolExecutor(1) as thread:
            thread.submit(trees.parse, language_of("a.py"), "x = 1\n" * 2000, lambda: None).result()

    for _ in range(10):
        parse()
    before = sys.getallocatedblocks()
    for _ in range(50):
        parse()
    assert sys.getallocatedblocks() - before < 100
