"""What chat is told of the project: the definitions that a question names, and the user's file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_llm.chat.blocks import whole_lines
from lsp_llm.chat.markdown import fenced, scan
from lsp_llm.chat.mentions import Files
from lsp_llm.engine.protocol import Message
from lsp_llm.errors import RequestError
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import outline
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines
from lsp_llm.workspace.workspace import Workspace

MOST_CHARACTERS = 4500
"""However large n_ctx is, since the user waits while the model reads."""
_MOST_NAMES = 24
_SECONDS_TO_INDEX = 3.0
_NAME = re.compile(r"\b[^\W\d]\w{2,}")
_LOOKS_LIKE_CODE = re.compile(r"_|.[A-Z]")


@dataclass(frozen=True)
class Reference:
    """Lines of a file that the model is given."""

    uri: str
    path: str
    line: int
    text: str

    def link(self) -> str:
        label = re.sub(r"([\\\[\]*_`<])", r"\\\1", " ".join(self.path.splitlines()))
        return f"[{label}:{self.line}](<{self.uri}#L{self.line}>)"

    def quoted(self) -> str:
        return f"From {self.path}, line {self.line}:\n{fenced(self.text)}"


def briefed(
    messages: Sequence[Message],
    workspace: Workspace,
    files: Files,
    origin: tuple[Snapshot, int] | None,
    room: int,
) -> tuple[list[Message], list[Reference]]:
    """The messages with passages of at most `room` characters in all, and those passages.

    `origin` is the file that the user came from, and their place in it. The newest question is
    served first. A passage joins the oldest that names it, so that the prompt's start stays cached.
    """
    workspace.wait_until_indexed(_SECONDS_TO_INDEX)
    questions = [at for at, message in enumerate(messages) if message.role == "user"]
    names = {at: _names(messages[at].content) for at in questions}
    wanted = list(dict.fromkeys(name for at in reversed(questions) for name in names[at]))
    given: dict[Reference, int] = {}
    for name in wanted[:_MOST_NAMES]:
        for snapshot, span in _definitions(name, workspace, files):
            passage = _passage(workspace, snapshot, span, room // 2)
            if passage.text and passage not in given and len(passage.quoted()) <= room:
                given[passage] = next(at for at in questions if name in names[at])
                room -= len(passage.quoted())
    if origin and not workspace.is_excluded(origin[0]):
        snapshot, offset = origin
        room -= len(_passage(workspace, snapshot, Span(0, 0), 0).quoted()) + len("99999")
        start = max(min(offset - room // 2, len(snapshot.text) - room), 0)
        passage = _passage(workspace, snapshot, Span(start, len(snapshot.text)), room)
        if passage.text.strip():
            given.setdefault(passage, questions[0])
    told = list(messages)
    for passage, at in reversed(given.items()):
        told[at] = replace(told[at], content=f"{passage.quoted()}\n\n{told[at].content}")
    return told, list(given)


def _names(question: str) -> list[str]:
    """The words outside code blocks, with those that look like code first."""
    words = (w for line in scan(question) if not line.in_code for w in _NAME.findall(line.text))
    return sorted(dict.fromkeys(words), key=lambda word: not _LOOKS_LIKE_CODE.search(word))


def _definitions(name: str, workspace: Workspace, files: Files) -> Iterator[tuple[Snapshot, Span]]:
    # The index answers for one language at a time, and a chat has none of its own.
    askers = {language_of(each).lineage: each for each in workspace.files_holding(name, 8)}
    chunks = (chunk for each in askers.values() for chunk in workspace.definitions(each, [name]))
    for path in dict.fromkeys(Path(chunk.file) for chunk in chunks):
        try:
            text = files.read(str(path)) if path.is_absolute() else None
        except RequestError:
            continue
        if text:
            snapshot = Snapshot(path.as_uri(), text, path=path)
            found = [each.span for each in outline(snapshot).definitions if each.name == name]
            yield from ((snapshot, span) for span in found[:2])


def _passage(workspace: Workspace, snapshot: Snapshot, span: Span, room: int) -> Reference:
    """The first whole lines of the span that fit."""
    lines, room = whole_lines(snapshot.text, span), max(room, 0)
    text = unix_lines(lines.of(snapshot.text))
    text = text if len(text) <= room else text[:room].rpartition("\n")[0]
    line = unix_lines(snapshot.text[: lines.start]).count("\n") + 1
    return Reference(snapshot.uri, workspace.locate(snapshot)[1], line, text)
