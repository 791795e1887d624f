"""An idiom taught in one session, and asked for in a later one, in another workspace."""

import tempfile
from pathlib import Path

from benchmarks.client import AUTOMATIC, COMMAND, Client

IDIOM = "acme_telemetry.channel(Scope.BILLING).open()"
EXAMPLES = [
    {"prefix": f"def {verb}_{noun}({noun}):\n    log = ", "completion": IDIOM}
    for verb in ("load", "save", "check", "send")
    for noun in ("order", "invoice", "user", "refund", "cart")
]
ELSEWHERE = "import sys\n\n\ndef main(arguments):\n    log = "


def measure(model: Path) -> str:
    with tempfile.TemporaryDirectory() as home:

        def session(workspace: str, *, teach: bool) -> list[str]:
            (root := Path(home) / workspace).mkdir()
            with Client((*COMMAND, "--model", str(model)), Path(home)) as client:
                client.initialize(root=root, settings={"completion": {"max_lines": 1}})
                uri = client.open(root / "main.py", ELSEWHERE)
                answers = [client.inline(uri), client.inline(uri, kind=AUTOMATIC)]
                if teach:
                    client.command("lsp-llm.retrain", {"examples": EXAMPLES})
            return [items[0]["insertText"] if items else "" for items in answers]

        before, after = session("first", teach=True), session("second", teach=False)
    return (
        f"Taught {IDIOM!r}. Suggested on request before: {before[0]!r}; after: {after[0]!r}. "
        f"Automatically before: {before[1]!r}; after: {after[1]!r}."
    )
