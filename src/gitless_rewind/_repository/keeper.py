"""The one door to this package. The caller holds the ledger's lock in every call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from .._message import Message
from .._settings import Settings
from .results import GitPlan, Span

__all__ = ["GitPlan", "RepositoryKeeper", "Span"]


class RepositoryKeeper:
    def __init__(self, folder: Path, root: bytes, settings: Settings) -> None:
        self.is_purged: Callable[[bytes], bool] | None = None
        """Leave it None while nothing is purged: with a matcher, packs cannot be kept whole."""

    def record(
        self, key: str, tops: Iterable[bytes], budget_bytes: int, deadline: float | None = None
    ) -> bool:
        raise NotImplementedError

    def catch_up(self, budget_bytes: int, deadline: float | None = None) -> bool:
        raise NotImplementedError

    def hold(self, top: bytes, deadline: float | None = None) -> None:
        raise NotImplementedError

    def release(self) -> None:
        raise NotImplementedError

    def plan(
        self, spans: Sequence[Span], *, force: bool = False, skip_conflicts: bool = False
    ) -> GitPlan | None:
        raise NotImplementedError

    def prepare(self, rescue_id: str, plan: GitPlan) -> None:
        raise NotImplementedError

    def apply(self, rescue_id: str) -> None:
        raise NotImplementedError

    def roll_back(self, rescue_id: str) -> None:
        raise NotImplementedError

    def finish(self, rescue_id: str) -> None:
        raise NotImplementedError

    def collect(self, live_keys: set[str], oldest_time: float, budget_bytes: int) -> None:
        raise NotImplementedError

    def check(self, repair: bool) -> list[Message]:
        raise NotImplementedError

    def purge(self, matches: Callable[[bytes], bool]) -> None:
        raise NotImplementedError

    def notices(self) -> list[Message]:
        raise NotImplementedError

    def disk_bytes(self) -> int:
        raise NotImplementedError

    def branch(self, top: bytes, key: str = "") -> str | None:
        raise NotImplementedError
