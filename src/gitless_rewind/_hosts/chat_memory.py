"""What is remembered of a chat between two hooks. Each fact is a small file in the ledger's folder `chats`."""

from __future__ import annotations

import hashlib
import os
import time

from .._debug import suppress
from .._system.files import move_over, read_file

SHOWN_PLAN = "shown plan"
"""The name for the plan that `rewind yes` would apply."""
_KEPT_SECONDS = 90 * 86400


class ChatMemory:
    """Two hooks may get the same event at once, so `claim` and `take` succeed for only one of them."""

    def __init__(self, ledger: str, session: str) -> None:
        self._folder = os.path.join(ledger, "chats")
        self._session = session

    def claim(self, name: str) -> bool:
        """True the first time."""
        if os.path.exists(self._path(name)):
            return False
        self._prepare()
        try:
            with open(self._path(name), "xb"):
                return True
        except FileExistsError:
            return False

    def put(self, name: str, data: bytes) -> None:
        self._prepare()
        draft = f"{self._path(name)}.{os.urandom(4).hex()}"
        with open(draft, "xb") as file:
            file.write(data)
        move_over(draft, self._path(name))

    def get(self, name: str) -> bytes:
        return read_file(self._path(name)) or b""

    def take(self, name: str) -> bytes:
        """Read it and forget it. Empty if there is none."""
        data = self.get(name)
        try:
            os.unlink(self._path(name))
        except FileNotFoundError:
            return b""
        return data

    def _path(self, name: str) -> str:
        key = f"{self._session}\0{name}".encode("utf-8", "backslashreplace")
        return os.path.join(self._folder, hashlib.sha256(key).hexdigest()[:32])

    def _prepare(self) -> None:
        os.makedirs(os.path.dirname(self._folder), 0o700, exist_ok=True)
        os.makedirs(self._folder, 0o700, exist_ok=True)
        for entry in list(os.scandir(self._folder)):
            with suppress(FileNotFoundError):
                if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                    os.unlink(entry.path)
