"""Getting an engine that runs: the ways to one, tried from the best down."""

import enum
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from installer import trial
from installer.compiled import WheelCache, compile_wheel
from installer.console import CommandError, InstallError, say
from installer.environment import Environment
from installer.machine import Machine
from installer.package import requirements_of
from installer.prebuilt import Index, kinds

NAMES = {"cuda": "CUDA", "metal": "Metal", "vulkan": "Vulkan", "cpu": "CPU"}


class Source(enum.Enum):
    """Where an engine comes from."""

    KEPT = "that was compiled here before"
    PREBUILT = "prebuilt"
    COMPILED = "compiled for this machine"


@dataclass(frozen=True)
class Way:
    """One way to get an engine."""

    backend: str
    source: Source

    def __str__(self) -> str:
        separator = " " if self.source is Source.KEPT else ", "
        return f"the {NAMES[self.backend]} engine{separator}{self.source.value}"


@dataclass(frozen=True)
class Engines:
    """The engines that this machine could have."""

    requirement: str
    machine: Machine
    cache: WheelCache
    index: Index | None
    named: str | None
    """The back end that the user asked for."""

    def ways(self, *, step_down: bool) -> list[Way]:
        """The best first. Only a named back end is compiled while another needs no compiling."""
        backends = [*self.machine.gpus, "cpu"]
        if not self.named:
            return self._ways_to(backends)
        below = list(NAMES)[list(NAMES).index(self.named) + 1 :]
        lesser = [name for name in below if name in backends] if step_down else []
        return self._ways_to([self.named]) + self._ways_to(lesser)

    def _ways_to(self, backends: list[str]) -> list[Way]:
        ways = []
        for backend in backends:
            if self.cache.find(backend):
                ways.append(Way(backend, Source.KEPT))
            if self.index and not (backend == "cpu" and self.machine.lacks_avx2):
                ways.append(Way(backend, Source.PREBUILT))
        return ways + [Way(backend, Source.COMPILED) for backend in backends]

    def obstacle(self, way: Way) -> str | None:
        """The tools that a way needs and the machine lacks."""
        compiles = way.source is Source.COMPILED
        return self.machine.missing_tools.get(way.backend) if compiles else None

    def install_first(self, ways: list[Way], environment: Environment) -> Way:
        """Installs the first engine that runs. Until then, the one that is there stays."""
        for way in ways:
            if way.source is Source.PREBUILT and self.index and self.index.is_out_of_reach:
                continue
            if tools := self.obstacle(way):
                say(f"Cannot compile the {NAMES[way.backend]} engine without {tools}.")
                continue
            say(f"Trying {way}.")
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                try:
                    wheel = self._get(way, environment, Path(scratch))
                    self._try_out(way, wheel, environment, Path(scratch, "unpacked"))
                except InstallError as error:
                    say(f"  {error}")
                    continue
                environment.install("--no-index", "--no-deps", "--force-reinstall", wheel)
                return way
        raise InstallError(self._dead_end(ways[-1]))

    def note_on_unused_gpu(self, way: Way, command: Callable[[str], str]) -> str | None:
        """What to tell a user whose GPU is left out. `command` compiles a back end."""
        if way.backend != "cpu" or self.named == "cpu" or not self.machine.gpus:
            return None
        backend = "cuda" if "cuda" in self.machine.gpus else next(iter(self.machine.gpus))
        note = f"The {self.machine.gpus[backend]} is unused, so models run on the CPU."
        if tools := self.machine.missing_tools.get(backend):
            return f"{note} To use it, install {tools}, and run:\n  {command(backend)}"
        if backend == self.named:
            return f"{note} The reasons are above."
        return f"{note} This compiles an engine that uses it:\n  {command(backend)}"

    def _get(self, way: Way, environment: Environment, folder: Path) -> Path:
        if way.source is Source.KEPT and (kept := self.cache.find(way.backend)):
            return kept
        if way.source is Source.PREBUILT and self.index:
            folders = kinds(way.backend, self.machine.nvidia)
            if way.backend == (self.named or "cpu"):
                folders.append("")  # The address may be that of one kind.
            return self.index.download(self.requirement, folders, environment, folder)
        say("  This takes a few minutes, or much longer for a GPU. The result is kept.")
        wheel = compile_wheel(self.requirement, way.backend, environment, folder)
        self.cache.keep(way.backend, wheel)
        return wheel

    def _try_out(self, way: Way, wheel: Path, environment: Environment, folder: Path) -> None:
        if requirements := requirements_of(wheel):
            environment.install(*requirements)
        try:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(folder)
            output = environment.run("-B", trial.__file__, folder)
        except (zipfile.BadZipFile, CommandError) as error:
            reason = _cause(error)
            if way.source is Source.PREBUILT and self.machine.missing_runtime:
                reason += f" It needs {self.machine.missing_runtime}."
            raise InstallError(f"It does not run. {reason}") from error
        if way.backend != "cpu" and trial.FOUND_A_GPU not in output:
            if way.backend != self.named:
                raise InstallError("It loads, but finds no GPU.")
            say("  It finds no GPU now, so models will run on the CPU.")

    def _dead_end(self, last: Way) -> str:
        missing = self.obstacle(last)
        if missing and self.index and not self.index.is_out_of_reach:
            missing = self.machine.missing_runtime or missing  # Far less to install.
        remedy = f"Install {missing}, and run this again." if missing else "The reasons are above."
        return f"No engine could be installed. {remedy}\nRemote models need none: --backend none."


def _cause(error: Exception) -> str:
    """The trial's last words. After a crash those are llama.cpp's log, so the ending leads."""
    first, *rest = (line.strip() for line in str(error).splitlines())
    has_said_why = isinstance(error, CommandError) and error.status == 1
    return " ".join(rest[-1:] if has_said_why and rest else [first, *rest[-1:]])
