"""The installer's command line. Progress goes to stderr, and the command's path to stdout."""

import argparse
import io
import os
import shutil
import signal
import sys
import sysconfig
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from installer.compiled import WheelCache
from installer.console import CommandError, InstallError, command_line, say
from installer.engine import NAMES, Engines, Source, Way
from installer.environment import Environment
from installer.machine import System, inspect
from installer.package import Package, engine_wanted, package_in
from installer.prebuilt import AUTHORS_INDEX, Index, kinds
from installer.prefix import Prefix

INDEX_VARIABLE = "LSP_LLM_ENGINE_INDEX"


def main(folder: Path) -> int:
    """Installs the lsp-llm that is in `folder`, and returns the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would get a code page that its reader cannot know.
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    options = _parser().parse_args()
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        command = _carry_out(options, folder)
    except (InstallError, OSError) as error:
        say(f"\n{error}\nAny earlier installation still works.")
        return 1
    except KeyboardInterrupt:
        say("\nStopped. Any earlier installation still works.")
        return 130
    print(command)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="install.py",
        description="Installs or upgrades lsp-llm, with the best engine for this machine.",
        epilog="The last line of stdout is the installed command's path.",
    )
    parser.add_argument(
        "--backend",
        choices=["auto", *NAMES, "none"],
        default="auto",
        type=str.lower,
        help="what runs the models; none is for remote models alone (default: auto)",
    )
    parser.add_argument(
        "--engine-index",
        metavar="URL",
        type=_index,
        default=os.environ.get(INDEX_VARIABLE) or AUTHORS_INDEX,
        help="where prebuilt engines are, or none to compile one "
        f"(default: ${INDEX_VARIABLE}, or {AUTHORS_INDEX})",
    )
    parser.add_argument(
        "--prefix",
        metavar="FOLDER",
        type=lambda text: Path(text).expanduser().resolve(),
        help="install there and touch nothing else (default: ~/.local)",
    )
    parser.add_argument(
        "--engine-only",
        action="store_true",
        help="install just the engine, into the environment of the Python that runs this",
    )
    parser.add_argument("--dry-run", action="store_true", help="say what would be done")
    return parser


def _index(text: str) -> Index | None:
    if text == "none":
        return None
    if urlsplit(text).scheme in ("http", "https", "file"):
        return Index(text)
    if Path(text).is_dir():
        return Index(Path(text).resolve().as_uri())
    raise argparse.ArgumentTypeError(f"{text!r} is not a URL, a folder or none")


def _carry_out(options: argparse.Namespace, folder: Path) -> Path:
    prefix = Prefix(options.prefix or Path.home() / ".local")
    package = None if options.engine_only else package_in(folder)
    command = (
        prefix.command if package else Path(sysconfig.get_path("scripts"), prefix.command.name)
    )
    say(f"lsp-llm: from {package.path}" if package else f"Environment: {sys.prefix}")
    engines, ways = _choose(options, engine_wanted(folder), prefix)
    if options.dry_run:
        _describe(engines, ways)
        return command
    use_pip_cache, way = options.prefix is None, None
    with prefix.locked():
        if package:
            with prefix.new_environment() as place:
                say(f"Making an environment in {place}.")
                environment = Environment.create(place, use_pip_cache=use_pip_cache)
                way = engines.install_first(ways, environment) if ways else None
                _install(package, environment)
            say(f"Installed lsp-llm with {way or 'no engine'}.")
        elif ways:
            environment = Environment(Path(sys.executable), use_pip_cache)
            environment.ensure_pip()
            way = engines.install_first(ways, environment)
            say(f"Installed {way}.")
    if way and (note := engines.note_on_unused_gpu(way, partial(_compiling, options, folder))):
        say(note)
    if package:
        _say_what_is_next(command)
    return command


def _compiling(options: argparse.Namespace, folder: Path, backend: str) -> str:
    """The command that repeats this installation, with a back end that is compiled."""
    words = [sys.executable, str(folder / "install.py"), "--backend", backend]
    words += ["--engine-index", "none"]
    words += ["--prefix", str(options.prefix)] if options.prefix else []
    words += ["--engine-only"] if options.engine_only else []
    return command_line(words)


def _choose(
    options: argparse.Namespace, requirement: str, prefix: Prefix
) -> tuple[Engines, list[Way]]:
    machine = inspect(System())
    if machine.warning:
        say(machine.warning)
    named = options.backend if options.backend in NAMES else None
    cache = WheelCache(prefix.engines, requirement, machine)
    engines = Engines(requirement, machine, cache, options.engine_index, named)
    if options.backend == "none":
        say("Back end: none, as asked. Only remote models will work.")
        return engines, []
    if named:
        say(f"Back end: {named}, as asked.")
    else:
        best, card = next(iter(machine.gpus.items()), ("cpu", ""))
        say(f"Back end: {best}, " + (f"for the {card}." if card else "as no usable GPU was found."))
    # A working engine is never swapped for a lesser one than was asked for.
    return engines, engines.ways(step_down=not options.engine_only)


def _describe(engines: Engines, ways: list[Way]) -> None:
    for number, way in enumerate(ways, 1):
        detail = f": needs {tools}" if (tools := engines.obstacle(way)) else ""
        if way.source is Source.PREBUILT and engines.index:
            folders = ", ".join(kinds(way.backend, engines.machine.nvidia)) or "none that fits"
            detail = f": from {engines.index.address}/{folders}"
        say(f"  {number}. Would try {way}{detail}")
    say("Nothing was changed. The command would be:")


def _install(package: Package, environment: Environment) -> None:
    say("Installing lsp-llm and its other dependencies.")
    # Apart, so that pip never sets out to compile an engine of its own.
    environment.install("--no-compile", *package.others)
    environment.install("--no-compile", "--no-deps", package.path)
    with suppress(CommandError):  # On all cores, unlike pip. What fails is compiled when imported.
        environment.run("-m", "compileall", "-q", "-j0", environment.python.parents[1])
    try:
        environment.run("-m", "lsp_llm", "--version")
    except CommandError as error:
        raise InstallError(f"The new installation does not start. {error}") from error


def _say_what_is_next(command: Path) -> None:
    found = shutil.which("lsp-llm")
    if not found:
        say(f"To run it by name, add {command.parent} to your PATH.")
    elif not command.samefile(found):
        say(f"Another copy comes first on your PATH: {found}")
    say("Next, `lsp-llm doctor` fetches a model and tries it. The command is:")
