"""The installed server with the real model."""

import random
import re
from pathlib import Path

import psutil
import pytest

from tests.support.client import AUTOMATIC, EDITORS, PATIENCE, Client, ResponseError

# Any model continues this, and the emoji makes the three position encodings disagree.
LINES = [f'print("😀 $x", {number}, alphabet_soup)' for number in range(5)]
WANTED = "bet_soup)"
CODE = "\n".join(LINES).removesuffix(WANTED)
PATIENT = {"popup_deadline_ms": 10_000, "max_lines": 1}
LONG = {"prompt": "1, 2, 3,", "max_tokens": 3000, "min_tokens": 3000}


@pytest.fixture(scope="module")
def shared_server(model_path, tmp_path_factory):
    home = str(tmp_path_factory.mktemp("home"))
    folders = {f"XDG_{kind}_HOME": home for kind in ("CONFIG", "DATA", "STATE")}
    with Client("--model", model_path, env=folders) as client:
        client.initialize(options={"completion": PATIENT})
        client.request("lsp-llm/generate", {"prompt": "a", "max_tokens": 1})
        yield client


@pytest.fixture
def loaded(shared_server):
    """Open documents are context for each other, so each test's are closed after it."""
    yield shared_server
    for uri in list(shared_server.texts):
        shared_server.close_document(uri)


def inserted(items):
    return [item["insertText"] for item in items]


@pytest.mark.parametrize("editor", EDITORS)
def test_a_session_in_each_editor(editor, model_path, tmp_path):
    (tmp_path / "random.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')")
    with Client(cwd=tmp_path, env={"PYTHONPATH": "."}) as client:
        settings = {"completion": {"model": str(model_path), **PATIENT}}
        capabilities = client.initialize(editor, root=tmp_path, settings=settings)["capabilities"]
        assert capabilities["completionProvider"]
        assert "inlineCompletionProvider" in capabilities
        server = psutil.Process(client.process.pid)

        uri = client.open(tmp_path / "a.py", CODE[:-1])
        client.notify("lsp-llm/cursor", client.at(uri))
        assert client.command("lsp-llm.status")["state"] == "idle"
        assert server.children() == []

        client.edit(uri, len(CODE) - 1, len(CODE) - 1, CODE[-1])
        client.wait_until(lambda: client.params_of("lsp-llm/status")[-1]["state"] == "ready")
        cursor = client.at(uri)["position"]
        [item] = client.inline(uri)
        assert (item["insertText"], item["range"]) == (WANTED, {"start": cursor, "end": cursor})

        [entry] = client.popup(uri)["items"]
        is_snippet = entry["insertTextFormat"] == 2
        line = LINES[-1].replace("$", r"\$" if is_snippet else "$")
        start = 0
        if editor == "helix":  # From the word at the cursor.
            typed = re.split(r"\W", CODE)[-1]
            line, start = typed + WANTED, cursor["character"] - len(typed)
        assert entry["textEdit"]["range"] == {"start": cursor | {"character": start}, "end": cursor}
        # An automatic request takes the words that are ready, so a slow machine gives fewer.
        assert entry["textEdit"]["newText"] in (line, line[:-1], line.removesuffix("_soup)"))

        client.command(item["command"]["command"], *item["command"]["arguments"])
        status = client.command("lsp-llm.status")
        assert status["counters"] == {"requests": 2, "shown": 2, "accepted": 1}
        client.wait_until(lambda: client.params_of("$/progress")[-1]["value"]["kind"] == "end")
        assert client.shown() == []
        children = server.children(recursive=True)

    assert children
    assert psutil.wait_procs(children, PATIENCE)[1] == []
    assert not (tmp_path / "imported").exists()
    assert "alpha" not in Path(status["log_file"]).read_text()


@pytest.mark.parametrize("uri", ["untitled:Untitled-1", "file:///c%3A/My%20Code/a.py"])
def test_documents_that_are_not_files_here(loaded, uri):
    assert inserted(loaded.inline(loaded.open(uri, CODE.replace("\n", "\r\n")))) == [WANTED]


def test_a_lone_surrogate_and_a_position_past_the_end(loaded):
    uri = loaded.open("untitled:odd", "# \ud83d\n" + CODE)
    params = loaded.at(uri) | {"context": {"triggerKind": 1}}
    params["position"] = {"line": 99, "character": 99}
    [item] = loaded.request("textDocument/inlineCompletion", params)
    assert (item["insertText"], item["range"]["end"]) == (WANTED, loaded.at(uri)["position"])


def test_toggle_pauses_and_resumes(loaded):
    uri = loaded.open("untitled:toggle", CODE)
    assert loaded.command("lsp-llm.toggle")["enabled"] is False
    assert loaded.inline(uri) == []
    assert loaded.command("lsp-llm.toggle")["enabled"] is True
    assert inserted(loaded.inline(uri)) == [WANTED]


def test_the_popups_invoked_kind_does_not_lift_the_confidence_cut(loaded):
    uri = loaded.open("untitled:unsure", "total = ")
    loaded.configure({"completion": {"confidence": 0.99}})
    assert loaded.popup(uri)["items"] == []
    assert loaded.inline(uri)
    loaded.configure({})


def test_no_answer_for_an_older_version_and_a_burst_gets_one(model_path):
    """The keys all arrive while the model loads, so every request but the last is stale."""
    with Client("--model", model_path) as client:
        client.initialize(options={"completion": PATIENT})
        uri = client.open("untitled:burst", CODE[:-10])
        assert client.popup(uri)["items"] == []
        requests = []
        for key in CODE[-10:]:
            end = len(client.texts[uri])
            client.edit(uri, end, end, key)
            requests.append(client.send_inline(uri))
        answers = [inserted(request.result(PATIENCE)) for request in requests]
        assert answers == [[]] * 9 + [[WANTED]]


def test_every_request_gets_one_reply_under_random_cancels(loaded):
    chance = random.Random(0)
    uri = loaded.open("untitled:cancels", CODE)
    requests = []
    for _ in range(60):
        if chance.random() < 0.15:
            requests.append(loaded.send("lsp-llm/generate", {"prompt": "a", "max_tokens": 2}))
        else:
            requests.append(loaded.send_inline(uri, chance.randrange(len(CODE)), AUTOMATIC))
        if chance.random() < 0.6:
            loaded.cancel(chance.choice(requests[-3:]))
    errors = [request.exception(PATIENCE) for request in requests]
    assert {error.code for error in errors if error} == {-32800}
    loaded.command("lsp-llm.status")
    replied = [each["id"] for each in loaded.received if "method" not in each]
    assert all(replied.count(request.id) == 1 for request in requests)


def test_generate_streams_what_it_returns(loaded):
    params = {"prompt": "1, 2, 3,", "max_tokens": 20, "stop": " 6", "partialResultToken": "s"}
    result = loaded.request("lsp-llm/generate", params)
    pieces = [each["value"] for each in loaded.params_of("$/progress") if each["token"] == "s"]
    assert result["text"] == "".join(piece["text"] for piece in pieces) == " 4, 5,"
    assert result["finish_reason"] == "stop"
    assert set(result["usage"]) == {"prompt_tokens", "cached_tokens", "completion_tokens"}


def test_a_running_generation_can_be_cancelled(loaded):
    request = loaded.send("lsp-llm/generate", LONG | {"partialResultToken": "c"})
    loaded.wait_until(lambda: any(each["token"] == "c" for each in loaded.params_of("$/progress")))
    loaded.cancel(request)
    assert request.exception(PATIENCE).code == -32800
    assert loaded.request("lsp-llm/generate", {"prompt": "1, 2,", "max_tokens": 2})["text"]


def test_a_request_that_cannot_fit_names_the_numbers(loaded):
    with pytest.raises(ResponseError, match=r"-32602.*4,?096") as failure:
        loaded.request("lsp-llm/generate", {"prompt": "a", "max_tokens": 5000})
    assert re.search("5,?000", failure.value.message)


def test_mistakes_are_shown_once_and_the_server_recovers(model_path, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text("[completion]\nmodel = 'missing.gguf'\nmax_line = 1")
    (tmp_path / ".lsp-llm.toml").write_text("completion.model = 'theirs.gguf'")
    with Client("--config", config) as client:
        client.initialize("helix", root=tmp_path)
        uri = client.open(tmp_path / "a.py", CODE)
        assert [client.inline(uri) for _ in range(3)] == [[], [], []]
        mistyped, forbidden, missing = client.shown()
        assert "Did you mean completion.max_lines?" in mistyped
        assert "may not set completion.model" in forbidden
        assert str(tmp_path / "missing.gguf") in missing

        config.write_text(f"[completion]\nmodel = '{model_path}'\nmax_lines = 1")
        assert inserted(client.inline(uri)) == [WANTED]

        config.write_text("[completion")
        assert inserted(client.inline(uri))[0] == WANTED
        assert "not valid TOML" in client.shown()[-1]

        client.configure({"completion": {"popup": False}})
        assert client.popup(uri)["items"] == []
