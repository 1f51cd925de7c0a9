"""Bare `rewind` on a terminal: choose a turn by its prompt."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import islice

from prompt_toolkit import Application
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import AnyContainer, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.widgets import HorizontalLine, TextArea

from .._commands.caller import DONE
from .._commands.restore import RestoreCommand
from .._errors import RewindError
from .._model.checkpoints import Checkpoint
from .._model.listener import Listener
from .._model.restores import Restore
from .._text import one_line, printable
from .._workspace import Workspace
from .app import App
from .diffs import readable_patch

_MOST_TURNS = 2000
_LIST_ROWS = 10
_PREVIEW_LINES = 2000
_MOST_COMMANDS = 8
_CHOICES = {"f": (True, False), "c": (False, True), "b": (True, True), "p": (True, False)}
"""Whether each key restores the files, and whether it forks the conversation."""
Commands = dict[tuple[str, int | None], dict[str, None]]
"""Those of each session's turn, in order and each once."""


def pick(app: App) -> int:
    session = app.session(None)
    records = app.workspace.timeline(session, project=not session, limit=_MOST_TURNS).records
    turns = [row for row in reversed(records) if row.kind == "turn" and row.tree]
    if not turns:
        app.say(
            "No turns are recorded here yet. Connect an agent with `rewind install`, or see `rewind --help`."
        )
        return DONE
    choice = _Picker(app, turns, _commands_of_turns(records)).run()
    if not choice:
        return DONE
    turn, key = choice
    files, fork = _CHOICES[key]
    request = Restore(checkpoint=turn.id, session=session, files=files, fork=fork)
    if key == "p":  # the hunks that the picker has shown: this turn's, and not the later ones'
        return RestoreCommand(replace(request, action="revert"), asks_for_hunks=True).run(app)
    return RestoreCommand(request).run(app)


def _commands_of_turns(records: Iterable[Checkpoint]) -> Commands:
    commands: Commands = defaultdict(dict)
    for row in records:
        if row.command:
            commands[row.session, row.turn][row.command] = None
    return commands


class _Notices(Listener):
    """Written to the terminal, they would tear the picker's screen."""

    def __init__(self) -> None:
        self.texts: list[str] = []

    def notice(self, text: str) -> None:
        self.texts.append(printable(text))


class _Picker:
    def __init__(self, app: App, turns: list[Checkpoint], commands: Commands) -> None:
        self._app = app
        self._turns = turns
        self._shown = turns
        self._commands = commands
        self._place = self._scrolled = 0
        self._is_chosen = False
        self._patch = cache(self._read_patch)
        self._search = TextArea(
            prompt="Search: ", multiline=False, read_only=Condition(lambda: self._is_chosen)
        )
        self._search.buffer.on_text_changed += lambda _: self._filter()

    def run(self) -> tuple[Checkpoint, str] | None:
        panes: list[AnyContainer] = [
            self._search,
            Window(FormattedTextControl(self._rows), height=min(len(self._turns), _LIST_ROWS)),
            HorizontalLine(),
            Window(FormattedTextControl(self._preview)),
            Window(FormattedTextControl(self._help), height=1, style="reverse"),
        ]
        application: Application[tuple[Checkpoint, str] | None]
        application = Application(Layout(HSplit(panes)), key_bindings=self._keys(), full_screen=True)
        application.ttimeoutlen = 0.05
        return application.run()

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        is_chosen = Condition(lambda: self._is_chosen)

        def move(event: KeyPressEvent) -> None:
            step = {"up": -1, "down": 1}[event.key_sequence[0].key]
            self._place = max(0, min(self._place + step, len(self._shown) - 1))
            self._scrolled = 0

        def scroll(event: KeyPressEvent) -> None:
            self._scrolled = max(
                0, self._scrolled + {"pageup": -10, "pagedown": 10}[event.key_sequence[0].key]
            )

        def choose(_: KeyPressEvent) -> None:
            self._is_chosen = bool(self._shown)

        def go_back(event: KeyPressEvent) -> None:
            if not self._is_chosen:
                event.app.exit()
            self._is_chosen = False

        for key, handler in {
            "up": move,
            "down": move,
            "pageup": scroll,
            "pagedown": scroll,
            "enter": choose,
            "escape": go_back,
        }.items():
            keys.add(key, eager=True)(handler)
        keys.add("c-c")(lambda event: event.app.exit())
        for key in _CHOICES:
            keys.add(key, filter=is_chosen)(
                lambda event: event.app.exit((self._shown[self._place], event.data))
            )
        return keys

    def _filter(self) -> None:
        words = self._search.text.casefold().split()
        self._shown = [
            turn
            for turn in self._turns
            if all(word in f"{turn.label} {turn.host or ''}".casefold() for word in words)
        ]
        self._place = self._scrolled = 0

    def _rows(self) -> StyleAndTextTuples:
        if not self._shown:
            return [("", "  Nothing matches.")]
        first = max(0, self._place - _LIST_ROWS + 1)
        rows: StyleAndTextTuples = []
        for place, turn in enumerate(self._shown[first : first + _LIST_ROWS], first):
            who = one_line(turn.host or turn.session, 12)
            text = f"{turn.time.astimezone():%b %d %H:%M}  {who:<12} {turn.turn:>3}  {one_line(turn.label, 200)}\n"
            rows.append(("reverse", f"> {text}") if place == self._place else ("", f"  {text}"))
        return rows

    def _preview(self) -> ANSI:
        lines = self._patch(self._shown[self._place]) if self._shown else []
        self._scrolled = min(self._scrolled, max(len(lines) - 1, 0))
        return ANSI("\n".join(lines[self._scrolled : self._scrolled + 200]))

    def _read_patch(self, turn: Checkpoint) -> list[str]:
        commands = list(self._commands[turn.session, turn.turn])
        lines = [f"$ {one_line(command, 200)}" for command in commands[:_MOST_COMMANDS]]
        if len(commands) > _MOST_COMMANDS:
            lines.append(f"… and {len(commands) - _MOST_COMMANDS} more commands")
        notices = _Notices()
        try:
            with Workspace(self._app.workspace.root, self._app.settings, notices) as workspace:
                patch = list(islice(workspace.changes_patch(turn.id, binary=False), _PREVIEW_LINES))
        except RewindError as error:
            return [*lines, printable(str(error))]
        shown = readable_patch(patch, colour=self._app.has_colour)
        return [*lines, *notices.texts, *(line.expandtabs(4) for line in shown)]

    def _help(self) -> str:
        if self._is_chosen:
            return " Go back:  f files   c conversation   b both   p choose files and hunks   Esc cancel"
        return " Type to search   ↑↓ choose   PgUp/PgDn scroll   Enter rewind   Esc quit"
