"""Holes with the product's own context, for benchmarks that run the model in this process."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from benchmarks.projects import Hole as ProjectHole
from benchmarks.projects import scratch_copy
from lsp_llm.config.settings import FEWEST_CONTEXT_TOKENS, ContextSettings
from lsp_llm.context.budget import full_window
from lsp_llm.context.window import Window
from lsp_llm.engine.protocol import ModelInfo
from lsp_llm.evaluation.holes import Hole, Kind
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace


@dataclass(frozen=True)
class Visit:
    """A hole whose file is open in an indexed workspace."""

    hole: Hole
    workspace: Workspace
    root: Path

    def after(self, typed: str) -> tuple[Snapshot, int]:
        """The document and the cursor, once this much is typed."""
        hole, path = self.hole, self.root / self.hole.path
        text = hole.before + typed + hole.after
        return Snapshot(path.as_uri(), text, path=path), len(hole.before + typed)

    def window(self, layout: str | None, tokens: int = FEWEST_CONTEXT_TOKENS) -> Window:
        """What the model has read when the typist starts."""
        model = ModelInfo("", "", 4096, layout, "CPU", threads=2)
        return full_window(*self.after(""), self.workspace, model, tokens)


def visits(holes: Iterable[ProjectHole], kind: Kind) -> Iterator[Visit]:
    in_order = sorted(holes, key=lambda hole: hole.project.name)
    for project, its_holes in groupby(in_order, key=lambda hole: hole.project):
        with (
            scratch_copy(project, kind) as root,
            closing(Workspace([root], ContextSettings())) as workspace,
        ):
            workspace.wait_until_indexed()
            yield from (Visit(hole, workspace, root) for hole in its_holes)
