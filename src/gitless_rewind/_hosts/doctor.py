"""Checking that hosts, the ledger and the resident process are in working order."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from .._errors import RewindError
from .._failures import logged_failures
from .._service.health import history_notices
from .._system.watch_limit import WATCH_LIMIT_CODES, watch_limit
from .._text import byte_size
from . import NAMES
from .base import Host, Setup, host_named
from .recording import seen_path

_LOW_SPACE_BYTES = 2**30
_RECENT_SECONDS = 86400


@dataclass(frozen=True)
class Finding:
    topic: str
    state: str
    remedy: str | None = None
    """Set for a problem."""


@dataclass(frozen=True)
class HostReport:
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
    settings, existing = setup.settings, setup.settings.ledger
    while not os.path.exists(existing) and os.path.dirname(existing) != existing:
        existing = os.path.dirname(existing)
    free, remedy = shutil.disk_usage(existing).free, None
    if not os.path.isdir(existing) or not os.access(existing, os.W_OK | os.X_OK):
        remedy = "It cannot be written. Make it writable, or set REWIND_LEDGER to a folder that is."
    elif free < _LOW_SPACE_BYTES:
        remedy = "Free some space: see `rewind workspaces` and `rewind gc`."
    findings = [Finding("ledger", f"{settings.ledger}, {byte_size(free)} free", remedy)]
    findings.append(
        Finding(
            "daemon",
            daemon["state"],
            "Run `rewind daemon start`." if daemon["state"] in ("hung", "outdated") else None,
        )
    )
    if limit := watch_limit():
        used = sum(row["watches"] for row in daemon["workspaces"])
        reasons = [row["reason_code"] for row in daemon["workspaces"] if row.get("reason_code")]
        is_short = any(reason["code"] in WATCH_LIMIT_CODES for reason in reasons)
        remedy = f"Run `sudo sysctl fs.inotify.max_user_watches={4 * limit}`, then `rewind daemon stop`."
        findings.append(
            Finding("watches", f"{used:,} of {limit:,} used by rewind", remedy if is_short else None)
        )
    failure = next(logged_failures(settings.ledger), None)
    if failure and time.time() - failure.time < _RECENT_SECONDS:
        remedy = f"If it has been dealt with, delete {os.path.join(settings.ledger, 'failures.log')}."
        findings.append(Finding("failure", f"{failure.source}: {failure.message}", remedy))
    for root, notice in history_notices(settings, setup.project, _RECENT_SECONDS):
        findings.append(Finding("history", root, notice))
    return findings


def _check_host(host: Host, setup: Setup) -> HostReport:
    program, seen = (
        shutil.which(host.program, path=setup.environ.get("PATH")),
        seen_path(setup.settings.ledger, host.name),
    )
    last_event = datetime.fromtimestamp(os.path.getmtime(seen), UTC) if os.path.exists(seen) else None
    report = HostReport(
        host.name, program, _version(program, setup) if program else None, None, None, last_event
    )
    places = {"user": replace(setup, project=None)} | (
        {"project": setup} if host.has_project_settings else {}
    )
    for scope, place in places.items():
        command = f"`rewind install {host.name}{' --project' * (scope == 'project')}`"
        try:
            if all(edit.old == edit.new for edit in host.edits(place, install=False)):
                continue
            if any(edit.old != edit.new for edit in host.edits(place, install=True)):
                return replace(
                    report,
                    installed="outdated",
                    problem="Its hooks are out of date.",
                    remedy=f"Run {command}.",
                )
        except RewindError as error:
            return replace(report, problem=error.message, remedy=error.hint)
        except OSError as error:
            problem = f"{error.filename} cannot be read: {error.strerror}."
            return replace(report, problem=problem, remedy="Make it a file that you can read.")
        report = replace(report, installed=scope, approved=host.approval(place) if program else None)
    for place in places.values() if report.installed else ():
        if remedy := host.hindrance(place):
            return replace(report, problem="Its hooks are turned off.", remedy=remedy)
    if report.approved is False:
        return replace(report, problem="Its hooks are not approved.", remedy=host.after_install)
    if program and not report.installed:
        return replace(
            report, problem="Its turns are not recorded.", remedy=f"Run `rewind install {host.name}`."
        )
    return report


def _version(program: str, setup: Setup) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(
            [program, "--version"],
            env=setup.environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
        if found := re.search(rb"\d+\.\d+[\w.+-]*", done.stdout):
            return found[0].decode()
    return None
