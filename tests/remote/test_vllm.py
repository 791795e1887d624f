"""vLLM on the scripted server. Answers are shaped as 0.11.0 gave them, unless noted."""

from math import log

import pytest

from harness.service import Handler
from lsp_llm.engine.protocol import Guess
from lsp_llm.errors import ModelError, RequestError
from tests.support.remote_model import remote_model

HEAD, TAIL = "def add(a, b):\n", "\n\nprint(1)\n"
HI = ("user", "Hi")
CARD = {"id": "coder", "object": "model", "owned_by": "vllm", "parent": None, "max_model_len": 2048}


def refusal(message, status=400):
    return status, {"error": {"message": message, "param": None, "code": status}}


def listing(*cards):
    return 200, {"object": "list", "data": cards}


def event(text, chance, *, token=None, rivals=None, reason=None):
    token = text if token is None else token
    top = {token: chance} | (rivals or {})
    logprobs = {
        "token_logprobs": [log(chance)],
        "tokens": [token],
        "top_logprobs": [{each: log(value) for each, value in top.items()}],
    }
    return {"choices": [{"text": text, "logprobs": logprobs, "finish_reason": reason}]}


def ending(chance):
    """The end token has a probability but no text, by vLLM's source."""
    return event("", chance, token="<|end_of_text|>", reason="stop"), "[DONE]"


def guesses(*pairs):
    return [Guess(text, pytest.approx(chance)) for text, chance in pairs]


def answer(service, *streams):
    """Each request gets the next stream."""
    remaining = iter(streams)
    service.events = lambda _: next(remaining)


def typed_in_prompts(service):
    return [seen.body["prompt"].partition("<|fim_middle|>")[2] for seen in service.requests]


class ListingHandler(Handler):
    def do_GET(self):
        self.reply(*(self.server.models if self.path == "/v1/models" else (404, {})))


@pytest.fixture
def service(service):
    """`models` is the status and the body of its list of models."""
    service.RequestHandlerClass, service.models = ListingHandler, (404, {})
    return service


@pytest.fixture
def vllm(service):
    service.models = listing(CARD)
    with remote_model("openai", service.url, fim="qwen") as remote:
        yield remote


def test_the_space_before_the_cursor_is_left_for_the_model_to_write(service, vllm):
    answer(service, [event(" a", 0.6, rivals={" b": 0.2, "\n": 0.1}), *ending(0.5)])
    assert vllm.predict(HEAD, "    return ", TAIL) == guesses(("a", 0.75), ("", 0.5))
    assert typed_in_prompts(service) == ["    return"]
    assert service.last.body["logprobs"] == 20


def test_half_a_word_is_finished_by_the_likeliest_token_that_agrees(service, vllm):
    other = event(".path", 0.5, rivals={".getcwd": 0.3, ".getenv": 0.1, ".environ": 0.05})
    answer(service, [other, "[DONE]"], [event("()", 0.9), *ending(0.5)])
    assert vllm.predict(HEAD, "os.get", TAIL) == guesses(("cwd", 0.75), ("()", 0.9), ("", 0.5))
    assert typed_in_prompts(service) == ["os", "os.getcwd"]


@pytest.mark.parametrize(
    ("typed", "rival"), [("a ", "."), ("a ", " "), ("a ", " \ufffd"), ("a<", "<|file_sep|>")]
)
def test_with_no_rival_that_adds_text_the_word_is_sent_as_typed(service, vllm, typed, rival):
    answer(service, [event("(", 0.5, rivals={rival: 0.3})], [event("1", 0.9), *ending(0.5)])
    assert vllm.complete(HEAD, typed, TAIL) == "1"
    assert typed_in_prompts(service) == ["a", typed]


@pytest.mark.parametrize("control", ["<|file_sep|>", "<|fim_prefix|>", "<|start_of_role|>"])
def test_any_control_token_ends_a_suggestion_and_none_is_a_stop_string(service, vllm, control):
    answer(service, [event("a", 0.9), event("<", 0.8), event(control, 0.7), event("b", 0.9)])
    assert vllm.predict(HEAD, "1", TAIL) == guesses(("a", 0.9), ("<", 0.8), ("", 0.7))
    assert "stop" not in service.last.body
    assert service.last.body["skip_special_tokens"] is False


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (["a", "<|", "file", "_sep", "|>", "b"], [("a", 0.5), ("", 0.5)]),
        (["<", "div", "<"], [("<div", 0.25), ("<", 0.5), ("", 0.9)]),
    ],
)
def test_a_control_token_may_be_spelled_out_in_pieces(service, vllm, tokens, expected):
    answer(service, [*(event(token, 0.5) for token in tokens), *ending(0.9)])
    assert vllm.predict(HEAD, "1", TAIL) == guesses(*expected)


def test_a_character_in_several_tokens_has_the_probability_of_them_all(service, vllm):
    parts = [event(text, 0.5, token="\ufffd") for text in ("", "", "🦀")]
    answer(service, [*parts, event('"', 0.9), *ending(0.5)])
    assert vllm.predict(HEAD, "1", TAIL) == guesses(("🦀", 0.125), ('"', 0.9), ("", 0.5))


def test_an_answer_that_ends_by_itself_leaves_its_connection_for_the_next(service, vllm):
    service.events = lambda _: [event("a", 0.9), *ending(0.5)]
    assert [vllm.complete(HEAD, "1", TAIL) for _ in range(2)] == ["a", "a"]
    assert len({seen.port for seen in service.requests}) == 1


def test_probabilities_stay_with_the_text_that_a_stop_string_holds_back(service):
    events = [
        event("", 0.5, token="total"),
        event("to", 0.9, token=" +"),
        event("tal ", 0.8, token=" b"),
        event("+ b", 0.7, token="<|file_sep|>", reason="stop"),
    ]
    answer(service, [*events, "[DONE]"])
    with remote_model("openai", service.url, fim="qwen") as remote:
        found = remote.predict(HEAD, suffix=TAIL)
    assert found == guesses(("total", 0.5), (" +", 0.9), (" b", 0.8), ("", 0.7))
    assert service.last.body["repetition_penalty"] == 1


@pytest.mark.parametrize("model", ["coder", "tuned", None])
def test_the_context_length_is_known_before_the_first_request(service, model):
    adapter = CARD | {"id": "tuned", "parent": "coder", "max_model_len": None}  # From its source.
    service.models = listing(CARD, adapter)
    with remote_model("openai", service.url, fim="qwen", model=model) as remote:
        assert remote.run(remote.engine.load()).n_ctx == 2048


@pytest.mark.parametrize(
    "models",
    [
        refusal("Missing scopes", 403),
        refusal("No such route", 500),
        (200, "<html>"),
        (200, {"data": 1}),
        listing("coder", {"id": "coder", "owned_by": "openai", "max_model_len": "8k"}),
    ],
)
def test_a_service_that_does_not_list_itself_as_vllm_gets_stop_strings(service, models):
    service.models, service.pieces = models, [" a", " + b"]
    with remote_model("openai", service.url, fim="qwen") as remote:
        assert remote.complete(HEAD, "return ", TAIL) == "a + b"
        assert remote.engine.status.info.n_ctx == 32_768
    assert typed_in_prompts(service) == ["return"]
    assert "<|file_sep|>" in service.last.body["stop"]
    assert service.last.body["logprobs"] == 5


@pytest.mark.parametrize(("most", "asked"), [(10, [20, 5, 5]), (2, [20, 5, 1, 1])])
def test_fewer_rivals_are_asked_for_once_their_number_is_refused(service, vllm, most, asked):
    """From its source."""
    words = f"Requested sample logprobs of 20, which is greater than max allowed: {most}"
    service.refuses = lambda seen: refusal(words) if seen.body["logprobs"] > most else None
    assert [vllm.complete(HEAD, "1", TAIL) for _ in range(2)] == 2 * ["a + b"]
    assert [seen.body["logprobs"] for seen in service.requests] == asked


def test_a_server_that_is_still_starting_is_not_taken_for_another_kind(service, vllm):
    service.models = refusal("No healthy upstream", 503)
    with pytest.raises(ModelError, match="loading"):
        vllm.complete(HEAD)
    assert vllm.engine.status.info is None


def test_a_wrong_key_or_model_is_named(service, vllm):
    service.models = service.fault = 401, {"error": "Unauthorized"}
    with pytest.raises(ModelError, match="key is missing or refused"):
        vllm.complete(HEAD)
    service.fault = refusal("The model `coder` does not exist.", 404)
    with pytest.raises(ModelError, match=r"`coder` does not exist.*Check endpoint and model"):
        vllm.complete(HEAD)


@pytest.mark.parametrize(
    "words",
    [
        "suffix is not currently supported",
        "suffix is only supported for models with FIM completion rendering",  # 0.36's source
    ],
)
def test_fim_is_not_assumed_because_the_first_suffix_was_empty(service, words):
    service.refuses = lambda seen: refusal(words) if "suffix" in seen.body else None
    with remote_model("openai", service.url) as remote:
        assert [remote.complete(HEAD, suffix=each) for each in ("", TAIL)] == 2 * ["a + b"]


def test_an_aborted_answer_is_not_whole(service, vllm):
    """From its source."""
    answer(service, [{"choices": [{"text": "a", "finish_reason": "abort"}]}, "[DONE]"])
    with pytest.raises(ModelError, match="cut"):
        vllm.generate("x")


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 512 tokens. However, your request has 900 input "
        "tokens. Please reduce the length of the input messages. None",
        "'max_tokens' or 'max_completion_tokens' is too large: 1024. This model's maximum context "
        "length is 512 tokens and your request has 31 input tokens (1024 > 512 - 31). None",
        # From the source of other versions:
        "You passed 772 input tokens and requested 128 output tokens. However, the model's "
        "context length is only 512 tokens, resulting in a maximum input length of 384 tokens.",
        "max_tokens=1024 cannot be greater than max_model_len=512. Please request fewer output "
        "tokens.",
    ],
)
def test_the_context_length_is_learned_from_a_refusal(service, words):
    service.refuses = lambda seen: refusal(words) if "old" in str(seen.body) else None
    with remote_model("openai", service.url) as remote:
        reply = remote.chat(("user", "old " * 800), ("assistant", "A"), HI)
        assert (reply.dropped_messages, remote.engine.status.info.n_ctx) == (2, 512)
        with pytest.raises(ModelError, match="512"):
            remote.predict("old", suffix=TAIL)
    assert len(service.requests) == 3  # A prompt that is too long is no reason to try other modes.


@pytest.mark.parametrize("max_tokens", [1000, 4000])
def test_a_refusal_that_takes_max_tokens_off_the_length_is_not_believed(service, max_tokens):
    service.models = listing(CARD)
    service.fault = refusal(f"This model's maximum context length is {2048 - max_tokens} tokens.")
    with remote_model("openai", service.url) as remote:
        with pytest.raises(RequestError, match="context length"):
            remote.generate("a " * 1500, max_tokens=max_tokens)
        assert remote.engine.status.info.n_ctx == 2048
    assert {seen.path for seen in service.requests} == {"/v1/completions"}
