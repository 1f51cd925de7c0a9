"""Matching a pattern against the disk. The standard library's glob cannot be stopped in time."""

import fnmatch
import os
import re

from .._debug import suppress
from .findings import UNKNOWN, Findings, Scope


def matches(pattern: str, scope: Scope, findings: Findings) -> list[str]:
    """Spelt as the pattern is: relative if it is. Heeds dotglob, globstar and nocaseglob."""
    if UNKNOWN in scope.locate(pattern):
        return []
    found = [""]
    for part in re.findall(r"[^/]+|/", pattern):
        if part == "**" and "globstar" in scope.options:
            found = [path for folder in found for path in _all_below(folder, scope, findings)]
        elif re.search(r"[*?[]", part):
            found = [folder + name for folder in found for name in _names(folder, part, scope, findings)]
        else:
            found = [path + part for path in found]
    return sorted(path for path in found if os.path.lexists(scope.locate(path)))


def _names(folder: str, pattern: str, scope: Scope, findings: Findings) -> list[str]:
    findings.check_time()
    names = []
    with suppress(OSError, ValueError):
        names = os.listdir(scope.locate(folder))
    if not pattern.startswith(".") and "dotglob" not in scope.options:
        names = [name for name in names if not name.startswith(".")]
    flags = re.IGNORECASE if "nocaseglob" in scope.options else re.NOFLAG
    expression = re.compile(fnmatch.translate(pattern[:1000]), flags)
    return [name for name in names if expression.match(name)]


def _all_below(folder: str, scope: Scope, findings: Findings) -> list[str]:
    found = [folder + "."]
    for name in _names(folder, "*", scope, findings):
        path = scope.locate(folder + name)
        if os.path.isdir(path) and not os.path.islink(path):
            found += _all_below(f"{folder}{name}/", scope, findings)
        else:
            found.append(folder + name)
    return found
