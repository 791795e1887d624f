import asyncio
import shutil
import subprocess
from pathlib import Path

import pytest
from prompt_toolkit.history import FileHistory

from lsp_llm.cli.input_history import InputHistory
from lsp_llm.config.learning import LearningSettings
from lsp_llm.config.settings import Settings
from lsp_llm.learning import retrain
from lsp_llm.learning.chat_input import input_file
from tests.support.client import COMMAND, Client

SAMPLE = Path(__file__).with_name("formats") / "chat-input-1.txt"
TYPED = list(FileHistory(SAMPLE).load_history_strings())[::-1]
KEPT = [entry.replace("HUNTER2xyz", "***") for entry in TYPED]


@pytest.fixture
def old_file():
    input_file().parent.mkdir(parents=True)
    shutil.copy(SAMPLE, input_file())


def recalled():
    return list(InputHistory(Settings()).load_history_strings())[::-1]


def test_input_is_recalled_as_typed_and_stored_without_secrets():
    history = InputHistory(Settings())
    for entry in TYPED:
        history.append_string(entry)
    assert history.get_strings() == TYPED
    assert b"HUNTER" not in input_file().read_bytes()
    assert recalled() == KEPT
    assert input_file().stat().st_mode & 0o777 == 0o600


def test_the_first_format_opens_and_only_its_secrets_go(old_file):
    assert recalled() == recalled() == KEPT
    assert input_file().read_bytes() == SAMPLE.read_bytes().replace(b"HUNTER2xyz", b"***")


def test_nothing_is_stored_while_recording_is_off():
    history = InputHistory(Settings.model_validate({"learning": {"record": False}}))
    history.append_string("Hi")
    assert history.get_strings() == ["Hi"]
    assert not input_file().exists()


def test_a_file_that_cannot_be_written_costs_one_warning(caplog):
    input_file().mkdir(parents=True)
    history = InputHistory(Settings())
    history.append_string("Hi")
    assert caplog.text.count("Cannot keep the input history") == 1


def test_it_is_scrubbed_with_the_history(old_file):
    asyncio.run(retrain.scrub(LearningSettings()))
    assert b"HUNTER" not in input_file().read_bytes()


def test_the_terminal_forgets_it(old_file):
    subprocess.run([COMMAND, "history", "forget", "--yes"], check=True)
    assert not input_file().exists()


def test_an_editor_forgets_it(old_file, tmp_path):
    with Client("--model", tmp_path / "unused.gguf") as client:
        client.initialize()
        assert client.command("lsp-llm.forget", {"confirm": True})["erased"]
    assert not input_file().exists()
