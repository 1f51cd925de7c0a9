"""Git's patch format."""

from __future__ import annotations

import re
from base64 import b85encode
from collections.abc import Iterator
from dataclasses import replace

from .._model.diffs import FileChange
from .._store.batch import Batch
from .._store.packing import BLOB, hasher
from .._system.compression import fast_zlib
from .blobs import read_text
from .unified import ADDED, REMOVED, SAME, Section, sections

_NEEDS_QUOTES = re.compile(rb'[\x00-\x1f"\\\x7f-\xff]')
_ESCAPES = {b"\t": b"\\t", b"\n": b"\\n", b'"': b'\\"', b"\\": b"\\\\"}
_SIGNS = {SAME: b" ", REMOVED: b"-", ADDED: b"+"}
_SHORT_ID_DIGITS = 12

# A line of a binary patch is a letter for its length, then up to 52 bytes in base 85.
_LINE_BYTES = 52
_LENGTH_LETTERS = b" ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def file_patch(batch: Batch, change: FileChange, *, binary: bool) -> Iterator[bytes]:
    """One file's patch, line by line. Without `binary`, binary files are only named."""
    if change.status == "retyped":
        deletion = replace(change, status="deleted", new_mode=None, new_id=None)
        addition = replace(change, status="added", old_mode=None, old_id=None)
        yield from file_patch(batch, deletion, binary=binary)
        yield from file_patch(batch, addition, binary=binary)
    elif change.old_id != change.new_id:
        yield from _header(change)
        yield from _contents(batch, change, binary=binary)
    elif _old_path(change) != change.path or _git_mode(change.old_mode) != _git_mode(change.new_mode):
        yield from _header(change)
    # Otherwise only permission bits changed that git does not keep.


def _header(change: FileChange) -> Iterator[bytes]:
    old_mode, new_mode = _git_mode(change.old_mode), _git_mode(change.new_mode)
    yield b"diff --git %s %s\n" % (_quoted(b"a/" + _old_path(change)), _quoted(b"b/" + change.path))
    if not old_mode:
        yield b"new file mode %s\n" % new_mode
    elif not new_mode:
        yield b"deleted file mode %s\n" % old_mode
    elif old_mode != new_mode:
        yield b"old mode %s\n" % old_mode
        yield b"new mode %s\n" % new_mode
    if change.similarity:
        yield b"similarity index %d%%\n" % change.similarity
        yield b"rename from %s\n" % _quoted(_old_path(change))
        yield b"rename to %s\n" % _quoted(change.path)


def _contents(batch: Batch, change: FileChange, *, binary: bool) -> Iterator[bytes]:
    old, new = read_text(batch, change.old_id), read_text(batch, change.new_id)
    if binary and (old is None or new is None):
        yield _index_line(change, _sha1(batch, change.old_id), _sha1(batch, change.new_id))
        yield b"GIT binary patch\n"
        yield from _literal(batch, change.new_id)
        yield from _literal(batch, change.old_id)
        return
    yield _index_line(change, _short_id(change.old_id), _short_id(change.new_id))
    old_name = _quoted(b"a/" + _old_path(change)) if change.old_mode else b"/dev/null"
    new_name = _quoted(b"b/" + change.path) if change.new_mode else b"/dev/null"
    if old is None or new is None:
        yield b"Binary files %s and %s differ\n" % (old_name, new_name)
    elif old or new:
        yield _name_line(b"---", old_name)
        yield _name_line(b"+++", new_name)
        yield from _changed_lines(old, new)


def _index_line(change: FileChange, old_id: str, new_id: str) -> bytes:
    line = f"index {old_id}..{new_id}".encode()
    if _git_mode(change.old_mode) == _git_mode(change.new_mode):
        line += b" " + _git_mode(change.new_mode)
    return line + b"\n"


def _name_line(sign: bytes, name: bytes) -> bytes:
    """A tab shows where a name with a space in it ends."""
    return b"%s %s%s\n" % (sign, name, b"\t" if b" " in name else b"")


def _changed_lines(old: bytes, new: bytes) -> Iterator[bytes]:
    for section in sections(old, new):
        yield from section_lines(section)


def section_lines(section: Section) -> Iterator[bytes]:
    span = section.span
    old_range = _line_range(span.old_start, span.old_size)
    new_range = _line_range(span.new_start, span.new_size)
    yield b"@@ -%s +%s @@\n" % (old_range, new_range)
    for row in section.rows:
        if row.text.endswith(b"\n"):
            yield _SIGNS[row.kind] + row.text
        else:
            yield _SIGNS[row.kind] + row.text + b"\n"
            yield b"\\ No newline at end of file\n"


def _line_range(start: int, size: int) -> bytes:
    if size == 0:
        return b"%d,0" % start  # named by the line before it
    if size == 1:
        return b"%d" % (start + 1)
    return b"%d,%d" % (start + 1, size)


def _literal(batch: Batch, oid: str | None) -> Iterator[bytes]:
    """A whole file, compressed, as one half of a binary patch."""
    deflater = fast_zlib.compressobj()
    pending = b""
    yield b"literal %d\n" % (batch.size(oid) if oid else 0)
    if oid:
        for chunk in batch.stream(oid):
            pending += deflater.compress(chunk)
            in_whole_lines = len(pending) - len(pending) % _LINE_BYTES
            yield from _base85_lines(pending[:in_whole_lines])
            pending = pending[in_whole_lines:]
    yield from _base85_lines(pending + deflater.flush())
    yield b"\n"


def _base85_lines(data: bytes) -> Iterator[bytes]:
    text = b85encode(data, pad=True)
    width = _LINE_BYTES * 5 // 4
    for number, start in enumerate(range(0, len(data), _LINE_BYTES)):
        length = _LENGTH_LETTERS[min(len(data) - start, _LINE_BYTES)]
        yield b"%c%s\n" % (length, text[number * width : (number + 1) * width])


def _old_path(change: FileChange) -> bytes:
    return change.old_path or change.path


def _short_id(oid: str | None) -> str:
    return oid[:_SHORT_ID_DIGITS] if oid else "0" * _SHORT_ID_DIGITS


def _sha1(batch: Batch, oid: str | None) -> str:
    """`git apply` checks a binary patch by the ids of the repository that it runs in, most often SHA-1."""
    if not oid or batch.algorithm == "sha1":
        return oid or "0" * 40
    digest = hasher("sha1", BLOB, batch.size(oid))
    for chunk in batch.stream(oid):
        digest.update(chunk)
    return digest.hexdigest()


def _git_mode(mode: str | None) -> bytes:
    if not mode:
        return b""
    if mode == "120000":  # a symbolic link
        return mode.encode()
    return b"100755" if int(mode, 8) & 0o100 else b"100644"


def _quoted(name: bytes) -> bytes:
    escaped = _NEEDS_QUOTES.sub(lambda match: _ESCAPES.get(match[0], b"\\%03o" % match[0][0]), name)
    return name if escaped == name else b'"%s"' % escaped
