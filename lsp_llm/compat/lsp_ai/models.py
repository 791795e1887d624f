"""One of lsp-ai's models, with the parameters of one use, as one of ours."""

from typing import Any

from pydantic import ValidationError

from lsp_llm.compat.lsp_ai import shape
from lsp_llm.config import paths
from lsp_llm.config.layers import locate
from lsp_llm.config.settings import FimTokens, LocalModel, RemoteModel
from lsp_llm.errors import RequestError

OLLAMA = "http://localhost:11434"
_PROVIDERS = {"open_ai": "openai", "gemini": "openai", "mistral_fim": "mistral"}
_SAMPLING = ("temperature", "top_p")
_LSP_AI_TEMPERATURE = 0.1
_AUTH = ("auth_token", "auth_token_env_var_name")
# A local model's own tokens are found in its file, along with those for other files' text.
_DETECTED = ("<|fim_prefix|>", "<fim_prefix>", "<｜fim▁begin｜>", "<PRE>")

MODEL_KEYS = {
    "llama_cpp": ("file_path", "repository", "name", "n_ctx", "n_gpu_layers"),
    "ollama": ("model", "generate_endpoint", "chat_endpoint"),
    "open_ai": ("model", "completions_endpoint", "chat_endpoint", *_AUTH),
    "anthropic": ("model", "chat_endpoint", *_AUTH),
    "mistral_fim": ("model", "fim_endpoint", *_AUTH),
    "gemini": ("model", "chat_endpoint", *_AUTH),
}
PASSED_ON = {
    "llama_cpp": ("chat_template", "chat_format"),
    "ollama": ("options", "keep_alive", "template"),
    "open_ai": (*_SAMPLING, "presence_penalty", "frequency_penalty"),
    "anthropic": _SAMPLING,
    "mistral_fim": (*_SAMPLING, "min_tokens", "random_seed", "stop"),
    "gemini": (),
}


def translated(
    place: str, model: shape.ModelOptions, parameters: shape.PromptOptions, *, chat: bool
) -> LocalModel | RemoteModel:
    extra = parameters.model_extra or {}
    passed = {name: extra[name] for name in PASSED_ON[model.type] if extra.get(name) is not None}
    try:
        if model.type == "llama_cpp":
            return _local(place, model, parameters.fim, passed)
        return _remote(place, model, parameters, passed, chat=chat)
    except ValidationError as failure:
        raise shape.mistake(place, failure) from None


def _local(
    place: str, model: shape.ModelOptions, fim: shape.Fim | None, passed: dict[str, Any]
) -> LocalModel:
    if model.file_path:
        source = locate(model.file_path, paths.config_file().parent)
    elif model.repository and model.name:
        source = f"{model.repository}:{model.name}"
    else:
        raise RequestError(f"{place} needs file_path, or repository and name.")
    tokens = None
    if fim and fim.start.strip() not in _DETECTED:
        tokens = _tokens(fim.start.strip(), fim.middle.strip(), fim.end.strip())
    return LocalModel(
        source=source,
        fim=tokens or "auto",
        chat_template=passed.get("chat_template") or passed.get("chat_format"),
        **model.model_dump(include={"n_ctx", "n_gpu_layers"}, exclude_none=True),
    )


def _remote(
    place: str,
    model: shape.ModelOptions,
    parameters: shape.PromptOptions,
    passed: dict[str, Any],
    *,
    chat: bool,
) -> RemoteModel:
    chats, completions = _addresses(model)
    if not (chats or completions):
        raise RequestError(f"{place} has no endpoint. Add the one that its type needs.")
    fim: object = "none"
    if model.type == "mistral_fim":
        fim = "suffix"
    elif parameters.fim and completions:
        fim = _tokens(parameters.fim.start, parameters.fim.middle, parameters.fim.end)
    elif chat or not completions:
        fim = "chat"
    if model.type == "mistral_fim" and "top_p" in passed:
        # Mistral refuses top_p with our temperature of 0.
        passed = {"temperature": _LSP_AI_TEMPERATURE} | passed
    options = passed.get("options")
    passed |= parameters.gemini.model_dump(
        include={"stop", *_SAMPLING}, exclude_none=True, by_alias=False
    )
    remote = RemoteModel.model_validate(
        {
            "provider": _PROVIDERS.get(model.type, model.type),
            "endpoint": chats or completions,
            "chat_endpoint": chats,
            "completions_endpoint": completions,
            "model": model.model,
            "api_key_env": model.auth_token_env_var_name,
            "fim": fim,
            "n_ctx": options.get("num_ctx") if isinstance(options, dict) else None,
            "debounce_ms": 0,
            "max_requests_per_second": model.max_requests_per_second,
            "extra_body": passed,
        }
    )
    return (
        remote.with_key(model.auth_token) if model.auth_token and not remote.api_key_env else remote
    )


def _addresses(model: shape.ModelOptions) -> tuple[str | None, str | None]:
    """The model's endpoints for chat and for completions."""
    match model.type:
        case "ollama":
            chats = model.chat_endpoint or f"{OLLAMA}/api/chat"
            return chats, model.generate_endpoint or f"{OLLAMA}/api/generate"
        case "gemini" if model.chat_endpoint:
            base = model.chat_endpoint.rstrip("/").removesuffix("/models")
            return f"{base}/openai/chat/completions", None
        case "mistral_fim":
            return None, model.fim_endpoint
        case "open_ai":
            return model.chat_endpoint, model.completions_endpoint
        case _:
            return model.chat_endpoint, None


def _tokens(start: str, middle: str, end: str) -> FimTokens:
    """Our names for the FIM tokens, which lsp-ai names by their order in the prompt."""
    return FimTokens(prefix=start, suffix=middle, middle=end)
