"""Reading doubts as format 1 wrote them.

It had one entry for all of a turn's tools, and added a doubtful twin once a later tool had overtaken the rest. The
twin stayed even if every tool then reported its end.
"""

from __future__ import annotations

from collections import Counter, defaultdict

from .records import END, Record, Work

_STEPS_TO_OVERTAKE = 3
"""Two starts and an end. A twin that comes sooner stands for a wait for approval, and stays."""


def without_cleared_doubts(records: list[Record]) -> list[list[Work]]:
    """Each record's `during`, less the twins of turns that afterwards had no tool running."""
    works = [record.during for record in records]
    steps = Counter[str]()
    twins: dict[str, list[int]] = defaultdict(list)
    for place, record in enumerate(records):
        for turn in _turns_with_twin(record):
            if steps[turn] >= _STEPS_TO_OVERTAKE:
                twins[turn].append(place)
        turn = record.start
        if turn and not any(work.start == turn for work in record.during):
            for earlier in twins.pop(turn, []):
                works[earlier] = [
                    work for work in works[earlier] if not (work.start == turn and work.doubtful)
                ]
            steps[turn] = 0
        if record.kind == END:
            twins.pop(turn, None)
        steps[turn] += 1
    return works


def _turns_with_twin(record: Record) -> set[str]:
    doubted = {work.start for work in record.during if work.doubtful and not work.doubt and work.start}
    return doubted & {work.start for work in record.during if not work.doubtful and not work.tool}
