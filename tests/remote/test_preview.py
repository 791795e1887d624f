"""A preview shows what the real request then sends, and itself sends and changes nothing."""

import pytest

from tests.remote.test_secrets import SECRET, preview, team
from tests.support.client import Client, ResponseError

CODE = f'def connect():\n    return open_db(password="{SECRET}")\n'
CHAT = "<!-- lsp-llm chat 1 -->\n\n## User\n\nWhat does @a.py do?\n"


@pytest.fixture
def editor(tmp_path):
    (tmp_path / "b.py").write_text("def open_db(password): ...\n")
    with Client() as client:

        def start(options):
            client.initialize(root=tmp_path, options=options)
            return client, client.open(tmp_path / "a.py", CODE)

        yield start


def action(client, uri, name):
    span = {"start": client.at(uri, 0)["position"], "end": client.at(uri)["position"]}
    return {"action": name, "uri": uri, "range": span, "instruction": "Use TLS"}


def view(uri):
    messages = [{"role": "user", "content": "What does open_db do?"}]
    return {"messages": messages, "origin": {"uri": uri}, "partialResultToken": "answer"}


def test_chats_and_actions_are_previewed_to_the_letter(service, editor, tmp_path):
    client, uri = editor(team(service))
    chat = client.open(tmp_path / "a.chat.md", CHAT, "markdown")
    real = [
        ({"uri": chat, "position": client.at(chat)["position"]}, "chat", {"uri": chat}),
        ({"chat": view(uri)}, "chat", view(uri)),
        *(
            ({"action": action(client, uri, name)}, "action", action(client, uri, name))
            for name in ("explain", "rewrite", "tests")
        ),
    ]
    shown = [client.command("lsp-llm.preview", subject) for subject, _, _ in real]
    assert service.requests == client.params_of("workspace/applyEdit") == []
    assert not [each for each in client.params_of("$/progress") if each["token"] == "answer"]
    assert not (tmp_path / ".lsp-llm").exists()

    service.fault = "stall"  # An answer would change what the next request is made from.
    for found, (_, name, argument) in zip(shown, real, strict=True):
        service.stalled.clear()
        client.send(
            "workspace/executeCommand", {"command": f"lsp-llm.{name}", "arguments": [argument]}
        )
        assert service.stalled.wait(60)
        parts = [f"==> {m['role']} <==\n{m['content']}\n" for m in service.last.body["messages"]]
        heading = "The remote model team is sent this. Secrets are masked.\n"
        assert found == {"remote": True, "withheld": None, "text": "\n".join([heading, *parts])}
        assert 'password="MASKED_SECRET_1"' in found["text"]
        client.command("lsp-llm.stop")


def test_a_suggestion_is_previewed_before_and_after_a_real_one(service, editor):
    client, uri = editor(team(service))
    shown = preview(client, uri)["text"]
    assert service.requests == []
    assert client.inline(uri)
    assert preview(client, uri)["text"] == shown
    assert len(service.requests) == 1
    for part in ("def open_db(password)", 'open_db(password="")'):
        assert part in shown
        assert part in service.last.body["prompt"]
    assert client.inline(uri)


def test_a_preview_says_why_nothing_is_sent(service, editor, tmp_path):
    options = team(service)
    options["completion"]["languages"] = ["python"]
    client, uri = editor(options)
    secret, other = client.open(tmp_path / ".env", CODE), client.open(tmp_path / "a.go", "x", "go")
    for subject, reason in [
        ({"uri": uri, "position": client.at(uri, CODE.index("xyz"))["position"]}, "in a secret"),
        ({"uri": other, "position": client.at(other)["position"]}, "completion.languages"),
        ({"action": action(client, secret, "rewrite")}, "is excluded"),
        ({"action": action(client, uri, "rewrite") | {"answer": "pass"}}, "no model is asked"),
        ({"chat": view(uri) | {"quotes": secret}}, "is excluded"),
    ]:
        found = client.command("lsp-llm.preview", subject)
        assert reason in found["withheld"]
        assert found["text"].startswith("Nothing is sent")
    with pytest.raises(ResponseError, match="uri and position, or action, or chat"):
        client.command("lsp-llm.preview", {"uri": uri, "chat": view(uri)})
    assert service.requests == []


def test_a_service_that_is_down_is_previewed_all_the_same(service, editor):
    service.model_path = 5  # Its description of itself makes no sense.
    options = team(service)
    options["models"]["team"]["provider"] = "llama-server"
    client, uri = editor(options)
    assert 'open_db(password="")' in preview(client, uri)["text"]
    assert client.command("lsp-llm.status")["state"] == "error"


def test_a_local_model_is_not_loaded(editor, tmp_path):
    (model := tmp_path / "unread.gguf").touch()
    client, uri = editor({role: {"model": str(model)} for role in ("completion", "chat")})
    place = {"uri": uri, "position": client.at(uri)["position"]}
    for subject in (place, {"chat": view(uri)}, {"action": action(client, uri, "rewrite")}):
        found = client.command("lsp-llm.preview", subject)
        assert (found["remote"], found["withheld"]) == (False, None)
        assert SECRET in found["text"]
    status = client.command("lsp-llm.status")
    assert (status["state"], status["chat"]["state"]) == ("idle", "idle")
