"""What a model writes that is not code: special tokens, fences, echoes, foreign indentation."""

import re

from lsp_llm.suggest.cleanup.place import Cut, Place
from lsp_llm.suggest.cleanup.syntax import indent_of, span_after

_SPECIAL = re.compile(
    r"<\|[\w.-]{1,40}\|>|<｜[^｜\n]{1,40}｜>|</?s>|<(?:fim[_-]\w+|file_sep|repo_name|eos|bos"
    r"|(?:end|start)_of_turn|endoftext|EOT|PRE|SUF|MID)>|\[(?:/?INST|PREFIX|SUFFIX|MIDDLE)\]"
    r"|[\x00-\x08\x0e-\x1f\x7f\ufffd]"
)
_HALF_SPECIAL = re.compile(r"<(?:[|｜][\w.▁|｜-]{0,40}|fim[_-]\w*)\Z")
_OPENING_FENCE = re.compile(r"\s*```[\w+#-]*[ \t]*(?:\n|\Z)")
_FENCE = re.compile(r"```|^[ \t]*``\Z", re.MULTILINE)
_TOKEN_REACH = 20_000


def special_token(text: str, document: str, offset: int) -> Cut | None:
    """A token that the document itself spells out nearby is ordinary text."""
    start, end = max(offset - _TOKEN_REACH, 0), offset + _TOKEN_REACH
    for pattern in (_SPECIAL, _HALF_SPECIAL):
        for match in pattern.finditer(text):
            if document.find(match[0], start, end) < 0:
                return Cut(match.start(), final=pattern is _SPECIAL)
    return None


def closing_fence(text: str, place: Place) -> Cut | None:
    if place.syntax.prose:
        return None
    for match in _FENCE.finditer(text):
        if span_after(text[: match.start()], place.syntax, place.inside) is None:
            return Cut(match.start(), final=match[0] == "```")
    return None


def without_opening_fence(text: str, place: Place) -> str:
    fence = None if place.syntax.prose or place.inside else _OPENING_FENCE.match(text)
    if not fence:
        return text
    body, margin = text[fence.end() :], indent_of(place.head)
    if body.startswith(margin):
        return body.removeprefix(margin)
    first, _, others = body.partition("\n")
    if indent_of(others) == margin and not _opens_block(first):
        return body
    return re.sub(r"\n(?=.)", "\n" + margin, body)


def without_echo(text: str, place: Place) -> str:
    """Drops a restatement of the line so far, of its indentation, or of its last space."""
    if place.inside:
        return text
    typed = place.head.lstrip()
    if not typed:
        return text.removeprefix(place.head) if _is_indented_twice(text, place) else text
    # `list[list[` and `None, None, ` repeat themselves for good reason.
    may_recur = re.fullmatch(r"[\w.]*[(\[<]|.*, ?|[\W\d]*|\w{1,3}", typed)
    if not may_recur and text.lstrip(" \t").startswith(typed):
        return text.lstrip(" \t").removeprefix(typed)
    if typed.endswith(" ") and not typed.endswith("  ") and re.match(r" [\w\"'(\[{]", text):
        return text[1:]
    return text


def in_own_indentation(text: str, place: Place) -> str:
    """Turns tabs into spaces or the reverse, where the document uses only one of them."""
    if not place.indent_unit or place.inside:
        return text
    start = r"\n" if place.head.strip() else r"\n|\A"
    if place.indent_unit != "\t":
        return re.sub(rf"(?:{start})\t+", lambda m: m[0].replace("\t", place.indent_unit), text)
    spaces = re.compile(rf"(?:{start})(?:  )+")
    level = "    " if all(m[0].count(" ") % 4 == 0 for m in spaces.finditer(text)) else "  "
    return spaces.sub(lambda m: m[0].replace(level, "\t"), text)


def _is_indented_twice(text: str, place: Place) -> bool:
    if not place.head or indent_of(text) != place.head:
        return False
    previous = next((line for line in reversed(place.above) if line.strip()), "")
    step = max(len(place.indent_unit), 1) if _opens_block(previous) else 0
    return len(place.head) >= len(indent_of(previous)) + step


def _opens_block(line: str) -> bool:
    return line.rstrip().endswith((":", "{", "(", "[", "=>", "=", "\\", " do", " then"))
