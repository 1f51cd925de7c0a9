"""`-p`: going through a plan's hunks on a terminal, with the keys of `git restore -p`."""

from __future__ import annotations

from collections import deque
from io import BytesIO

from .._model.plans import Hunk, Plan
from .._text import printable
from .caller import Caller

_HELP = """y - restore this hunk: the - lines go, and the + lines come back
n - leave this hunk as it is
q - quit; restore those chosen so far, and leave the rest
a - restore this hunk and all later ones in the file
d - leave this hunk and all later ones in the file
s - split this hunk into smaller ones
? - print help
Ctrl-C changes nothing."""


def choose_hunks(caller: Caller, plan: Plan) -> tuple[str, ...]:
    """The ids of those to reverse."""
    answers: dict[str, bool] = {}
    for change in sorted(plan.changes, key=lambda change: change.path):
        # The files of one database share a hunk.
        pending = deque(hunk for hunk in change.hunks or () if hunk.id not in answers)
        if pending:
            caller.tell("")
            caller.tell(f"{change.action} {printable(change.path)}")
            if not _go_through(caller, pending, answers):
                break
    return tuple(name for name, is_chosen in answers.items() if is_chosen)


def _go_through(caller: Caller, pending: deque[Hunk], answers: dict[str, bool]) -> bool:
    """False if the user quits."""
    done = 0
    while pending:
        hunk = pending[0]
        if hunk.patch:
            caller.show_patch(BytesIO(hunk.patch), is_question=True)
        else:
            caller.tell(f"({hunk.description})")
        keys = "y,n,q,a,d,s,?" if hunk.parts else "y,n,q,a,d,?"
        key = _ask(caller, f"({done + 1}/{done + len(pending)}) Restore this hunk [{keys}]?", keys.split(","))
        if key == "q":
            return False
        if key == "s":
            pending.popleft()
            pending.extendleft(reversed(hunk.parts))
            continue
        for _ in range(len(pending) if key in ("a", "d") else 1):
            answers[pending.popleft().id] = key in ("y", "a")
            done += 1
    return True


def _ask(caller: Caller, question: str, keys: list[str]) -> str:
    while (key := caller.ask(question).strip().lower()[:1]) not in keys or key == "?":
        caller.tell(_HELP)
    return key
