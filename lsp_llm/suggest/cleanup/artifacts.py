"""What a model writes that is not code: special tokens, fences, echoes, foreign indentation."""

import re

from lsp_llm.engine.reasoning import THINKING
from lsp_llm.suggest.cleanup.insertion import Cut, Insertion
from lsp_llm.suggest.cleanup.surroundings import Surroundings
from lsp_llm.text.lines import indentation

_SPECIAL = re.compile(
    r"<\|[\w.:/-]{1,40}\|>|<｜[^｜\n]{1,40}｜>|<\[(?:fim-\w+|\w*▁[\w▁]*)\]>|</?s>"
    r"|<(?:fim[_-]\w+|file_sep(?:arator)?|repo_?name|(?:seed:)?[eb]os|(?:end|start)_of_t(?:urn|ext)"
    r"|endoftext|EOT|PRE|SUF|MID|PAD|REPO|CURSOR|FILL_ME)>"
    r"|\[(?:/?INST|PREFIX|SUFFIX|MIDDLE|BOS|EOS|PAD)\]|[\x00-\x08\x0e-\x1f\x7f\ufffd]"
    r"|(?:<{7}|>{7})(?= \w)"
)
_HALF_SPECIAL = re.compile(
    r"(?:<(?:[|｜][\w.:▁|｜-]{0,40}|\[?fim[_-]\w*|\[\w*▁[\w▁]*)|[<>]{7} ?)\Z"
)
_SEPARATOR = re.compile(r"^={7}$", re.MULTILINE)
_WRAPPERS = "answer|code|completion|fill|insert|middle|output|response|result|suggestion"
_WRAPPER = re.compile(rf"<(/?)({_WRAPPERS}|{_WRAPPERS.upper()})>")
_OPENING_FENCE = re.compile(r"\s*```[\w+#-]*[ \t]*(?:\n|\Z)")
_FENCE = re.compile(r"```|^[ \t]*``\Z", re.MULTILINE)
_TOKEN_REACH = 20_000


def special_token(text: str, place: Surroundings) -> Cut | None:
    """Where a control token leaks into the text. HTML's `<s>` shows itself by having an end."""
    for pattern in (_SPECIAL, _HALF_SPECIAL):
        for match in pattern.finditer(text):
            is_markup = match[0] in ("<s>", "</s>") and re.search(
                "(?s)<s>.*</s>", place.head + text
            )
            if not is_markup and not _is_spelled_nearby(match[0], place):
                return Cut(match.start(), final=pattern is _SPECIAL and match[0] != "<s>")
    return None


def closing_mark(text: str, insertion: Insertion) -> Cut | None:
    """Where a chat model ends its answer with a tag, or an edit model with a conflict marker."""
    place = insertion.place
    for tag in _WRAPPER.finditer(text):
        is_unopened = tag[1] and f"<{tag[2]}" not in text
        is_quoted = not place.inside and insertion.is_in_text(tag.start())
        if is_unopened and not is_quoted and _is_wrapper(tag, place):
            return Cut(tag.start())
    for line in () if place.language.prose else _SEPARATOR.finditer(text, 1):
        if not insertion.is_in_text(line.start()):
            return Cut(line.start(), final=line.end() < len(text))
    return None


def closing_fence(text: str, insertion: Insertion) -> Cut | None:
    """Where a chat model ends the block of code that it thinks it is writing."""
    if insertion.place.language.prose:
        return None
    for match in _FENCE.finditer(text):
        if not insertion.is_in_text(match.start()):
            return Cut(match.start(), final=match[0] == "```")
    return None


def without_thinking(text: str, place: Surroundings) -> str:
    """Drops what a reasoning model thinks before it writes, finished or not."""
    for opener, closer in THINKING.items():
        if text.lstrip().startswith(opener) and not _is_spelled_nearby(opener, place):
            return text.partition(closer)[2].lstrip("\n")
    return text


def without_wrapper(text: str, place: Surroundings) -> str:
    """Drops the tag with which a chat model starts its answer. `closing_mark` finds its end."""
    tag = _WRAPPER.match(text, len(text) - len(text.lstrip()))
    if not tag or tag[1] or not _is_wrapper(tag, place):
        return text
    return text[tag.end() :].removeprefix("\n")


def without_opening_fence(text: str, place: Surroundings) -> str:
    fence = None if place.language.prose or place.inside else _OPENING_FENCE.match(text)
    if not fence:
        return text
    body, margin = text[fence.end() :], indentation(place.head)
    if body.startswith(margin):
        return body.removeprefix(margin)
    first, _, others = body.partition("\n")
    if indentation(others) == margin and not place.language.opens_block(first):
        return body
    return re.sub(r"\n(?=.)", "\n" + margin, body)


def without_echo(text: str, place: Surroundings) -> str:
    """Drops a restatement of the line so far, of its indentation, or of its last space."""
    if place.inside:
        return text
    typed = place.head.lstrip()
    if not typed:
        return text.removeprefix(place.head) if _is_indented_twice(text, place) else text
    # `list[list[` and `None, None, ` repeat themselves for good reason.
    may_recur = re.fullmatch(r"[\w.]*[(\[<]|<\w+>|.*, ?|[\W\d]*|\w{1,3}", typed)
    if not may_recur and text.lstrip(" \t").startswith(typed):
        return text.lstrip(" \t").removeprefix(typed)
    if typed.endswith(" ") and not typed.endswith("  ") and re.match(r" [\w\"'(\[{]", text):
        return text[1:]
    return text


def without_stray_space(text: str, place: Surroundings) -> str:
    """Drops spaces that would start the line between two levels of indentation."""
    stray = indentation(text)
    if place.head.strip() or not stray or place.inside or place.language.prose:
        return text
    unit, margin = place.indent_unit, place.head + stray
    is_aligned = any(each.opener.closer in ")]" for each in place.enclosures[-1:])
    in_use = {indentation(line) for line in (*place.above, *place.below) if line.strip()}
    is_a_level = (
        not margin.replace(unit, "") if unit else place.language.opens_block(place.previous_line)
    )
    is_short = not stray.strip(" ") and len(stray) < max(len(unit), 2)
    if not is_short or is_aligned or is_a_level or margin in in_use:
        return text
    # The model's further lines may line up with its first, or with the document.
    shifted = re.compile(rf"\n{margin}(?=(?:{unit or '  '})*\S)")
    insertion = Insertion(text, place)
    return shifted.sub(
        lambda line: line[0] if insertion.is_in_text(line.end()) else "\n" + place.head, text
    ).removeprefix(stray)


def in_own_indentation(text: str, place: Surroundings) -> str:
    """Turns tabs into spaces or the reverse, where the document uses only one of them."""
    may_be_indented = "\t" in text or "  " in text
    if not (may_be_indented and place.indent_unit) or place.inside or place.language.tabs_matter:
        return text
    start = r"\n" if place.head.strip() else r"\n|\A"
    foreign = re.compile(
        rf"(?:{start})(?:  )+" if place.indent_unit == "\t" else rf"(?:{start})\t+"
    )
    if not (found := foreign.findall(text)):
        return text
    level = "\t"
    if place.indent_unit == "\t":
        level = "    " if all(indent.count(" ") % 4 == 0 for indent in found) else "  "
    insertion = Insertion(text, place)

    def converted(indent: re.Match[str]) -> str:
        in_string = any(each.kind == "string" for each in insertion.open_at(indent.end())[-1:])
        return indent[0] if in_string else indent[0].replace(level, place.indent_unit)

    return foreign.sub(converted, text)


def _is_spelled_nearby(token: str, place: Surroundings) -> bool:
    """A token that the document itself spells out is ordinary text."""
    start, end = max(place.offset - _TOKEN_REACH, 0), place.offset + _TOKEN_REACH
    return place.snapshot.text.find(token, start, end) >= 0


def _is_wrapper(tag: re.Match[str], place: Surroundings) -> bool:
    """Not if it may be an element of the document, a type's argument or a word in a string."""
    name = tag[2]
    if _is_spelled_nearby(f"<{name}", place):
        return False
    if name.lower() == "completion":
        return True
    if place.language.prose or place.inside or (not tag[1] and re.search(r"[\w:]\Z", place.head)):
        return False
    read = place.vicinity.read(f"<{name}></{name}>").delimiters
    return name.isupper() or not any(each.kind == "tag" and each.start == 0 for each in read)


def _is_indented_twice(text: str, place: Surroundings) -> bool:
    if not place.head or indentation(text) != place.head:
        return False
    previous = place.previous_line
    step = max(len(place.indent_unit), 1) if place.language.opens_block(previous) else 0
    return len(place.head) >= len(indentation(previous)) + step
