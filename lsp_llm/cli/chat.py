"""`lsp-llm chat`."""

import asyncio
import logging
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lsp_llm.cli import options
from lsp_llm.cli.generation_flags import argument_text, with_generation_flags
from lsp_llm.cli.place import redirected_file, working_folders
from lsp_llm.cli.preview import print_preview
from lsp_llm.cli.settings import load_settings
from lsp_llm.cli.terminal import harmless
from lsp_llm.config.layers import leave_working_directory
from lsp_llm.config.settings import Settings
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.errors import UserError
from lsp_llm.text.encoding import decode_text

if TYPE_CHECKING:
    from lsp_llm.context.files import Files
    from lsp_llm.secrets.exclusions import Exclusions

MAX_INPUT_BYTES = 16 << 20
_MOST_FILES_NAMED = 5

log = logging.getLogger(__name__)


@with_generation_flags
def chat(
    message: Annotated[
        str | None,
        typer.Argument(metavar="[MESSAGE]", help="A question. Piped input goes before it."),
    ] = None,
    system: Annotated[str | None, typer.Option(help="The system prompt.")] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show what would be sent, and send nothing.")
    ] = False,
    *,
    parameters: GenerationParameters,
    config: options.Config = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Ask the chat model one question, or without MESSAGE hold a conversation."""
    from lsp_llm.cli.conversation import Chat, converse, started
    from lsp_llm.cli.engines import loaded_engines
    from lsp_llm.engine.pool import is_remote
    from lsp_llm.secrets.gate import gate_in

    piped, folders = _piped_input(), working_folders()
    question = _question(message, piped)
    on_screen = piped is None and sys.stdout.isatty() and not as_json
    # A script's question is answered as it stands, unless it asks for more with an `@`.
    wants_project = question is None or on_screen or ("@" in question and not piped)
    root = next(iter(folders), None)
    settings = load_settings(config, model, role="chat", root=root)
    if system is not None:
        own = settings.chat.model_copy(update={"system": argument_text(system)})
        settings = settings.model_copy(update={"chat": own})
    if model is None:
        leave_working_directory()
    gate, remote = gate_in(folders, settings.context), is_remote(settings, "chat")

    def asked() -> str:
        fit = _for_a_remote_model(piped, gate.exclusions) if piped and remote else piped
        return _question(message, fit or "") or ""

    with _files(root if wants_project else None, settings, watch=question is None) as files:
        if preview:
            from lsp_llm.context import preview as previews

            async def request() -> None:
                async with loaded_engines(settings, "chat", gate) as engines:
                    silent = Chat(engines, settings, parameters, True, files, on_screen)
                    await silent.ask(asked())

            print_preview(asyncio.run(previews.preview(request, remote=remote)), as_json=as_json)
            return
        with started(settings, gate) as (runner, engines):
            conversation = Chat(engines, settings, parameters, as_json, files, on_screen)
            if question is None:
                converse(runner, conversation)
            else:
                runner.run(conversation.ask(asked()))


def _for_a_remote_model(piped: str, exclusions: "Exclusions") -> str:
    """The input without the hunks of excluded files. Masks in their place would be all noise."""
    from lsp_llm.secrets.gate import masked, require_no_doubt
    from lsp_llm.secrets.patch_exclusions import PatchExclusions

    if file := redirected_file():
        if reason := exclusions.objection(file, piped):
            raise UserError(f"No remote model may read {file.name}: {reason}.")
        require_no_doubt(exclusions.doubt(file))
    hunks = PatchExclusions(exclusions, [file and file.parent]).hunks_in(piped)
    if names := list(dict.fromkeys(hunk.name for hunk in hunks)):
        more = len(names) - _MOST_FILES_NAMED
        listed = ", ".join(names[:_MOST_FILES_NAMED]) + (f" and {more} more" if more > 0 else "")
        log.warning("The changes to excluded files were left out: %s.", harmless(listed))
    return masked(piped, (hunk.span for hunk in hunks))


def _files(
    root: Path | None, settings: Settings, *, watch: bool
) -> AbstractContextManager["Files | None"]:
    if root is None:
        return nullcontext()
    from lsp_llm.cli.project import project_files

    return project_files(root, settings.context, watch=watch)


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
    parts = ((piped or "").rstrip(), argument_text(message or ""))
    if question := "\n\n".join(part for part in parts if part.strip()):
        return question
    raise UserError('There is nothing to ask. Give a message, as in lsp-llm chat "Hello".')
