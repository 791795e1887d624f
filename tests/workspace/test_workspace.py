import os
import shutil
import subprocess
import sys
import threading
import time
import weakref
from contextlib import closing
from pathlib import Path

import pytest

from lsp_llm.config.settings import ContextSettings
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace import indexer, watching
from lsp_llm.workspace.index import Index
from lsp_llm.workspace.workspace import Workspace

CODE = "def fetch_invoice(number):\n    return number\n"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "my projé").mkdir()
    return tmp_path / "my projé"


@pytest.fixture
def open_workspace():
    opened = []

    def open_workspace(*roots, **settings):
        opened.append(Workspace(roots, ContextSettings(**settings)))
        assert opened[-1].wait_until_indexed(60)
        return opened[-1]

    yield open_workspace
    for workspace in opened:
        workspace.close()


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            # Identical passages are reported once, so each file gets its own.
            content = (content + f"# {name}\n" * (CODE in content)).encode()
        (root / name).write_bytes(content)


def document(path, text=""):
    return Snapshot(path.as_uri(), text, path=path)


def ranked(workspace, text="fetch_invoice("):
    chunks = workspace.search.similar(
        Snapshot("untitled:new.py", text), len(text), limit=60, remote=False
    )
    return [chunk.path for chunk in chunks]


def found(workspace):
    return set(ranked(workspace))


def eventually_finds(workspace, paths):
    deadline = time.monotonic() + 60
    while found(workspace) != paths and time.monotonic() < deadline:
        time.sleep(0.02)
    assert found(workspace) == paths
    assert workspace.wait_until_indexed(60)


def test_rare_names_and_the_same_language_rank_first(root, open_workspace):
    common = {f"common{n}.py": f"value = {n}\n" for n in range(90)}
    write(root, {"a.rb": CODE, "lib/b.py": CODE, "unrelated.py": "other = 1\n", **common})
    paths = ranked(open_workspace(root), "value = fetch_invoice(")
    assert paths[:2] == ["lib/b.py", "a.rb"]
    assert "unrelated.py" not in paths


def test_lines_like_completes_a_name_from_another_file(root, open_workspace):
    write(root, {"a.py": CODE, "b.py": "client.fetch_all()\n", "c.py": "prefetch_x = 1\n"})
    workspace = open_workspace(root)

    def lines(text):
        return workspace.search.lines_like(document(root / "new.py", text), len(text), limit=5)

    assert lines("x = fetch_i") == [CODE]
    assert lines("client.fe") == ["client.fetch_all()\n", CODE]
    assert lines("y = client.") == ["client.fetch_all()\n"]
    assert lines("") == []


def test_a_file_is_not_its_own_context(root, open_workspace):
    write(root, {"a.py": CODE})
    (root / "link.py").symlink_to(root / "a.py")
    workspace = open_workspace(root)
    for name in ("a.py", "link.py"):
        assert workspace.search.similar(document(root / name, CODE), 9, limit=5, remote=False) == []
        assert workspace.search.lines_like(document(root / name, CODE), 9, limit=5) == []


def test_every_root_is_indexed_and_located(tmp_path, open_workspace):
    write(tmp_path, {"one/a.py": CODE, "two/src/b.py": CODE})
    workspace = open_workspace(tmp_path / "one", tmp_path / "two", tmp_path / "missing")
    assert found(workspace) == {"a.py", "src/b.py"}
    assert workspace.locate(document(tmp_path / "two/src/b.py")) == ("two", "src/b.py")
    assert workspace.locate(document(tmp_path / "c.py")) == ("", "c.py")


def test_unsaved_text_stands_in_for_the_file_until_it_is_closed(root, open_workspace):
    write(root, {"a.py": CODE})
    workspace = open_workspace(root)
    for text, paths in [("pass\n", set()), ("fetch_invoice(1)\n", {"a.py"}), ("", set())]:
        workspace.update(document(root / "a.py", text))
        assert workspace.wait_until_indexed(60)
        assert found(workspace) == paths
    workspace.closed((root / "a.py").as_uri())
    eventually_finds(workspace, {"a.py"})


def test_changes_on_disk_are_followed(root, open_workspace):
    write(root, {"a.py": CODE, "old/b.py": CODE})
    workspace = open_workspace(root)
    write(root, {"a.py": "pass\n", "new/deep/c.py": CODE})
    eventually_finds(workspace, {"old/b.py", "new/deep/c.py"})
    shutil.rmtree(root / "old")
    write(root, {"old/d.py": CODE})
    eventually_finds(workspace, {"old/d.py", "new/deep/c.py"})
    write(root, {"old/e.py": CODE})
    eventually_finds(workspace, {"old/d.py", "old/e.py", "new/deep/c.py"})
    write(root, {".gitignore": "old/\n"})
    eventually_finds(workspace, {"new/deep/c.py"})


def test_a_switch_of_branch_is_followed(root, open_workspace):
    def git(*arguments):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)

    write(root, {"first/a.py": CODE})
    git("init", "-b", "first")
    git("add", ".")
    git("commit", "-m", "First")
    git("switch", "-c", "second")
    git("mv", "first", "second")
    git("commit", "-m", "Second")
    workspace = open_workspace(root)
    assert found(workspace) == {"second/a.py"}
    git("switch", "first")
    eventually_finds(workspace, {"first/a.py"})


def test_ignore_files_apply_from_above_and_below(root, open_workspace):
    names = ["a.py", "a.tmp", "out/b.py", "sub/keep.tmp", "sub/local.py", "local.py", "mine.py"]
    write(root / "app", dict.fromkeys(names, CODE))
    write(root, {".gitignore": "*.tmp\n!\n[z-a]\nout/\n", ".git/info/exclude": "mine.py\n"})
    write(root, {"app/sub/.gitignore": b"\xef\xbb\xbf!keep.tmp\r\n/local.py\r\n"})
    assert found(open_workspace(root / "app")) == {"a.py", "sub/keep.tmp", "local.py"}
    assert found(open_workspace(root / "app/out")) == {"b.py"}


def test_only_text_that_people_wrote_is_indexed(root, open_workspace):
    files = {
        "wide.py": CODE.replace("\n", "\r\n").encode("utf-16"),
        "latin.py": f"# é\n{CODE}".encode("latin-1"),
        "binary.dat": b"\0\1" + CODE.encode(),
        "huge.py": CODE * 20_000,
        "made.go": f"// Code generated by a tool. DO NOT EDIT.\n{CODE}",
        "packed.js": "fetch_invoice();" * 500,
        "node_modules/a/b.js": CODE,
        "env/pyvenv.cfg": "",
        "env/c.py": CODE,
    }
    write(root, files)
    if sys.platform != "win32":
        os.mkfifo(root / "pipe.py")
    assert found(open_workspace(root)) == {"wide.py", "latin.py"}


def test_links_do_not_lead_out(root, tmp_path, open_workspace):
    write(tmp_path, {"outside/a.py": CODE})
    write(root, {"b.py": CODE})
    (root / "folder").symlink_to(tmp_path / "outside")
    (root / "file.py").symlink_to(tmp_path / "outside/a.py")
    (root / "loop").symlink_to(root)
    assert found(open_workspace(root)) == {"b.py"}


@pytest.mark.parametrize("reason", ["no root", "home", "setting"])
def test_only_open_files_count(reason, root, open_workspace, monkeypatch):
    write(root, {"a.py": CODE})
    if reason == "home":
        monkeypatch.setenv("HOME", str(root))
        monkeypatch.setenv("USERPROFILE", str(root))
    workspace = open_workspace(*[root] * (reason != "no root"), workspace=reason != "setting")
    workspace.update(document(root / "open.py", CODE))
    eventually_finds(workspace, {"open.py"})


def test_secrets_stay_out_of_the_index_even_when_open(root, open_workspace):
    key = "-----BEGIN PRIVATE KEY-----\n" + "A" * 64 + "\n"
    write(root, {".env": CODE, "private/a.py": CODE, "note.txt": key + CODE, "b.py": CODE})
    workspace = open_workspace(root, exclude=("private/",))
    workspace.update(document(root / ".env.local", CODE))
    assert workspace.wait_until_indexed(60)
    assert found(workspace) == {"b.py"}
    workspace.configure([root], ContextSettings(exclude=("b.py",)))
    assert "b.py" not in found(workspace)
    eventually_finds(workspace, {"private/a.py"})


@pytest.mark.parametrize(
    ("name", "text", "excluded"),
    [
        (".ENV.production", "", True),
        ("deploy/prod.env", "", True),
        ("tls/Server.PEM", "", True),
        ("id_ed25519", "", True),
        (".aws/config", "", True),
        ("client_secret_1.json", "", True),
        ("secrets/db.txt", "", True),
        ("Private/deep/a.py", "", True),
        ("private/keep.py", "", True),
        ("secrets.ts", 'export const apiKey = "abc123";', True),
        ("credentials.py", "def load(token: str): ...", False),
        ("environment.py", "", False),
        ("secretary.json", "", False),
        ("src/private/a.py", "", False),
    ],
)
def test_what_is_secret(name, text, excluded, root):
    settings = ContextSettings(exclude=("/private", "!private/keep.py", "!.env*"))
    assert Workspace([root], settings).privacy.is_excluded(document(root / name, text)) == excluded


def test_a_secret_is_known_under_other_names(root):
    write(root, {".env": ""})
    (root / "notes.txt").symlink_to(root / ".env")
    workspace = Workspace([root], ContextSettings())
    assert workspace.privacy.is_excluded(document(root / "notes.txt", ""))
    assert workspace.privacy.is_excluded(Snapshot("", "", path=Path(".env")))
    assert workspace.privacy.is_excluded(Snapshot("git:/repo/%2Eenv?ref=HEAD", ""))


def test_the_target_of_a_secret_link_is_secret(root, open_workspace):
    write(root, {"local.txt": CODE, "app/a.py": CODE})
    (root / "app/.env").symlink_to(root / "local.txt")
    workspace = open_workspace(root)
    assert found(workspace) == {"app/a.py"}
    assert workspace.privacy.is_excluded(document(root / "local.txt", ""))


def test_the_memory_cap_stops_files_but_not_open_documents(root, open_workspace, monkeypatch):
    monkeypatch.setattr(indexer, "MEMORY_CAP", 1)
    write(root, {"a.py": CODE, "b.py": CODE})
    workspace = open_workspace(root)
    workspace.update(document(root / "open.py", CODE))
    eventually_finds(workspace, {"a.py", "open.py"})


@pytest.mark.parametrize("watch", [watching.watch_for, watching.TreeWatch])
def test_a_change_of_settings_frees_the_old_index(
    watch, root, open_workspace, monkeypatch, no_collector
):
    indexes = weakref.WeakSet()

    def counted_index():
        indexes.add(index := Index())
        return index

    monkeypatch.setattr(indexer, "Index", counted_index)
    monkeypatch.setattr(indexer, "watch_for", watch)
    write(root, {"a.py": CODE, "b.py": CODE, "c.py": CODE})
    workspace = open_workspace(root)
    for excluded in ("a.py", "b.py"):
        workspace.configure([root], ContextSettings(exclude=[excluded]))
        eventually_finds(workspace, {"a.py", "b.py", "c.py"} - {excluded})
    deadline = time.monotonic() + 10
    while len(indexes) > 1 and time.monotonic() < deadline:
        time.sleep(0.02)
    assert len(indexes) == 1


def test_reading_once_finds_every_file_and_leaves_no_thread_to_wait_for_at_exit(root):
    write(root, {"a.py": CODE, "lib/deep/b.py": CODE, "c.py": CODE, ".gitignore": "c.py\n"})
    earlier = set(threading.enumerate())
    with closing(Workspace([root], ContextSettings(), watch=False)) as workspace:
        assert workspace.wait_until_indexed(60)
        assert found(workspace) == {"a.py", "lib/deep/b.py"}
        assert all(each.daemon for each in set(threading.enumerate()) - earlier)


def test_a_process_that_never_closes_its_workspace_exits_cleanly(root):
    script = (
        "import sys, pathlib, lsp_llm.workspace.workspace as w;"
        "w.Workspace([pathlib.Path(sys.argv[1])], w.ContextSettings()).wait_until_indexed()"
    )
    result = subprocess.run([sys.executable, "-c", script, root], capture_output=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("named", [False, True])
def test_gits_global_ignore_file_counts(named, root, tmp_path, open_workspace, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME")
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)
    files = {".gitconfig": "[core]\nexcludesFile = ~/mine\n", "mine": "*.notes\n"}
    write(tmp_path / "home", files if named else {".config/git/ignore": "*.notes\n"})
    write(root, {"a.py": CODE, "b.notes": CODE, "c.notes": CODE, ".gitignore": "!c.notes\n"})
    assert found(open_workspace(root)) == {"a.py", "c.notes"}


def test_a_name_that_is_not_utf_8_does_not_end_the_watching(root, open_workspace):
    (root / os.fsdecode(b"old\xff")).mkdir()
    workspace = open_workspace(root)
    write(root, {os.fsdecode(b"caf\xe9.txt"): b"", "a.py": CODE})
    eventually_finds(workspace, {"a.py"})
    write(root, {"b.py": CODE})
    eventually_finds(workspace, {"a.py", "b.py"})


def test_a_new_folder_is_the_only_one_listed(root, open_workspace, monkeypatch):
    write(root, {"a.py": CODE, "old/b.py": CODE})
    workspace, listed, scandir = open_workspace(root), set(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.add(path) or scandir(path))
    write(root, {"new/c.py": CODE})
    eventually_finds(workspace, {"a.py", "old/b.py", "new/c.py"})
    assert listed == {root / "new"}
