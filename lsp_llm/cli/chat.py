"""`lsp-llm chat`."""

import sys
from typing import Annotated

import typer

from lsp_llm.cli import options
from lsp_llm.config.layers import leave_working_directory
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.errors import UserError
from lsp_llm.text.encoding import decode_text

MAX_INPUT_BYTES = 16 << 20


@options.with_generation_flags
def chat(
    message: Annotated[
        str | None,
        typer.Argument(metavar="[MESSAGE]", help="A question. Piped input goes before it."),
    ] = None,
    system: Annotated[str | None, typer.Option(help="The system prompt.")] = None,
    *,
    parameters: GenerationParameters,
    config: options.Config = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Ask the chat model one question, or without MESSAGE hold a conversation."""
    from lsp_llm.cli.conversation import Chat, converse, started

    settings = options.load_settings(config, model, role="chat")
    if system is not None:
        own = settings.chat.model_copy(update={"system": options.argument_text(system)})
        settings = settings.model_copy(update={"chat": own})
    question = _question(message)
    if model is None:
        leave_working_directory()
    with started(settings) as (runner, engines):
        conversation = Chat(engines, settings, parameters, as_json)
        if question is None:
            converse(runner, conversation)
        else:
            runner.run(conversation.ask(question))


def _question(message: str | None) -> str | None:
    """The piped input and the message as one question. None asks for a conversation."""
    at_keyboard = sys.stdin is not None and sys.stdin.isatty()
    if message is None and at_keyboard:
        return None
    piped = b"" if at_keyboard or sys.stdin is None else sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(piped) > MAX_INPUT_BYTES or "\0" in (text := decode_text(piped)):
        raise UserError(f"The input is not text of at most {MAX_INPUT_BYTES >> 20} MiB. Pipe less.")
    parts = (text.rstrip(), options.argument_text(message or ""))
    if question := "\n\n".join(part for part in parts if part.strip()):
        return question
    raise UserError('There is nothing to ask. Give a message, as in lsp-llm chat "Hello".')
