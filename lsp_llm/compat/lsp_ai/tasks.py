"""What lsp-ai calls a completion, a chat, an action or a generation: a model and its prompt."""

from collections.abc import Mapping
from dataclasses import dataclass

from lsp_llm.compat.lsp_ai import shape
from lsp_llm.compat.lsp_ai.models import PASSED_ON, translated
from lsp_llm.config.settings import LocalModel, RemoteModel
from lsp_llm.errors import RequestError

# lsp-ai's own defaults, except that it sets no limit for Ollama.
_MAX_TOKENS = {"llama_cpp": 32, "ollama": 1024}
_USUAL_MAX_TOKENS = 64


@dataclass(frozen=True)
class Task:
    """One use of a model, checked and ready to run."""

    use: shape.Use
    model: LocalModel | RemoteModel
    messages: tuple[shape.MessageTemplate, ...]
    """The templates. Without any, the model continues the code or fills it in."""
    is_fim: bool
    max_tokens: int
    requests_per_second: float
    ignored: tuple[str, ...]
    """The keys that have no effect."""


def task_for(place: str, use: shape.Use, models: Mapping[str, shape.ModelOptions]) -> Task:
    if not (model := models.get(use.model)):
        known = ", ".join(models) or "none"
        raise RequestError(f"{place}.model: {use.model} is not among the models ({known}).")
    parameters, is_chat = use.parameters, isinstance(use, shape.ChatUse)
    is_fim = not is_chat and (parameters.fim is not None or model.type == "mistral_fim")
    messages = () if is_fim else _messages(parameters)
    if messages and not is_chat and messages[-1].role == "system":
        messages = (*messages, shape.MessageTemplate(role="user", content="{CODE}"))
    read = {f"{place}.parameters.{name}" for name in PASSED_ON[model.type]}
    ignored = [key for key in use.unknown_keys(place) if key not in read]
    if is_fim and _messages(parameters):
        ignored.append(f"{place}.parameters.messages")
    if is_chat and "post_process" in use.model_fields_set:
        ignored.append(f"{place}.post_process")
    return Task(
        use,
        translated(f"models.{use.model}", model, parameters, chat=bool(messages) or is_chat),
        messages,
        is_fim,
        _max_tokens(parameters) or _MAX_TOKENS.get(model.type, _USUAL_MAX_TOKENS),
        model.max_requests_per_second,
        tuple(ignored),
    )


def _messages(parameters: shape.PromptOptions) -> tuple[shape.MessageTemplate, ...]:
    system = parameters.instruction.text if parameters.instruction else parameters.system
    head = [shape.MessageTemplate(role="system", content=system)] if system else []
    contents = (
        shape.MessageTemplate(
            role="assistant" if each.role == "model" else "user", content=each.text
        )
        for each in parameters.contents
    )
    return *head, *parameters.messages, *contents


def _max_tokens(parameters: shape.PromptOptions) -> int | None:
    match parameters.model_extra:
        case {"options": {"num_predict": int(limit)}} if limit > 0:
            return limit
    return parameters.max_tokens or parameters.gemini.max_tokens
