"""Commands that look at the history and change nothing in it."""

from __future__ import annotations

import re
from itertools import chain, islice

import click

from .._commands.render import change_row, local_time, print_notes, print_rows, size_of
from .._daemon import control
from .._debug import suppress
from .._errors import InvalidInputError, NotFoundError
from .._model.checkpoints import Checkpoint
from .._model.documents import as_json
from .._model.status import Status
from .._state.entries import explain
from .._text import byte_size, counted, decode, one_line, printable
from . import daemon, diffs
from .app import App
from .graph import timeline_lines
from .options import (
    PATHS,
    PathsAfterDashes,
    complete_checkpoint,
    json_option,
    name_status_option,
    session_option,
    stat_option,
)

_ADDRESS_AND_PATH = re.compile(r"((?:(?:seq|msg):)?[^:]*)(?::(.*))?", re.IGNORECASE | re.DOTALL)


@click.command("list")
@session_option
@click.option("--project", is_flag=True, help="All sessions of the project.")
@click.option("--steps", is_flag=True, help="Also the checkpoints around tools and at each turn's end.")
@click.option("-n", "--limit", type=click.IntRange(1), help="Only the last so many.")
@click.option("--count-all", is_flag=True, help="Count the files and lines of old and large turns too.")
@json_option
@click.pass_obj
def list_(
    app: App, session: str | None, project: bool, steps: bool, limit: int | None, count_all: bool
) -> None:
    """List turns and snapshots, oldest first, with what each turn changed."""
    timeline = app.workspace.timeline(
        app.session(session), project=project, limit=limit, counts="all" if count_all else "quick"
    )
    lines = timeline_lines(app, timeline, with_steps=steps)
    empty = "No checkpoints yet. Take one with `rewind snap`."
    app.emit(timeline, lambda: diffs.page(app, lines) if timeline.branches else app.say(empty))


@click.command()
@click.argument("address", metavar="CHECKPOINT[:PATH]", shell_complete=complete_checkpoint)
@session_option
@json_option
@click.pass_obj
def show(app: App, address: str, session: str | None) -> None:
    """Show one checkpoint, or one file in it. PATH starts at the top, or with ./ at this folder."""
    workspace = app.workspace
    session = app.session(session)
    name, path = _checkpoint_and_path(app, address, session)
    if not path:
        checkpoint = workspace.checkpoint(name, session=session)
        prompt = workspace.prompt(checkpoint.id)
        app.emit(as_json(checkpoint) | {"prompt": prompt}, lambda: _print_checkpoint(app, checkpoint, prompt))
        return
    chunks = workspace.read(name, app.path(path) if path.startswith(("./", "../")) else path, session=session)
    if app.wants_json:
        app.emit({"path": path, "content": decode(b"".join(chunks))}, lambda: None)
    elif app.stdout.isatty():
        diffs.page(app, (printable(line, keep="\t") for line in b"".join(chunks).splitlines()))
    else:
        app.stdout.writelines(chunks)


@click.command()
@json_option
@click.pass_obj
def status(app: App) -> None:
    """Show what changed since the last checkpoint, what is covered, disk use and the last failure."""
    found = app.workspace.status()
    facts = control.describe(app.settings.ledger)
    own = next((row for row in facts["workspaces"] if row["workspace"] == found.workspace), None)
    resident = {
        "state": facts["state"],
        "pid": facts["pid"],
        "mode": "scanning",
        "reason": None,
        "reason_code": None,
    }
    line = daemon.summary(facts)
    if own:
        resident |= own
        line += f" It is {daemon.how_it_follows(own)}."
    app.emit(as_json(found) | {"daemon": resident}, lambda: _print_status(app, found, line))


@click.command(cls=PathsAfterDashes)
@click.argument("old", metavar="[FROM]", default="latest", shell_complete=complete_checkpoint)
@click.argument("new", metavar="[TO]", required=False, shell_complete=complete_checkpoint)
@stat_option
@name_status_option
@click.option("--project", is_flag=True, help="`latest` is the newest checkpoint of any session.")
@session_option
@json_option
@click.pass_context
def diff(
    context: click.Context,
    old: str,
    new: str | None,
    stat: bool,
    name_status: bool,
    project: bool,
    session: str | None,
) -> None:
    """Compare two checkpoints or sessions, or one with the workspace.

    It gives a patch that `git apply` takes, with everyone's changes. FROM defaults to the latest checkpoint,
    and TO to the workspace. A session stands for the end of its last turn.
    """
    if stat and name_status:
        raise click.UsageError("Give --stat or --name-status, not both.")
    app: App = context.obj
    workspace = app.workspace
    session = app.session(session)
    paths = [app.path(path) for path in context.meta[PATHS]]
    if project:
        old = workspace.checkpoint(old).id if old == "latest" else old
        new = workspace.checkpoint(new).id if new == "latest" else new
    if app.wants_json or stat or name_status:
        found = workspace.diff(old, new, paths, session=session, count_lines=not name_status)
        app.emit(found, lambda: diffs.page(app, diffs.stat(app, found) if stat else diffs.name_status(found)))
        if not app.wants_json:
            print_notes(app.tell, "Changed, but not compared:", found.not_compared)
        is_empty = not found.files
    else:
        lines = workspace.patch(old, new, paths, session=session, binary=not app.stdout.isatty())
        first = list(islice(lines, 1))
        app.show_patch(chain(first, lines))
        is_empty = not first
    if is_empty and not app.wants_json:
        app.tell("No lines to show. To see what the last turn did, use `rewind changes`.")


@click.command()
@click.argument("checkpoint", shell_complete=complete_checkpoint)
@click.argument("folder", metavar="DIR", type=click.Path())
@session_option
@json_option
@click.pass_obj
def export(app: App, checkpoint: str, folder: str, session: str | None) -> None:
    """Copy a checkpoint into a new or empty folder."""
    found = app.workspace.export(checkpoint, app.path(folder), session=app.session(session))
    app.emit(found, lambda: app.say(f"Exported {found.id} to {printable(folder)}: {size_of(found)}"))
    print_notes(app.tell, "Not in the checkpoint:", found.skipped)


def _checkpoint_and_path(app: App, address: str, session: str | None) -> tuple[str, str]:
    """A label or a message's id may hold colons, so the longest start that names a checkpoint is taken."""
    shortest, path = _ADDRESS_AND_PATH.findall(address)[0]
    name = address
    while path and len(name) > len(shortest):
        with suppress(NotFoundError, InvalidInputError):
            app.workspace.checkpoint(name, session=session)
            return name, address[len(name) + 1 :]
        name = name.rpartition(":")[0]
    return shortest, path


def _print_checkpoint(app: App, checkpoint: Checkpoint, prompt: str) -> None:
    facts = {
        "Checkpoint": f"{checkpoint.id} ({checkpoint.kind}, {checkpoint.condition})",
        "Session": checkpoint.session,
        "Host": checkpoint.host,
        "Turn": checkpoint.turn,
        "Seq": checkpoint.seq,
        "Message": checkpoint.message_id,
        "Tool": checkpoint.tool,
        "Time": local_time(checkpoint.time),
        "Holds": size_of(checkpoint),
        "Ref": checkpoint.ref,
        "Commit": checkpoint.commit,
    }
    for name, value in facts.items():
        if value is not None:
            app.say(f"{name:<11} {one_line(str(value), 200)}")
    if checkpoint.command:
        lines = printable(checkpoint.command, keep="\n\t").splitlines()
        app.say(f"{'Command':<11} " + f"\n{'':<11} ".join(lines))
    print_notes(app.say, "Not saved:", checkpoint.skipped)
    if prompt:
        app.say("\n" + printable(prompt, keep="\n\t"))


def _print_status(app: App, found: Status, resident: str) -> None:
    latest = found.latest
    app.say(f"Workspace  {printable(found.workspace)}")
    app.say(f"Store      {printable(found.store)} ({byte_size(found.disk_bytes)})")
    app.say(f"Covered    {counted(found.files, 'file')}, {byte_size(found.bytes)}")
    app.say(f"Daemon     {resident}")
    if found.left_out:
        app.say(
            "Left out   "
            + "; ".join(f"{explain(reason)}: {count:,}" for reason, count in found.left_out.items())
        )
    if found.purged:
        app.say("Purged     " + ", ".join(map(printable, found.purged)))
    if found.running:
        app.say("In a turn  " + ", ".join(app.session_name(session) for session in found.running))
    if failure := found.last_failure:
        app.say(
            f"Failure    {local_time(failure.time)}, {printable(failure.source)}: {printable(failure.message)}"
        )
    for notice in found.notices:
        app.say(f"Note       {printable(notice)}")
    if not latest:
        app.say("No checkpoints yet. Take one with `rewind snap`.")
    else:
        app.say(
            f"Latest     {latest.id}  {local_time(latest.time)}  {latest.kind}  {one_line(latest.label, 40)}".rstrip()
        )
        app.say("Changed since:" if found.drift else "Nothing has changed since.")
        print_rows(app.say, [change_row(change) for change in found.drift])
    print_notes(app.say, "Cannot be saved:", found.skipped)
