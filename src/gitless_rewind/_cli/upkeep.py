"""Commands that look after stores."""

from __future__ import annotations

from collections.abc import Sequence

import click

from .._commands.caller import DONE, ERROR
from .._commands.render import local_time, print_rows
from .._commands.restore import no_terminal_to_confirm
from .._errors import RefusedError, RewindError
from .._message import Message
from .._service.upkeep import (
    LOST_CHECKPOINT,
    Check,
    Collection,
    Problem,
    Purge,
    StoreSummary,
    is_url,
    list_stores,
    remove_orphan,
)
from .._system.processes import lower_priority
from .._text import byte_size, counted, one_line, printable
from .app import App
from .options import json_option

_yes = click.option("-y", "--yes", is_flag=True, help="Do not ask.")


@click.command()
@click.option(
    "--keep", type=click.IntRange(0), metavar="N", help="Turns to keep in each session; 0 keeps all."
)
@click.option("-n", "--dry-run", is_flag=True, help="Show what would go, and change nothing.")
@click.option("--auto", is_flag=True, hidden=True)
@json_option
@click.pass_obj
def gc(app: App, keep: int | None, dry_run: bool, auto: bool) -> None:
    """Prune old turns and pack the store. It also runs by itself now and then."""
    if auto:
        app.finds = "folder"
        lower_priority()
    try:
        done = app.workspace.gc(keep=keep, dry_run=dry_run, automatic=auto)
    except RewindError as error:
        if auto:
            app.workspace.log_failure("gc", error)
        raise
    app.emit(done, lambda: _print_collection(app, done))


@click.command()
@click.option("--repair", is_flag=True, help="Heal what can be healed, and mark the rest as unknown.")
@json_option
@click.pass_obj
def fsck(app: App, repair: bool) -> int:
    """Check every object, ref and record of the store."""
    found = app.workspace.fsck(repair=repair)
    app.emit(found, lambda: _print_check(app, found))
    return ERROR if found.problems and not found.repaired else DONE


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--lift", is_flag=True, help="Let later checkpoints cover these paths again.")
@_yes
@json_option
@click.pass_obj
def purge(app: App, paths: tuple[str, ...], lift: bool, yes: bool) -> None:
    """Erase PATHS from all history, and keep them out of later checkpoints. The files themselves stay."""
    places = [app.path(path) for path in paths]
    names = ", ".join(map(printable, paths))
    if lift:
        app.workspace.lift_purge(places)
        app.emit({"lifted": paths}, lambda: app.say(f"Later checkpoints will cover {names} again."))
        return
    _confirm(app, yes, f"Erase {names} from every checkpoint, for good?")
    done = app.workspace.purge(places)
    app.emit(done, lambda: _print_purge(app, done))


@click.command()
@click.option("--remove-orphans", is_flag=True, help="Delete the stores whose folder is gone.")
@_yes
@json_option
@click.pass_obj
def workspaces(app: App, remove_orphans: bool, yes: bool) -> None:
    """List all stores, with their size and last use."""
    stores = list_stores(app.settings)
    orphans = [store for store in stores if store.orphan]
    if not app.wants_json:
        _print_stores(app, stores)
    if orphans and remove_orphans:
        _confirm(
            app,
            yes,
            f"Delete the whole history of {counted(len(orphans), 'folder')} marked as gone? It may be the last copy.",
        )
        for orphan in orphans:
            remove_orphan(orphan, app.settings)
    removed = [orphan.store for orphan in orphans] if remove_orphans else []
    app.emit({"workspaces": stores, "removed": removed}, lambda: None)
    if remove_orphans and not app.wants_json:
        app.say(f"Removed {counted(len(removed), 'store')}.")
    elif orphans and not app.wants_json:
        app.say(
            "This is the last copy of a folder that is gone. To bring one back: `rewind -C PATH undo` if an"
        )
        app.say("agent's last turn deleted it, else `rewind -C PATH restore latest`.")
        app.say(
            "If it only moved, run `rewind adopt OLD_PATH` in it. `--remove-orphans` deletes these for good."
        )


@click.command()
@click.argument("source", type=click.Path(readable=False))
@json_option
@click.pass_obj
def adopt(app: App, source: str) -> None:
    """Take over the history of a folder that moved here (give its old path), or of a git URL."""
    app.finds = "folder"
    done = app.workspace.adopt(source if is_url(source) else app.path(source))
    amount = f"{counted(done.checkpoints, 'new checkpoint')} in {counted(done.sessions, 'session')}"
    app.emit(done, lambda: app.say(f"Adopted {amount} from {printable(done.place)}."))


@click.command()
@click.argument("url")
@_yes
@json_option
@click.pass_obj
def push(app: App, url: str, yes: bool) -> None:
    """Copy the history to a git remote, with its prompts and shell commands.

    Every covered file, prompt and shell command goes along, so keep the remote private.
    """
    if ignored := app.workspace.ignored_in_store():
        app.tell("Git ignores these files, or once did, but the history has them. A push carries them:")
        print_rows(app.tell, [printable(path) for path in ignored])
        app.tell("`rewind purge PATH` erases a secret from the history.")
        _confirm(app, yes or app.wants_json or not app.is_interactive, "Push them?")
    done = app.workspace.push(url if is_url(url) else app.path(url))
    amount = counted(done.checkpoints, "checkpoint")
    text = f"{printable(done.place)} now has {amount} from here, with their prompts and shell commands."
    app.emit(done, lambda: app.say(text))


def _confirm(app: App, yes: bool, question: str) -> None:
    if yes:
        return
    if not app.is_interactive:
        raise no_terminal_to_confirm()
    if not app.confirm(question):
        raise RefusedError(Message("not-confirmed", "Nothing was changed."))


def _print_collection(app: App, done: Collection) -> None:
    rows = [
        f"{row.checkpoint}  {one_line(row.session, 40)}  {f'turn {row.turn}' if row.turn else 'rescue'} ({row.reason})"
        for row in done.pruned
    ]
    if rows:
        app.say("Would prune:" if done.dry_run else "Pruned:")
    else:
        app.say("Nothing to prune.")
    print_rows(app.say, rows)
    verb = "Would free about" if done.dry_run else "Freed"
    app.say(f"{verb} {byte_size(done.bytes_freed)} of {byte_size(done.bytes_before)}.")
    for notice in done.notices:
        app.say(printable(notice))


def _print_check(app: App, found: Check) -> None:
    for heading, problems in (
        ("Problems:", found.problems),
        ("Harmless:", found.harmless),
        ("Could not be healed:", found.lost),
    ):
        if problems:
            app.say(heading)
            print_rows(app.say, [_problem_row(problem) for problem in problems])
    if found.quarantine:
        app.say(f"What repairs have set aside is in {printable(found.quarantine)}. Delete it when you like.")
    gone = sum(len(row.checkpoints) or 1 for row in found.lost if row.kind == LOST_CHECKPOINT)
    if gone:
        app.say(f"Lost {counted(gone, 'checkpoint')}. What could be read is kept, and the store works again.")
    elif found.repaired and found.lost:
        app.say("Repaired. Those paths are now unknown to their checkpoints; the rest is kept.")
    elif found.repaired:
        app.say("Repaired.")
    elif found.problems:
        app.say("Run `rewind fsck --repair`.")
    else:
        app.say(f"The store is sound: {counted(found.checkpoints, 'checkpoint')}.")


def _problem_row(problem: Problem) -> str:
    paths = "".join(f"{printable(path or b'.')}: " for path in problem.paths)
    row = paths + printable(problem.message)
    if problem.checkpoints:
        more = f" and {len(problem.checkpoints) - 4:,} more" if len(problem.checkpoints) > 4 else ""
        row += f" In {', '.join(problem.checkpoints[:4])}{more}."
    return row


def _print_purge(app: App, done: Purge) -> None:
    if done.unmatched:
        app.say(
            f"No checkpoint holds {', '.join(map(printable, done.unmatched))}, so none of that was erased."
        )
        app.say("Paths are literal: wildcards are not expanded, and links are not followed.")
    names = ", ".join(printable(path) for path in done.paths if path not in done.unmatched)
    if names:
        app.say(f"Erased {names} from {counted(done.checkpoints, 'checkpoint')}.")
    app.say("Later checkpoints leave out what you named, until `rewind purge --lift`.")
    app.say("Out of reach:")
    always = (
        "the workspace itself, prompts and commands that quote it, exports, clones and backups of the store"
    )
    print_rows(app.say, [*map(printable, done.out_of_reach), always])


def _print_stores(app: App, stores: Sequence[StoreSummary]) -> None:
    for store in stores:
        used = local_time(store.last_used) if store.last_used else "never used"
        name = printable(store.workspace or f"(unknown folder) {store.store}")
        gone = app.styled("  (gone)", fg="red") if store.orphan else ""
        app.say(f"{byte_size(store.bytes):>10}  {used:<19}  {name}{gone}")
    if not stores:
        app.say("No stores yet.")
