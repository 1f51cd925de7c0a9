"""The resident process: one for each ledger. It runs the ordinary commands on behalf of thin clients."""

from __future__ import annotations

import io
import json
import os
import selectors
import signal
import socket
import sys
import threading
import time
from contextlib import ExitStack, suppress

import click

from .. import __version__
from .._cli.app import App
from .._cli.main import run
from .._errors import RewindError
from .._failures import log_failure
from .._settings import Settings
from .._system import local_socket
from .._system.lock import exclusive
from .._system.processes import process_token
from . import wire
from .residents import Residents

_TICK_SECONDS = 0.25
_SECONDS_FOR_A_CLIENT = 5
_SECONDS_FOR_LOCK = 0.05


class _NeedsTerminalError(Exception):
    pass


class _RemoteApp(App):
    has_terminal = False

    @property
    def is_interactive(self) -> bool:
        """Asked only before anything is changed, so the client can still start again by itself."""
        if self.has_terminal:
            raise _NeedsTerminalError
        return False


class Server:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._path = settings, wire.socket_path(settings.ledger)
        self._stamp = wire.code_stamp()
        self._residents = Residents()
        self._stopping = threading.Event()
        self._working: set[socket.socket] = set()
        self._sending = threading.Lock()
        self._used = time.monotonic()

    def serve(self, first_workspace: str) -> None:
        """Needs the ledger's daemon lock, which is what makes a socket that is already there stale."""
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        with socket.socket(fileno=local_socket.new_socket().detach()) as listener:
            local_socket.at_path(listener.bind, self._path)
            os.chmod(self._path, 0o600)
            identity = os.stat(self._path).st_ino
            listener.listen(128)
            listener.settimeout(_TICK_SECONDS)
            signal.signal(signal.SIGTERM, lambda *_: self._stopping.set())
            if first_workspace:
                threading.Thread(
                    target=self._residents.warm_up, args=(first_workspace, self._settings)
                ).start()
            threading.Thread(target=self._do_chores, daemon=True).start()
            threading.Thread(target=self._reassure_clients, daemon=True).start()
            while self._is_wanted(identity):
                with suppress(TimeoutError, ConnectionError):
                    threading.Thread(target=self._answer, args=(listener.accept()[0],)).start()
            with suppress(OSError):
                if os.stat(self._path).st_ino == identity:
                    os.unlink(self._path)
        self._stopping.set()
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()
        self._residents.close()

    def _is_wanted(self, identity: int) -> bool:
        is_idle = not self._working and time.monotonic() - self._used > self._settings.daemon_idle
        with suppress(OSError):
            return not self._stopping.is_set() and not is_idle and os.stat(self._path).st_ino == identity
        return False

    def _do_chores(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS):
            self._residents.do_chores(self._settings.daemon_idle)

    def _reassure_clients(self) -> None:
        """So that they can tell long work from a process that has hung."""
        while True:
            time.sleep(_TICK_SECONDS)
            with self._sending:
                for connection in list(self._working):
                    try:
                        wire.send(connection, wire.BUSY)
                    except OSError:
                        self._working.discard(connection)

    def _answer(self, connection: socket.socket) -> None:
        with connection, suppress(OSError, ValueError):
            connection.settimeout(_SECONDS_FOR_A_CLIENT)
            if not local_socket.is_same_user(connection):
                return
            kind, *fields = wire.receive(connection)
            if kind == wire.RUN and fields[:1] == [self._stamp]:
                self._run(connection, fields[1:])
            elif kind == wire.STATUS:
                workspaces = [resident.describe() for resident in self._residents.all()]
                facts = {"pid": os.getpid(), "version": __version__, "workspaces": workspaces}
                wire.send(connection, wire.DONE, self._stamp, json.dumps(facts).encode())
            elif kind == wire.STOP or (kind == wire.RUN and fields):  # or the client is of another version
                self._stopping.set()
                wire.send(connection, wire.DECLINED, b"")

    def _run(self, connection: socket.socket, fields: list[bytes]) -> None:
        words, cwd, variables, stdin, token, started, has_terminal = fields
        environ = {
            name: value
            for name, _, value in (os.fsdecode(line).partition("=") for line in variables.split(b"\0"))
        }
        stdout, stderr = io.BytesIO(), io.BytesIO()
        with ExitStack() as loans:
            app = _RemoteApp(environ, os.fsdecode(cwd), io.BytesIO(stdin), stdout, stderr)
            app.open_workspace = lambda root, settings, listener: loans.enter_context(
                self._residents.lent(root, settings, listener, lambda: _has_hung_up(connection))
            )
            app.token, app.started, app.has_terminal = token.decode(), float(started), has_terminal == b"1"
            try:
                is_wanted = app.settings.daemon  # the thin client does not read config.toml
            except RewindError:
                is_wanted = False
            if not is_wanted:
                wire.send(connection, wire.DECLINED, b"")
                return
            wire.send(connection, wire.READY, b"%f" % app.settings.hook_timeout)
            if wire.receive(connection) != [wire.GO]:
                return
            self._working.add(connection)
            try:
                status = run(app, [os.fsdecode(word) for word in words.split(b"\0")])
                reply: tuple[bytes, ...] = (wire.DONE, b"%d" % status, stdout.getvalue(), stderr.getvalue())
            except (click.ClickException, _NeedsTerminalError):
                reply = (wire.DECLINED, b"")
            except Exception as error:
                # What is held in memory may now be wrong. The client sees the connection close.
                log_failure(self._settings.ledger, "", "resident process", repr(error))
                self._stopping.set()
                return
            finally:
                with self._sending:
                    self._working.discard(connection)
                self._used = time.monotonic()
        wire.send(connection, *reply)


def _has_hung_up(connection: socket.socket) -> bool:
    """A client sends nothing after GO, so all that there can be to read is the end."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection, selectors.EVENT_READ)
        return bool(selector.select(0))


def main() -> None:
    settings = Settings.load()
    folder = wire.folder(settings.ledger)
    os.makedirs(settings.ledger, 0o700, exist_ok=True)
    os.makedirs(folder, 0o700, exist_ok=True)
    os.chmod(folder, 0o700)
    with exclusive(os.path.join(folder, "lock"), _SECONDS_FOR_LOCK) as won:
        if won:
            with open(os.path.join(folder, "process"), "w", encoding="ascii") as file:
                file.write(process_token(os.getpid()))
            Server(settings).serve("".join(sys.argv[1:2]))


if __name__ == "__main__":
    main()
