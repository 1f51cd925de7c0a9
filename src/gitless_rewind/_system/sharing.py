"""Reading a file for long, without keeping gc or a purge from deleting it."""

from __future__ import annotations

import io
import mmap
import os
import sys

if sys.platform == "win32":

    def open_deletable(path: str) -> io.FileIO:
        import _winapi
        import msvcrt

        read_write_and_delete = 7
        try:
            handle = _winapi.CreateFile(
                path, _winapi.GENERIC_READ, read_write_and_delete, 0, _winapi.OPEN_EXISTING, 0, 0
            )
        except OSError as error:
            error.filename = path
            raise
        return io.FileIO(msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT))

    def mapped(path: str) -> mmap.mmap:
        """A copy, since a file that is mapped cannot be deleted. Raises ValueError for an empty one."""
        with open_deletable(path) as file:
            data = file.readall()
        if not data:
            raise ValueError("the file is empty")
        memory = mmap.mmap(-1, len(data))
        memory.write(data)
        return memory

else:

    def open_deletable(path: str) -> io.FileIO:
        return io.FileIO(path)

    def mapped(path: str) -> mmap.mmap:
        """Raises ValueError for an empty file."""
        with io.FileIO(path) as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
