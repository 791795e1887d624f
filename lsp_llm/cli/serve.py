"""`lsp-llm serve`."""

import sys
from typing import Annotated

import typer

from lsp_llm.cli import options

Stdio = Annotated[bool, typer.Option("--stdio", help="Accepted for editors that add it.")]
ClientProcess = Annotated[
    int | None, typer.Option("--clientProcessId", hidden=True, help="LSP's flag. We use processId.")
]
SeparateLog = Annotated[
    bool, typer.Option("--use-seperate-log-file", help="lsp-ai's flag. We always log to a file.")
]
WAITING = (
    "lsp-llm is waiting for an editor to speak the Language Server Protocol on stdin. "
    "Press Ctrl-C to stop it, and run `lsp-llm --help` for the commands."
)


def serve(
    config: options.Config = None,
    model: options.Model = None,
    stdio: Stdio = False,
    client_process: ClientProcess = None,
    separate_log: SeparateLog = False,
) -> None:
    """Serve the Language Server Protocol on stdin and stdout."""
    if sys.stdin and sys.stdin.isatty():
        print(WAITING, file=sys.stderr, flush=True)
    from lsp_llm.server.main import serve_stdio

    serve_stdio(config, model)
