"""The state of our dealings with one service: what it can do, and whether it is answering."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field, replace

from lsp_llm.config.settings import Provider, RemoteModel
from lsp_llm.engine.fim import Layout
from lsp_llm.engine.protocol import ModelInfo, Status
from lsp_llm.engine.remote import faults
from lsp_llm.engine.remote.anthropic import Anthropic
from lsp_llm.engine.remote.dialect import Dialect
from lsp_llm.engine.remote.faults import ServiceError
from lsp_llm.engine.remote.healing import KnownPieces
from lsp_llm.engine.remote.http import Endpoint, Json
from lsp_llm.engine.remote.llama_server import LlamaServer
from lsp_llm.engine.remote.ollama import Ollama
from lsp_llm.engine.remote.openai import Mistral, OpenAi
from lsp_llm.engine.remote.pacing import Outage, Pace
from lsp_llm.engine.remote.prompts import asking_to_continue, defused, raw_layout
from lsp_llm.engine.remote.service import (
    Abilities,
    Mode,
    Piece,
    Query,
    Reception,
    Service,
    ServiceCall,
)
from lsp_llm.engine.remote.slots import OwnSlot
from lsp_llm.errors import ModelError

SERVICES: dict[Provider, type[Service]] = {
    "llama-server": LlamaServer,
    "ollama": Ollama,
    "openai": OpenAi,
    "anthropic": Anthropic,
    "mistral": Mistral,
}
_WRONG_SHAPE = (AttributeError, KeyError, IndexError, TypeError, OverflowError)


@dataclass
class ServiceProfile:
    """What a service has turned out to support."""

    abilities: Abilities
    layout: Layout
    modes: tuple[Mode, ...]
    """Those to try, or the one that has worked."""
    info: ModelInfo
    refused: set[Mode] = field(default_factory=set)
    """Noted at once, since the next key often cancels the request that follows a refusal."""
    known_pieces: KnownPieces = field(default_factory=KnownPieces)

    @property
    def untried(self) -> list[Mode]:
        return [mode for mode in self.modes if mode not in self.refused]

    def refuse(self, *modes: Mode) -> bool:
        """Whether another mode is left. If none is, the mode was not what the service minded."""
        self.refused.update(modes)
        if not self.untried:
            self.refused.clear()
        return bool(self.refused)

    def settle(self, mode: Mode) -> None:
        self.modes, self.refused = (mode,), set()


class ServiceConnection:
    """Sends requests to one service, and notes how they went."""

    def __init__(self, name: str, settings: RemoteModel, on_change: Callable[[Status], None]):
        self._name = name
        self._settings = settings
        self._on_change = on_change
        self._endpoint = Endpoint(settings)
        self._outage: Outage | None = None
        self._probing: asyncio.Task[ServiceProfile] | None = None
        self._slot = OwnSlot()
        self.service = service = SERVICES[settings.provider](settings)
        debounce_ms = service.debounce_ms if settings.debounce_ms is None else settings.debounce_ms
        rate = settings.max_requests_per_second or service.requests_per_second
        self.pace = Pace(debounce_ms / 1000, rate)
        self.thinks = False
        """Whether a short answer's tokens have all gone on thinking."""
        self._dialects: dict[Mode, Dialect] = defaultdict(
            lambda: Dialect(settings.extra_body, self.service.ways_to_think_less)
        )
        self._profile = None if self.service.must_probe() else self._knowing(self.service.assumed())

    @property
    def status(self) -> Status:
        info = self._profile.info if self._profile else None
        if self._outage:
            return Status("error", str(self._outage.fault), info=info)
        return Status("ready" if info else "idle", info=info)

    @property
    def place(self) -> str:
        return self._endpoint.place

    def find_way_to_hurry(self, *, was_hurried: bool) -> bool:
        """Notes that thinking took a whole short answer. True if asking again may go better."""
        self.thinks = True
        return self._dialects["chat"].find_way_to_hurry(was_hurried=was_hurried)

    async def profile(self) -> ServiceProfile:
        if self._profile:
            return self._profile
        if self._probing is None or self._probing.done():
            self.check_outage(automatic=True)
            self._probing = asyncio.create_task(self._probe())
            self._probing.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(self._probing)

    def check_outage(self, *, automatic: bool) -> None:
        if self._outage and self._outage.holds_back(automatic=automatic):
            raise ModelError(*self._outage.fault.args)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """A fault in the block begins or prolongs an outage, and a success ends it."""
        try:
            yield
        except ServiceError as fault:
            if self._outage and self._outage.fault.kind == fault.kind:
                self._outage.prolong(fault)
            else:
                self._outage = Outage(fault)
                self._on_change(self.status)
            raise ModelError(*self._outage.fault.args) from None
        except GeneratorExit:  # The caller has read all that it wants.
            self._recover()
            raise
        self._recover()

    async def pieces(self, query: Query, outcome: Reception) -> AsyncGenerator[Piece, None]:
        """Reads to the very end, because only then can the connection be used again."""
        if self.service.parses_controls:
            safe = tuple(replace(each, content=defused(each.content)) for each in query.messages)
            query = replace(query, messages=safe)
        call, place = self.service.call(query), self.place
        async with aclosing(self._events(query, call)) as events:
            async for event in events:
                try:
                    pieces = call.read(event, outcome)
                except _WRONG_SHAPE:
                    raise faults.strange_answer(place) from None
                for piece in pieces:
                    if not isinstance(piece.text, str):
                        raise faults.strange_answer(place)
                    yield piece
        if outcome.failed or not outcome.complete:
            raise faults.broken_stream(place)

    async def pieces_in_own_slot(
        self, query: Query, outcome: Reception
    ) -> AsyncGenerator[Piece, None]:
        """For requests that follow one another closely, and are often closed early."""
        if (await self.profile()).abilities.slots > 1:
            query = replace(query, slot=await self._slot.get(lambda: self._find_slot(query)))

        def note_answer() -> None:
            if query.slot is not None:
                self._slot.note_answer(was_empty=not outcome.cached_tokens)

        async with aclosing(self.pieces(query, outcome)) as pieces:
            async for piece in pieces:
                note_answer()
                yield piece
        note_answer()

    async def pieces_or_chat(self, query: Query, outcome: Reception) -> AsyncGenerator[Piece, None]:
        """A model that takes no raw prompt is asked in a chat to continue it."""
        profile = await self.profile()
        if not query.messages and profile.untried != ["chat"]:
            try:
                async with aclosing(self.pieces(query, outcome)) as pieces:
                    async for piece in pieces:
                        yield piece
                return
            except ServiceError as fault:
                if not fault.is_refusal or "chat" not in profile.modes:
                    raise
                profile.refused.update(("suffix", "raw"))
        query = replace(query, messages=query.messages or asking_to_continue(query.prompt))
        try:
            async with aclosing(self.pieces(query, outcome)) as pieces:
                async for piece in pieces:
                    yield piece
        except ServiceError as fault:
            if fault.is_refusal:
                profile.refused.clear()
            raise

    async def close(self) -> None:
        if self._probing:
            self._probing.cancel()
        self._slot.close()
        await self._endpoint.close()

    async def _find_slot(self, query: Query) -> int | None:
        """Has the prompt read wherever the service sees fit."""
        outcome = Reception()
        async for _ in self.pieces(query.only_reading(), outcome):
            pass
        self._slot.note_answer()
        return outcome.slot

    async def _events(self, query: Query, call: ServiceCall) -> AsyncGenerator[Json, None]:
        """Sends the call again for as long as its refusals say what to change."""
        settings = self._settings
        is_chat = bool(query.messages) or settings.provider == "anthropic"
        whole_address = settings.chat_endpoint if is_chat else settings.completions_endpoint
        address = whole_address or self._endpoint.address(call.route)
        dialect = self._dialects["chat" if is_chat else "raw"]
        while True:
            body = dialect.spoken(call.body, hurried=query.hurried)
            try:
                async with aclosing(self._endpoint.events(address, body)) as events:
                    async for event in events:
                        yield event
                return
            except ServiceError as fault:
                await self._note_context_length(fault)
                if not dialect.learn(fault, body):
                    raise

    async def _note_context_length(self, fault: ServiceError) -> None:
        """The refusal's own number comes second: vLLM 0.11 takes `max_tokens` off it."""
        if not (self._profile and fault.is_too_long) or self._settings.n_ctx:
            return
        if length := await self.service.context_length(self._endpoint) or fault.context_length:
            info = self._profile.info
            self._profile.info = replace(info, n_ctx=min(info.n_ctx, length))

    async def _probe(self) -> ServiceProfile:
        with self.watched():
            try:
                self._profile = self._knowing(await self.service.probe(self._endpoint))
            except _WRONG_SHAPE:
                raise faults.strange_answer(self._endpoint.place) from None
        self._on_change(self.status)
        return self._profile

    def _knowing(self, abilities: Abilities) -> ServiceProfile:
        settings, modes = self._settings, abilities.modes
        if settings.fim == "suffix":
            modes = ("suffix",)
        elif settings.fim == "chat":
            modes = ("chat",)
        elif settings.fim != "auto":
            modes = ("raw",)
        layout = raw_layout(settings, abilities.controls, abilities.model_name)
        info = ModelInfo(
            name=self._name,
            location=settings.endpoint,
            n_ctx=settings.n_ctx or int(abilities.n_ctx),
            fim=layout.name if modes[0] == "raw" else modes[0],
            device=settings.provider,
            threads=0,
            remote=True,
        )
        return ServiceProfile(abilities, layout, modes, info)

    def _recover(self) -> None:
        if self._outage:
            self._outage = None
            self._on_change(self.status)
