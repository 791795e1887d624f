"""The installer's trial, on the real engine and on one that fails as unfit builds do."""

import importlib.util
import sys
import zipfile
from pathlib import Path

import pytest

from installer.compiled import WheelCache
from installer.console import InstallError
from installer.engine import Engines, Source, Way
from installer.environment import Environment
from installer.machine import System, inspect

REAL = Path(importlib.util.find_spec("llama_cpp").origin).parent
CRASH = "lambda *_: os.kill(os.getpid(), signal.SIGILL)"


class Recording(Environment):
    def install(self, *arguments):
        """The trial runs in the tests' own environment, which is to stay as it is."""
        print("installed", arguments[-1].name)


def install(folder, change, backend="cpu"):
    """Installs a wheel that passes the real engine off as its own, with one change."""
    machine = inspect(System())
    cache = WheelCache(folder, "engine==1", machine)
    with zipfile.ZipFile(wheel := folder / "engine.whl", "w") as archive:
        archive.writestr("engine.dist-info/METADATA", "Name: engine\n")
        archive.writestr(
            "llama_cpp/__init__.py",
            f"import os, signal\n__path__ = [{str(REAL)!r}]\nfrom .llama_cpp import *\n{change}",
        )
    cache.keep(backend, wheel)
    engines = Engines("engine==1", machine, cache, None, None)
    return engines.install_first([Way(backend, Source.KEPT)], Recording(sys.executable, False))


@pytest.mark.parametrize(
    ("change", "backend"), [("", "cpu"), ("llama_supports_gpu_offload = lambda: True", "cuda")]
)
def test_an_engine_that_evaluates_a_batch_is_installed(tmp_path, capsys, change, backend):
    assert install(tmp_path, change, backend).backend == backend
    assert capsys.readouterr().out == "installed engine.whl\n"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (f"llama_init_from_model = {CRASH}", "It was ended by signal 4."),
        (f"llama_decode = {CRASH}", "It was ended by signal 4."),
        ("llama_decode = lambda *_: -3", "It cannot evaluate a batch (status -3)."),
    ],
)
def test_one_that_only_loads_is_not(tmp_path, capsys, change, reason):
    with pytest.raises(InstallError, match="No engine could be installed"):
        install(tmp_path, change)
    printed = capsys.readouterr()
    assert f"It does not run. {reason}" in printed.err and not printed.out
