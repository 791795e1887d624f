"""Local models on Windows, with the llama.cpp that `install.sh --engine` cross-compiles."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.models.checkpoints import write_checkpoint
from tests.support.client import COMMAND, Client

ENGINE = Path(__file__).parents[2] / ".cache" / "windows" / "engine"


@pytest.fixture(autouse=True)
def with_engine(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ENGINE))


def test_two_windows_get_a_suggestion_and_an_answer_from_one_real_model(root):
    model = shutil.copy(os.environ["LSP_LLM_TEST_MODEL"], root / "模型.gguf")
    options = {"completion": {"model": str(model), "max_lines": 1}, "chat": {"model": str(model)}}
    with Client() as first, Client() as second:
        first.initialize(root=root, options=options)
        second.initialize("vscode", root=root, options=options)
        [item] = first.inline(first.open(root / "a.py", "\r\nnumbers = [1, 2, 3, 4, 5, 6,"))
        assert "7" in item["insertText"]

        question = {"messages": [{"role": "user", "content": "What is the capital of France?"}]}
        question |= {"max_tokens": 8, "temperature": 0}
        assert "Paris" in second.request("lsp-llm/generate", question)["text"]
        # The daemon outlives the window that started it, and keeps what it has read.
        first.request("shutdown")
        assert first.close() == 0
        assert second.request("lsp-llm/generate", question)["usage"]["cached_tokens"] > 0


def test_a_checkpoint_is_converted_and_can_be_removed_once_it_is_not_in_use(root):
    def run(*arguments):
        return subprocess.run([COMMAND, *arguments], capture_output=True, encoding="utf-8")

    write_checkpoint(folder := root / "模型")
    pulled = run("pull", f"{folder}:Q8_0")
    assert pulled.returncode == 0, pulled.stderr
    converted = Path(pulled.stdout.splitlines()[-1])
    assert not (converted.parent / "scratch").exists()
    with converted.open("rb"):
        refused = run("models", "--remove", f"{folder}:Q8_0")
    assert "Close the editors that use it" in refused.stderr
    assert run("models", "--remove", f"{folder}:Q8_0").returncode == 0
    assert not converted.exists()
