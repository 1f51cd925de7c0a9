"""Turning a host's events into checkpoints, in the workspace where the agent is at work."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial

from .._debug import suppress
from .._errors import NotFoundError, RefusedError, RewindError
from .._locate import inside
from .._service import following
from .._service.workspace import ServedWorkspace
from .._settings import Settings
from .base import FOLDER_DETAIL, HostEvent

Open = Callable[[str], AbstractContextManager[ServedWorkspace]]
"""One workspace is open at a time, so that two hooks never wait for each other's."""


class Recording:
    """Of one event. `sent` is when the host called the hook. `home` overrules the choice of its own workspace."""

    def __init__(
        self,
        open_: Open,
        settings: Settings,
        host: str,
        event: HostEvent,
        sent: float,
        home: str = "",
        environ: Mapping[str, str] | None = None,
    ) -> None:
        self._open = open_
        self._settings = settings
        self._event = event
        self._sent = sent
        self._environ = environ
        # Past the deadline the agent is already at work, so a snapshot "before" it would be a false one.
        self._deadline = sent + settings.hook_timeout
        self._info = replace(event.info, host=host, folder=event.folder)
        self._is_home_fixed = bool(home)
        is_new_turn = event.kind in ("begin", "describe")
        self.home = home or following.home_of_session(
            event.folder, event.session, settings, is_new_turn=is_new_turn
        )
        self.last_place = self.home

    def record(self) -> None:
        try:
            self._record()
        except RefusedError as error:
            folder = os.path.realpath(self._event.folder)
            is_too_large = error.code in ("too-many-files", "too-many-bytes")
            if not is_too_large or self._event.kind != "begin" or self.home == folder or self._is_home_fixed:
                raise
            following.note_too_large(self.home, self._settings)
            self.home = self.last_place = folder
            self._record()

    def _record(self) -> None:
        event = self._event
        if event.kind == "describe":
            with self._open(self.home) as workspace:
                workspace.describe_session(event.session, self._info)
        elif event.kind in ("begin", "continue"):
            self._begin()
        elif event.kind in ("before", "after"):
            self._step_in_every_place()
        else:
            self._tell_every_place()

    def _begin(self) -> None:
        event = self._event
        place = following.place_of_folder(self.home, event.cwd, self._settings, has_moved=True)
        with self._open(self.home) as workspace:
            workspace.begin_turn(
                event.session,
                event.prompt,
                message_id=event.message_id,
                steps=True,
                number=event.number,
                pid=event.pid,
                details=self._details(event.folder if place == self.home else place),
                info=self._info,
                deadline=self._deadline,
                continues=event.kind == "continue",
            )
        if place != self.home:
            with self._entered(place) as workspace:
                workspace.begin_visit(event.session, self._info, self._deadline)

    def _details(self, folder: str) -> Mapping[str, str]:
        below = inside(self.home, folder)
        name = folder if below is None else os.fsdecode(below)
        return {**self._event.details, FOLDER_DETAIL: name} if name else self._event.details

    def _step_in_every_place(self) -> None:
        places = self._places_of_tool()
        for place, paths in places.items():
            with self._entered(place) as workspace:
                if len(places) > 1:
                    workspace.share_command(partial(_is_in_another, place, list(places)))
                self._step(workspace, paths)

    def _places_of_tool(self) -> dict[str, list[str]]:
        """Each workspace that the tool works in, with the paths that it names there."""
        event = self._event
        here = following.place_of_folder(self.home, event.cwd, self._settings)
        places: dict[str, list[str]] = {}
        for path in event.paths:
            places.setdefault(following.place_of_path(self.home, here, path), []).append(path)
        if event.kind == "after" and event.call:
            # It ends where it began, though it may have moved the agent, and its end may name no paths.
            began_in = {place: places.get(place, []) for place in self._running_in()}
            places = began_in or places
        return places or {place: [] for place in (here, *self._entered_by_command(here))}

    def _entered_by_command(self, here: str) -> list[str]:
        event = self._event
        entered = following.worktrees_entered(
            self.home, here, event.command, event.cwd or event.folder, self._environ or {}, event.dialect
        )
        if entered and event.kind == "after":  # it may have made one of them itself
            return sorted(set(entered) & set(self._running_in()))
        return entered

    def _running_in(self) -> list[str]:
        event = self._event
        with self._open(self.home) as workspace:
            at_home = workspace.whereabouts(event.session)
        found = [self.home] if event.call in at_home.calls else []
        for place in at_home.other_places:
            with suppress(NotFoundError), self._open(place) as workspace:
                if event.call in workspace.whereabouts(event.session).calls:
                    found.append(place)
        return found

    @contextmanager
    def _entered(self, place: str) -> Iterator[ServedWorkspace]:
        event, visit = self._event, None
        if place != self.home:
            with self._open(self.home) as home:
                visit = home.send_visitor(event.session, event.message_id, self._info, place)
        self.last_place = place
        with self._open(place) as workspace:
            if visit:
                workspace.receive_visitor(visit)
            yield workspace

    def _step(self, workspace: ServedWorkspace, paths: list[str]) -> None:
        event = self._event
        is_after = event.kind == "after"
        workspace.step(
            event.session,
            paths,
            tool=event.tool,
            after=is_after,
            call=event.call,
            message_id=event.message_id,
            steps=True,
            info=self._info,
            deadline=None if is_after else self._deadline,
            sent=self._sent,
            late=event.is_late,
            only_paths=bool(event.paths),
            ran_since=None if event.tool_seconds is None else self._sent - event.tool_seconds,
            background=event.background_command,
            command=event.command,
            cwd=event.cwd or event.folder,
            shell=event.dialect,
            environ=self._environ,
        )

    def _tell_every_place(self) -> None:
        """Of a wait for approval, or of the turn's end. A failure in one place does not keep it from the rest."""
        with self._open(self.home) as workspace:
            others = workspace.whereabouts(self._event.session).other_places
        failure = None
        for place in (self.home, *others):
            try:
                with (
                    suppress(NotFoundError),
                    self._open(place) as workspace,
                ):  # as when hooks came in mid-turn
                    self._tell(workspace, is_home=place == self.home)
            except RewindError as error:
                failure = failure or error
        if failure:
            raise failure

    def _tell(self, workspace: ServedWorkspace, *, is_home: bool) -> None:
        event = self._event
        found = workspace.whereabouts(event.session)
        if event.kind == "ask":
            if found.is_in_turn:
                workspace.await_approval(event.session, event.tool)
        elif found.is_in_turn or found.has_background or (is_home and event.kind == "end"):
            workspace.end_turn(
                event.session,
                message_id=event.message_id if is_home else "",
                in_background=event.in_background,
                info=self._info,
                late=event.is_late,
                sent=self._sent,
                interrupted=event.is_interrupted,
                background=() if event.kind == "close" else event.background_commands,
            )


def _is_in_another(place: str, places: list[str], path: str) -> bool:
    """A path belongs to the innermost of `places` that holds it, and otherwise to the first."""
    holders = [root for root in places if inside(root, path)]  # a place's top is not its own to hold
    return max(holders, key=len, default=places[0]) != place


def seen_path(ledger: str, host: str) -> str:
    """Its mtime is when the host's hook last ran."""
    return os.path.join(ledger, f"last-hook-{host}")


def note_seen(ledger: str, host: str) -> None:
    with suppress(OSError):
        os.makedirs(ledger, 0o700, exist_ok=True)
        with open(seen_path(ledger, host), "ab"):
            os.utime(seen_path(ledger, host))
