"""Asks `next_edit.model` for the lines around a place, and stops it once they are known."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from lsp_llm.config.next_edit import LayoutName
from lsp_llm.config.settings import LocalModel, Settings
from lsp_llm.engine.fim import FAMILIES
from lsp_llm.engine.pool import edit_model
from lsp_llm.engine.protocol import Control, Engine, Generation, ModelInfo
from lsp_llm.errors import UserError
from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.finder import Search
from lsp_llm.suggest.next_edit.next_edit import NextEdit
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.rewrite.answer import edit_of, is_sound, rejoined
from lsp_llm.suggest.next_edit.rewrite.layout import (
    BREAK,
    EditLayout,
    EditPlace,
    Lines,
    spelled_out,
)
from lsp_llm.suggest.next_edit.rewrite.place import MOST_EDITS, PlaceReader, lines_of
from lsp_llm.suggest.next_edit.rewrite.sweep import Sweep
from lsp_llm.suggest.next_edit.rewrite.zeta import Zeta2, Zeta21
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines
from lsp_llm.text.tokens import CHARACTERS_PER_TOKEN, characters_in
from lsp_llm.workspace.workspace import Workspace

LAYOUTS: dict[LayoutName, EditLayout] = {"sweep": Sweep(), "zeta-2": Zeta2(), "zeta-2.1": Zeta21()}
CONFIDENCE = 0.75
"""Of every rewrite. A model's probabilities barely tell its good edits from its bad ones."""

_REACH_ON_A_CPU, _REACH = 12, 50
"""The file's earlier text is three times so many lines."""
_LONGEST_WINDOW = 2000
_SPARE_TOKENS = 128
_KEPT_ANSWERS = 8


@dataclass(frozen=True)
class EditModel:
    """The model that `next_edit.model` names, and the format of its prompts."""

    engine: Engine
    layout: EditLayout


def layout_name(settings: Settings) -> LayoutName:
    """The setting, or else what the model's own name says, or else the name of its entry."""
    if settings.next_edit.layout != "auto":
        return settings.next_edit.layout
    model = edit_model(settings)
    own = model.source if isinstance(model, LocalModel) else model and model.model
    for name in (PurePath(own or "").name, settings.next_edit.model or "", own or ""):
        letters = "".join(filter(str.isalnum, name.lower()))
        if "zeta" in letters:
            return "zeta-2.1" if "zeta21" in letters else "zeta-2"
        if "sweep" in letters:
            break
    return "sweep"


class Rewriter:
    """Keeps the latest answers, since an editor asks again about a text that has not changed."""

    def __init__(
        self, workspace: Workspace, in_thread: Callable[[Callable[[], Any]], Awaitable[Any]]
    ) -> None:
        self._workspace = workspace
        self._in_thread = in_thread
        self._answers: dict[tuple[Engine, Generation], Lines | None] = {}

    async def rewrite(
        self, model: EditModel, search: Search, found: NextEdit, seconds: float
    ) -> NextEdit | None:
        """The model's edit around the place of `found`. The engine reports its own faults."""
        if model.engine.status.state not in ("downloading", "converting"):
            with suppress(TimeoutError, UserError):
                async with asyncio.timeout(seconds):
                    return await self._rewrite(model, search, found)
        return None

    async def _rewrite(self, model: EditModel, search: Search, found: NextEdit) -> NextEdit | None:
        info = await model.engine.load()
        page: Page = await self._in_thread(lambda: search.page_of(found))
        at = page.offset_of(found.edit.start)
        place: EditPlace | None = await self._in_thread(lambda: self._place(search, page, at, info))
        if not place:
            return None
        window = model.layout.window(place)
        if not (request := request_for(model.layout, place, window, info)):
            return None
        key = model.engine, request
        if key not in self._answers:
            old, line = place.lines[slice(*window)], place.line - window.start
            answer = await _answer(model, request, old, line)
            self._answers = dict([*self._answers.items(), (key, answer)][-_KEPT_ANSWERS:])
        edit = (new := self._answers[key]) and edit_of(page, place, window, new)
        if not edit or not await self._in_thread(lambda: is_sound(page, edit, search.steps)):
            return None
        is_at_place = edit.start < page.line_end(at) and page.line_start(at) <= edit.old_end
        if found.kind != "rewrite" and not is_at_place:
            return None
        return NextEdit(page.change(edit), "rewrite", CONFIDENCE, message=found.message)

    def _place(self, search: Search, page: Page, at: int, info: ModelInfo) -> EditPlace | None:
        workspace, privacy = self._workspace, self._workspace.privacy

        def may_quote(page: Page) -> bool:
            return privacy.may_quote(page.snapshot, search.page.snapshot, remote=info.remote)

        steps: Sequence[Step] = [each for each in search.steps[:MOST_EDITS] if may_quote(each.page)]
        if not (steps and may_quote(page)):
            return None
        reader = PlaceReader(
            lambda page: workspace.locate(page.snapshot)[1], privacy.gate if info.remote else None
        )
        return reader.read(page, at, steps, _REACH_ON_A_CPU if info.device == "CPU" else _REACH)


def request_for(
    layout: EditLayout, place: EditPlace, window: Span, info: ModelInfo
) -> Generation | None:
    """The earlier text and then the oldest edits go until it fits. None if it never does."""
    if (size := len(place.text(*window))) > _LONGEST_WINDOW:
        return None
    answer_tokens = int(size / CHARACTERS_PER_TOKEN) + _SPARE_TOKENS
    shorter = (replace(place, original=(), edits=place.edits[n:]) for n in range(len(place.edits)))
    for each in (place, *shorter):
        parts = layout.arrange(each, window)
        length = sum(len(p.spelling if isinstance(p, Control) else p) for p in parts)
        if length <= characters_in(info.n_ctx - answer_tokens):
            # A service finds its own tokens in the text, and its engine breaks up the user's.
            family = FAMILIES.get(info.fim)
            tokens = family.controls if family else ()
            prompt = tuple(parts) if info.remote else spelled_out(parts, tokens)
            return Generation(
                prompt, default_max_tokens=answer_tokens, stop=layout.stops, automatic=True
            )
    return None


async def _answer(model: EditModel, request: Generation, old: Lines, line: int) -> Lines | None:
    """The window's new lines. They are the same however the answer was cut into pieces."""
    answer, early = "", None

    def text_of(answer: str, *, is_whole: bool) -> str:
        text = model.layout.read(unix_lines(answer), old, is_whole=is_whole) or ""
        return text.replace(BREAK, "")

    def hear(piece: str) -> None:
        nonlocal answer, early
        answer += piece
        if "\n" in piece and not early:
            text = text_of(answer, is_whole=False)
            if early := rejoined(old, lines_of(text[: text.rfind("\n") + 1]), line):
                writing.cancel()

    writing = asyncio.create_task(model.engine.generate(request, hear))
    try:
        await asyncio.wait([writing])
    finally:
        writing.cancel()
    if early:
        return early
    generated = writing.result()
    if generated.finish_reason == "length":
        return None
    return lines_of(text_of(generated.text, is_whole=True))
