"""Where the ledger and its parts are. Imports nothing that is slow to load."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def home_folder(environ: Mapping[str, str]) -> str:
    return environ.get("USERPROFILE" if sys.platform == "win32" else "HOME") or os.path.expanduser("~")


def ledger_folder(environ: Mapping[str, str]) -> str:
    home = home_folder(environ)
    if chosen := environ.get("REWIND_LEDGER"):
        if chosen == "~" or chosen.startswith(("~/", "~" + os.sep)):
            chosen = home + chosen[1:]
        return os.path.abspath(chosen)
    if sys.platform == "win32":
        data = environ.get("LOCALAPPDATA") or os.path.join(home, "AppData", "Local")
    elif sys.platform == "darwin":
        data = os.path.join(home, "Library", "Application Support")
    else:
        data = environ.get("XDG_DATA_HOME", "")
        data = data if os.path.isabs(data) else os.path.join(home, ".local", "share")
    return os.path.join(data, "gitless-rewind")
