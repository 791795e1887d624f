import sqlite3
from contextlib import closing

import pytest

from lsp_llm.config.settings import ContextSettings
from lsp_llm.syntax import trees
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace import skeleton_cache
from lsp_llm.workspace.workspace import Workspace

CART = "class Cart:\n    größe: int  # c\n\n    def total(self):\n        go()\n"
SUMMARY = "class Cart:\n    größe: int\n    def total(self):\n"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(skeleton_cache, "CHARACTERS_A_WRITE", 1)
    return tmp_path / "cache/lsp-llm/skeletons.sqlite3"


@pytest.fixture
def scan(tmp_path, stored, monkeypatch):
    """Indexes these files. Gives Cart's summary, and the texts that were parsed."""
    root, parse, parsed = tmp_path / "shop", trees.parse, []
    root.mkdir()
    monkeypatch.setattr(trees, "parse", lambda *given: parsed.append(given[1]) or parse(*given))

    def scan(**files):
        parsed.clear()
        for name, text in files.items():
            (root / f"{name}.py").write_bytes(text.encode())
        with closing(Workspace([root], ContextSettings())) as workspace:
            assert workspace.wait_until_indexed(60)
            asker = Snapshot((root / "new.py").as_uri(), "", path=root / "new.py")
            [found] = workspace.search.definitions(asker, ["Cart"], remote=False)
        return found.text, sorted(parsed)

    return scan


def test_the_next_scan_parses_only_what_has_changed(scan):
    assert scan(cart=CART, other="a = 1\n") == (SUMMARY, ["a = 1\n", CART])
    assert scan(cart=CART.replace("\n", "\r\n"), other="a = 2\n") == (SUMMARY, ["a = 2\n"])


def test_no_text_or_name_is_stored(scan, stored):
    scan(cart=CART)
    data = stored.read_bytes()
    assert b"skeletons" in data
    assert not [word for word in (b"Cart", b"cart", b"total", b"shop") if word in data]


def test_the_oldest_entries_make_room(scan, stored, monkeypatch):
    monkeypatch.setattr(skeleton_cache, "MOST_ENTRIES", 2)
    scan(cart=CART, a="a = 1\n", b="b = 1\n", c="c = 1\n")
    with closing(sqlite3.connect(stored)) as database:
        assert database.execute("SELECT count(*) FROM skeletons").fetchone() == (2,)


def test_a_damaged_cache_is_made_anew(scan, stored):
    scan(cart=CART)
    stored.write_bytes(b"not a database" * 100)
    assert [scan() for _ in range(3)] == [(SUMMARY, [CART]), (SUMMARY, [CART]), (SUMMARY, [])]


def test_a_locked_cache_costs_only_time(scan, stored):
    scan(cart=CART)
    with closing(sqlite3.connect(stored)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert scan() == (SUMMARY, [CART])
    assert scan() == (SUMMARY, [])


def test_a_cache_folder_that_cannot_be_made_costs_only_time(scan, stored):
    stored.parents[1].write_text("a file")
    assert scan(cart=CART) == (SUMMARY, [CART])
