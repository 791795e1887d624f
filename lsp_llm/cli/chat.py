"""`lsp-llm chat`."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lsp_llm.cli import options
from lsp_llm.cli.place import project_root
from lsp_llm.config.layers import leave_working_directory
from lsp_llm.config.settings import Settings
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.errors import UserError
from lsp_llm.text.encoding import decode_text

if TYPE_CHECKING:
    from lsp_llm.context.files import Files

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

    piped = _piped_input()
    question = _question(message, piped)
    on_screen = piped is None and sys.stdout.isatty() and not as_json
    # A script's question is answered as it stands, unless it asks for more with an `@`.
    wants_project = question is None or on_screen or ("@" in question and not piped)
    root = (project_root(Path.cwd()) or Path.cwd()) if wants_project else None
    settings = options.load_settings(config, model, role="chat", root=root)
    if system is not None:
        own = settings.chat.model_copy(update={"system": options.argument_text(system)})
        settings = settings.model_copy(update={"chat": own})
    if model is None:
        leave_working_directory()
    with _files(root, settings) as files, started(settings) as (runner, engines):
        conversation = Chat(engines, settings, parameters, as_json, files, on_screen)
        if question is None:
            converse(runner, conversation)
        else:
            runner.run(conversation.ask(question))


def _files(root: Path | None, settings: Settings) -> AbstractContextManager["Files | None"]:
    if root is None:
        return nullcontext()
    from lsp_llm.cli.project import project_files

    return project_files(root, settings.context)


def _piped_input() -> str | None:
    """None at a keyboard."""
    if sys.stdin is not None and sys.stdin.isatty():
        return None
    piped = b"" if sys.stdin is None else sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(piped) > MAX_INPUT_BYTES or "\0" in (text := decode_text(piped)):
        raise UserError(f"The input is not text of at most {MAX_INPUT_BYTES >> 20} MiB. Pipe less.")
    return text


def _question(message: str | None, piped: str | None) -> str | None:
    """The piped input and the message as one question. None asks for a conversation."""
    if message is None and piped is None:
        return None
    parts = ((piped or "").rstrip(), options.argument_text(message or ""))
    if question := "\n\n".join(part for part in parts if part.strip()):
        return question
    raise UserError('There is nothing to ask. Give a message, as in lsp-llm chat "Hello".')
