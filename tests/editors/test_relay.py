"""The relay in the terminal editors. Mostly, a scripted server asks in lsp-llm's place."""

import contextlib

import pytest

from harness.editors.drivers import Emacs, Neovim, OldNeovim
from harness.editors.terminal import PATIENCE
from tests.editors.checkers import (
    PROGRAMS,
    PYTHON,
    RETYPED,
    TYPESCRIPT,
    Asker,
    check_facts,
    launch_beside,
)
from tests.editors.scripted_server import SILENCE, ScriptedServer, span
from tests.editors.steps import saved


def asker_for(kind, server):
    """As lsp-llm does, it takes the editor's first encoding, and offers items and actions."""
    server.capabilities |= {
        "positionEncoding": "utf-16" if kind is Emacs else "utf-8",
        "completionProvider": {"resolveProvider": False},
        "codeActionProvider": True,
    }
    return Asker(server)


@pytest.fixture
def other(tmp_path):
    """A language server that does as the test says."""
    with contextlib.closing(ScriptedServer(tmp_path / "other")) as scripted:
        scripted.capabilities = {
            "textDocumentSync": 2,
            "hoverProvider": True,
            "codeActionProvider": {"resolveProvider": True},
        }
        yield scripted


@pytest.mark.parametrize("sample", [PYTHON, TYPESCRIPT], ids=lambda sample: sample.language)
@pytest.mark.parametrize("kind", [Neovim, OldNeovim, Emacs])
def test_a_real_checker_answers(kind, sample, launch, project, server):
    asker, (shop, till) = asker_for(kind, server), sample.write(project)
    checker = [PROGRAMS / sample.checker, "--stdio"]
    editor = launch_beside(launch, kind, till, checker, sample, server.program)
    if kind is Neovim:  # As both start, it can keep pyright's empty answer to a cancelled pull.
        editor.until(lambda: asker.reports(till))
        editor.command("call setline(2, '')")
        editor.until(lambda: asker.reports(till)[-1].get("version") != 0)
    check_facts(asker, editor.until, shop, till)
    [initialize] = server.received("initialize")
    assert initialize["capabilities"]["experimental"]["lsp-llm"]["relay"] is True
    if sample is PYTHON:  # The other server answers only for open files.
        assert asker.places("definition", shop, "Basket")[0][1]["start"]["line"] == 0

    editor.insert_at_end()
    editor.press(*["Left"] * (3 if sample is TYPESCRIPT else 2), "a")
    editor.until(lambda: asker.errors(till) == [])
    version = server.received("textDocument/didChange")[-1]["textDocument"]["version"]
    assert asker.reports(till)[-1].get("version") == (version if sample is PYTHON else None)


@pytest.mark.parametrize("kind", [Neovim, OldNeovim, Emacs])
def test_a_server_that_never_answers_costs_nothing(kind, launch, project, server, other):
    asker, (_, till) = asker_for(kind, server), PYTHON.write(project)
    other.answers["textDocument/hover"] = lambda _: SILENCE
    editor = launch_beside(launch, kind, till, [other.program], PYTHON, server.program)
    editor.until(lambda: all(each.received("textDocument/didOpen") for each in (server, other)))

    place = {"textDocument": {"uri": till.as_uri()}, "position": {"line": 2, "character": 1}}
    hover = {"method": "textDocument/hover", "params": place}
    reply = server.start_request("lsp-llm/relay", hover)
    editor.until(lambda: place in other.received("textDocument/hover"))
    assert asker.at("definition", till, "basket") is None
    assert asker.relay("textDocument/codeAction", {"nonsense": True}) is None
    editor.insert_at_end()
    editor.type(" # typed")
    editor.see(r"totl\) # typed")

    [asked] = (each for each in other.messages if each.get("params") == place)
    server.notify("$/cancelRequest", {"id": reply.id})
    assert reply.result(PATIENCE)["result"] is None
    editor.until(lambda: {"id": asked["id"]} in other.received("$/cancelRequest"))
    assert "rror" not in editor.screen()


@pytest.mark.parametrize("kind", [Neovim, OldNeovim, Emacs])
def test_a_server_gets_its_own_data_back(kind, launch, project, server, other):
    asker, (_, till) = asker_for(kind, server), PYTHON.write(project)
    editor = launch_beside(launch, kind, till, [other.program], PYTHON, server.program)
    editor.until(lambda: all(each.received("textDocument/didOpen") for each in (server, other)))
    [opened] = other.received("textDocument/didOpen")
    uri, theirs = opened["textDocument"]["uri"], Asker(server)
    theirs.encoding = "utf-16"
    place, data = theirs.range_of(till, "totl"), {"line": 2, "character": 30}

    hint = {"range": span((0, 0), (0, 1)), "message": "Ours", "severity": 4, "source": "lsp-llm"}
    server.notify("textDocument/publishDiagnostics", {"uri": uri, "diagnostics": [hint]})
    error = {"range": place, "message": "No", "severity": 1, "source": "s", "code": 7, "data": data}
    other.notify("textDocument/publishDiagnostics", {"uri": uri, "diagnostics": [error]})
    editor.until(lambda: asker.errors(till))
    ours = asker.range_of(till, "totl")
    assert asker.reports(till)[-1] == {"uri": uri, "diagnostics": [error | {"range": ours}]}

    def fix(place):
        return {"changes": {uri: [{"range": place, "newText": "total"}]}}

    other.answers["textDocument/codeAction"] = lambda _: [{"title": "Fix", "data": data}]
    other.answers["codeAction/resolve"] = lambda action: action | {"edit": fix(place)}
    context = {"diagnostics": [{"range": ours, "message": "No"}]}
    params = {"textDocument": {"uri": uri}, "range": ours, "context": context}
    [action] = asker.relay("textDocument/codeAction", params)
    assert asker.relay("codeAction/resolve", action)["edit"] == fix(ours)
    assert other.received("textDocument/codeAction") == [
        params | {"range": place, "context": {"diagnostics": [error]}}
    ]
    assert other.received("codeAction/resolve") == [{"title": "Fix", "data": data}]


def test_neovim_passes_on_no_answer_to_a_pull_that_it_cancelled(launch, project, server, other):
    asker, (_, till) = asker_for(Neovim, server), PYTHON.write(project)
    other.capabilities["diagnosticProvider"] = {"interFileDependencies": False}
    other.answers["textDocument/diagnostic"] = lambda _: SILENCE
    editor = launch_beside(launch, Neovim, till, [other.program], PYTHON, server.program)
    editor.wait_for_server()

    def pulls():
        return [each for each in other.messages if each["method"] == "textDocument/diagnostic"]

    editor.until(pulls)
    editor.type("x")
    cancelled, current = editor.until(lambda: len(pulls()) > 1 and pulls()[-2:])
    other.reply(cancelled, {"kind": "full", "items": []})
    assert asker.at("hover", till, "basket") is None  # Neovim has now read that reply.
    error = {"range": span((0, 0), (0, 3)), "message": "No", "severity": 1}
    other.reply(current, {"kind": "full", "items": [error]})
    editor.until(lambda: asker.errors(till))
    [change] = server.received("textDocument/didChange")
    assert asker.reports(till) == [change["textDocument"] | {"diagnostics": [error]}]


def test_neovim_sends_what_came_before_lsp_llm_had_started(launch, project, server, other):
    asker, (_, till) = asker_for(Neovim, server), PYTHON.write(project)
    server.answers["initialize"] = lambda _: SILENCE
    editor = launch_beside(launch, Neovim, till, [other.program], PYTHON, server.program)
    editor.until(lambda: other.received("textDocument/didOpen") and server.messages)
    error = {"range": span((0, 0), (0, 4)), "message": "Early", "severity": 1}
    report = {"uri": till.as_uri(), "version": 0, "diagnostics": [error]}
    other.notify("textDocument/publishDiagnostics", report)
    editor.see_diagnostic("Early")

    server.reply(server.messages[0], {"capabilities": server.capabilities})
    assert editor.until(lambda: asker.errors(till)) == [error]
    assert asker.reports(till)[-1]["version"] == 0


def test_neovim_and_lsp_llm_lead_to_the_error_that_an_edit_caused(launch, project, service):
    service.pieces, path = [], project / "a.py"
    path.write_text(RETYPED["python"] + "unknown\n")
    editor = launch_beside(launch, Neovim, path, [PROGRAMS / PYTHON.checker, "--stdio"], PYTHON)
    editor.wait_for_server()
    editor.see("E:1", lambda: editor.command("call setline(3, 'unknown')"))
    editor.type("gg/list\rcwset")
    editor.see(r"\[Tab: go to line 2 · Cannot access attribute \"append\"")
    editor.press("Tab")
    editor.type("no_")
    assert "items.no_append" in saved(editor, path, lambda text: "no_" in text)


def test_emacs_and_lsp_llm_give_the_model_the_type_before_a_dot(launch, project, service):
    path = project / "a.py"
    path.write_text('def f(items: list):\n    print("😀", unknown, items)\n')
    service.pieces = []
    editor = launch_beside(launch, Emacs, path, [PROGRAMS / PYTHON.checker, "--stdio"], PYTHON)
    editor.see(r"Flymake\[1 ")
    editor.press("M->", "C-b", "C-b")
    editor.type(".app")

    def has_the_type():
        return any("items: list[Unknown]" in str(each.body) for each in service.requests)

    editor.until(has_the_type, lambda: editor.press("BSpace", "p"))
