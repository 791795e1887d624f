"""What a parser is not given to read, since it would crash or would cost too much."""

import re
import time
from collections import Counter

from tree_sitter import Node

from lsp_llm.syntax.languages import Language

MAX_DEPTH = 1000
"""Of a tree. Each question about a node costs as much as the node is deep."""
_MAX_STRAY_MARKS = 4000
"""In one error. A query takes the square of their number."""
MAX_INDENTATIONS = 300
"""Python's scanner keeps 2 bytes for each open one, and writes past its 1,024 from 383 on."""
_MAX_RUBY_BYTES = 1000
"""Ruby's scanner does the same with its open strings and heredocs, at 1,021."""
_MAX_COMMENT_LINES = 64
_GRACE_SECONDS = 0.25

_INDENTATION = re.compile(rb"\n(?:[ \t\f\r]+|\\\r?\n)*")
_COMMENT_LINES = re.compile(rb"\n[ \t\f]*#[^\n]*(?:\n\s*+#[^\n]*)+")
_HEREDOC = rb"""<(?=<[-~]?(\w+|"[^"]{0,1024}|'[^']{0,1024}|`[^`]{0,1024}))"""
_RUBY_NESTING = re.compile(_HEREDOC + rb"|(#?\{|\})|\n[ \t]*([^\s<{}][^\r\n<{}]*+)(?![<{}])")
_ANY_HEREDOC = re.compile(_HEREDOC)


class TimeBudget:
    """The CPU time that this thread may take to read a text: more, the further it has got."""

    def __init__(self, seconds_per_character: float) -> None:
        self._rate = seconds_per_character
        self._clock, self._used = time.thread_time(), 0.0
        self.is_spent = False

    def is_spent_at(self, offset: int) -> bool:
        earlier, self._clock = self._clock, time.thread_time()
        # One long stall, as for a garbage collection, is not the text's fault.
        self._used += min(self._clock - earlier, _GRACE_SECONDS / 3)
        self.is_spent |= self._used > _GRACE_SECONDS + offset * self._rate
        return self.is_spent


def overflows_scanner(language: Language, source: bytes) -> bool:
    if language.name == "python":
        return len({found[0] for found in _INDENTATION.finditer(source)}) > MAX_INDENTATIONS
    return language.name == "ruby" and bool(_ANY_HEREDOC.search(source)) and _overflows_ruby(source)


def _overflows_ruby(source: bytes) -> bool:
    """Adds up what the scanner keeps: 5 bytes for a string, and 4 and the name for a heredoc."""
    size = 0
    braces: list[int] = []
    heredocs: Counter[bytes] = Counter()
    for found in _RUBY_NESTING.finditer(source):
        opened, brace, line = found.groups()
        if opened:
            name = opened[1:] if opened[0] in b"\"'`" else opened
            heredocs[name] += 1
            size += 4 + len(name)
        elif brace == b"}":
            size -= braces.pop() if braces else 0
        elif brace:
            braces.append(5 if brace == b"#{" else 0)
            size += braces[-1]
        elif heredocs[name := line.rstrip()]:
            heredocs[name] -= 1
            size -= 4 + len(name)
        if size > _MAX_RUBY_BYTES:
            return True
    return False


def with_comments_joined(language: Language, source: bytes) -> bytes:
    """Makes one line of a long run of comments. At each, Python's scanner reads all the rest."""

    def joined(run: re.Match[bytes]) -> bytes:
        is_long = run[0].count(b"\n") > _MAX_COMMENT_LINES
        return b"\n" + run[0][1:].replace(b"\n", b" ") if is_long else run[0]

    return _COMMENT_LINES.sub(joined, source) if language.name == "python" else source


def is_misshapen(root: Node) -> bool:
    """Too deep, or too wide. Only nodes that have enough descendants for that are looked into."""
    cursor, depth = root.walk(), 0
    while depth < MAX_DEPTH:
        node = cursor.node
        if node and node.is_error and node.child_count - node.named_child_count > _MAX_STRAY_MARKS:
            return True
        if node and depth + node.descendant_count > MAX_DEPTH and cursor.goto_first_child():
            depth += 1
            continue
        while not cursor.goto_next_sibling():
            if not cursor.goto_parent():
                return False
            depth -= 1
    return True
