"""A restore's plan and its result, as text."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO

from .._message import code_of
from .._model.checkpoints import PathNote
from .._model.plans import Change, Conflict, Plan
from .._model.restores import Restore
from .._model.sessions import SessionName
from .._state.entries import BLOCKED, explain
from .._text import counted, one_line, printable
from .caller import Caller
from .render import JSON_HAS_ALL, MOST_ROWS, change_row, first_rows, note_row

_CHANGED_SINCE = "uncovered-changed-since"
_NEED_FORCE = (_CHANGED_SINCE, "uncovered-uncertain")
_MOST_LEFT = 3
_MOST_OFFERED = 5
_CAUSES = {
    "overlap": "the same lines{lines} were changed by {who}",
    "binary": "binary or too large to merge, and also changed by {who}",
    "deleted": "deleted since by {who}",
    "replaced": "replaced since by {who}",
    "in-use": "this database is in use by {programs}; close it first",
    "moved-on": "git has moved on since the session left it",
    "name-taken": "this disk takes it for another name, which has to stay",
    "file-in-use": "it is open in another program",
    "in-the-way": "a file is now where this folder must go",
    "not-empty": "this folder holds other files, and a file must take its place",
}


def plan_lines(plan: Plan, *, everything: bool = False, partial: bool = False) -> list[str]:
    whose = "everyone's changes"
    if plan.scope != "workspace" and plan.action == "redo":  # they may be anyone's, as after an undelete
        whose = "what that restore changed"
    elif plan.scope != "workspace":
        whose = f"the changes of {_name(plan, plan.session)}"
    label = f" ({one_line(plan.label, 50)})" if plan.label else ""
    lines = [f"{plan.action.capitalize()} {plan.checkpoint}{label}: {whose}; plan {plan.plan}"]
    if plan.action == "undelete":
        lines = [f"Undelete: nothing is overwritten; plan {plan.plan}"]
    return lines + plan_details(plan, None if everything else MOST_ROWS, partial=partial)


def plan_details(plan: Plan, most: int | None, *, partial: bool, rest: str = JSON_HAS_ALL) -> list[str]:
    """All below the heading. `most` limits each list, and `rest` says where to see what is cut."""
    changes = [change_row(change) + _hunk_ids(change) for change in plan.changes]
    lines = first_rows(changes or ["no file changes"], most, rest)
    if plan.conflicts:
        fate = "what overlaps is left alone" if partial else "overwritten where listed above, else left alone"
        if not partial and {row.path for row in plan.conflicts}.isdisjoint(row.path for row in plan.changes):
            fate = "left alone"
        lines.append("Conflicts:" if plan.blocked else f"Conflicts ({fate}):")
        conflicts = [f"{printable(row.path)}: {_describe_conflict(plan, row)}" for row in plan.conflicts]
        lines += first_rows(conflicts, most, rest)
    for heading, notes in _notes(plan).items():
        if notes:
            lines += [heading, *first_rows([note_row(note) for note in notes], most or MOST_ROWS, rest)]
    lines += _left_lines(plan, rest)
    for offer in plan.offers:
        lines.append(f"{printable(offer.description)} `--also {offer.kind}` reverses that too:")
        lines += first_rows([printable(path) for path in offer.paths], _MOST_OFFERED, rest)
    return lines + [f"Warning: {printable(warning)}" for warning in plan.warnings]


def _notes(plan: Plan) -> dict[str, list[PathNote]]:
    """The paths that it does not restore, under their headings."""
    gone = "Cannot be brought back:" if plan.action == "undelete" else "Gone, and the checkpoint has no copy:"
    if _has_more_if_named(plan):
        gone = "Gone, and not brought back:"
    with_copy = () if plan.action == "undelete" else (BLOCKED,)
    return {
        "Kept, because the checkpoint or today's rules do not cover them:": list(plan.kept),
        gone: [note for note in plan.unrestorable if note.reason not in with_copy],
        "Not brought back:": [note for note in plan.unrestorable if note.reason in with_copy],
    }


def print_plan(caller: Caller, plan: Plan, *, everything: bool = False, partial: bool = False) -> None:
    """If it has hunks, stdout gets only the patch, so that `git apply` can take it."""
    lines = "\n".join(plan_lines(plan, everything=everything, partial=partial))
    if any(change.hunks is not None for change in plan.changes):
        caller.show_patch(patch_of(plan))
        caller.stdout.flush()
        caller.tell(lines)
    else:
        caller.say(lines)


def patch_of(plan: Plan) -> Iterator[bytes]:
    """Each hunk's id stands where git puts the name of a function."""
    for change in plan.changes:
        yield from BytesIO(change.header or b"")
        for hunk in change.hunks or ():
            yield from BytesIO(hunk.patch.replace(b" @@\n", b" @@ %s\n" % hunk.id.encode(), 1))


def without_hunks(plan: Plan) -> Plan:
    return replace(plan, changes=tuple(Change(change.path, change.action) for change in plan.changes))


def question_about(plan: Plan) -> str:
    return f"{facts_to_weigh(plan)}Go ahead?"


def facts_to_weigh(plan: Plan) -> str:
    """It counts the deletions, which a long plan may have scrolled off the screen."""
    deletions = sum(change.action == "delete" for change in plan.changes)
    facts = f"This deletes {counted(deletions, 'path')}. " if deletions else ""
    if not plan.complete and plan.action != "undelete":
        facts += "Some of the session's work will stay. "
    return facts


def print_result(caller: Caller, request: Restore, plan: Plan, *, was_shown: bool) -> None:
    if plan.rescue and not was_shown:
        print_plan(caller, plan, partial=request.partial)
    if plan.prompt is not None:
        caller.say(f"Forked into session {one_line(plan.session, 300)}.")
        if plan.open_command:
            go_there = f"cd {shlex.quote(plan.open_folder)} && " if plan.open_folder else ""
            caller.say(f"Open it with: {printable(go_there + shlex.join(plan.open_command))}")
        if plan.prompt:
            caller.say("The prompt was:\n" + printable(plan.prompt, keep="\n\t"))
    if plan.revived and plan.action == "revert":
        caller.say(f"The conversation goes on in session {_name(plan, plan.revived)}.")
    if plan.rescue:
        caller.say(_last_line(caller, request, plan))


def _last_line(caller: Caller, request: Restore, plan: Plan) -> str:
    changes = counted(len(plan.changes), "change")
    way_back = f"`rewind {_reversing_command(caller, plan)}` reverses it (rescue checkpoint {plan.rescue})."
    if not plan.complete:
        names_session = bool(request.session) or caller.workspace.is_redo_ambiguous()
        return (
            f"Partly done: {changes}. {way_back} {how_to_finish(request, plan, names_session=names_session)}"
        )
    if plan.changes:
        return f"Done: {changes}. {way_back}"
    return "No file was changed: there was nothing to reverse."


def how_to_finish(request: Restore, plan: Plan, *, names_session: bool) -> str:
    flags = [word for offer in plan.offers for word in ("--also", offer.kind)]
    is_blocked = any(note.reason == BLOCKED for note in plan.unrestorable) and plan.action != "undelete"
    needs_force = any(code_of(warning) in _NEED_FORCE for warning in plan.warnings)
    if not request.force and (needs_force or any(conflict.can_force for conflict in plan.conflicts)):
        flags.append("--force")
    if is_blocked and "--force" not in flags:  # moving it aside is a change by someone else
        flags.append("--force")
    if not flags and _has_more_if_named(plan):
        return f"For a file that the warning names: `rewind restore {plan.checkpoint} -- PATH`"
    if not flags:
        return "What is named above cannot be reversed."
    if plan.scope == "workspace":
        flags += ["--scope", "workspace"]
    elif plan.action == "restore" and request.scope:
        flags += ["--scope", request.scope]
    if names_session:
        flags += ["--session", one_line(plan.session, 48)]
    for kind in request.also:
        flags += ["--also", kind]
    action = "revert" if plan.action in ("revert", "redo") else "restore"
    paths = ["--", *map(printable, request.paths)] if request.paths else []
    first = ", move aside what is in the way" if is_blocked else ""
    return f"To finish{first}: `{shlex.join(['rewind', action, plan.checkpoint, *flags, *paths])}`"


def _has_more_if_named(plan: Plan) -> bool:
    return any(code_of(warning) == "name-to-restore" for warning in plan.warnings)


def _reversing_command(caller: Caller, plan: Plan) -> str:
    if plan.action == "redo":
        return f"revert {plan.rescue}"
    if caller.workspace.is_redo_ambiguous():
        return f"redo --session {shlex.quote(one_line(plan.session, 48))}"
    return "redo"


def _hunk_ids(change: Change) -> str:
    return f"  [{' '.join(hunk.id for hunk in change.hunks)}]" if change.hunks else ""


def _left_lines(plan: Plan, rest: str) -> list[str]:
    if not plan.left:
        return []
    heading = "Left as they are, because others changed them"
    if plan.action == "revert":
        heading = "Changed again since, and those changes stay"
    # No scope takes back another's change to a file in the reserve.
    needs_force = any(code_of(warning) == _CHANGED_SINCE for warning in plan.warnings)
    if plan.action in ("undo", "restore") and not needs_force:
        heading += " (--scope workspace reverses those too)"
    merged = {change.path for change in plan.changes if change.action == "merge"}
    rows = []
    for row in plan.left:
        what = "some lines of " if row.path in merged else ""
        rows.append(f"{what}{printable(row.path)} ({row.reason} by {_people(plan, row.by, row.by_user)})")
    return [heading + ":", *first_rows(rows, _MOST_LEFT, rest)]


def _name(plan: Plan, session: str) -> str:
    return str(next((name for name in plan.sessions if name.id == session), SessionName(session)))


def _people(plan: Plan, sessions: tuple[str, ...], has_user: bool) -> str:
    names = [f"session {_name(plan, session)}" for session in sessions]
    if has_user or not names:
        names.append("you, or another program")
    return " and ".join(names)


def _describe_conflict(plan: Plan, conflict: Conflict) -> str:
    if conflict.reason == "uncertain":
        text = "uncertain whose change this is"
        if conflict.by:
            text += f"; also at work: {_people(plan, conflict.by, False)}"
    elif conflict.reason in _CAUSES:
        spans = [str(first) if first == last else f"{first}-{last}" for first, last in conflict.lines]
        lines = f" ({one_line(', '.join(spans), 60)})" if spans else ""
        text = _CAUSES[conflict.reason].format(
            who=_people(plan, conflict.by, conflict.by_user),
            lines=lines,
            programs=printable(", ".join(conflict.programs)),
        )
    else:
        text = f"no copy can be taken of what is there ({printable(explain(conflict.reason))})"
    if conflict.also_by or conflict.also_by_user:
        text += f"; --force also takes changes by {_people(plan, conflict.also_by, conflict.also_by_user)}"
    return text
