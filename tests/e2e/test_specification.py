"""What LSP asks of a server, above all towards a client that declares little or nothing.

The client also holds every message against its capabilities: see `tests/support/conformance.py`.
"""

import json
import subprocess
from functools import partial

import pytest

from tests.e2e.test_chat_editing import CHAT, CODE, FIXED, IN_METHOD, PROBLEM, SPAN
from tests.e2e.test_next_edit import NO_MODEL, hints, renamed
from tests.support.client import PATIENCE, Client
from tests.support.scripted_chat import PAUSE, Session

EDITS = {"workspace": {"applyEdit": True}}
LITERALS = {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}
AFTER_FIX = CODE.replace("'😀' + 1", "2")


@pytest.fixture
def start(tmp_path, tmp_path_factory):
    script = tmp_path_factory.mktemp("script") / "script.json"
    return partial(Session, tmp_path, script=script)


@pytest.fixture
def session(shared_session):
    shared_session.received.clear()
    return shared_session


def fix(session):
    uri = session.open(session.root / "a.py", CODE)
    session.will_say(FIXED)
    session.start("Fix", uri, IN_METHOD, **PROBLEM)
    return uri


def next_chat(session):
    """The text of the file that the editor cannot be made to open."""
    path = session.wait_for_message("The chat is in").partition(" in ")[2].removesuffix(".")
    session.received.clear()
    return (session.root / path).read_text("utf-8")


def test_a_client_that_takes_no_edits_is_shown_every_result(start, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "b.py").write_text("b = 1\n")
    subprocess.run(["git", "add", "."], cwd=tmp_path, check=True)
    with start(capabilities={}) as session:
        uri = fix(session)
        diff = next_chat(session)
        assert "takes no edits from a language server.\n" in diff
        assert "+        return 2" in diff
        assert not any("Keep" in a["title"] for a in session.code_actions(uri, 0, len(CODE)))

        session.will_say("It adds.")
        session.start("Explain", uri, IN_METHOD)
        assert "+ 1\n```\n\n## Assistant\n\nIt adds." in next_chat(session)

        session.start("Send", session.open(tmp_path / "a.md", CHAT, "markdown"))
        answered = next_chat(session)
        assert answered.startswith(CHAT)
        assert "It adds." in answered

        session.will_say("Add b")
        message = session.open(
            tmp_path / ".git" / "COMMIT_EDITMSG", "# A comment\r\n", "git-commit"
        )
        [item] = session.popup(message, 0)["items"]
        assert (item["label"], item["textEdit"]["newText"]) == ("Add b", "Add b\r\n")
        session.start("Draft the commit message", message)
        session.wait_for_message("takes no edits from a language server. The draft was: Add b")


def test_a_client_that_takes_edits_only_in_code_actions_can_keep_one(start):
    with start(capabilities={"textDocument": {"codeAction": LITERALS}}) as session:
        uri = fix(session)
        assert "choose the code action Keep anyway" in next_chat(session)
        keep = session.code_actions(uri, IN_METHOD, IN_METHOD)[0]
        session.apply_edit(keep)
        session.command(keep["command"]["command"], *keep["command"]["arguments"])
        assert session.texts[uri] == AFTER_FIX


def test_a_client_without_versioned_edits_gets_plain_ones(start):
    with start(capabilities=EDITS) as session:
        uri = fix(session)
        session.wait_until(lambda: session.texts[uri] == AFTER_FIX)
        session.will_say("Because.")
        session.start("Send", chat := session.open(session.root / "a.md", CHAT, "markdown"))
        session.wait_until(lambda: "Because." in session.texts[chat])


def test_an_early_client_has_its_root_path_read_and_takes_a_next_edit_as_a_command(tmp_path):
    with Client() as client:
        root = {"rootPath": str(tmp_path), "rootUri": None, "workspaceFolders": None}
        uri = renamed(client, tmp_path, capabilities=EDITS, **root)
        client.wait_until(lambda: hints(client))
        at = client.texts[uri].index("area")
        take = client.code_actions(uri, at, at)[0]
        client.command(take["command"], *take["arguments"])
        client.wait_until(lambda: "size(1, 2)" in client.texts[uri])
        assert client.command("lsp-llm.chat")["uri"].startswith(f"{tmp_path.as_uri()}/.lsp-llm/")


def test_a_hint_is_withdrawn_for_any_version(tmp_path):
    """Helix drops diagnostics for a version that it has left."""
    with Client() as client:
        uri = renamed(client, tmp_path, "helix")
        client.wait_until(lambda: hints(client))
        assert client.params_of("textDocument/publishDiagnostics")[-1]["version"] == 6
        client.edit(uri, 0, 0, "\n")
        published = partial(client.params_of, "textDocument/publishDiagnostics")
        client.wait_until(lambda: {"uri": uri, "diagnostics": []} in published())


def test_values_that_a_later_protocol_adds_to_an_enumeration_are_no_error(session):
    uri = session.open(session.root / "a.py", CODE)
    problem = {"range": SPAN, "message": "Wrong", "severity": 9, "tags": [1, 7]}
    offered = session.code_actions(
        uri, IN_METHOD, IN_METHOD, diagnostics=[problem], triggerKind=9, only=["quickfix", "x"]
    )
    assert [each["title"] for each in offered] == ["lsp-llm: Fix"]
    action = offered[0] | {"diagnostics": [problem]}
    assert session.request("codeAction/resolve", action) == action
    assert session.inline(uri, kind=9) == []


def bar_of_fix(session):
    reports = partial(session.params_of, "$/progress")
    return session.wait_until(lambda: [e for e in reports() if e["value"].get("title") == "Fix"])[0]


def has_ended(session, bar):
    return {"token": bar["token"], "value": {"kind": "end"}} in session.params_of("$/progress")


def test_cancelling_a_progress_bar_ends_its_work(session):
    uri = session.open(session.root / "a.py", CODE)
    session.will_say(PAUSE)
    argument = {"action": "fix", "uri": uri, "range": SPAN, "preview": True}
    command = {"command": "lsp-llm.action", "arguments": [argument]}
    request = session.send("workspace/executeCommand", command)
    begun = bar_of_fix(session)
    assert begun["value"] == {"kind": "begin", "title": "Fix", "cancellable": True}
    session.notify("window/workDoneProgress/cancel", {"token": begun["token"]})
    assert request.exception(PATIENCE).code == -32800
    assert has_ended(session, begun)


def test_a_progress_token_that_is_accepted_after_the_work_is_still_ended(session, monkeypatch):
    uri = session.open(session.root / "a.py", CODE)
    session.will_say(PAUSE + FIXED)
    held, answer = [], session._answer
    monkeypatch.setattr(session, "_answer", held.append)
    session.start("Fix", uri, IN_METHOD, **PROBLEM)
    session.wait_until(lambda: session.params_of("window/workDoneProgress/create"))
    session.resume()
    session.wait_until(lambda: session.params_of("workspace/applyEdit"))
    for request in held:
        answer(request)
    begun = bar_of_fix(session)
    session.wait_until(lambda: has_ended(session, begun))


def test_settings_are_followed_and_outlast_a_failed_question():
    def silence():
        return client.command("lsp-llm.status", {"uri": uri})["silent"]

    def tell_of_a_change():
        asked = len(client.params_of("workspace/configuration"))
        client.notify("workspace/didChangeConfiguration", {"settings": None})
        client.wait_until(lambda: len(client.params_of("workspace/configuration")) > asked)

    with Client() as client:
        client.initialize("vscode", options=NO_MODEL, settings={"context": {"exclude": ["a.py"]}})
        uri = client.open("file:///nowhere/a.py", "")
        assert "excluded" in silence()
        [[registration]] = [
            e["registrations"] for e in client.params_of("client/registerCapability")
        ]
        assert registration == {"id": "lsp-llm", "method": "workspace/didChangeConfiguration"}
        answer = client.answers.pop("workspace/configuration")
        tell_of_a_change()
        assert all("excluded" in silence() for _ in range(3))
        client.answers["workspace/configuration"], client.settings = answer, {}
        tell_of_a_change()
        assert any(silence() is None for _ in range(100))


def test_only_utf_8_is_read(session):
    def error_in(charset):
        body = json.dumps({"jsonrpc": "2.0", "id": charset, "method": "$/nothing"}).encode()
        headers = f"Content-Type: application/vscode-jsonrpc; charset={charset}\r\n"
        session.write(f"{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        [reply] = session.wait_until(
            lambda: [e for e in session.received if e.get("id") == charset]
        )
        return reply["error"]

    refusal = error_in("latin1")
    assert refusal["code"] == -32600
    assert "only UTF-8" in refusal["message"]
    assert [error_in(each)["code"] for each in ("utf8", "UTF-8")] == [-32601] * 2
