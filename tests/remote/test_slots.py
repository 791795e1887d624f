"""When the slot is looked for again. `real/` shows what that does on a llama-server."""

import asyncio

import pytest

from lsp_llm.engine.remote import slots
from lsp_llm.engine.remote.slots import OwnSlot


def finder(slot, *answers):
    remaining = iter(answers)

    async def find():
        await asyncio.sleep(0)
        if isinstance(answer := next(remaining), Exception):
            raise answer
        slot.note_answer()
        return answer

    return find


def test_a_slot_is_kept_while_it_answers_and_looked_for_after_a_pause(monkeypatch):
    async def run():
        find = finder(slot := OwnSlot(), 0, 5)
        kept = [await slot.get(find), await slot.get(find)]
        monkeypatch.setattr(slots, "KEPT_SECONDS", -1)
        return [*kept, await slot.get(find)]

    assert asyncio.run(run()) == [0, 0, 5]


def test_the_next_key_waits_for_the_search_that_the_last_one_began():
    async def run():
        find = finder(slot := OwnSlot(), 2, 5)
        first = asyncio.create_task(slot.get(find))
        await asyncio.sleep(0)
        first.cancel()
        return await slot.get(find)

    assert asyncio.run(run()) == 2


def test_a_search_that_failed_is_made_again():
    async def run():
        find = finder(slot := OwnSlot(), OSError("down"), 1)
        slot.note_answer()
        with pytest.raises(OSError, match="down"):
            await slot.get(find)
        return await slot.get(find)

    assert asyncio.run(run()) == 1
