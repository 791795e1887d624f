"""Gitignore patterns as people write them in settings, brought to what they plainly mean."""

import re
from pathlib import Path

from pathspec import GitIgnoreSpec

ABSOLUTE = "//"
"""Starts a pattern that is matched against a whole path, and not below each workspace folder."""

_WINDOWS_SEPARATOR = re.compile(r"\\(?![\[\]#! ?])")
_SPECIAL = re.compile(r"[\[\]*?\\]")


def is_valid_pattern(pattern: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        return False
    return True


def plain_pattern(pattern: str) -> str:
    r"""`./config/prod.yaml` and `config\prod.yaml` match nothing as Git reads them."""
    pattern = _WINDOWS_SEPARATOR.sub("/", pattern.strip())
    if pattern in (".", "./"):
        return "*"
    return re.sub(r"^(?:\./+)+", "/", re.sub(r"(?<=[^/])/+(?:\./+)*", "/", pattern))


def pattern_below(folder: Path, pattern: str) -> str:
    """The pattern as it applies from `folder`, whichever folders the editor has open."""
    if pattern.startswith(ABSOLUTE):
        return pattern
    base = _SPECIAL.sub(r"\\\g<0>", folder.as_posix().strip("/"))
    anywhere = "" if "/" in pattern.rstrip("/") else "**"
    return ABSOLUTE + "/".join(filter(None, (base, anywhere, pattern.lstrip("/"))))
