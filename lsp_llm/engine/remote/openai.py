"""OpenAI's API, which vLLM and Gemini speak too, and Mistral's variant of it."""

from functools import partial
from itertools import repeat
from urllib.parse import urlsplit

from lsp_llm.engine.remote.alignment import Alignment
from lsp_llm.engine.remote.http import END, Json
from lsp_llm.engine.remote.service import (
    Piece,
    Query,
    Reader,
    Reception,
    Service,
    ServiceCall,
    as_json,
    given,
    probability,
    scored,
    unless,
)


class OpenAi(Service):
    modes = ("suffix", "raw", "chat")
    ways_to_think_less = (
        *({"reasoning_effort": each} for each in ("none", "minimal", "low")),
        {"thinking": {"type": "disabled"}},  # DeepSeek's
        {"chat_template_kwargs": {"enable_thinking": False}},  # vLLM's
    )
    advice_to_think_less = 'set extra_body = { reasoning_effort = "low" }'

    def call(self, query: Query) -> ServiceCall:
        sampling = query.sampling
        body = _common(self.settings.model, query) | given(
            seed=sampling.seed,
            stream_options={"include_usage": True},
            # vLLM's extensions. top_k is left out: chat always sets it, and others refuse it.
            repetition_penalty=unless(sampling.repeat_penalty, 1),
            min_tokens=unless(query.min_tokens, 0),
        )
        if query.has_controls:
            # Left unset, the penalty is the model's own for prose, and code must repeat itself.
            body |= {"skip_special_tokens": False, "repetition_penalty": sampling.repeat_penalty}
        if query.messages:
            if urlsplit(self.settings.endpoint).hostname == "api.openai.com":
                body["max_completion_tokens"] = body.pop("max_tokens")
            body["messages"] = as_json(query.messages)
            return ServiceCall("/chat/completions", body, reader())
        body |= given(suffix=query.suffix, logprobs=1 if query.probabilities else None)
        return ServiceCall("/completions", body | {"prompt": query.prompt}, reader())


class Mistral(Service):
    modes = ("suffix", "chat")
    continues_answers = True
    ways_to_think_less = ({"reasoning_effort": "none"},)
    advice_to_think_less = 'set extra_body = { reasoning_effort = "none" }'

    def call(self, query: Query) -> ServiceCall:
        body = _common(self.settings.model, query) | given(random_seed=query.sampling.seed)
        if not query.sampling.temperature:
            body.pop("top_p", None)
        if query.messages:
            messages = as_json(query.messages)
            if messages[-1]["role"] == "assistant":
                messages[-1]["prefix"] = True  # It is refused without.
            return ServiceCall("/chat/completions", body | {"messages": messages}, reader())
        body |= given(suffix=query.suffix, min_tokens=unless(query.min_tokens, 0))
        return ServiceCall("/fim/completions", body | {"prompt": query.prompt}, reader())


def _common(model: str | None, query: Query) -> Json:
    return given(
        model=model,
        stream=True,
        max_tokens=query.max_tokens,
        temperature=query.sampling.temperature,
        top_p=unless(query.sampling.top_p, 1),
        stop=query.stop,
    )


def reader() -> Reader:
    """What reads the events of one answer."""
    return partial(_read, Alignment())


def _read(alignment: Alignment, event: Json, outcome: Reception) -> list[Piece]:
    if event is END:
        outcome.complete = True
    if usage := event.get("usage"):
        outcome.prompt_tokens = usage.get("prompt_tokens") or 0
        outcome.completion_tokens = usage.get("completion_tokens") or 0
        outcome.cached_tokens = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    if not event.get("choices"):
        return alignment.feed("", (), is_last=outcome.complete)
    choice = event["choices"][0]
    if reason := choice.get("finish_reason"):
        outcome.complete = True
        outcome.hit_limit = reason in ("length", "model_length")
        outcome.failed = reason in ("error", "abort")
    message = choice.get("delta") or choice.get("message") or {}
    text = choice.get("text") or message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    logprobs = choice.get("logprobs") or {}
    if logprobs.get("content"):
        return [scored(text, logprobs["content"])] if text else []
    chances = map(probability, logprobs.get("token_logprobs") or ())
    tokens = map(Piece, logprobs.get("tokens") or repeat(""), chances)
    return alignment.feed(text, tokens, is_last=outcome.complete)
