"""A restore's plan and result, as a chat shows them. Each ends with the next thing to type."""

from __future__ import annotations

import shlex

from ..._errors import RewindError
from ..._hosts.typed import TypedCommand
from ..._model.checkpoints import Checkpoint
from ..._model.plans import Plan
from ..._model.restores import Restore
from ..._text import counted, one_line, printable
from ..plans import facts_to_weigh, how_to_finish, plan_details

MOST_ROWS = 15
IN_A_TERMINAL = "a terminal shows all"
STALE = "Files have changed since that plan was shown, so it was not applied. This is the plan now."
STILL_AT_WORK = "You typed this while the agent was at work, so nothing was changed. Type it again."
NOTHING_TO_CONFIRM = "No plan is waiting for a yes. Type `rewind undo` to see one."
INTERRUPTED = "rewind was interrupted. Type `rewind list` to see whether the restore took place."
_SEE_LIST = "Type `rewind list` to see this chat's turns."
_WRONG_CHECKPOINT = ("no-such-turn", "no-such-checkpoint", "other-sessions-checkpoint", "after-fork-point")


def is_empty(plan: Plan) -> bool:
    return not plan.changes and not plan.blocked


def no_turns(cause: str) -> str:
    advice = (
        f"The last failure: {cause}" if cause else "In a terminal, `rewind` shows those of earlier chats."
    )
    return f"No turn of this chat is recorded. {advice}"


def refusal(command: TypedCommand, error: RewindError) -> str:
    """Some of the library's errors name the session, or advise flags that only a terminal takes."""
    if error.code == "nothing-to-undo":
        what = printable(", ".join(command.paths)) or "a file"
        return f"This chat has no turn left that changed {what}. {_SEE_LIST}"
    if error.code == "nothing-to-redo":
        return "This chat has no restore to redo. A new turn clears them."
    if error.code in _WRONG_CHECKPOINT:
        return f"This chat has no turn {command.checkpoint}. {_SEE_LIST}"
    if error.code == "contradictory-request":
        return printable(error.message)
    return printable(f"{error.message} {error.hint}".strip())


def preview(request: Restore, plan: Plan, target: Checkpoint | None) -> list[str]:
    return [_heading(plan, target), *_details(request, plan)]


def question(command: TypedCommand, plan: Plan, target: Checkpoint | None) -> str:
    return f"{facts_to_weigh(plan)}Type `rewind yes` to go ahead.{_with_offers(command, plan, target)}"


def nothing_to_apply(command: TypedCommand, plan: Plan, target: Checkpoint | None) -> str:
    text = f"There is nothing to change.{_with_offers(command, plan, target)}"
    if command.name == "undo" and target and target.turn and target.turn > 1:
        text += f" To go further back, type `rewind restore {target.turn - 1}`."
    return text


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


def _heading(plan: Plan, target: Checkpoint | None) -> str:
    whose = ", for everyone's changes" if plan.scope == "workspace" and plan.action != "undelete" else ""
    label = f' ("{one_line(plan.label, 50)}")' if plan.label else ""
    if plan.action == "undelete":
        return "Plan: bring back deleted files. Nothing is overwritten."
    if plan.action == "redo":
        return f"Plan: reverse the last restore{whose}."
    if not target or target.kind != "turn":
        return f"Plan: go back to checkpoint {plan.checkpoint}{label}{whose}."
    if plan.action == "undo":
        return f"Plan: undo turn {target.turn}{label}{whose}."
    return f"Plan: go back to before turn {target.turn}{label}{whose}."


def _details(request: Restore, plan: Plan) -> list[str]:
    return plan_details(plan, MOST_ROWS, partial=request.partial, rest=IN_A_TERMINAL)


def _with_offers(command: TypedCommand, plan: Plan, target: Checkpoint | None) -> str:
    if command.name == "undo" and target:  # typed after a `rewind yes`, another undo would go a turn further
        kept = {flag: values for flag, values in command.flags.items() if flag != "--skip-empty"}
        command = command._replace(name="restore", checkpoint=str(target.turn), flags=kept)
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
