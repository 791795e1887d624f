"""A list of messages as a chat document and back, exactly.

Markdown cannot hold every text: blanks at its ends, or a code block that never closes. Such a turn
starts with a comment that has the difference, and a checksum that voids it once the turn is edited.
"""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress

from lsp_llm.chat.document import HEADER, all_turns, turn_text
from lsp_llm.engine.protocol import Message
from lsp_llm.text.diff import edits_between


def as_document(messages: Sequence[Message]) -> str:
    """It ends with room for the next question, unless one waits for its answer."""
    waits = bool(messages) and messages[-1].role == "user"
    return "\n".join([HEADER, *map(_turn, messages), *([] if waits else ["## User\n\n"])])


def as_messages(text: str) -> list[Message]:
    return [Message(turn.role, _restored(turn.text, turn.note)) for turn in all_turns(text)]


def _turn(message: Message) -> str:
    shown = message.content.replace("\0", "")
    plain = turn_text(message.role, shown)
    if as_messages(plain) == [message]:
        return plain
    [seen] = all_turns(turn_text(message.role, shown, note="[]"))
    edits = [[e.start, e.old_end, e.new] for e in edits_between(seen.text, message.content)]
    note = json.dumps([_checksum(seen.text), *edits], separators=(",", ":"))
    return turn_text(message.role, shown, note.replace(">", "\\u003e"))


def _restored(text: str, note: str) -> str:
    with suppress(ValueError, TypeError, RecursionError):
        checksum, *edits = json.loads(note)
        if checksum == _checksum(text):
            exact = text
            for start, end, new in edits:
                exact = exact[:start] + new + exact[end:]
            return exact
    return text


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
