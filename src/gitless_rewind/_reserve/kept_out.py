"""What must not be copied: by `.rewindignore`, by a purge, or by the built-in list."""

from __future__ import annotations

import os
from collections.abc import Collection

from .._capture.rules import Rules
from .._capture.walk import MARKERS
from .._debug import suppress
from .._paths import join, split, way_down
from .._state.entries import PURGED, REWINDIGNORE
from .._state.listing import RuleTexts
from .._system.files import READ_FLAGS, full_path_of
from .made_by_tools import made_by_tools

RULES_FILE = b".rewindignore"
BY_THE_USER = (PURGED, REWINDIGNORE)
"""Not even the names of these are recorded."""
_LARGEST_RULES_BYTES = 100 * 2**20


def rules_in(root: bytes, folder: bytes, inherited: Rules) -> Rules:
    """Read from the disk, since no cache may hold the text of an ignore file that was purged."""
    with (
        suppress(OSError),
        open(os.open(full_path_of(root, join(folder, RULES_FILE)), READ_FLAGS), "rb") as file,
    ):
        return inherited.enter(folder, RuleTexts(rewindignore=file.read(_LARGEST_RULES_BYTES) or b""))
    return inherited


def reason_kept_out(path: bytes, is_folder: bool, rules: Rules, purged: Collection[bytes]) -> str:
    """Empty if the path may be copied. `rules` are those of the folder that it is in."""
    if path in purged:
        return PURGED
    verdict = rules.own_verdict(path, is_folder)
    if verdict is None:
        return made_by_tools(split(path)[1], is_folder=is_folder)
    return REWINDIGNORE if verdict else ""


def marked_as(folder: bytes, names: Collection[bytes], rules_above: Rules) -> str:
    """Why a file in the folder, such as `pyvenv.cfg`, keeps all of it out; empty if none does."""
    if rules_above.own_verdict(folder, True) is False:
        return ""
    return next((reason for name, reason in MARKERS.items() if name in names), "")


def rules_above(root: bytes, path: bytes, purged: Collection[bytes]) -> Rules | None:
    """The rules of the folder that a path is in. None if the user keeps out a folder on the way."""
    rules = Rules() if os.path.isabs(path) else rules_in(root, b"", Rules())
    for folder in way_down(split(path)[0], lambda _: False):
        if reason_kept_out(folder, True, rules, purged) in BY_THE_USER:
            return None
        rules = rules_in(root, folder, rules)
    return rules
