"""Checking that hosts, the ledger and the resident process are in working order."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, ClassVar

from .._debug import suppress
from .._errors import RewindError
from .._failures import logged_failures
from .._message import Message
from .._service.health import history_notices
from .._system.programs import find_program, startable
from .._system.watch_limit import WATCH_LIMIT_CODES, watch_limit
from .._text import byte_size
from . import NAMES
from .base import Host, Setup, host_named
from .recording import seen_path

_LOW_SPACE_BYTES = 2**30
_RECENT_SECONDS = 86400


@dataclass(frozen=True)
class Finding:
    _CODED: ClassVar = {"state": "state_code", "remedy": "remedy_code"}

    topic: str
    state: str
    remedy: str | None = None
    """Set for a problem."""


@dataclass(frozen=True)
class HostReport:
    _CODED: ClassVar = {"problem": "problem_code"}

    host: str
    program: str | None
    version: str | None
    installed: str | None
    """`user`, `project` or `outdated`."""
    approved: bool | None
    last_event: datetime | None
    problem: str | None = None
    remedy: str | None = None


def check_hosts(setup: Setup) -> list[HostReport]:
    return [_check_host(host, setup) for host in map(host_named, NAMES)]


def check_machine(setup: Setup, daemon: dict[str, Any]) -> list[Finding]:
    """`daemon` describes the resident process, as `rewind daemon status --json` does."""
    ledger = setup.settings.ledger
    findings = [_check_ledger(ledger), _check_daemon(daemon["state"])]
    if limit := watch_limit():
        findings.append(_check_watches(daemon["workspaces"], limit))
    if failure := _recent_failure(ledger):
        findings.append(failure)
    for root, notice in history_notices(setup.settings, setup.project, _RECENT_SECONDS):
        findings.append(Finding("history", Message("history-of", "{workspace}", workspace=root), notice))
    return findings


def _check_ledger(ledger: str) -> Finding:
    existing = ledger
    while not os.path.exists(existing) and os.path.dirname(existing) != existing:
        existing = os.path.dirname(existing)
    free = shutil.disk_usage(existing).free
    state = Message("ledger-space", "{path}, {size} free", path=ledger, size=byte_size(free), bytes=free)
    remedy = None
    if not os.path.isdir(existing) or not os.access(existing, os.W_OK | os.X_OK):
        remedy = Message(
            "ledger-not-writable",
            "It cannot be written. Make it writable, or set REWIND_LEDGER to a folder that is.",
        )
    elif free < _LOW_SPACE_BYTES:
        remedy = Message("ledger-low-on-space", "Free some space: see `rewind workspaces` and `rewind gc`.")
    return Finding("ledger", state, remedy)


def _check_daemon(state: str) -> Finding:
    remedy = None
    if state in ("hung", "outdated"):
        remedy = Message("daemon-needs-restart", "Run `rewind daemon start`.")
    return Finding("daemon", Message("daemon-state", "{state}", state=state), remedy)


def _check_watches(workspaces: list[dict[str, Any]], limit: int) -> Finding:
    used = sum(row["watches"] for row in workspaces)
    state = Message("watches-used", "{used:,} of {limit:,} used by rewind", used=used, limit=limit)
    reasons = [row["reason_code"] for row in workspaces if row.get("reason_code")]
    if not any(reason["code"] in WATCH_LIMIT_CODES for reason in reasons):
        return Finding("watches", state)
    template = "Run `sudo sysctl fs.inotify.max_user_watches={wanted}`, then `rewind daemon stop`."
    return Finding("watches", state, Message("watch-limit-too-low", template, wanted=4 * limit))


def _recent_failure(ledger: str) -> Finding | None:
    failure = next(logged_failures(ledger), None)
    if not failure or time.time() - failure.time >= _RECENT_SECONDS:
        return None
    state = Message(
        "recent-failure",
        "{source}: {cause}",
        source=failure.source,
        cause=failure.message,
        cause_code=failure.code,
    )
    path = os.path.join(ledger, "failures.log")
    return Finding(
        "failure", state, Message("clear-failures", "If it has been dealt with, delete {path}.", path=path)
    )


def _check_host(host: Host, setup: Setup) -> HostReport:
    program = find_program(host.program, setup.environ.get("PATH"))
    report = HostReport(
        host=host.name,
        program=program,
        version=_version(program, setup) if program else None,
        installed=None,
        approved=None,
        last_event=_last_event(setup.settings.ledger, host.name),
    )
    places = {"user": replace(setup, project=None)}
    if host.has_project_settings:
        places["project"] = setup
    for scope, place in places.items():
        report = _check_installation(report, host, scope, place)
        if report.problem:
            return report
    if report.installed:
        return _check_hooks_run(report, host, list(places.values()))
    if program:
        problem = Message("hooks-not-installed", "Its turns are not recorded.")
        return replace(report, problem=problem, remedy=f"Run `rewind install {host.name}`.")
    return report


def _check_installation(report: HostReport, host: Host, scope: str, place: Setup) -> HostReport:
    """Add what the user's settings, or the project's, say."""
    try:
        if not _would_change(host, place, install=False):  # nothing to uninstall
            return report
        is_outdated = _would_change(host, place, install=True)
    except RewindError as error:
        return replace(report, problem=error.message, remedy=error.hint)
    except OSError as error:
        problem = Message(
            "host-file-unreadable",
            "{path} cannot be read: {cause}.",
            path=error.filename,
            cause=error.strerror,
        )
        return replace(report, problem=problem, remedy="Make it a file that you can read.")
    if is_outdated:
        flag = " --project" if scope == "project" else ""
        problem = Message("hooks-outdated", "Its hooks are out of date.", scope=scope)
        return replace(
            report, installed="outdated", problem=problem, remedy=f"Run `rewind install {host.name}{flag}`."
        )
    return replace(report, installed=scope, approved=host.approval(place) if report.program else None)


def is_any_installed(setup: Setup) -> bool:
    """For the user, or for the project. A settings file that cannot be read counts."""
    for host in map(host_named, NAMES):
        places = [replace(setup, project=None), *([setup] if host.has_project_settings else [])]
        try:
            if any(_would_change(host, place, install=False) for place in places):
                return True
        except (RewindError, OSError):
            return True
    return False


def _would_change(host: Host, place: Setup, *, install: bool) -> bool:
    return any(edit.old != edit.new for edit in host.edits(place, install=install))


def _check_hooks_run(report: HostReport, host: Host, places: list[Setup]) -> HostReport:
    for place in places:
        if remedy := host.disabled_remedy(place):
            return replace(
                report, problem=Message("hooks-turned-off", "Its hooks are turned off."), remedy=remedy
            )
    if report.approved is False:
        problem = Message("hooks-not-approved", "Its hooks are not approved.")
        return replace(report, problem=problem, remedy=host.after_install)
    return report


def _last_event(ledger: str, host: str) -> datetime | None:
    path = seen_path(ledger, host)
    if not os.path.exists(path):
        return None
    return datetime.fromtimestamp(os.path.getmtime(path), UTC)


def _version(program: str, setup: Setup) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(
            startable([program, "--version"], setup.environ),
            env=setup.environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
        if found := re.search(rb"\d+\.\d+[\w.+-]*", done.stdout):
            return found[0].decode()
    return None
