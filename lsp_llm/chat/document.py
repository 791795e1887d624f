"""The chat document: Markdown whose turns stand under `## System`, `## User` and `## Assistant`."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from lsp_llm.engine.protocol import Message
from lsp_llm.engine.reasoning import without_thinking
from lsp_llm.errors import RequestError
from lsp_llm.text.chat_header import MARKER
from lsp_llm.text.markdown import closing_fence, scan
from lsp_llm.text.strings import unix_lines

VERSION = 1
HEADER = f"<!-- lsp-llm chat {VERSION} -->\n"

Role = Literal["system", "user", "assistant"]
_HEADINGS: dict[str, Role] = {"## system": "system", "## user": "user", "## assistant": "assistant"}
_GIVEN = "> Given to the model: "
_GIVEN_LINE = re.compile(rf"\A{_GIVEN}\[.*\n+")
_NOTE = re.compile(r"\s*<!-- lsp-llm exact (\[[^>\r\n]*) -->")
_NEXT_QUESTION = "\n\n## User\n"


@dataclass(frozen=True)
class Turn:
    """One message, and where its text stands in the document."""

    role: Role
    text: str
    start: int
    """Where its heading starts."""
    end: int
    """Where its text ends."""
    note: str = ""
    """What its first comment says of the exact text. `transcript.py` writes and reads it."""


@dataclass(frozen=True)
class Opening:
    """Where an answer goes, and what is written around its first words."""

    offset: int
    before: str
    after: str
    begun: str = ""
    """The start of the answer, if the document has it already."""

    def with_links(self, links: list[str]) -> "Opening":
        """Makes a new answer start with links to what the model was given."""
        if self.begun or not links:
            return self
        return replace(self, before=f"{self.before}{_GIVEN}{', '.join(links)}\n\n")

    def markdown(self, answer: str, *, whole: bool) -> str:
        """What stands at `offset`. More of the answer only ever appends to it.

        Whatever the model writes stays within its turn.
        """
        text = unix_lines(answer) if self.begun else unix_lines(answer).lstrip()
        settled, _, last_line = text.rpartition("\n")
        if not whole and _may_become_heading(last_line):
            text = settled
        escaped = _escaped(self.begun + text.rstrip(), len(self.begun))
        new = escaped[len(self.begun) :]
        return new and self.before + new + (closing_fence(escaped) if whole else "")


def new_document(question: str = "", answer: str = "") -> str:
    text = f"{HEADER}\n## User\n\n{question}\n"
    return f"{text}\n## Assistant\n\n{answer}{_NEXT_QUESTION}\n" if answer else text


def turn_text(role: Role, text: str, note: str = "") -> str:
    """A whole turn. Whatever the text is, it stays within it."""
    body = _escaped(unix_lines(text).lstrip("\n").rstrip())
    comment = note and f"<!-- lsp-llm exact {note} -->\n"
    return f"## {role.title()}\n\n{comment}{body}{closing_fence(body)}\n"


def turns(text: str) -> list[Turn]:
    """The document's turns that are not empty. Text before the first heading is the user's."""
    return [turn for turn in all_turns(text) if turn.text]


def all_turns(text: str) -> list[Turn]:
    """Those too that have nothing but a note."""
    marker = MARKER.match(text)
    if marker and int(marker[1]) != VERSION:
        raise RequestError(
            f"This chat has format {marker[1]}, and this lsp-llm reads {VERSION}. Upgrade lsp-llm."
        )
    headings: list[tuple[Role, int, int]] = [("user", 0, marker.end() if marker else 0)]
    for line in scan(text):
        if not line.in_code and (role := _HEADINGS.get(line.text.rstrip().lower())):
            headings.append((role, line.start, line.start + len(line.text)))
    headings.append(("user", len(text), len(text)))
    return [
        _turn(role, body, start, body_start + len(body))
        for (role, start, body_start), (_, end, _) in pairwise(headings)
        if (body := text[body_start:end].rstrip())
    ]


def messages(spoken: list[Turn]) -> list[Message]:
    """The conversation to send to a model.

    Old thinking is left out, as reasoning models expect.
    """
    old = [
        Message(turn.role, without_thinking(turn.text) if turn.role == "assistant" else turn.text)
        for turn in spoken[:-1]
    ]
    return old + [Message(turn.role, turn.text) for turn in spoken[-1:]]


def opening(text: str, last: Turn) -> Opening:
    """A question is answered below. An answer that no question follows is continued."""
    rest = text[last.end :]
    after = "" if rest.strip() else _NEXT_QUESTION + ("" if "\n" in unix_lines(rest) else "\n")
    if last.role == "assistant":
        return Opening(last.end, "", after, begun=last.text)
    return Opening(last.end, closing_fence(last.text) + "\n\n## Assistant\n\n", after)


def _turn(role: Role, body: str, start: int, end: int) -> Turn:
    note = _NOTE.match(body)
    text = _GIVEN_LINE.sub("", _unescaped(body[note.end() :] if note else body))
    return Turn(role, text, start, end, note[1] if note else "")


def _escaped(text: str, since: int = 0) -> str:
    """With a backslash before each line from `since` on that would start a turn."""
    return "".join(
        f"\\{line.text}"
        if line.start >= since and not line.in_code and _is_heading(line.text)
        else line.text
        for line in scan(text)
    )


def _is_heading(line: str) -> bool:
    """Escaped ones too, so that escaping can be undone."""
    return line.lstrip("\\").rstrip().lower() in _HEADINGS


def _may_become_heading(line: str) -> bool:
    start = line.lstrip("\\").rstrip().lower()
    return any(heading.startswith(start) for heading in _HEADINGS)


def _unescaped(body: str) -> str:
    lines = (
        line.text.removeprefix("\\") if not line.in_code and _is_heading(line.text) else line.text
        for line in scan(unix_lines(body))
    )
    return "".join(lines).lstrip("\n")
