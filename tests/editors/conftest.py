import contextlib
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from harness.editors.drivers import write_config
from harness.service import SCRIPTED_SETTINGS, Service, serving, without_proxies
from tests.editors.scripted_server import ScriptedServer

# With no confidence asked for, the length of a suggestion does not hang on the thresholds.
PATIENT_SETTINGS = """
[models.small]
source = {model}
threads = 1

[completion]
model = "small"
popup_deadline_ms = 2500
max_lines = 2
confidence = 0

[chat]
model = "small"
max_tokens = 16
temperature = 0
"""


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "café project"
    (folder / ".git").mkdir(parents=True)
    return folder


@pytest.fixture
def start(launch, model_path):
    """Starts a terminal editor whose server has the real 135M model."""
    write_config("lsp-llm/config.toml", PATIENT_SETTINGS.format(model=json.dumps(str(model_path))))
    return launch


@pytest.fixture
def service(monkeypatch):
    """A scripted model service, which the server is set up to use."""
    without_proxies(monkeypatch)
    with serving(Service()) as scripted:
        write_config("lsp-llm/config.toml", SCRIPTED_SETTINGS.format(url=scripted.url))
        yield scripted


@pytest.fixture
def server(tmp_path):
    """Stands in for lsp-llm, in an editor that is told to run its `program`."""
    with contextlib.closing(ScriptedServer(tmp_path / "scripted")) as scripted:
        yield scripted


@pytest.fixture
def launch(project, tmp_path):
    """Starts a terminal editor as a desktop would: pylsp is on its PATH, and lsp-llm is not."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/pylsp").symlink_to(Path(sys.executable).with_name("pylsp"))
    (tmp_path / "bin/node").symlink_to(shutil.which("node"))
    environment = {
        **{name: value for name, value in os.environ.items() if name.startswith("XDG_")},
        "HOME": str(tmp_path),
        "PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "LSP_LLM_POWER": "mains",
        "LSP_LLM_ENGINE_INDEX": "none",
    }
    with contextlib.ExitStack() as editors:
        yield lambda kind, file, **options: editors.enter_context(
            contextlib.closing(kind(project, file, environment, **options))
        )
