"""A timeline as lines of text, oldest first, with one lane for each session."""

from __future__ import annotations

from collections.abc import Iterator

from .._model.checkpoints import Checkpoint, TurnCounts
from .._model.timelines import Branch, Timeline
from .._text import counted, one_line
from .app import App

_COLOURS = ("cyan", "green", "magenta", "yellow", "blue", "red")
_DOTS = {"turn": "●", "manual": "◆", "rescue": "↺"}
_MOST_LANES = 12
_SHORT_SESSION = 16


def short_session(session: str) -> str:
    return one_line(session, _SHORT_SESSION)


def timeline_lines(app: App, timeline: Timeline, *, with_steps: bool) -> Iterator[str]:
    colours = {
        branch.session: _COLOURS[number % len(_COLOURS)] for number, branch in enumerate(timeline.branches)
    }
    for branch in timeline.branches:
        yield _legend(app, branch, colours)
    yield ""
    yield from _Graph(app, timeline, colours, with_steps=with_steps).lines()
    if uncounted := sum(map(_is_uncounted, timeline.records)):
        yield ""
        yield f"{counted(uncounted, 'turn')} not counted (?). --count-all counts old and large ones too."


class _Graph:
    def __init__(self, app: App, timeline: Timeline, colours: dict[str, str], *, with_steps: bool) -> None:
        self._app = app
        self._colours = colours
        self._names_sessions = len(timeline.branches) > 1
        self._forks: dict[str | None, list[str]] = {}
        """The sessions that were forked at each checkpoint."""
        self._missing_parents: dict[str, str] = {}
        for marker in timeline.markers:
            if marker.kind == "fork":
                self._forks.setdefault(marker.at, []).append(marker.to)
            elif marker.kind == "root-missing":
                self._missing_parents[marker.to] = marker.from_
        self._rows = [
            row for row in timeline.records if with_steps or row.kind in _DOTS or row.id in self._forks
        ]
        self._counts_width = max((len(_counts(row)) for row in self._rows), default=0)
        self._last_rows = {row.session: row.id for row in self._rows}
        self._lanes: list[str | None] = []
        """The session in each lane, from the left. None is a free lane."""

    def lines(self) -> Iterator[str]:
        for row in self._rows:
            place = self._lane_of(row.session)
            colour = self._colours.get(row.session)
            is_last = self._last_rows[row.session] == row.id
            parent = self._missing_parents.pop(row.session, None)
            if parent:
                text = f"root-missing: forked from {short_session(parent)}, which is not recorded"
                yield self._draw({place: "╷"}, colour) + text
            if row.kind == "turn":  # a fork at a turn's start does not hold that turn
                yield from self._fork_lines(row, place, ends_lane=False)
            text = _row(self._app, row, colour, self._names_sessions, self._counts_width)
            yield self._draw({place: _DOTS.get(row.kind, "·")}, colour) + text
            if row.kind != "turn":
                yield from self._fork_lines(row, place, ends_lane=is_last)
            if is_last and row.session in self._lanes:
                self._lanes[self._lanes.index(row.session)] = None
            while self._lanes and not self._lanes[-1]:
                self._lanes.pop()

    def _lane_of(self, session: str, leftmost: int = 0) -> int:
        """A session that has none takes a free lane, else a new one, else the last."""
        lanes = self._lanes
        if session not in lanes:
            free = [place for place, owner in enumerate(lanes) if not owner and place >= leftmost]
            if free:
                lanes[free[0]] = session
            elif len(lanes) < _MOST_LANES:
                lanes.append(session)
            else:
                lanes[-1] = session
        return lanes.index(session)

    def _fork_lines(self, row: Checkpoint, place: int, *, ends_lane: bool) -> Iterator[str]:
        children = self._forks.get(row.id, [])
        for child in children:
            if child in self._lanes:
                continue
            target = self._lane_of(child, place + 1)
            start = "╰" if ends_lane and child == children[-1] else "├"
            lanes = self._draw({place: start, target: "╮"}, self._colours.get(child), range(place, target))
            yield f"{lanes}fork: {short_session(child)}"
            self._lanes[target] = child if child in self._last_rows else None

    def _draw(self, marks: dict[int, str], colour: str | None, bridge: range = range(0)) -> str:
        """One line of all lanes. A horizontal stroke crosses those in `bridge`."""
        cells = []
        for place, owner in enumerate(self._lanes):
            if place in bridge:
                cell = marks.get(place, "┼" if owner else "─") + "─"
            else:
                cell = marks.get(place, "│" if owner else " ") + " "
            tint = colour if place in marks or place in bridge else self._colours.get(owner or "")
            cells.append(self._app.styled(cell, fg=tint))
        return "".join(cells)


def _legend(app: App, branch: Branch, colours: dict[str, str]) -> str:
    marks = []
    if branch.host:
        marks.append(one_line(branch.host, 20))
    if branch.current:
        marks.append("current")
    if branch.archived:
        marks.append("archived")
    if branch.side:
        marks.append("side branch")
    if branch.parent:
        marks.append(f"fork of {short_session(branch.parent)}")
    parts = [app.styled(one_line(branch.session, 48), fg=colours[branch.session], bold=branch.current)]
    if branch.title != branch.session:
        parts.append(one_line(branch.title, 50))
    if marks:
        parts.append(f"({', '.join(marks)})")
    return "  ".join(filter(None, parts))


def _is_uncounted(row: Checkpoint) -> bool:
    return row.kind == "turn" and not row.counts and row.condition not in ("pruned", "damaged")


def _counts(row: Checkpoint) -> str:
    if row.counts:
        return _size_of_turn(row.counts)
    return "?" if _is_uncounted(row) else ""


def _size_of_turn(counts: TurnCounts) -> str:
    parts = [f"{counted(counts.files, 'file')} +{counts.added} -{counts.removed}"] if counts.files else []
    if counts.not_compared:
        parts.append(f"{counts.not_compared:,} not compared")
    if counts.other_workspaces:
        parts.append("worked elsewhere")
    return ", ".join(parts) or "no changes"


def _row(app: App, row: Checkpoint, colour: str | None, names_session: bool, counts_width: int) -> str:
    what = f"turn {row.turn}" if row.kind == "turn" else row.kind
    label = (row.tool or "") if row.kind in ("step", "end") else row.label
    parts = [app.styled(row.id, bold=True), row.time.astimezone().strftime("%b %d %H:%M")]
    if names_session:
        parts.append(app.styled(short_session(row.session), fg=colour))
    parts += [
        f"{what:<7}",
        _counts(row).ljust(counts_width),
        one_line(label, 60),
        one_line(row.command or "", 100),
    ]
    if row.condition != "whole":
        parts.append(app.styled(f"[{row.condition}]", fg="red"))
    return "  ".join(filter(None, parts)).rstrip()
