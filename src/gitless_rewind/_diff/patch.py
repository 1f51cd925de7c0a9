"""Git's patch format."""

from __future__ import annotations

import re
from base64 import b85encode
from collections.abc import Iterator
from dataclasses import replace

from isal import isal_zlib

from .._model import FileChange
from .._store.batch import Batch
from .._store.packing import BLOB, hasher
from .lines import matcher, read_text, split_lines

_NEEDS_QUOTES = re.compile(rb'[\x00-\x1f"\\\x7f-\xff]')
_ESCAPES = {b"\t": b"\\t", b"\n": b"\\n", b'"': b'\\"', b"\\": b"\\\\"}
_LINE_BYTES = 52
_LENGTH_LETTERS = b" ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def file_patch(batch: Batch, change: FileChange, *, binary: bool) -> Iterator[bytes]:
    """One file's patch, line by line. Without `binary`, binary files are only named."""
    if change.status == "retyped":
        yield from file_patch(
            batch, replace(change, status="deleted", new_mode=None, new_id=None), binary=binary
        )
        yield from file_patch(
            batch, replace(change, status="added", old_mode=None, old_id=None), binary=binary
        )
        return
    old_mode, new_mode = _git_mode(change.old_mode), _git_mode(change.new_mode)
    old_path = change.old_path or change.path
    if (old_path, old_mode, change.old_id) == (change.path, new_mode, change.new_id):
        return  # only permission bits that git does not keep
    old_name, new_name = _quoted(b"a/" + old_path), _quoted(b"b/" + change.path)
    yield b"diff --git %s %s\n" % (old_name, new_name)
    if not old_mode or not new_mode:
        yield b"new file mode %s\n" % new_mode if new_mode else b"deleted file mode %s\n" % old_mode
    elif old_mode != new_mode:
        yield from (b"old mode %s\n" % old_mode, b"new mode %s\n" % new_mode)
    if change.similarity:
        yield b"similarity index %d%%\n" % change.similarity
        yield from (b"rename from %s\n" % _quoted(old_path), b"rename to %s\n" % _quoted(change.path))
    if change.old_id == change.new_id:
        return
    old, new = read_text(batch, change.old_id), read_text(batch, change.new_id)
    is_whole = binary and (old is None or new is None)
    ids = [
        _sha1(batch, oid) if is_whole else (oid or "0" * 12)[:12] for oid in (change.old_id, change.new_id)
    ]
    yield f"index {ids[0]}..{ids[1]}".encode() + (b" " + new_mode if old_mode == new_mode else b"") + b"\n"
    old_name, new_name = old_name if old_mode else b"/dev/null", new_name if new_mode else b"/dev/null"
    if is_whole:
        yield b"GIT binary patch\n"
        yield from _literal(batch, change.new_id)
        yield from _literal(batch, change.old_id)
    elif old is None or new is None:
        yield b"Binary files %s and %s differ\n" % (old_name, new_name)
    elif old or new:
        for mark, name in ((b"---", old_name), (b"+++", new_name)):
            yield b"%s %s%s\n" % (mark, name, b"\t" if b" " in name else b"")
        yield from _hunks(split_lines(old), split_lines(new))


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    def span(start: int, end: int) -> bytes:
        return b"%d" % end if end - start == 1 else b"%d,%d" % (start + (end > start), end - start)

    def marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
        for line in lines:
            yield from (
                [mark + line]
                if line.endswith(b"\n")
                else [mark + line + b"\n", b"\\ No newline at end of file\n"]
            )

    for group in matcher(old, new).get_grouped_opcodes(3):
        yield b"@@ -%s +%s @@\n" % (span(group[0][1], group[-1][2]), span(group[0][3], group[-1][4]))
        for kind, old_start, old_end, new_start, new_end in group:
            yield from marked(b" " if kind == "equal" else b"-", old[old_start:old_end])
            yield from marked(b"+", [] if kind == "equal" else new[new_start:new_end])


def _literal(batch: Batch, oid: str | None) -> Iterator[bytes]:
    def lines(data: bytes) -> Iterator[bytes]:
        text, width = b85encode(data, pad=True), _LINE_BYTES * 5 // 4
        for number, start in enumerate(range(0, len(data), _LINE_BYTES)):
            length = _LENGTH_LETTERS[min(len(data) - start, _LINE_BYTES)]
            yield b"%c%s\n" % (length, text[number * width : (number + 1) * width])

    yield b"literal %d\n" % (batch.size(oid) if oid else 0)
    deflater, pending = isal_zlib.compressobj(), b""
    for chunk in batch.stream(oid) if oid else ():
        pending += deflater.compress(chunk)
        whole = len(pending) - len(pending) % _LINE_BYTES
        yield from lines(pending[:whole])
        pending = pending[whole:]
    yield from lines(pending + deflater.flush())
    yield b"\n"


def _sha1(batch: Batch, oid: str | None) -> str:
    """`git apply` checks a binary patch by the ids of the repository that it runs in, most often SHA-1."""
    if not oid or batch.algorithm == "sha1":
        return oid or "0" * 40
    digest = hasher("sha1", BLOB, batch.size(oid))
    for chunk in batch.stream(oid):
        digest.update(chunk)
    return digest.hexdigest()


def _git_mode(mode: str | None) -> bytes:
    if not mode or mode == "120000":
        return (mode or "").encode()
    return b"100755" if int(mode, 8) & 0o100 else b"100644"


def _quoted(name: bytes) -> bytes:
    escaped = _NEEDS_QUOTES.sub(lambda match: _ESCAPES.get(match[0], b"\\%03o" % match[0][0]), name)
    return name if escaped == name else b'"%s"' % escaped
