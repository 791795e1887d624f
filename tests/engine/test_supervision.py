"""The engine's processes fail, and the engine carries on."""

import asyncio
import logging
import signal
import time

import psutil
import pytest

from harness.tiny_models import tiny_gguf
from lsp_llm.config.settings import Settings
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import Anchor, Generation, Prediction
from lsp_llm.errors import ModelError
from lsp_llm.learning.training import Training, TrainingExample

SHORT = Generation(("secret words",), max_tokens=3)
KEY = Prediction(Anchor("", "a.py", "abc", ""), "", 3)
ENDLESS = Generation(("a",), max_tokens=60_000)


@pytest.fixture(params=["shared", "own"])
def run(request, tmp_path):
    model = {"source": str(tiny_gguf(tmp_path / "tiny.gguf")), "n_ctx": 65536, "threads": 1}
    engine = {"shared": request.param == "shared"}
    settings = Settings(completion={"model": "tiny"}, models={"tiny": model}, engine=engine)

    def run(scenario):
        async def main():
            engines = Engines(settings, lambda name, change: None)
            try:
                await scenario(engines.for_role("completion"), engines)
            finally:
                await engines.close()

        asyncio.run(main())

    return run


only_shared = pytest.mark.parametrize("run", ["shared"], indirect=True)


@pytest.fixture
def frozen(monkeypatch):
    """Makes a suspended daemon stand for one that hangs."""
    monkeypatch.setattr("psutil.Process.resume", lambda process: None)


async def daemon_of(engines):
    return psutil.Process((await engines.host.describe_daemon()).pid)


async def started(engine):
    speaking = asyncio.Event()
    task = asyncio.create_task(engine.generate(ENDLESS, lambda text: speaking.set()))
    await speaking.wait()
    return task


def test_a_killed_daemon_costs_one_request_and_a_crash_loop_ends(run):
    async def scenario(engine, engines):
        for _ in range(3):
            task = await started(engine)
            (await daemon_of(engines)).kill()
            with pytest.raises(ModelError, match="was killed"):
                await task
        with pytest.raises(ModelError, match="keeps crashing"):
            await engine.generate(SHORT)

    run(scenario)


async def guesses_for_a_key(engine):
    return [guess async for guess in engine.predict(KEY)]


def test_a_daemon_that_a_signal_stopped_goes_on(run):
    async def scenario(engine, engines):
        await engine.load()
        (daemon := await daemon_of(engines)).suspend()
        assert await guesses_for_a_key(engine)
        assert await daemon_of(engines) == daemon

    run(scenario)


@only_shared
def test_no_key_waits_for_a_hung_daemon_to_be_replaced(run, frozen, monkeypatch):
    monkeypatch.setattr("lsp_llm.engine.local.connection.KEY_SECONDS", 1)

    async def scenario(engine, engines):
        await engine.load()
        (await daemon_of(engines)).suspend()
        link = engines.host.connection()
        assert await guesses_for_a_key(engine) == await guesses_for_a_key(engine) == []
        assert link.failure is None
        link.hang_seconds = 2
        while not link.failure:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        monkeypatch.setattr("lsp_llm.engine.local.connection.KEY_SECONDS", 60)
        assert await guesses_for_a_key(engine)

    run(scenario)


@only_shared
def test_a_key_waits_for_a_daemon_that_is_silent_but_at_work(run, frozen, monkeypatch):
    monkeypatch.setattr("lsp_llm.engine.local.connection.KEY_SECONDS", 0.5)
    monkeypatch.setattr("psutil.Process.cpu_times", lambda process: (time.monotonic(), 0))

    async def scenario(engine, engines):
        await engine.load()
        (await daemon_of(engines)).suspend()
        engines.host.connection().hang_seconds = 2
        with pytest.raises(ModelError, match="did not respond"):
            await guesses_for_a_key(engine)

    run(scenario)


def test_a_hung_daemon_is_replaced(run, frozen):
    async def scenario(engine, engines):
        await engine.load()
        (await daemon_of(engines)).suspend()
        engines.host.connection().hang_seconds = 2
        with pytest.raises(ModelError, match="did not respond"):
            await engine.generate(SHORT)
        assert (await engine.generate(SHORT)).usage.completion_tokens == 3

    run(scenario)


@only_shared
@pytest.mark.parametrize(
    ("fault", "words"), [("kill", "was killed"), ("suspend", "did not respond")]
)
def test_a_daemon_that_fails_while_loading_is_replaced(run, frozen, monkeypatch, fault, words):
    monkeypatch.setattr("lsp_llm.engine.local.engine.FIRST_RETRY_SECONDS", 0)

    async def scenario(engine, engines):
        process, link = await daemon_of(engines), engines.host.connection()
        process.suspend()
        link.hang_seconds = 2
        loading = asyncio.create_task(engine.load())
        while not link.busy:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        getattr(process, fault)()
        with pytest.raises(ModelError, match=words):
            await loading
        assert (await engine.generate(SHORT)).usage.completion_tokens == 3

    run(scenario)


@only_shared
def test_a_daemon_that_hangs_in_training_is_replaced(run, frozen):
    async def scenario(engine, engines):
        daemon = await daemon_of(engines)

        def hang(_done):
            engines.host.connection().hang_seconds = 2
            daemon.suspend()

        with pytest.raises(ModelError, match="did not respond"):
            await engine.train(Training((TrainingExample("a", "b" * 200),) * 500), hang)
        assert (await engine.generate(SHORT)).usage.completion_tokens == 3

    run(scenario)


@only_shared
def test_a_clock_that_jumps_is_not_taken_for_a_hang(run, frozen, monkeypatch):
    async def scenario(engine, engines):
        await engine.load()
        (daemon := await daemon_of(engines)).suspend()
        request = asyncio.create_task(engine.generate(SHORT))
        await asyncio.sleep(0.1)
        loop = asyncio.get_running_loop()
        monkeypatch.setattr(loop, "time", lambda: time.monotonic() + 24 * 3600)
        await asyncio.sleep(0.1)
        daemon.send_signal(signal.SIGCONT)
        assert (await request).usage.completion_tokens == 3

    run(scenario)


@only_shared
def test_cancelling_frees_the_daemon_and_the_log_holds_no_text(run, caplog):
    async def scenario(engine, _):
        (await started(engine)).cancel()
        await engine.generate(SHORT)

    with caplog.at_level(logging.INFO, "lsp_llm"):
        run(scenario)
    assert "generation (request) cancelled: prompt=1" in caplog.text
    assert "done: prompt=12 cached=0 decoded=3 prefill_ms=" in caplog.text
    assert "secret" not in caplog.text


@only_shared
def test_choosing_another_model_ends_the_old_ones_requests(run):
    async def scenario(engine, engines):
        task = await started(engine)
        engines.configure(Settings(completion={"model": "other"}))
        with pytest.raises(ModelError, match="unloaded"):
            await task

    run(scenario)


@only_shared
def test_a_closed_engine_never_loads_again(run):
    async def scenario(engine, engines):
        await engine.load()
        await engine.close()
        with pytest.raises(ModelError, match="unloaded"):
            await engine.generate(SHORT)
        assert (await engines.host.describe_daemon()).models == ()

    run(scenario)


@only_shared
def test_a_settings_event_leaves_a_model_that_a_request_named(run, tmp_path):
    async def scenario(_, engines):
        source = str(tiny_gguf(tmp_path / "named.gguf"))
        named = engines.named(source, "chat")
        await named.load()
        engines.configure(Settings(completion={"max_lines": 3}))
        assert (await named.generate(SHORT)).usage.completion_tokens == 3
        assert engines.named(source, "chat") is named

        engines.configure(Settings(models={source: {"source": source, "n_ctx": 512}}))
        assert (await engines.named(source, "chat").load()).n_ctx == 512
        assert len((await engines.host.describe_daemon()).models) == 1

    run(scenario)
