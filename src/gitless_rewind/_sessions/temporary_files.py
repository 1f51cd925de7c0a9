"""The files that a write tool makes beside its target, and that a checkpoint may catch in mid-write."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._paths import parents, split
from .records import Work

# As in `.app.py.4121.9f1c-77ab.tmpdir` and `app.py.tmp.4121.1766750000`. A user's own `app.py.tmp` has no number.
_ENDING = re.compile(rb"(?=.*tmp)(?=.*(?:\d{2}|[0-9a-f]{8}))[.-][\w.-]+")


def work_with_temporary(works: Iterable[Work], path: bytes) -> Work | None:
    """The tool whose temporary file this is, or whose temporary folder holds it."""
    if b"tmp" not in path:
        return None
    places = [split(place) for place in (path, *parents(path)) if place]
    for work in works:
        for folder, name in map(split, work.named):
            if any(folder == parent and _is_made_from(name, other) for parent, other in places):
                return work if path not in work.named else None
    return None


def _is_made_from(target: bytes, name: bytes) -> bool:
    for prefix in (target, b"." + target):
        if name.startswith(prefix) and _ENDING.fullmatch(name, len(prefix)):
            return True
    return False
