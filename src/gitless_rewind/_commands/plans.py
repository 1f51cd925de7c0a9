"""A restore's plan and its result, as text."""

from __future__ import annotations

import shlex
from collections.abc import Callable

from .._model import Conflict, Plan
from .._state.entries import explain
from .._text import counted, one_line, printable
from .caller import Caller
from .render import change_row, print_notes, print_rows

_CAUSES = {
    "overlap": "the same lines were changed by {who}",
    "binary": "binary or too large to merge, and also changed by {who}",
    "deleted": "deleted since by {who}",
    "replaced": "replaced since by {who}",
    "in-the-way": "a file is now where this folder must go",
    "not-empty": "this folder holds other files, and a file must take its place",
}


def print_plan(write: Callable[[str], None], plan: Plan, *, everything: bool = False) -> None:
    whose = "everyone's changes"
    if plan.scope != "workspace":
        whose = f"the changes of {one_line(plan.session, 48)}"
    label = f" ({one_line(plan.label, 50)})" if plan.label else ""
    write(f"{plan.action.capitalize()} {plan.checkpoint}{label}: {whose}; plan {plan.plan}")
    changes = [change_row(change) for change in plan.changes]
    print_rows(write, changes or ["no file changes"], everything=everything)
    if plan.conflicts:
        if plan.blocked:
            write("Conflicts:")
        else:
            write("Conflicts (overwritten where listed above, else left alone):")
        conflicts = [f"{printable(row.path)}: {_describe_conflict(row)}" for row in plan.conflicts]
        print_rows(write, conflicts, everything=everything)
    print_notes(write, "Kept, because the checkpoint or today's rules do not cover them:", plan.kept)
    print_notes(write, "Gone, and the checkpoint has no copy:", plan.unrestorable)
    for warning in plan.warnings:
        write(f"Warning: {printable(warning)}")


def print_result(caller: Caller, plan: Plan, *, was_shown: bool) -> None:
    if plan.rescue:
        if not was_shown:
            print_plan(caller.say, plan)
        changes = counted(len(plan.changes), "change")
        reverse = _reversing_command(caller, plan)
        caller.say(f"Done: {changes}. `rewind {reverse}` reverses it (rescue checkpoint {plan.rescue}).")
    if plan.prompt is not None:
        caller.say(f"Forked into session {one_line(plan.session, 300)}.")
        if plan.open_command:
            caller.say(f"Open it with: {printable(shlex.join(plan.open_command))}")
        if plan.prompt:
            caller.say("The prompt was:\n" + printable(plan.prompt, keep="\n\t"))


def _reversing_command(caller: Caller, plan: Plan) -> str:
    if plan.action == "redo":
        return f"revert {plan.rescue}"
    if caller.workspace.is_redo_ambiguous():
        return f"redo --session {shlex.quote(one_line(plan.session, 48))}"
    return "redo"


def _describe_conflict(conflict: Conflict) -> str:
    others = ", ".join(f"session {one_line(session, 48)}" for session in conflict.by)
    if conflict.reason == "uncertain":
        also = f"; also at work: {others}" if others else ""
        return f"uncertain whose change this is{also}"
    if conflict.reason in _CAUSES:
        return _CAUSES[conflict.reason].format(who=others or "someone outside any agent's turn")
    return f"no copy can be taken of what is there ({printable(explain(conflict.reason))})"
