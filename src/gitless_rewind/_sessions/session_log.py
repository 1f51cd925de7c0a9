"""What the rules need of a log. The stored one is `_log.log.Log`; tests use one in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Protocol

from .records import Head, Record, Session


class SessionLog(Protocol):
    head: Head

    def records(self, first: int = 0) -> Iterator[Record]:
        """Oldest first, from this place in the sequence."""

    def newest_first(self, pages: Iterable[int] | None = None) -> Iterator[Record]: ...

    def find(self, checkpoint: str, pages: Iterable[int] | None = None) -> Record | None: ...

    def newest(self) -> Record | None:
        """The checkpoint that the next changes are measured from."""

    def put(self, record: Record) -> None: ...

    def session(self, key: str) -> Session | None: ...

    def readable_session(self, key: str) -> Session | None:
        """None also for one that is damaged."""

    def session_keys(self) -> list[str]: ...

    def put_session(self, session: Session) -> None: ...

    def put_text(self, text: str) -> str:
        """Gives an id for a prompt that is too long for its record."""

    def prompt_of(self, record: Record) -> str: ...
