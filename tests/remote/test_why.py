"""`lsp-llm.why`, from the real server in front of a scripted service."""

from contextlib import contextmanager
from pathlib import Path

from tests.support.client import AUTOMATIC, Client


@contextmanager
def editor(service, root, **completion):
    model = {"provider": "openai", "endpoint": service.url}
    with Client() as client:
        options = {"completion": {"model": "team", **completion}, "models": {"team": model}}
        client.initialize(root=root, options=options)
        yield client


def why(client, uri):
    return client.command("lsp-llm.why", {"uri": uri})["message"]


def test_it_quotes_the_model_and_names_what_withheld_the_text(service, tmp_path):
    cases = [
        ("x = $0", ["total_price"], '"total_price" was suggested.'),
        ("f($0)", ["len(rows))"], "The rest closes a bracket, quote or tag"),
        ("x = $0", [("total_price", 0.05)], '"total_price". That has a probability of only 0.05'),
        ("x = $0", [("total_price\n", 0.1)], "That has a chance of 0.1"),
        ("x = $0", ["1"], "That saves too few keys"),
        ("x = 1\n$0\ny = 2\n", ["total = = rows\n"], "That adds a syntax error."),
        ("x = $0", ["<|endoftext|>"], "That is a model's own mark."),
        ("x = $0", ["max(rows,"], "leaves something open"),
        ("x = $0count", ["len(rows)"], "That runs into the word after the cursor."),
        ("x = a$0 + b", [".first_row\n"], "That does not join the rest of the line."),
        ("x = $0", [], "The model wrote nothing there."),
        ("# The $0", ["total"], "in a comment, and completion.prose is off."),
        ('password = "$0"', ["hunter2-xyz-91"], '"***" was suggested.'),
    ]
    with editor(service, tmp_path, prose=False) as client:
        for number, (document, service.pieces, expected) in enumerate(cases):
            uri = client.open(tmp_path / f"{number}.py", document.replace("$0", ""))
            client.inline(uri, document.index("$0"), kind=AUTOMATIC)
            assert expected in why(client, uri)
        log = Path(client.command("lsp-llm.status")["log_file"]).read_text()
    assert "total_price" not in log
    assert client.shown() == []


def test_it_names_the_setting_or_the_fault_when_the_model_had_no_say(service, tmp_path):
    with editor(service, tmp_path, languages=["python"]) as client:
        assert "excluded" in why(client, client.open(tmp_path / ".env", "A=1"))
        assert "completion.languages" in why(client, client.open(tmp_path / "a.rs", "", "rust"))
        assert "does not send" in why(client, (tmp_path / "closed.py").as_uri())
        uri = client.open(tmp_path / "a.py", "\nx = ")
        assert why(client, uri) == "The editor has not asked for a suggestion in this file."

        client.command("lsp-llm.toggle", {"enabled": False})
        client.inline(uri)
        assert why(client, uri) == "Suggestions are paused."
        client.command("lsp-llm.toggle", {"enabled": True})
        assert why(client, uri) == "Line 2: nothing was suggested. Suggestions were paused."

        service.fault, service.pieces = "stall", ["a"]
        request = client.send_inline(uri)
        assert service.stalled.wait(60)
        client.edit(uri, 0, 0, " ")
        assert request.result(60) == []
        assert "before the last edit: nothing was suggested. A key," in why(client, uri)

        service.fault = 500
        client.inline(uri)
        message = why(client, uri)
        assert "The model failed: " in message
        assert client.command("lsp-llm.why") == {"message": message}
        client.wait_for_message(message)
