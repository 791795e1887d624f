import contextlib
import json
import os
import sys
from pathlib import Path

import pytest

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
def start(project, tmp_path, model_path):
    """Starts a terminal editor as a desktop would: pylsp is on its PATH, and lsp-llm is not."""
    settings = Path(os.environ["XDG_CONFIG_HOME"]) / "lsp-llm/config.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text(PATIENT_SETTINGS.format(model=json.dumps(str(model_path))))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/pylsp").symlink_to(Path(sys.executable).with_name("pylsp"))
    environment = {
        **{name: value for name, value in os.environ.items() if name.startswith("XDG_")},
        "HOME": str(tmp_path),
        "PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin",
        "LANG": "C.UTF-8",
    }
    with contextlib.ExitStack() as editors:
        yield lambda kind, file, **options: editors.enter_context(
            contextlib.closing(kind(project, file, environment, **options))
        )
