"""The resident process: one for each ledger. It runs commands on behalf of thin clients."""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
from contextlib import closing
from functools import partial

from .. import __version__
from .._commands.caller import UsageError
from .._commands.parser import NotUnderstoodError, parse
from .._commands.syntax import Command
from .._debug import debug, log_for_caller, suppress
from .._errors import RewindError
from .._failures import log_failure
from .._service.lending import Residents
from .._settings import Settings
from .._system import local_socket
from .._system.local_socket import Connection
from .._system.lock import exclusive
from .._system.processes import process_token
from . import wire
from .remote import NeedsClientError, RemoteCaller

_TICK_SECONDS = 0.25
_SECONDS_FOR_A_CLIENT = 5
_SECONDS_FOR_LOCK = 0.05


class Server:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._path = wire.socket_path(settings.ledger)
        self._stamp = wire.code_stamp()
        self._residents = Residents()
        self._stopping = threading.Event()
        self._working: set[Connection] = set()
        """The clients whose commands are running."""
        self._sending = threading.Lock()
        self._used = time.monotonic()

    def serve(self, first_workspace: str) -> None:
        """Needs the ledger's daemon lock, which is what makes a socket that is already there stale."""
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        with closing(local_socket.Listener(self._path)) as listener:
            identity = os.stat(self._path).st_ino
            signal.signal(signal.SIGTERM, lambda *_: self._stopping.set())
            if first_workspace:
                threading.Thread(
                    target=self._residents.warm_up, args=(first_workspace, self._settings)
                ).start()
            threading.Thread(target=self._do_chores, daemon=True).start()
            threading.Thread(target=self._reassure_clients, daemon=True).start()
            while self._is_wanted(identity):
                with suppress(TimeoutError, ConnectionError):
                    threading.Thread(target=self._answer, args=(listener.accept(_TICK_SECONDS),)).start()
            with suppress(OSError):
                if os.stat(self._path).st_ino == identity:
                    os.unlink(self._path)
        self._stopping.set()
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()
        self._residents.close()

    def _is_wanted(self, identity: int) -> bool:
        """False once it is told to stop, has been idle for long, or finds its socket removed or replaced."""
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
                    except OSError as error:
                        debug("a client has gone: %r", error)
                        self._working.discard(connection)

    def _answer(self, connection: Connection) -> None:
        with closing(connection), suppress(OSError, ValueError):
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

    def _run(self, connection: Connection, fields: list[bytes]) -> None:
        words, *facts = fields
        caller = RemoteCaller(facts)
        log_for_caller(caller.environ, caller.cwd)
        try:
            command = _accept(caller, [os.fsdecode(word) for word in words.split(b"\0")])
            wire.send(connection, wire.READY, b"%f" % caller.settings.hook_timeout)
            if wire.receive(connection) != [wire.GO]:
                return
            status = self._carry_out(connection, caller, command)
        except (NotUnderstoodError, UsageError, NeedsClientError) as error:
            debug("the resident process leaves the command to its client: %r", error)
            wire.send(connection, wire.DECLINED, b"")
            return
        if status is not None:
            wire.send(connection, wire.DONE, b"%d" % status, *caller.printed())

    def _carry_out(self, connection: Connection, caller: RemoteCaller, command: Command) -> int | None:
        """The exit status; None after an error that no command expects."""
        with caller.held:
            caller.is_gone = partial(local_socket.has_hung_up, connection)
            caller.opener = partial(self._residents.lent, is_caller_gone=caller.is_gone)
            self._working.add(connection)
            try:
                debug("the resident process runs a %s for %r", type(command).__name__, caller.cwd)
                return caller.exit_status_of(lambda: command.run(caller))
            except (UsageError, NeedsClientError):
                raise
            except Exception as error:
                # What is held in memory may now be wrong. The client sees the connection close.
                log_failure(self._settings.ledger, "", "resident process", error)
                self._stopping.set()
                return None
            finally:
                with self._sending:
                    self._working.discard(connection)
                self._used = time.monotonic()


def _accept(caller: RemoteCaller, arguments: list[str]) -> Command:
    """The command to run, unless it is one for the client to run by itself."""
    try:
        caller.check_debug_log()
    except NeedsClientError:
        log_for_caller({}, "")  # opened here, that name could be any file of this process
        raise
    parsed = parse(arguments)
    caller.directory = parsed.directory
    caller.wants_json = parsed.wants_json
    try:
        is_wanted = caller.settings.daemon  # the thin client does not read config.toml
    except RewindError as error:
        raise NeedsClientError("the settings cannot be read") from error
    if not is_wanted:
        raise NeedsClientError("the setting `daemon` is false")
    return parsed.command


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
            Server(settings).serve(sys.argv[1] if len(sys.argv) > 1 else "")


if __name__ == "__main__":
    main()
