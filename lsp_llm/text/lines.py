"""Lines and their indentation."""


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def line_before(text: str, offset: int) -> str:
    """The part of a line that precedes an offset, in text with `\\n` line ends."""
    return text[text.rfind("\n", 0, offset) + 1 : offset]
