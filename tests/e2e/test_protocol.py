"""The real server's answers to bad and unusual messages. No model is loaded."""

import signal
import subprocess
import sys

import pytest

from lsp_llm.server.rpc.transport import MAX_MESSAGE_BYTES
from lsp_llm.server.session import MAX_DOCUMENT_CHARACTERS
from tests.support.client import EDITORS, PATIENCE, Client, ResponseError, frame

NO_MODEL = {"completion": {"model": "missing.gguf"}}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    home = str(tmp_path_factory.mktemp("home"))
    with Client(env={f"XDG_{kind}_HOME": home for kind in ("CONFIG", "DATA", "STATE")}) as client:
        client.initialize(options=NO_MODEL)
        yield client


def error_of(client, method, params=None):
    with pytest.raises(ResponseError) as failure:
        client.request(method, params)
    return failure.value


def replies_to(client, data):
    """Ends with a request, whose reply shows that the server is still up and has caught up."""
    start = len(client.received)
    client.write(data)
    client.command("lsp-llm.status")
    replies = [each for each in client.received[start:] if "method" not in each][:-1]
    return [(reply["id"], reply["error"]["code"]) for reply in replies]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (b'{"jsonrpc": ', [(None, -32700)]),
        (b"\xff\xfe", [(None, -32700)]),
        pytest.param(b"[" * 200_000, [(None, -32700)], id="nested"),
        ([], [(None, -32600)]),
        ({"id": "a", "method": "shutdown"}, [("a", -32600)]),
        ({"jsonrpc": "2.0", "id": "a", "method": 1}, [("a", -32600)]),
        ({"jsonrpc": "2.0", "id": [], "method": "shutdown"}, [(None, -32600)]),
        ({"jsonrpc": "2.0", "id": "a", "method": "no/such"}, [("a", -32601)]),
        ({"jsonrpc": "2.0", "id": "a", "method": "textDocument/hover"}, [("a", -32601)]),
        ({"jsonrpc": "2.0", "id": "a", "method": "textDocument/didOpen"}, [("a", -32601)]),
        ({"jsonrpc": "2.0", "id": "a", "method": "textDocument/completion"}, [("a", -32602)]),
        ({"jsonrpc": "2.0", "id": "a", "method": "initialize"}, [("a", -32600)]),
        ({"jsonrpc": "2.0", "id": "nobody asked", "result": 1}, []),
        ({"jsonrpc": "2.0", "method": "no/such"}, []),
        ({"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": 1}, []),
        ({"jsonrpc": "2.0", "method": "lsp-llm/cursor", "params": []}, []),
        ({"jsonrpc": "2.0", "method": "$/cancelRequest", "params": {"id": 999}}, []),
    ],
)
def test_a_bad_message_gets_the_specified_reply(client, message, expected):
    assert replies_to(client, frame(message)) == expected


@pytest.mark.parametrize(
    ("params", "says"),
    [
        (None, "prompt"),
        ([], "must be an object"),
        ({"prompt": "a", "temperature": -1}, "temperature"),
        ({"prompt": "a", "maxTokens": 1}, "Did you mean max_tokens?"),
        ({"prompt": "a", "max_tokens": 1, "min_tokens": 2}, "min_tokens (2)"),
        ({"prompt": "a", "stop": [""]}, "stop"),
    ],
)
def test_bad_generation_parameters_are_named(client, params, says):
    error = error_of(client, "lsp-llm/generate", params)
    assert error.code == -32602
    assert says in error.message


@pytest.mark.parametrize(("name", "arguments"), [("no.such", []), ("lsp-llm.status", ["text"])])
def test_a_bad_command_is_invalid_params(client, name, arguments):
    params = {"command": name, "arguments": arguments}
    assert error_of(client, "workspace/executeCommand", params).code == -32602


@pytest.mark.parametrize("editor", EDITORS)
def test_a_refusal_is_also_shown_where_the_editor_would_only_log_it(editor):
    with Client() as client:
        client.initialize(editor, options=NO_MODEL)
        refusal = error_of(client, "workspace/executeCommand", {"command": "lsp-llm.nothing"})
        assert (f"lsp-llm: {refusal.message}" in client.shown()) == (editor == "helix")


def test_an_unopened_document_has_no_suggestions(client):
    place = {"textDocument": {"uri": "file:///no.py"}, "position": {"line": 9, "character": 9}}
    assert client.request("textDocument/completion", place)["items"] == []
    place["context"] = {"triggerKind": 1}
    assert client.request("textDocument/inlineCompletion", place) == []


def test_an_oversized_request_is_refused_by_its_id(client):
    body = b'{"params": "%b", "jsonrpc": "2.0", "id": "big"}' % (b"x" * MAX_MESSAGE_BYTES)
    assert replies_to(client, frame(body)) == [("big", -32600)]


def test_an_oversized_document_gets_a_message(client):
    uri = client.open("untitled:huge", "x" * (MAX_DOCUMENT_CHARACTERS + 1))
    assert "untitled:huge" in client.wait_for_message("gets no suggestions")
    assert client.inline(uri, 0) == []


def test_an_editor_that_reads_late_loses_no_reply(client):
    client.reading.clear()
    params = {"command": "lsp-llm.status"}
    requests = [client.send("workspace/executeCommand", params) for _ in range(1000)]
    client.reading.set()
    assert all(request.result(PATIENCE)["enabled"] for request in requests)


def test_the_life_cycle():
    with Client("--stdio", "--clientProcessId=1") as client:
        assert error_of(client, "lsp-llm/generate", {"prompt": "a"}).code == -32002
        assert error_of(client, "initialize", {"capabilities": 1}).code == -32602
        client.initialize()
        assert client.request("shutdown") is None
        assert error_of(client, "lsp-llm/generate", {"prompt": "a"}).code == -32600
        client.notify("exit")
        assert client.process.wait(PATIENCE) == 0


def test_exit_without_shutdown_is_a_failure():
    with Client("serve") as client:
        client.notify("exit")
        assert client.process.wait(PATIENCE) == 1


def test_the_server_ends_with_its_editor_even_if_stdin_stays_open():
    command = [sys.executable, "-c", "input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as editor, Client() as client:
        client.initialize(processId=editor.pid)
        editor.kill()
        assert client.process.wait(PATIENCE) == 1


def test_a_signal_ends_the_server_in_order():
    with Client() as client:
        client.initialize()
        client.command("lsp-llm.status")
        client.process.send_signal(signal.SIGTERM)
        assert client.process.wait(PATIENCE) == 1


def test_nothing_heavy_is_imported_to_start_or_to_find_a_model(model_path):
    started = "lsp_llm.cli.main, lsp_llm.server.main"
    find = "r.on_disk(r.LocalModel(source=sys.argv[1]), 'chat', print)"
    script = f"import sys, {started}, lsp_llm.models.resolve as r; {find}; print(*sys.modules)"
    imported = subprocess.check_output(
        [sys.executable, "-c", script, model_path], text=True
    ).split()
    assert not {"numpy", "huggingface_hub", "gguf", "jinja2", "llama_cpp", "rich"} & set(imported)


@pytest.mark.parametrize("editor", EDITORS)
def test_what_the_handshake_advertises(editor):
    with Client() as client:
        offered = client.initialize(editor, trace="unheard of")["capabilities"]
    assert offered["textDocumentSync"] == {"openClose": True, "change": 2, "save": True}
    assert offered["completionProvider"] == {
        "triggerCharacters": list(".([{,:= @"),
        "resolveProvider": False,
    }
    assert offered["notebookDocumentSync"] == {
        "notebookSelector": [{"notebook": "*"}],
        "save": True,
    }
    assert offered["inlineCompletionProvider"] == {}
    assert offered["codeActionProvider"] == {"resolveProvider": True}
    assert offered["workspace"]["workspaceFolders"]["changeNotifications"]
    released = ("accepted", "status", "toggle", "chat", "stop", "action")
    released += ("retrain", "rollback", "forget")
    commands = offered["executeCommandProvider"]["commands"]
    assert {f"lsp-llm.{name}" for name in released} <= set(commands)
