"""A list of messages as a chat document and back, exactly.

Markdown cannot hold every text: blanks at its ends, or a code block that never closes. Such a turn
starts with a comment that has the difference, and a checksum that voids it once the turn is edited.
The comment also marks an answer that is unfinished, with a last item.
"""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from lsp_llm.chat.document import HEADER, Turn, all_turns, turn_text
from lsp_llm.engine.protocol import Message
from lsp_llm.text.diff import edits_between

_UNFINISHED = "unfinished"


@dataclass(frozen=True)
class UnfinishedAnswer(Message):
    """An answer that was stopped, was cut off or failed."""


def as_document(messages: Sequence[Message]) -> str:
    """It ends with room for the next question, unless one waits for its answer."""
    waits = bool(messages) and messages[-1].role == "user"
    return "\n".join([HEADER, *map(_turn, messages), *([] if waits else ["## User\n\n"])])


def as_messages(text: str) -> list[Message]:
    return [_restored(turn) for turn in all_turns(text)]


def _turn(message: Message) -> str:
    shown = message.content.replace("\0", "")
    plain = turn_text(message.role, shown)
    if as_messages(plain) == [message]:
        return plain
    [seen] = all_turns(turn_text(message.role, shown, note="[]"))
    edits = [[e.start, e.old_end, e.new] for e in edits_between(seen.text, message.content)]
    marks = [_UNFINISHED] if isinstance(message, UnfinishedAnswer) else []
    note = json.dumps([_checksum(seen.text), *edits, *marks], separators=(",", ":"))
    return turn_text(message.role, shown, note.replace(">", "\\u003e"))


def _restored(turn: Turn) -> Message:
    with suppress(ValueError, TypeError, RecursionError):
        checksum, *edits = json.loads(turn.note)
        if checksum == _checksum(exact := turn.text):
            for start, end, new in (each for each in edits if each != _UNFINISHED):
                exact = exact[:start] + new + exact[end:]
            return (UnfinishedAnswer if _UNFINISHED in edits else Message)(turn.role, exact)
    return Message(turn.role, turn.text)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
