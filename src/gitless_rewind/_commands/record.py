"""`snap` and `turn`: the commands that take a checkpoint."""

from __future__ import annotations

from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from .._errors import InvalidInputError
from .._message import Message
from .._model.checkpoints import Checkpoint
from .._service.requests import BeginTurn, EndTurn, RecordRequest, Snap, Step
from .._state.entries import TOO_LARGE
from .caller import DONE, INCOMPLETE, Caller, UsageError
from .render import print_notes, size_of
from .syntax import SESSION_ID, Option, Syntax

_LARGEST_MESSAGE_BYTES = 16 * 2**20


class RecordCommand(Struct, frozen=True):
    request: RecordRequest
    """As typed. `run` fills in what depends on the caller."""
    message_file: str | None = None

    def run(self, caller: Caller) -> int:
        caller.finds = "folder"
        request = self._completed(caller)
        checkpoint = caller.workspace.record(request)
        caller.emit(checkpoint, lambda: caller.say(f"Checkpoint {checkpoint.id}: {size_of(checkpoint)}"))
        warn_of_skipped(caller, checkpoint)
        caller.start_gc_if_due()
        return INCOMPLETE if checkpoint.condition == "partial" else DONE

    def _completed(self, caller: Caller) -> RecordRequest:
        request = replace(self.request, session=caller.session_id(self.request.session))
        if not request.session and not isinstance(request, Snap):
            raise UsageError("Name the session with --session, or in REWIND_SESSION.")
        if isinstance(request, Step):
            paths = tuple(caller.path(path) for path in request.paths)
            return replace(request, paths=paths, cwd=caller.here, environ=caller.environ)
        if isinstance(request, Snap | BeginTurn) and self.message_file is not None:
            if request.message:
                raise UsageError("Give -m or -F, not both.")
            return replace(request, message=_read_message(caller, self.message_file))
        return request


def warn_of_skipped(caller: Caller, checkpoint: Checkpoint) -> None:
    print_notes(caller.tell, "Not saved:", checkpoint.skipped)
    if any(note.reason == TOO_LARGE for note in checkpoint.skipped):
        caller.tell(
            "Raise max_file_bytes (REWIND_MAX_FILE_BYTES) to save large files, or list them in .rewindignore."
        )


def _read_message(caller: Caller, file: str) -> str:
    if file == "-":
        data = caller.stdin.read(_LARGEST_MESSAGE_BYTES + 1)
    else:
        with caller.open_file(file) as opened:
            data = opened.read(_LARGEST_MESSAGE_BYTES + 1)
    if len(data) > _LARGEST_MESSAGE_BYTES:
        raise InvalidInputError(
            Message("message-too-large", "The message is larger than 16 MiB."), "Shorten it."
        )
    return data.decode("utf-8-sig", "backslashreplace")


def _build(kind: type[RecordRequest], *, message_file: str | None = None, **fields: Any) -> RecordCommand:
    return RecordCommand(kind(**fields), message_file)


_MESSAGE_FILE = Option("-F --message-file", "Read the text from a file; - is stdin.", "text", "FILE")
_MESSAGE_ID = Option("--message-id", "The host's id for the prompt.", "text", "ID", default="")

SNAP = Syntax(
    "snap",
    "Take a checkpoint of the workspace.",
    partial(_build, Snap),
    (
        Option("-m --message", "A label.", "text", default=""),
        _MESSAGE_FILE,
        Option("--strict", "Store nothing if anything would be skipped."),
        SESSION_ID,
    ),
)
BEGIN = Syntax(
    "turn begin",
    "Take the checkpoint before a turn.",
    partial(_build, BeginTurn),
    (
        SESSION_ID,
        Option("-m --message", "The prompt.", "text", "PROMPT", default=""),
        _MESSAGE_FILE,
        Option("--seq", "The prompt's place in the host's log.", "number"),
        _MESSAGE_ID,
        Option("--steps", "Every tool will be reported, before and after, with `turn step`."),
        Option("--title", "The session's title; by default its first prompt.", "text", default=""),
        Option("--parent", "The session that the host forked this new one from.", "text", "ID", default=""),
    ),
)
STEP = Syntax(
    "turn step",
    "Take a checkpoint before a tool runs, or after. PATHS are the files that it says it will write.",
    partial(_build, Step),
    (
        SESSION_ID,
        Option("--after", "The tool has finished."),
        Option("--tool", "The tool's name.", "text", "NAME", default=""),
        Option(
            "--command",
            "The tool's shell command. It is recorded, and what it would destroy is held.",
            "text",
            default="",
        ),
        Option("--call", "Pairs the two steps of tools that run side by side.", "text", "ID", default=""),
        _MESSAGE_ID,
    ),
    takes_paths=True,
)
END = Syntax(
    "turn end", "Take the checkpoint after a turn.", partial(_build, EndTurn), (SESSION_ID, _MESSAGE_ID)
)
SYNTAXES = (SNAP, BEGIN, STEP, END)
