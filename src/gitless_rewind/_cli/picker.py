"""Bare `rewind` on a terminal: choose a turn by its prompt."""

from __future__ import annotations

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
from .._model import Checkpoint, Restore
from .._text import one_line, printable
from .app import App
from .diffs import readable_patch

_MOST_TURNS = 2000
_LIST_ROWS = 10
_PREVIEW_LINES = 2000
_CHOICES = {"f": (True, False), "c": (False, True), "b": (True, True)}
"""Whether each key restores the files, and whether it forks the conversation."""


def pick(app: App) -> int:
    session = app.session(None)
    records = app.workspace.timeline(session, project=not session, limit=_MOST_TURNS).records
    turns = [row for row in reversed(records) if row.kind == "turn" and row.tree]
    if not turns:
        app.say(
            "No turns are recorded here yet. Connect an agent with `rewind install`, or see `rewind --help`."
        )
        return DONE
    last_of_turns = {(row.session, row.turn): row for row in records}
    choice = _Picker(app, turns, last_of_turns).run()
    if not choice:
        return DONE
    turn, key = choice
    files, fork = _CHOICES[key]
    return RestoreCommand(Restore(checkpoint=turn.id, session=session, files=files, fork=fork)).run(app)


class _Picker:
    def __init__(
        self, app: App, turns: list[Checkpoint], last_of_turns: dict[tuple[str, int | None], Checkpoint]
    ) -> None:
        self._app = app
        self._turns = turns
        self._shown = turns
        self._last_of_turns = last_of_turns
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
        last = self._last_of_turns[turn.session, turn.turn]
        try:
            patch = list(islice(self._app.workspace.patch(turn.id, last.id, binary=False), _PREVIEW_LINES))
        except RewindError as error:
            return [printable(str(error))]
        if not patch:
            return ["No file changed during this turn."]
        return [line.expandtabs(4) for line in readable_patch(patch, colour=self._app.has_colour)]

    def _help(self) -> str:
        if self._is_chosen:
            return " Go back to before this turn:  f files   c conversation   b both   Esc cancel"
        return " Type to search   ↑↓ choose   PgUp/PgDn scroll   Enter rewind   Esc quit"
