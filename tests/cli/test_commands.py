import json
import subprocess
import sys

import pytest

from lsp_llm import __version__
from lsp_llm.cli.place import offset_at
from tests.support.client import COMMAND

CODE = "".join(f"print({n}, 'é', alphabet_soup)\n" for n in range(4)) + "print(4, 'é', alpha"


def run(*arguments, **options):
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def test_python_dash_m_imports_nothing_from_the_working_directory(tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit(3)")
    command = [sys.executable, "-m", "lsp_llm", "--version"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == f"lsp-llm {__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["complet"], "complete"),
        (["complete", "missing.py"], "Cannot read missing.py"),
        (["complete", "a.py:9:1"], "no line 9"),
        (["complete", "a.py:1:0"], "no column 0"),
        (["complete", "a.bin"], "binary"),
        (["complete", ".env"], "secrets"),
        (["complete", "a.py", "--config", "own/config.toml"], "Unknown model 'theirs'"),
        (["complete", "a.py", "--model", "missing.gguf"], "missing.gguf"),
        (["--config", "missing.toml", "complete", "a.py"], "missing.toml: does not exist"),
        (["generate", "a", "--config", "typo.toml"], "Did you mean completion.model?"),
        (["generate", "a", "--top-p", "2"], "top_p"),
        (["generate", "a", "--seed", "x"], "--seed"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, arguments, says):
    (tmp_path / "a.py").write_text("x = 1\n")
    (tmp_path / "a.bin").write_bytes(b"\x7fELF\0\0\0\0")
    (tmp_path / ".env").write_text("A=1")
    (tmp_path / "theirs").write_text("A file of the workspace, named like the user's model.")
    (tmp_path / "own").mkdir()
    (tmp_path / "own/config.toml").write_text("completion.model = 'theirs'")
    (tmp_path / "typo.toml").write_text("completion.modl = 'x'")
    result = run(*arguments, cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert says in line
    assert result.returncode != 0
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("line", "column", "offset"),
    [(None, None, 9), (1, 1, 0), (1, None, 2), (2, 2, 5), (3, 1, 8), (4, 1, 9)],
)
def test_places_count_from_one_with_any_line_ends(line, column, offset):
    assert offset_at("ab\r\nc\fd\r\r", line, column) == offset


def test_complete_at_a_place_in_a_file_saved_on_windows(model_path, tmp_path):
    path = tmp_path / "mon café.py"
    path.write_bytes(f"{CODE})\n".replace("\n", "\r\n").encode("utf-16"))
    result = run("complete", f"{path}:5:20", "--model", model_path)
    assert result.stdout == "bet_soup\n"


def test_complete_reads_stdin_and_prints_json(model_path):
    result = run("complete", "-", "--json", "--model", model_path, input=CODE)
    assert json.loads(result.stdout)["text"].startswith("bet_soup)")


def test_generate_prints_the_same_text_streamed_or_as_json(model_path):
    arguments = ["generate", "1, 2, 3,", "--stop", " 6", "--model", model_path]
    assert run(*arguments).stdout == " 4, 5,\n"
    result = json.loads(run(*arguments, "--json").stdout)
    assert (result["text"], result["finish_reason"]) == (" 4, 5,", "stop")
