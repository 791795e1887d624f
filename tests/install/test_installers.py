"""Each way to install gives a command that works away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.client import Client
from tests.support.llama_source import CACHE

OLDEST, NEWEST = (CACHE / "python" / age / "bin" / "python" for age in ("oldest", "newest"))
CODE = "".join(f"print({number}, alphabet_soup)\n" for number in range(3)) + "print(3, alpha"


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


def assert_works(folder, model_path):
    command = folder / "bin" / "lsp-llm"
    (folder / "a.py").write_text(CODE)
    complete = [command, "complete", "a.py", "--model", model_path]
    assert subprocess.check_output(complete, cwd=folder, text=True).startswith("bet_soup)")

    with Client(command=[command], cwd=folder) as client:
        model = {"model": str(model_path)}
        client.initialize(settings={"completion": model | {"max_lines": 1}, "chat": model})
        [item] = client.inline(client.open(folder / "a.py", CODE))
        assert item["insertText"] == "bet_soup)"
        question = {"role": "user", "content": "What is the capital of France?"}
        chat = {"messages": [question], "temperature": 0, "max_tokens": 12}
        assert "Paris" in client.command("lsp-llm.chat", chat)["text"]
        lesson = {"examples": [{"prefix": "log = ", "completion": "telemetry.channel()"}]}
        assert client.command("lsp-llm.retrain", lesson)["activated"]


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
