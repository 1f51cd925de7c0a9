"""Reading a stored file as text."""

from __future__ import annotations

from .._store.batch import Batch

LARGEST_TEXT_BYTES = 16 * 2**20
_SNIFFED_BYTES = 8000  # as in git


def read_text(batch: Batch, oid: str | None) -> bytes | None:
    """A blob's bytes; None if it is binary, or too large to compare by lines. No blob is an empty text."""
    if not oid:
        return b""
    if batch.size(oid) > LARGEST_TEXT_BYTES:
        return None
    data = batch.read(oid)
    return data if is_text(data) else None


def is_text(data: bytes) -> bool:
    return len(data) <= LARGEST_TEXT_BYTES and b"\0" not in data[:_SNIFFED_BYTES]
