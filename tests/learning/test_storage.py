"""The history and the adapter folder, on disks and in processes that fail."""

import asyncio
import json
import multiprocessing
import random
import shutil
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from lsp_llm.chat.storage import save_chat
from lsp_llm.config.learning import LearningSettings
from lsp_llm.errors import ModelError, UserError
from lsp_llm.learning import adapter_folder, history
from lsp_llm.learning.adapter_file import encode_adapter, read_adapter
from lsp_llm.learning.adapter_folder import ACTIVE, KEPT, activate, roll_back
from lsp_llm.learning.examples import admitted
from lsp_llm.learning.history import Batch, Entry, history_file
from lsp_llm.learning.retrain import scrub
from lsp_llm.learning.training import TrainingExample
from tests.support.disk import full_disk

FORMATS = Path(__file__).with_name("formats")
PIECES = [b"a", b"b", b"c"]


def add(*completions):
    history.store(Batch(added={text: Entry("", text) for text in completions}))


def stored():
    return [entry.completion for entry in history.entries().values()]


def test_the_history_is_private_and_revisable():
    add("a'); DROP TABLE examples; --", "b", "c")
    history.store(Batch(revised={"b": Entry("", "B"), "c": None, "gone": Entry("", "x")}))
    assert stored() == ["a'); DROP TABLE examples; --", "B"]
    assert history_file().stat().st_mode & 0o777 == 0o600


def test_statistics_add_up():
    for latencies in ({10: 9}, {10: 9, 500: 2}):
        history.store(Batch(counts=Counter(shown=10, accepted=4), latencies=Counter(latencies)))
    figures = history.statistics()
    assert (figures["shown"], figures["acceptance_rate"]) == (20, 0.4)
    assert figures["latency_ms"] == {"p50": 10, "p95": 500}


def test_the_oldest_go_at_the_cap(monkeypatch):
    monkeypatch.setattr(history, "MAX_BYTES", 200_000)
    texts = [f"{number:0500}" for number in range(400)]
    add(*texts)
    assert 20 < len(stored()) < 400
    assert stored() == texts[-len(stored()) :]


def test_a_corrupt_history_is_set_aside_and_erased_with_the_rest():
    add("precious")
    damaged = b"junk" * 25 + history_file().read_bytes()[100:]
    history_file().write_bytes(damaged)
    with pytest.raises(history.HistorySetAsideError):
        add("lost")
    add("precious too")
    assert [file.read_bytes() for file in history_file().parent.glob("*corrupt*")] == [damaged]
    history.erase()
    assert not any(b"precious" in file.read_bytes() for file in history_file().parent.iterdir())


def test_a_newer_history_is_left_alone():
    add("a")
    with closing(sqlite3.connect(history_file())) as db:
        db.execute("PRAGMA user_version = 2")
    before = history_file().read_bytes()
    with pytest.raises(UserError, match="newer lsp-llm"):
        add("b")
    assert history_file().read_bytes() == before


def test_a_full_disk_loses_nothing(tmp_path):
    add("a")
    activate(tmp_path, b"old")
    with full_disk():
        with pytest.raises(UserError, match="Free some space"):
            add("b")
        with pytest.raises(OSError, match="too large"):
            activate(tmp_path, b"new" * 100)
    assert stored() == ["a"]
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old", b"old"]


def test_a_data_folder_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # Permissions would not stop root.
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "file"))
    with pytest.raises(UserError, match="make its folder writable"):
        add("a")


def _write_forever(folder, name, committed):
    for number in range(1_000_000):
        add(f"{name}-{number}")
        activate(folder, json.dumps([name, number, "x" * 50_000]).encode())
        committed.send(number)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_kill_9_at_100_random_moments_loses_nothing_committed(tmp_path):
    chance, forking, expected = random.Random(0), multiprocessing.get_context("fork"), set()
    for name in range(100):
        ours, theirs = forking.Pipe(duplex=False)
        writer = forking.Process(target=_write_forever, args=(tmp_path, name, theirs))
        writer.start()
        last = ours.recv()
        time.sleep(chance.uniform(0, 0.02))
        writer.kill()
        writer.join()
        while ours.poll():
            last = ours.recv()
        expected |= {f"{name}-{number}" for number in range(last + 1)}
        assert expected <= set(stored())
        assert json.loads((tmp_path / ACTIVE).read_bytes())[:2] in ([name, last], [name, last + 1])


def test_rolling_back_walks_down_to_no_adapter(tmp_path):
    (tmp_path / ACTIVE).write_bytes(b"foreign")
    activate(tmp_path, b"bad")
    assert roll_back(tmp_path)
    activate(tmp_path, b"good")
    assert roll_back(tmp_path)
    assert (tmp_path / ACTIVE).read_bytes() == b"foreign"
    assert roll_back(tmp_path)
    assert not roll_back(tmp_path)


def test_only_the_newest_adapters_are_kept(tmp_path):
    for number in range(KEPT + 3):
        activate(tmp_path, b"%d" % number)
    assert [int(file.read_bytes()) for file in adapter_folder.kept(tmp_path)] == [*range(3, 13)]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"bias": [0, float("nan"), 0]}, "corrupt"),
        ({"bias": [0, 1e39, 0]}, "corrupt"),
        ({"bias": [0, 0]}, "corrupt"),
        ({"phrases": [[[0], [3]]]}, "corrupt"),
        ({"vocab": 4}, "has 4 tokens"),
        ({"tokenizer": "0" * 64}, "another vocabulary"),
        ({"version": 2}, "another release"),
    ],
)
def test_an_unusable_adapter_says_why(tmp_path, change, reason):
    sample = json.loads((FORMATS / "adapter-1.json").read_bytes())
    (tmp_path / ACTIVE).write_text(json.dumps(sample | change))
    with pytest.raises(ModelError, match=reason):
        read_adapter(tmp_path / ACTIVE, PIECES)


def test_an_adapter_from_another_tool(tmp_path):
    (tmp_path / ACTIVE).write_text('{"vocab": 3, "bias": [0, 1.5, -2], "created_at": 1}', "utf-16")
    adapter = read_adapter(tmp_path / ACTIVE, PIECES)
    assert adapter.apply(np.ones(3, np.float32), (0, 1)).tolist() == [1, 2.5, -1]


def test_the_first_formats_still_open():
    adapter = read_adapter(FORMATS / "adapter-1.json", PIECES)
    assert encode_adapter(adapter, PIECES) == (FORMATS / "adapter-1.json").read_bytes()
    assert adapter.phrases.phrases[0].tokens == (1, 2)
    history_file().parent.mkdir(parents=True)
    shutil.copy(FORMATS / "history-1.sqlite3", history_file())
    assert list(history.entries().values()) == [Entry("import os\n", "print(os.sep)")]
    assert history.statistics()["accepted"] == 1


def test_the_history_is_erased_on_a_full_disk():
    add("private")
    with full_disk():
        history.erase()
    assert list(history_file().parent.iterdir()) == []


def test_a_chat_is_ignored_by_git_once_the_disk_has_room(tmp_path):
    (folder := tmp_path / ".lsp-llm/chats").mkdir(parents=True)
    (folder / ".gitignore").touch()
    with full_disk(), pytest.raises(UserError, match="Cannot save a chat"):
        save_chat("x" * 200, tmp_path)
    assert save_chat("Hi", tmp_path).parent == folder
    assert sorted(file.read_text() for file in folder.iterdir()) == ["*\n", "Hi"]


def test_a_secret_is_not_stored_and_an_old_one_can_be_scrubbed():
    secret = 'var password string = "HUNTER2xyz"'
    add("kept", secret, "old")
    assert stored() == ["kept", "old"]
    with closing(sqlite3.connect(history_file())) as db, db:
        db.execute("UPDATE examples SET completion = ? WHERE key = 'old'", (secret,))
    activate(folder := history_file().parent / "adapters/model", b'{"history_mark": 7}')
    assert stored() == ["kept", secret]
    assert asyncio.run(scrub(LearningSettings())) == 1
    assert (stored(), list(folder.iterdir())) == (["kept"], [])
    assert b"HUNTER2xyz" not in history_file().read_bytes()


def test_an_adapter_is_taught_no_secret():
    given = [
        TrainingExample('pwd = "HUNTER2xyz"\n', "use(pwd)"),
        TrainingExample("pwd = ", '"HUNTER2xyz"'),
    ]
    assert admitted(given) == (TrainingExample('pwd = ""\n', "use(pwd)"),)
