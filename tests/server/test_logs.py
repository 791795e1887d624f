import logging
import os

import pytest

from lsp_llm import logs


@pytest.fixture(autouse=True)
def restored_logging(monkeypatch):
    logger = logging.getLogger("lsp_llm")
    for name in ("handlers", "level", "propagate"):
        monkeypatch.setattr(logger, name, getattr(logger, name))
    monkeypatch.setattr(logging, "raiseExceptions", True)


def test_old_logs_go_but_a_running_servers_log_stays():
    folder = logs.log_file().parent
    folder.mkdir(parents=True)
    running = folder / f"server-{os.getppid()}.log"
    for age, path in enumerate([running, *(folder / f"server-9999{n:04}.log" for n in range(40))]):
        path.touch()
        os.utime(path, (age, age))
    logs.log_to_file()
    assert running.exists()
    assert len(list(folder.iterdir())) == logs.KEPT_LOGS + 1


def test_the_log_is_rotated():
    logs.log_to_file()
    for _ in range(50):
        logging.getLogger("lsp_llm.test").info("x" * 100_000)
    sizes = [path.stat().st_size for path in logs.log_file().parent.iterdir()]
    assert len(sizes) == 2
    assert max(sizes) <= logs.MAX_LOG_BYTES


def test_a_bug_is_logged_without_its_message():
    logs.log_to_file()
    logs.log_bug(KeyError("the user's text"))
    assert "KeyError" in logs.log_file().read_text()
    assert "user's text" not in logs.log_file().read_text()
