import contextlib
import json

import pytest
from playwright.sync_api import expect

from harness import COMMAND
from harness.editors.workbench import workbench, write
from harness.service import Service, serving
from tests.editors.scripted_server import ScriptedServer
from tests.editors.vscode.wire import served_by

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

SCRIPTED_CHAT = """
chat.model = "scripted"
completion.automatic = false

[models.scripted]
provider = "llama-server"
endpoint = "{url}"
"""


@pytest.fixture(scope="session")
def session(tmp_path_factory, model_path):
    """A user whose server is where installers put it, off the PATH."""
    home = tmp_path_factory.mktemp("vscode")
    write(home / ".config/lsp-llm/config.toml", SETTINGS.format(model=json.dumps(str(model_path))))
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/lsp-llm").symlink_to(COMMAND)
    write(home / ".profile", 'PATH="$HOME/bin:$PATH"')  # VS Code asks a login shell for the PATH.
    with workbench(home, {"lsp-llm.chat.max_tokens": 300}) as editor:
        expect(editor.status).to_have_text("lsp-llm")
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


@pytest.fixture(scope="module")
def scripted(session):
    with (
        contextlib.closing(ScriptedServer(session.home / "scripted")) as server,
        served_by(session, server.program),
    ):
        yield server


@pytest.fixture
def server(scripted):
    """Stands in for lsp-llm."""
    scripted.edits = []
    scripted.messages.clear()
    return scripted


@pytest.fixture(scope="module")
def chat_service(session):
    with serving(Service()) as service:
        settings = write(session.home / "chat.toml", SCRIPTED_CHAT.format(url=service.url))
        with served_by(session, COMMAND, "--config", settings):
            yield service


@pytest.fixture
def chat_model(chat_service):
    """The real server's chat model, which says its `pieces`."""
    chat_service.fault = None
    chat_service.stalled.clear()
    chat_service.hung_up.clear()
    return chat_service
