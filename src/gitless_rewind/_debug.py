"""The debug log, which REWIND_LOG turns on by naming a file. Imports nothing that is slow to load."""

from __future__ import annotations

import os
import time
from _contextvars import ContextVar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import TracebackType

_VARIABLE = "REWIND_LOG"
_destination = ContextVar("debug log", default=os.environ.get(_VARIABLE, ""))


def log_for_caller(environ: Mapping[str, str], cwd: str) -> None:
    """Make this thread follow a caller's setting, in place of the process's own."""
    path = environ.get(_VARIABLE, "")
    _destination.set(os.path.join(cwd, path) if path else "")


def is_debugging() -> bool:
    return bool(_destination.get())


def debug(template: str, *values: object) -> None:
    """Append a line, in `%` syntax. Pass names and prompts with `%r`. Never raises."""
    if not is_debugging():
        return
    line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} [{os.getpid()}] {template % values}\n"
    try:
        with open(_destination.get(), "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(line)
    except OSError:
        return  # there is nowhere left to say so


class suppress:
    """As `contextlib.suppress`, but the debug log says what was suppressed, and where."""

    def __init__(self, *kinds: type[BaseException]) -> None:
        self._kinds = kinds

    def __enter__(self) -> None:
        return None

    def __exit__(self, _: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if not isinstance(error, self._kinds):
            return False
        if traceback and is_debugging():
            place = f"{traceback.tb_frame.f_globals.get('__name__')}:{traceback.tb_lineno}"
            debug("suppressed in %s: %s: %r", place, type(error).__name__, str(error))
        return True
