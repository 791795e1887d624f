"""The estimate of a prompt's size, for where no tokenizer is at hand."""

CHARACTERS_PER_TOKEN = 3.3
"""Of source code. Prose has more, so a prompt that is cut by this fits."""


def characters_in(tokens: int) -> int:
    return int(tokens * CHARACTERS_PER_TOKEN)
