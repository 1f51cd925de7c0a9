"""A restore's plan and result, as a chat shows them. Each ends with the next thing to type."""

from __future__ import annotations

import shlex

from ..._errors import RewindError
from ..._hosts.typed import TypedCommand
from ..._model.plans import Plan
from ..._model.restores import Restore
from ..._text import counted, one_line, printable
from ..plans import facts_to_weigh, how_to_finish, plan_details

MOST_ROWS = 15
IN_A_TERMINAL = "a terminal shows all"
STALE = "Files have changed since that plan was shown, so it was not applied. This is the plan now."
STILL_AT_WORK = (
    "The agent was still at work, so nothing was changed. Type the command again once it has stopped."
)
NOTHING_TO_CONFIRM = "No plan is waiting for a yes. Type `rewind undo` to see one."
INTERRUPTED = "rewind was interrupted. Type `rewind list` to see whether the restore took place."
_NO_TURNS = "No turn of this chat is recorded yet. In a terminal, `rewind` shows the turns of earlier chats."


def is_empty(plan: Plan) -> bool:
    return not plan.changes and not plan.blocked


def refusal(error: RewindError) -> str:
    if error.code == "no-such-session":
        return _NO_TURNS
    return printable(f"{error.message} {error.hint}".strip())


def preview(request: Restore, plan: Plan, turn: int | None) -> list[str]:
    return [_heading(plan, turn), *_details(request, plan)]


def question(command: TypedCommand, plan: Plan) -> str:
    return f"{facts_to_weigh(plan)}Type `rewind yes` to go ahead.{_with_offers(command, plan)}"


def nothing_to_apply(command: TypedCommand, plan: Plan) -> str:
    return f"There is nothing to change.{_with_offers(command, plan)}"


def way_past_refusal(command: TypedCommand, plan: Plan) -> str:
    if not plan.blocked:
        return "Some of the work would stay, so nothing was changed. Leave out --strict to reverse the rest."
    way = f"Nothing was changed. Type `{_typed(command, '--skip-conflicts')}` to leave those files alone"
    if all(conflict.can_force for conflict in plan.conflicts):
        way += f", or `{_typed(command, '--force')}` to overwrite them"
    return way + "."


def result(request: Restore, plan: Plan, *, was_shown: bool) -> list[str]:
    """What stays is said again, even if the plan has said it."""
    lines = [] if was_shown and plan.complete else _details(request, plan)
    way_back = "`rewind redo` reverses it."
    if plan.action == "redo":
        way_back = f"In a terminal, `rewind revert {plan.rescue}` reverses it."
    elif not request.session:
        way_back = "In a terminal, `rewind redo` reverses it."
    changes = counted(len(plan.changes), "change")
    if plan.complete:
        return [*lines, f"Done: {changes}. {way_back}"]
    return [*lines, f"Partly done: {changes}. {way_back} {how_to_finish(request, plan, names_session=False)}"]


def _heading(plan: Plan, turn: int | None) -> str:
    whose = ", for everyone's changes" if plan.scope == "workspace" and plan.action != "undelete" else ""
    label = f' ("{one_line(plan.label, 50)}")' if plan.label else ""
    if plan.action == "undelete":
        return "Plan: bring back deleted files. Nothing is overwritten."
    if plan.action == "redo":
        return f"Plan: reverse the last restore{whose}."
    if plan.action == "undo":
        return f"Plan: undo turn {turn}{label}{whose}."
    point = f"before turn {turn}" if turn else f"checkpoint {plan.checkpoint}"
    return f"Plan: go back to {point}{label}{whose}."


def _details(request: Restore, plan: Plan) -> list[str]:
    return plan_details(plan, MOST_ROWS, partial=request.partial, rest=IN_A_TERMINAL)


def _with_offers(command: TypedCommand, plan: Plan) -> str:
    flags = [word for offer in plan.offers for word in ("--also", offer.kind)]
    return f" To take what is offered too, type `{_typed(command, *flags)}`." if flags else ""


def _typed(command: TypedCommand, *more: str) -> str:
    """The same command with more flags. It will show its plan again."""
    dropped = {"--yes", "--dry-run"}
    if {"--force", "--skip-conflicts"} & set(more):
        dropped |= {"--force", "--skip-conflicts", "--partial"}
    words = ["rewind", command.name, *filter(None, [command.checkpoint])]
    for flag, values in command.flags.items():
        if flag not in dropped:
            words += [word for value in values for word in (flag, value)] or [flag]
    paths = ["--", *command.paths] if command.paths else []
    return printable(shlex.join([*words, *more, *paths]))
