"""A chat in the terminal: one answer, or turn after turn."""

import asyncio
import dataclasses
import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, AsyncExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING

from lsp_llm.chat.request import caveats, chat_request, with_system
from lsp_llm.cli.engines import loaded_engines
from lsp_llm.cli.terminal import harmless, plain_answer
from lsp_llm.config.settings import Settings
from lsp_llm.engine.loops import answer_without_loop
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import Message
from lsp_llm.engine.reasoning import without_thinking
from lsp_llm.errors import UserError
from lsp_llm.secrets.gate import Gate

if TYPE_CHECKING:
    from prompt_toolkit import PromptSession

    from lsp_llm.context.files import Files

GREETING = (
    "@ adds a file or a symbol. Alt-Enter adds a line. Ctrl-C stops an answer. "
    "/clear starts over. Ctrl-D ends."
)

log = logging.getLogger(__name__)


@dataclasses.dataclass
class Chat:
    """A conversation so far, and the model that answers in it."""

    engines: Engines
    settings: Settings
    parameters: GenerationParameters
    as_json: bool
    files: "Files | None" = None
    on_screen: bool = False
    """Whether someone is watching. Then the model is briefed unasked, and a loop is ended."""
    messages: list[Message] = dataclasses.field(default_factory=list)

    async def ask(self, question: str) -> None:
        """An answer that is stopped half way stays in the conversation."""
        asked = [*self.messages, Message("user", question)]
        chat, engine = self.settings.chat, self.engines.for_role("chat")
        told = await self._briefed(with_system(asked, chat.system))
        request = chat_request(told, chat, self.parameters)
        pieces: list[str] = []
        try:
            with self._display() as show:

                def on_text(piece: str) -> None:
                    pieces.append(piece)
                    show(piece)

                answer = await (
                    answer_without_loop(engine, request, on_text, question)
                    if self.on_screen
                    else engine.generate(request, on_text)
                )
        finally:
            if said := without_thinking("".join(pieces)):
                self.messages = [*asked, Message("assistant", said)]
        if self.as_json:
            print(json.dumps(dataclasses.asdict(answer)), flush=True)
        for caveat in caveats(answer):
            log.warning("%s", caveat)

    async def _briefed(self, messages: list[Message]) -> list[Message]:
        """Adds what they need of the project, and says what that is."""
        if not self.files:
            return messages
        from lsp_llm.chat.briefing import briefed

        model = await self.engines.for_role("chat").load()
        files = dataclasses.replace(self.files, remote=model.remote)
        briefing = await briefed(messages, files, model.n_ctx, mentions_only=not self.on_screen)
        for warning in briefing.warnings:
            log.warning("%s", harmless(warning))
        if labels := ", ".join(each.label for each in briefing.given):
            print(f"Given to the model: {harmless(labels)}", file=sys.stderr)
        return briefing.messages

    def _display(self) -> AbstractContextManager[Callable[[str], None]]:
        if self.as_json:
            return nullcontext(lambda _: None)
        if not sys.stdout.isatty():
            return plain_answer()
        from lsp_llm.cli.highlighting import highlighted_answer

        return highlighted_answer()


@contextmanager
def started(settings: Settings, gate: Gate) -> Iterator[tuple[asyncio.Runner, Engines]]:
    """A runner for several turns, since Ctrl-C cancels only what it is running."""
    # A log line for each request would land in the middle of the answer.
    logging.getLogger("lsp_llm").setLevel(logging.WARNING)
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        try:
            engines = loaded_engines(settings, "chat", gate)
            yield runner, runner.run(stack.enter_async_context(engines))
        finally:
            runner.run(stack.aclose())


def converse(runner: asyncio.Runner, chat: Chat) -> None:
    print(GREETING, file=sys.stderr)
    session = _line_editor(chat.files, chat.settings)
    while (line := runner.run(_read(session))).strip() not in ("/exit", "/quit"):
        try:
            if line.strip() == "/clear":
                chat.messages = []
            elif line.strip():
                runner.run(chat.ask(line))
        except KeyboardInterrupt:
            print("Stopped.", file=sys.stderr)
        except UserError as error:
            log.error("%s", error)


async def _read(session: "PromptSession[str]") -> str:
    try:
        return await session.prompt_async("\n> ", prompt_continuation="  ")
    except KeyboardInterrupt:
        return ""
    except EOFError:
        return "/exit"


def _line_editor(files: "Files | None", settings: Settings) -> "PromptSession[str]":
    from prompt_toolkit import PromptSession
    from prompt_toolkit.key_binding import KeyBindings
    from prompt_toolkit.output import create_output

    from lsp_llm.cli.input_history import InputHistory
    from lsp_llm.cli.project import MentionCompleter

    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    output = create_output(always_prefer_tty=True)
    return PromptSession(
        history=InputHistory(settings),
        key_bindings=keys,
        output=output,
        completer=MentionCompleter(files) if files else None,
        complete_in_thread=True,
    )
