"""llama.cpp's server. Its grammars let a prediction be healed as a local one is."""

import math
from pathlib import PureWindowsPath
from urllib.parse import quote

from lsp_llm.engine.fim import FAMILIES
from lsp_llm.engine.remote import openai
from lsp_llm.engine.remote.faults import ServiceError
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

RIVALS = 40
_CONTROLS = frozenset(token for layout in FAMILIES.values() for token in layout.controls)
_JOINED = ".append"


class LlamaServer(Service):
    debounce_ms = 0
    requests_per_second = math.inf
    reads_ahead = True
    continues_answers = True
    ways_to_think_less = ({"chat_template_kwargs": {"enable_thinking": False}},)
    advice_to_think_less = "set extra_body = { chat_template_kwargs = { enable_thinking = false } }"

    def must_probe(self) -> bool:
        return True

    async def probe(self, endpoint: Endpoint) -> Abilities:
        model = self.settings.model
        sample = {"content": " x".join([*sorted(_CONTROLS), _JOINED]), "with_pieces": True}
        try:
            props = await endpoint.fetch("/props", query=f"model={quote(model)}" if model else "")
            tokenized = await endpoint.fetch("/tokenize", sample | given(model=model))
        except ServiceError as fault:
            if fault.kind != 404:
                raise
            # A gateway may pass on only these.
            return Abilities(4096, ("suffix", "raw"), rivals={"raw": RIVALS})
        tokens = tokenized.get("tokens", ())
        pieces = {str(token.get("piece")) for token in tokens if isinstance(token, dict)}
        return Abilities(
            n_ctx=props.get("default_generation_settings", {}).get("n_ctx") or 4096,
            modes=("raw",),
            controls=_CONTROLS & pieces,
            rivals={"raw": RIVALS},
            reports_controls="without text",
            joins_punctuation=_JOINED in pieces,
            model_name=PureWindowsPath(props.get("model_path") or "").name or model or "",
            slots=int(props.get("total_slots") or 1),
        )

    def call(self, query: Query) -> ServiceCall:
        sampling = query.sampling
        body = given(
            model=self.settings.model,
            stream=True,
            cache_prompt=True,
            temperature=sampling.temperature,
            top_k=sampling.top_k if sampling.temperature else 1,
            top_p=sampling.top_p,
            min_p=0,
            repeat_penalty=sampling.repeat_penalty,
            repeat_last_n=sampling.repeat_last_n,
            seed=sampling.seed,
            stop=query.stop,
            ignore_eos=True if query.min_tokens and query.min_tokens >= query.max_tokens else None,
        )
        if query.messages:
            body |= {"messages": as_json(query.messages), "max_tokens": query.max_tokens}
            body["stream_options"] = {"include_usage": True}
            return ServiceCall("/v1/chat/completions", body, openai.reader())
        body["n_predict"] = query.max_tokens
        if query.slot is not None:
            body |= {"id_slot": query.slot, "timings_per_token": True}
        if query.probabilities:
            body["n_probs"] = query.probabilities
        if query.start:
            literal = "".join(f"\\U{ord(character):08x}" for character in query.start)
            body["grammar"] = f'root ::= "{literal}" .*'
        if query.suffix is not None:
            body |= {"input_prefix": query.prompt, "input_suffix": query.suffix}
            return ServiceCall("/infill", body, _read)
        return ServiceCall("/completion", body | {"prompt": query.prompt}, _read)


def _read(event: Json, outcome: Reception) -> list[Piece]:
    """A control token has a probability but no text."""
    text, tokens = event.get("content") or "", event.get("completion_probabilities")
    if timings := event.get("timings"):
        outcome.cached_tokens = max(timings.get("cache_n") or 0, 0)
    if event.get("stop"):
        outcome.complete = True
        outcome.hit_limit = event.get("stop_type") == "limit"
        outcome.slot = event.get("id_slot")
        outcome.prompt_tokens = event.get("tokens_evaluated") or 0
        outcome.completion_tokens = event.get("tokens_predicted") or 0
        return [Piece(text)] if text else []
    return [scored(text, tokens)] if text or tokens else []
