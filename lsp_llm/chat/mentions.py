"""`@path` in a question brings that workspace file into it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_llm.chat.markdown import fenced, scan
from lsp_llm.engine.protocol import Message
from lsp_llm.errors import RequestError
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.reading import MAX_FILE_BYTES, read_text
from lsp_llm.workspace.scope import real_path

_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\r\n]+)"|(\S*[^\s.,;:!?)]))')


@dataclass(frozen=True)
class Files:
    """The files that a question may mention, read from the editor if they are open there."""

    roots: Sequence[Path]
    open_documents: Sequence[Snapshot]
    is_excluded: Callable[[Snapshot], bool]

    def read(self, name: str) -> str | None:
        """None if there is no such file. An open file is read as the editor has it."""
        for path in (root / name for root in self.roots):
            real = real_path(path)
            opened = (s.text for s in self.open_documents if s.path and real_path(s.path) == real)
            text = next(opened, None)
            if text is None and not os.path.isfile(real):  # noqa: PTH113 (it never raises)
                continue
            if not any(real.is_relative_to(real_path(root)) for root in self.roots):
                raise RequestError("it is outside the workspace")
            text = read_text(real) if text is None else text
            if self.is_excluded(Snapshot(path.as_uri(), text or "", path=path)):
                raise RequestError("it is excluded")
            if text is None or "\0" in text:
                raise RequestError(f"it is not a text file of at most {MAX_FILE_BYTES >> 10} KiB")
            return text
        return None


def attach_files(messages: Iterable[Message], files: Files) -> tuple[list[Message], list[str]]:
    """The messages with their files, and a warning for each that the last question lacks."""
    attached: list[Message] = []
    warnings: list[str] = []
    for message in messages:
        if message.role != "user":
            attached.append(message)
            continue
        parts, warnings = [], []
        for name in dict.fromkeys(_mentions(message.content)):
            try:
                if (text := files.read(name)) is not None:
                    parts.append(f"{name}:\n{fenced(text)}")
                elif "/" in name or "." in name:  # Otherwise a decorator or a person.
                    warnings.append(f"@{name} was left out: the workspace has no such file.")
            except RequestError as reason:
                warnings.append(f"@{name} was left out: {reason}.")
        attached.append(replace(message, content="\n\n".join([*parts, message.content])))
    return attached, warnings


def _mentions(text: str) -> Iterator[str]:
    for line in scan(text):
        if not line.in_code:
            yield from (quoted or bare for quoted, bare in _MENTION.findall(line.text))
