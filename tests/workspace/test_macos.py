"""The workspace's branches for macOS. Linux's notifications stand in for FSEvents."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import watchfiles

from lsp_llm.config.settings import ContextSettings
from lsp_llm.files import paths
from lsp_llm.files.paths import real_path
from lsp_llm.workspace.walking import is_former_name
from lsp_llm.workspace.workspace import Workspace
from tests.workspace.test_workspace import (
    CODE,
    document,
    eventually_finds,
    open_workspace,
    root,
    write,
)

__all__ = ["open_workspace", "root"]

# realpath(3) answers in the disk's own case and normal form, and fails for what does not exist.
ANSWERS = {
    "/": "/",
    "/users/zoë/shop": "/Users/Zoe\u0308/Shop",
    "/users/zoë/shop/src": "/Users/Zoe\u0308/Shop/Src",
    "/Users/Zoë/Shop/a.py": "/Users/Zoe\u0308/Shop/A.py",
}


@pytest.fixture(autouse=True)
def on_macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")


def test_one_watch_covers_a_root_and_what_git_ignores_in_any_case(
    root, open_workspace, monkeypatch
):
    watched, watch = [], watchfiles.watch

    def noted(*paths, **options):
        watched.append((paths, options["recursive"]))
        return watch(*paths, **options)

    monkeypatch.setattr(watchfiles, "watch", noted)
    write(root, {"old/deep/a.py": CODE, "Out/b.py": CODE, ".gitignore": "OUT/\n"})
    workspace = open_workspace(root)
    write(root, {"old/deep/c.py": CODE, "new/d.py": CODE, "Out/e.py": CODE})
    eventually_finds(workspace, {"old/deep/a.py", "old/deep/c.py", "new/d.py"})
    assert watched == [((root,), True)]


def test_paths_take_the_spelling_of_the_disk(monkeypatch):
    def realpath(path, found):
        found.value = os.fsencode(ANSWERS.get(os.fsdecode(path), ""))
        return len(found.value)

    monkeypatch.setattr(paths, "_system_library", lambda: SimpleNamespace(realpath=realpath))
    unsaved = Path("/users/zoë/shop/src/new.py")
    assert real_path(unsaved) == Path("/Users/Zoe\u0308/Shop/Src/new.py")
    assert is_former_name(Path("/Users/Zoë/Shop/a.py"))
    assert not is_former_name(unsaved)
    workspace = Workspace([Path("/users/zoë/shop")], ContextSettings())
    assert workspace.locate(document(Path("/Users/Zoë/Shop/a.py")))[1].lower() == "a.py"
