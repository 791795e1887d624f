"""Compiling the engine for this machine, and keeping the wheel for the next installation."""

import hashlib
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from installer.console import CommandError, InstallError
from installer.environment import Environment
from installer.machine import Machine
from installer.package import ENGINE

RECIPE = Path(__file__).with_name("lean.cmake")


def cmake_options(backend: str) -> list[str]:
    """Ours, and then the user's own, which win."""
    return [
        f"-DLSP_LLM_BACKEND={backend}",
        "-DLLAVA_BUILD=OFF",
        "-DLLAMA_ALL_WARNINGS=OFF",
        "-DGGML_CCACHE=OFF",
        *([] if backend == "cpu" else [f"-DGGML_{backend.upper()}=ON"]),
        *shlex.split(os.environ.get("CMAKE_ARGS", "")),
    ]


def compile_wheel(requirement: str, backend: str, environment: Environment, folder: Path) -> Path:
    options = [f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={RECIPE.as_posix()}", *cmake_options(backend)]
    # pip's cache would hand back an earlier build, whatever its options were.
    from_source = ["--verbose", "--no-deps", "--no-cache-dir", f"--no-binary={ENGINE}"]
    try:
        environment.pip(
            "wheel", *from_source, "--wheel-dir", folder, requirement,
            progress=_progress, CMAKE_ARGS=shlex.join(options),
        )  # fmt: skip
    except CommandError as error:
        # pip's own last words follow the compiler's, and say nothing of the cause.
        causes = re.findall(r"^.*(?:error:|error [A-Z]+\d+|CMake Error).*", error.output, re.M)
        details = "\n    ".join(line.strip()[:200] for line in causes[:5])
        raise InstallError(f"The compilation failed.\n    {details}\n  {error}") from error
    return next(folder.glob("*.whl"))


def _progress(line: str) -> str | None:
    if found := re.match(r"\s*\[(\d+)/(\d+)\]", line):
        return f"compiling: step {found[1]} of {found[2]}"
    if found := re.match(r"\s*\[\s*(\d+%)\]", line):
        return f"compiling: {found[1]}"
    return "configuring" if "Configuring CMake" in line else None


class WheelCache:
    """The newest compiled wheel of each back end, under a digest of all that went into it."""

    def __init__(self, folder: Path, requirement: str, machine: Machine) -> None:
        self._folder = folder
        card = machine.nvidia and machine.nvidia.capability
        self._inputs = [requirement, sys.platform, machine.processor, card, RECIPE.read_bytes()]

    def find(self, backend: str) -> Path | None:
        return next(self._place(backend).glob("*.whl"), None)

    def keep(self, backend: str, wheel: Path) -> None:
        for outdated in self._folder.glob(f"{backend}-*"):
            shutil.rmtree(outdated, ignore_errors=True)
        self._place(backend).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(wheel, partial := self._place(backend) / "partial")
        partial.replace(partial.with_name(wheel.name))

    def _place(self, backend: str) -> Path:
        digest = hashlib.sha256(repr([self._inputs, cmake_options(backend)]).encode())
        return self._folder / f"{backend}-{digest.hexdigest()[:12]}"
