"""The server beside another language server, whose answers a test writes down.

`tests/editors/test_relay.py` does the same beside real ones.
"""

import json
import re
import threading

import pytest

from harness.service import Service, serving, without_proxies
from tests.e2e.test_next_edit import NO_MODEL, ask, retype, take
from tests.support.client import AUTOMATIC, Client, frame, offset_of

CAPABILITIES = {"experimental": {"lsp-llm": {"nextEdit": True, "relay": True}}}
STORE = """\
class Store:
    def get(self, key, fallback):
        return key


def run(store, env):
    env.get("HOME", "/")
    store.get("a", 1)
"""
CART = "def checkout(cart):\n    cart.add(item)\n    return cart."


class Editor(Client):
    """`other` has a function of the parameters for each method that the other server answers."""

    def start(self, root, options=NO_MODEL, **other):
        self.other, self.root = other, root
        self.answers["lsp-llm/relay"] = self.relay
        self.initialize(root=root, options=options, capabilities=CAPABILITIES)

    def relay(self, request):
        answer = self.other.get(request["method"].rpartition("/")[2])
        return answer(request["params"]) if callable(answer) else answer

    def range_of(self, uri, part, occurrence=0):
        found = list(re.finditer(re.escape(part), self.texts[uri]))[occurrence]
        start, end = (self.at(uri, at)["position"] for at in found.span())
        return {"start": start, "end": end}

    def report(self, uri, *errors, **fields):
        """Each error is the text that it is on, and its message."""
        diagnostics = [
            {"range": self.range_of(uri, part), "message": message, "severity": 1}
            for part, message in errors
        ]
        self.notify("lsp-llm/diagnostics", {"uri": uri, "diagnostics": diagnostics} | fields)

    def line_of(self, params):
        return self.texts[params["textDocument"]["uri"]].split("\n")[params["position"]["line"]]


@pytest.fixture
def editor():
    with Editor() as editor:
        yield editor


@pytest.fixture
def service(monkeypatch):
    without_proxies(monkeypatch)
    with serving(Service()) as service:
        model = {"provider": "openai", "endpoint": service.url, "debounce_ms": 0}
        service.options = {"completion": {"model": "team"}, "models": {"team": model}}
        yield service


def members(*names, **fields):
    return {"isIncomplete": False, "items": [{"label": n, "kind": 2} for n in names]} | fields


def test_a_call_is_changed_only_if_it_resolves_to_the_definition(editor, tmp_path):
    def definition(params):
        if "store." in editor.line_of(params):
            return [{"uri": uri, "range": editor.range_of(uri, "get")}]
        return {"uri": (tmp_path / "os.py").as_uri(), "range": editor.range_of(uri, "get")}

    editor.start(tmp_path, definition=definition)
    uri = editor.open(tmp_path / "a.py", STORE)
    retype(editor, uri, ", fallback", "")
    editor.report(uri)
    [edit] = ask(editor, uri)
    take(editor, edit)
    editor.report(uri)
    assert editor.texts[uri].endswith('env.get("HOME", "/")\n    store.get("a")\n')
    assert ask(editor, uri) == []


def test_after_a_rename_a_mention_that_still_resolves_is_something_else(editor, tmp_path):
    def definition(params):
        elsewhere = {"uri": (tmp_path / "os.py").as_uri(), "range": editor.range_of(uri, "Store")}
        return [] if "store." in editor.line_of(params) else [elsewhere]

    editor.start(
        tmp_path,
        definition=definition,
        typeDefinition=lambda _: [{"uri": uri, "range": editor.range_of(uri, "Store")}],
    )
    uri = editor.open(tmp_path / "a.py", STORE)
    retype(editor, uri, "get", "fetch")
    [edit] = ask(editor, uri)
    assert (edit["range"], edit["text"]) == (editor.range_of(uri, "get", 1), "fetch")


def test_tab_leads_through_the_errors_that_an_edit_caused_and_no_others(editor, tmp_path):
    editor.start(tmp_path)
    uri = editor.open(tmp_path / "a.py", "def f() -> int: ...\n\nold()\nx = f()\nx.real\n")
    other = editor.open(tmp_path / "b.py", "from a import f\n\nf() + 1\n")
    editor.report(uri, ("old", "Unknown name"))
    editor.report(other)
    retype(editor, uri, "int", "str")
    editor.report(other, ("f() + 1", "Cannot add"))
    editor.report(uri, ("old", "Unknown name"), ("real", "No member real\nin str"))
    editor.wait_until(lambda: editor.params_of("lsp-llm/nextEditReady"))

    visited = []
    while edits := ask(editor, uri):
        [jump] = edits
        assert jump["text"] == "" and jump["range"]["start"] == jump["range"]["end"]
        visited.append((jump["textDocument"]["uri"], jump["range"]["start"], jump["message"]))
        editor.command(jump["command"]["command"], *jump["command"]["arguments"])
    assert visited == [
        (uri, {"line": 4, "character": 2}, "No member real"),
        (other, {"line": 2, "character": 0}, "Cannot add"),
    ]


def test_errors_that_came_before_an_edit_are_not_laid_to_it(editor, tmp_path):
    editor.start(tmp_path)
    first = editor.open(tmp_path / "a.py", "x = 1\n")
    retype(editor, first, "1", "2")
    uri = editor.open(tmp_path / "b.py", "def f() -> int: ...\n\nf(old)\nf().real\nprint(new)\n")
    editor.report(uri, ("old", "Unknown name"))
    assert ask(editor, uri) == []
    retype(editor, uri, "int", "str")
    editor.report(uri, ("old", "Unknown name"), ("real", "No member"), ("new", "Unknown name"))
    assert [each["message"] for each in ask(editor, uri)] == ["No member"]


def test_a_client_without_our_plugin_gets_no_jump(editor, tmp_path):
    editor.answers["lsp-llm/relay"] = lambda _: None
    capabilities = {"experimental": {"lsp-llm": {"relay": True}}}
    editor.initialize(root=tmp_path, options=NO_MODEL, capabilities=capabilities)
    uri = editor.open(tmp_path / "a.py", "def f() -> int: ...\n\nf().real\n")
    editor.report(uri)
    retype(editor, uri, "int", "str")
    editor.report(uri, ("real", "No member"))
    assert ask(editor, uri) == []


def test_an_error_comes_with_the_quick_fix_that_repairs_it(editor, tmp_path):
    def fixes(params):
        def fix(title, place, text):
            edit = {"changes": {uri: [{"range": place, "newText": text}]}}
            return {"title": title, "kind": "quickfix", "edit": edit}

        assert params["context"]["diagnostics"][0]["message"] == "No member size"
        line = {"line": 1, "character": 0}
        return [
            fix("Ignore", {"start": line, "end": line}, "// @ts-ignore\n"),
            fix("Not now", editor.range_of(uri, "size"), "push") | {"disabled": {"reason": "No"}},
            {"title": "Restart", "command": "restart"},
            fix("Change spelling", editor.range_of(uri, "size"), "length"),
        ]

    editor.start(tmp_path, codeAction=fixes)
    uri = editor.open(tmp_path / "a.ts", "let a: Set<T>;\ng(a.size);\n", "typescript")
    editor.report(uri)
    retype(editor, uri, "Set", "Array")
    editor.report(uri, ("size", "No member size"))
    [edit] = ask(editor, uri)
    assert (edit["old"], edit["text"], edit["message"]) == ("size", "length", "No member size")
    assert "codeAction/resolve" not in [e["method"] for e in editor.params_of("lsp-llm/relay")]


def test_a_new_argument_that_nothing_gives_is_a_selected_placeholder(editor, tmp_path):
    editor.start(tmp_path)
    uri = editor.open(tmp_path / "a.py", 'def f(a): ...\n\nprint("é😀", f(1))\n')
    retype(editor, uri, "a)", "a, tax: float)")
    [edit] = ask(editor, uri)
    take(editor, edit)
    text, ends = editor.texts[uri], edit["selection"].values()
    start, end = sorted(offset_of(text, each, editor.encoding) for each in ends)
    assert (text[start - 5 : start], text[start:end]) == ("f(1, ", "0")


def test_a_local_model_names_only_members_that_exist(editor, tmp_path, model_path):
    options = {"completion": {"model": str(model_path), "confidence": 0}}
    editor.start(tmp_path, options, completion=members("zq_grand_total", "zq_wipe"))
    uri = editor.open(tmp_path / "a.py", CART)
    for typed, names in (("", ("zq_grand_total", "zq_wipe")), ("zq_w", ("ipe",))):
        editor.edit(uri, len(CART), len(CART), typed)
        [item] = editor.inline(uri)
        assert re.match(r"\w*", item["insertText"])[0] in names
    asked = [each["method"] for each in editor.params_of("lsp-llm/relay")]
    assert asked.count("textDocument/completion") == 1


@pytest.mark.parametrize(
    ("listed", "suggested"),
    [
        (members("total", "add"), []),
        (members("price", "add"), ["price()"]),
        (members("total", "__doc__", isIncomplete=True), []),
        (members("total", isIncomplete=True), ["price()"]),
        (members(), ["price()"]),
        ([{"label": "total", "kind": 1}], ["price()"]),
        (members(*(f"name{n}" for n in range(5000))), ["price()"]),
        *((junk, ["price()"]) for junk in (None, 7, "x", {"items": [3]}, [{"label": None}])),
    ],
    ids=lambda value: json.dumps(value)[:40],
)
def test_a_remote_model_is_vetoed_by_a_whole_list_only(
    editor, tmp_path, service, listed, suggested
):
    service.pieces = ["price", "()"]
    editor.start(tmp_path, service.options, completion=listed, hover=listed, definition=listed)
    uri = editor.open(tmp_path / "a.py", CART)
    assert [item["insertText"] for item in editor.inline(uri)] == suggested


def test_a_member_that_an_assignment_creates_is_not_vetoed(editor, tmp_path, service):
    editor.start(tmp_path, service.options, completion=members("total"))
    uri = editor.open(tmp_path / "a.py", "class A:\n    def __init__(self, n):\n        self.")
    service.pieces = ["n", " = n"]
    assert [item["insertText"] for item in editor.inline(uri)] == ["n = n"]


@pytest.mark.parametrize(("home", "is_sent"), [("shop.py", True), ("customers/vip.py", False)])
def test_the_type_and_the_signature_are_in_the_prompt_unless_their_file_is_excluded(
    editor, tmp_path, service, home, is_sent
):
    start = {"line": 0, "character": 0}
    editor.start(
        tmp_path,
        service.options | {"context": {"exclude": ["customers/"]}},
        hover={
            "contents": {"kind": "markdown", "value": "```py\ncart: Basket['HUNTER2']\n```\nDoc"}
        },
        signatureHelp={"signatures": [{"label": "(amount: Money) -> None"}]},
        definition=[{"uri": (tmp_path / home).as_uri(), "range": {"start": start, "end": start}}],
    )
    editor.inline(editor.open(tmp_path / "a.py", "def f(cart):\n    charge(cart."))
    notes = "# cart: Basket['']\n# charge(amount: Money) -> None\ndef f(cart):\n    charge("
    prompt = service.last.body["prompt"]
    assert (notes in prompt, "Basket" in prompt, "Money" in prompt) == (is_sent,) * 3


def test_a_server_that_never_answers_holds_up_nothing(tmp_path, service):
    class Silent(Editor):
        def _answer(self, request):
            if request["method"] != "lsp-llm/relay":
                super()._answer(request)

    with Silent() as editor:
        service.pieces = ["total", "()"]
        editor.start(tmp_path, service.options)
        uri = editor.open(tmp_path / "a.py", CART)
        assert [item["insertText"] for item in editor.inline(uri)] == ["total()"]
        uri = editor.open(tmp_path / "b.py", "def area(): ...\n\narea()\nx.area()\n")
        retype(editor, uri, "area", "size")
        assert [edit["text"] for edit in ask(editor, uri)] == ["size"]
        cancelled = editor.wait_until(lambda: editor.params_of("$/cancelRequest"))[0]["id"]
        editor.write(frame({"jsonrpc": "2.0", "id": cancelled, "result": members("late")}))
        assert editor.command("lsp-llm.status")["enabled"]


def test_a_list_that_comes_after_the_reply_is_announced(tmp_path, model_path):
    replied = threading.Event()

    class Slow(Editor):
        def _answer(self, request):
            def later():
                assert request["method"] != "lsp-llm/relay" or replied.wait(60)
                Editor._answer(self, request)

            threading.Thread(target=later).start()

    capabilities = {"experimental": {"lsp-llm": {"relay": True, "suggestionReady": True}}}
    with Slow() as editor:
        editor.answers["lsp-llm/relay"] = lambda _: members("zq_total")
        options = {"completion": {"model": str(model_path), "confidence": 0}}
        editor.initialize(root=tmp_path, options=options, capabilities=capabilities)
        editor.request("lsp-llm/generate", {"prompt": "import", "max_tokens": 1})
        uri = editor.open(tmp_path / "a.py", CART)
        editor.inline(uri, kind=AUTOMATIC)
        replied.set()
        editor.wait_until(lambda: editor.params_of("lsp-llm/suggestionReady"))
        assert editor.inline(uri, kind=AUTOMATIC)[0]["insertText"].startswith("zq_total")
