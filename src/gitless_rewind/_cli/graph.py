"""A timeline as lines of text, oldest first, with one lane for each session."""

from __future__ import annotations

from collections.abc import Iterator

from .._model import Branch, Checkpoint, Timeline
from .._text import one_line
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
    yield from (_legend(app, branch, colours) for branch in timeline.branches)
    yield ""
    forks: dict[str | None, list[str]] = {}
    shown_ids = {record.id for record in timeline.records}
    for marker in timeline.markers:
        if marker.kind == "fork":
            forks.setdefault(marker.at if marker.at in shown_ids else None, []).append(marker.to)
    missing = {marker.to: marker.from_ for marker in timeline.markers if marker.kind == "root-missing"}
    rows = [row for row in timeline.records if with_steps or row.kind in _DOTS or row.id in forks]
    last_rows = {row.session: row.id for row in rows}
    lanes: list[str | None] = []

    def lane_of(session: str, leftmost: int = 0) -> int:
        if session not in lanes:
            free = [place for place, owner in enumerate(lanes) if not owner and place >= leftmost]
            if free or len(lanes) >= _MOST_LANES:
                lanes[free[0] if free else -1] = session
            else:
                lanes.append(session)
        return lanes.index(session)

    def draw(marks: dict[int, str], colour: str | None, bridge: range = range(0)) -> str:
        cells = []
        for place, owner in enumerate(lanes):
            cell = marks.get(place) or (("┼" if owner else "─") if place in bridge else "│" if owner else " ")
            tint = colour if place in marks or place in bridge else colours.get(owner or "")
            cells.append(app.styled(cell + ("─" if place in bridge else " "), fg=tint))
        return "".join(cells)

    def draw_forks(row: Checkpoint, place: int, *, ends_lane: bool) -> Iterator[str]:
        for child in forks.get(row.id, ()):
            if child not in lanes:
                target = lane_of(child, place + 1)
                marks = {place: "╰" if ends_lane and child == forks[row.id][-1] else "├", target: "╮"}
                yield draw(marks, colours.get(child), range(place, target)) + f"fork: {short_session(child)}"
                lanes[target] = child if child in last_rows else None

    for row in rows:
        place, colour = lane_of(row.session), colours.get(row.session)
        if parent := missing.pop(row.session, None):
            yield (
                draw({place: "╷"}, colour)
                + f"root-missing: forked from {short_session(parent)}, which is not recorded"
            )
        if row.kind == "turn":  # a fork at a turn's start does not hold that turn
            yield from draw_forks(row, place, ends_lane=False)
        yield draw({place: _DOTS.get(row.kind, "·")}, colour) + _row(
            app, row, colour, len(timeline.branches) > 1
        )
        is_last = last_rows[row.session] == row.id
        if row.kind != "turn":
            yield from draw_forks(row, place, ends_lane=is_last)
        if is_last and row.session in lanes:
            lanes[lanes.index(row.session)] = None
        while lanes and not lanes[-1]:
            lanes.pop()


def _legend(app: App, branch: Branch, colours: dict[str, str]) -> str:
    marks = [
        one_line(branch.host or "", 20),
        "current" * branch.current,
        "archived" * branch.archived,
        "side branch" * branch.side,
    ]
    marks.append(f"fork of {short_session(branch.parent)}" if branch.parent else "")
    title = one_line(branch.title, 50) if branch.title != branch.session else ""
    name = app.styled(one_line(branch.session, 48), fg=colours[branch.session], bold=branch.current)
    return "  ".join(filter(None, [name, title, f"({', '.join(filter(None, marks))})" * any(marks)]))


def _row(app: App, row: Checkpoint, colour: str | None, names_session: bool) -> str:
    what = f"turn {row.turn}" if row.kind == "turn" else row.kind
    label = one_line((row.tool or "") if row.kind in ("step", "end") else row.label, 60)
    parts = [app.styled(row.id, bold=True), row.time.astimezone().strftime("%b %d %H:%M")]
    parts += [app.styled(short_session(row.session), fg=colour)] * names_session
    parts += [f"{what:<7}", label, app.styled(f"[{row.condition}]", fg="red") * (row.condition != "whole")]
    return "  ".join(filter(None, parts)).rstrip()
