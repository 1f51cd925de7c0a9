"""Which files the commit changes, which it leaves out, and which keep it from being made."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._errors import RefusedError
from .._message import Message
from .._model.checkpoints import PathNote
from .._paths import join, parents
from .._restore import reverse_one
from .._review.work import OwnWork
from .._state.entries import EXPLANATIONS, GIT, SUPERSEDED, TANGLED, has_content, is_unknown
from .._store.trees import FOLDER, Row
from .._text import decode
from .._transactions.view import View
from . import applying, conversion
from .admission import Admission
from .applying import Applier, Blob, NotApplicable
from .attributes import Attributes
from .conversion import NotConvertible
from .remainder import Remainder
from .target import Target

OBSTRUCTED = "obstructed"
_MOST_NAMED = 20
_EXPLANATIONS = {
    applying.NOT_IN_HEAD: "the session changed a file that is not in HEAD",
    applying.DIFFERS_IN_HEAD: "the session replaced or deleted a version that is not HEAD's",
    applying.OVERLAP: "the session's lines touch others' that differ from HEAD",
    OBSTRUCTED: "HEAD has a file or folder in its way",
    conversion.FILTER: "git passes it through a filter, such as LFS",
    conversion.ENCODING: "it could not be converted from its working-tree-encoding",
    conversion.UNSAFE_LINE_ENDS: "core.safecrlf forbids converting its line ends",
}
_OTHER_WORK_FIRST = "Commit the other work in those files first, or the whole files, and try again."
_HINTS = {
    reverse_one.UNCERTAIN: "If a turn is running, let it end. Else commit the uncertain files with git first.",
    conversion.FILTER: "Commit the filtered files with git first.",
    conversion.ENCODING: "Commit the encoded files with git first.",
    conversion.UNSAFE_LINE_ENDS: "Mend the line ends, or see `git help config` on core.safecrlf.",
}


@dataclass
class Files:
    edits: dict[bytes, Row | None] = field(default_factory=dict)
    """The files that differ from HEAD's, by their paths in the repository. None is a deletion."""
    blobs: list[Blob] = field(default_factory=list)
    left_out: list[PathNote] = field(default_factory=list)
    turns: set[str] = field(default_factory=set)
    """The ids of those that made the edits."""


def files_of(view: View, work: OwnWork, target: Target) -> Files:
    """Raises RefusedError unless every file is either applied or left out."""
    admission = Admission(target, (join(target.prefix, path) for path in work.histories))
    names = {path: admission.spelling(join(target.prefix, path)) for path in _file_paths(work)}
    deleted = {names[path] for path, _, after in work.files if path in names and not after}
    applier = Applier(view.batch, target, Attributes(target, deleted))
    remainder = Remainder(view, work, names, target, applier)
    rest, files, refused = remainder.work, Files(), []
    for path, name in names.items():
        if path not in rest.changes:
            if remainder.is_superseded(path):
                files.left_out.append(PathNote(path, SUPERSEDED))
        elif reason := admission.reason_left_out(name) or _reason_not_recorded(rest, path):
            files.left_out.append(PathNote(path, reason))
        elif path in rest.tangled:
            is_uncertain = rest.tangled[path] == reverse_one.UNCERTAIN
            refused.append(PathNote(path, reverse_one.UNCERTAIN if is_uncertain else TANGLED))
        else:
            try:
                row = remainder.apply(path)
            except (NotApplicable, NotConvertible) as error:
                refused.append(PathNote(path, error.reason))
                continue
            if row != applier.tracked(name):
                files.edits[name] = row
                files.turns |= {one.start for change in rest.changes[path] for one in change.owner.works}
    obstructed = {name for name, row in files.edits.items() if row and _is_obstructed(target, files, name)}
    refused += [PathNote(path, OBSTRUCTED) for path, name in names.items() if name in obstructed]
    if refused:
        raise _refusal(refused)
    files.blobs = [applier.blobs[row[1]] for row in files.edits.values() if row and row[1] in applier.blobs]
    return files


def _file_paths(work: OwnWork) -> list[bytes]:
    """Without those that were only ever folders, or git's own."""
    return [
        path
        for path, history in work.histories.items()
        if any(
            entry and (has_content(entry) or (is_unknown(entry) and entry.reason != GIT))
            for change in history
            for entry in (change.before, change.after)
        )
    ]


def _reason_not_recorded(work: OwnWork, path: bytes) -> str:
    sides = [entry for change in work.changes[path] for entry in (change.before, change.after)]
    return next((entry.reason for entry in sides if entry and is_unknown(entry)), "")


def _is_obstructed(target: Target, files: Files, path: bytes) -> bool:
    """Whether a file stays where this one needs a folder, or in a folder that it would replace."""

    def is_folder(other: bytes) -> bool:
        row = target.row(other)
        return row is not None and row[0] == FOLDER

    def stays(other: bytes) -> bool:
        if is_folder(other):
            return any(stays(join(other, name)) for name in target.rows_in(other))
        return bool(files.edits.get(other, target.row(other)))

    if is_folder(path):
        return stays(path)
    return any(stays(above) for above in parents(path) if not is_folder(above))


def named(notes: list[PathNote]) -> list[str]:
    """The first of them, each with its reason in words."""
    words = EXPLANATIONS | _EXPLANATIONS
    rows = [f"{decode(note.path)} ({words.get(note.reason, note.reason)})" for note in notes[:_MOST_NAMED]]
    more = len(notes) - len(rows)
    return [*rows, f"and {more:,} more"] if more else rows


def _refusal(notes: list[PathNote]) -> RefusedError:
    template = "Nothing was committed, because of: {shown}."
    message = Message("cannot-commit", template, files=notes, shown=named(notes))
    hints = dict.fromkeys(_HINTS.get(note.reason, _OTHER_WORK_FIRST) for note in notes)
    return RefusedError(message, " ".join(hints))
