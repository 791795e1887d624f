"""Running Git in a repository that may be a stranger's."""

import os
import subprocess
from pathlib import Path

from lsp_llm.errors import UserError
from lsp_llm.files import find_program

# A partial clone would fetch what it lacks, by a command that its settings name. The first
# variable is unknown to older versions of Git, and the second leaves those no way to connect.
OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


def run_git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    """The output of a command that only reads.

    Use plumbing: `log`, `show` and `archive` run programs that the repository's settings name.
    """
    if not (git := find_program("git")):
        raise UserError("Git is not on PATH. Install it.")
    environment = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
    done = subprocess.run(
        [git, "-C", folder, "-c", "core.fsmonitor=false", *arguments],
        env=environment | OFFLINE,
        input=given,
        capture_output=True,
    )
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        reason = next((line[7:] for line in lines if line.startswith("fatal: ")), "it failed")
        raise UserError(f"Git cannot read the history of {folder}: {reason}")
    return done.stdout
