"""The public names."""

from ._commit.results import Commit
from ._errors import (
    AmbiguousError,
    ConflictError,
    DamagedStoreError,
    InvalidInputError,
    NotFoundError,
    RefusedError,
    RewindError,
    StalePlanError,
    StorageError,
)
from ._message import Message
from ._model.checkpoints import Checkpoint, PathNote, TurnCounts
from ._model.diffs import Diff, DiffLine, FileChange, FileDiff
from ._model.documents import as_json
from ._model.forks import Conversation, ConversationForker, ForkPoint
from ._model.history import Bisection, BlameLine, DeletedPath, LogEntry
from ._model.listener import Listener
from ._model.plans import Change, Conflict, Hunk, Left, Offer, Plan
from ._model.restores import Restore
from ._model.sessions import SessionInfo, SessionName
from ._model.status import Failure, Status
from ._model.timelines import Branch, Marker, Timeline
from ._settings import Settings
from ._upkeep.results import Check, Collection, Problem, Pruned, Purge, StoreSummary, Transfer
from ._upkeep.stores import list_stores, remove_orphan
from ._workspace import Workspace

__all__ = [
    "AmbiguousError",
    "Bisection",
    "BlameLine",
    "Branch",
    "Change",
    "Check",
    "Checkpoint",
    "Collection",
    "Commit",
    "Conflict",
    "ConflictError",
    "Conversation",
    "ConversationForker",
    "DamagedStoreError",
    "DeletedPath",
    "Diff",
    "DiffLine",
    "Failure",
    "FileChange",
    "FileDiff",
    "ForkPoint",
    "Hunk",
    "InvalidInputError",
    "Left",
    "Listener",
    "LogEntry",
    "Marker",
    "Message",
    "NotFoundError",
    "Offer",
    "PathNote",
    "Plan",
    "Problem",
    "Pruned",
    "Purge",
    "RefusedError",
    "Restore",
    "RewindError",
    "SessionInfo",
    "SessionName",
    "Settings",
    "StalePlanError",
    "Status",
    "StorageError",
    "StoreSummary",
    "Timeline",
    "Transfer",
    "TurnCounts",
    "Workspace",
    "as_json",
    "list_stores",
    "remove_orphan",
]
