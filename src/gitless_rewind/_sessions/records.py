"""The log's rows: see "The log" in docs/format.md. Field names and these words are part of the format."""

import hashlib
import re

from msgspec import Struct, field

from .._state.entries import State

FORMAT = 2
PAGE_RECORDS = 32
TURN, STEP, END, MANUAL, RESCUE = "turn", "step", "end", "manual", "rescue"
SESSION, WORKSPACE = "session", "workspace"
FOLDER_GONE = "gone"
LONGEST_LABEL = 500
LONGEST_COMMAND = 2000
# No digit and no hex letter, so an id is never taken for a turn number or a commit.
ID_LETTERS = "klmnopqrstuvwxyz"
_ID_LENGTH = 10

# Why it is in doubt whether a session made the changes of an interval.
AWAITED_APPROVAL = "awaited-approval"
START_UNREPORTED = "start-unreported"
LATE = "late"
MISSED = "missed"
CLOCK_SET_BACK = "clock-set-back"
ADOPTED = "adopted"
RESERVE_GAP = "reserve-gap"


class Work(Struct, omit_defaults=True, gc=False):
    """A session that was at work between two checkpoints: with one tool, or for its whole turn."""

    session: str
    start: str = ""
    """The checkpoint that began its turn."""
    named: list[bytes] = []
    doubtful: bool = False
    only_named: bool = False
    """The tool writes nothing but what it names."""
    spared: list[bytes] = []
    """Changed while the tool was still waiting for approval."""
    doubt: str = ""
    """Why it is doubtful, where that is known."""
    tool: str = ""
    """The step at which the tool started."""
    unsure: list[bytes] = []
    """Changed after the tool had ended, but before the snapshot was taken."""
    in_background: bool = False
    """A command of the session's was running, though its tool had returned."""
    within: bytes = b""
    """For a session of a workspace inside this one: the folder that it works in."""

    def cast_doubt(self, reason: str) -> None:
        self.doubtful, self.doubt = True, reason


class Restored(Struct, omit_defaults=True, gc=False):
    """What the restore that followed a rescue checkpoint made of it."""

    action: str
    target: str
    scope: str
    tree: str
    meta: str = ""
    by_hand: bool = False
    """Back to a manual checkpoint, with no session named: the user's own change."""
    forced: bool = False
    running_turn: str = ""
    """The turn that ran this undo, and whose own changes it left out."""
    some_paths: bool = False
    with_background: bool = False
    places: list[bytes] = []
    """The other workspaces that it changed, each with a rescue of the same id."""
    home: bytes = b""
    """In those others: the workspace whose log says whether the restore was done."""
    with_reserve: bool = False
    """It also changed files that are not covered. The reserve holds that part of the journal."""
    with_git: bool = False
    partial: list[bytes] = []
    """The files in which it reversed only some hunks."""

    @property
    def state(self) -> State:
        return State(self.tree, self.meta)


class Record(Struct, omit_defaults=True, gc=False):
    """One checkpoint. `session` is always a session's key."""

    id: str
    n: int
    """Its place in the workspace's one sequence. gc leaves gaps."""
    session: str
    kind: str
    time: float
    tree: str = ""
    meta: str = ""
    commit: str = ""
    files: int = 0
    size: int = 0
    skipped: str = ""
    git_head: str = ""
    label: str = ""
    prompt: str = ""
    """A blob, where the label had to be cut."""
    turn: int = 0
    step: int = 0
    start: str = ""
    seq: int | None = None
    message_id: str = ""
    tool: str = ""
    command: str = ""
    """On the steps before and after a shell tool: the start of its command."""
    details: dict[str, str] = {}
    during: list[Work] = []
    """Who was at work since the checkpoint before this one, of whatever session."""
    cursor: str = ""
    """The turn that `undo` would have gone back over, just before this."""
    restored: Restored | None = None
    transient: bool = False
    """Holds a half-done restore, which no one's changes are measured against."""
    pruned: bool = False
    late: bool = False
    """Begins a turn whose first tool may have run already."""
    gap: str = ""
    """On a turn's first checkpoint: why one of the turn's events could not be recorded."""
    stand_in: bool = False
    """The turn's beginning was missed, so this only repeats the state of the checkpoint before it."""
    finishes: list[str] = []
    """The tools that are known to have run until now, by the steps at which they started."""
    folder_id: str = ""
    """Tells the workspace's folder from another that takes its place. `FOLDER_GONE` if there was none."""
    places: list[bytes] = []
    """On a turn's first checkpoint: the other workspaces that it worked in, each with a turn of the same id."""
    home: bytes = b""
    """In those others: the workspace where the session was started."""
    outside: list[bytes] = []
    """What the tool that has just ended named outside every workspace."""
    in_reserve: bool = False
    """The reserve was brought up to date at this checkpoint."""

    @property
    def state(self) -> State:
        return State(self.tree, self.meta)

    @property
    def outcome(self) -> State:
        return self.restored.state if self.restored else self.state


class WaitingPrompt(Struct, omit_defaults=True):
    """A prompt with no checkpoint yet. The first event of its turn takes one."""

    text: str
    details: dict[str, str] = {}
    message_id: str = ""
    seq: int | None = None
    number: int = 0
    is_queued: bool = False
    """Typed during a turn, which may yet take it in."""


class Session(Struct, omit_defaults=True, gc=False):
    key: str
    id: str
    host: str = ""
    title: str = ""
    parent: str = ""
    parent_id: str = ""
    fork_point: str = ""
    cut: int = 0
    """It inherits the checkpoints before this place."""
    born: int = 0
    """It owns what its parent changed before this place."""
    archived: bool = False
    without_files: bool = False
    """A restore forked it and left the files alone, so no rescue tells of that."""
    time: float = 0
    pages: list[int] = []
    tip: str = ""
    turns: int = 0
    steps: int = 0
    reports_tools: bool = False
    recent: list[tuple[str, str, int | None]] = []
    """The last few turns' checkpoints, message ids and seqs, to tell a repeated event."""
    cursor: str = ""
    redo: list[str] = []
    waiting: WaitingPrompt | None = None
    places: list[bytes] = []
    """The last few other workspaces that it worked in."""


class Tool(Struct, omit_defaults=True):
    name: str
    call: str = ""
    paths: list[bytes] = []
    overtaken: bool = False
    """A later tool has finished, so this one may have been refused and never report back."""
    only_paths: bool = False
    awaits_approval: bool = False
    start: str = ""
    """The step at which it started. Empty in format 1."""
    time: float = 0
    uptime: float = 0
    """When it started, by the wall clock and by one that cannot be set."""
    outside: list[bytes] = []
    is_unrecorded: bool = False
    """Its start was missed, so `start` is the id of no checkpoint."""
    command: str = ""


class OpenTurn(Struct, omit_defaults=True):
    start: str
    time: float
    reports_tools: bool = False
    tools: list[Tool] = []
    process: str = ""
    """The process that runs the turn, where the host vouches for one."""
    has_ended: bool = False
    """Open only for work that goes on in the background."""


class Background(Struct, omit_defaults=True):
    """A session's commands that go on after their tools have returned."""

    start: str
    time: float
    commands: list[str]


class Gap(Struct, omit_defaults=True):
    """A turn with an event that could not be recorded."""

    session: str
    turn: int
    time: float
    cause: str


class Head(Struct, omit_defaults=True):
    format: int
    count: int = 0
    time: float = 0
    journal: str = ""
    """The rescue checkpoint of a restore that is under way."""
    open: dict[str, OpenTurn] = {}
    active: dict[str, float] = {}
    """The latest sessions and when each was last heard from, oldest first."""
    tokens: dict[str, str] = {}
    """The last few runs of the command, and the checkpoint that each took."""
    is_adopted: bool = field(default=False, name="is_elsewhere")
    """The newest checkpoint was adopted, so what differs from it is not all the work of the open turns."""
    notice: str = ""
    notice_time: float = 0
    unseen: list[Work] = []
    """Who was at work since the newest checkpoint, as missed events tell. The next one takes it over."""
    background: dict[str, Background] = {}
    start_folders: list[bytes] = []
    """The last few folders below the top in which agents were started."""
    neighbours: dict[str, int] = {}
    """For each overlapping workspace's store, how many of its records have been looked at."""
    neighbour_sessions: dict[str, str] = {}
    """The ids of their last few sessions, by key."""
    gaps: list[Gap] = []
    """The last few, for `status`."""
    missed: list[str] = []
    """The notes of missed events that were taken in last, in case a kill kept them from being deleted."""


def checkpoint_id(seed: str) -> str:
    digest = hashlib.sha256(seed.encode()).digest()
    return "".join(ID_LETTERS[byte % 16] for byte in digest[:_ID_LENGTH])


def session_key(session_id: str) -> str:
    """Safe in a ref and on any file system, whatever the id holds."""
    slug = re.sub(r"[^a-z0-9]+", "-", session_id[:24].lower()).strip("-") or "session"
    return f"{slug}-{hashlib.sha256(session_id.encode()).hexdigest()[:12]}"
