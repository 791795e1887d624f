"""Several windows on one real daemon. A window is a pool of engines, or a bare socket."""

import asyncio
import logging
import os
import pickle
import socket
import stat
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from harness.tiny_models import tiny_gguf
from lsp_llm.config import paths
from lsp_llm.config.settings import LocalModel, Settings
from lsp_llm.engine.local import address, codec
from lsp_llm.engine.local.host import DAEMON_MODULE, Host
from lsp_llm.engine.local.wire import Done, Load, Submit
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import Conversation, Generation, Message, Priority
from lsp_llm.errors import ModelError, RequestError
from lsp_llm.learning import adapter_folder
from lsp_llm.learning.training import Training, TrainingExample
from tests.support.client import PATIENCE

SHORT = Generation(("some words",), max_tokens=3, min_tokens=3)
ENDLESS = Generation(("a",), max_tokens=60_000, min_tokens=60_000)


@pytest.fixture
def tiny(tmp_path):
    return {"source": str(tiny_gguf(tmp_path / "tiny.gguf")), "n_ctx": 65536, "threads": 1}


@asynccontextmanager
async def windows(*models, **settings):
    pools = [
        Engines(Settings(completion={"model": "m"}, models={"m": model}, **settings), print)
        for model in models
    ]
    try:
        yield pools
    finally:
        await asyncio.gather(*(pool.close() for pool in pools))


async def answer(window, request=SHORT):
    return await window.for_role("completion").generate(request)


async def reports(*hosts):
    try:
        return await asyncio.gather(*(host.describe_daemon() for host in hosts))
    finally:
        await asyncio.gather(*(host.close() for host in hosts))


def test_ten_windows_that_start_at_once_get_one_private_daemon_that_ends_after_them():
    before = set(psutil.Process().children())
    found = asyncio.run(reports(*(Host() for _ in range(10))))
    [daemon] = set(psutil.Process().children()) - before
    assert {report.pid for report in found} == {daemon.pid}

    place = Path(found[0].address)
    assert stat.S_IMODE(place.stat().st_mode) == 0o600
    assert stat.S_IMODE(place.parent.stat().st_mode) == 0o700
    assert daemon.net_connections("inet") == []
    daemon.wait(PATIENCE)
    assert not place.exists()


CONNECT_AS_NOBODY = """
import errno, os, socket, sys
os.setgroups([]), os.setgid(65534), os.setuid(65534)
print(errno.errorcode.get(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]), "connected"))
"""


def lets_another_user_in(place, top):
    """Root can try it as another user. Anyone else can only read the modes."""
    if os.getuid() == 0:
        said = subprocess.check_output([sys.executable, "-c", CONNECT_AS_NOBODY, place], text=True)
        return {"connected": True, "EACCES": False}[said.strip()]
    folders = [folder for folder in place.parents if folder.is_relative_to(top)]
    can_reach = all(folder.stat().st_mode & 0o011 for folder in folders)
    return can_reach and bool(place.stat().st_mode & 0o022)


def test_the_socket_and_its_folder_each_keep_another_user_out(monkeypatch, request):
    async def scenario(top):
        host = Host()
        try:
            place = Path((await host.describe_daemon()).address)
            assert place.is_relative_to(top)
            assert not lets_another_user_in(place, top)
            modes = {each: each.stat().st_mode for each in (place, place.parent)}
            for opened, mode in modes.items():
                opened.chmod(0o777)
                assert not lets_another_user_in(place, top)
                opened.chmod(mode)
            for opened in modes:
                opened.chmod(0o777)
            assert lets_another_user_in(place, top)  # So nothing else stood in the way.
        finally:
            await host.close()

    request.addfinalizer(partial(os.umask, os.umask(0)))
    # pytest's own folders are private already.
    with tempfile.TemporaryDirectory(dir=address.SHORT_FOLDERS) as top:
        Path(top).chmod(0o755)
        monkeypatch.setenv("XDG_STATE_HOME", top)
        paths.state_dir().mkdir()
        asyncio.run(scenario(top))


def test_a_model_is_loaded_once_and_stays_until_its_last_user_lets_go(tiny, caplog):
    async def scenario():
        async with windows(tiny, tiny) as (first, second):
            await answer(first)
            assert (await answer(second)).usage.cached_tokens > 0
            await first.close()
            assert (await second.host.describe_daemon()).models == (tiny["source"],)
            assert (await answer(second)).usage.cached_tokens > 0
            await second.for_role("completion").close()
            assert (await second.host.describe_daemon()).models == ()

    with caplog.at_level(logging.INFO, "lsp_llm"):
        asyncio.run(scenario())
    assert caplog.text.count("Loaded tiny.gguf") == caplog.text.count("Found tiny.gguf") == 1


def test_each_window_brings_its_own_settings_and_adapter(model_path):
    model = {"source": str(model_path)}
    hello = Generation(Conversation((Message("user", "Hi"),)), max_tokens=1)
    habit = Generation(("def f():\n    log =",), max_tokens=3)

    async def scenario():
        async with (
            windows(model) as [learner],
            windows(model | {"chat_template": "plain"}, learning={"adapter": False}) as [other],
        ):
            sizes = [(await answer(each, hello)).usage.prompt_tokens for each in (learner, other)]
            assert sizes[0] > 2 * sizes[1]
            before, engine = (await answer(other, habit)).text, learner.for_role("completion")
            lesson = (
                TrainingExample(f"def f{n}():\n    log = ", "acme.channel()") for n in range(8)
            )
            trained = await engine.train(Training(tuple(lesson), force=True), print)
            adapter_folder.activate(await engine.adapter_folder(), trained.adapter)
            assert (await answer(learner, habit)).text != before
            assert (await answer(other, habit)).text == before
            assert len((await other.host.describe_daemon()).models) == 1

    asyncio.run(scenario())


def test_a_killed_daemon_costs_each_window_at_most_its_running_request(tiny):
    async def scenario():
        async with windows(tiny, tiny) as (busy, idle):
            await answer(idle)
            speaking = asyncio.Event()
            engine = busy.for_role("completion")
            running = asyncio.create_task(engine.generate(ENDLESS, lambda _: speaking.set()))
            await speaking.wait()
            queued = asyncio.create_task(answer(busy))
            psutil.Process((await busy.host.describe_daemon()).pid).kill()
            with pytest.raises(ModelError, match="killed"):
                await running
            results = await asyncio.gather(queued, answer(idle))
            assert [each.usage.completion_tokens for each in results] == [3, 3]
            assert (await idle.host.describe_daemon()).clients == 2

    asyncio.run(scenario())


def _floods(connection):
    order = codec.encode(Submit(1, ENDLESS, 1, Priority.KEYSTROKE))
    connection.setblocking(False)
    with suppress(BlockingIOError):
        while connection.send(order) == len(order):
            pass


MISBEHAVIOURS = [
    lambda connection: connection.sendall(codec.encode(Submit(1, ENDLESS, 1))),  # And hangs.
    _floods,
    lambda connection: connection.sendall(codec.encode(Submit(1, ENDLESS, 1))[:20]),
    lambda connection: connection.sendall(codec.encode(Submit(1, "no request", 7))),
    lambda connection: connection.sendall(pickle.dumps(Submit(1, SHORT, 1)) + b"\n"),
]


def test_a_window_that_hangs_floods_or_dies_harms_no_other(tiny):
    def loaded(place):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(place)
        load = Load("m", Path(tiny["source"]), LocalModel(**tiny))
        connection.sendall(codec.encode(Submit(0, load, 1, Priority.IMMEDIATE)))
        with connection.makefile("rb") as replies:
            assert any(isinstance(codec.decode(line), Done) for line in replies)
        return connection

    async def scenario():
        async with windows(tiny) as [window]:
            await answer(window)
            first = await window.host.describe_daemon()
            for misbehave in MISBEHAVIOURS:
                with loaded(first.address) as connection:
                    misbehave(connection)
                    assert (await answer(window)).usage.completion_tokens == 3
            assert (await window.host.describe_daemon()).pid == first.pid

    asyncio.run(scenario())


def test_a_request_over_the_size_limit_is_refused_and_the_next_is_served(tiny, monkeypatch):
    async def scenario():
        async with windows(tiny) as [window]:
            await answer(window)
            with pytest.raises(RequestError, match="over 2,097,152 characters"):
                await answer(window, Generation(("x" * (3 << 20),)))
            monkeypatch.setattr(codec, "MAX_MESSAGE_BYTES", 1 << 20)
            with pytest.raises(RequestError, match="up to 1 MiB"):
                await answer(window, Generation(("x" * (1 << 20),)))
            assert (await answer(window)).usage.completion_tokens == 3

    asyncio.run(scenario())


def test_a_slow_load_holds_up_no_other_model_and_is_not_taken_for_a_hang(tiny, tmp_path):
    os.mkfifo(slow := tmp_path / "slow.gguf")

    async def scenario():
        async with windows(tiny) as [window]:
            await answer(window)
            link = window.host.connection()
            link.hang_seconds = 4
            loading = asyncio.create_task(link.call(Load("slow", slow, LocalModel(**tiny)), -1))
            await asyncio.wait([loading], timeout=link.hang_seconds + 1.5)
            assert (await answer(window)).usage.completion_tokens == 3
            assert not loading.done()
            await asyncio.to_thread(slow.write_bytes, b"")
            with pytest.raises(ModelError, match="could not load"):
                await loading

    asyncio.run(scenario())


@pytest.mark.parametrize("obstacle", ["a file", "an open folder"])
def test_where_it_cannot_be_shared_a_window_runs_its_own(obstacle):
    paths.state_dir().mkdir(parents=True)
    folder = paths.state_dir() / "daemon"
    folder.touch() if obstacle == "a file" else (folder.mkdir(), folder.chmod(0o777))
    [report] = asyncio.run(reports(Host()))
    assert (report.address, report.clients) == (None, 1)
    assert not psutil.pid_exists(report.pid)


def test_each_build_and_state_folder_has_its_own_address(tmp_path, monkeypatch):
    (package := tmp_path / "lsp_llm").mkdir()
    (source := package / "__init__.py").touch()
    monkeypatch.setattr("lsp_llm.__file__", str(source))
    first = address.daemon_address(DAEMON_MODULE)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert address.daemon_address(DAEMON_MODULE) == first
    os.utime(source, (1, 1))
    upgraded = address.daemon_address(DAEMON_MODULE)

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ("deep" * 30)))
    deep = address.daemon_address(DAEMON_MODULE)
    assert len({Path(each).name for each in (first, upgraded, deep)}) == 3
    assert len(deep) <= address.MAX_SOCKET_PATH_BYTES
