"""What chat is told of the project: what a question mentions or names, and the user's file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lsp_llm.chat.document import is_chat
from lsp_llm.chat.mentions import mentioned
from lsp_llm.context.files import SECONDS_TO_INDEX, Files, Reference
from lsp_llm.engine.protocol import Message
from lsp_llm.syntax.outline import outline
from lsp_llm.text.markdown import scan
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.tokens import characters_in

MOST_CHARACTERS = 4500
"""Of what nobody asked for, however large n_ctx is, since the user waits while the model reads."""
_MOST_NAMES = 24
_MOST_FILES_IN_FULL, _MOST_FILES_FOR_A_NAME = 2, 6
_NAME = re.compile(r"\b[^\W\d]\w{2,}")
_LOOKS_LIKE_CODE = re.compile(r"_|.[A-Z]")
_ASKS_WHERE = re.compile(r"\b(?:where|which file|defined|declared)\b", re.IGNORECASE)

Origin = tuple[Snapshot, int]
"""The file that the user came from, and their place in it."""


@dataclass(frozen=True)
class Briefing:
    """A conversation whose questions have passages of the project before them."""

    messages: list[Message]
    given: list[Reference]
    warnings: list[str]
    """What the last question mentions or seeks in vain."""


def briefed(
    messages: Sequence[Message],
    files: Files,
    n_ctx: int,
    origin: Origin | None = None,
    *,
    mentions_only: bool = False,
) -> Briefing:
    """Reads files and may wait for the index, so call it off the event loop."""
    size = characters_in(n_ctx)
    questions = {at: each.content for at, each in enumerate(messages) if each.role == "user"}
    given: dict[int, list[Reference]] = {}
    warnings: list[str] = []
    for at, question in questions.items():
        questions[at], given[at], warnings = mentioned(
            question, files, size * 3 // 4 - len(question)
        )
    if questions and not mentions_only:
        last = max(questions)
        taken = len(questions[last]) + sum(len(each.quoted()) for each in given[last])
        _add_unasked(given, questions, files, origin, min(size // 2 - taken, MOST_CHARACTERS))
        absences = {at: _absences(question, files) for at, question in questions.items()}
        questions = {at: "\n\n".join([*absences[at], text]) for at, text in questions.items()}
        warnings += absences[last]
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
        is_sought = any(name in _sought(question) for question in questions.values())
        found = list(_definitions(name, files))
        for snapshot, span in found or (_first_uses(name, files) if is_sought else ()):
            passage = files.passage(snapshot, span, room // 2)
            if is_new(passage) and len(passage.quoted()) <= room:
                given[next(at for at in names if name in names[at])].append(passage)
                room -= len(passage.quoted())
    if origin and files.may_quote(origin[0]):
        snapshot, offset = origin
        room -= len(files.passage(snapshot, Span(0, 0), 0).quoted()) + len("99999")
        start = max(min(offset - room // 2, len(snapshot.text) - room), 0)
        if is_new(passage := files.passage(snapshot, Span(start, len(snapshot.text)), room)):
            given[min(questions)].append(passage)


def _names(question: str) -> list[str]:
    """The words outside code blocks, with those that look like code first."""
    words = (w for line in scan(question) if not line.in_code for w in _NAME.findall(line.text))
    return sorted(dict.fromkeys(words), key=lambda word: not _LOOKS_LIKE_CODE.search(word))


def _sought(question: str) -> list[str]:
    """The names in a question that asks where something is."""
    names = _names(question) if _ASKS_WHERE.search(question) else []
    return [name for name in names if _LOOKS_LIKE_CODE.search(name) or f"`{name}`" in question]


def _definitions(name: str, files: Files) -> Iterator[tuple[Snapshot, Span]]:
    """Of a name that several files define, the headings. One that very many do says nothing."""
    paths = files.workspace.search.files_defining(name)
    if len(paths) > _MOST_FILES_FOR_A_NAME:
        return
    for snapshot in filter(None, map(files.readable, paths)):
        for each in [each for each in outline(snapshot).definitions if each.name == name][:2]:
            if len(paths) <= _MOST_FILES_IN_FULL:
                yield snapshot, each.span
            else:
                at = snapshot.text.find(name, each.span.start)
                yield snapshot, Span(each.span.start, at + len(name))
                break


def _first_uses(name: str, files: Files) -> list[tuple[Snapshot, Span]]:
    """For what no grammar lists, such as a constant: its first lines, assignments before others."""
    holding = files.workspace.search.files_holding(
        name, _MOST_FILES_FOR_A_NAME, remote=files.remote
    )
    found = [
        (not use["assigns"], order, Span(*use.span()), snapshot)
        for order, snapshot in enumerate(holding)
        if (use := re.search(rf"\b{name}\b(?P<assigns>(?::[^=\n]*)? *=(?!=))?", snapshot.text))
        and not is_chat(snapshot.uri, snapshot.text)
    ]
    return [(snapshot, span) for *_, span, snapshot in sorted(found)[:_MOST_FILES_IN_FULL]]


def _absences(question: str, files: Files) -> list[str]:
    """Names what was sought in vain, for which a model would otherwise invent a place."""
    sought = _sought(question)[:_MOST_NAMES] if files.workspace.has_scanned else []
    missing = (name for name in sought if not _first_uses(name, files))
    return [f"A search of the project found no `{name}`." for name in missing]
