"""A file's rules come from where it lies, whatever the window's folders are."""

import time
from contextlib import closing
from dataclasses import replace

import pytest

from lsp_llm.config.settings import ContextSettings
from lsp_llm.text.delta import Delta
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
    patch = "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-A=1\n+A=2\n"
    assert audience(document(shop / "fix.patch", patch)) == [True, False]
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


def test_every_settings_file_above_a_file_counts(shop, workspace):
    def excluded(name):
        return workspace.privacy.is_excluded(document(shop / name))

    repository(shop / "lib", {".lsp-llm.toml": "context.exclude = ['/own.py']"})
    write(shop, {".lsp-llm.toml": "context.exclude = ['/lib/outer.py']"})
    write(shop, {"app/deep/.lsp-llm.toml": b"\xef\xbb\xbf[context]\r\nexclude = 'Rows/'\r\n"})
    for name in ("lib/own.py", "lib/outer.py", "app/deep/x/rows/a.py", "secrets/db.txt"):
        assert excluded(name), name
    for name in ("own.py", "lib/a.py", "app/rows/a.py"):
        assert not excluded(name), name
    for uri in (f"git:{shop}/lib/own.py?ref=HEAD", f"fugitive://{shop}/.git/modules/lib//0/own.py"):
        assert workspace.privacy.is_excluded(Snapshot(uri, "")), uri


def test_the_users_own_patterns_apply_from_each_repositorys_top(shop, tmp_path):
    privacy = Workspace([tmp_path / "elsewhere"], ContextSettings(exclude=["app/a.py"])).privacy
    assert privacy.is_excluded(document(shop / "app/a.py"))
    assert not privacy.is_excluded(document(shop / "old/app/a.py"))


def test_a_linked_work_tree_has_the_rules_that_were_never_committed(shop, tmp_path, workspace):
    git(shop, "worktree", "add", tmp_path / "linked")
    write(shop, {".lsp-llm.toml": "context.exclude = ['/app/a.py']"})
    assert workspace.privacy.is_excluded(document(tmp_path / "linked/app/a.py"))
    assert not workspace.privacy.is_excluded(document(tmp_path / "linked/app/b.py"))


def test_rules_that_cannot_be_read_keep_a_file_on_the_machine(shop, workspace):
    excluded, other = document(shop / "app/a.py"), document(shop / "app/b.py")
    write(shop, {"app/.lsp-llm.toml": "context.exclude = ['a.py']"})
    assert workspace.may_quote(other, remote=True)
    assert workspace.privacy.may_record(other)
    write(shop, {"app/.lsp-llm.toml": "context.exclude = ['a.py', "})
    assert not workspace.may_quote(other, remote=True)
    assert not workspace.privacy.may_record(other)
    assert workspace.may_quote(other, remote=False)
    assert not workspace.may_quote(excluded, remote=False)


def test_the_index_follows_the_rules_of_a_folder_within(shop):
    def found(*, remote):
        asker = Snapshot("untitled:new.py", "invoice_total(")
        return {each.path for each in workspace.search.similar(asker, 14, limit=9, remote=remote)}

    def eventually_indexed(paths):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            indexed = {source.path for source, names in workspace.search.indexed() if names}
            if indexed == paths:
                return True
            time.sleep(0.02)
        return False

    names = ["lib/a.py", "lib/deep/b.py", "lib/open.py"]
    write(shop, {name: f"def invoice_total(): return '{name}'\n" for name in names})
    with closing(Workspace([shop], ContextSettings())) as workspace:
        workspace.update(document(shop / names[2], (shop / names[2]).read_text()))
        assert workspace.wait_until_indexed(60)
        assert found(remote=True) == set(names)
        write(shop, {"lib/.lsp-llm.toml": "context.exclude = ['deep/b.py', 'open.py']"})
        assert found(remote=False) == {"lib/a.py"}
        assert eventually_indexed({"lib/a.py"})
        write(shop, {"lib/.lsp-llm.toml": "context.exclude = ["})
        assert (found(remote=True), found(remote=False)) == (set(), {"lib/a.py"})
        (shop / "lib/.lsp-llm.toml").unlink()
        assert eventually_indexed(set(names))


def test_an_ignored_file_is_a_source_for_itself_and_for_a_local_model(shop):
    def quoted(asker, *, remote):
        above, below = workspace.cells_around(asker, remote=remote)
        edited = [each for each, _ in workspace.recent_edits(9, asker, remote=remote)]
        return [each.text for each in (*above, *below, *edited)]

    workspace, other = Workspace([shop], ContextSettings()), document(shop / "app/a.py")
    first, second = (Snapshot(f"vscode-notebook-cell:{shop}/a.ipynb#{n}", "") for n in "12")
    for each in (first, second, other):
        workspace.update(each)
    workspace.record(Delta.between(first, typed := replace(first, text="x = 1\n", version=1)))
    workspace.update(typed)
    workspace.arrange_notebook("book", [first.uri, second.uri])
    assert quoted(second, remote=True) == [typed.text, typed.text]
    assert quoted(other, remote=True) == []
    assert quoted(other, remote=False) == [typed.text]
