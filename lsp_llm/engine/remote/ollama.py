"""Ollama's own API, which unlike its OpenAI one takes raw prompts."""

import math
from dataclasses import replace

from lsp_llm.engine.remote.http import Endpoint, Json
from lsp_llm.engine.remote.service import (
    Abilities,
    Piece,
    Query,
    Reception,
    Service,
    ServiceCall,
    as_json,
    given,
    scored,
)

SMALLEST_DEFAULT_N_CTX = 4096
RIVALS = 20


class Ollama(Service):
    debounce_ms = 0
    requests_per_second = math.inf

    def must_probe(self) -> bool:
        return self.settings.fim == "auto"

    def assumed(self) -> Abilities:
        return Abilities(SMALLEST_DEFAULT_N_CTX, ("raw",), rivals={"raw": RIVALS, "suffix": RIVALS})

    async def probe(self, endpoint: Endpoint) -> Abilities:
        shown = await endpoint.fetch("/api/show", {"model": self.settings.model})
        if "insert" in (shown.get("capabilities") or ()):
            return replace(self.assumed(), modes=("suffix",))
        if shown.get("remote_host"):
            return Abilities(SMALLEST_DEFAULT_N_CTX, ("chat",))
        return self.assumed()

    def call(self, query: Query) -> ServiceCall:
        sampling = query.sampling
        options = given(
            num_predict=query.max_tokens,
            num_ctx=self.settings.n_ctx,
            temperature=sampling.temperature,
            top_k=sampling.top_k,
            top_p=sampling.top_p,
            repeat_penalty=sampling.repeat_penalty,
            repeat_last_n=sampling.repeat_last_n,
            # Left unset, they are the model's own for prose, and code must repeat its names.
            presence_penalty=0,
            frequency_penalty=0,
            seed=sampling.seed,
            stop=query.stop,
        )
        body = given(model=self.settings.model, stream=True, think=False, options=options)
        if query.messages:
            return ServiceCall("/api/chat", body | {"messages": as_json(query.messages)}, _read)
        # An empty prompt would only load the model, and an empty suffix would start a chat.
        body["prompt"] = query.prompt or "\n"
        body |= {"raw": True} if query.suffix is None else {"suffix": query.suffix or "\n"}
        if query.probabilities:
            body |= {"logprobs": True, "top_logprobs": query.probabilities}
        return ServiceCall("/api/generate", body, _read)


def _read(event: Json, outcome: Reception) -> list[Piece]:
    if event.get("done"):
        outcome.complete = True
        outcome.hit_limit = event.get("done_reason") == "length"
        outcome.prompt_tokens = event.get("prompt_eval_count") or 0
        outcome.completion_tokens = event.get("eval_count") or 0
    text = event.get("response") or (event.get("message") or {}).get("content")
    return [scored(text, event.get("logprobs"))] if text else []
