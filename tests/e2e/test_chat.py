"""Chat and code actions with the real model, in the installed server."""

import ast

import pytest

from tests.support.client import PATIENCE, ResponseError
from tests.support.scripted_chat import Session

FRANCE = [{"role": "user", "content": "What is the capital of France?"}]
LONG = {"messages": FRANCE, "min_tokens": 3000, "max_tokens": 3000, "partialResultToken": "long"}


@pytest.fixture(scope="module")
def session(model_path, tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    looping = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    options = {
        "completion": {"model": str(model_path), "max_lines": 1},
        "chat": {"model": str(model_path), "temperature": 0, "max_tokens": 80},
        "models": {
            "looping": {"source": str(model_path), "chat_template": looping, "n_ctx": 64},
            "short": {"source": str(model_path), "chat_template": "plain", "n_ctx": 64},
        },
    }
    with pytest.MonkeyPatch.context() as patch:
        for kind in ("CONFIG", "DATA", "STATE"):
            patch.setenv(f"XDG_{kind}_HOME", str(tmp_path_factory.mktemp("home")))
        with Session(root, options=options) as session:
            yield session


def streamed(session, token):
    reports = session.params_of("$/progress")
    return "".join(each["value"]["text"] for each in reports if each["token"] == token)


def completes(session):
    uri = session.open(session.root / "count.py", "numbers = [1, 2, 3, 4, 5, 6,")
    items = session.inline(uri)
    session.close_document(uri)
    return "7" in items[0]["insertText"]


def test_turns_stream_and_a_completion_between_them_costs_no_cache(session):
    request = {"messages": FRANCE, "max_tokens": 8, "partialResultToken": "first"}
    first = session.request("lsp-llm/generate", request)
    assert "Paris" in first["text"] == streamed(session, "first")
    assert completes(session)
    more = [{"role": "assistant", "content": first["text"]}, {"role": "user", "content": "Italy?"}]
    second = session.command("lsp-llm.chat", {"messages": FRANCE + more, "max_tokens": 1})
    assert second["usage"]["cached_tokens"] >= first["usage"]["prompt_tokens"] + 7


def test_a_final_assistant_message_is_continued(session):
    begun = {"role": "assistant", "content": "The capital of France is"}
    answer = session.command("lsp-llm.chat", {"messages": [*FRANCE, begun], "max_tokens": 1})
    assert answer["text"] == " Paris"


def test_completion_goes_on_during_a_chat_and_stop_ends_it(session):
    chat = session.send("lsp-llm/generate", LONG)
    session.wait_until(lambda: streamed(session, "long"))
    assert completes(session)
    assert session.command("lsp-llm.stop") == {"stopped": 1}
    with pytest.raises(ResponseError, match="-32800"):
        chat.result(PATIENCE)


def test_a_looping_template_costs_only_its_request(session):
    chat = session.send("lsp-llm/generate", {"messages": FRANCE, "model": "looping"})
    assert completes(session)
    with pytest.raises(ResponseError, match="chat template failed"):
        chat.result(PATIENCE)
    assert session.request("lsp-llm/generate", {"messages": FRANCE, "max_tokens": 1})["text"]


def test_the_user_is_told_of_dropped_turns(session):
    messages = [*FRANCE, {"role": "assistant", "content": "Paris."}] * 5 + FRANCE
    answer = session.request("lsp-llm/generate", {"messages": messages, "model": "short"})
    assert "Paris" in answer["text"]
    assert "User:" not in answer["text"]
    assert f"{answer['dropped_messages']} oldest" in session.wait_for_message("outgrown")


def test_a_chat_document_with_a_file(session):
    (session.root / "pet.txt").write_text("The dog is named Biscuit.")
    uri = session.command("lsp-llm.chat")["uri"]
    session.wait_until(lambda: uri in session.chats)
    session.type(uri, "## User\n\n", "What is the name of the dog in @pet.txt?")
    session.start("Send", uri)
    session.finish()
    assert "Biscuit" in session.texts[uri].partition("## Assistant")[2]
    assert session.texts[uri].endswith("\n\n## User\n\n")


def test_document_inserts_a_docstring(session):
    code = "def add(a, b):\n    return a + b\n"
    uri = session.open(session.root / "add.py", code)
    session.start("Document", uri)
    session.wait_until(lambda: session.texts[uri] != code)
    [function] = ast.parse(session.texts[uri]).body
    assert ast.get_docstring(function)
    assert [ast.unparse(line) for line in function.body[1:]] == ["return a + b"]


@pytest.mark.parametrize(
    ("argument", "error"),
    [
        ({"messages": []}, "no user message"),
        ({"messages": [{"role": "tool", "content": ""}]}, "messages.0.role"),
        ({"messages": FRANCE, "uri": "file:///a"}, "either messages or uri"),
        ({"messages": FRANCE, "quotes": "git:/project/.env?HEAD"}, ".env is excluded"),
        ({"uri": "file:///closed.md"}, "not open"),
    ],
)
def test_a_bad_argument_is_explained(session, argument, error):
    with pytest.raises(ResponseError, match=error):
        session.command("lsp-llm.chat", argument)
