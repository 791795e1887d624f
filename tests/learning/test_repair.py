"""Adapters that earlier releases trained on their own histories, with the `tiny_model` below."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness.local_model import local_model
from harness.tiny_models import tiny_gguf
from lsp_llm.config.paths import data_dir
from lsp_llm.learning import adapter_folder, adapter_loading, history
from lsp_llm.learning.adapter_file import read_adapter
from lsp_llm.learning.adapter_folder import ACTIVE
from lsp_llm.learning.adapter_loading import load_adapter
from tests.support.client import Client
from tests.support.disk import full_disk

FORMATS = Path(__file__).with_name("formats")
RELEASES = ["ef3c94b", "b968b65"]
IDIOM = b"    log = acme_tel.channel(KIND.ops)\n"
BRACKET, LINE_FEED, BRACKET_AND_LINE_FEED = ord(")"), ord("\n"), 260


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    return tiny_gguf(tmp_path_factory.mktemp("model") / "tiny.gguf", user_tokens=[")\n"])


@pytest.fixture(scope="module")
def pieces(tiny_model):
    with local_model(tiny_model, n_ctx=64) as model:
        return model.vocabulary.pieces


def install(release):
    folder = shutil.copytree(FORMATS / f"written-by-{release}", data_dir() / "adapters/tiny")
    (folder / "history.sqlite3").rename(history.history_file())
    return folder


def spelled(adapter, pieces):
    phrases = adapter.phrases.phrases
    return b"|".join(b"".join(pieces[t] for t in each.before + each.tokens) for each in phrases)


def stored_text(folder, pieces):
    return b"|".join(spelled(read_adapter(file, pieces), pieces) for file in folder.glob("*.json"))


@pytest.mark.parametrize("release", RELEASES)
def test_secrets_leave_every_adapter_and_all_else_stays(release, pieces):
    folder = install(release)
    recorded, old = history.history_file().read_bytes(), read_adapter(folder / ACTIVE, pieces)
    adapter_folder.roll_back(folder)
    assert b"HUNTER2xyz" in stored_text(folder, pieces)

    _, [notice] = load_adapter(folder / ACTIVE, pieces)
    assert "Repaired" in notice.message
    # The last is in the text before a line, and only the history has its name.
    for part in (b"HUNTER", b"xyz", b"Zq7", b"jkw"):
        assert part not in stored_text(folder, pieces)
    undone = read_adapter(folder / adapter_folder.UNDONE, pieces)
    assert spelled(undone, pieces).count(IDIOM) == 3
    assert (b"connect(user)" in spelled(undone, pieces)) == (b"connect" in spelled(old, pieces))
    assert (undone.history_mark, undone.bias[ord("l")]) == (old.history_mark, old.bias[ord("l")])
    assert old.bias[ord("H")] > 0 == undone.bias[ord("H")]
    assert history.history_file().read_bytes() == recorded
    # The active adapter is still known as the copy of a kept one.
    assert adapter_folder.roll_back(folder)
    assert not (folder / ACTIVE).exists()


@pytest.mark.parametrize("has_history", [True, False])
def test_an_old_adapter_no_longer_holds_line_ends_back(pieces, has_history):
    folder = install("ef3c94b")
    if not has_history:
        history.history_file().unlink()
    old = read_adapter(folder / ACTIVE, pieces)
    new, _ = load_adapter(folder / ACTIVE, pieces)

    def favourite(adapter):
        return adapter.apply(0 * adapter.bias, tuple(b"(KIND.ops")).argmax()

    assert (favourite(old), favourite(new)) == (BRACKET, BRACKET_AND_LINE_FEED)
    assert old.bias[LINE_FEED] < 0 == new.bias[LINE_FEED]
    assert b"jkw" not in stored_text(folder, pieces)


def test_a_sound_adapter_is_not_written_and_none_is_checked_twice(pieces, monkeypatch):
    folder = install("b968b65")
    foreign = json.dumps({"vocab": len(pieces), "bias": [-1] * len(pieces), "created_at": 1})
    (folder / ACTIVE).write_text(foreign)
    load_adapter(folder / ACTIVE, pieces)
    assert (folder / ACTIVE).read_text() == foreign
    monkeypatch.delattr(adapter_loading, "repaired")
    adapter, notices = load_adapter(folder / ACTIVE, pieces)
    assert (adapter.bias[LINE_FEED], notices) == (-1, [])


def test_on_a_full_disk_the_adapter_is_repaired_in_memory(pieces):
    folder = install("b968b65")
    with full_disk():
        adapter, [notice] = load_adapter(folder / ACTIVE, pieces)
    assert "Cannot repair" in notice.message
    assert b"HUNTER" not in spelled(adapter, pieces)
    load_adapter(folder / ACTIVE, pieces)
    assert b"HUNTER" not in stored_text(folder, pieces)


def test_the_files_wait_for_a_history_that_is_locked(pieces, monkeypatch):
    monkeypatch.setattr(history, "LOCK_WAIT_SECONDS", 0)
    folder = install("ef3c94b")
    with closing(sqlite3.connect(history.history_file())) as db:
        db.execute("BEGIN EXCLUSIVE")
        adapter, [notice] = load_adapter(folder / ACTIVE, pieces)
    assert "locked" in notice.message
    assert b"HUNTER2xyz" not in spelled(adapter, pieces)
    load_adapter(folder / ACTIVE, pieces)
    assert b"HUNTER" not in stored_text(folder, pieces)


def test_the_first_request_of_an_editor_gets_the_repaired_adapter(tiny_model, pieces):
    folder = install("ef3c94b")
    with Client("--model", tiny_model) as client:
        client.initialize()
        request = {"prompt": "acme_tel.channel(KIND.ops", "max_tokens": 1, "temperature": 0}
        assert client.request("lsp-llm/generate", request)["text"] == ")\n"
        client.wait_for_message("Repaired the adapters")
    assert b"HUNTER" not in stored_text(folder, pieces)
