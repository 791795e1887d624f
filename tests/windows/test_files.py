"""What Windows does differently with files: it ignores their case, and locks the open ones."""

from pathlib import Path

import pytest

from lsp_llm import files
from lsp_llm.config.exclusions import pattern_below
from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.files import Files
from lsp_llm.errors import RequestError
from lsp_llm.learning import adapter_folder
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace
from tests.workspace.test_workspace import (
    CODE,
    document,
    eventually_finds,
    found,
    open_workspace,
    test_changes_on_disk_are_followed,
    write,
)

__all__ = ["open_workspace", "test_changes_on_disk_are_followed"]


def test_folders_can_be_renamed_and_so_can_only_the_case(root, open_workspace):
    write(root, {"old/deep/a.py": CODE, "b.py": CODE, "OUT/c.py": CODE, ".gitignore": "out/\r\n"})
    workspace = open_workspace(Path(str(root).lower()))
    assert found(workspace) == {"old/deep/a.py", "b.py"}
    (root / "old").rename(root / "new")
    eventually_finds(workspace, {"new/deep/a.py", "b.py"})
    for old, new in (("b.py", "B.py"), ("new", "New")):
        (root / old).rename(root.parent / "aside").rename(root / new)  # Wine needs two steps.
    eventually_finds(workspace, {"New/deep/a.py", "B.py"})
    (root / "New/deep/a.py").unlink()
    eventually_finds(workspace, {"B.py"})


@pytest.mark.parametrize("folder", [r"C:\Shop", r"\\localhost\share\Shop"])
def test_exclusions_hold_on_a_drive_and_on_a_share(folder, monkeypatch):
    monkeypatch.setattr("os.path.realpath", str)  # It would look for the share.
    shop = Path(folder)
    workspace = Workspace([shop], ContextSettings(exclude=(pattern_below(shop, "/prod.py"),)))
    assert workspace.privacy.is_excluded(document(shop / "Prod.py"))
    assert not workspace.privacy.is_excluded(document(shop / "src" / "prod.py"))
    assert workspace.locate(document(Path(folder.lower(), "Src", "a.py"))) == ("Shop", "Src/a.py")


@pytest.mark.parametrize("name", ["!drive_c!Shop!prod.py~", "C%25%25Shop%25prod.py~"])
def test_an_editors_copy_of_an_excluded_file_is_excluded(name):
    workspace = Workspace([Path(r"C:\Shop")], ContextSettings(exclude=("/prod.py",)))
    assert workspace.privacy.is_excluded(Snapshot(f"x:/backups/{name}", ""))


def test_a_mention_of_a_share_is_refused_without_a_look_at_it(root, monkeypatch):
    looked_at = []
    monkeypatch.setattr("os.path.realpath", lambda path: looked_at.append(path) or path)
    with pytest.raises(RequestError, match="outside"):
        Files([root], [], None).read("//localhost/share/a.py")
    assert looked_at == [root]


def test_an_adapter_is_replaced_once_its_reader_lets_go(tmp_path, monkeypatch):
    adapter_folder.activate(tmp_path, b"old")
    with (tmp_path / adapter_folder.ACTIVE).open() as reader:
        monkeypatch.setattr(files.time, "sleep", lambda _: reader.close())
        adapter_folder.activate(tmp_path, b"new")
        assert reader.closed
    assert (tmp_path / adapter_folder.ACTIVE).read_bytes() == b"new"


def test_a_program_in_the_working_directory_is_not_found(root, monkeypatch):
    write(root, {"git.exe": "", "tools/git.exe": ""})
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", f".;{root / 'tools'}")
    assert files.find_program("git") == root / "tools" / "git.exe"
