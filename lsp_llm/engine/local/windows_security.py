"""Who owns an object on Windows, and how to make one that only this user can open."""

import ctypes
import sys
from ctypes import byref, wintypes
from functools import cache

assert sys.platform == "win32"

_THIS_PROCESS_TOKEN = wintypes.HANDLE(-4)
_TOKEN_USER = 1
_KERNEL_OBJECT = 6
_OWNER_INFORMATION = 1
_SDDL_REVISION = 1

_advapi = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel = ctypes.WinDLL("kernel32")


class SecurityAttributes(ctypes.Structure):
    _fields_ = (
        ("length", wintypes.DWORD),
        ("descriptor", wintypes.LPVOID),
        ("inherit", wintypes.BOOL),
    )


@cache
def this_user() -> str:
    """The user's security identifier, as `S-1-5-21-…`."""
    user = (wintypes.LPVOID * 32)()  # A pointer to the identifier, then the identifier itself.
    arguments = _TOKEN_USER, user, ctypes.sizeof(user), byref(wintypes.DWORD())
    _check(_advapi.GetTokenInformation(_THIS_PROCESS_TOKEN, *arguments))
    return _spelled(wintypes.LPVOID(user[0]))


def only_for_this_user() -> SecurityAttributes:
    """Names the user, since what an administrator makes would belong to all administrators."""
    rules = f"O:{this_user()}D:P(A;;GA;;;{this_user()})"
    descriptor = wintypes.LPVOID()
    convert = _advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW
    _check(convert(rules, _SDDL_REVISION, byref(descriptor), None))
    return SecurityAttributes(ctypes.sizeof(SecurityAttributes), descriptor)


def owner_of(handle: int) -> str:
    owner, descriptor = wintypes.LPVOID(), wintypes.LPVOID()
    wanted = wintypes.HANDLE(handle), _KERNEL_OBJECT, _OWNER_INFORMATION
    if error := _advapi.GetSecurityInfo(*wanted, byref(owner), None, None, None, byref(descriptor)):
        raise ctypes.WinError(error)
    try:
        return _spelled(owner)
    finally:
        _kernel.LocalFree(descriptor)


def _spelled(identifier: wintypes.LPVOID) -> str:
    text = wintypes.LPWSTR()
    _check(_advapi.ConvertSidToStringSidW(identifier, byref(text)))
    try:
        return str(text.value)
    finally:
        _kernel.LocalFree(text)


def _check(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
