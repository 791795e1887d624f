"""The `lsp-llm` command. A subcommand imports what is heavy only when it runs."""

import io
import os
import sys
from typing import Annotated, NoReturn

import typer

from lsp_llm import __version__
from lsp_llm.cli import (
    chat,
    complete,
    doctor,
    evaluate,
    generate,
    learning,
    models,
    options,
    preview,
    pull,
    serve,
    setup,
    trust,
)
from lsp_llm.errors import UserError
from lsp_llm.logs import log_to_stderr

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(serve.serve)
app.command()(complete.complete)
app.command()(preview.preview)
app.command()(generate.generate)
app.command()(pull.pull)
app.command()(models.models)
app.command()(evaluate.evaluate)
app.command()(doctor.doctor)
app.command()(chat.chat)
app.command()(setup.setup)
app.command()(trust.trust)
learning.register(app)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    config: options.Config = None,
    model: options.Model = None,
    stdio: serve.Stdio = False,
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
