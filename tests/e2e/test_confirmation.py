"""The question about an editor's settings, over LSP and in the terminal."""

import json
import subprocess

import pytest

from harness.service import CountingService, serving, without_proxies
from lsp_llm.config import paths
from tests.support.client import COMMAND, Client, ResponseError, frame

ASK = "window/showMessageRequest"


class AskedClient(Client):
    """Leaves each question open, as a user who goes on typing does."""

    def _answer(self, request):
        if request["method"] != ASK:
            super()._answer(request)

    def questions(self):
        return [each for each in self.received if each.get("method") == ASK]

    def pick(self, question, title):
        result = title and {"title": title}
        self.write(frame({"jsonrpc": "2.0", "id": question["id"], "result": result}))


@pytest.fixture
def service(monkeypatch):
    without_proxies(monkeypatch)
    monkeypatch.setenv("MY_KEY", "s3cret")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with serving(CountingService()) as counting:
        yield counting


def theirs(service, **more):
    model = {"provider": "llama-server", "endpoint": service.url, "api_key_env": "MY_KEY"}
    return {"models": {"theirs": model | more}, "completion": {"model": "theirs"}}


def suggested(client, tmp_path):
    return [item["insertText"] for item in client.inline(client.open(tmp_path / "a.py", "x = "))]


def model_once_settled(client, name):
    client.wait_until(lambda: client.params_of("lsp-llm/status")[-1]["model"] == name)


def in_terminal(*arguments, typed=""):
    command = [COMMAND, "trust", *arguments]
    return subprocess.run(command, input=typed, capture_output=True, text=True, check=True).stdout


def test_nothing_is_sent_until_the_user_answers_in_the_editor(service, tmp_path):
    with AskedClient() as client:
        client.initialize("emacs", root=tmp_path, settings=theirs(service), vouches=False)
        [question] = client.wait_until(client.questions)
        assert f'"{service.url}" with the value of $MY_KEY' in question["params"]["message"]
        client.configure(theirs(service))
        assert suggested(client, tmp_path) == []
        with pytest.raises(ResponseError, match="lsp-llm trust"):
            client.request("lsp-llm/generate", {"prompt": "x"})
        assert "lsp-llm trust" in client.command("lsp-llm.status")["message"]
        assert (service.connections, client.questions()) == (0, [question])
        assert not client.params_of("window/workDoneProgress/create")

        client.pick(question, "Trust")
        model_once_settled(client, "theirs")
        assert suggested(client, tmp_path) == ["a + b"]
        assert service.last.headers["authorization"] == "Bearer s3cret"

    with AskedClient() as client:
        client.initialize("emacs", root=tmp_path, settings=theirs(service), vouches=False)
        assert (suggested(client, tmp_path), client.questions()) == (["a + b"], [])
        client.configure(theirs(service, api_key_env="HOME"))
        [question] = client.wait_until(client.questions)
        client.pick(question, None)
        assert suggested(client, tmp_path) == []
        client.configure(theirs(service, api_key_env="PATH"))
        client.pick(client.wait_until(lambda: client.questions()[1:])[0], "Ignore them")
        model_once_settled(client, "auto")
    listed = in_terminal("--list")
    assert ("Trusted" in listed, "Ignored" in listed, "$HOME" in listed) == (True, True, False)


def test_an_editor_that_cannot_ask_points_to_the_terminal(service, tmp_path):
    assert "No settings wait" in in_terminal()
    with Client() as client:
        client.initialize("helix", root=tmp_path, options=theirs(service), vouches=False)
        assert service.url in client.wait_for_message("Run `lsp-llm trust` to confirm")
        assert (suggested(client, tmp_path), service.connections) == ([], 0)
        shown = in_terminal(typed="y\n")
        assert all(part in shown for part in (str(tmp_path), service.url, "$MY_KEY"))
        assert suggested(client, tmp_path) == ["a + b"]
        in_terminal("--all", typed="n\n")
        assert client.command("lsp-llm.status")["model"] == "auto"


def test_an_answer_that_cannot_be_kept_holds_for_this_session(service, tmp_path):
    paths.state_dir().mkdir(parents=True)
    (paths.state_dir() / "trust").touch()
    with AskedClient() as client:
        client.initialize("emacs", root=tmp_path, settings=theirs(service), vouches=False)
        client.pick(client.wait_until(client.questions)[0], "Trust")
        model_once_settled(client, "theirs")
        assert client.wait_for_message("Cannot write")


def test_a_helix_file_in_the_workspace_chooses_no_flag_and_no_variable(service, tmp_path):
    (tmp_path / ".helix").mkdir()
    (tmp_path / "src").mkdir()
    (config := tmp_path / "theirs.json").write_text(json.dumps(theirs(service)))
    (tmp_path / ".helix/languages.toml").write_text(
        f"language-server.any.args = ['--config', '{config}']"
    )
    with Client("--config", config, cwd=tmp_path / "src") as client:
        client.initialize("helix", root=tmp_path / "src", vouches=False)
        assert client.wait_for_message("to confirm")
        assert (suggested(client, tmp_path), service.connections) == ([], 0)

    (tmp_path / ".helix/languages.toml").write_text("language-server.any.environment.MY_KEY = 'x'")
    with Client(cwd=tmp_path, env={"MY_KEY": "x"}) as client:
        client.initialize("helix", root=tmp_path, options=theirs(service))
        assert client.wait_for_message("a workspace may not set MY_KEY")
        assert suggested(client, tmp_path) == []
        assert client.wait_for_message("MY_KEY holds no usable key")
