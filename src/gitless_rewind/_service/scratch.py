"""Adding ignored files to the scratch copies in which `bisect` runs its command."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence

from .._errors import RefusedError
from .._message import Message
from .._restore.export import repoint_links


def copy_into_scratch(root: str, paths: Sequence[str], scratch: str) -> None:
    """`paths` are relative to the workspace at `root`."""
    for path in paths:
        _copy(os.path.join(root, path), os.path.join(scratch, path), scratch)
    if paths:
        repoint_links(scratch, root)


def _copy(source: str, target: str, scratch: str) -> None:
    if not os.path.realpath(target).startswith(os.path.realpath(scratch) + os.sep):
        raise RefusedError(
            Message("copy-behind-link", "{path} is behind a link in one of the turns.", path=source),
            "Leave it out of --copy.",
        )
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.isdir(source):
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target)
