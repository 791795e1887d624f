"""A conversation as a request to the chat model, and what the user must know of its answer."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

from lsp_llm.config.chat import ChatSettings
from lsp_llm.engine.loops import Answer
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.engine.protocol import Conversation, Generated, Generation, Message, Sampling
from lsp_llm.errors import RequestError


def chat_request(
    messages: Sequence[Message],
    settings: ChatSettings,
    parameters: GenerationParameters | None = None,
) -> Generation:
    """The settings fill in what the parameters leave out."""
    if not any(message.role == "user" for message in messages):
        raise RequestError("The conversation has no user message. Add one.")
    defaults = Sampling(**settings.model_dump(include={field.name for field in fields(Sampling)}))
    parameters = parameters or GenerationParameters()
    request = parameters.generation(Conversation(tuple(messages)), defaults)
    return replace(request, default_max_tokens=max(settings.max_tokens, request.min_tokens))


def with_system(messages: Sequence[Message], system: str) -> list[Message]:
    if not system or any(message.role == "system" for message in messages):
        return list(messages)
    return [Message("system", system), *messages]


def caveats(answer: Generated | Answer) -> Iterator[str]:
    if count := answer.dropped_messages:
        yield (
            f"The conversation has outgrown n_ctx, so the model did not see its {count} oldest "
            "messages. Raise n_ctx or start a new chat."
        )
    if answer.finish_reason == "length":
        yield "The answer was cut off at its length limit (max_tokens or n_ctx)."
    if answer.finish_reason == "loop":
        yield "The answer was ended, because it kept repeating itself."
