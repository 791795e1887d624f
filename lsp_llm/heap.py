"""Keeping glibc from holding on to memory. Other allocators are left alone."""

import ctypes
import sys

_M_ARENA_MAX = -8


def use_one_arena() -> None:
    """Each thread would get its own, and keep its peak. Python's threads take turns anyway."""
    _call("mallopt", _M_ARENA_MAX, 1)


def give_back_free_pages() -> None:
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
