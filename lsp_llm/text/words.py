"""The words and tokens of code, in any language."""

import re

WORD = re.compile(r"\w+")
TOKEN = re.compile(r"\w+|\S")


def words_of(*texts: str) -> set[str]:
    return {word for text in texts for word in WORD.findall(text)}
