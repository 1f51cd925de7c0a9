"""How a caller hears of long work."""

from __future__ import annotations


class Listener:
    """Told of long work, and of what the library did unasked. Override either method."""

    def progress(self, stage: str, done: int, total: int) -> None:
        pass

    def notice(self, text: str) -> None:
        pass
