"""The completer over an engine whose guesses the test hands out one by one."""

import asyncio
import weakref
from types import SimpleNamespace

import pytest

from lsp_llm.config.settings import ContextSettings, Settings
from lsp_llm.engine.protocol import Guess, ModelInfo, Priority, Status
from lsp_llm.errors import ModelError
from lsp_llm.suggest.inline.completer import Completer
from lsp_llm.suggest.inline.hypothesis import MOST_GUESSES_UNSHOWN
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

CODE = Snapshot("file:///a.py", "total = ", 1, "python")
END = len(CODE.text)
REST = "sum(prices)"


class Engine:
    status = Status("ready", info=ModelInfo("fake", "", 4096, None, "CPU", 1))

    def __init__(self):
        self.asked, self.running = 0, 0
        self.guesses, self.announced = asyncio.Queue(), asyncio.Queue()

    async def predict(self, request):
        if request.priority is Priority.BACKGROUND:
            return
        self.asked += 1
        self.running += 1
        try:
            while isinstance(guess := await self.guesses.get(), Guess):
                yield guess
            if guess:
                raise guess
        finally:
            self.running -= 1

    def say(self, text):
        self.guesses.put_nowait(Guess(text, 1.0))
        self.guesses.put_nowait(Guess("", 1.0))

    async def until(self, running):
        while self.running != running:  # noqa: ASYNC110
            await asyncio.sleep(0.001)


def run(scenario):
    async def main():
        engine, workspace = Engine(), Workspace([], ContextSettings())
        engines, told = SimpleNamespace(for_role=lambda _: engine), engine.announced.put_nowait
        completer = Completer(engines, workspace, Settings(), on_ready=lambda *place: told(place))
        try:
            await asyncio.wait_for(scenario(completer, engine), 60)
        finally:
            await completer.close()
            workspace.close()

    asyncio.run(main())


def typed(before, key):
    after = Snapshot(before.uri, before.text + key, before.version + 1, before.language)
    return Delta(before, after, (Edit(len(before.text), "", key),), len(after.text))


def texts(suggestions):
    return [each.text for each in suggestions]


both_kinds = pytest.mark.parametrize("kind", ["suggest", "on_request"])


@both_kinds
@pytest.mark.parametrize("cancelled", [0, 1])
def test_cancelling_one_request_leaves_another_at_the_same_place_whole(kind, cancelled):
    async def scenario(completer, engine):
        requests = [asyncio.create_task(getattr(completer, kind)(CODE, END)) for _ in range(2)]
        await engine.until(running=1)
        requests.pop(cancelled).cancel()
        await asyncio.sleep(0.01)
        engine.say(REST)
        assert texts(await requests[0]) == [REST]
        assert engine.asked == 1

    run(scenario)


@both_kinds
def test_cancelling_the_only_request_stops_the_model_and_the_next_starts_afresh(kind):
    async def scenario(completer, engine):
        request = asyncio.create_task(getattr(completer, kind)(CODE, END))
        await engine.until(running=1)
        request.cancel()
        await engine.until(running=0)
        engine.say(REST)
        assert texts(await getattr(completer, kind)(CODE, END)) == [REST]

    run(scenario)


@both_kinds
def test_a_key_empties_the_request_before_it_and_starts_on_the_next(kind):
    async def scenario(completer, engine):
        request = asyncio.create_task(getattr(completer, kind)(CODE, END))
        await engine.until(running=1)
        completer.changed(change := typed(CODE, "s"), may_start=True)
        assert await request == []
        engine.say(REST[1:])
        assert texts(await completer.suggest(change.after, END + 1)) == [REST[1:]]
        assert engine.asked == 2

    run(scenario)


def test_what_is_shown_stands_while_it_is_typed_through():
    async def scenario(completer, engine):
        engine.say(REST)
        [shown] = await completer.suggest(CODE, END)
        completer.changed(change := typed(CODE, "s"), may_start=True)
        engine.say("omething_else()")
        [rest] = await completer.suggest(change.after, END + 1)
        assert (rest.id, rest.text) == (shown.id, REST[1:])

    run(scenario)


def edited(completer, snapshot, start, end, new):
    edit = Edit(start, snapshot.text[start:end], new)
    after = Snapshot(snapshot.uri, edit.applied_to(snapshot.text), 2, snapshot.language)
    completer.changed(Delta(snapshot, after, (edit.narrowed(),), edit.new_end), may_start=False)
    return after


BACKSPACES = [(END + at, END + at + 1, "") for at in reversed(range(len(REST)))]


@pytest.mark.parametrize(
    ("edits", "said", "shown"),
    [
        (BACKSPACES, REST, []),
        ([(END, END + 1, "")] * len(REST), f"{REST} + tax", []),
        ([(END, END + len(REST), "s"), (END + 1, END + 1, "u")], REST[2:], []),
        (BACKSPACES, "sum(weights)", ["sum(weights)"]),
        ([*BACKSPACES, (END, END, "abs(")], f"{REST})", [f"{REST})"]),
        ([*BACKSPACES, (END, END, "0\n"), (END + 2, END + 2, "x = ")], REST, [REST]),
    ],
    ids=["backspace", "delete", "overtype", "other-text", "wrapped", "other-line"],
)
def test_what_was_just_deleted_is_not_suggested(edits, said, shown):
    async def scenario(completer, engine):
        snapshot = typed(CODE, REST).after
        for edit in edits:
            snapshot = edited(completer, snapshot, *edit)
        engine.say(said)
        assert texts(await completer.suggest(snapshot, len(snapshot.text))) == shown

    run(scenario)


def test_a_request_gets_the_next_likeliest_text_in_place_of_what_was_deleted():
    async def scenario(completer, engine):
        snapshot = edited(completer, typed(CODE, REST).after, END, END + len(REST), "")
        engine.guesses.put_nowait(Guess(REST, 1.0))
        engine.say("max(prices)")
        assert texts(await completer.on_request(snapshot, END)) == ["max(prices)"]

    run(scenario)


@both_kinds
def test_a_failure_reaches_the_request_and_is_not_remembered(kind):
    async def scenario(completer, engine):
        engine.guesses.put_nowait(ModelError("It broke."))
        with pytest.raises(ModelError, match="It broke"):
            await getattr(completer, kind)(CODE, END)
        engine.say(REST)
        assert texts(await getattr(completer, kind)(CODE, END)) == [REST]

    run(scenario)


def test_old_versions_of_a_document_are_freed_without_the_collector(no_collector):
    async def scenario(completer, engine):
        snapshot, versions = CODE, weakref.WeakSet()
        for key in REST * 2:
            completer.changed(change := typed(snapshot, key), may_start=True)
            versions.add(snapshot := change.after)
            engine.say("x")
            await completer.suggest(snapshot, len(snapshot.text))
        assert len(versions) <= 4

    run(scenario)


def test_an_editor_that_listens_gets_the_rest_with_no_wait_and_is_told_when_it_grows():
    async def scenario(completer, engine):
        engine.say(REST)
        await completer.suggest(CODE, END, listens=True)
        completer.changed(change := typed(CODE, "s"), may_start=True)
        # The request must finish without giving way to the event loop even once.
        with pytest.raises(StopIteration) as answer:
            completer.suggest(change.after, END + 1, listens=True).send(None)
        assert texts(answer.value.value) == [REST[1:]]
        engine.say(f"{REST[1:]} + tax")
        assert await engine.announced.get() == (change.after, END + 1)
        grown = await completer.suggest(change.after, END + 1, listens=True)
        assert texts(grown) == [f"{REST[1:]} + tax"]

    run(scenario)


@pytest.mark.parametrize("is_followed", [False, True])
def test_guesses_that_come_together_give_the_same_suggestion_even_if_no_more_follow(is_followed):
    async def scenario(completer, engine):
        for piece in ("sum", "(prices", ")", " +"):
            engine.guesses.put_nowait(Guess(piece, 0.99, is_followed))
        engine.guesses.put_nowait(None)
        assert texts(await completer.suggest(CODE, END, deadline=60)) == [REST]

    run(scenario)


@pytest.mark.parametrize(
    "pieces", [["[\n"], ["max(", *["size, "] * MOST_GUESSES_UNSHOWN]], ids=["line", "length"]
)
def test_a_typist_does_not_wait_for_what_stays_open(pieces):
    async def scenario(completer, engine):
        for piece in pieces:
            engine.guesses.put_nowait(Guess(piece, 1.0))
        assert await completer.suggest(CODE, END, listens=True) == []

    run(scenario)


def test_what_was_left_open_for_a_typist_is_finished_in_the_pause():
    async def scenario(completer, engine):
        engine.guesses.put_nowait(Guess("[\n", 1.0))
        assert await completer.suggest(CODE, END, listens=True) == []
        engine.say(whole := "[\n    price,\n]")
        await engine.announced.get()
        assert texts(await completer.suggest(CODE, END, listens=True)) == [whole]

    run(scenario)
