"""A generation that the user did not ask for, such as an edit model's, waits for its turn."""

import asyncio

from lsp_llm.engine.protocol import Generation
from tests.support.remote_model import remote_model


def test_an_automatic_generation_is_held_to_the_rate_and_one_that_was_asked_for_is_not(service):
    async def scenario(engine):
        await engine.generate(Generation(("first",), automatic=True))
        held = asyncio.create_task(engine.generate(Generation(("held",), automatic=True)))
        for prompt in ("asked", "again"):
            await engine.generate(Generation((prompt,)))
        assert held.cancel()

    with remote_model("llama-server", service.url, max_requests_per_second=0.001) as remote:
        remote.run(scenario(remote.engine))
    assert [each.body["prompt"] for each in service.requests] == ["first", "asked", "again"]
