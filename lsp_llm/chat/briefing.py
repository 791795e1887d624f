"""What chat is told of the project: what a question mentions or names, and the user's file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lsp_llm.chat.files import SECONDS_TO_INDEX, Files, Reference
from lsp_llm.chat.markdown import scan
from lsp_llm.chat.mentions import mentioned
from lsp_llm.chat.request import CHARACTERS_PER_TOKEN
from lsp_llm.engine.protocol import Message
from lsp_llm.syntax.outline import outline
from lsp_llm.text.snapshot import Snapshot, Span

MOST_CHARACTERS = 4500
"""Of what nobody asked for, however large n_ctx is, since the user waits while the model reads."""
_MOST_NAMES = 24
_MOST_FILES_FOR_A_NAME = 2
_NAME = re.compile(r"\b[^\W\d]\w{2,}")
_LOOKS_LIKE_CODE = re.compile(r"_|.[A-Z]")

Origin = tuple[Snapshot, int]
"""The file that the user came from, and their place in it."""


@dataclass(frozen=True)
class Briefing:
    """A conversation whose questions have passages of the project before them."""

    messages: list[Message]
    given: list[Reference]
    warnings: list[str]
    """What the last question mentions in vain."""


def briefed(
    messages: Sequence[Message],
    files: Files,
    n_ctx: int,
    origin: Origin | None = None,
    *,
    mentions_only: bool = False,
) -> Briefing:
    """Reads files and may wait for the index, so call it off the event loop."""
    size = n_ctx * CHARACTERS_PER_TOKEN
    questions = {at: each.content for at, each in enumerate(messages) if each.role == "user"}
    given: dict[int, list[Reference]] = {}
    warnings: list[str] = []
    for at, question in questions.items():
        given[at], warnings = mentioned(question, files, size * 3 // 4 - len(question))
    if questions and not mentions_only:
        last = max(questions)
        taken = len(questions[last]) + sum(len(each.quoted()) for each in given[last])
        _add_unasked(given, questions, files, origin, min(size // 2 - taken, MOST_CHARACTERS))
    told = list(messages)
    for at, passages in given.items():
        parts = *(each.quoted() for each in passages), questions[at]
        told[at] = replace(told[at], content="\n\n".join(parts))
    everything = dict.fromkeys(each for passages in given.values() for each in passages)
    return Briefing(told, list(everything), warnings)


def _add_unasked(
    given: dict[int, list[Reference]],
    questions: dict[int, str],
    files: Files,
    origin: Origin | None,
    room: int,
) -> None:
    """Adds the definitions that the questions name, and then the origin, as far as they fit.

    The newest question is served first. A passage joins the oldest that names it, so that the
    prompt's start stays cached.
    """

    def is_new(passage: Reference) -> bool:
        known = (each for passages in given.values() for each in passages)
        return bool(passage.text.strip()) and not any(each.holds(passage) for each in known)

    files.workspace.wait_until_indexed(SECONDS_TO_INDEX)
    names = {at: _names(question) for at, question in questions.items()}
    wanted = list(dict.fromkeys(name for at in reversed(names) for name in names[at]))
    for name in wanted[:_MOST_NAMES]:
        for snapshot, span in _definitions(name, files):
            passage = files.passage(snapshot, span, room // 2)
            if is_new(passage) and len(passage.quoted()) <= room:
                given[next(at for at in names if name in names[at])].append(passage)
                room -= len(passage.quoted())
    if origin and not files.workspace.is_excluded(origin[0]):
        snapshot, offset = origin
        room -= len(files.passage(snapshot, Span(0, 0), 0).quoted()) + len("99999")
        start = max(min(offset - room // 2, len(snapshot.text) - room), 0)
        if is_new(passage := files.passage(snapshot, Span(start, len(snapshot.text)), room)):
            given[min(questions)].append(passage)


def _names(question: str) -> list[str]:
    """The words outside code blocks, with those that look like code first."""
    words = (w for line in scan(question) if not line.in_code for w in _NAME.findall(line.text))
    return sorted(dict.fromkeys(words), key=lambda word: not _LOOKS_LIKE_CODE.search(word))


def _definitions(name: str, files: Files) -> Iterator[tuple[Snapshot, Span]]:
    """A name that many files define says nothing."""
    paths = files.workspace.files_defining(name)
    if len(paths) <= _MOST_FILES_FOR_A_NAME:
        for snapshot in filter(None, map(files.readable, paths)):
            found = [each.span for each in outline(snapshot).definitions if each.name == name]
            yield from ((snapshot, span) for span in found[:2])
