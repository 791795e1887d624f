"""The ways to spell one name: `max_len`, `maxLen`, `MaxLen`, `MAX_LEN`, and inside longer names."""

import re
from functools import lru_cache

_PART = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_WORD = re.compile(r"\w+")


@lru_cache(maxsize=4096)
def parts_of(name: str) -> tuple[str, ...]:
    return tuple(part.lower() for part in _PART.findall(name))


def part_starts(name: str) -> list[int]:
    return [part.start() for part in _PART.finditer(name)]


def respelled(word: str, old: str, new: str) -> str | None:
    """`word` with `new` in place of `old`, in the word's own style. None if it has no `old`."""
    if word == old:
        return new
    have, gone, come = parts_of(word), parts_of(old), parts_of(new)
    places = (at for at in range(len(have)) if have[at : at + len(gone)] == gone)
    if not gone or not come or gone == come or (at := next(places, None)) is None:
        return None
    found = list(_PART.finditer(word))
    start, end = found[at].start(), found[at + len(gone) - 1].end()
    spelled = word[start:end]
    is_snake = "_" in word.strip("_") or (len(have) == 1 and word.islower() and "_" in new)
    if word.isupper() and len(spelled) > 1:
        middle = "_".join(come).upper()
    elif is_snake and spelled.islower():
        middle = "_".join(come)
    else:
        middle = "".join(part.capitalize() for part in come)
        middle = middle if spelled[0].isupper() else middle[0].lower() + middle[1:]
    return word[:start] + middle + word[end:]


def respelled_text(text: str, old: str, new: str) -> str:
    return _WORD.sub(lambda word: respelled(word[0], old, new) or word[0], text)


def spellings_in(text: str, name: str) -> list[str]:
    """The words of the text that hold the name in some spelling, in the order of the text."""
    if not (parts := parts_of(name)):
        return []
    words: dict[str, None] = {}
    for found in re.finditer("_?".join(map(re.escape, parts)) + r"\w*", text, re.IGNORECASE):
        start = found.start()
        while start and found.start() - start < 64 and _WORD.match(text[start - 1]):
            start -= 1
        words[text[start : found.end()]] = None
    return [word for word in words if respelled(word, name, f"{name}_other")]
