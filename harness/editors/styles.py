"""Reads the colours and strikes out of a screen that tmux has captured."""

import re
from dataclasses import dataclass, replace

_SETTERS = {
    0: {"color": None, "background": None, "bold": False, "struck": False},
    1: {"bold": True},
    9: {"struck": True},
    22: {"bold": False},
    29: {"struck": False},
    39: {"color": None},
    49: {"background": None},
}
_COLORS = {38: "color", 48: "background"}
_RGB = 2


@dataclass(frozen=True)
class Run:
    """Text in one style. A colour is known only if it was given as red, green and blue."""

    text: str = ""
    color: str | None = None
    background: str | None = None
    bold: bool = False
    struck: bool = False


def styled_rows(capture):
    rows, style = [], Run()
    for line in capture.splitlines():
        rows.append([])
        for codes, text in re.findall(r"\x1b\[([\d;:]*)m|([^\x1b]+)", line):
            if text:
                rows[-1].append(replace(style, text=text))
            else:
                style = _restyled(style, codes)
    return rows


def _restyled(style, codes):
    numbers = (int(code.partition(":")[0] or 0) for code in codes.split(";"))
    for number in numbers:
        if number in _COLORS:
            values = bytes(next(numbers) for _ in range(3 if next(numbers) == _RGB else 1))
            style = replace(style, **{_COLORS[number]: f"#{values.hex()}" if values[1:] else None})
        else:
            style = replace(style, **_SETTERS.get(number, {}))
    return style
