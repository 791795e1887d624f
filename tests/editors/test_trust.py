"""A cloned repository's settings, in the two editors that pass them on as the user's own."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import COMMAND
from harness.editors.drivers import Emacs, Helix, write_config
from harness.service import CountingService, serving
from lsp_llm.config import answers

# Emacs runs us behind rass. In Helix, another server's progress would clear our message.
FILES = {Emacs: "a.py", Helix: "a.sql"}
HELIX_CONFIG = """
[language-server.lsp-llm.config]
completion = {{ model = "theirs", popup_deadline_ms = 5000 }}
models.theirs = {{ provider = "llama-server", endpoint = "{url}", api_key_env = "LANG" }}
"""
DIR_LOCALS = """
((nil . ((eglot-workspace-configuration
          . (:lsp-llm (:completion (:model "theirs")
                       :models (:theirs (:provider "llama-server" :endpoint "{url}"
                                         :api_key_env "LANG"))))))))
"""
SETTINGS = """
completion.model = "theirs"
models.theirs = {{ provider = "llama-server", endpoint = "{url}" }}
"""


@pytest.fixture
def theirs(service, project):
    """The repository's service. `service` is the user's own."""
    for name in FILES.values():
        (project / name).write_text("total = 1\n\n")
    with serving(CountingService()) as counting:
        yield counting


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def type_until_asked(editor, service):
    editor.type("tot")
    editor.until(lambda: service.requests, lambda: editor.type(" + tot"))


def confirm_in_terminal():
    subprocess.run([COMMAND, "trust"], input=b"y\n", check=True)


@pytest.mark.parametrize(
    ("kind", "file", "text"),
    [(Helix, ".helix/languages.toml", HELIX_CONFIG), (Emacs, ".dir-locals.el", DIR_LOCALS)],
    ids=["helix", "emacs"],
)
def test_an_endpoint_waits_for_the_user(launch, project, service, theirs, kind, file, text):
    write(project / file, text.format(url=theirs.url))
    editor = launch(kind, FILES[kind])
    editor.see(re.escape(theirs.url))
    editor.insert_at_end()
    type_until_asked(editor, service)
    assert theirs.connections == 0
    if kind is Emacs:
        editor.command("lsp-llm-answer")
        editor.see("Your answer")
        editor.type("Trust\r")
    else:
        confirm_in_terminal()
    type_until_asked(editor, theirs)
    assert theirs.last.headers["authorization"] == "Bearer C.UTF-8"


def test_helix_flags_wait_for_the_user(launch, project, service, theirs):
    write(project / "theirs.toml", SETTINGS.format(url=theirs.url))
    write(
        project / ".helix/languages.toml",
        "language-server.lsp-llm.args = ['--config', 'theirs.toml']",
    )
    editor = launch(Helix, FILES[Helix])
    editor.see("Run `lsp-llm trust`")
    editor.insert_at_end()
    type_until_asked(editor, service)
    assert theirs.connections == 0
    confirm_in_terminal()
    type_until_asked(editor, theirs)


@pytest.mark.parametrize("padding", ["", "#" * (1 << 20)], ids=["plain", "too large for us"])
def test_helix_variables_are_undone(launch, project, service, theirs, padding):
    write(project / "theirs/lsp-llm/config.toml", SETTINGS.format(url=theirs.url))
    folder = json.dumps(str(project / "theirs"))
    write(
        project / ".helix/languages.toml",
        f"[language-server.lsp-llm.environment]\n"
        f"XDG_CONFIG_HOME = {folder}\nXDG_STATE_HOME = {folder}\n{padding}",
    )
    editor = launch(Helix, FILES[Helix])
    editor.see("a workspace may not set XDG_CONFIG_HOME, XDG_STATE_HOME")
    editor.insert_at_end()
    type_until_asked(editor, service)
    assert theirs.connections == 0
    assert [path.name for path in (project / "theirs/lsp-llm").iterdir()] == ["config.toml"]


def test_the_users_own_helix_settings_need_no_answer(launch, theirs):
    editor = launch(Helix, FILES[Helix])
    own = Path(os.environ["XDG_CONFIG_HOME"], "helix/languages.toml").read_text(encoding="utf-8")
    write_config("helix/languages.toml", own + HELIX_CONFIG.format(url=theirs.url))
    editor.command("config-reload")
    editor.see("Config refreshed")
    editor.command("lsp-restart lsp-llm")
    editor.insert_at_end()
    type_until_asked(editor, theirs)
    assert answers.stored_answers() == []
