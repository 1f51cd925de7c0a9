"""Who may open a pipe on Windows, and whose a pipe is."""

from __future__ import annotations

import ctypes
import sys
from ctypes import wintypes
from functools import cache

assert sys.platform == "win32"

_security = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_THIS_PROCESS = wintypes.HANDLE(-1)
_TOKEN_QUERY = 8
_TOKEN_USER, _TOKEN_INTEGRITY_LEVEL = 1, 25
_KERNEL_OBJECT = 6
_OWNER = 1


class Attributes(ctypes.Structure):
    _fields_ = (("length", wintypes.DWORD), ("descriptor", wintypes.LPVOID), ("inherits", wintypes.BOOL))


@cache
def own_user() -> str:
    return _from_own_token(_TOKEN_USER)


@cache
def for_own_user_only() -> Attributes:
    """The label keeps the user's ordinary programs from commanding one that runs as an administrator."""
    user, level = own_user(), _from_own_token(_TOKEN_INTEGRITY_LEVEL)
    rules = f"O:{user}D:P(A;;GA;;;{user})S:(ML;;NWNR;;;{level})"
    descriptor = wintypes.LPVOID()
    _check(
        _security.ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rules, 1, ctypes.byref(descriptor), None
        )
    )
    return Attributes(ctypes.sizeof(Attributes), descriptor, False)


def owner_of(handle: int) -> str:
    owner, descriptor = wintypes.LPVOID(), wintypes.LPVOID()
    answers = (ctypes.byref(owner), None, None, None, ctypes.byref(descriptor))
    if code := _security.GetSecurityInfo(wintypes.HANDLE(handle), _KERNEL_OBJECT, _OWNER, *answers):
        raise ctypes.WinError(code)
    try:
        return _as_text(owner)
    finally:
        _kernel.LocalFree(descriptor)


def _from_own_token(what: int) -> str:
    token, size = wintypes.HANDLE(), wintypes.DWORD()
    answer = (wintypes.LPVOID * 64)()  # it begins with a pointer to the identifier
    _check(_security.OpenProcessToken(_THIS_PROCESS, _TOKEN_QUERY, ctypes.byref(token)))
    try:
        _check(_security.GetTokenInformation(token, what, answer, ctypes.sizeof(answer), ctypes.byref(size)))
    finally:
        _kernel.CloseHandle(token)
    return _as_text(wintypes.LPVOID(answer[0]))


def _as_text(identifier: wintypes.LPVOID) -> str:
    text = wintypes.LPWSTR()
    _check(_security.ConvertSidToStringSidW(identifier, ctypes.byref(text)))
    try:
        return text.value or ""
    finally:
        _kernel.LocalFree(text)


def _check(has_succeeded: int) -> None:
    if not has_succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
