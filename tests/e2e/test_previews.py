"""What the plugins' own views are built on: previews, chat with the project, and saved chats."""

import pytest

from tests.support.client import PATIENCE, ResponseError, offset_of
from tests.support.scripted_chat import PAUSE, Session

CODE = "import os\n\n\nclass A:\n    def f(self, a):\n        return '😀' + a\n"
CODE += "\n\ndef g():\n    pass\n"
RENAMED = "def f(self, b):\n    return '😀' + b"
DOCSTRING = '    """Use:\n\n    ```\n    g()\n    ```\n    """\n'
CHANGED = "the code changed meanwhile"
IN_METHOD = CODE.index("return")
PROJECT = {
    "src/attr/validators.py": "import re\n\n\ndef matches_re():\n    return 7\n",
    "src/attr/util.py": "def run():\n    return 1\n",
    "tests/util.py": "def run():\n    return 2\n",
    ".env": "A=hidden\n",
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    for name, text in PROJECT.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        for kind in ("CONFIG", "DATA", "STATE"):
            patch.setenv(f"XDG_{kind}_HOME", str(tmp_path_factory.mktemp("home")))
        script = tmp_path_factory.mktemp("script") / "script.json"
        with Session(root, "vscode", script=script, declares={"proposals": True}) as session:
            yield session


@pytest.fixture
def session(shared):
    shared.received.clear()
    yield shared
    assert shared.params_of("workspace/applyEdit") == []
    for uri in list(shared.texts):
        shared.close_document(uri)


def start(session, text=CODE, at=IN_METHOD, **argument):
    uri = session.open(session.root / "a.py", text)
    cursor = session.at(uri, at)["position"]
    place = {"uri": uri, "range": {"start": cursor, "end": cursor}}
    arguments = [{**place, "preview": True, "partialResultToken": "draft", **argument}]
    command = {"command": "lsp-llm.action", "arguments": arguments}
    return uri, session.send("workspace/executeCommand", command)


def streamed(session):
    return [each["value"] for each in session.params_of("$/progress") if each["token"] == "draft"]


def edited(session, text, edits):
    for edit in reversed(edits):
        start, end = (offset_of(text, edit["range"][e], session.encoding) for e in ("start", "end"))
        text = text[:start] + edit["newText"] + text[end:]
    return text


def kept(session, reply):
    """The document's text after the preview is kept."""
    result = reply.result(PATIENCE)
    assert result["objection"] is None
    text = session.texts.get(result["uri"], "")
    whole = [{"range": result["range"], "newText": result["text"]}]
    assert edited(session, text, result["edits"]) == edited(session, text, whole)
    assert drawn(text, result["hunks"]) == edited(session, text, whole).splitlines()
    return edited(session, text, whole)


def drawn(text, hunks):
    lines = text.splitlines()
    for hunk in reversed(hunks):
        lines[hunk["line"] : hunk["line"] + hunk["removed"]] = hunk["added"]
    return lines


def told(session, uri, proposal):
    """The notification for the document's current version."""

    def found():
        news = session.params_of("lsp-llm/proposal")
        return [
            e for e in news if (e["id"], e["version"]) == (proposal["id"], session.versions[uri])
        ]

    return session.wait_until(found)[-1]


def refined(session, proposal, instruction):
    argument = {"refine": {"id": proposal["id"]}, "instruction": instruction, "preview": True}
    return session.send(
        "workspace/executeCommand", {"command": "lsp-llm.action", "arguments": [argument]}
    )


def test_a_preview_streams_and_follows_changes_elsewhere(session):
    session.will_say(f"Sure, here it is:\n```python\n{RENAMED}\n`{PAUSE}``")
    uri, reply = start(session, instruction="Call it b")
    [draft] = session.wait_until(lambda: streamed(session))
    assert draft["text"] == "    def f(self, b):\n        return '😀' + b"
    assert draft["range"]["start"] == {"line": 4, "character": 0}
    session.type(uri, "import os", "\nimport re")
    session.resume()
    assert kept(session, reply) == session.texts[uri].replace(" a", " b")
    assert [edit["newText"] for edit in reply.result()["edits"]] == ["b", "b"]
    assert reply.result()["version"] == 2


def test_a_change_to_the_code_is_an_objection(session):
    session.will_say(f"```\n{RENAMED}{PAUSE}\n```")
    uri, reply = start(session, instruction="Call it b")
    session.wait_until(lambda: streamed(session))
    session.type(uri, "return", " not")
    session.resume()
    result = reply.result(PATIENCE)
    assert (result["objection"], result["edits"], result["hunks"]) == (CHANGED, [], [])


def test_streamed_hunks_spare_the_lines_not_reached_and_follow_typing(session):
    session.will_say(f"```\ndef f(self, a):\n    a = str(a)\n{PAUSE}    return '😀' + a\n```")
    uri, reply = start(session, instruction="Take anything")
    [value] = session.wait_until(lambda: streamed(session))
    hunk = {"line": 5, "removed": 0, "added": ["        a = str(a)"]}
    assert (value["version"], value["hunks"]) == (1, [hunk])
    session.type(uri, "import os", "\nimport re")
    later = session.wait_until(lambda: streamed(session)[1:])[0]
    assert later == value | {"version": 2, "hunks": [hunk | {"line": 6}]}
    session.resume()
    assert reply.result(PATIENCE)["hunks"] == later["hunks"]


def test_a_proposal_follows_typing_goes_stale_and_fits_again_after_an_undo(session):
    uri, reply = start(session, answer=RENAMED)
    proposal = reply.result(PATIENCE)
    session.type(uri, "import os", "\nimport re")
    moved = told(session, uri, proposal)
    assert moved == session.command("lsp-llm.proposal", {"id": proposal["id"]})
    assert edited(session, session.texts[uri], moved["edits"]) == session.texts[uri].replace(
        " a", " b"
    )
    session.type(uri, "return", "!")
    stale = told(session, uri, proposal)
    assert (stale["objection"], stale["edits"], stale["hunks"]) == (CHANGED, [], [])
    at = session.texts[uri].index("!")
    session.edit(uri, at, at + 1, "")
    assert told(session, uri, proposal) == moved | {"version": 4}
    for _ in range(2):
        assert (
            session.command("lsp-llm.proposal", {"id": proposal["id"], "outcome": "kept"}) is None
        )
    with pytest.raises(ResponseError, match="gone"):
        session.command("lsp-llm.proposal", {"id": proposal["id"]})


def test_only_the_newest_proposals_are_followed(session):
    ids = [start(session, answer=RENAMED)[1].result(PATIENCE)["id"] for _ in range(5)]
    assert session.command("lsp-llm.proposal", {"id": ids[1]})["edits"]
    with pytest.raises(ResponseError, match="gone"):
        session.command("lsp-llm.proposal", {"id": ids[0]})


def test_a_proposal_is_refined_by_its_id_and_withdrawn_when_it_is_the_original_again(session):
    session.will_say(f"```\n{RENAMED}\n```")
    uri, reply = start(session, instruction="Call it b")
    proposal = reply.result(PATIENCE)
    session.type(uri, "import os", "\nimport re")
    session.will_say("```\ndef f(self, b: str):\n    return '😀' + b\n```")
    reply = refined(session, proposal, "Add a type")
    assert kept(session, reply) == session.texts[uri].replace(" a", " b").replace("b)", "b: str)")
    assert RENAMED in session.asked()[0][1]
    session.will_say(f"```\n{RENAMED.replace(' b', ' a')}\n```")
    result = refined(session, reply.result(), "As it was").result(PATIENCE)
    assert (result["objection"], result["edits"], result["hunks"]) == (None, [], [])


def test_an_import_stays_through_a_refinement_and_goes_with_a_withdrawal(session):
    def says(line):
        session.will_say(
            f"```\n{line}def f(self, a):\n    return '😀' + {'re.escape(a)' if line else 'a'}\n```"
        )

    says("import re\n\n")
    proposal = start(session, instruction="Escape it")[1].result(PATIENCE)
    says("@cache\n")
    reply = refined(session, proposal, "Cache it")
    expected = CODE.replace("os\n", "os\nimport re\n").replace("+ a", "+ re.escape(a)")
    assert kept(session, reply) == expected.replace("    def f", "    @cache\n    def f")
    assert "import" not in session.asked()[0][1]
    session.will_say("```\ndef f(self, a):\n    return '😀' + a\n```")
    assert refined(session, reply.result(), "As it was").result(PATIENCE)["edits"] == []


def test_refining_a_stale_proposal_starts_over_with_both_instructions(session):
    session.will_say(f"```\n{RENAMED}\n```")
    uri, reply = start(session, instruction="Call it b")
    proposal = reply.result(PATIENCE)
    session.type(uri, "+ a", " * 2")
    session.will_say(f"```\n{RENAMED} * 2\n```")
    assert kept(session, refined(session, proposal, "Go on")) == session.texts[uri].replace(
        " a", " b"
    )
    assert "+ a * 2" in session.asked()[0][1]
    assert "Call it b\nGo on" in session.asked()[0][1]


@pytest.mark.parametrize("by_command", [False, True])
def test_a_preview_can_be_stopped(session, by_command):
    session.will_say(f"```\ndef{PAUSE}")
    _, reply = start(session, instruction="Call it b")
    session.wait_until(lambda: streamed(session))
    session.command("lsp-llm.stop") if by_command else session.cancel(reply)
    assert reply.exception(PATIENCE).code == -32800


def test_a_refinement_starts_from_the_proposal_and_is_checked_against_the_document(session):
    earlier = {"text": "    def f(self, b):\n        return '😀' + b", "instruction": "Call it b"}
    session.will_say("```\ndef f(self, b: str):\n    return '😀' + b\n```")
    _, reply = start(session, instruction="Add a type", refine=earlier)
    assert kept(session, reply) == CODE.replace(" a", " b").replace("b)", "b: str)")
    assert RENAMED in session.asked()[0][1]
    _, reply = start(session, CODE.replace("+ a", "+ a  # Why."), instruction="x", refine=earlier)
    assert reply.result(PATIENCE)["objection"] == "it drops the comment `Why`"


def test_an_instruction_on_an_empty_line_writes_new_code(session):
    session.will_say("```python\ndef h():\n    return 1\n```")
    _, reply = start(session, "x = 1\n\n", len("x = 1\n"), instruction="h, which returns 1")
    assert kept(session, reply) == "x = 1\ndef h():\n    return 1\n"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (RENAMED, CODE.replace(" a", " b")),
        (f"def g():\n    pass\n    h()\n\n{RENAMED}", CODE.replace(" a", " b") + "    h()\n"),
        ("```python\nimport os\n\ndef g():\n    pass\n    h()\n```", CODE + "    h()\n"),
        (CODE.replace("A:", "A(B):").replace("pass", "pass; h()"), None),
        ("def h():\n    return 1", CODE.replace("os\n", "os\n\ndef h():\n    return 1\n")),
        ("-    pass\n+    pass; h()", CODE.replace("pass", "pass; h()")),
        (f"def g():\n{DOCSTRING}    pass", CODE.replace("    pass", f"{DOCSTRING}    pass")),
        ("import re", CODE.replace("os\n", "os\nimport re\n")),
    ],
    ids=["method", "two", "with an import", "whole file", "new", "diff", "fence", "statement"],
)
def test_an_answer_goes_where_it_belongs(session, answer, expected):
    assert kept(session, start(session, at=0, answer=answer)[1]) == (expected or answer)


def test_an_answer_is_checked_like_any_other(session):
    _, reply = start(session, answer="def g():\n    return (")
    result = reply.result(PATIENCE)
    assert result["objection"] == "it adds syntax errors"
    assert "return (" in edited(session, CODE, result["edits"])


def test_tests_are_previewed_in_a_file_that_is_not_made(session):
    session.will_say("```python\ndef test_g():\n    assert g() is None\n```")
    _, reply = start(session, at=CODE.index("pass"), action="tests")
    assert "def test_g" in kept(session, reply)
    assert (reply.result()["create"], reply.result()["version"]) == (True, None)
    assert reply.result()["uri"].endswith("/test_a.py")
    assert not list(session.root.rglob("test_a.py"))
    uri = session.open(reply.result()["uri"], "\n")  # Neovim's empty buffer.
    opened = told(session, uri, reply.result())
    assert edited(session, "\n", opened["edits"]) == reply.result()["text"]


@pytest.mark.parametrize(("action", "send"), [("explain", True), ("ask", False)])
def test_a_discussion_is_handed_to_the_client(session, action, send):
    result = start(session, action=action)[1].result(PATIENCE)
    assert "```python\ndef f(self, a):" in result["question"]
    assert (result["send"], session.chats) == (send, [])


def test_messages_get_the_project_on_request(session):
    origin = session.at(session.open(session.root / "main.py", "print(1)\n"))
    place = {"uri": origin["textDocument"]["uri"], "position": origin["position"]}
    messages = [{"role": "user", "content": "Is matches_re in @util.py?"}]
    session.will_say("Because it is so. " * 500)
    asked = {"messages": messages, "origin": place, "partialResultToken": "draft"}
    result = session.command("lsp-llm.chat", asked)
    definition = (session.root / "src/attr/validators.py").as_uri()
    assert result["given"] == [
        {"label": "src/attr/validators.py:4", "uri": definition, "line": 3},
        {"label": "main.py:1", "uri": place["uri"], "line": 0},
    ]
    assert streamed(session)[0] == {"given": result["given"]}
    assert result["caveats"] == [
        "@util.py was left out: it could be @tests/util.py, @src/attr/util.py.",
        "The answer was ended, because it kept repeating itself.",
    ]
    assert "return 7" in session.asked()[0][1]
    session.will_say("No.")
    assert "given" not in session.command("lsp-llm.chat", {"messages": messages})
    assert session.asked() == [["user", messages[0]["content"]]]


def test_a_chat_document_is_never_the_open_file(session):
    session.open(session.root / "main.py", "print(1)\n")
    chat = session.open(session.root / "a.chat.md", "## User\n\nHello.\n", "markdown")
    session.will_say("It prints.")
    asked = {"messages": [{"role": "user", "content": "What is this?"}], "origin": {"uri": chat}}
    assert [each["label"] for each in session.command("lsp-llm.chat", asked)["given"]] == [
        "main.py:1"
    ]


def test_an_at_sign_completes_files_and_symbols(session):
    def inserts(query):
        return [each["insert"] for each in session.command("lsp-llm.mentions", {"query": query})]

    assert inserts("valid") == ["@src/attr/validators.py"]
    assert inserts("run") == ["@src/attr/util.py#run", "@tests/util.py#run"]
    assert inserts("env") == []
    uri = session.open(session.root / "a.chat.md", "## User\n\n😀 @mtre", "markdown")
    [item] = session.popup(uri)["items"]
    assert edited(session, session.texts[uri], [item["textEdit"]]).endswith("😀 @matches_re")


def test_chats_are_saved_listed_and_read(session):
    first = [{"role": "user", "content": "```\ncode\n```\nWhat is  `__init__`?\n"}]
    uri = session.command("lsp-llm.saveChat", {"messages": first})["uri"]
    messages = [*first, {"role": "assistant", "content": "## User\r\n```py\nx", "unfinished": True}]
    assert session.command("lsp-llm.saveChat", {"uri": uri, "messages": messages}) == {"uri": uri}
    assert session.command("lsp-llm.readChat", {"uri": uri}) == {"messages": messages}
    [listed] = session.command("lsp-llm.chats")
    assert (listed["uri"], listed["title"]) == (uri, "What is `__init__`?")
    folder = session.root / ".lsp-llm" / "chats"
    (folder / "link.chat.md").symlink_to(session.root / ".env")
    for path in (session.root / "a.chat.md", folder / ".gitignore", folder / "link.chat.md"):
        with pytest.raises(ResponseError, match="not a saved chat"):
            session.command("lsp-llm.saveChat", {"uri": path.as_uri(), "messages": first})
    assert session.command("lsp-llm.chats") == [listed]


def test_the_status_tells_of_a_wrong_path_a_silent_file_and_a_pause(session):
    def silent(name, language):
        uri = session.open(session.root / name, "x", language)
        return session.command("lsp-llm.status", {"uri": uri})["silent"]

    gone = str(session.root / "gone.gguf")
    session.configure({"chat": {"model": gone}, "completion": {"languages": ["python"]}})
    sent = session.wait_until(lambda: session.params_of("lsp-llm/status"))
    assert sent[0]["chat"]["state"] == "error"
    assert f"{gone} does not exist" in sent[0]["chat"]["message"]
    assert silent("a.py", "python") is None
    assert "go, is not in completion.languages" in silent("a.go", "go")
    assert "is excluded" in silent(".env", "python")
    for enabled in (False, False, True):
        assert session.command("lsp-llm.toggle", {"enabled": enabled})["enabled"] is enabled
