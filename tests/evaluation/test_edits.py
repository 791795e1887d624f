import json
import os
import subprocess
from pathlib import Path

import pytest

from lsp_llm.config.settings import Settings
from lsp_llm.evaluation.commits import choose_commits, project_before
from lsp_llm.evaluation.project import EvaluatedProject
from tests.evaluation.test_evaluate import evaluate, write

LIBRARY = "def load_rows(path):\n    return path\n\n\na = load_rows(1)\n\nb = load_rows(2)\n"
USER = "from store import load_rows\n\nprint('é😀', load_rows(3))\n"
BEFORE = {"store.py": LIBRARY, "shop.py": USER}
AFTER = {name: text.replace("load_rows", "fetch") for name, text in BEFORE.items()}


def git(folder, *arguments):
    options = "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "core.autocrlf=false"
    return subprocess.check_output(["git", "-C", folder, *options, *arguments], text=True).strip()


def repository(folder, *versions):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q")
    for files in versions:
        git(write(folder, files), "add", "--force", ".")
        git(folder, "commit", "-qm", "Change")
    return folder


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def chosen(root, settings=None, folder=""):
    """The only commit's files before it, and the project that the server would be given."""
    project = EvaluatedProject(root / folder, root, Settings.model_validate(settings or {}))
    (commit,) = choose_commits(project, 5)
    return commit.before, project_before(project, commit)


def test_a_rename_is_replayed_with_a_real_model_and_nothing_is_written(tmp_path, model_path):
    first = {"a_store.py": LIBRARY, "shop.py": USER.replace("store", "a_store")}
    second = {name: text.replace("load_rows", "fetch") for name, text in first.items()}
    untouched = stamps(repository(tmp_path, first, second))
    done = evaluate("--edits", "--model", model_path, "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert stamps(tmp_path) == untouched
    result = json.loads(done.stdout)
    (figures,) = result.pop("models")
    assert result == {"commits": [git(tmp_path, "rev-parse", "HEAD")], "keys": 50}
    assert figures["saved"] > 0.2
    assert figures["next_edits"] >= 2 and figures["wrong_next_edits"] == 0
    assert figures["wrong_per_100_keys"] == 2 * figures["wrong_suggestions"]
    assert not any(map(Path.is_file, Path(os.environ["XDG_DATA_HOME"]).parent.rglob("*")))


@pytest.mark.parametrize(
    ("versions", "arguments", "says"),
    [
        (None, ["--edits"], "not a git repository"),
        ([], ["--edits"], "no commit to replay"),
        ([{"a.md": "One\n"}, {"a.md": "Two\n", "a.py": "x\n"}], ["--edits"], "no commit to replay"),
        (None, ["--commits", "2"], "--commits with it"),
        (None, ["--edits", "--holes", "2"], "--holes without --edits"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, versions, arguments, says):
    if versions is not None:
        repository(tmp_path, *versions)
    done = evaluate(*arguments, cwd=tmp_path)
    assert done.returncode and not done.stdout
    (line,) = done.stderr.splitlines()
    assert says in line


def test_the_server_is_given_nothing_from_the_commit_or_after_it(tmp_path):
    repository(tmp_path, BEFORE, AFTER | {"added.py": "fetch()\n"}, {"later.py": "fetch()\n"})
    write(tmp_path, {"uncommitted.py": "fetch()\n"})
    assert chosen(tmp_path) == (BEFORE, BEFORE)


def test_todays_exclusions_apply_to_old_files(tmp_path):
    names = "a.py", "private/b.py", "old/ignored.py", "node_modules/c.js", "linked.py", "in/d.py"
    repository(tmp_path, *({f"src/{name}": f"x = {n}\n" for name in names} for n in (1, 2)))
    git(tmp_path, "rm", "-rq", "src/old", "src/private")
    nested = '[context]\nexclude = ["d.py"]\n'
    write(tmp_path, {".gitignore": "old/\n", "src/in/.lsp-llm.toml": nested})
    (tmp_path / "src/.env").symlink_to("linked.py")
    allowed = {"src/a.py": "x = 1\n"}
    assert chosen(tmp_path, {"context": {"exclude": ["/src/private/"]}}, "src") == (allowed,) * 2


def test_a_file_that_held_a_private_key_is_left_out(tmp_path):
    key = "KEY = '''-----BEGIN PRIVATE KEY-----\n" + "A" * 40 + "'''\n"
    repository(tmp_path, BEFORE | {"k.py": key}, AFTER | {"k.py": "KEY = None\n"})
    assert chosen(tmp_path) == (BEFORE, BEFORE)


def test_files_from_windows_give_the_same_commit(tmp_path):
    def saved(files):
        return {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}

    assert chosen(repository(tmp_path, saved(BEFORE), saved(AFTER))) == (BEFORE, BEFORE)


def test_of_a_large_commit_the_files_that_fit_are_replayed(tmp_path):
    repository(tmp_path, BEFORE, AFTER | {"shop.py": USER + "print('more')\n" * 20})
    assert chosen(tmp_path) == ({"store.py": LIBRARY}, BEFORE)


def test_no_program_of_a_repositorys_settings_is_run(tmp_path):
    first = BEFORE | {".gitattributes": "* filter=own diff=own\n"}
    origin = repository(tmp_path / "origin", first | {"absent.py": "#\n" * 999}, AFTER)
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(
        tmp_path, "clone", "-q", "--no-checkout", "--filter=blob:limit=1k", origin.as_uri(), "clone"
    )
    program = write(tmp_path, {"program": f"#!/bin/sh\ntouch '{tmp_path}/ran'\n"}) / "program"
    program.chmod(0o755)
    keys = "core.fsmonitor core.pager diff.external diff.own.textconv filter.own.smudge gpg.program"
    for key in (*keys.split(), "remote.origin.uploadpack"):
        git(tmp_path / "clone", "config", key, program)
    assert chosen(tmp_path / "clone") == (BEFORE, first)
    assert not (tmp_path / "ran").exists()
