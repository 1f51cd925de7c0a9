"""`restore`, `undo`, `redo` and `revert`: the commands that change the workspace."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .._debug import suppress
from .._errors import AmbiguousError, ConflictError, InvalidInputError, NotFoundError, RefusedError
from .._hosts.base import host_forker
from .._message import Message, code_of
from .._model import OFFER_KINDS
from .._model.plans import Plan
from .._model.restores import Restore
from .._system import processes
from .._text import one_line, printable
from .caller import CONFLICT, DONE, ERROR, Caller, UsageError
from .plans import patch_of, plan_lines, print_plan, print_result, question_about, without_hunks
from .render import local_time
from .syntax import SESSION, Option, Syntax

RUNNING_SESSION = "_REWIND_RUN_SESSION"
"""Set by `rewind run` for its command."""
_OWN_SESSION_VARIABLES = (
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "CODEX_SESSION_ID",
    "COPILOT_AGENT_SESSION_ID",
    "OPENCODE_SESSION_ID",
    "QWEN_CODE_SESSION_ID",
    RUNNING_SESSION,
)
"""Each is set in an agent's own shell."""

# A new option needs a row here, and a field of `Restore` with the same name or a line in `_build`.
_OPTIONS = (
    Option("-n --dry-run", "Show the plan and change nothing."),
    Option("-y --yes", "Do not ask."),
    Option("--plan", "Only if the plan is still the one with this digest.", "text", "DIGEST"),
    Option(
        "--scope",
        "Reverse the session's own changes, or everyone's.",
        "choice",
        choices=("session", "workspace"),
    ),
    SESSION,
    Option("--force", "In a conflict, take the checkpoint's version."),
    Option("--skip-conflicts", "Leave paths in conflict as they are."),
    Option(
        "--also",
        "Also reverse what the plan offers of this kind. It repeats.",
        "choices",
        choices=OFFER_KINDS,
    ),
    Option("--partial", "In a text file with a conflict, reverse the hunks that overlap no one's."),
    Option("--diff", "Show the plan as a patch, with each hunk's id."),
    Option("--hunk", "Reverse only this hunk. It repeats.", "texts", "ID"),
    Option("-p --patch", "Choose the hunks to reverse, one by one."),
    Option("--strict", "Change nothing if any of the session's work would stay."),
    Option("--fork", "Also start a new session that ends before the turn."),
    Option("--no-files", "With --fork: leave the files as they are."),
)


def _build(
    *,
    paths: tuple[str, ...],
    dry_run: bool,
    yes: bool,
    plan: str | None,
    no_files: bool,
    hunk: tuple[str, ...],
    patch: bool,
    **fields: Any,
) -> RestoreCommand:
    request = Restore(files=not no_files, hunks=hunk, **fields)
    return RestoreCommand(request, paths, dry_run=dry_run, yes=yes, digest=plan, asks_for_hunks=patch)


def _syntax(action: str, text: str, *extra: Option, takes_checkpoint: bool = False) -> Syntax:
    build = partial(_build, action=action)
    return Syntax(action, text, build, _OPTIONS + extra, takes_checkpoint, takes_paths=True)


RESTORE = _syntax(
    "restore", "Go back to a checkpoint, wholly or for some PATHS. `redo` reverses it.", takes_checkpoint=True
)
UNDO = _syntax(
    "undo",
    "Go back over the session's last turn. Repeat it to go further.",
    Option("--skip-empty", "Pass over turns that changed nothing."),
)
REDO = _syntax("redo", "Reverse the session's last restore, and keep what was done since.")
REVERT = _syntax("revert", "Reverse one turn, and keep the later ones.", takes_checkpoint=True)
SYNTAXES = (RESTORE, UNDO, REDO, REVERT)


@dataclass(frozen=True)
class RestoreCommand:
    request: Restore
    """As typed. `run` fills in the paths and the caller's session."""
    paths: tuple[str, ...] = ()
    dry_run: bool = False
    yes: bool = False
    digest: str | None = None
    asks_for_hunks: bool = False

    def run(self, caller: Caller) -> int:
        if self.request.action == "undo":
            caller.finds = "turn"
        # The workspace takes absolute paths, and itself finds their names inside it.
        paths = tuple(os.fsencode(caller.path(path)) for path in self.paths)
        request = replace(self.request, paths=paths, session=caller.session_id(self.request.session))
        request = replace(request, caller=_calling_session(caller))
        try:
            request.check()
        except InvalidInputError as error:
            raise UsageError(error.message) from None
        if self.asks_for_hunks and (request.hunks or self.digest or not request.files):
            raise UsageError("-p cannot go with --hunk, --plan or --no-files.")
        try:
            return self._carry_out(caller, replace(request, session=caller.session(self.request.session)))
        except AmbiguousError as error:
            session = _choose_session(caller, error.choices)
            if session is None:
                raise
            return self._carry_out(caller, replace(request, session=session))

    def _carry_out(self, caller: Caller, request: Restore) -> int:
        workspace = caller.workspace
        if self.asks_for_hunks:
            request = _with_chosen_hunks(caller, request)
            if not request.hunks:
                caller.tell("Nothing was changed.")
                return DONE
        if self.dry_run:
            preview = workspace.preview(request)
            caller.emit(
                preview, lambda: print_plan(caller, preview, everything=True, partial=request.partial)
            )
            return CONFLICT if _is_refused(request, preview) else DONE
        if self.yes or self.asks_for_hunks:
            return _restore(caller, request, self.digest, was_shown=False)
        workspace.recover()
        preview = workspace.preview(request)
        if self.digest is None and caller.is_interactive:
            request, preview = _with_users_choices(caller, request, preview)
        # There is no need to ask about such a plan: the restore will refuse it, and say why.
        is_refused = _is_refused(request, preview)
        if not is_refused and not _is_confirmed(caller, request, preview):
            caller.tell("Nothing was changed.")
            return ERROR
        return _restore(caller, request, self.digest or preview.plan, was_shown=not is_refused)


def _with_chosen_hunks(caller: Caller, request: Restore) -> Restore:
    from .choosing import choose_hunks

    if not caller.is_interactive:
        message = Message("no-terminal-to-choose", "-p needs a terminal, so nothing was changed.")
        raise RefusedError(message, "See the hunks with --dry-run --diff, and choose them with --hunk ID.")
    caller.workspace.recover()
    preview = caller.workspace.preview(replace(request, diff=True))
    caller.show(plan_lines(without_hunks(preview), partial=request.partial))
    if preview.blocked and not request.force:
        caller.tell(
            "A file in conflict is left out. Add --partial to choose among its hunks that overlap no one's."
        )
    return replace(request, hunks=choose_hunks(caller, preview))


def _is_refused(request: Restore, preview: Plan) -> bool:
    return preview.blocked or (request.strict and not preview.complete)


def _calling_session(caller: Caller) -> str | None:
    """Agents may be nested, so the one that counts is the one in the middle of a turn here."""
    named = [caller.environ[name] for name in _OWN_SESSION_VARIABLES if caller.environ.get(name)]
    open_turns = caller.workspace.open_turns() if named else ()
    return next((session for session in named if session in open_turns), None)


def _with_users_choices(caller: Caller, request: Restore, preview: Plan) -> tuple[Restore, Plan]:
    """Ask whether to pass over a turn that changed nothing, and about each offer."""
    if "empty-turn" in map(code_of, preview.warnings) and not request.fork:
        with suppress(NotFoundError):
            further = caller.workspace.preview(replace(request, skip_empty=True))
            question = f'The last turn changed nothing. Go back over "{one_line(further.label, 50)}" instead?'
            if caller.confirm(question, default=True):
                request, preview = replace(request, skip_empty=True), further
    taken = []
    for offer in preview.offers:
        caller.show([printable(offer.description), *(f"  {printable(path)}" for path in offer.paths)])
        if caller.confirm("Reverse that too?"):
            taken.append(offer.kind)
    if taken:
        request = replace(request, also=(*request.also, *taken))
        preview = caller.workspace.preview(request)
    return request, preview


def no_terminal_to_confirm() -> RefusedError:
    return RefusedError(
        Message("no-terminal-to-confirm", "There is no terminal to confirm on, so nothing was changed."),
        "Add --yes.",
    )


def _is_confirmed(caller: Caller, request: Restore, preview: Plan) -> bool:
    if request.diff and not caller.wants_json:
        caller.show_patch(patch_of(preview))
    caller.show(plan_lines(preview, everything=True, partial=request.partial))
    if request.fork:
        caller.tell("Then the conversation is forked.")
    if not caller.is_interactive:
        raise no_terminal_to_confirm()
    return caller.confirm(question_about(preview))


def _restore(caller: Caller, request: Restore, digest: str | None, *, was_shown: bool) -> int:
    try:
        done = caller.workspace.restore(request, plan=digest, fork_with=host_forker(caller.environ))
    except ConflictError as error:
        if not caller.wants_json:
            caller.say("\n".join(plan_lines(error.plan, partial=request.partial)))
            caller.stdout.flush()
        raise
    caller.emit(done, lambda: print_result(caller, request, done, was_shown=was_shown))
    can_open = bool(done.open_command) and was_shown and not caller.wants_json
    if can_open and caller.confirm("Open it now?", default=True):
        status = processes.run_in_front(
            done.open_command, caller.environ, done.open_folder or caller.workspace.root
        )
        return processes.exit_like(status)
    return DONE


def _choose_session(caller: Caller, choices: tuple[str, ...]) -> str | None:
    """The session of the host in whose shell the command runs; else the user's choice, if they can be asked."""
    for name in _OWN_SESSION_VARIABLES:
        if caller.environ.get(name) in choices:
            return caller.environ[name]
    if not choices or not caller.is_interactive:
        return None
    caller.tell("Which session?")
    for number, session in enumerate(choices, 1):
        line = f"  {number}. {caller.session_name(session)}"
        turns = [row for row in caller.workspace.timeline(session, limit=10).records if row.kind == "turn"]
        if turns:
            last = turns[-1]
            line += f"  {local_time(last.time)}  turn {last.turn}  {one_line(last.label, 50)}"
        caller.tell(line)
    return choices[caller.ask_number(len(choices)) - 1]
