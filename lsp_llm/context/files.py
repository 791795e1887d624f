"""The workspace's files as chat reads them, and the passages of them that a model is given."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lsp_llm.errors import RequestError
from lsp_llm.files.paths import path_of, real_path
from lsp_llm.files.reading import MAX_FILE_BYTES, read_text
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.markdown import fenced
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines
from lsp_llm.workspace.workspace import Workspace

SECONDS_TO_INDEX = 3.0
"""The longest that a question waits for the workspace's index."""


@dataclass(frozen=True)
class Reference:
    """Lines of a file that the model is given."""

    uri: str
    path: str
    line: int
    """Counted from 1."""
    text: str

    @property
    def label(self) -> str:
        return f"{' '.join(self.path.splitlines())}:{self.line}"

    def link(self) -> str:
        label = re.sub(r"([\\\[\]*_`<])", r"\\\1", self.label)
        return f"[{label}](<{self.uri}#L{self.line}>)"

    def quoted(self) -> str:
        return f"From {self.path}, line {self.line}:\n{fenced(self.text)}"

    def holds(self, other: "Reference") -> bool:
        return self.path == other.path and other.text in self.text


@dataclass(frozen=True)
class Files:
    """The files that a question may be about, read from the editor if they are open there."""

    roots: Sequence[Path]
    open_documents: Sequence[Snapshot]
    workspace: Workspace
    remote: bool = True
    """Whether they are read for a remote model."""

    def read(self, name: str) -> Snapshot | None:
        """None if there is no such file. A `RequestError` says why one may not be read."""
        for path in (root / name for root in self.roots):
            if self._is_on_another_host(path):
                raise RequestError("it is outside the workspace")
            real = real_path(path)
            opened = (s.text for s in self.open_documents if s.path and real_path(s.path) == real)
            text = next(opened, None)
            if text is None and not os.path.isfile(real):  # noqa: PTH113 (it never raises)
                continue
            if not any(real.is_relative_to(real_path(root)) for root in self.roots):
                raise RequestError("it is outside the workspace")
            text = read_text(real) if text is None else text
            snapshot = Snapshot(path.as_uri(), text or "", path=path)
            if self.workspace.privacy.is_excluded(snapshot):
                raise RequestError("it is excluded")
            if text is None or "\0" in text:
                raise RequestError(f"it is not a text file of at most {MAX_FILE_BYTES >> 10} KiB")
            return snapshot
        return None

    def readable(self, name: str) -> Snapshot | None:
        """As `read`, for a file that nobody asked for by name."""
        snapshot = self.read_if_allowed(name)
        return snapshot if snapshot and self.may_quote(snapshot) else None

    def read_if_allowed(self, name: str) -> Snapshot | None:
        try:
            return self.read(name)
        except RequestError:
            return None

    def may_quote(self, snapshot: Snapshot) -> bool:
        """Whether a file may be given to the model though nobody asked for it."""
        return self.workspace.may_quote(snapshot, remote=self.remote)

    def require_known_exclusions(self, snapshot: Snapshot) -> None:
        if self.remote and (doubt := self.workspace.privacy.exclusions.doubt(path_of(snapshot))):
            raise RequestError(doubt)

    def passage(self, snapshot: Snapshot, span: Span, room: int) -> Reference:
        """The first whole lines of the span that fit."""
        lines, room = whole_lines(snapshot.text, span), max(room, 0)
        text = unix_lines(lines.of(snapshot.text))
        text = text if len(text) <= room else text[:room].rpartition("\n")[0]
        line = unix_lines(snapshot.text[: lines.start]).count("\n") + 1
        return Reference(snapshot.uri, self.workspace.locate(snapshot)[1], line, text)

    def _is_on_another_host(self, path: Path) -> bool:
        """Merely looking at a file on a share makes Windows log in there."""
        drives = (each.drive.lower() for root in self.roots for each in (root, real_path(root)))
        return path.drive.startswith(os.sep) and path.drive.lower() not in drives
