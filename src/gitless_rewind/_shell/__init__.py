"""Which files a shell command is about to destroy. The command is read, and none of it is run."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from .._debug import debug, suppress
from .findings import Dialect, Findings, Scope, Threat
from .glance import may_destroy

__all__ = ["Threat", "folders_entered", "threats"]

_MAY_CHANGE_FOLDER = re.compile(r"(?i:\b(?:cd|chdir|pushd|sl)\b|-location\b)|\s-C")


def threats(command: str, cwd: str, environ: Mapping[str, str], dialect: Dialect = "posix") -> list[Threat]:
    """The existing paths that the command may destroy, sorted. Best effort, and never raises."""
    findings = Findings(_read_script)
    try:
        if may_destroy(command, environ, dialect):
            _read_script(command, dialect, Scope(os.path.abspath(cwd), environ), findings)
    except Exception as error:  # the tool must run whatever happens here, and what was found still counts
        debug("stopped reading the command %r: %r", command[:200], error)
    return findings.threats()


def folders_entered(
    command: str, cwd: str, environ: Mapping[str, str], dialect: Dialect = "posix"
) -> list[str]:
    """The existing folders that `cd`, `pushd` or `git -C` lead to, sorted. Best effort, and never raises."""
    findings = Findings(_read_script)
    with suppress(Exception):
        if _MAY_CHANGE_FOLDER.search(command):
            _read_script(command, dialect, Scope(os.path.abspath(cwd), environ), findings)
    return sorted(filter(os.path.isdir, findings.entered))


def _read_script(text: str, dialect: Dialect, scope: Scope, findings: Findings) -> list[Scope]:
    """Imports late, so that a harmless command loads no parser."""
    if dialect == "posix":
        from .bash import read_bash

        return read_bash(text, scope, findings)
    if dialect == "powershell":
        from .powershell import read_powershell

        return [read_powershell(text, scope, findings)]
    from .cmd import read_cmd

    return [read_cmd(text, scope, findings)]
