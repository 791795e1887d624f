"""OpenAI's API, which vLLM and Gemini speak too, and Mistral's variant of it."""

from dataclasses import replace
from functools import partial
from itertools import repeat
from urllib.parse import urlsplit

from lsp_llm.engine.remote.alignment import Alignment
from lsp_llm.engine.remote.faults import ServiceError
from lsp_llm.engine.remote.http import END, Endpoint, Json
from lsp_llm.engine.remote.service import (
    Abilities,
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

RIVALS = 5
"""The most that OpenAI's `/completions` reports."""
VLLM_RIVALS = 20
"""Likewise, unless it is started with another `--max-logprobs`."""


class OpenAi(Service):
    modes = ("suffix", "raw", "chat")
    ways_to_think_less = (
        *({"reasoning_effort": each} for each in ("none", "minimal", "low")),
        {"thinking": {"type": "disabled"}},  # DeepSeek's
        {"chat_template_kwargs": {"enable_thinking": False}},  # vLLM's
    )
    advice_to_think_less = 'set extra_body = { reasoning_effort = "low" }'

    def must_probe(self) -> bool:
        """A layout is named for an open model, so the service may be vLLM."""
        return self.settings.fim not in ("auto", "suffix", "chat")

    def assumed(self) -> Abilities:
        return replace(super().assumed(), rivals={"raw": RIVALS})

    async def probe(self, endpoint: Endpoint) -> Abilities:
        card = await self._model_card(endpoint)
        abilities = self.assumed()
        if card.get("owned_by") == "vllm":
            abilities = replace(abilities, rivals={"raw": VLLM_RIVALS}, reports_controls="as text")
        return replace(abilities, n_ctx=_context_length(card) or abilities.n_ctx)

    async def context_length(self, endpoint: Endpoint) -> int | None:
        return _context_length(await self._model_card(endpoint))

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
        body |= given(suffix=query.suffix, logprobs=unless(query.probabilities, 0))
        return ServiceCall("/completions", body | {"prompt": query.prompt}, reader())

    async def _model_card(self, endpoint: Endpoint) -> Json:
        """The model's entry in the service's list. Many gateways and keys give no such list."""
        if self.settings.completions_endpoint or self.settings.chat_endpoint:
            return {}
        try:
            listed = (await endpoint.fetch("/models")).get("data")
        except ServiceError as fault:
            if fault.is_passing:
                raise
            return {}
        entries = listed if isinstance(listed, list) else []
        cards = {str(each.get("id")): each for each in entries if isinstance(each, dict)}
        card = cards.get(self.settings.model or next(iter(cards), ""), {})
        return cards.get(str(card.get("parent")), card)  # An adapter's has no length.


def _context_length(card: Json) -> int | None:
    length = card.get("max_model_len")
    return length if isinstance(length, int) and length > 0 else None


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
    tops = logprobs.get("top_logprobs") or repeat(None)
    rivals = ({token: probability(each) for token, each in (top or {}).items()} for top in tops)
    tokens = map(Piece, logprobs.get("tokens") or repeat(""), chances, rivals)
    pieces = alignment.feed(text, tokens, is_last=outcome.complete)
    if reason == "stop":
        outcome.end_probability = alignment.unsaid
    return pieces
