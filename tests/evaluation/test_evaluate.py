import json
import os
import subprocess
from pathlib import Path

import pytest

from harness.service import Service, serving, without_proxies
from lsp_llm.config.settings import Settings
from lsp_llm.evaluation.project import EvaluatedProject
from lsp_llm.evaluation.sample import sampled
from tests.support.client import COMMAND

# Blank lines leave one place for a hole: the last five lines.
CODE = "".join(f"print(alphabet, {n})\n\n" for n in range(3)) + "".join(
    f"print(alphabet, {n})\n" for n in range(3, 8)
)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in files}


def evaluate(*arguments, **options):
    command = [COMMAND, "evaluate", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def test_a_real_model_saves_keys_and_nothing_of_the_users_is_written(tmp_path, model_path):
    write(tmp_path, {"letters.py": CODE})
    done = evaluate("--model", model_path, "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    (figures,) = result.pop("models")
    assert result == {"holes": ["letters.py:7"], "characters": 94}
    assert figures["model"] == str(model_path)
    assert figures["saved"] > 0 and figures["precision"] > 0 and figures["characters_a_time"] > 3
    assert figures["prompt_tokens_per_second"] > 0 and figures["tokens_per_second"] > 0
    assert "typing: 50%" in done.stderr
    assert contents(tmp_path) == {"letters.py": CODE}
    assert contents(Path(os.environ["XDG_DATA_HOME"]).parent) == {}


@pytest.fixture
def team(tmp_path, monkeypatch):
    """A remote model that the settings choose, and the arguments that evaluate it."""
    without_proxies(monkeypatch)
    with serving(Service()) as service:
        settings = f'[models.team]\nprovider = "llama-server"\nendpoint = "{service.url}"\n'
        write(tmp_path, {"config.toml": f'{settings}[completion]\nmodel = "team"\n'})
        project = write(tmp_path / "project", {"a.py": "print(1)\n\n" + "first()\n" * 5})
        yield service, (project, "--config", tmp_path / "config.toml")


def test_the_configured_model_is_the_default_and_may_be_remote(team):
    service, arguments = team
    service.pieces = ["first", "()", "\n"]
    done = evaluate(*arguments)
    assert done.returncode == 0, done.stderr
    summary, table, _ = done.stdout.split("\n\n")
    model, saved, *_ = table.splitlines()[1].split()
    assert (summary, model) == ("Retyped 39 characters in 1 place.", "team")
    assert int(saved.rstrip("%")) > 0


def test_a_failing_model_is_an_error_and_not_a_score(team):
    service, arguments = team
    service.fault = 401
    done = evaluate(*arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert "401" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["notes"], "no code to retype"),
        (["missing"], "is not a folder"),
        (["code", "--holes", "0"], "--holes"),
        (["code", "--model", "./missing.gguf"], "missing.gguf"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, arguments, says):
    write(tmp_path, {"notes/a.md": CODE, "notes/b.py": "a = 1\n", "code/a.py": CODE})
    done = evaluate(*arguments, cwd=tmp_path)
    assert done.returncode and not done.stdout
    (line,) = done.stderr.splitlines()
    assert says in line


def test_the_copy_has_no_answers_and_nothing_that_is_excluded(tmp_path):
    names = ("a.py", "private/b.py", "ignored.py", ".env", "node_modules/c.js", "linked.py")
    files = {f"src/{name}": CODE for name in names} | {
        ".gitignore": "ignored.py\n",
        ".git/HEAD": "",
    }
    write(tmp_path, files)
    (tmp_path / "src/.env.local").symlink_to("linked.py")
    settings = Settings.model_validate({"context": {"exclude": ["/src/private/"]}})
    with sampled(EvaluatedProject(tmp_path / "src", tmp_path, settings), 10) as sample:
        (hole,) = sample.holes
        assert contents(sample.root) == {"src/a.py": CODE.replace(hole.text, "")}
    assert not sample.root.exists()


def test_holes_are_only_where_the_settings_allow_suggestions(tmp_path):
    write(tmp_path, dict.fromkeys(("a.py", "b.rb", "old/c.py"), CODE))
    settings = Settings.model_validate({"completion": {"languages": ["python"], "files": ["/*.*"]}})
    with sampled(EvaluatedProject(tmp_path, tmp_path, settings), 10) as sample:
        assert [(hole.path, hole.language) for hole in sample.holes] == [("a.py", "python")]


def test_a_file_from_windows_gives_the_same_hole(tmp_path):
    def holes_in(text):
        with sampled(
            EvaluatedProject(write(tmp_path, {"a.py": text}), tmp_path, Settings()), 1
        ) as sample:
            return sample.holes

    assert holes_in("\ufeff" + CODE.replace("\n", "\r\n")) == holes_in(CODE)
