"""Growth, alternatives and learning when to show: the real server, with exact texts."""

import json
import subprocess

import pytest

from harness.service import Service, serving, without_proxies
from tests.support import notebooks
from tests.support.client import AUTOMATIC, COMMAND, Client

READY = "lsp-llm/suggestionReady"
WANTS_TO_BE_TOLD = {"experimental": {"lsp-llm": {"suggestionReady": True}}}
UNSURE_LINE = ["total_price", ("(rows", 0.2), ")\n"]


@pytest.fixture
def service(monkeypatch):
    without_proxies(monkeypatch)
    with serving(Service()) as running:
        yield running


def start(client, service, root=None, capabilities=WANTS_TO_BE_TOLD, **completion):
    model = {"provider": "openai", "endpoint": service.url, "debounce_ms": 0}
    model["max_requests_per_second"] = 1000
    options = {"completion": {"model": "team", **completion}, "models": {"team": model}}
    client.initialize(root=root, options=options, capabilities=capabilities)


def unasked(client, uri, offset=None):
    return "".join(item["insertText"] for item in client.inline(uri, offset, kind=AUTOMATIC))


def grown_to(client, uri, text, offset=None):
    """Asks again after each notification, as a plugin does, until the suggestion is `text`."""
    while True:
        told = len(client.params_of(READY))
        if unasked(client, uri, offset) == text:
            return
        client.wait_until(lambda told=told: len(client.params_of(READY)) > told)


def test_a_pause_grows_the_suggestion_with_no_second_request_and_it_stays_to_its_end(service):
    service.pieces = UNSURE_LINE
    with Client() as client:
        start(client, service)
        uri = client.open("untitled:a", "x = ")
        grown_to(client, uri, "total_price(rows)")
        for count, key in enumerate("total_price(rows", 1):
            client.edit(uri, 3 + count, 3 + count, key)
            assert unasked(client, uri) == "total_price(rows)"[count:]
    assert len(service.requests) == 1


def test_an_empty_body_gets_the_whole_block(service):
    service.pieces = [("first()", 0.5), "\n", ("    second()", 0.05), "\n", "\n\ndef g():"]
    with Client() as client:
        start(client, service)
        grown_to(client, client.open("untitled:a", "def f():\n    "), "first()\n    second()")


def test_a_suggestion_comes_once_the_model_has_loaded(model_path):
    with Client("--model", model_path) as client:
        client.initialize(capabilities=WANTS_TO_BE_TOLD)
        uri = client.open("untitled:a", "alphabet_soup = 1\nprint(alp")
        assert unasked(client, uri) == ""
        assert client.wait_until(lambda: client.params_of(READY))[0] == {
            "textDocument": {"uri": uri, "version": 1},
            "position": {"line": 1, "character": 9},
        }
        assert unasked(client, uri).startswith("habet_soup")


def test_a_second_request_gets_others_that_differ(model_path):
    with Client("--model", model_path) as client:
        client.initialize(options={"completion": {"max_lines": 1}})
        uri = client.open("untitled:a", "import os\nimport sys\nimport ")
        [first] = client.inline(uri)
        items = client.inline(uri)
        assert items[0] == first
        assert len({item["insertText"] for item in items}) == len(items) == 3
        assert client.inline(uri) == items


def test_comments_and_prose_can_be_turned_off(service):
    service.pieces = ["total_price(rows)", "\n"]
    with Client() as client:
        start(client, service, prose=False)
        assert unasked(client, client.open("untitled:a", "# The ")) == ""
        assert unasked(client, client.open("untitled:b", "The ", "markdown")) == ""
        assert service.requests == []
        assert unasked(client, client.open("untitled:c", "x = ")) == "total_price(rows)"


def test_what_is_ignored_and_saved_is_remembered_without_its_text(service):
    service.pieces = [("order_total(rows)", 0.8), "\n"]

    def share_shown(client, marker, count, *, takes=False):
        shown = 0
        for number in range(count):
            uri = client.open(f"untitled:{marker}{number}", text := f"a{number}()\n{marker} ")
            suggestion = unasked(client, uri)
            client.edit(uri, len(text), len(text), suggestion if takes else "?")
            client.close_document(uri)
            shown += bool(suggestion)
        return shown / count

    with Client() as client:
        start(client, service)
        share_shown(client, "#", 80)
        assert share_shown(client, "x =", 2, takes=True) == 1
        client.request("shutdown")
    stats = json.loads(subprocess.check_output([COMMAND, "stats", "--json"]))
    assert stats["characters_saved"] == {"python": 2 * len("order_total(rows)")}
    with Client() as client:
        start(client, service)
        client.command("lsp-llm.status")
        assert share_shown(client, "#", 30) <= 0.2
        client.command("lsp-llm.forget", {"confirm": True})
        assert share_shown(client, "#", 1) == 1


def prompt_for(client, service, uri):
    client.inline(uri)
    return service.last.body["prompt"]


def test_the_prompt_has_definitions_and_follows_their_file(service, tmp_path):
    filler = "".join(f"    step_{n}()\n" for n in range(40))
    source = f"def reckon(herd, stripes=3):\n{filler}"
    (tmp_path / "herd.py").write_text(source)
    with Client() as client:
        start(client, service, tmp_path)
        uri = client.open(tmp_path / "a.py", "from herd import reckon\n\nx = ")
        assert "def reckon(herd, stripes=3):\n" in prompt_for(client, service, uri)
        other = client.open(tmp_path / "herd.py", source)
        client.edit(other, source.index("stripes"), source.index("=3"), "spots")
        prompt = prompt_for(client, service, uri)
    assert "def reckon(herd, spots=3):\n" in prompt
    assert "stripes" not in prompt


def test_the_prompt_has_what_the_user_just_changed(service):
    with Client() as client:
        start(client, service)
        other = client.open("untitled:other", "zebra = 1\n")
        client.edit(other, 0, 5, "quagga")
        assert "quagga = 1\n" in prompt_for(client, service, client.open("untitled:a", "x = "))


def test_the_prompt_has_a_notebooks_other_cells(service):
    cells = {"load": (notebooks.CODE, "zebras = load()"), "use": (notebooks.CODE, "print(")}
    with Client() as client:
        start(client, service)
        client.notify(*notebooks.opened(**cells))
        client.texts[uri := notebooks.cell_uri("use")] = "print("
        assert "zebras = load()" in prompt_for(client, service, uri)
