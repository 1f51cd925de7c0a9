"""The commits and refs through which stock git sees the ledger. All can be made again from it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

import msgspec

from .._errors import DamagedStoreError
from .._store.batch import Batch
from .._store.commits import commit_bytes, commit_note
from .._store.packing import COMMIT
from .._text import one_line, printable
from .ledger import LEDGER_REF, Ledger
from .records import END, FORMAT, MANUAL, STEP, TURN, Record, Session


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


def write_commit(batch: Batch, record: Record, session: Session, parent: str) -> str:
    label = one_line(record.label or record.tool) or record.kind
    subject = f"before: {label}" if record.kind == TURN else label
    body = printable(record.label, keep="\n\t").strip()
    facts = [f"Checkpoint: {record.id}", f"Kind: {record.kind}", f"Session: {one_line(session.id, 200)}"]
    facts += [f"Turn: {record.turn}"] if record.turn else []
    facts += [f"Tool: {one_line(record.tool)}"] if record.tool else []
    paragraphs = [subject, body if record.kind in (TURN, MANUAL) and body != label else "", "\n".join(facts)]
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
    message = "\n\n".join(filter(None, paragraphs)) + "\n"
    return batch.put(COMMIT, commit_bytes(record.tree, parent, int(record.time), message, note))


def write_all_commits(ledger: Ledger) -> None:
    """Chain each session's checkpoints afresh, leaving out those that were pruned."""
    sessions = {session.key: session for session in ledger.sessions()}
    tips: dict[str, str] = {}
    nearest: dict[str, str] = {}
    for record in list(ledger.records()):
        session = sessions[record.session]
        parent = tips.get(session.key) or nearest.get(session.fork_point, "")
        commit = write_commit(ledger.batch, record, session, parent) if record.tree else ""
        tips[session.key] = nearest[record.id] = commit or parent
        if commit != record.commit:
            record.commit = commit
            ledger.put(record)
    for session in sessions.values():
        session.tip = tips.get(session.key) or nearest.get(session.fork_point, "")
        ledger.put_session(session)


def wanted_refs(ledger: Ledger) -> dict[str, str]:
    refs = {ref_name(record): record.commit for record in ledger.records() if record.commit}
    refs |= {branch_name(session.key): session.tip for session in ledger.sessions() if session.tip}
    return refs | {LEDGER_REF: ledger.root}


def read_note(batch: Batch, commit: str) -> CommitNote | None:
    with suppress(DamagedStoreError, msgspec.DecodeError):
        return msgspec.json.decode(commit_note(batch.read(commit)), type=CommitNote)
    return None


def check_not_stale(ledger: Ledger, refs: Mapping[str, str]) -> None:
    """Refs are written after the ledger, and its count never falls. So only an old ledger is behind one."""
    known = {ledger.root, ""}
    with suppress(DamagedStoreError):
        known.update(record.commit for record in ledger.records())
    for commit in {oid for name, oid in refs.items() if is_ours(name)} - known:
        if (note := read_note(ledger.batch, commit)) and note.record.n >= ledger.head.count:
            raise DamagedStoreError(
                f"The store's {LEDGER_REF} is out of date: there are checkpoints that it does not list."
            )


def is_ours(ref: str) -> bool:
    """False for a tag or branch that the user made with `rewind git`."""
    kind, _, rest = ref.removeprefix("refs/").partition("/")
    if kind == "heads":
        digits = rest.rpartition("-")[2]
        return len(digits) == 12 and not digits.strip("0123456789abcdef")
    return kind in ("rewind", "turns", "steps", "ends", "manual", "rescues")
