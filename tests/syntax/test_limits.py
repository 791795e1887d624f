"""Texts that would crash or stall a parser. Those that could crash run in a process apart."""

import itertools
import random
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import pytest

from lsp_llm.suggest.cleanup import clean_up
from lsp_llm.suggest.cleanup.surroundings import surroundings_at
from lsp_llm.syntax import lexed, limits, trees
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import outline, outline_of
from lsp_llm.syntax.summaries import LONGEST, skeleton_of
from lsp_llm.syntax.vicinity import vicinity_of
from lsp_llm.text.snapshot import Snapshot


def indented(levels, step=" "):
    return "".join(f"{step * n}if x:\n" for n in range(levels)) + f"{step * levels}'text'\n"


PAST_A_LIMIT = {
    "520 levels.py": indented(520),
    "CRLF and tabs.py": indented(520, "\t").replace("\n", "\r\n"),
    "continued indentation.py": indented(520, " \\\n"),
    "long heredoc name.rb": f"x = <<{'A' * 1019}\n",
    "unclosed heredoc name.rb": f'x = <<"{"a" * 1019}"\n',
    "many heredocs.rb": f"f {'<<A,' * 203}<<BBBB\n",
    "heredoc in strings.rb": '"#{' * 203 + "<<BBBB\n",
    "brackets.js": "[" * 20_000 + "]" * 20_000,
    "tags.html": "<div>" * 2000 + "</div>" * 2000,
    "stray marks.go": "!" + "*" * 20_000,
}
WITHIN_THE_LIMITS = {
    "levels.py": indented(limits.MAX_INDENTATIONS - 1),
    "heredocs.rb": "run <<~SQL\n  select #{a}\nSQL\n" * 500,
    "tags.jsx": "x = " + "<div>" * 900 + "</div>" * 900,
    "list.c": f"int a[] = {{{'1,' * 20_000}}};\n",
}
SUFFIXES = ("py", "js", "ts", "tsx", "go", "rs", "c", "cpp", "java", "cs", "php", "rb", "lua", "sh")
PIECES = (
    *"x1 \n\t\f\r\0\"'`\\({[<>)#=/é",
    'f"{',
    '"#{',
    "${",
    "$(",
    "<<A\n",
    "<<<A\n",
    "<a>",
    "/*",
)


def read_in_every_way(name, text):
    snapshot, middle = Snapshot(name, text), len(text) // 2
    found = outline_of(language_of(name), text, lambda: None)
    if (language := language_of(name)).grammar:
        skeleton = skeleton_of(language, text, lambda: None)
        assert all(
            len(skeleton.summary_of(each, text)) <= LONGEST for each in skeleton.declarations
        )
    assert found.errors >= 0
    assert all(span.start <= middle <= span.end for span in found.statements_at(middle))
    clean_up("f(x)", surroundings_at(snapshot, middle), max_lines=2)


def fuzz():
    for name, text in PAST_A_LIMIT.items():
        print(name, flush=True)
        read_in_every_way(name, text)
        assert outline(Snapshot(name, text)).errors == 1
        assert not trees.was_read(trees.parse(language_of(name), text), text)
    chance = random.Random(0)
    for suffix, _ in itertools.product((*SUFFIXES, "html", "md", "yaml", "el"), range(4)):
        unit = "".join(chance.choices(PIECES, k=chance.randint(1, 3)))
        print(suffix, ascii(unit), flush=True)
        read_in_every_way(f"a.{suffix}", "<?php " * (suffix == "php") + unit * 300)


def test_no_text_crashes_a_reader():
    command = [sys.executable, "-c", "from tests.syntax.test_limits import fuzz; fuzz()"]
    ran = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-100:] + ran.stderr


@pytest.mark.parametrize("name", WITHIN_THE_LIMITS)
def test_what_is_within_the_limits_is_read(name):
    assert outline(Snapshot(name, WITHIN_THE_LIMITS[name])).errors == 0


def test_a_text_is_read_again_once_it_is_within_the_limits():
    javascript, deep = language_of("a.js"), "f(" * 600 + ")" * 600
    before = Code(javascript, f"a = 1\n{deep}\n// end\n")
    assert before.root.has_error
    assert Code(javascript, "a = 1\n// end\n", before).role_at(9) == "comment"


def test_the_ancestors_of_a_deep_node_are_those_of_its_own_tree():
    first = Code(language_of("a.js"), "a = 1\nb = " + "[" * 50 + "]" * 50)
    assert first.root
    second = Code(first.language, first.text + "\nc", first)
    for code in (first, first, second, second, first):
        parents = [code.node_at(59)]
        while parents[-1].parent:
            parents.append(parents[-1].parent)
        assert list(trees.ancestors(parents[0])) == parents


def test_a_reader_that_falls_behind_gives_up(monkeypatch):
    monkeypatch.setattr("time.thread_time", itertools.count().__next__)
    text = "local a = 'b'\n" * 1000
    assert not trees.was_read(trees.parse(language_of("a.lua"), text), text)
    *_, last = lexed.tokens_of(language_of("a.nix"), text)
    assert (last.role, last.start < 200, last.end) == ("code", True, len(text))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_long_run_of_comments_reads_as_a_short_one_does(line_end):
    notes = [f"# note {n} '''" for n in range(300)]
    text = line_end.join(["def f(a):", *(f"    {note}" for note in notes), "    return g(a)", ""])
    found = outline(snapshot := Snapshot("a.py", text))
    assert [span.of(text) for span in found.comments] == notes
    assert (len(found.nodes(trees.COMMENTS)), found.errors) == (1, 0)
    assert surroundings_at(snapshot, text.index("150")).in_prose
    near = vicinity_of(snapshot, text.index("a)", 20))
    assert (near.errors(), near.before[:9], len(near.before) < 400) == (0, "def f(a):", True)


def test_the_tree_of_a_large_text_is_not_kept():
    freed = threading.Event()
    weakref.finalize(outline(Snapshot("a.py", "a_long_name = 1\n" * 20_000)), freed.set)
    assert freed.wait(60)
