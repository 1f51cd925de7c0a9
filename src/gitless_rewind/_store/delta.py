"""Git's delta format, and an encoder that matches whole lines, so that its time grows only with their number."""

from __future__ import annotations

_SHORTEST_COPY = 8
_LONGEST_COPY = 0xFFFFFF
LONGEST_INSERT = 0x7F
LARGEST_BASE_BYTES = 2**32 - 1
"""A copy has four bytes for its offset."""


def make_delta(base: bytes, target: bytes, separator: bytes) -> bytes:
    places: dict[bytes, int] = {}
    position = 0
    for piece in base.split(separator):
        places.setdefault(piece, position)
        position += len(piece) + 1
    delta = bytearray(size_bytes(len(base)) + size_bytes(len(target)))
    # `target[done:position]` is waiting: a copy from `source` if that is set, else an insert.
    done, position, source = 0, 0, None
    for piece in target.split(separator):
        whole = target[position : position + len(piece) + 1]
        if source is None or not base.startswith(whole, source + position - done):
            found = places.get(piece) if len(piece) >= _SHORTEST_COPY else None
            if found is not None and not base.startswith(whole, found):
                found = None
            if found is not None or source is not None:
                _emit(delta, target[done:position], source)
                done, source = position, found
        position += len(whole)
    _emit(delta, target[done:], source)
    return bytes(delta)


def _emit(delta: bytearray, data: bytes, source: int | None) -> None:
    delta += insert_instructions(data) if source is None else copy_instructions(source, len(data))


def insert_instructions(data: bytes) -> bytes:
    pieces = (data[start : start + LONGEST_INSERT] for start in range(0, len(data), LONGEST_INSERT))
    return b"".join(bytes([len(piece)]) + piece for piece in pieces)


def copy_instructions(source: int, length: int) -> bytes:
    encoded = bytearray()
    for start in range(0, length, _LONGEST_COPY):
        step = min(_LONGEST_COPY, length - start)
        numbers = (source + start).to_bytes(4, "little") + step.to_bytes(3, "little")
        encoded.append(0x80 | sum(1 << place for place, byte in enumerate(numbers) if byte))
        encoded += bytes(filter(None, numbers))
    return bytes(encoded)


def read_copy(data: bytes, at: int) -> tuple[int, int, int]:
    """The source and length of the copy instruction at `at`, and where it ends."""
    code, numbers = data[at], 0
    for place in range(7):
        if code & 1 << place:
            at += 1
            numbers |= data[at] << 8 * place
    return numbers & 0xFFFFFFFF, numbers >> 32 or 0x10000, at + 1


def read_size(data: bytes, at: int) -> tuple[int, int]:
    """One of the two sizes that a delta begins with, and where it ends."""
    number = shift = 0
    while data[at] & 0x80:
        number |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
    return number | data[at] << shift, at + 1


def size_bytes(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])
