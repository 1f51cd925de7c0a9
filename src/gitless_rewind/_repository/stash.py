"""The stash is a list, so the session's entries can be taken out or put back among anyone else's."""

from __future__ import annotations

import re

from .items import STASH, STASH_LOG, bundle, file_content, file_value, unbundle

_LINE = re.compile(rb"^[0-9a-f]+ ([0-9a-f]+) (.*)$", re.MULTILINE)
_TIME = re.compile(rb"> (\d+) [-+]\d+")

Stashes = dict[bytes, bytes]
"""For each entry's commit, oldest first, the rest of its line in the reflog."""


def stashes_in(value: bytes | None) -> Stashes:
    files = unbundle(value)
    stashes = dict(_LINE.findall(file_content(files.get(STASH_LOG))))
    if STASH in files:
        stashes.setdefault(files[STASH], b"unknown <unknown> 0 +0000\tstash")
    return stashes


def without_change(now: bytes | None, before: bytes | None, after: bytes | None) -> bytes | None:
    if now == after:
        return before
    present, old, new = stashes_in(now), stashes_in(before), stashes_in(after)
    rows = [(oid, rest) for oid, rest in present.items() if oid in old or oid not in new]
    for oid in [oid for oid in old if oid not in new and oid not in present]:
        older = list(old)[: list(old).index(oid)]
        earlier = [at for at, row in enumerate(rows) if row[0] in older or _time(row[1]) < _time(old[oid])]
        rows.insert(earlier[-1] + 1 if earlier else 0, (oid, old[oid]))
    return now if rows == list(present.items()) else _value(rows)


def _time(rest: bytes) -> int:
    found = _TIME.search(rest)
    return int(found[1]) if found else 0


def _value(rows: list[tuple[bytes, bytes]]) -> bytes | None:
    if not rows:
        return None
    previous = [b"0" * len(rows[0][0]), *(oid for oid, _ in rows)]
    log = b"".join(b"%s %s %s\n" % (old, *row) for old, row in zip(previous, rows, strict=False))
    return bundle({STASH: rows[-1][0], STASH_LOG: file_value(0o644, log)})
