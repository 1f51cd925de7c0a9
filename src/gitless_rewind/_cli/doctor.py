"""The command that checks the set-up."""

from __future__ import annotations

import click

from .._commands.caller import DONE, ERROR
from .._commands.render import local_time
from .._daemon import control
from .._hosts.doctor import Finding, HostReport, check_hosts, check_machine
from .._text import printable
from .app import App
from .install import setup_for
from .options import json_option


@click.command()
@json_option
@click.pass_obj
def doctor(app: App) -> int:
    """Check the hosts, the ledger and the resident process. Exits with 1 if there is a problem."""
    setup = setup_for(app, project=True)
    hosts = check_hosts(setup)
    machine = check_machine(setup, control.describe(app.settings.ledger))
    rows = [*map(_as_finding, hosts), *machine]
    app.emit({"hosts": hosts, "machine": machine}, lambda: _print(app, rows))
    return ERROR if any(row.remedy for row in rows) else DONE


def _as_finding(report: HostReport) -> Finding:
    facts = [f"version {report.version or 'unknown'}" if report.program else "not on PATH"]
    if report.program or report.installed:
        facts.append(f"hooks: {report.installed or 'none'}")
    if report.approved:
        facts.append("approved")
    if report.installed:
        facts.append(f"last event {local_time(report.last_event) if report.last_event else 'never'}")
    remedy = f"{report.problem} {report.remedy}" if report.problem else None
    return Finding(report.host, ", ".join(facts), remedy)


def _print(app: App, rows: list[Finding]) -> None:
    for row in rows:
        app.say(f"{row.topic:<12} {printable(row.state)}")
        if row.remedy:
            app.say(app.styled(f"{'':<10} ! {printable(row.remedy)}", fg="yellow"))
