import json

import pytest
from playwright.sync_api import expect

from tests.conftest import COMMAND
from tests.editors.vscode.workbench import workbench, write

SETTINGS = """
[completion]
model = {model}
confidence = 0
max_lines = 6

[chat]
model = {model}
temperature = 0

[context]
workspace = false
"""

# Stands in for the minutes in which the real uv compiles llama.cpp.
UV = f"""#!/bin/sh
test "$1 $2" = "tool install" && test -f "$3" && ln -s "{COMMAND}" ~/.local/bin/
"""


@pytest.fixture(scope="session")
def session(tmp_path_factory, model_path):
    """A new user's first start: the extension finds no server, and installs one off the PATH."""
    home = tmp_path_factory.mktemp("vscode")
    write(home / ".config/lsp-llm/config.toml", SETTINGS.format(model=json.dumps(str(model_path))))
    write(home / ".local/bin/uv", UV).chmod(0o755)
    with workbench(home, {"lsp-llm.chat.max_tokens": 300}) as editor:
        expect(editor.status).to_contain_text("error")
        editor.notification("not found").get_by_role("button", name="Install with uv").click()
        expect(editor.status).to_have_text("lsp-llm")
        editor.run("View: Toggle Panel Visibility")
        yield editor


@pytest.fixture
def editor(session, tmp_path):
    """The one window, with nothing open. Its last look is kept, to explain a failure."""
    yield session
    session.page.screenshot(path=tmp_path / "screen.png")
    session.keyboard.press("Escape")
    session.run("Notifications: Clear All Notifications")
    session.run("View: Revert and Close Editor")
    session.run("File: Save All Files")
    session.run("View: Close All Editors")
