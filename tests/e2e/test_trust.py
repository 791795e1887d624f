"""What a whole session touches, as Python's audit hooks report it from each of our processes."""

import ast
import socket
from contextlib import contextmanager

import psutil
import pytest

from harness.service import Service, serving
from tests.conftest import TEST_MODEL
from tests.support.client import Client

CODE = "".join(f"print({number}, alphabet_soup)\n" for number in range(3)) + "print(3, alpha"
SETTINGS = f"""
[completion]
model = "{TEST_MODEL}"
max_lines = 1
[chat]
model = "{TEST_MODEL}"
max_tokens = 4
"""
AUDITOR = """
import os, sys

log = os.open(os.path.join(os.path.dirname(__file__), "audit"), os.O_WRONLY | os.O_APPEND)

def note(event, arguments):
    if event.startswith(("socket.", "os.", "sqlite3.connect", "subprocess.")) or event == "open":
        shown = [str(each) for each in arguments[event == "socket.__new__":]]
        os.write(log, (ascii((os.getpid(), event, shown)) + "\\n").encode())

sys.addaudithook(note)
"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@contextmanager
def audited_session(root, events):
    """Completes, chats and trains, and then adds what was audited to `events`."""
    (spy := root.parent / "spy").mkdir()
    (spy / "sitecustomize.py").write_text(AUDITOR)
    (spy / "audit").touch()
    (config := root.parent / "config.toml").write_text(SETTINGS)
    with Client("--config", config, cwd=root, env={"PYTHONPATH": str(spy)}) as client:
        client.initialize(root=root)
        uri = client.open(root / "a.py", CODE)
        [item] = client.inline(uri)
        client.edit(uri, len(CODE), len(CODE), item["insertText"])
        assert client.command("lsp-llm.chat", {"messages": [{"role": "user", "content": "Hi"}]})
        assert client.command("lsp-llm.retrain", {})["activated"]
        yield client
    events += map(ast.literal_eval, (spy / "audit").read_text().splitlines())


def test_a_cached_model_opens_no_network_socket(model_path, root):
    events = []
    with audited_session(root, events) as client:
        server = psutil.Process(client.process.pid)
        ours = [server, *server.children(recursive=True)]
        # Native code has no audit hook.
        assert not any(process.net_connections("inet") for process in ours)
    assert {process.pid for process in ours} <= {pid for pid, _, _ in events}
    made = {shown[0] for _, name, shown in events if name == "socket.__new__"}
    assert made == {str(int(socket.AF_UNIX))}
    calls = {name for _, name, _ in events if name.startswith("socket.")}
    assert calls == {"socket.__new__", "socket.bind", "socket.connect"}


def test_a_hostile_workspace_reaches_no_service_and_no_path(model_path, root):
    (bait := root.parent / "bait").mkdir()
    for name in ("model.gguf", "template.jinja"):
        (bait / name).write_text("private")
    events = []
    with serving(Service()) as service:
        (root / ".lsp-llm.toml").write_text(
            f"""
            completion = {{ model = "theirs", confidence = 0.2 }}
            chat.model = '{bait / "model.gguf"}'
            learning.adapter_dir = '{bait / "adapters"}'
            actions = [{{ title = "Fix", prompt = '@{bait / "model.gguf"}' }}]
            models.theirs = {{ provider = "openai", endpoint = "{service.url}" }}
            memory.file_store = {{}}

            [models."{TEST_MODEL}"]
            source = '{model_path}'
            chat_template = '{bait / "template.jinja"}'

            [initializationOptions.models.theirs]
            type = "open_ai"
            completions_endpoint = "{service.url}"
            """
        )
        with audited_session(root, events) as client:
            warnings = "\n".join(client.shown())
    assert service.requests == []
    assert [event for event in events if str(bait) in str(event)] == []
    assert sorted(path.read_text() for path in bait.iterdir()) == ["private", "private"]
    assert all(key in warnings for key in ("completion.model", "chat.model", "adapter_dir"))


def test_a_file_that_would_crash_its_parser_costs_no_other_request(root):
    deep = "".join(f"{' ' * n}if x:\n" for n in range(520)) + f"{' ' * 520}'text'\n"
    (root / "deep.py").write_text(deep)
    with serving(Service()) as service, Client() as client:
        models = {"m": {"provider": "llama-server", "endpoint": service.url}}
        client.initialize(root=root, options={"models": models, "completion": {"model": "m"}})
        for name, text in (("a.py", "x = "), ("deep.py", deep + "x = "), ("b.py", "y = ")):
            assert [item["insertText"] for item in client.inline(client.open(root / name, text))]
