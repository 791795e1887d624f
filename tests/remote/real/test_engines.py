import json
import re
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from lsp_llm.engine.protocol import Priority
from lsp_llm.errors import ModelError, RequestError
from tests.remote.real.conftest import KEY
from tests.support.client import Client
from tests.support.holes import NAMES, fill
from tests.support.remote_model import remote_model

HEAD = "def add(a, b):\n    return a + b\n\n\ndef subtract(a, b):\n"


@pytest.fixture(params=["llama-server", "openai", "ollama"])
def remote(request):
    url = request.getfixturevalue("ollama" if request.param == "ollama" else "llama_server")
    settings = {"api_key_env": "TEAM_KEY", "timeout_seconds": 300}
    with remote_model(request.param, url, **settings) as model:
        yield model


def test_a_prediction_comes_with_probabilities(remote):
    guesses = remote.predict(HEAD, "    return a", max_tokens=3)
    assert "".join(guess.text for guess in guesses).startswith(" - b")
    assert 0.2 < guesses[0].probability < 1


def test_a_chat_streams(remote):
    pieces = []
    question = ("user", "What is the capital of France?")
    answer = remote.chat(question, max_tokens=8, on_text=pieces.append)
    assert "Paris" in answer.text
    assert len(pieces) > 1
    assert "".join(pieces) == answer.text
    assert answer.usage.prompt_tokens > 8


@pytest.mark.parametrize("remote", ["llama-server", "ollama"], indirect=True)
def test_half_a_word_is_healed(remote):
    assert remote.complete(HEAD, "    retu", max_tokens=3).startswith("rn a")


def test_half_a_word_is_healed_through_the_openai_api(granite_server):
    with remote_model("openai", granite_server, api_key_env="TEAM_KEY", fim="granite") as remote:
        assert remote.complete(HEAD, "    retu", "\n", max_tokens=3).startswith("rn a")
        assert remote.complete(HEAD, "    return ", "\n", max_tokens=3).startswith("a - b")


@pytest.mark.parametrize("remote", ["llama-server"], indirect=True)
def test_llama_server_continues_an_answer(remote):
    turns = ("user", "What is the capital of France?"), ("assistant", "The capital of France is")
    assert remote.chat(*turns, max_tokens=2).text.strip().startswith("Paris")


@pytest.mark.parametrize("remote", ["llama-server"], indirect=True)
def test_llama_server_is_held_to_an_unlikely_word(remote):
    guesses = remote.predict(HEAD, "    whil", max_tokens=2)
    assert guesses[0].text == "e"
    assert remote.predict(HEAD, '    "é\\', max_tokens=6)


@pytest.mark.parametrize("remote", ["llama-server"], indirect=True)
def test_llama_server_keeps_what_it_has_read(remote):
    remote.predict(HEAD, max_tokens=0, priority=Priority.BACKGROUND)
    assert remote.engine.status.info.n_ctx == 1024
    first, second = (remote.generate(HEAD + end, max_tokens=1) for end in ("#", "# a"))
    assert second.usage.cached_tokens >= first.usage.prompt_tokens - 1
    assert second.finish_reason == "length"
    with pytest.raises(RequestError, match="context"):
        remote.generate("a " * 2000)


def get(url):
    asked = Request(url, headers={"Authorization": f"Bearer {KEY}"})
    with build_opener(ProxyHandler({})).open(asked) as reply:
        return reply.read().decode()


@pytest.mark.parametrize("team_server", [(), ("--kv-unified",)], indirect=True)
def test_a_typist_keeps_to_one_slot_though_requests_are_closed_early(team_server):
    with remote_model("llama-server", team_server, api_key_env="TEAM_KEY") as remote:
        for typed in ("    r", "    re", "    return ", "    return a"):
            assert len(remote.predict(HEAD, typed, max_tokens=60, min_probability=1)) == 1
            remote.predict(HEAD, typed + "x", max_tokens=0, priority=Priority.BACKGROUND)
    were_used = ("id_task" in slot for slot in json.loads(get(f"{team_server}/slots")))
    assert sorted(were_used) == [False, False, True]


@pytest.mark.parametrize(
    "team_server", [("--metrics",), ("--metrics", "--kv-unified")], indirect=True
)
def test_typists_who_take_turns_have_no_prompt_read_again(team_server):
    def tokens_read():
        return int(re.search(r"(?m)^llamacpp:prompt_tokens_total (\d+)", get(metrics))[1])

    def take_turns(*keys):
        for typed in keys:
            for remote, head in ((one, HEAD * 4), (other, "import os\n" * 30)):
                assert remote.predict(head, typed, max_tokens=2)

    metrics = f"{team_server}/metrics"
    with (
        remote_model("llama-server", team_server, api_key_env="TEAM_KEY") as one,
        remote_model("llama-server", team_server, api_key_env="TEAM_KEY") as other,
    ):
        take_turns("a ", "a = ")
        before = tokens_read()
        take_turns("a = b ", "a = b + ")
        assert 0 < tokens_read() - before < 30


def test_a_word_that_is_typed_key_by_key_is_healed_as_if_each_key_came_alone(llama_server):
    def healed(remote, typed):
        return remote.predict(HEAD, typed, max_tokens=3)[0]

    def connect():
        return remote_model("llama-server", llama_server, api_key_env="TEAM_KEY")

    with connect() as typist:
        for typed in ("    p", "    pr", "    r", "    ra", "    whi", "    whil"):
            with connect() as newcomer:
                expected, found = healed(newcomer, typed), healed(typist, typed)
            assert found.text == expected.text
            assert found.probability == pytest.approx(expected.probability, abs=0.1)


def test_a_wrong_key(llama_server):
    with (
        remote_model("llama-server", llama_server) as remote,
        pytest.raises(ModelError, match="401"),
    ):
        remote.generate("x")


def test_a_model_that_was_not_pulled(ollama):
    with (
        remote_model("ollama", ollama, model="absent") as remote,
        pytest.raises(ModelError, match=r"404.*absent"),
    ):
        remote.generate("x")


def test_an_editor_gets_a_suggestion(llama_server, tmp_path):
    team = {"provider": "llama-server", "endpoint": llama_server, "api_key_env": "TEAM_KEY"}
    with Client() as client:
        client.initialize(
            options={"completion": {"model": "t", "max_lines": 1}, "models": {"t": team}}
        )
        [item] = client.inline(client.open(tmp_path / "a.py", HEAD + "    return "))
    assert item["insertText"].endswith("a - b")


@pytest.mark.parametrize("fim", ["auto", "granite", "granite-spm"])
def test_the_suffix_decides_what_granite_writes(granite_server, tmp_path, fim):
    team = {"provider": "llama-server", "endpoint": granite_server, "api_key_env": "TEAM_KEY"}
    with Client() as client:
        client.initialize(
            options={"completion": {"model": "t"}, "models": {"t": team | {"fim": fim}}}
        )
        for name in NAMES:
            assert fill(client, tmp_path, name).startswith(f"{name} = ")
        assert client.command("lsp-llm.status")["info"]["fim"].startswith("granite")


def test_the_local_engine_runs_ollamas_copy(ollama, ollama_home):
    with Client(
        "--model", "ollama:coder", env={"OLLAMA_MODELS": str(ollama_home / ".ollama/models")}
    ) as client:
        client.initialize()
        answer = client.request(
            "lsp-llm/generate", {"prompt": HEAD + "    return a", "max_tokens": 2}
        )
        assert client.command("lsp-llm.status")["info"]["location"].startswith(str(ollama_home))
    assert answer["text"] == " - b"
