"""A file's rules come from where it lies, whatever the window's folders are."""

import pytest

from lsp_llm.config.settings import ContextSettings
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace
from tests.support.git import git, repository, write

IGNORED = "notes.py\nscratch/\n.venv/\nnode_modules/\n*.ipynb\n"


def document(path, text=""):
    return Snapshot(path.as_uri(), text, path=path)


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", {".gitignore": IGNORED, "app/a.py": ""})


@pytest.fixture(params=["shop", "shop/app", ".", "elsewhere", None])
def workspace(request, tmp_path):
    return Workspace([tmp_path / request.param] if request.param else [], ContextSettings())


def test_what_git_ignores_is_quoted_to_a_local_model_only(shop, workspace):
    def audience(snapshot):
        return [workspace.may_quote(snapshot, remote=remote) for remote in (False, True)]

    (shop / "link.py").symlink_to(shop / "notes.py")
    private = ("app/notes.py", "scratch/deep/b.py", "link.py", ".git/config", ".venv/own.py")
    for name in (*private, "node_modules/left/notes.txt"):
        assert audience(document(shop / name)) == [True, False], name
    for name in ("app/a.py", ".venv/lib/site-packages/six.py", "node_modules/left/index.d.ts"):
        assert audience(document(shop / name)) == [True, True], name
    for name in (".env", "node_modules/left/.env"):
        assert audience(document(shop / name)) == [False, False], name
    assert audience(Snapshot(f"vscode-notebook-cell:{shop}/a.ipynb#W1", "")) == [True, False]
    assert audience(Snapshot("untitled:notes.py", "")) == [True, True]


def test_every_ignore_file_counts_from_the_moment_that_it_is_written(shop, tmp_path):
    git(shop, "worktree", "add", linked := tmp_path / "linked")
    write(tmp_path, {"own": "c.py\n"})
    workspace = Workspace([], ContextSettings())
    for name, ignore in {
        "a.py": lambda: write(linked, {"app/.gitignore": "a.py\n"}),
        "b.py": lambda: write(shop, {".git/info/exclude": "b.py\n"}),
        "c.py": lambda: git(shop, "config", "core.excludesFile", tmp_path / "own"),
    }.items():
        assert workspace.may_quote(document(linked / "app" / name), remote=True)
        ignore()
        assert not workspace.may_quote(document(linked / "app" / name), remote=True)
