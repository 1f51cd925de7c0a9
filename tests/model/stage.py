"""The files, the workspace that records them, and the story so far."""

import contextlib
import time
from collections import Counter

from gitless_rewind import Settings, Workspace

from .truth import RESTORE, WRITE, Act, Layer, Slot

LONG_FILES = ("app", "lib")
# A file of one slot has no fixed lines, and is absent while the slot is empty.
FILES = {"app": 3, "lib": 3, "old": 1, "new": 1, "sub/new": 1}
SLOTS = [Slot(file, number) for file, count in FILES.items() for number in range(count)]
EMPTY_AT_FIRST = {Slot("lib", 1), Slot("new", 0), Slot("sub/new", 0)}


def slots_of(file):
    return [slot for slot in SLOTS if slot.file == file]


def rows(state, file):
    """Each line of a file, with its slot. A fixed line has none."""
    found = []
    for slot in slots_of(file):
        found += [(line, slot) for line in state[slot].lines]
        if file in LONG_FILES:
            found += [(f"after {file} {slot.number}", None), (f"before {file} {slot.number + 1}", None)]
    return found


def text_of(state, file):
    return "".join(f"{line}\n" for line, _ in rows(state, file))


class Stage:
    def __init__(self, folder):
        self.root = folder / "project"
        self.root.mkdir()
        self.ws = Workspace(self.root, Settings(ledger=str(folder / "ledger"), home=str(folder / "home")))
        self.story = []
        self.counts = Counter()
        self.now = 0
        self.clock_shift = 0
        self.shadows = []
        start = Act(WRITE, 0)
        self.state = {}
        self.show({slot: Layer(_first_lines(slot), start) for slot in SLOTS})
        self.ws.snap(session="user")
        self.last_seen, self.seen_state = 0, self.state
        """When the last checkpoint was taken, and of what."""

    def tick(self):
        self.now += 1
        return self.now

    def tell(self, text, *counted):
        self.story.append(text)
        self.counts.update(counted)

    def note_checkpoint(self):
        self.last_seen, self.seen_state = self.tick(), self.state

    def show(self, layers):
        """Lay these on their slots, and save the files."""
        self.state = self.state | layers
        for file in {slot.file for slot in layers}:
            path = self.root / file
            if text := text_of(self.state, file):
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(text.encode())
            else:
                path.unlink(missing_ok=True)

    def bring_back(self, act, layers):
        return {slot: Layer(layer.lines, act, self.state[slot], layer) for slot, layer in layers.items()}

    def read(self, file):
        with contextlib.suppress(FileNotFoundError):
            return (self.root / file).read_text()
        return ""

    def may_doubt(self, act):
        if act.kind == RESTORE:
            return False
        return act.is_shared or any(shadow.covers(act) for shadow in self.shadows)

    @contextlib.contextmanager
    def running(self):
        """With a wall clock that the story can set back."""
        real_time = time.time
        time.time = lambda: real_time() + self.clock_shift
        try:
            with self.ws:
                yield
        finally:
            time.time = real_time


def _first_lines(slot):
    return () if slot in EMPTY_AT_FIRST else (f"first {slot.file} {slot.number}",)
