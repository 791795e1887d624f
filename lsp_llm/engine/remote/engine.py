"""A model behind an endpoint as an `Engine`."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import replace

from lsp_llm.config.settings import RemoteModel
from lsp_llm.decoding.text import StopFilter
from lsp_llm.engine.dry_run import intercept
from lsp_llm.engine.protocol import (
    Conversation,
    Generated,
    Generation,
    Guess,
    Message,
    ModelInfo,
    Prediction,
    Priority,
    Status,
    Timings,
)
from lsp_llm.engine.remote import prompts
from lsp_llm.engine.remote.connection import ServiceConnection
from lsp_llm.engine.remote.faults import ServiceError, only_thought
from lsp_llm.engine.remote.masking import Masks, masked_prediction
from lsp_llm.engine.remote.predict import predict, read_ahead
from lsp_llm.engine.remote.service import MOST_STOPS, Query, Reception
from lsp_llm.errors import OnlyThoughtError, RequestError
from lsp_llm.secrets.gate import Gate

MOST_MESSAGES = 50_000
ROOM_TO_THINK = 100
"""An answer with fewer tokens is short: a model that thinks is asked not to."""
_REMEMBERED_SECRETS = 256


class RemoteEngine:
    """Every request passes the gate for secrets here, just before it goes out."""

    def __init__(
        self,
        name: str,
        settings: RemoteModel,
        on_change: Callable[[Status], None],
        gate: Callable[[], Gate] = Gate,
    ) -> None:
        self._name = name
        self._gate = gate
        self._answered_secrets: deque[str] = deque(maxlen=_REMEMBERED_SECRETS)
        self._connection = ServiceConnection(name, settings, on_change)

    @property
    def status(self) -> Status:
        return self._connection.status

    async def load(self) -> ModelInfo:
        return (await self._connection.profile()).info

    async def generate(
        self, request: Generation, on_text: Callable[[str], None] | None = None
    ) -> Generated:
        n_ctx = (await self.load()).n_ctx
        if request.automatic:
            await self._connection.pace.turn()
        try:
            return await self._generate(request, n_ctx, on_text)
        except RequestError:
            if (actual := (await self.load()).n_ctx) == n_ctx:
                raise
        return await self._generate(request, actual, on_text)  # The refusal named the length.

    async def predict(self, request: Prediction) -> AsyncGenerator[Guess, None]:
        connection = self._connection
        profile = await connection.profile()
        if request.priority == Priority.BACKGROUND or not request.max_tokens:
            is_welcome = connection.service.reads_ahead and connection.status.state == "ready"
            if is_welcome and (safe := await self._masked(request)):
                await read_ahead(connection, profile, safe)
            return
        if request.automatic:
            await self._connection.pace.turn()
        connection.check_outage(automatic=request.automatic)
        if not (safe := await self._masked(request)):
            return
        with connection.watched():
            async with aclosing(predict(connection, profile, safe)) as guesses:
                async for guess in guesses:
                    yield guess

    async def rehearse(self, request: Generation | Prediction, n_ctx: int) -> None:
        """For a dry run: makes a request ready to go out, and asks the service nothing."""
        if isinstance(request, Prediction):
            await self._masked(request)
        else:
            await self._prepared(request, n_ctx, self._masks())

    async def close(self) -> None:
        await self._connection.close()

    async def _generate(
        self, request: Generation, n_ctx: int, on_text: Callable[[str], None] | None
    ) -> Generated:
        masks = self._masks()
        query, start, dropped = await self._prepared(request, n_ctx, masks)
        is_short = query.messages and query.max_tokens < ROOM_TO_THINK and not request.max_tokens
        query = replace(query, hurried=bool(is_short) and self._connection.thinks)
        self._connection.check_outage(automatic=request.automatic)
        echo = prompts.Echo(start, after_preamble=not self._connection.service.continues_answers)
        stops, outcome = StopFilter(request.stop), Reception()
        texts: list[str] = []
        arrivals: list[float] = []

        def say(text: str) -> None:
            texts.append(text := text.replace(prompts.BREAK, ""))
            if text and on_text:
                on_text(text)

        began = time.monotonic()
        with self._connection.watched(), _refusal_as_mistake():
            async with aclosing(self._connection.pieces_or_chat(query, outcome)) as pieces:
                async for piece in pieces:
                    arrivals.append(time.monotonic())
                    say(stops.feed(masks.restore(echo.feed(piece.text))))
                    if stops.stopped:
                        break
        rest = "" if stops.stopped else masks.restore(echo.held, is_last=True)
        say(stops.feed(rest) + stops.flush())
        usage = outcome.usage(len(arrivals))
        timings = _timings(began, arrivals or [time.monotonic()], usage.completion_tokens)
        cut_short = outcome.hit_limit and not stops.stopped
        if cut_short and query.messages and not request.max_tokens and not "".join(texts).strip():
            if is_short and self._connection.find_way_to_hurry(was_hurried=query.hurried):
                return await self._generate(request, n_ctx, on_text)
            remedy = f"Raise max_tokens, or {self._connection.service.advice_to_think_less}."
            raise OnlyThoughtError(*only_thought(self._connection.place, remedy).args)
        return Generated("".join(texts), "length" if cut_short else "stop", usage, timings, dropped)

    async def _masked(self, request: Prediction) -> Prediction | None:
        safe = await asyncio.to_thread(masked_prediction, request, self._gate())
        intercept(self._name, safe)
        return safe

    def _masks(self) -> Masks:
        return Masks(self._gate(), self._answered_secrets)

    async def _prepared(
        self, request: Generation, n_ctx: int, masks: Masks
    ) -> tuple[Query, str, int]:
        query, start, dropped = await asyncio.to_thread(self._query, request, n_ctx, masks)
        prompt = Conversation(query.messages) if query.messages else (query.prompt,)
        intercept(self._name, replace(request, prompt=prompt))
        return query, start, dropped

    def _query(self, request: Generation, n_ctx: int, masks: Masks) -> tuple[Query, str, int]:
        """The query, the start of the answer if we gave one, and how many messages were dropped."""
        query = Query(
            request.max_tokens or min(request.default_max_tokens, n_ctx // 2),
            sampling=request.sampling,
            stop=request.stop[:MOST_STOPS],
            min_tokens=request.min_tokens,
        )
        if not isinstance(request.prompt, Conversation):
            if not (prompt := prompts.spelled(request.prompt)):
                raise RequestError("The prompt is empty. Give the model some text to continue.")
            return replace(query, prompt=masks.hide([prompt])[0]), "", 0
        if len(request.prompt.messages) > MOST_MESSAGES:
            raise RequestError(
                f"The conversation has over {MOST_MESSAGES:,} messages. Send only the newest."
            )
        service = self._connection.service
        messages = prompts.newest_that_fit(request.prompt.messages, n_ctx - query.max_tokens)
        dropped = len(request.prompt.messages) - len(messages)
        contents = masks.hide([message.content for message in messages])
        messages = tuple(map(Message, (message.role for message in messages), contents))
        start = messages[-1].content if messages[1:] and messages[-1].role == "assistant" else ""
        if start:
            query = replace(query, stop=())  # One could match in the start, if it is repeated.
            messages = messages if service.continues_answers else prompts.asking_to_begin(messages)
        return replace(query, messages=messages), start, dropped


@contextmanager
def _refusal_as_mistake() -> Iterator[None]:
    """One prompt that is too long is no outage."""
    try:
        yield
    except ServiceError as fault:
        if fault.kind in (400, 413, 422):
            raise RequestError(*fault.args) from None
        raise


def _timings(began: float, arrivals: list[float], tokens: int) -> Timings:
    """As seen from here, so the network's delay counts as reading the prompt."""
    decoding = arrivals[-1] - arrivals[0]
    rate = (tokens - 1) / decoding if decoding and tokens else 0.0
    return Timings(1000 * (arrivals[0] - began), 1000 * decoding, rate)
