"""Which prompt serves a place, and how much of it the model must read anew."""

import asyncio

import pytest

from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.prefetch import Prefetcher
from lsp_llm.engine.protocol import ModelInfo
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

TEXT = "".join(f"let value{n} = {n};\n" for n in range(2000))
CPU = ModelInfo("m", "", 4096, "qwen", "CPU", 2)


class Engine:
    def __init__(self):
        self.read, self.may_finish = [], asyncio.Event()

    async def predict(self, request):
        self.read.append(request.anchor)
        await self.may_finish.wait()
        return
        yield


def at(number, text=TEXT):
    return Snapshot("untitled:a", text), text.index(f"value{number} ")


def prefetcher_at(number, engine=None, most=0, text=TEXT, model=CPU):
    prefetcher = Prefetcher(engine, model, Workspace([], ContextSettings()), 800, most)
    return prefetcher, prefetcher.for_request(*at(number, text))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("way", "most_new"), [("quickest", 300), ("for_request", 750)])
@pytest.mark.parametrize("target", [1060, 1150, 850])
def test_a_move_keeps_the_start_of_the_prompt(target, way, most_new, line_end):
    text = TEXT.replace("\n", line_end)
    prefetcher, first = prefetcher_at(1000, text=text)
    moved = getattr(prefetcher, way)(*at(target, text))
    assert moved.anchor.prefix.startswith(first.anchor.prefix)
    assert moved.size - len(first.anchor.prefix) <= most_new
    assert moved.typed.endswith(f"value{target - 1} = {target - 1};\nlet ")


@pytest.mark.parametrize("target", range(880, 1030, 7))
def test_no_line_is_in_the_prompt_twice(target):
    moved = prefetcher_at(1000)[0].for_request(*at(target))
    lines = (moved.anchor.prefix + moved.typed + moved.anchor.suffix).splitlines()
    assert f"let value{target} = {target};" in lines
    assert len(set(lines)) == len(lines)


def test_what_was_deleted_at_the_earlier_place_is_not_kept():
    prefetcher, first = prefetcher_at(1000)
    gone = "let value980 = 980;\n"
    moved = prefetcher.quickest(*at(1100, TEXT.replace(gone, "")))
    assert gone in first.anchor.prefix and gone not in moved.anchor.prefix
    assert "value979" in moved.anchor.prefix


def test_typing_after_a_move_changes_only_the_typed_text():
    prefetcher, _ = prefetcher_at(1000)
    snapshot, offset = at(1100)
    moved = prefetcher.quickest(snapshot, offset)
    typed = Snapshot(snapshot.uri, f"{TEXT[:offset]}x{TEXT[offset:]}")
    after = prefetcher.quickest(typed, offset + 1)
    assert (after.anchor, after.typed) == (moved.anchor, moved.typed + "x")


def test_a_request_far_away_gets_a_full_prompt_of_its_own():
    far = prefetcher_at(1000)[0].for_request(*at(1800))
    assert far.is_full and "value999 " not in far.anchor.prefix


def test_a_longer_prompt_takes_over_only_once_it_is_read_and_is_read_once():
    async def scenario():
        engine = Engine()
        prefetcher, first = prefetcher_at(1000, engine, most=2000)
        growing = asyncio.create_task(prefetcher.grow(*at(1000)))
        await asyncio.sleep(0)
        growing.cancel()
        assert prefetcher.quickest(*at(1000)) == first
        engine.may_finish.set()
        assert await prefetcher.grow(*at(1000))
        assert prefetcher.quickest(*at(1000)).size > 2.3 * first.size
        assert not await prefetcher.grow(*at(1000))
        assert engine.read == [prefetcher.quickest(*at(1000)).anchor] * 2

    asyncio.run(scenario())


def test_a_file_that_fits_the_full_prompt_is_not_read_again():
    short = TEXT[: TEXT.index("let value60 ")]
    prefetcher, _ = prefetcher_at(50, Engine(), most=2000, text=short)
    assert not asyncio.run(prefetcher.grow(*at(50, short)))
