"""Caches that are bounded by bytes, since one folder or ignore file can outweigh a thousand others."""

from __future__ import annotations

import threading
from collections import OrderedDict
from typing import Any, Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_BYTES_PER_ITEM = 400
_LARGE_ITEMS_AT_ONCE = 6

_shared: list[ByteCache[Any, Any]] = []


class ByteCache(Generic[K, V]):
    """Forgets what was used longest ago, once its items weigh more than `most_bytes`.

    The limit stretches to hold a few of the largest item. Otherwise a job that goes back and forth
    between two huge items would load one of them for each look.
    """

    def __init__(self, most_bytes: int, *, is_shared: bool = False) -> None:
        """A shared cache lasts as long as the process, and `shrink_shared_caches` reaches it."""
        self._usual_limit = most_bytes
        self._limit = most_bytes
        self._items: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._lock = threading.Lock()
        self.size = 0
        if is_shared:
            _shared.append(self)

    def __contains__(self, key: K) -> bool:
        return key in self._items

    def get(self, key: K) -> V | None:
        # No lock: this is the hot path, and another thread can at worst turn a hit into a miss.
        try:
            self._items.move_to_end(key)
            return self._items[key][0]
        except KeyError:
            return None

    def put(self, key: K, value: V, size: int) -> None:
        """`size` is an estimate of the memory that the key and the value hold."""
        size += _BYTES_PER_ITEM
        with self._lock:
            if key in self._items:
                self.size -= self._items.pop(key)[1]
            self._items[key] = (value, size)
            self.size += size
            self._limit = max(self._limit, size * _LARGE_ITEMS_AT_ONCE)
            self._evict()

    def shrink(self) -> None:
        """Go back to the usual limit."""
        with self._lock:
            self._limit = self._usual_limit
            self._evict()

    def _evict(self) -> None:
        while self.size > self._limit:
            _, (_, size) = self._items.popitem(last=False)
            self.size -= size


def shrink_shared_caches() -> None:
    for cache in _shared:
        cache.shrink()
