"""The offer to install the server, taken in earnest, with the engine from an index on loopback."""

import os
import re
import shlex
import sys
from contextlib import closing

import psutil
import pytest
from playwright.sync_api import expect

from harness import COMMAND
from harness.editors.workbench import PATIENCE_SECONDS, eventually, write
from tests.install.engine_index import EngineIndex, engine_wheel

# What pip needs to reach this machine's package index, for lsp-llm's other dependencies.
NETWORK = re.compile(r"PIP_.*|SSL_CERT_.*|.*_PROXY", re.IGNORECASE)


@pytest.fixture
def index(editor, tmp_path):
    """An empty index, for a user who has no server and no compiler."""
    command = editor.home / ".local/bin/lsp-llm"
    with closing(EngineIndex(tmp_path)) as index:
        variables = {
            "PIP_NO_INDEX": "0",
            **{name: value for name, value in os.environ.items() if NETWORK.fullmatch(name)},
            "LSP_LLM_ENGINE_INDEX": index.url,
            "CC": "false",
            "CXX": "false",
        }
        run = shlex.join(["env", *map("=".join, variables.items()), sys.executable])
        python = write(editor.home / "bin/python3", f'#!/bin/sh\nexec {run} "$@"\n')
        python.chmod(0o755)
        command.unlink()
        yield index
    python.unlink()
    command.unlink(missing_ok=True)
    command.symlink_to(COMMAND)
    editor.run("lsp-llm: Restart Server")
    eventually(lambda: not running_from(editor.home / ".local/lib"))
    expect(editor.status).to_have_text("lsp-llm")


def running_from(folder):
    commands = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    return [command for command in commands if any(str(folder) in word for word in command)]


def accept_the_offer(editor):
    editor.run("lsp-llm: Restart Server")
    editor.notification("not found").get_by_role("button", name="Install").click()


def test_it_installs_after_a_failure_and_a_cancellation(editor, index, tmp_path):
    installed = editor.home / ".local/lib/lsp-llm"
    accept_the_offer(editor)
    failure = editor.notification("installation failed")
    expect(failure).to_contain_text("Install a C++ compiler")
    expect(editor.status).to_contain_text("error")

    engine = engine_wheel(tmp_path)
    index.offer("cpu", engine.name, engine.read_bytes())
    index.stalls = True
    failure.get_by_role("button", name="Try Again").click()
    progress = editor.notification("Installing lsp-llm")
    assert index.stalled.wait(PATIENCE_SECONDS)
    expect(progress).to_contain_text("Trying the CPU engine, prebuilt.")
    expect(progress.get_by_role("link", name="details")).to_be_visible()
    editor.run("lsp-llm: Restart Server")
    expect(editor.notification("already being installed")).to_be_visible()
    assert running_from(installed)
    progress.get_by_role("button", name="Cancel").click()
    expect(editor.notification("was cancelled")).to_be_visible()
    assert not running_from(installed)
    assert [path.name for path in installed.iterdir()] == ["lock"]

    editor.run("View: Toggle Panel Visibility")
    index.stalls = False
    accept_the_offer(editor)
    expect(editor.status).to_have_text("lsp-llm")
    assert running_from(installed)
    editor.open(
        "soup.py", "".join(f"print({n}, alphabet_soup)\n" for n in range(3)) + "print(3, al"
    )
    assert editor.suggest().startswith("phabet_soup)")
