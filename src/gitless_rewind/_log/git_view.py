"""The commits and refs through which stock git sees the log. All can be made again from it."""

from __future__ import annotations

from collections.abc import Mapping, Set

import msgspec

from .._debug import suppress
from .._errors import DamagedStoreError
from .._message import Message
from .._sessions.records import END, FORMAT, MANUAL, STEP, TURN, Record, Session
from .._store.batch import Batch
from .._store.by_kind import ids_of_kind
from .._store.commits import commit_bytes, commit_note
from .._store.packing import COMMIT
from .._store.store import refs_beside
from .._text import one_line, printable
from .log import LOG_REF, Log


class CommitNote(msgspec.Struct):
    """A second copy of a record, from which a repair can rebuild a lost page."""

    format: int
    record: Record
    session: Session


def ref_name(record: Record) -> str:
    if record.kind == TURN:
        return f"refs/turns/{record.session}/{record.turn}"
    if record.kind in (STEP, END):
        return f"refs/{record.kind}s/{record.session}/{record.turn}.{record.step}"
    return f"refs/{'manual' if record.kind == MANUAL else 'rescues'}/{record.session}/{record.id}"


def branch_name(key: str) -> str:
    return f"refs/heads/{key}"


def _message(record: Record, session: Session) -> str:
    label = one_line(record.label or record.tool) or record.kind
    paragraphs = [f"before: {label}" if record.kind == TURN else label]
    body = printable(record.label, keep="\n\t").strip()
    if record.kind in (TURN, MANUAL) and body and body != label:
        paragraphs.append(body)
    facts = [f"Checkpoint: {record.id}", f"Kind: {record.kind}", f"Session: {one_line(session.id, 200)}"]
    if record.turn:
        facts.append(f"Turn: {record.turn}")
    if record.tool:
        facts.append(f"Tool: {one_line(record.tool)}")
    paragraphs.append("\n".join(facts))
    return "\n\n".join(paragraphs) + "\n"


def write_commit(batch: Batch, record: Record, session: Session, parent: str) -> str:
    lineage = Session(
        session.key,
        session.id if len(session.id) <= 1000 else session.key,
        host=session.host,
        parent=session.parent,
        fork_point=session.fork_point,
        cut=session.cut,
        born=session.born,
    )
    note = msgspec.json.encode(CommitNote(FORMAT, msgspec.structs.replace(record, commit=""), lineage))
    message = _message(record, session)
    return batch.put(COMMIT, commit_bytes(record.tree, parent, int(record.time), message, note))


def write_all_commits(log: Log) -> None:
    """Chain each session's checkpoints afresh, leaving out those that were pruned."""
    sessions = {session.key: session for session in log.sessions()}
    tips: dict[str, str] = {}
    nearest: dict[str, str] = {}
    for record in list(log.records()):
        session = sessions[record.session]
        parent = tips.get(session.key) or nearest.get(session.fork_point, "")
        commit = write_commit(log.batch, record, session, parent) if record.tree else ""
        tips[session.key] = nearest[record.id] = commit or parent
        if commit != record.commit:
            record.commit = commit
            log.put(record)
    for session in sessions.values():
        session.tip = tips.get(session.key) or nearest.get(session.fork_point, "")
        log.put_session(session)


def wanted_refs(log: Log) -> dict[str, str]:
    refs = {ref_name(record): record.commit for record in log.records() if record.commit}
    refs |= {branch_name(session.key): session.tip for session in log.sessions() if session.tip}
    return refs | {LOG_REF: log.root}


def read_note(batch: Batch, commit: str) -> CommitNote | None:
    with suppress(DamagedStoreError, msgspec.DecodeError, UnicodeDecodeError):
        note = msgspec.json.decode(commit_note(batch.read(commit)), type=CommitNote)
        note.record.commit = commit
        return note
    return None


def stored_notes(batch: Batch, passing_over: Set[str] = frozenset()) -> list[CommitNote]:
    """The notes of all commits in the store, whether or not a ref names them, oldest first."""
    commits = ids_of_kind(batch.objects, COMMIT) - passing_over
    notes = [read_note(batch, commit) for commit in sorted(commits)]
    return sorted(filter(None, notes), key=lambda note: note.record.time)


def check_not_stale(log: Log, refs: Mapping[str, str]) -> None:
    """Refuse a log that is older than some ref. Refs are written after the log, and its count never falls."""
    known = {log.root, ""}
    with suppress(DamagedStoreError):
        known.update(record.commit for record in log.records())
    commits = {oid for name, oid in refs.items() if is_ours(name)} - known
    notes = [note for commit in commits if (note := read_note(log.batch, commit))]
    if not refs_beside(log.batch.objects).is_loose(LOG_REF):
        # Writers keep it loose. A packed value may be an old one, left when all loose refs were lost.
        notes += [note for note in stored_notes(log.batch) if note.record.time > log.head.time]
    if any(note.record.n >= log.head.count for note in notes):
        raise DamagedStoreError(
            Message(
                "log-out-of-date",
                "The store's {ref} is out of date: there are checkpoints that it does not list.",
                ref=LOG_REF,
            )
        )


def is_ours(ref: str) -> bool:
    """False for a tag or branch that the user made with `rewind git`."""
    kind, _, rest = ref.removeprefix("refs/").partition("/")
    if kind == "heads":
        digits = rest.rpartition("-")[2]
        return len(digits) == 12 and not digits.strip("0123456789abcdef")
    return kind in ("rewind", "turns", "steps", "ends", "manual", "rescues")
