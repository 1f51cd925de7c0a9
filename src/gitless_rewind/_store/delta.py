"""Git's delta format, by whole lines. dulwich's encoder takes seconds on an ordinary source file."""

from __future__ import annotations

_SHORTEST_COPY = 8
_LONGEST_COPY = 0xFFFF
_LONGEST_INSERT = 0x7F


def make_delta(base: bytes, target: bytes, separator: bytes) -> bytes:
    places: dict[bytes, int] = {}
    position = 0
    for piece in base.split(separator):
        places.setdefault(piece, position)
        position += len(piece) + 1
    delta = bytearray(_size(len(base)) + _size(len(target)))
    # `target[done:position]` is waiting: a copy from `source` if that is set, else an insert.
    done, position, source = 0, 0, None
    for piece in target.split(separator):
        whole = target[position : position + len(piece) + 1]
        if source is None or not base.startswith(whole, source + position - done):
            found = places.get(piece) if len(piece) >= _SHORTEST_COPY else None
            found = found if found is not None and base.startswith(whole, found) else None
            if found is not None or source is not None:
                _emit(delta, target[done:position], source)
                done, source = position, found
        position += len(whole)
    _emit(delta, target[done:], source)
    return bytes(delta)


def _emit(delta: bytearray, data: bytes, source: int | None) -> None:
    step = _LONGEST_INSERT if source is None else _LONGEST_COPY
    for start in range(0, len(data), step):
        length = min(step, len(data) - start)
        if source is None:
            delta += bytes([length]) + data[start : start + length]
        else:
            numbers = (source + start).to_bytes(4, "little") + length.to_bytes(2, "little")
            delta.append(0x80 | sum(1 << place for place, byte in enumerate(numbers) if byte))
            delta += bytes(filter(None, numbers))


def _size(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])
