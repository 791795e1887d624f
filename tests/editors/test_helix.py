import contextlib
import re
import subprocess
import time
import tomllib

import pytest

from harness.editors.drivers import Helix, lsp_llm, write_config
from harness.editors.terminal import program
from tests.editors.conftest import SCRIPTED_SETTINGS
from tests.editors.scripted_server import ScriptedServer
from tests.editors.steps import saved

START = "def total(rows):\n"
THEIRS = [{"label": f"result_{n}", "kind": 6} for n in range(200)]


def servers(language):
    health = subprocess.check_output([program("helix", "hx"), "--health", language], text=True)
    listed = re.sub(r"\x1b[^m]*m", "", health).partition("Configured debug")[0]
    return re.findall(r"^  \S ([\w.-]+):", listed, re.MULTILINE)


def test_every_language_keeps_its_usual_servers():
    config = lsp_llm("setup", "helix")
    languages = [language["name"] for language in tomllib.loads(config)["language"]]
    expected = {language: [*servers(language), "lsp-llm"] for language in languages}
    assert "pylsp" in expected["python"]

    write_config("helix/languages.toml", config)
    assert {language: servers(language) for language in languages} == expected


@pytest.fixture
def other(tmp_path):
    """The user's usual server, which has many items everywhere."""
    with contextlib.closing(ScriptedServer(tmp_path / "other")) as scripted:
        scripted.capabilities = {"textDocumentSync": 2, "completionProvider": {}}
        scripted.answers["textDocument/completion"] = lambda _: THEIRS
        yield scripted


@pytest.fixture
def path(project):
    return project / "a.py"


@pytest.fixture
def opened(launch, service, other, path):
    """The deadline is long, so that a busy machine meets it."""

    def start(text):
        patient = "[completion]\npopup_deadline_ms = 2500"
        settings = SCRIPTED_SETTINGS.format(url=service.url).replace("[completion]", patient)
        write_config("lsp-llm/config.toml", settings)
        path.write_bytes(text.encode())
        config = f'[language-server.pylsp]\ncommand = "{other.program}"\n'
        editor = launch(Helix, path.name, config=config)
        editor.see("lsp-llm: The editor has not asked", lambda: editor.press("M-w"))
        editor.type("A ")
        editor.until(lambda: any("prompt" in str(each.body) for each in service.requests))
        editor.press("BSpace")
        return editor

    return start


def test_our_row_is_marked_and_first_in_an_empty_body_and_after_a_space_or_an_opener(
    opened, service, path
):
    service.pieces = []
    editor = opened(START)
    for keys, text in (("\r", "pass_on()"), ("return ", "sum(rows)"), ("max(", "rows, key=abs")):
        service.pieces = [text]
        editor.type(keys)
        editor.see(rf"(?m)^ +2\b.*\n.* {re.escape(text)} · lsp-llm.*\n.* result_0 ")
    editor.accept()
    editor.type(", default=0")
    wanted = f"{START}    return max(rows, key=abs, default=0)\n"
    assert saved(editor, path, lambda text: "default" in text) == wanted


def test_each_cursor_keeps_its_own_line(opened, service, path):
    service.pieces = []
    editor = opened("def g():\r\n\tx =\r\n\ty =\r\n")
    editor.normal_mode()
    service.pieces = ["total_price"]
    editor.type("2GCA ")
    editor.see("total_price · lsp-llm")
    editor.accept()
    text = saved(editor, path, lambda text: "price" in text)
    assert text.endswith("\tx = total_price\r\n\ty = total_price\r\n")


def test_our_empty_answer_does_not_cost_a_slower_server_its_popup(opened, service, other):
    service.pieces = []
    editor = opened(START)
    other.answers["textDocument/completion"] = lambda _: time.sleep(1) or THEIRS
    editor.type("\r")
    editor.see(r"(?m)^ +2\b.*\n.* result_0 ")
    editor.type("\r")
    editor.see(r"(?m)^ +3\n.* result_0 ")
    editor.normal_mode()
    editor.press("M-w")
    editor.see("lsp-llm: Line 3.*The model wrote nothing")
