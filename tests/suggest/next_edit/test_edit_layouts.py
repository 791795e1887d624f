"""The edit models' prompts, part by part, and how their answers are read.

The expected texts follow sweep-autocomplete 0.1.1 and Zed's crate `zeta_prompt`.
"""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.config.settings import Settings
from lsp_llm.engine.protocol import Control, ModelInfo
from lsp_llm.engine.remote.prompts import spelled
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.rewrite.answer import edit_of, rejoined
from lsp_llm.suggest.next_edit.rewrite.layout import EditPlace, PastEdit
from lsp_llm.suggest.next_edit.rewrite.place import PlaceReader, lines_of
from lsp_llm.suggest.next_edit.rewrite.rewriter import LAYOUTS, layout_name, request_for
from lsp_llm.suggest.next_edit.rewrite.zeta import block_bounds
from lsp_llm.text.snapshot import Snapshot

BEFORE = "import os\n\ndef area(w):\n    x = 1\n    y = 2\n    return w * w\n"
NOW = BEFORE.replace("(w)", "(w, h)")
LINES = lines_of(NOW)
EDIT = PastEdit("a.py", 2, LINES[:2], ("def area(w):\n",), LINES[2:3], LINES[3:6])
PLACE = EditPlace("a.py", LINES, 2, 13, lines_of(BEFORE), (EDIT,))
FILE = Control("<|file_sep|>")
SUFFIX, PREFIX, MIDDLE = (Control(f"<[fim-{part}]>") for part in ("suffix", "prefix", "middle"))
HISTORY = (
    "<filename>edit_history\n--- a/a.py\n+++ b/a.py\n@@ -1,6 +1,6 @@\n import os\n \n"
    "-def area(w):\n+def area(w, h):\n     x = 1\n     y = 2\n     return w * w\n\n"
)
WITH_CURSOR = NOW.replace("h)", "h<|user_cursor|>)")


def prompt(name, fim, place=PLACE, n_ctx=4096, remote=False):
    layout, info = LAYOUTS[name], ModelInfo("m", "", n_ctx, fim, "CPU", 1, remote)
    request = request_for(layout, place, layout.window(place), info)
    return request and request.prompt


def test_sweep():
    assert prompt("sweep", "qwen") == (
        *(FILE, f"a.py\n{BEFORE}\n"),
        FILE,
        "a.py:2:3\noriginal:\ndef area(w):\n    x = 1\nupdated:\ndef area(w, h):\n    x = 1\n",
        *(FILE, f"original/a.py:3:9\n{BEFORE}"),
        *(FILE, f"current/a.py:3:9\n{NOW.replace('h)', 'h<|cursor|>)')}"),
        *(FILE, "updated/a.py:3:9\n"),
    )


def test_sweeps_window_moves_past_blank_lines():
    lines = lines_of("a\n\n\nb\nc\nd\ne\nf\ng\nh\n\nj\n")
    assert LAYOUTS["sweep"].window(EditPlace("a.py", lines, 3, 0, (), ())) == (3, 10)


def test_zeta_2():
    text = f"{HISTORY}<filename>a.py\n<<<<<<< CURRENT\n{WITH_CURSOR}=======\n"
    assert prompt("zeta-2", "seed-coder") == (SUFFIX, "\n", PREFIX, text, MIDDLE)


def test_zeta_2_1():
    text = f"{HISTORY}<filename>a.py\n<|marker_1|>{WITH_CURSOR}<|marker_2|>\n"
    assert prompt("zeta-2.1", "seed-coder") == (SUFFIX, "\n", PREFIX, text, MIDDLE)


def test_zetas_region_has_350_tokens_and_150_around_it():
    lines = tuple(f"{number:030}\n" for number in range(100))
    _, suffix, _, text, _ = prompt("zeta-2.1", "seed-coder", EditPlace("a", lines, 50, 0, (), ()))

    def between(start, end):
        return "".join(lines[start:end])

    assert suffix == f"\n{between(68, 76)}"
    assert text == (
        f"<filename>a\n{between(26, 33)}<|marker_1|>{between(33, 49)}<|marker_2|>{lines[49]}"
        f"<|user_cursor|>{between(50, 65)}<|marker_3|>{between(65, 68)[:-1]}<|marker_4|>\n"
    )


@pytest.mark.parametrize(
    ("lines", "bounds"),
    [
        ("aaa_aaa", [0, 7]),
        ("aaaaa_aaaaaa", [0, 6, 12]),
        ("aaaaa_aaaaa", [0, 11]),
        ("aaaaa_}aaaaaa", [0, 7, 13]),
        ("a" * 16 + "}}aa", [0, 18, 20]),
    ],
)
def test_zetas_blocks(lines, bounds):
    assert block_bounds(tuple(f"{line.strip('_')}\n" for line in lines)) == bounds


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_service_gets_the_same_text(name):
    assert spelled(prompt(name, None, remote=True)) == "".join(prompt(name, None))


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize(
    ("name", "marker"),
    [("sweep", "<|cursor|>"), ("zeta-2", "<<<<<<< CURRENT"), ("zeta-2.1", "<|marker_2|>")],
)
def test_a_marker_in_the_users_text_is_broken_up(name, marker, remote):
    place = EditPlace("a.py", (*LINES, f"{marker}\n"), 2, 13, (), (EDIT,))
    parts = prompt(name, None, place, remote=remote)
    assert (spelled(parts) if remote else "".join(parts)).count(marker) == 1


def test_a_prompt_is_cut_to_fit_or_not_sent():
    place = EditPlace("a.py", LINES, 2, 13, ("# far\n",) * 400, (EDIT,))
    assert "# far" in prompt("sweep", None, place)[0]
    assert "# far" not in prompt("sweep", None, place, n_ctx=512)[0]
    assert prompt("sweep", None, place, n_ctx=64) is None


@pytest.mark.parametrize(
    ("answer", "lines"),
    [
        ("<|marker_2|>X<|user_cursor|>\n<|marker_3|>", "aaaaa_X"),
        ("<|marker_1|>X\n<|marker_2|>", "Xbbbbbb"),
        ("<|marker_1|>X\n<|marker_2|>Y\n<|marker_3|>", "XY"),
        ("<|marker_2|><|marker_2|>", "aaaaa_bbbbbb"),
        ("<|marker_2|>X\n<|marker_1|>", None),
        ("<|marker_1|>X\n<|marker_9|>", None),
        ("<|marker_1|>X\n", None),
        ("X\n", None),
    ],
)
def test_an_answer_of_zeta_2_1(answer, lines):
    def text(lines):
        return lines and "".join(f"{line.strip('_')}\n" for line in lines)

    old = lines_of(text("aaaaa_bbbbbb"))
    assert LAYOUTS["zeta-2.1"].read(answer, old, is_whole=True) == text(lines)


@pytest.mark.parametrize(
    ("old", "written", "whole"),
    [
        ("abcde", "aXcd", "aXcde"),
        ("abcde", "aXbc", "aXbcde"),
        ("abcde", "acd", "acde"),
        ("abcde", "abcd", None),
        ("abcde", "aXc", None),
        ("ab}}e", "aX}}", None),
        ("abcdcd", "aXcd", None),
        ("abcde", "a{bc", None),
    ],
)
def test_an_answer_is_known_once_it_has_rejoined_the_old_text(old, written, whole):
    assert rejoined(tuple(old), tuple(written), 0) == (whole and tuple(whole))


SOME_LINES = st.lists(st.sampled_from(["a", "b c", "", "  é😀", "}"]), min_size=1, max_size=6)


@given(SOME_LINES, SOME_LINES, st.integers(0, 30), st.sampled_from(list(LAYOUTS)))
def test_an_edit_gives_the_window_the_lines_that_were_written(old, written, cursor, name):
    page = Page(Snapshot("a.txt", "\n".join(old)), 0)
    place = PlaceReader(str, None).read(page, min(cursor, len(page.text)), [], 8)
    start, end = window = LAYOUTS[name].window(place)
    new = (*place.lines[start : place.line], *(f"{line}\n" for line in written))
    wanted = "".join((*place.lines[:start], *new, *place.lines[end:]))
    edit = edit_of(page, place, window, new)
    assert edit is None or edit.old == edit.span.of(page.text)
    assert edit is None or edit.applied_to(page.text).rstrip("\n") == wanted.rstrip("\n")


def test_it_does_not_rejoin_above_the_place():
    assert rejoined(tuple("abcde"), tuple("Xbc"), 3) is None


@pytest.mark.parametrize(
    ("name", "model", "layout"),
    [
        ("auto", None, "sweep"),
        ("zeta-2", None, "zeta-2"),
        ("mradermacher/zeta-2.1-GGUF:Q8_0", None, "zeta-2.1"),
        ("/home/zeta/sweep-next-edit-1.5b.gguf", None, "sweep"),
        ("team", {"provider": "ollama", "endpoint": "http://h", "model": "Zeta2.1"}, "zeta-2.1"),
        ("zeta-2.1", {"provider": "llama-server", "endpoint": "http://h"}, "zeta-2.1"),
    ],
)
def test_the_layout_goes_by_the_name(name, model, layout):
    settings = {"next_edit": {"model": name}, "models": {name: model} if model else {}}
    assert layout_name(Settings.model_validate(settings)) == layout
