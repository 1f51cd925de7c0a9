"""Paths whose meaning depends on the process that opens them."""

from __future__ import annotations

import os

_PER_PROCESS = ("/dev/", "/proc/")
_ORDINARY = "/dev/shm/"


def may_depend_on_process(path: str) -> bool:
    """True for `/dev/stdin`, `/dev/fd/3` or a pipe, and for any link, since it may lead to one of those."""
    folder = os.path.dirname(path)
    for spelling in (os.path.normpath(folder), os.path.realpath(folder)):
        if (spelling + "/").startswith(_PER_PROCESS) and not (spelling + "/").startswith(_ORDINARY):
            return True
    return os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path))


def is_system_path(path: str) -> bool:
    """Devices, and files that the kernel makes up."""
    return (path + "/").startswith((*_PER_PROCESS, "/sys/")) and not path.startswith(_ORDINARY)
