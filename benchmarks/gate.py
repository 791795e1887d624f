"""What the gate for secrets takes wrongly and what it costs, and the workspace under load.

python -m benchmarks.gate masks [--show]
python -m benchmarks.gate load [--files N]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks import projects
from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.budget import full_window
from lsp_llm.engine.protocol import Message, ModelInfo
from lsp_llm.engine.remote.masking import masked_prediction
from lsp_llm.engine.remote.prompts import newest_that_fit
from lsp_llm.secrets.gate import secrets_in
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

FILES_PER_FOLDER = 25
SECONDS_TO_NOTICE = 2
MODEL = ModelInfo("", "", n_ctx=4096, fim="any", device="GPU", threads=1)


def masks(*, show: bool) -> None:
    """These projects hold no real credential, so every masked line counts as wrong."""
    for name, members in projects.SETS.items():
        lines = wrong = characters = 0
        seconds = 0.0
        for project in members:
            for path, text in projects.sources(project).items():
                began = time.process_time()
                spans = secrets_in(text, path)
                seconds += time.process_time() - began
                numbers = {text.count("\n", 0, span.start) for span in spans}
                lines, wrong = lines + text.count("\n"), wrong + len(numbers)
                characters += len(text)
                for number in sorted(numbers) if show else ():
                    print(f"  {project.name}/{path}: {text.splitlines()[number].strip()[:120]}")
        print(
            f"{name}: {wrong} of {lines:,} lines masked ({1000 * wrong / lines:.2f} in 1,000), "
            f"{1e8 * seconds / characters:.1f} ms of CPU for 100,000 characters"
        )


def load(files: int) -> None:
    for count in (30_000, 50_000):
        turns = tuple(Message("assistant" if n % 2 else "user", "x" * 40) for n in range(count))
        print(f"fitting {count:,} messages: {_cpu_ms(newest_that_fit, turns, 4096):.0f} ms of CPU")
    _key_cost()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        for number in range(files):
            (folder := root / f"part{number // FILES_PER_FOLDER}").mkdir(exist_ok=True)
            (folder / f"note{number}.txt").write_text(f"word{number}\n")
        with closing(Workspace([root], ContextSettings())) as workspace:
            workspace.wait_until_indexed()

            def settle(change: Callable[[], object]) -> None:
                change()
                time.sleep(SECONDS_TO_NOTICE)
                workspace.wait_until_indexed()

            for label, change in {
                "no change": lambda: None,
                "one mkdir": (root / "new").mkdir,
                "a folder renamed": lambda: (root / "part0").rename(root / "moved"),
                "a folder's .gitignore": lambda: (root / "part1/.gitignore").write_text("*\n"),
            }.items():
                print(f"{label} among {files:,} files: {_cpu_ms(settle, change):.0f} ms of CPU")


def _key_cost() -> None:
    """What each key pays to check its prompt's quotes, and each remote request to be masked."""
    project = projects.SETS["report"][0]
    path, text = max(projects.sources(project).items(), key=lambda each: len(each[1]))
    with (
        projects.scratch_copy(project) as root,
        closing(Workspace([root], ContextSettings())) as workspace,
    ):
        workspace.wait_until_indexed()
        snapshot = Snapshot((root / path).as_uri(), text, path=root / path)
        workspace.update(snapshot)
        window = full_window(snapshot, len(text) // 2, workspace, MODEL, 2000)
        checks, gates = [], []
        for version in range(1, 101):
            workspace.update(
                Snapshot(snapshot.uri, text + "x" * version, version, path=root / path)
            )
            checks.append(_cpu_ms(workspace.quotes.has_withdrawn, window.stamp))
            gates.append(_cpu_ms(masked_prediction, window.prediction(16), workspace.privacy.gate))
    print(
        f"a key in a file of {len(text):,} characters: {median(checks):.2f} ms to check quotes, "
        f"{median(gates):.1f} ms to mask a remote request"
    )


def _cpu_ms(work: Callable[..., object], *arguments: object) -> float:
    began = time.process_time()
    work(*arguments)
    return 1000 * (time.process_time() - began)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("masks", "load"))
    parser.add_argument("--show", action="store_true", help="print each masked line")
    parser.add_argument("--files", type=int, default=50_000)
    chosen = parser.parse_args()
    if chosen.part == "masks":
        masks(show=chosen.show)
    else:
        load(chosen.files)
