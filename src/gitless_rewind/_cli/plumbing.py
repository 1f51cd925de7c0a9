"""Commands for scripts and shells."""

from __future__ import annotations

import os

import click

from .._errors import NotFoundError
from .._message import Message
from .._system import processes
from .._text import printable
from .app import App
from .options import json_option

# These would point git at the user's own repository.
_REDIRECTING = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
)


@click.command()
@json_option
@click.pass_obj
def path(app: App) -> None:
    """Print where the workspace's store is."""
    store = app.workspace.store
    line = printable(store).encode() if app.stdout.isatty() else os.fsencode(store)
    app.emit({"path": store, "workspace": app.workspace.root}, lambda: app.stdout.write(line + b"\n"))


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def git(app: App, arguments: tuple[str, ...]) -> int:
    """Run your own git on the store: rewind git log -p"""
    store = app.workspace.store
    if not os.path.isdir(store):
        raise NotFoundError(
            Message("no-checkpoints", "This workspace has no checkpoints yet."),
            "Take one with `rewind snap`.",
        )
    environ = {name: value for name, value in app.environ.items() if name not in _REDIRECTING}
    try:
        return processes.exit_like(processes.run_in_front(["git", f"--git-dir={store}", *arguments], environ))
    except FileNotFoundError:
        raise NotFoundError(
            Message("git-not-on-path", "There is no git on PATH."), "Install git. No other command needs it."
        ) from None


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a script for tab completion: eval "$(rewind completion bash)" """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "rewind", "_REWIND_COMPLETE", f"{shell}_source")
