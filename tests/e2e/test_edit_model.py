"""`next_edit.model` through the real server: a scripted service, and Granite in its place."""

import re
from pathlib import Path

import pytest

from harness.service import Service, serving, without_proxies
from tests.e2e.test_next_edit import NO_MODEL, PLUGIN, ask, hints, retype, take
from tests.support.client import PATIENCE, Client

SOURCE = """\
def total(rows):
    count = len(rows)
    amount = sum(rows)
    print("é😀", count)
    print("done")
    return amount
"""
CHANGED = SOURCE.replace("sum(", "max(")
WANTED = CHANGED.replace('"é😀", count', '"é😀", count, amount')
ANSWERS = {
    "sweep": WANTED.replace("amount)", "amount<|cursor|>)") + "<|file_sep|>b.py\n",
    "zeta-2": WANTED.replace("amount)", "amount<|user_cursor|>)") + ">>>>>>> UPDATED\n",
    "zeta-2.1": f"<|marker_1|>{WANTED}<|marker_2|><[end▁of▁sentence]>",
}


@pytest.fixture
def service(monkeypatch):
    without_proxies(monkeypatch)
    with serving(Service()) as service:
        yield service


@pytest.fixture
def client():
    with Client() as client:
        yield client


def options_for(service, layout="sweep", **model):
    model = {"provider": "llama-server", "endpoint": service.url} | model
    return NO_MODEL | {"next_edit": {"model": layout}, "models": {layout: model}}


def edited(client, path, text=SOURCE):
    uri = client.open(path, text)
    retype(client, uri, "sum", "max")
    return uri


@pytest.mark.parametrize("layout", ANSWERS)
def test_the_models_lines_are_proposed_in_a_file_of_any_form(client, service, tmp_path, layout):
    service.pieces = list(ANSWERS[layout])
    client.initialize(root=tmp_path, options=options_for(service, layout))
    prompts = set()
    for saved in (str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.rstrip):
        uri = edited(client, tmp_path / "a.py", saved(SOURCE))
        [edit] = ask(client, uri)
        assert (edit["old"], edit["text"]) == ("", ", amount")
        take(client, edit)
        assert client.texts[uri] == saved(WANTED)
        prompts.add(service.last.body["prompt"])
        client.close_document(uri)
    [prompt] = prompts
    assert "amount = sum(rows)" in prompt


def test_an_answer_that_fails_a_check_is_not_proposed(client, service, tmp_path):
    client.initialize(root=tmp_path, options=options_for(service))
    answers = [
        CHANGED,
        SOURCE,
        "",
        "Sure! Here is the code.\n",
        CHANGED[: CHANGED.index('    print("done")')],
        CHANGED.replace("count)", "count"),
        CHANGED.replace("count)", "count, made_up)"),
        CHANGED.replace("done", "<|im_end|>"),
        CHANGED.replace("done", "<|cursor"),
        CHANGED.replace("count = ", "count  =  "),
    ]
    for number, answer in enumerate(answers):
        service.pieces = [answer]
        uri = edited(client, tmp_path / f"a{number}.py")
        assert ask(client, uri) == [], answer
        assert f"updated/a{number}.py" in service.last.body["prompt"]
        client.close_document(uri)


def test_the_model_is_stopped_once_it_has_rejoined_and_by_a_key(client, service, tmp_path):
    service.pieces, service.fault = [WANTED], "stall"
    client.initialize(root=tmp_path, options=options_for(service))
    uri = edited(client, tmp_path / "a.py", SOURCE + "    # The end.\n")
    assert [edit["text"] for edit in ask(client, uri)] == [", amount"]
    assert service.hung_up.wait(PATIENCE)
    service.pieces = ["def"]
    service.stalled.clear()
    service.hung_up.clear()
    retype(client, uri, "done", "over")
    waiting = client.send("textDocument/copilotInlineEdit", client.at(uri, 0))
    assert service.stalled.wait(PATIENCE)
    client.edit(uri, 0, 0, "#")
    assert waiting.result(PATIENCE) == {"edits": []}
    assert service.hung_up.wait(PATIENCE)


def test_it_is_asked_once_and_a_dismissed_rewrite_stays_away(client, service, tmp_path):
    service.pieces = [WANTED]
    client.initialize("helix", root=tmp_path, options=options_for(service))
    uri = edited(client, tmp_path / "a.py")
    assert client.wait_until(lambda: hints(client))[0]["message"] == "Add , amount"
    client.command("lsp-llm.dismissEdit")
    asked = len(service.requests)
    cursor = client.at(uri, CHANGED.index("max") + 3)
    assert client.request("textDocument/copilotInlineEdit", cursor) == {"edits": []}
    assert len(service.requests) == asked


def test_a_rule_that_is_sure_needs_no_model(client, service, tmp_path):
    client.initialize(root=tmp_path, options=options_for(service))
    uri = client.open(tmp_path / "a.py", SOURCE)
    retype(client, uri, "count", "size")
    assert [edit["text"] for edit in ask(client, uri)] == ["size"]
    assert service.requests == []


def test_it_writes_where_a_rule_has_only_a_placeholder(client, service, tmp_path):
    text = "def area(width):\n    return width\n\n" + "a = 1\n" * 9 + "tall = 2\nprint(area(a))\n"
    service.pieces = ["a = 1\ntall = 2\nprint(area(a, tall))\n"]
    client.initialize(root=tmp_path, options=options_for(service), capabilities=PLUGIN)
    uri = client.open(tmp_path / "a.py", text)
    retype(client, uri, "):", ", height):")
    assert [edit["text"] for edit in ask(client, uri)] == [", tall"]


def test_it_repairs_an_error_and_else_the_jump_stays(client, service, tmp_path):
    relay = {"experimental": {"lsp-llm": {"nextEdit": True, "relay": True}}}
    client.answers["lsp-llm/relay"] = lambda params: None
    client.initialize(root=tmp_path, options=options_for(service), capabilities=relay)
    text = SOURCE + "\n" + "a = 1\n" * 9 + "print(total([]))\n"
    for name, call, repair in (("a.py", "total([a])", "a"), ("b.py", "total([])", "")):
        service.pieces = [f"a = 1\na = 1\nprint({call})\n"]
        uri = client.open(tmp_path / name, text)
        client.notify("lsp-llm/diagnostics", {"uri": uri, "diagnostics": []})
        retype(client, uri, "sum", "max")
        start, end = (client.at(uri, len(text) - back)["position"] for back in (5, 3))
        error = {"range": {"start": start, "end": end}, "severity": 1, "message": "Empty list"}
        client.notify("lsp-llm/diagnostics", {"uri": uri, "diagnostics": [error]})
        [edit] = ask(client, uri)
        assert (edit["text"], edit["message"]) == (repair, "Empty list")
        client.close_document(uri)


def test_no_secret_and_no_excluded_or_ignored_text_goes_out(client, service, tmp_path):
    secret = "hunter2Zq81xW0pLk"
    (tmp_path / ".git").mkdir()
    (tmp_path / ".gitignore").write_text("ignored.py\n")
    options = options_for(service) | {"context": {"exclude": ["private.py"]}}
    client.initialize(root=tmp_path, options=options)
    for name in ("private.py", "ignored.py"):
        uri = edited(client, tmp_path / name, SOURCE.replace("amount", "classified"))
        assert name == "ignored.py" or ask(client, uri) == []
    assert service.requests == []
    line = f'    password = "{secret}"\n'
    service.pieces = [WANTED + line.replace(secret, "")]
    uri = edited(client, tmp_path / "a.py", SOURCE + line)
    assert [edit["text"] for edit in ask(client, uri)] == [", amount"]
    client.close_document(uri)
    service.pieces = [CHANGED + line.replace(secret, "other")]
    assert ask(client, edited(client, tmp_path / "b.py", SOURCE + line)) == []
    sent = "".join(each.body["prompt"] for each in service.requests)
    assert "updated/b.py" in sent
    assert not re.search("hunter|xW0pLk|classified", sent)


@pytest.mark.parametrize("off", [{"use_model": False}, {"confidence": 0.8}, {"model": None}])
def test_it_can_be_turned_off(client, service, tmp_path, off):
    options = options_for(service)
    client.initialize(root=tmp_path, options=options | {"next_edit": options["next_edit"] | off})
    assert ask(client, edited(client, tmp_path / "a.py")) == []
    assert service.requests == []


def test_a_local_model_is_loaded_and_asked(client, tmp_path, granite_path):
    client.initialize(root=tmp_path, options=NO_MODEL | {"next_edit": {"model": str(granite_path)}})
    uri = edited(client, tmp_path / "a.py")
    log = Path(client.command("lsp-llm.status")["log_file"])

    def has_written():
        edits = ask(client, uri)
        assert "<|" not in "".join(edit["text"] for edit in edits)
        return re.search(r"generation \(request\) .* decoded=[1-9]", log.read_text("utf-8"))

    assert any(has_written() for _ in range(8))
