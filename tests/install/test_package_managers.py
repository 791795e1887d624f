"""pip, pipx and uv each give a command that works away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import CACHE
from tests.install.first_use import assert_works

OLDEST, NEWEST = (CACHE / "python" / age / "bin" / "python" for age in ("oldest", "newest"))


@pytest.fixture
def run(compiled_engine, tmp_path):
    links = f"{compiled_engine} {os.environ.get('PIP_FIND_LINKS', '')}"
    environment = os.environ | {
        "CC": "false",
        "CXX": "false",
        "PIP_FIND_LINKS": links,
        "PIP_QUIET": "1",
        "PIPX_HOME": str(tmp_path / "tools"),
        "PIPX_BIN_DIR": str(tmp_path / "bin"),
        "UV_FIND_LINKS": str(compiled_engine),
        "UV_NATIVE_TLS": "1",
        "UV_TOOL_DIR": str(tmp_path / "tools"),
        "UV_TOOL_BIN_DIR": str(tmp_path / "bin"),
    }
    return lambda *command: subprocess.run(command, cwd=tmp_path, env=environment, check=True)


def tool(name):
    return Path(sys.executable).with_name(name)


def test_a_wheel_on_the_newest_python(run, wheel, tmp_path, model_path):
    run(NEWEST, "-m", "venv", tmp_path)
    run(tmp_path / "bin" / "pip", "install", wheel)
    assert_works(tmp_path, model_path)


def test_a_git_url_on_the_oldest_python(run, repository, tmp_path, model_path):
    run(OLDEST, "-m", "venv", tmp_path)
    run(tmp_path / "bin" / "pip", "install", f"git+{repository.as_uri()}")
    assert_works(tmp_path, model_path)


def test_pipx(run, repository, tmp_path, model_path):
    run(tool("pipx"), "install", "--python", NEWEST, repository)
    assert_works(tmp_path, model_path)


def test_uv(run, repository, tmp_path, model_path):
    run(tool("uv"), "tool", "install", "--python", OLDEST, repository)
    assert_works(tmp_path, model_path)
