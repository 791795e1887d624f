"""The `lsp-llm` command."""

import io
import os
import pkgutil
import sys
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from lsp_llm import __version__
from lsp_llm.cli import options, serve
from lsp_llm.errors import UserError
from lsp_llm.logs import log_to_stderr

COMMANDS = {
    "serve": "serve:serve",
    "complete": "complete:complete",
    "preview": "preview:preview",
    "generate": "generate:generate",
    "pull": "pull:pull",
    "models": "models:models",
    "evaluate": "evaluate:evaluate",
    "doctor": "doctor:doctor",
    "chat": "chat:chat",
    "search": "search:search",
    "setup": "setup:setup",
    "trust": "trust:trust",
    "train": "learning:train",
    "stats": "learning:stats",
    "adapter": "learning:adapter_commands",
    "history": "learning:history_commands",
}
"""Where each is defined in this package: as a function, or as a group of commands."""


class LazyCommands(TyperGroup):
    """Imports a subcommand when it is named. To suggest one for an unknown name, it needs all."""

    def list_commands(self, ctx: object) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: object, cmd_name: str) -> Any:
        holder = typer.Typer(rich_markup_mode=None)
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            command = pkgutil.resolve_name(f"{__package__}.{COMMANDS[name]}")
            if isinstance(command, typer.Typer):
                holder.add_typer(command, name=name)
            else:
                holder.command(name)(command)
        self.commands.update(typer.main.get_group(holder).commands)
        return self.commands.get(cmd_name)


app = typer.Typer(
    cls=LazyCommands,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    config: options.Config = None,
    model: options.Model = None,
    stdio: serve.Stdio = False,
    client_process: serve.ClientProcess = None,
    separate_log: serve.SeparateLog = False,
    version: Annotated[bool, typer.Option("--version", "-V", help="Print the version.")] = False,
) -> None:
    """Code completion and chat from a model on your own machine.

    Without a command, serves the Language Server Protocol on stdin and stdout.
    """
    if version:
        print(f"lsp-llm {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        serve.serve(config, model)
    # `lsp-llm --config FILE complete` means the same as `lsp-llm complete --config FILE`.
    chosen = [model] if model and context.invoked_subcommand == "evaluate" else model
    given = {name: value for name, value in (("config", config), ("model", chosen)) if value}
    context.default_map = {str(context.invoked_subcommand): given}


def main() -> None:
    log_to_stderr()
    _prepare_output()
    try:
        sys.exit(app(prog_name="lsp-llm", standalone_mode=False))
    except UserError as error:
        _fail(str(error), status=1)
    except typer.TyperException as error:
        _fail(f"{error.format_message()} (see lsp-llm --help)", status=2)
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(130)


def _prepare_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A model may write what the terminal lacks.
    if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
        # A pipe or a file would get a code page that lacks most characters, and CR CR LF for CR LF.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
                stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="")


def _fail(message: str, status: int) -> NoReturn:
    print("lsp-llm:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)
