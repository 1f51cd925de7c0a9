"""Files that another program rewrites all the time. Copying each version would fill the disk."""

from __future__ import annotations

from msgspec.structs import replace

from .._state.entries import FILE
from .versions import RESTLESS_AFTER, Version, looks_same

_CALM_NS = 60 * 10**9


def counted(known: Version | None, seen: Version, *, is_idle: bool, now_ns: int) -> Version:
    """`seen`, with its count of changes. `is_idle` says that no agent was at work since `known` was seen."""
    if not known or known.kind != FILE or has_calmed(seen, now_ns):
        return seen
    if looks_same(known, seen):
        return replace(seen, idle_changes=known.idle_changes)
    count = known.idle_changes if abs(seen.mtime_ns - known.mtime_ns) < _CALM_NS else 0
    if is_idle:
        count += 1
    return replace(seen, idle_changes=min(count, RESTLESS_AFTER))


def has_calmed(version: Version, now_ns: int) -> bool:
    return abs(now_ns - version.mtime_ns) >= _CALM_NS
