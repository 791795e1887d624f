"""The daemon and its named pipe. None of this needs llama.cpp."""

import asyncio
import ctypes
import msvcrt
import re
from ctypes import byref, wintypes

import psutil
import pytest

from harness.tiny_models import tiny_gguf
from lsp_llm.config.settings import Settings
from lsp_llm.engine.local import windows_security
from lsp_llm.engine.local.host import Host
from lsp_llm.engine.local.windows_security import this_user
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import Generation
from lsp_llm.errors import ModelError
from tests.support.client import PATIENCE

KERNEL_OBJECT, OWNER_AND_ACCESS_LIST = 6, 5


def security_of(pipe):
    """Its owner and its access list, as the system spells them."""
    advapi, descriptor, text = ctypes.WinDLL("advapi32"), wintypes.LPVOID(), wintypes.LPWSTR()
    with open(pipe, "r+b", buffering=0) as file:  # noqa: PTH123
        handle = wintypes.HANDLE(msvcrt.get_osfhandle(file.fileno()))
        wanted = handle, KERNEL_OBJECT, OWNER_AND_ACCESS_LIST
        assert advapi.GetSecurityInfo(*wanted, None, None, None, None, byref(descriptor)) == 0
    spell = advapi.ConvertSecurityDescriptorToStringSecurityDescriptorW
    assert spell(descriptor, 1, OWNER_AND_ACCESS_LIST, byref(text), None)
    return text.value


def test_windows_share_one_private_daemon_that_ends_after_them(tmp_path, monkeypatch):
    async def scenario():
        window = Engines(Settings(completion={"model": str(tiny_gguf(tmp_path / "a.gguf"))}), print)
        hosts = [window.host, Host(), Host()]
        try:
            first, *others = await asyncio.gather(*(host.describe_daemon() for host in hosts))
            assert {other.pid for other in others} == {first.pid}
            assert first.address.startswith("\\\\.\\pipe\\lsp-llm-")
            user = this_user()
            assert re.fullmatch(rf"O:{user}D:P?\(A;;\w+;;;{user}\)", security_of(first.address))

            with pytest.raises(ModelError, match="llama-cpp-python, cannot be loaded"):
                await window.for_role("completion").generate(Generation(("a",), max_tokens=1))

            # To anyone else, the pipe is a stranger's, so they run a daemon of their own.
            monkeypatch.setattr(windows_security, "this_user", lambda: "S-1-5-21-1-2-3-4")
            hosts.append(stranger := Host())
            assert (await stranger.describe_daemon()).address is None
            return psutil.Process(first.pid)
        finally:
            await asyncio.gather(window.close(), *(host.close() for host in hosts))

    assert asyncio.run(scenario()).wait(PATIENCE) == 0
