"""Commands that change the workspace."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from .._errors import AmbiguousError, ConflictError, InvalidInputError, RefusedError
from .._hosts.base import host_forker
from .._locate import required_inside
from .._model import Conflict, Plan, Restore
from .._restore.intent import is_redo_ambiguous
from .._state.entries import explain
from .._system import processes
from .._text import counted, one_line, printable
from .app import CONFLICT, DONE, ERROR, App, Command, complete_checkpoint, json_option, session_option
from .render import change_row, local_time, print_notes, print_rows

_HOST_SESSIONS = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
"""Set in a host's own shell."""
_CAUSES = {
    "overlap": "the same lines were changed by {who}",
    "binary": "binary or too large to merge, and also changed by {who}",
    "deleted": "deleted since by {who}",
    "replaced": "replaced since by {who}",
    "in-the-way": "a file is now where this folder must go",
    "not-empty": "this folder holds other files, and a file must take its place",
}


def _restore_options(command: Command) -> Command:
    options: list[Callable[[Any], Any]] = [
        click.argument("paths", nargs=-1, type=click.Path(readable=False)),
        click.option("-n", "--dry-run", is_flag=True, help="Show the plan and change nothing."),
        click.option("-y", "--yes", is_flag=True, help="Do not ask."),
        click.option("--plan", metavar="DIGEST", help="Only if the plan is still the one with this digest."),
        click.option(
            "--scope",
            type=click.Choice(["session", "workspace"], case_sensitive=False),
            help="Reverse the session's own changes, or everyone's.",
        ),
        session_option,
        click.option("--force", is_flag=True, help="In a conflict, take the checkpoint's version."),
        click.option("--skip-conflicts", is_flag=True, help="Leave paths in conflict as they are."),
        click.option("--fork", is_flag=True, help="Also start a new session that ends before the turn."),
        click.option("--no-files", is_flag=True, help="With --fork: leave the files as they are."),
        json_option,
        click.pass_obj,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("checkpoint", shell_complete=complete_checkpoint)
@_restore_options
def restore(app: App, /, **options: Any) -> int:
    """Go back to a checkpoint, wholly or for some PATHS. `redo` reverses it."""
    return _run(app, action="restore", **options)


@click.command()
@_restore_options
def undo(app: App, /, **options: Any) -> int:
    """Go back over the session's last turn. Repeat it to go further."""
    return _run(app, action="undo", **options)


@click.command()
@_restore_options
def redo(app: App, /, **options: Any) -> int:
    """Reverse the session's last restore, and keep what was done since."""
    return _run(app, action="redo", **options)


@click.command()
@click.argument("checkpoint", shell_complete=complete_checkpoint)
@_restore_options
def revert(app: App, /, **options: Any) -> int:
    """Reverse one turn, and keep the later ones."""
    return _run(app, action="revert", **options)


def _run(
    app: App,
    *,
    paths: tuple[str, ...],
    dry_run: bool,
    yes: bool,
    plan: str | None,
    session: str | None,
    no_files: bool,
    **rest: Any,
) -> int:
    names = tuple(required_inside(app.workspace.root, app.path(path)) for path in paths)
    request = Restore(paths=names, session=app.session(session), files=not no_files, **rest)
    try:
        request.check()
    except InvalidInputError as error:
        raise click.UsageError(error.message) from None
    try:
        return carry_out(app, request, dry_run=dry_run, yes=yes, digest=plan)
    except AmbiguousError as error:
        own = [app.environ[name] for name in _HOST_SESSIONS if app.environ.get(name) in error.choices]
        if not own and not (error.choices and app.is_interactive):
            raise
        request = replace(request, session=own[0] if own else _ask_session(app, error))
        return carry_out(app, request, dry_run=dry_run, yes=yes, digest=plan)


def carry_out(
    app: App, request: Restore, *, dry_run: bool = False, yes: bool = False, digest: str | None = None
) -> int:
    workspace = app.workspace
    if dry_run:
        preview = workspace.preview(request)
        app.emit(preview, lambda: _print_plan(app.say, preview, everything=True))
        return CONFLICT if preview.blocked else DONE
    was_shown = False
    if not yes:
        workspace.recover()
        preview = workspace.preview(request)
        if not preview.blocked:
            _print_plan(app.tell, preview)
            if request.fork:
                app.tell("Then the conversation is forked.")
            if not app.is_interactive:
                raise RefusedError(
                    "There is no terminal to confirm on, so nothing was changed.", "Add --yes."
                )
            if not click.confirm("Go ahead?", err=True):
                app.tell("Nothing was changed.")
                return ERROR
            was_shown = True
        digest = digest or preview.plan
    try:
        done = workspace.restore(request, plan=digest, fork_with=host_forker(app.environ))
    except ConflictError as error:
        if not app.wants_json:
            _print_plan(app.say, error.plan)
            app.stdout.flush()
        raise
    app.emit(done, lambda: _print_result(app, done, was_shown))
    if (
        done.open_command
        and was_shown
        and not app.wants_json
        and click.confirm("Open it now?", default=True, err=True)
    ):
        return processes.exit_like(processes.run_in_front(done.open_command, app.environ, workspace.root))
    return DONE


def _ask_session(app: App, error: AmbiguousError) -> str:
    app.tell("Which session?")
    for number, session in enumerate(error.choices, 1):
        turns = [row for row in app.workspace.timeline(session, limit=10).records if row.kind == "turn"]
        last = [f"{local_time(row.time)}  turn {row.turn}  {one_line(row.label, 50)}" for row in turns[-1:]]
        app.tell("  ".join([f"  {number}. {one_line(session, 48)}", *last]))
    choice: int = click.prompt("Number", type=click.IntRange(1, len(error.choices)), err=True)
    return error.choices[choice - 1]


def _print_plan(write: Callable[[str], None], plan: Plan, *, everything: bool = False) -> None:
    whose = (
        "everyone's changes" if plan.scope == "workspace" else f"the changes of {one_line(plan.session, 48)}"
    )
    label = f" ({one_line(plan.label, 50)})" if plan.label else ""
    write(f"{plan.action.capitalize()} {plan.checkpoint}{label}: {whose}; plan {plan.plan}")
    print_rows(
        write, [change_row(change) for change in plan.changes] or ["no file changes"], everything=everything
    )
    if plan.conflicts:
        write(
            "Conflicts:" if plan.blocked else "Conflicts (overwritten where listed above, else left alone):"
        )
        print_rows(
            write,
            [f"{printable(row.path)}: {describe_conflict(row)}" for row in plan.conflicts],
            everything=everything,
        )
    print_notes(write, "Kept, because the checkpoint or today's rules do not cover them:", plan.kept)
    print_notes(write, "Gone, and the checkpoint has no copy:", plan.unrestorable)
    for warning in plan.warnings:
        write(f"Warning: {printable(warning)}")


def describe_conflict(conflict: Conflict) -> str:
    others = ", ".join(f"session {one_line(session, 48)}" for session in conflict.by)
    if conflict.reason == "uncertain":
        return (
            f"uncertain whose change this is; also at work: {others}"
            if others
            else "uncertain whose change this is"
        )
    cause = (
        _CAUSES.get(conflict.reason)
        or f"no copy can be taken of what is there ({printable(explain(conflict.reason))})"
    )
    return cause.replace("{who}", others or "someone outside any agent's turn")


def _print_result(app: App, plan: Plan, was_shown: bool) -> None:
    if plan.rescue and not was_shown:
        _print_plan(app.say, plan)
    if plan.rescue:
        again = f"revert {plan.rescue}" if plan.action == "redo" else "redo"
        if again == "redo" and app.workspace._engine.read(lambda view: is_redo_ambiguous(view.ledger)):
            again += f" --session {shlex.quote(one_line(plan.session, 48))}"
        changes = counted(len(plan.changes), "change")
        app.say(f"Done: {changes}. `rewind {again}` reverses it (rescue checkpoint {plan.rescue}).")
    if plan.prompt is not None:
        app.say(f"Forked into session {one_line(plan.session, 300)}.")
        if plan.open_command:
            app.say(f"Open it with: {printable(shlex.join(plan.open_command))}")
        if plan.prompt:
            app.say("The prompt was:\n" + printable(plan.prompt, keep="\n\t"))
