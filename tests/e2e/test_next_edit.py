"""Next edits from the real server, as each kind of editor gets them."""

import subprocess

import pytest

from harness.service import Service, serving, without_proxies
from tests.support.client import COMMAND, Client, offset_of

SHAPES = """\
def area(width, height):
    return width * height


print("é😀", area(1, 2))
print(area(3, 4))
"""
REPORT = "from shapes import area\n\nprint(area(5, 6))\n"
PLUGIN = {"experimental": {"lsp-llm": {"nextEdit": True}}}
NO_MODEL = {"completion": {"low_power": True}}


@pytest.fixture
def client():
    with Client() as client:
        yield client


def retype(client, uri, old, new):
    start = client.texts[uri].index(old)
    client.edit(uri, start, start + len(old), "")
    for offset, key in enumerate(new, start):
        client.edit(uri, offset, offset, key)


def ask(client, uri, **document):
    params = client.at(uri, 0)
    params["textDocument"] |= {"version": client.versions[uri]} | document
    return client.request("textDocument/copilotInlineEdit", params)["edits"]


def take(client, edit):
    uri = edit["textDocument"]["uri"]
    ends = (edit["range"][end] for end in ("start", "end"))
    client.edit(
        uri, *(offset_of(client.texts[uri], end, client.encoding) for end in ends), edit["text"]
    )


def hints(client):
    published = client.params_of("textDocument/publishDiagnostics")
    return published[-1]["diagnostics"] if published else []


def renamed(client, folder, editor="neovim", text=SHAPES, options=NO_MODEL, **params):
    client.initialize(editor, root=folder, options=options, **params)
    uri = client.open(folder / "shapes.py", text)
    retype(client, uri, "area", "size")
    return uri


def when_indexed(client, uri):
    for _ in range(2000):
        if edits := ask(client, uri):
            return edits
    raise AssertionError("Nothing was proposed.")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("editor", ["neovim", "vscode"])
def test_a_rename_goes_on_until_it_is_done(client, tmp_path, editor, end):
    uri = renamed(client, tmp_path, editor, SHAPES.replace("\n", end))
    first, second = ask(client, uri)
    name = {"uri": uri, "version": client.versions[uri]}
    assert (first["old"], first["text"], first["textDocument"]) == ("area", "size", name)
    assert first["command"]["arguments"] == [name | {"id": first["id"]}]
    assert ask(client, uri) == [first, second]
    assert ask(client, uri, version=1) == []
    take(client, first)
    take(client, *ask(client, uri))
    assert client.texts[uri] == SHAPES.replace("area", "size").replace("\n", end)
    assert ask(client, uri) == []


def test_a_dismissed_proposal_does_not_come_back(client, tmp_path):
    uri = renamed(client, tmp_path)
    first, second = ask(client, uri)
    dismissal = {"command": "lsp-llm.dismissEdit", "arguments": [{"id": first["id"]}]}
    client.notify("workspace/executeCommand", dismissal)
    assert ask(client, uri) == [second]
    client.edit(uri, 0, 0, "\n")
    assert [edit["range"]["start"]["line"] for edit in ask(client, uri)] == [6]
    client.command("lsp-llm.dismissEdit")
    assert ask(client, uri) == []


def test_other_files_are_for_our_plugins_and_never_the_excluded(client, tmp_path):
    (tmp_path / "private.py").write_text(REPORT)
    (tmp_path / "report.py").write_text(REPORT)
    options = NO_MODEL | {"context": {"exclude": ["private.py"]}}
    uri = renamed(
        client, tmp_path, text=SHAPES[:50].rpartition("\n")[0], options=options, capabilities=PLUGIN
    )
    edits = when_indexed(client, uri)
    name = {"uri": (tmp_path / "report.py").as_uri(), "version": None}
    assert [(edit["textDocument"], edit["old"]) for edit in edits] == [(name, "area")] * 2
    assert ask(client, client.open(tmp_path / "private.py", REPORT)) == []


def test_a_new_definition_joins_an_index_that_is_not_open(client, tmp_path):
    (index := tmp_path / "__init__.py").write_text("from .shapes import area\n")
    client.initialize(root=tmp_path, options=NO_MODEL, capabilities=PLUGIN)
    uri = client.open(tmp_path / "shapes.py", SHAPES)
    retype(client, uri, "\n\n\n", "\n\n\ndef side(a):\n    return a\n\n\n")
    [edit] = when_indexed(client, uri)
    assert (edit["textDocument"]["uri"], edit["text"]) == (index.as_uri(), ", side")


def test_other_clients_get_only_the_file_that_they_ask_about(client, tmp_path):
    uri = renamed(client, tmp_path, text="def area(): ...\n")
    report = client.open(tmp_path / "report.py", REPORT)
    client.notify("textDocument/didFocus", {"textDocument": {"uri": report}})
    assert ask(client, uri) == []
    assert [edit["text"] for edit in ask(client, report)] == ["size", "size"]


@pytest.mark.parametrize("params", [None, {}, {"textDocument": {"uri": "file:///no"}}])
def test_a_bad_request_gets_nothing(client, params):
    client.initialize(options=NO_MODEL)
    assert client.request("textDocument/copilotInlineEdit", params) == {"edits": []}


def test_it_can_be_turned_off(client, tmp_path):
    uri = renamed(client, tmp_path)
    assert ask(client, uri)
    client.configure({"next_edit": {"enabled": False}})
    assert any(not ask(client, uri) for _ in range(2000))


def test_a_switch_of_branch_is_not_an_edit(client, tmp_path):
    client.initialize(root=tmp_path, options=NO_MODEL)
    (path := tmp_path / "shapes.py").write_text(SHAPES)
    uri = client.open(path, SHAPES)
    assert ask(client, uri) == []
    path.write_text(SHAPES.replace("area", "surface", 1))
    client.edit(uri, 4, 8, "surface")
    assert ask(client, uri) == []
    retype(client, uri, "width", "w")
    assert [edit["text"] for edit in ask(client, uri)] == ["w"]


@pytest.mark.parametrize("editor", ["helix", "emacs"])
def test_plain_lsp_gets_a_hint_with_a_quick_fix(client, tmp_path, editor):
    uri = renamed(client, tmp_path, editor)
    [hint] = client.wait_until(lambda: hints(client))
    assert (hint["message"], hint["severity"], hint["source"]) == ("area → size", 4, "lsp-llm")
    at = client.texts[uri].index("area")
    fix, dismissal = client.code_actions(uri, at, at, diagnostics=[hint], triggerKind=2)
    assert (fix["kind"], fix["isPreferred"], fix["diagnostics"]) == ("quickfix", True, [hint])
    assert dismissal["command"]["command"] == "lsp-llm.dismissEdit"
    client.apply_edit(fix)
    client.wait_until(lambda: hints(client) not in ([], [hint]))
    client.command("lsp-llm.nextEdit")
    client.wait_until(lambda: "area" not in client.texts[uri])
    assert hints(client) == []
    client.command("lsp-llm.nextEdit")
    client.wait_for_message("no next edit")


def test_the_command_shows_another_file_and_spares_changed_text(client, tmp_path):
    (path := tmp_path / "report.py").write_text(REPORT)
    client.answers["window/showDocument"] = lambda params: {
        "success": bool(client.open(params["uri"], path.read_text()))
    }
    uri = renamed(client, tmp_path, "helix", "def area(): ...\n")
    [hint] = client.wait_until(lambda: hints(client))
    assert (hint["message"], hint["range"]["start"]["line"]) == ("area → size in report.py", 0)
    path.write_text(f"# A heading\n{REPORT}")
    client.command("lsp-llm.nextEdit")
    client.wait_for_message("Not applied")
    client.edit(uri, 0, 0, "\n")
    client.wait_until(lambda: hints(client))
    client.command("lsp-llm.nextEdit")
    client.wait_until(lambda: "import size" in client.texts[path.as_uri()])


def test_a_loaded_model_writes_the_new_argument(client, tmp_path, monkeypatch):
    without_proxies(monkeypatch)
    with serving(Service()) as service:
        service.pieces = ['"cm"', "))"]
        model = {"provider": "openai", "endpoint": service.url}
        client.initialize(options={"completion": {"model": "team"}, "models": {"team": model}})
        uri = client.open(tmp_path / "shapes.py", SHAPES)
        client.inline(uri)
        retype(client, uri, "):", ", unit):")
        assert ask(client, uri)[0]["text"] == ', "cm"'
        assert "+def area(width, height, unit):" in service.last.body["prompt"]


def test_a_proposal_that_the_user_keeps_working_past_is_given_up(client, tmp_path):
    uri = renamed(client, tmp_path, text="def area(): ...\n\nx = 1\n\ny = 2\n\narea()\n")
    for old, new in (("1", "one"), ("2", "two")):
        assert [edit["text"] for edit in ask(client, uri)] == ["size"]
        retype(client, uri, old, new)
    assert ask(client, uri) == []


def test_stats_counts_those_shown_and_taken(tmp_path):
    with Client() as client:
        client.initialize(root=tmp_path, options=NO_MODEL, capabilities=PLUGIN)
        uri = client.open(tmp_path / "shapes.py", SHAPES)
        retype(client, uri, "area", "surface")
        take(client, ask(client, uri)[0])
        assert ask(client, uri)
    stats = subprocess.run([COMMAND, "stats"], capture_output=True, text=True, check=True).stdout
    assert "2 next edits shown, 1 taken" in stats
