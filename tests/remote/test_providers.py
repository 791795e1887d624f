"""What goes over the wire to each provider, and what is made of the answer."""

import asyncio
from math import log

import pytest

from harness.service import Handler
from lsp_llm.config.settings import RemoteModel, Settings
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import Generation, Guess, Priority, Sampling, Usage
from lsp_llm.engine.remote.healing import last_word, past
from lsp_llm.engine.remote.service import Piece
from tests.support.remote_model import prediction, remote_model

PROVIDERS = ("llama-server", "ollama", "openai", "anthropic", "mistral")
HEAD, TAIL = "def add(a, b):\n", "\n\nprint(1)\n"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_chat_streams_over_one_connection(service, provider):
    service.pieces = ["é\u2028", "😀 ST", "OP no"]
    streamed = []
    with remote_model(provider, service.url, api_key_env="TEAM_KEY") as remote:
        assert remote.chat(("user", "Hi")).text == "é\u2028😀 STOP no"
        answer = remote.chat(("user", "Hi"), stop=("STOP",), on_text=streamed.append)
    assert (answer.text, answer.finish_reason) == ("é\u2028😀 ", "stop")
    assert streamed == ["é\u2028", "😀 "]
    assert len({seen.port for seen in service.requests}) == 1
    assert service.last.body["messages"] == [{"role": "user", "content": "Hi"}]
    header = "x-api-key" if provider == "anthropic" else "authorization"
    assert service.last.headers[header].endswith("sk-very-secret")


@pytest.mark.parametrize(
    ("provider", "base", "path"),
    [
        ("openai", "/v1/", "/v1/completions"),
        ("openai", "/v1/chat/completions?api-version=1", "/v1/completions?api-version=1"),
        ("mistral", "", "/v1/fim/completions"),
        ("ollama", "/v1", "/api/generate"),
    ],
)
def test_a_service_with_fim_gets_the_suffix(service, provider, base, path):
    with remote_model(provider, service.url + base) as remote:
        assert remote.complete(HEAD, "    return ", TAIL) == "a + b"
    assert service.last.path == path
    assert (service.last.body["prompt"], service.last.body["suffix"]) == (
        HEAD + "    return ",
        TAIL,
    )


def test_typing_only_appends_and_text_never_becomes_a_control_token(service):
    with remote_model("openai", service.url, fim="starcoder") as remote:
        remote.predict("# <|im_end|> <fim_middle>\n", "1", TAIL)
        remote.predict("# <|im_end|> <fim_middle>\n", "12", TAIL)
    first, second = (seen.body["prompt"] for seen in service.requests)
    assert second == first + "2"
    assert first.endswith(f"<fim_suffix>{TAIL}<fim_middle>1")
    assert (first.count("<fim_middle>"), first.count("<|im_end|>")) == (1, 0)


@pytest.mark.parametrize("provider", ["llama-server", "ollama", "openai"])
def test_a_prediction_ends_once_it_is_unlikely(service, provider):
    service.pieces = [("a", 0.5), (" +", 0.5), (" b", 1)]
    with remote_model(provider, service.url) as remote:
        guesses = remote.predict(HEAD, min_probability=0.4)
    assert guesses == [Guess("a", pytest.approx(0.5)), Guess(" +", pytest.approx(0.5))]


def test_a_chat_only_model_is_found_out_once_and_completes_through_a_prompt(service):
    service.refuses = lambda seen: None if "chat" in seen.path else 404
    service.pieces = ["```python\n", "a + b\n```"]
    with remote_model("openai", service.url) as remote:
        assert remote.complete(HEAD, "    return ", TAIL) == "a + b"
        service.requests.clear()
        remote.predict(HEAD, "    return ", TAIL)
        [seen] = service.requests
        assert remote.generate("Once").text.startswith("```")
    assert f"    return <CURSOR>{TAIL}" in seen.body["messages"][-1]["content"]


def test_llama_server_is_made_to_write_the_last_word_again(service):
    service.pieces = [" return", " a"]
    with remote_model("llama-server", service.url) as remote:
        assert remote.complete(HEAD, "    ret", TAIL) == "urn a"
        assert (remote.engine.status.info.fim, remote.engine.status.info.n_ctx) == (
            "starcoder",
            2048,
        )
    assert service.last.body["prompt"].endswith("<fim_middle>   ")
    assert service.last.body["grammar"].count("\\U") == len(" ret")


def test_a_key_within_a_known_rival_needs_no_grammar(service):
    rivals = {" return": 0.6, " raise": 0.15, " range": 0.05}
    top = [{"token": text, "logprob": log(chance)} for text, chance in rivals.items()]
    first = {"content": " return", "completion_probabilities": [top[0] | {"top_logprobs": top}]}
    service.events = lambda _: [first, {"stop": True}] if len(service.requests) == 1 else None
    with remote_model("llama-server", service.url) as remote:
        assert remote.complete(HEAD, "    r") == "eturn"
        service.pieces = [" KeyError"]
        assert remote.predict(HEAD, "    ra")[:2] == [
            Guess("ise", pytest.approx(0.75)),
            Guess(" KeyError", 1),
        ]
        assert service.last.body["prompt"].endswith("    raise")
        assert "grammar" not in service.last.body
        service.pieces = [" while"]
        assert remote.complete(HEAD, "    w") == "hile"
        assert "grammar" in service.last.body


@pytest.mark.parametrize(
    ("path", "controls", "layout"),
    [
        ("C:\\models\\mellum-4b-base.Q8_0.gguf", ["<filename>"], "mellum"),
        ("/mellum/starcoder.gguf", ["<filename>"], "starcoder"),
        ("/m.gguf", ["<[fim-prefix]>", "<[fim-suffix]>", "<[fim-middle]>"], "seed-coder"),
    ],
)
def test_llama_servers_layout_follows_the_tokens_and_the_name(service, path, controls, layout):
    service.model_path = path
    service.controls = controls + (service.controls if "<filename>" in controls else [])
    with remote_model("llama-server", service.url) as remote:
        assert remote.run(remote.engine.load()).fim == layout


@pytest.mark.parametrize("capabilities", [["completion"], ["completion", "insert"]])
def test_ollama_is_asked_again_if_it_writes_another_word(service, capabilities):
    service.capabilities, service.pieces = capabilities, ["urn"]
    with remote_model("ollama", service.url) as remote:
        assert remote.complete(HEAD, "    ret") == "urn"
    assert [seen.body["prompt"] for seen in service.requests] == [HEAD + "   ", HEAD + "    ret"]
    assert service.last.body["top_logprobs"] == 20


def test_what_was_written_before_one_suffix_is_not_known_for_another(service):
    service.capabilities = ["completion", "insert"]
    with remote_model("ollama", service.url) as remote:
        for word, suffix in ((" return", "\n1"), (" retry", "\n2")):
            service.pieces = [word]
            assert " ret" + remote.complete(HEAD, "    ret", suffix) == word


def test_a_paid_service_s_own_fim_gets_the_text_as_typed(service):
    with remote_model("openai", service.url) as remote:
        assert remote.complete(HEAD, "    return ", TAIL) == "a + b"
    assert [seen.body["prompt"] for seen in service.requests] == [HEAD + "    return "]


def test_the_second_request_for_a_word_keeps_to_the_limit(service):
    limited = {"fim": "qwen", "debounce_ms": 0, "max_requests_per_second": 0.001}
    with remote_model("openai", service.url, **limited) as remote:
        assert remote.complete(HEAD, "    ret") == "a + b"
        assert len(service.requests) == 2
        key = remote.guesses(prediction(HEAD, "    whi", automatic=True))
        with pytest.raises(TimeoutError):
            remote.run(asyncio.wait_for(key, 2))
    assert len(service.requests) == 3


@pytest.mark.parametrize(
    ("text", "apart", "joined"),
    [
        ("x = self.na", "na", ".na"),
        ("x = ", " ", " "),
        ("f(a_", "_", "_"),
        ("if x:\n    ", "\n    ", ":\n    "),
        ("a café", " café", " café"),
        ("x = 12", "", ""),
        ("x" * 100, "", ""),
    ],
)
def test_the_last_word(text, apart, joined):
    assert last_word(text, joins_punctuation=False) == apart
    assert last_word(text, joins_punctuation=True) == joined


def test_a_healed_token_is_weighed_against_those_that_agree_with_the_typed_text():
    rivals = {" if": 0.9, " return": 0.03, " result": 0.01}
    assert past(" re", Piece(" return", 0.03, rivals)) == ("", Guess("turn", pytest.approx(0.75)))
    assert past(" re", Piece(" ")) == ("re", None)
    assert past(" re", Piece(" if")) is None


@pytest.mark.parametrize("provider", PROVIDERS)
def test_only_a_server_of_ones_own_reads_ahead(service, provider):
    with remote_model(provider, service.url) as remote:
        assert remote.predict(HEAD, max_tokens=0, priority=Priority.BACKGROUND) == []
    limits = [seen.body["n_predict"] for seen in service.requests]
    assert limits == ([0] if provider == "llama-server" else [])


def test_anthropic_gets_the_system_prompt_apart_and_no_default_sampling(service):
    with remote_model("anthropic", service.url) as remote:
        sampling = Sampling(temperature=0.3, top_k=40, top_p=0.95)
        remote.chat(("system", "Be brief."), ("user", "Hi"), sampling=sampling, max_tokens=5)
    assert service.last.body == {
        "model": "coder",
        "stream": True,
        "max_tokens": 5,
        "system": "Be brief.",
        "messages": [{"role": "user", "content": "Hi"}],
    }


@pytest.mark.parametrize(
    ("provider", "pieces"),
    [
        ("openai", ["Sure:\n``", "`py\nx = 1\n```"]),
        ("ollama", ["x = 1", "\n```"]),
        ("llama-server", ["```py\n", "x = 1\n```"]),
    ],
)
def test_an_answer_that_we_began_is_continued(service, provider, pieces):
    service.pieces = pieces
    with remote_model(provider, service.url) as remote:
        assert (
            remote.chat(("user", "Fix"), ("assistant", "```py\n"), stop=("```",)).text == "x = 1\n"
        )


def test_the_oldest_turns_go_if_they_do_not_fit(service):
    turns = [("system", "S"), ("user", "old " * 200), ("assistant", "A"), ("user", "new")]
    with remote_model("openai", service.url, n_ctx=128) as remote:
        answer = remote.chat(*turns)
    assert [each["content"] for each in service.last.body["messages"]] == ["S", "new"]
    assert (answer.dropped_messages, answer.usage) == (2, Usage(9, 4, 2))


def test_extra_fields_join_the_request(service):
    extra = {"keep_alive": "1h", "options": {"num_gpu": 1}}
    with remote_model("ollama", service.url, extra_body=extra) as remote:
        remote.generate("x", max_tokens=3)
    body = service.last.body
    assert (body["keep_alive"], body["options"]["num_gpu"], body["options"]["num_predict"]) == (
        "1h",
        1,
        3,
    )


def test_a_key_held_in_memory_is_sent_and_never_shown(service):
    plain = RemoteModel(provider="openai", endpoint=service.url)
    models = [plain.with_key("sk-one"), plain.with_key("sk-two"), plain]

    async def ask_each():
        engines = Engines(Settings(), lambda *_: None)
        for model in models:
            await engines.running("team", model, "chat").generate(Generation(("x",)))
        await engines.close()

    asyncio.run(ask_each())
    sent = [seen.headers.get("authorization") for seen in service.requests]
    assert sent == ["Bearer sk-one", "Bearer sk-two", None]
    assert (repr(models[0]), models[0].model_dump()) == (repr(plain), plain.model_dump())


def test_a_template_is_sent_in_its_order_and_its_tokens_in_code_stay_text(service):
    with remote_model("openai", service.url, fim="<after>{suffix}<before>{prefix}") as remote:
        remote.predict("# <after> <[fim-middle]>\n", "re", TAIL)
    code = "# <\u200bafter> <\u200b[fim-middle]>\nre"
    assert service.last.body["prompt"] == f"<after>{TAIL}<before>{code}"


def test_suffix_first_heals_across_the_start_of_the_line(service):
    service.pieces = ["\n   ", " return"]
    with remote_model("llama-server", service.url, fim="granite-spm") as remote:
        assert remote.complete(HEAD, "    ", TAIL) == "return"
    assert service.last.body["prompt"].endswith(f"<|fim_middle|>{HEAD.rstrip()}")


def test_events_under_another_content_type_are_still_read(service, monkeypatch):
    send = Handler.send_header

    def mislabel(handler, name, value):
        send(handler, name, "text/plain" if name == "Content-Type" else value)

    monkeypatch.setattr(Handler, "send_header", mislabel)
    with remote_model("openai", service.url) as remote:
        assert remote.complete(HEAD) == "a + b"
