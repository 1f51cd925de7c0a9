"""What the library takes and returns. Paths are bytes, relative to the workspace, with `/` between names."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import datetime
from typing import Any, ClassVar, Literal

from ._errors import InvalidInputError, RewindError
from ._message import Message, code_of, params_of
from ._text import decode, one_line

OFFER_KINDS = ("background", "outside", "git", "all")
DEFAULT_SESSIONS = ("run", "manual")
"""The ids that `run` and `snap` use when they are given none."""


def as_json(value: object) -> Any:
    """Any result as the command line's `--json` gives it."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        return decode(value)
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, RewindError):
        return {
            "message": value.message,
            "hint": value.hint,
            "code": value.code,
            "params": as_json(value.params),
        }
    if is_dataclass(value):
        return _fields_as_json(value)
    raise TypeError(f"{type(value).__name__} is not one of the library's results")


def _fields_as_json(result: Any) -> dict[str, Any]:
    """A `Message` stays plain text. A class's `_CODED` maps fields of messages to the keys that get their codes."""
    document = {item.name.rstrip("_"): as_json(getattr(result, item.name)) for item in fields(result)}
    for name in getattr(result, "_ON_REQUEST", ()):
        if document[name] is None:
            del document[name]
    for name, key in getattr(result, "_CODED", {}).items():
        value = getattr(result, name)
        if isinstance(value, tuple):
            document[key] = [_coded(text) for text in value]
        else:
            document[key] = _coded(value) if value else None
    return document


def _coded(text: str) -> dict[str, Any]:
    return {"code": code_of(text), "params": as_json(params_of(text))}


class Listener:
    """Told of long work, and of what the library did unasked. Override either method."""

    def progress(self, stage: str, done: int, total: int) -> None:
        pass

    def notice(self, text: str) -> None:
        pass


@dataclass(frozen=True)
class PathNote:
    """A path that was left out or left alone, and why."""

    path: bytes
    reason: str


@dataclass(frozen=True, kw_only=True)
class TurnCounts:
    """The size of a turn's own work, as `changes` shows it."""

    files: int
    added: int
    removed: int
    not_compared: int
    """Further files that it changed, but whose lines are not shown: ignored, too large, or in doubt."""
    other_workspaces: int
    """Those that it also worked in. Their files are not counted."""


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    id: str
    session: str
    branch: str
    """The session at the root of its lineage."""
    kind: str
    turn: int | None
    step: int | None
    seq: int | None
    message_id: str | None
    tool: str | None
    host: str | None
    ref: str | None
    commit: str | None
    tree: str | None
    time: datetime
    label: str
    """At most 500 characters. `Workspace.prompt` gives all of it."""
    files: int
    bytes: int
    skipped: tuple[PathNote, ...]
    condition: str
    """`whole`, `partial` (ordinary files were skipped), `missed` (a stand-in), `pruned` or `damaged`."""
    workspace: str | None = None
    """Set on a project's timeline, for a checkpoint of another of its folders."""
    command: str | None = None
    """On the steps before and after a shell tool: the first 2,000 characters of its command."""
    counts: TurnCounts | None = None
    """Set for the turns of a timeline that were counted."""
    action: str | None = None
    """On a rescue: that of the restore which followed it. None if that was rolled back."""
    target: str | None = None
    """The checkpoint that this restore went back to, or whose turn or restore it reversed."""


@dataclass(frozen=True)
class SessionName:
    """As text, it is what messages call the session."""

    id: str
    title: str | None = None
    host: str | None = None

    def __str__(self) -> str:
        name, title = one_line(self.id, 48), one_line(self.title or "", 50)
        if self.host:
            name = f'"{title}"' if title else name
            return f"{name} ({one_line(self.host, 20)})"
        # A person chose this id. In a default session, the first command says nothing of the later ones.
        return f'{name} ("{title}")' if title and self.id not in DEFAULT_SESSIONS else name


@dataclass(frozen=True, kw_only=True)
class Branch:
    """One session on a timeline."""

    id: str
    """The session at the root of its lineage."""
    session: str
    title: str
    current: bool
    root: bool
    parent: str | None
    host: str | None
    archived: bool
    side: bool
    """Outside the current session's lineage."""


@dataclass(frozen=True)
class Marker:
    at: str | None
    kind: str
    from_: str
    to: str


@dataclass(frozen=True)
class Timeline:
    records: tuple[Checkpoint, ...]
    branches: tuple[Branch, ...]
    markers: tuple[Marker, ...]
    more: bool = False
    """Whether a limit left older checkpoints out."""


@dataclass(frozen=True, kw_only=True)
class Restore:
    """What to restore. `undo`, `redo`, `undelete` and `unfork` take no checkpoint."""

    checkpoint: str | None = None
    action: Literal["restore", "undo", "redo", "revert", "undelete", "unfork"] = "restore"
    """`unfork` takes back the rewind that made `session`."""
    paths: tuple[bytes, ...] = ()
    scope: Literal["session", "workspace"] | None = None
    session: str | None = None
    force: bool = False
    skip_conflicts: bool = False
    fork: bool = False
    files: bool = True
    strict: bool = False
    """Refuse a plan that is not complete."""
    skip_empty: bool = False
    """For `undo`: pass over turns that changed nothing."""
    also: tuple[str, ...] = ()
    """The kinds of offer to take: `background`, `outside`, `git`, or `all`."""
    caller: str | None = None
    """The session whose agent asks, from its own shell. `undo` then leaves out the turn that is running."""
    diff: bool = False
    """Give each of the plan's changes its `hunks`."""
    hunks: tuple[str, ...] = ()
    """Reverse only the hunks with these ids. The rest can be reversed later."""
    partial: bool = False
    """In a text file with a conflict, reverse the hunks that overlap no one's. Other conflicts are skipped."""
    ids: bool = False
    """Give each change an `id`, which `hunks` takes too. Then no file changes, nor git, unless `hunks` names it."""
    reveal: bool = False
    """With `diff`: give the lines of the reserve's files too, which may be secrets."""
    revive: bool = False
    """In the `revert` of a restore that forked: revive the original even if only some files go back, or none."""

    def check(self) -> None:
        """Raise `InvalidInputError` if the options contradict each other."""
        if mistake := self._mistake_in_target() or self._mistake_in_options() or self._mistake_in_parts():
            message = Message("contradictory-request", "{mistake}", mistake=mistake)
            raise InvalidInputError(message, "Correct the request and try again.")

    def takes(self, kind: str) -> bool:
        """Whether it asks for the offer of this kind."""
        return kind in self.also or "all" in self.also

    @property
    def leaves_conflicts(self) -> bool:
        return self.skip_conflicts or self.partial

    def _mistake_in_target(self) -> str:
        if self.action not in ("restore", "undo", "redo", "revert", "undelete", "unfork"):
            return "The action is restore, undo, redo, revert, undelete or unfork."
        if self.action == "undelete":
            return self._mistake_in_undelete()
        if self.scope not in (None, "session", "workspace"):
            return "The scope is session or workspace."
        if self.action in ("restore", "revert") and not self.checkpoint:
            return f"{self.action} needs a checkpoint."
        if self.action in ("undo", "redo", "unfork") and self.checkpoint:
            return f"{self.action} takes no checkpoint."
        if self.action == "unfork" and not self.session:
            return "unfork needs a session."
        return "The session's id is empty." if self.session == "" else ""

    def _mistake_in_undelete(self) -> str:
        plain = Restore(
            action="undelete", paths=self.paths, session=self.session, strict=self.strict, caller=self.caller
        )
        if replace(self, diff=False, hunks=(), ids=False, reveal=False) != plain:
            return "undelete takes only paths, hunks, a session and strict."
        return "" if self.paths else "undelete needs paths."

    def _mistake_in_options(self) -> str:
        if self.force and self.skip_conflicts:
            return "--force and --skip-conflicts contradict each other."
        if not self.files and not self.fork and not self.revive:
            return "--no-files leaves nothing to do without --fork."
        if not self.files and self.paths:
            return "--no-files takes no paths."
        if self.fork and self.action in ("redo", "revert", "unfork"):
            return f"{self.action} cannot fork; restore and undo can."
        if self.action == "revert" and self.scope == "workspace":
            return "revert reverses one turn, never the workspace."
        if self.skip_empty and self.action != "undo":
            return "Only undo takes --skip-empty."
        if not set(self.also) <= set(OFFER_KINDS):
            return "--also takes background, outside, git or all."
        return ""

    def _mistake_in_parts(self) -> str:
        if self.force and self.partial:
            return "--force and --partial contradict each other."
        if self.hunks and not self.files:
            return "--no-files takes no hunks."
        if self.revive and self.action != "revert":
            return "Only revert can revive."
        return ""


@dataclass(frozen=True)
class Hunk:
    """A part of a change that can be reversed by itself."""

    _CODED: ClassVar = {"description": "description_code"}

    id: str
    """Stays the same when other hunks are reversed, and not when someone edits the file at or above it."""
    patch: bytes
    """Its lines, from `@@` on. Empty where the hunk is a whole file that has no lines to show, or its mode."""
    description: str = ""
    """Says what it is, where `patch` is empty."""
    parts: tuple[Hunk, ...] = ()
    """Its stretches of changed lines, if it has several. Each can be chosen in its place."""


@dataclass(frozen=True)
class Change:
    _ON_REQUEST: ClassVar = ("header", "hunks", "id")

    path: bytes
    """A folder's ends with `/`."""
    action: str
    """`create`, `modify`, `merge`, `delete` or `mode`."""
    header: bytes | None = None
    """The lines of its patch that come before the hunks'."""
    hunks: tuple[Hunk, ...] | None = None
    """This and `header` are set only if the request has `diff`."""
    id: str | None = None
    """Set if the request has `ids`. It differs as soon as the path does, or what it would become."""


@dataclass(frozen=True)
class Conflict:
    path: bytes
    reason: str
    by: tuple[str, ...] = ()
    """The other sessions that wrote what is in conflict, or may have."""
    can_force: bool = True
    by_user: bool = False
    """Whether someone outside any agent's work did."""
    lines: tuple[tuple[int, int], ...] = ()
    """The first and last line of each stretch in conflict, in the file as it is now, counted from 1."""
    also_by: tuple[str, ...] = ()
    """The sessions whose other changes to the file `force` would take as well."""
    also_by_user: bool = False
    programs: tuple[str, ...] = ()
    """Those that have a database in use, where the system tells."""


@dataclass(frozen=True)
class Left:
    """A path that will still differ from the checkpoint, because someone else changed it."""

    path: bytes
    by: tuple[str, ...]
    """The sessions that did."""
    reason: str
    """`added`, `deleted` or `modified`."""
    by_user: bool = False


@dataclass(frozen=True)
class Offer:
    """A part of the session's work that is reversed only on request."""

    _CODED: ClassVar = {"description": "description_code"}

    kind: str
    description: str
    paths: tuple[bytes, ...]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A restore, previewed or done."""

    _CODED: ClassVar = {"warnings": "warning_codes"}

    action: str
    checkpoint: str
    label: str
    scope: str
    session: str
    """After a fork, the new session."""
    plan: str
    """A digest of what will be written."""
    changes: tuple[Change, ...]
    conflicts: tuple[Conflict, ...]
    blocked: bool
    """Whether conflicts stand in the way. Those that were forced or skipped are still listed."""
    kept: tuple[PathNote, ...]
    unrestorable: tuple[PathNote, ...]
    """Gone since the checkpoint, which has no copy."""
    warnings: tuple[str, ...]
    rescue: str | None = None
    prompt: str | None = None
    open_command: tuple[str, ...] = ()
    """What opens the fork in its host."""
    left: tuple[Left, ...] = ()
    offers: tuple[Offer, ...] = ()
    complete: bool = True
    """False while any of the session's own work on the chosen paths stays."""
    open_folder: str | None = None
    """Where to run `open_command`, if not in the workspace's top."""
    sessions: tuple[SessionName, ...] = ()
    """Each session whose id is in `session`, `conflicts` or `left`."""
    archived: str | None = None
    """The session that it archives: the original of a fork, or a fork whose rewind is taken back."""
    revived: str | None = None
    """The session to go on in, once a rewind that forked is taken back."""
    later_turns: int = 0
    """For a `restore`: how many of the session's turns come after the checkpoint's, and go too."""


@dataclass(frozen=True, kw_only=True)
class ForkPoint:
    """Where a host should cut its conversation."""

    workspace: str
    session: str
    """The conversation to fork. It may have inherited the turn from `turn.session`."""
    host: str | None
    turn: Checkpoint
    keeps_turn: bool
    """Whether the cut is just after the turn, and not just before it."""
    prompt: str
    details: Mapping[str, str]
    """What the host recorded when the turn began."""


@dataclass(frozen=True)
class Conversation:
    """A host's new conversation."""

    session: str
    open_command: tuple[str, ...] = ()
    open_folder: str | None = None


ConversationForker = Callable[[ForkPoint], Conversation | None]
"""Forks a host's conversation. None leaves it to rewind to name the session; an error rolls the files back."""


@dataclass(frozen=True, kw_only=True)
class SessionInfo:
    """What a host knows about a session. Lineage counts only the first time that the session is seen."""

    host: str = ""
    title: str = ""
    parent: str = ""
    inherited_turns: int | None = None
    """How many of the parent's turns the fork holds; by default, all."""
    forked_at: datetime | None = None
    folder: str = ""
    """Where the agent was started, if that is below the workspace's top."""


@dataclass(frozen=True, kw_only=True)
class FileChange:
    path: bytes
    status: str
    """`added`, `deleted`, `modified`, `renamed` or `retyped`."""
    old_path: bytes | None
    old_mode: str | None
    new_mode: str | None
    """In octal, with all permission bits: `100600`. A link is `120000`."""
    old_id: str | None
    new_id: str | None
    similarity: int | None = None
    binary: bool | None = None
    added: int | None = None
    removed: int | None = None
    """This, `added` and `binary` are None unless lines were counted."""


@dataclass(frozen=True)
class Diff:
    from_: str
    to: str | None
    """None for the workspace."""
    files: tuple[FileChange, ...]
    not_compared: tuple[PathNote, ...]
    """Covered on one side only."""


@dataclass(frozen=True)
class DiffLine:
    kind: str
    """`same`, `removed`, `added`, or `hunk` where a stretch of lines begins."""
    old: int | None
    new: int | None
    text: bytes
    cut: bool


@dataclass(frozen=True)
class FileDiff:
    file: FileChange
    lines: tuple[DiffLine, ...]
    next_offset: int | None
    """Where the next page starts, if there is one."""


@dataclass(frozen=True)
class BlameLine:
    number: int
    text: bytes
    origin: str
    """`agent`, `no-agent`, `uncertain`, or `before` recording began."""
    session: str | None = None
    turn: int | None = None
    checkpoint: str | None = None
    prompt: str | None = None


@dataclass(frozen=True, kw_only=True)
class LogEntry:
    """One change of one file."""

    path: bytes
    action: str
    """`create`, `modify`, `mode` or `delete`; `left-out` or `taken-in` where copies of it end or begin."""
    time: datetime | None
    """Of the checkpoint that first showed it. None if none has yet."""
    origin: str
    """`agent`, `no-agent`, `uncertain` or `restore`."""
    by: tuple[str, ...]
    """The session that made it or, if that is uncertain, those that may have."""
    turn: int | None
    checkpoint: str | None
    """The one that began the turn or, for a restore, its rescue."""
    prompt: str | None
    tools: tuple[str, ...]
    commands: tuple[str, ...]
    """Several where the turn ran tools side by side."""
    before: str | None
    """The checkpoint just before the change, unless a restore came in between."""
    in_reserve: bool
    after: str | None = None
    """The checkpoint that first showed it. None for a restore, and if none has yet."""


@dataclass(frozen=True)
class DeletedPath:
    path: bytes
    """An empty folder's ends with `/`."""
    deletion: LogEntry
    reason: str | None
    """Why its last version has no copy, if it has none."""


@dataclass(frozen=True)
class Bisection:
    verdict: str
    """`turn`, `between-turns` (it broke just before `turn`), `always-fails` or `never-fails`."""
    turn: Checkpoint | None
    runs: int


@dataclass(frozen=True)
class Failure:
    time: datetime
    source: str
    message: str
    code: str = "other"
    """Stays the same when the wording changes."""
    params: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, kw_only=True)
class Status:
    _CODED: ClassVar = {"notices": "notice_codes"}

    workspace: str
    store: str
    latest: Checkpoint | None
    drift: tuple[Change, ...]
    """How the workspace has changed since the latest checkpoint or restore."""
    files: int
    bytes: int
    skipped: tuple[PathNote, ...]
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many paths each kind of rule leaves out. A folder counts once."""
    purged: tuple[builtins.bytes, ...] = ()
    disk_bytes: int = 0
    running: tuple[str, ...] = ()
    """Sessions with a turn that has not ended."""
    notices: tuple[str, ...] = ()
    last_failure: Failure | None = None
