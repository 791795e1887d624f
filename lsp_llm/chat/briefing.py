"""What chat is told of the project: what a question mentions or is about, and the user's place."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from lsp_llm.chat.mentions import mentioned
from lsp_llm.context.definitions import referred_to
from lsp_llm.context.files import SECONDS_TO_INDEX, Files, Reference
from lsp_llm.context.hit import Hit
from lsp_llm.context.search import NOTHING_FOUND, find, passages
from lsp_llm.engine.protocol import Message
from lsp_llm.semantics.checker import Location
from lsp_llm.semantics.facts import Facts
from lsp_llm.syntax.outline import outline
from lsp_llm.text.chat_header import is_chat
from lsp_llm.text.markdown import scan
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.tokens import characters_in
from lsp_llm.workspace.questions import is_code_like, words_sought

LEAST_ROOM, MOST_ROOM, SHARE_OF_A_LARGE_CONTEXT = 4500, 24_000, 1 / 6
"""For what one question did not ask for, in characters. The user waits while the model reads it."""
_QUESTIONS_SEARCHED = 4
_FEWEST_WORDS_OF_A_SUBJECT = 2
_SHARE_FOR_CALLEES, _MOST_CALLEES = 0.15, 2
# These three only choose what is given, and in which order.
_POINTS_AT_THE_CURSOR = re.compile(r"\b(?:this|these|here|current)\b(?! (?:project|repo))", re.I)
_REFERS_BACK = re.compile(
    r"^\W*(?:and|also|but|so|what about)\b|\b(?:it|its|that|they|them)\b", re.I
)
_ASKS_WHERE = re.compile(r"\b(?:where|which file|defined|declared)\b", re.I)

Origin = tuple[Snapshot, int]
"""The file that the user came from, and their place in it."""


@dataclass(frozen=True)
class Briefing:
    """A conversation whose questions have passages of the project before them."""

    messages: list[Message]
    given: list[Reference]
    warnings: list[str]
    """What the last question mentions or seeks in vain."""


@dataclass
class _Turn:
    """One question, and what goes before it."""

    question: str
    given: list[Reference]
    warnings: list[str]
    notes: list[str]


async def briefed(
    messages: Sequence[Message],
    files: Files,
    n_ctx: int,
    origin: Origin | None = None,
    facts: Facts | None = None,
    *,
    mentions_only: bool = False,
) -> Briefing:
    size, turns = characters_in(n_ctx), dict[int, _Turn]()
    for at, message in enumerate(messages):
        if message.role == "user":
            room = size * 3 // 4 - len(message.content)
            turns[at] = _Turn(*await asyncio.to_thread(mentioned, message.content, files, room), [])
    if turns and not mentions_only:
        await _add_unasked(list(turns.values()), files, size, origin, facts or Facts())
    told = list(messages)
    for at, turn in turns.items():
        parts = *(each.quoted() for each in turn.given), *turn.notes, turn.question
        told[at] = replace(told[at], content="\n\n".join(parts))
    everything = dict.fromkeys(each for turn in turns.values() for each in turn.given)
    return Briefing(told, list(everything), turns[max(turns)].warnings if turns else [])


async def _add_unasked(
    turns: list[_Turn], files: Files, size: int, origin: Origin | None, facts: Facts
) -> None:
    """Each question keeps what it was given while all of that fits, so the prompt stays cached."""
    await asyncio.to_thread(files.workspace.wait_until_indexed, SECONDS_TO_INDEX)
    total = size // 2 - len(turns[-1].question) - _size(turns[-1].given)
    room = min(total, max(LEAST_ROOM, min(int(size * SHARE_OF_A_LARGE_CONTEXT), MOST_ROOM)))
    searched, subjects = turns[-_QUESTIONS_SEARCHED:], _subjects(turns)[-_QUESTIONS_SEARCHED:]
    hits = [
        await asyncio.to_thread(find, turn.question, files, subject)
        for turn, subject in zip(searched, subjects, strict=True)
    ]
    own: list[Reference] = []
    if origin and files.may_quote(origin[0]):
        is_meant = any(_POINTS_AT_THE_CURSOR.search(turn.question) for turn in searched)
        share = (2 / 3 if is_meant else 1 / 4) if any(hits) else 1
        own = await asyncio.to_thread(_at_the_cursor, origin, turns, files, int(room * share))
    found = [await _answers(each, room - _size(own), facts, files) for each in hits]
    known = [*own, *(each for turn in turns for each in turn.given)]
    shares = _sharing(found, [bool(each) for each in subjects], known, total - _size(own))
    for turn, subject, its_hits, share_of_it in zip(searched, subjects, hits, shares, strict=True):
        is_in_vain = not (its_hits or subject or turn.given)
        absences = _absences(turn.question, files, is_in_vain=is_in_vain)
        turn.given += share_of_it
        turn.notes += absences
        turn.warnings += absences
    turns[0].given += [each for each in own if not _is_held(each, turns[0].given)]


def _subjects(turns: list[_Turn]) -> list[str]:
    """For each question that follows up, the last one that did not."""
    subjects, subject = [], ""
    for turn in turns:
        words = len(words_sought(turn.question))
        follows = (
            words < (2 if _REFERS_BACK.search(turn.question) else 1) * _FEWEST_WORDS_OF_A_SUBJECT
        )
        subjects.append(subject if follows else "")
        subject = subjects[-1] or turn.question
    return subjects


def _sharing(
    found: list[list[Reference]], follow_ups: list[bool], known: list[Reference], room: int
) -> list[list[Reference]]:
    """What is new in each question's finds. The oldest give way, but only to a new subject."""
    for first in range(len(found)):
        shares, left, has_all = [list[Reference]() for _ in found], room, True
        for number in range(first, len(found)):
            for passage in found[number]:
                if _is_held(passage, [*known, *(each for share in shares for each in share)]):
                    continue
                if len(passage.quoted()) <= left:
                    shares[number].append(passage)
                    left -= len(passage.quoted())
                else:
                    has_all &= follow_ups[number]
        if has_all:
            break
    return shares


async def _answers(hits: list[Hit], room: int, facts: Facts, files: Files) -> list[Reference]:
    """The hits that fit, and what the best one calls that bears most on the question."""
    if not hits:
        return []
    best = hits[0]
    calls = best.calls()
    named = sorted(calls, key=best.bearing_of, reverse=True)[: _MOST_CALLEES + 1]
    code = Location(best.snapshot, best.section.span)
    callees = await referred_to(code, [calls[name] for name in named], "", facts, files)
    first = await asyncio.to_thread(passages, hits, room)
    new = [each for each in callees if not _is_held(each, first)][:_MOST_CALLEES]
    while _size(new) > room * _SHARE_FOR_CALLEES:
        new.pop()
    return await asyncio.to_thread(passages, hits, room - _size(new)) + new if new else first


def _at_the_cursor(origin: Origin, turns: list[_Turn], files: Files, room: int) -> list[Reference]:
    """The function at the cursor, with what fits around it. A question that means it is told."""
    (snapshot, offset), length = origin, len(origin[0].text)
    around = [d for d in outline(snapshot).definitions if d.span.start <= offset <= d.span.end]
    span = around[-1].span if around else Span(offset, offset)
    room -= len(files.passage(snapshot, Span(0, 0), 0).quoted()) + len("99999")
    spare = room - (span.end - span.start)
    start = span.start - spare // 2 if spare > 0 else max(span.start, offset - room * 3 // 4)
    start = max(min(start, length - room), 0)
    if start and (line_end := snapshot.text.find("\n", start - 1, max(span.start, start))) >= 0:
        start = line_end + 1
    passage = files.passage(snapshot, Span(start, length), room)
    for turn in turns if around else ():
        if _POINTS_AT_THE_CURSOR.search(turn.question):
            turn.notes.append(f"My cursor is in `{around[-1].name}`, in {passage.path}.")
    return [passage] if passage.text.strip() else []


def _absences(question: str, files: Files, *, is_in_vain: bool) -> list[str]:
    """Names what was sought in vain, for which a model would otherwise invent a place."""
    if not (files.roots and files.workspace.has_scanned):
        return []
    words = words_sought(question)
    names = filter(is_code_like, words) if _ASKS_WHERE.search(question) else ()
    if missing := [name for name in names if not _is_anywhere(name, files)]:
        return [f"A search of the project found no `{name}`." for name in missing]
    is_about_other_code = _POINTS_AT_THE_CURSOR.search(question) or any(
        line.in_code for line in scan(question)
    )
    has_subject = len(words) >= _FEWEST_WORDS_OF_A_SUBJECT or _ASKS_WHERE.search(question)
    return [NOTHING_FOUND] if is_in_vain and has_subject and not is_about_other_code else []


def _is_anywhere(name: str, files: Files) -> bool:
    holding = files.workspace.files_holding(name, len(files.open_documents) + 1)
    return any(not is_chat(each.uri, each.text) for each in holding)


def _is_held(passage: Reference, others: Iterable[Reference]) -> bool:
    return any(each.holds(passage) or each.label == passage.label for each in others)


def _size(given: Iterable[Reference]) -> int:
    return sum(len(each.quoted()) for each in given)
