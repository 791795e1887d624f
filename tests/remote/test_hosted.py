"""OpenAI's reasoning models, Gemini and Mistral, each with its own words and framing."""

import asyncio
import tomllib

import pytest

from harness.service import PATIENCE
from lsp_llm.config.layers import merge
from lsp_llm.config.sources import Layer
from lsp_llm.edit.commit_message import write_message
from lsp_llm.engine.protocol import Sampling
from lsp_llm.errors import ModelError, RequestError, UserError
from tests.support.remote_model import prediction, remote_model

HEAD, TAIL = "def add(a, b):\n    return ", "\n\nprint(1)\n"
HI = ("user", "Hi")
OUT_OF_TOKENS = {"choices": [{"delta": {}, "finish_reason": "length"}]}


def refusal(message, status=400):
    return status, {"error": {"message": message, "type": "invalid_request_error"}}


def reasoning_model(seen):
    """Like OpenAI and Azure, it names one field at a time."""
    body = seen.body
    if "chat" not in seen.path:
        return refusal("This is a chat model and not supported in the v1/completions endpoint", 404)
    if "max_tokens" in body:
        return refusal(
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead."
        )
    if body.get("temperature", 1) != 1:
        return refusal("Unsupported value: 'temperature' does not support 0 with this model.")
    if body.get("reasoning_effort") == "none":
        return refusal("Unsupported value: 'reasoning_effort' does not support 'none'.")
    for name in body.keys() & {"top_p", "stop"}:
        return refusal(f"Unsupported parameter: '{name}' is not supported with this model.")
    return None


def test_a_reasoning_models_refusals_are_learned_once(service):
    service.refuses = reasoning_model
    options = {"sampling": Sampling(0.3, top_p=0.9), "stop": (" b",), "max_tokens": 9}
    with remote_model("openai", service.url) as remote:
        assert remote.chat(HI, **options).text == "a +"
        service.requests.clear()
        assert remote.chat(HI, **options).text == "a +"
    [seen] = service.requests
    assert seen.body["max_completion_tokens"] == 9
    assert remote.statuses == []


@pytest.mark.parametrize(
    "answer",
    [
        (400, [{"error": {"message": 'Invalid JSON payload received. Unknown name "seed".'}}]),
        (422, {"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}]}),
    ],
    ids=["Gemini", "Mistral"],
)
def test_an_unknown_field_is_dropped_unless_the_user_added_it(service, answer):
    service.refuses = lambda seen: answer if "seed" in seen.body else None
    with remote_model("openai", service.url) as remote:
        assert remote.chat(HI, sampling=Sampling(seed=1)).text == "a + b"
    with (
        remote_model("openai", service.url, extra_body={"seed": 1}) as remote,
        pytest.raises(RequestError, match="seed"),
    ):
        remote.chat(HI)


def test_a_value_out_of_range_is_reported_and_not_dropped(service):
    service.refuses = lambda _: refusal("Invalid 'temperature': decimal above maximum value.")
    with remote_model("openai", service.url) as remote, pytest.raises(RequestError, match="above"):
        remote.chat(HI, sampling=Sampling(3))
    assert len(service.requests) == 1


@pytest.mark.parametrize("removal", [None, "<omit>"])
def test_extra_body_removes_fields(service, removal):
    extra = {"think": removal, "options": {"temperature": removal}, "raw": False}
    entry = {"provider": "ollama", "endpoint": service.url, "model": "m", "extra_body": extra}
    settings, problems = merge([Layer("file", {"models": {"team": entry}})])
    with remote_model("ollama", service.url, extra_body=settings.models["team"].extra_body) as it:
        it.generate("x", max_tokens=3)
    body = service.last.body
    assert (problems, body["raw"], body["options"]["num_predict"]) == ([], False, 3)
    assert not {"think", "temperature"} & {*body, *body["options"]}


def test_a_limit_in_extra_body_takes_the_name_that_the_model_wants(service):
    service.refuses = reasoning_model
    with remote_model("openai", service.url, extra_body={"max_tokens": 4096}) as remote:
        assert remote.complete(HEAD) == "a + b"
    assert service.last.body["max_completion_tokens"] == 4096


def test_a_model_that_thinks_is_asked_not_to_but_only_for_completions(service):
    service.refuses = reasoning_model
    service.events = lambda seen: None if "reasoning_effort" in seen.body else [OUT_OF_TOKENS]
    with remote_model("openai", service.url) as remote:
        assert remote.complete(HEAD, suffix=TAIL) == "a + b"
        service.requests.clear()
        assert remote.complete(HEAD, suffix=TAIL) == "a + b"
        assert [seen.body["reasoning_effort"] for seen in service.requests] == ["minimal"]
        with pytest.raises(RequestError, match=r"on thinking.*Raise max_tokens"):
            remote.chat(HI)
        assert remote.chat(HI, max_tokens=8).finish_reason == "length"


@pytest.mark.parametrize("delta", [{}, {"reasoning": "Hm"}, {"content": "<think>Hm"}])
def test_a_model_that_must_think_is_explained(service, delta):
    service.refuses = lambda seen: None if "chat" in seen.path else 404
    thought = [{"choices": [{"delta": delta}]}, OUT_OF_TOKENS]
    service.events = lambda seen: thought if "chat" in seen.path else None
    with remote_model("openai", service.url) as remote:
        for _ in range(2):
            service.requests.clear()
            with pytest.raises(ModelError, match=r"on thinking.*extra_body"):
                remote.predict(HEAD, suffix=TAIL)
    assert [seen.path for seen in service.requests] == ["/v1/chat/completions"]
    assert [status.state for status in remote.statuses] == ["error"]


ALL_THINKING = {
    "anthropic": [
        {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "Hm"}},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}},
        {"type": "message_stop"},
    ],
    "mistral": [
        {"choices": [{"delta": {"content": [{"type": "thinking", "thinking": []}]}}]},
        OUT_OF_TOKENS,
    ],
    "llama-server": [{"choices": [{"delta": {"reasoning_content": "Hm"}}]}, OUT_OF_TOKENS],
}
LOW_EFFORT = {"output_config": {"effort": "low"}}
NO_EFFORT = {"reasoning_effort": "none"}
TEMPLATE_SWITCH = {"chat_template_kwargs": {"enable_thinking": False}}


def thinks_without(fields, provider):
    return lambda seen: None if fields.items() <= seen.body.items() else ALL_THINKING[provider]


@pytest.mark.parametrize(
    ("provider", "fields"),
    [
        ("anthropic", {"thinking": {"type": "disabled"}}),
        ("anthropic", {"thinking": {"type": "between_tools"}}),
        ("anthropic", LOW_EFFORT),
        ("mistral", NO_EFFORT),
        ("llama-server", TEMPLATE_SWITCH),
    ],
)
def test_each_model_is_hurried_with_the_one_field_that_it_takes(service, provider, fields):
    def refuses(seen):
        if (asked := seen.body.get("thinking")) not in (None, fields.get("thinking")):
            return refusal(f'"thinking.type.{asked["type"]}" is not supported for this model.')
        return None

    service.refuses, service.events = refuses, thinks_without(fields, provider)
    with remote_model(provider, service.url, fim="chat") as remote:
        assert remote.complete(HEAD) == "a + b"
        service.requests.clear()
        assert remote.complete(HEAD) == "a + b"
    assert len(service.requests) == 1


def test_a_mistral_model_that_refuses_to_think_less_is_explained(service):
    no = 400, {"object": "error", "message": "reasoning_effort is not enabled for this model"}
    service.refuses = lambda seen: no if "reasoning_effort" in seen.body else None
    service.events = thinks_without(NO_EFFORT, "mistral")
    with (
        remote_model("mistral", service.url, fim="chat") as remote,
        pytest.raises(ModelError, match="on thinking"),
    ):
        remote.complete(HEAD)


@pytest.mark.parametrize(
    ("provider", "fields"),
    [("anthropic", LOW_EFFORT), ("mistral", NO_EFFORT), ("llama-server", TEMPLATE_SWITCH)],
)
def test_the_advice_on_a_chat_that_is_all_thinking_can_be_pasted(service, provider, fields):
    service.events = thinks_without(fields, provider)
    with remote_model(provider, service.url) as remote, pytest.raises(RequestError) as refused:
        remote.chat(HI)
    advised = tomllib.loads(str(refused.value).partition(" or set ")[2].removesuffix("."))
    with remote_model(provider, service.url, **advised) as remote:
        assert remote.chat(HI).text == "a + b"


def test_refused_modes_are_remembered_though_the_next_key_cancels_the_answer(service):
    async def type_on(remote):
        asking = asyncio.create_task(remote.guesses(prediction(HEAD, suffix=TAIL)))
        await asyncio.to_thread(service.stalled.wait, PATIENCE)
        asking.cancel()

    service.refuses = lambda seen: None if "chat" in seen.path else 404
    service.fault = "stall"
    with remote_model("openai", service.url) as remote:
        remote.run(type_on(remote))
        service.fault = None
        service.requests.clear()
        assert remote.complete(HEAD, suffix=TAIL) == remote.generate("Once").text == "a + b"
    assert [seen.path for seen in service.requests] == 2 * ["/v1/chat/completions"]


def test_mistral_continues_an_answer_that_is_marked_as_a_prefix(service):
    service.pieces = ["```py\n", "x = 1\n```"]
    with remote_model("mistral", service.url) as remote:
        answer = remote.chat(("user", "Fix"), ("assistant", "```py\n"), stop=("```",))
    assert answer.text == "x = 1\n"
    assert service.last.body["messages"][-1] == {
        "role": "assistant",
        "content": "```py\n",
        "prefix": True,
    }


def test_a_mistral_model_without_fim_completes_through_a_chat(service):
    no_fim = 400, {"object": "error", "message": "FIM is not enabled for this model"}
    service.refuses = lambda seen: no_fim if "fim" in seen.path else None
    with remote_model("mistral", service.url) as remote:
        assert remote.complete(HEAD, suffix=TAIL) == "a + b"


DIFF = "diff --git a/a.py b/a.py\n+a = 1\n"
THOUGHT = ALL_THINKING["llama-server"]


@pytest.mark.parametrize("fields", [{"thinking": {"type": "disabled"}}, TEMPLATE_SWITCH])
def test_a_model_that_takes_an_effort_and_thinks_on_is_asked_in_other_ways(service, fields):
    """DeepSeek V4 takes only some efforts, and none of them turns thinking off."""
    no = refusal("reasoning_effort: unknown variant, expected one of `high`, `low`", 400)
    service.refuses = lambda seen: no if seen.body.get("reasoning_effort") == "none" else None
    service.events = thinks_without(fields, "llama-server")
    with remote_model("openai", service.url, fim="chat") as remote:
        assert remote.complete(HEAD) == "a + b"
        service.requests.clear()
        assert remote.complete(HEAD) == remote.run(write_message(DIFF, remote.engine, 900))
    assert len(service.requests) == 2


def test_an_effort_that_once_was_not_enough_is_kept_if_no_other_way_is_taken(service):
    def refuses(seen):
        for name in seen.body.keys() & {"thinking", "chat_template_kwargs"}:
            return refusal(f"Unknown parameter: '{name}'.")
        return None

    service.refuses, service.events = refuses, lambda _: THOUGHT
    with remote_model("openai", service.url, fim="chat") as remote:
        with pytest.raises(ModelError, match="on thinking"):
            remote.complete(HEAD)
        service.events = lambda seen: None if "reasoning_effort" in seen.body else THOUGHT
        assert remote.complete(HEAD) == "a + b"


@pytest.mark.parametrize(
    ("provider", "fields"),
    [("anthropic", LOW_EFFORT), ("mistral", NO_EFFORT), ("llama-server", TEMPLATE_SWITCH)],
)
def test_a_commit_message_is_asked_for_without_thinking(service, provider, fields):
    service.events = thinks_without(fields, provider)
    with remote_model(provider, service.url) as remote:
        assert remote.run(write_message(DIFF, remote.engine, 900)) == "a + b"
    assert 900 not in service.last.body.values()


@pytest.mark.parametrize("delta", [{}, {"content": "<think>Hm"}])
def test_a_model_that_must_think_gets_a_chats_tokens_for_a_commit_message(service, delta):
    thought = [{"choices": [{"delta": delta}]}, OUT_OF_TOKENS]
    service.events = lambda seen: thought if seen.body["max_tokens"] < 900 else None
    with remote_model("openai", service.url) as remote:
        with pytest.raises(UserError, match=r"Raise max_tokens|no commit message"):
            remote.run(write_message(DIFF, remote.engine, 500))
        assert remote.run(write_message(DIFF, remote.engine, 900)) == "a + b"


@pytest.mark.parametrize("suffix", [TAIL, ""])
def test_ollamas_openai_route_is_not_left_to_put_code_in_a_chat_template(service, suffix):
    no_fim = refusal("registry.ollama.ai/library/llama3.2:latest does not support insert")
    prose = [{"choices": [{"text": "This function adds", "finish_reason": "stop"}]}]
    service.refuses = lambda seen: no_fim if seen.body.get("suffix") else None
    service.events = lambda seen: None if "chat" in seen.path else prose
    with remote_model("openai", service.url) as remote:
        assert [remote.complete(HEAD, suffix=suffix) for _ in range(2)] == 2 * ["a + b"]
    assert ["chat" in seen.path for seen in service.requests] == [False, True, True]


def test_deepseeks_fim_is_reached_under_beta(service):
    with remote_model("openai", f"{service.url}/beta") as remote:
        remote.complete(HEAD, suffix=TAIL)
    assert (service.last.path, service.last.body["suffix"]) == ("/beta/completions", TAIL)


def test_ollama_is_told_to_drop_the_models_own_penalties(service):
    with remote_model("ollama", service.url) as remote:
        remote.complete(HEAD, suffix=TAIL)
    options = service.last.body["options"]
    assert (options["presence_penalty"], options["frequency_penalty"]) == (0, 0)
