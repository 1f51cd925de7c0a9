"""Windows' stand-in for a socket in a private folder: a pipe with a random name, which a file there holds."""

from __future__ import annotations

import _winapi
import ctypes
import os
import sys
import time

from . import windows_users

assert sys.platform == "win32"

_PREFIX = "\\\\.\\pipe\\gitless-rewind-"
_REJECT_REMOTE_CLIENTS = 8
_NO_IMPERSONATION = 0x00110000
"""Whoever listens may learn who the client is, but not act as the client."""
_BUFFER_BYTES = 64 * 1024


class Connection:
    """Has those of a socket's methods that `wire` uses."""

    def __init__(self, handle: int, timeout: float = 0) -> None:
        self.handle = handle
        self._timeout = timeout

    def settimeout(self, seconds: float) -> None:
        self._timeout = seconds

    def sendall(self, data: bytes) -> None:
        for start in range(0, len(data), _BUFFER_BYTES):
            part = data[start : start + _BUFFER_BYTES]
            if _finish(_winapi.WriteFile(self.handle, part, overlapped=True)[0], self._timeout) != len(part):
                raise TimeoutError("timed out")

    def recv(self, size: int) -> bytes:
        try:
            reading = _winapi.ReadFile(self.handle, size, overlapped=True)[0]
            _finish(reading, self._timeout)
        except BrokenPipeError:
            return b""
        return reading.getbuffer() or b""

    def close(self) -> None:
        handle, self.handle = self.handle, 0
        if handle:
            _winapi.CloseHandle(handle)


class Listener:
    def __init__(self, path: str) -> None:
        self._name = _PREFIX + os.urandom(16).hex()
        self._next, self._arrival = self._offer(_winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)
        with open(path + ".new", "w", encoding="ascii") as file:
            file.write(self._name)
        os.replace(path + ".new", path)

    def accept(self, timeout: float) -> Connection:
        if self._arrival and not _has_ended(self._arrival, timeout):
            raise TimeoutError("timed out")
        connection = self._next
        self._next, self._arrival = self._offer()
        return connection

    def close(self) -> None:
        if self._arrival:
            self._arrival.cancel()
        self._next.close()

    def _offer(self, flags: int = 0) -> tuple[Connection, _winapi.Overlapped | None]:
        """An end for the next client, and the wait for that client. None if it has already come and gone."""
        handle = _winapi.CreateNamedPipe(
            self._name,
            _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED | flags,
            _REJECT_REMOTE_CLIENTS,
            _winapi.PIPE_UNLIMITED_INSTANCES,
            _BUFFER_BYTES,
            _BUFFER_BYTES,
            0,
            ctypes.addressof(windows_users.for_own_user_only()),
        )
        connection = Connection(handle)
        try:
            return connection, _winapi.ConnectNamedPipe(handle, overlapped=True)
        except OSError as error:
            if error.winerror != _winapi.ERROR_NO_DATA:
                connection.close()
                raise
            return connection, None


def connect(path: str, timeout: float) -> Connection:
    with open(path, encoding="latin-1") as file:
        name = file.read(200)
    if not name.startswith(_PREFIX) or not name.removeprefix(_PREFIX).isalnum():
        raise ConnectionError("that is no pipe of ours")
    access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
    flags = _winapi.FILE_FLAG_OVERLAPPED | _NO_IMPERSONATION
    deadline = time.monotonic() + timeout
    while True:
        try:
            return Connection(
                _winapi.CreateFile(name, access, 0, 0, _winapi.OPEN_EXISTING, flags, 0), timeout
            )
        except OSError as error:
            if error.winerror != _winapi.ERROR_PIPE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.002)  # until the listener has made another end


def is_same_user(connection: Connection) -> bool:
    """Anyone may take the name of a pipe that has gone, but no one can make a pipe in another's name."""
    return windows_users.owner_of(connection.handle) == windows_users.own_user()


def has_hung_up(connection: Connection) -> bool:
    try:
        _winapi.PeekNamedPipe(connection.handle)
    except OSError:
        return True
    return False


def _has_ended(operation: _winapi.Overlapped, timeout: float) -> bool:
    return (
        _winapi.WaitForMultipleObjects([operation.event], False, int(timeout * 1000)) != _winapi.WAIT_TIMEOUT
    )


def _finish(operation: _winapi.Overlapped, timeout: float) -> int:
    """The number of bytes that it moved."""
    if not _has_ended(operation, timeout):
        operation.cancel()
    count, code = operation.GetOverlappedResult(True)
    if code == _winapi.ERROR_OPERATION_ABORTED:
        raise TimeoutError("timed out")
    return count
