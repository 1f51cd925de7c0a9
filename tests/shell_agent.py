"""An agent whose shell commands really run, for the tests of the reserve."""

import contextlib
import itertools
import subprocess

from gitless_rewind import Restore

_CALLS = itertools.count()


def sh(project, command):
    names = [f"GIT_{role}_{key}" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")]
    env = project.env | dict.fromkeys(names, "t@example.com") | {"GIT_CEILING_DIRECTORIES": str(project.tmp)}
    subprocess.run(["sh", "-ec", command], cwd=project.root, env=env, check=True)


@contextlib.contextmanager
def tool(project, command="", session="A", paths=()):
    """The two steps around a tool. With no `command`, it does not say what it will do."""
    options = {"tool": "Bash", "call": str(next(_CALLS)), "steps": True, "only_paths": bool(paths)}
    project.ws.step(session, paths, command=command, environ=project.env, **options)
    yield
    project.ws.step(session, paths, after=True, **options)


def does(project, *commands, session="A", unseen=False):
    """One turn. `unseen` commands are like a script, which does not tell what it destroys."""
    with project.turn(session, f"prompt {next(_CALLS)}", steps=True) as first:
        for command in commands:
            with tool(project, "" if unseen else command, session):
                sh(project, command)
    return first


def preview(project, **options):
    return project.ws.preview(Restore(**{"action": "undo", **options}))


def codes(messages):
    return [message.code for message in messages]


def reserve_of(project):
    return project.ledger / "reserves" / project.store.stem


def reserve_git(project, *args):
    return project.git("--git-dir", reserve_of(project) / "files.git", *args, cwd=project.tmp)


def ledger_holds(project, data):
    """In any file as it is, or in any object of the store or the reserve."""
    for path in project.ledger.rglob("*"):
        if path.is_file() and data in path.read_bytes():
            return True
        is_repository = path.suffix == ".git" and (path / "objects").is_dir()
        if is_repository and data in project.git(
            "--git-dir", path, "cat-file", "--batch-all-objects", "--batch"
        ):
            return True
    return False
