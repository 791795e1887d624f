"""The engine's processes fail, and the engine carries on."""

import asyncio
import logging
import time

import psutil
import pytest

from lsp_llm.config.settings import Settings
from lsp_llm.engine.local import host
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import Generation
from lsp_llm.errors import ModelError
from lsp_llm.learning.training import Example, Training
from tests.support.tiny_models import tiny_gguf

SHORT = Generation(("secret words",), max_tokens=3)
ENDLESS = Generation(("a",), max_tokens=60_000)


def workers():
    children = psutil.Process().children()
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if host.WORKER_MODULE in child.cmdline()]


@pytest.fixture
def run(tmp_path):
    model = {"source": str(tiny_gguf(tmp_path / "tiny.gguf")), "n_ctx": 65536, "threads": 1}
    settings = Settings(completion={"model": "tiny"}, models={"tiny": model})

    def run(scenario):
        async def main():
            engines = Engines(settings, lambda name, change: None)
            try:
                await scenario(engines.for_role("completion"), engines)
            finally:
                await engines.close()

        asyncio.run(main())
        assert not workers()

    return run


async def started(engine):
    speaking = asyncio.Event()
    task = asyncio.create_task(engine.generate(ENDLESS, lambda text: speaking.set()))
    await speaking.wait()
    return task


def test_a_killed_worker_costs_one_request_and_a_crash_loop_ends(run):
    async def scenario(engine, _):
        for _ in range(3):
            task = await started(engine)
            workers()[0].kill()
            with pytest.raises(ModelError, match="was killed"):
                await task
        with pytest.raises(ModelError, match="keeps crashing"):
            await engine.generate(SHORT)

    run(scenario)


def test_a_hung_worker_is_replaced(run):
    async def scenario(engine, engines):
        await engine.load()
        engines.host.worker().hang_seconds = 2
        workers()[0].suspend()
        with pytest.raises(ModelError, match="did not respond"):
            await engine.generate(SHORT)
        assert (await engine.generate(SHORT)).usage.completion_tokens == 3

    run(scenario)


@pytest.mark.parametrize(
    ("fault", "words"), [("kill", "was killed"), ("suspend", "did not respond")]
)
def test_a_worker_that_fails_while_loading_is_replaced(run, monkeypatch, fault, words):
    monkeypatch.setattr("lsp_llm.engine.local.engine.FIRST_RETRY_SECONDS", 0)

    async def scenario(engine, engines):
        await engines.host.describe_build()
        worker, [process] = engines.host.worker(), workers()
        process.suspend()
        worker.hang_seconds = 2
        loading = asyncio.create_task(engine.load())
        while not worker.busy:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        getattr(process, fault)()
        with pytest.raises(ModelError, match=words):
            await loading
        assert (await engine.generate(SHORT)).usage.completion_tokens == 3

    run(scenario)


def test_a_worker_that_hangs_in_training_is_replaced(run):
    async def scenario(engine, engines):
        def hang(_done):
            engines.host.worker().hang_seconds = 2
            workers()[0].suspend()

        with pytest.raises(ModelError, match="did not respond"):
            await engine.train(Training((Example("a", "b" * 200),) * 500), hang)
        assert (await engine.generate(SHORT)).usage.completion_tokens == 3

    run(scenario)


def test_a_clock_that_jumps_is_not_taken_for_a_hang(run, monkeypatch):
    async def scenario(engine, _):
        await engine.load()
        workers()[0].suspend()
        request = asyncio.create_task(engine.generate(SHORT))
        await asyncio.sleep(0.1)
        loop = asyncio.get_running_loop()
        monkeypatch.setattr(loop, "time", lambda: time.monotonic() + 24 * 3600)
        await asyncio.sleep(0.1)
        workers()[0].resume()
        assert (await request).usage.completion_tokens == 3

    run(scenario)


def test_cancelling_frees_the_worker_and_the_log_holds_no_text(run, caplog):
    async def scenario(engine, _):
        (await started(engine)).cancel()
        await engine.generate(SHORT)

    with caplog.at_level(logging.INFO, "lsp_llm"):
        run(scenario)
    assert "generation (request) cancelled: prompt=1" in caplog.text
    assert "done: prompt=12 cached=0 decoded=3 prefill_ms=" in caplog.text
    assert "secret" not in caplog.text


def test_choosing_another_model_ends_the_old_ones_requests(run):
    async def scenario(engine, engines):
        task = await started(engine)
        engines.configure(Settings(completion={"model": "other"}))
        with pytest.raises(ModelError, match="unloaded"):
            await task

    run(scenario)
