"""A scratch project with its own home and ledger, reached through the library, the command and real git."""

import contextlib
import json
import os
import re
import shutil
import stat
import subprocess
import sysconfig
import time
import traceback
from pathlib import Path

import pytest
from abilities import WINDOWS

from gitless_rewind import Restore, Settings, Workspace

REWIND = shutil.which("rewind", path=sysconfig.get_path("scripts"))
FIXTURES = Path(__file__).parent.parent / "fixtures"
LINES = "".join(f"line {number}\n" for number in range(40))
# Root reads and writes whatever the permission bits say, unless it gives that up.
IS_ROOT = not WINDOWS and os.geteuid() == 0
AS_PLAIN_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if IS_ROOT else []
# How long to wait for what must happen. It only ends a test that hangs, so no busy machine should reach it.
PATIENCE_SECONDS = 180

is_quick_test = False  # conftest.py sets it before each test


class Project:
    def __init__(self, tmp, name="project"):
        self.tmp = tmp
        self.root = tmp / name
        self.home = tmp / "home"
        self.root.mkdir(exist_ok=True)
        self.home.mkdir(exist_ok=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "REWIND_LEDGER": str(tmp / "ledger"),
            "REWIND_DAEMON": "0",
            "REWIND_AUTO_GC": "0",
            "REWIND_HOOK_TIMEOUT": "60",  # or a hook would drop its event on a busy machine
        }
        if WINDOWS:
            needed = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "WINE")
            self.env |= {name: value for name, value in os.environ.items() if name.startswith(needed)}
            self.env["USERPROFILE"] = str(self.home)
        self._workspace = None

    @property
    def ledger(self):
        return Path(self.env["REWIND_LEDGER"])

    @property
    def ws(self):
        """A new object each time, as each command has."""
        self.close()
        self._workspace = Workspace(self.root, Settings.load(self.env))
        return self._workspace

    @property
    def store(self):
        return Path(self.ws.store)

    def close(self):
        if self._workspace:
            self._workspace.close()

    def set(self, **settings):
        self.env |= {f"REWIND_{name.upper()}": str(value) for name, value in settings.items()}

    def snap(self, *args, **options):
        return self.ws.snap(*args, **options)

    def restore(self, checkpoint, *paths, **options):
        address = getattr(checkpoint, "id", checkpoint)
        return self.ws.restore(Restore(checkpoint=address, paths=tuple(map(os.fsencode, paths)), **options))

    def undo(self, session=None, **options):
        return self.restore(None, action="undo", session=session, **options)

    def redo(self, session=None, **options):
        return self.restore(None, action="redo", session=session, **options)

    @contextlib.contextmanager
    def turn(self, session="A", prompt="a prompt", **options):
        yield self.ws.begin_turn(session, prompt, **options)
        self.ws.end_turn(session)

    @contextlib.contextmanager
    def tool(self, session, command):
        """A shell tool of a turn that reports its steps."""
        self.ws.step(session, tool="shell", command=command)
        yield
        self.ws.step(session, tool="shell", after=True)

    def cli(self, *args, exits=0, prefix=(), stdin=b"", cwd=None):
        done = subprocess.run(
            [*prefix, REWIND, *map(str, args)],
            env=self.env,
            cwd=cwd or self.root,
            input=stdin,
            capture_output=True,
            timeout=PATIENCE_SECONDS,
        )
        assert b"Traceback" not in done.stderr, done.stderr.decode(errors="replace")
        assert done.returncode == exits, (args, done.stdout, done.stderr)
        return done

    def out(self, *args, **options):
        return self.cli(*args, **options).stdout.decode()

    def error(self, *args, exits=1, **options):
        return self.cli(*args, exits=exits, **options).stderr.decode()

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options).stdout)

    def git(self, *args, cwd=None, stdin=None):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        env = {name: self.env[name] for name in ("PATH", "HOME", "LANG", "SYSTEMROOT") if name in self.env}
        done = subprocess.run(
            ["git", *identity, *map(str, args)],
            cwd=cwd or self.root,
            env=env,
            input=stdin,
            capture_output=True,
        )
        assert done.returncode == 0, (args, done.stdout, done.stderr)
        return done.stdout

    def stored(self, *args, **options):
        return self.git("--git-dir", self.store, *args, cwd=self.tmp, **options)

    def names(self, checkpoint=None):
        listing = self.stored("ls-tree", "-rz", "--name-only", (checkpoint or self.snap()).tree)
        return {os.fsdecode(name) for name in listing.split(b"\0") if name}

    def loosen(self):
        """Leave every object loose, so that a test can damage one."""
        for pack in list(self.store.glob("objects/pack/*.pack")):
            data = pack.read_bytes()
            for part in pack.parent.glob(pack.stem + ".*"):
                part.unlink()
            self.stored("unpack-objects", "-q", stdin=data)

    def object_file(self, name):
        self.loosen()
        oid = self.stored("rev-parse", name).decode().strip()
        path = self.store / "objects" / oid[:2] / oid[2:]
        path.chmod(0o644)
        return path

    def plant(self, checkpoint, name):
        """Put a folder called `name` into the only checkpoint, as no snapshot would."""

        def store(kind, data):
            return (
                self.stored("hash-object", "-w", "--literally", "-t", kind, "--stdin", stdin=data)
                .decode()
                .strip()
            )

        row = b"40000 %s\0%s" % (name.encode(), bytes.fromhex(checkpoint.tree))
        rows = sorted(
            [row, self.stored("cat-file", "tree", checkpoint.tree)], key=lambda data: data.partition(b" ")[2]
        )
        records = self.stored("show", "refs/rewind/ledger:log/0000/00/records")
        oid = store("blob", records.replace(checkpoint.tree.encode(), store("tree", b"".join(rows)).encode()))
        path = "log/0000/00/records"
        while path:
            path, _, last = path.rpartition("/")
            listing = self.stored("ls-tree", f"refs/rewind/ledger:{path}").decode()
            listing = re.sub(rf"\w+(?=\t{last}\n)", oid, listing)
            oid = self.stored("mktree", stdin=listing.encode()).decode().strip()
        self.stored("update-ref", "refs/rewind/ledger", oid)

    def pretend_newer_format(self):
        head = self.stored("hash-object", "-w", "--stdin", stdin=b'{"format": 99, "count": "?"}').strip()
        root = self.stored("mktree", stdin=b"100644 blob %s\thead\n" % head).decode().strip()
        self.stored("update-ref", "refs/rewind/ledger", root)

    @contextlib.contextmanager
    def saved(self):
        """Yields a function that puts the workspace and the ledger back as they are now."""
        self.ledger.mkdir(exist_ok=True)
        copies = {folder: folder.with_name(folder.name + "-saved") for folder in (self.root, self.ledger)}
        for folder, copy in copies.items():
            shutil.copytree(folder, copy, symlinks=True)

        def put_back():
            self.close()
            for folder, copy in copies.items():
                for inner in (path for path in folder.rglob("*") if path.is_dir() and not path.is_symlink()):
                    inner.chmod(0o755)
                remove_tree(folder)
                shutil.copytree(copy, folder, symlinks=True)

        yield put_back

    def write(self, name, data="x\n", mode=None):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        if mode is not None:
            path.chmod(mode)
        return path

    def edit(self, name, old, new):
        data = (self.root / name).read_bytes()
        assert old.encode() in data
        self.write(name, data.replace(old.encode(), new.encode(), 1))

    def remove(self, name):
        path = self.root / name
        remove_tree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def state(self, top=None):
        """Every path with its mode and contents, apart from `.git`."""
        top, found = top or self.root, {}
        for folder, folders, files in os.walk(top):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (Path(folder, name) for name in folders + files):
                mode = path.lstat().st_mode
                content = (
                    path.read_bytes()
                    if stat.S_ISREG(mode)
                    else os.readlink(path)
                    if stat.S_ISLNK(mode)
                    else None
                )
                found[path.relative_to(top).as_posix()] = (oct(mode), content)
        return found

    def paths(self):
        return set(self.state())


def remove_tree(top):
    if WINDOWS:  # it deletes nothing that is read-only, as git's objects are
        for path in Path(top).rglob("*"):
            path.chmod(0o777)
    shutil.rmtree(top)


def notes(rows):
    return {os.fsdecode(row.path): getattr(row, "reason", None) or row.action for row in rows}


def in_child(work):
    """Gives the pid of a process whose exit status is what `work` returns, or 1 if it raises."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    if not (pid := os.fork()):
        try:
            os._exit(work() or 0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    return pid


def refuse_in_quick_tier(what):
    if is_quick_test:
        pytest.fail(f"The quick tier must not need {what}. Give this test `@pytest.mark.full`.")


def need(program):
    """A test that lacks a program is skipped on a user's machine, and fails in CI."""
    refuse_in_quick_tier(program)
    if not (found := shutil.which(program)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def wait_for(condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def served(project):
    """Runs `rewind ui`, and yields the address that it prints."""
    command = [REWIND, "ui", "--no-open"]
    with subprocess.Popen(
        command, env=project.env, cwd=project.root, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


class Terminal:
    """A real terminal, in a tmux server of its own."""

    def __init__(self, project, command):
        self._tmux = [need("tmux"), "-u", "-f", os.devnull, "-L", f"rewind-test-{os.urandom(4).hex()}"]
        self._env = project.env | {"PATH": f"{Path(REWIND).parent}:{project.env['PATH']}", "SHELL": "/bin/sh"}
        script = f"{command}; echo exit=$?; sleep 3600"
        self._run("new-session", "-d", "-x", "130", "-y", "40", "-c", str(project.root), script)

    def screen(self, *flags):
        return self._run("capture-pane", "-p", "-J", *flags)

    def expect(self, *texts, without=()):
        """Waits for one screen that has all of `texts` and none of `without`, since it is drawn in pieces."""

        def matching_screen():
            screen = self.screen()
            if all(text in screen for text in texts) and not any(text in screen for text in without):
                return screen
            return None

        try:
            return wait_for(matching_screen)
        except AssertionError:
            raise AssertionError(f"Expected {texts} without {without} on:\n{self.screen()}") from None

    def press(self, *keys):
        self._run("send-keys", *keys)

    def _run(self, *args):
        return subprocess.run(
            [*self._tmux, *args], env=self._env, check=True, capture_output=True, text=True
        ).stdout

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._run("kill-server")
