"""Three sessions and a person share some files, against a model of who wrote each line."""

import random

import pytest

from gitless_rewind import ConflictError, NotFoundError, Restore

FILES, SLOTS = 3, 5


class Model:
    """Each file has slots, kept apart by fixed lines. Every value is written once, so its author is known."""

    def __init__(self, project, seed):
        self.project, self.chance = project, random.Random(seed)
        self.slots = {(file, slot): "original" for file in range(FILES) for slot in range(SLOTS)}
        self.sessions = {name: name for name in "ABC"}
        self.turns = {name: [] for name in "ABC"}
        self.reversible = {name: set() for name in "ABC"}
        """The slots' values that each agent put there, by a turn or by a restore."""
        self.count = self.restores = 0
        self.save()

    def save(self):
        for file in range(FILES):
            lines = (
                f"slot {slot} of {file}\n{self.slots[file, slot]}\nend of {slot}\n" for slot in range(SLOTS)
            )
            self.project.write(f"file{file}", "".join(lines))

    def load(self):
        texts = [self.project.read(f"file{file}").splitlines() for file in range(FILES)]
        assert all(len(lines) == 3 * SLOTS for lines in texts)
        return {(file, slot): texts[file][3 * slot + 1] for file, slot in self.slots}

    def edit(self, author):
        self.count += 1
        place = self.chance.choice(sorted(self.slots))
        old, self.slots[place] = self.slots[place], f"{author} {self.count}"
        self.reversible.get(author, set()).add((place, self.slots[place]))
        self.save()
        return place, old, self.slots[place]

    def turn(self, agent):
        session, has_steps = self.sessions[agent], self.chance.random() < 0.5
        with self.project.turn(session, f"prompt {self.count}", steps=has_steps) as checkpoint:
            if has_steps:
                self.edit("person")
                self.project.ws.step(session, tool="shell")
            edit = self.edit(agent)
            if has_steps:
                self.project.ws.step(session, tool="shell", after=True)
        self.turns[agent].append((checkpoint.id, edit))

    def restore(self, agent, action):
        turn = self.chance.choice(self.turns[agent]) if action in ("restore", "revert") else None
        request = Restore(
            action=action,
            checkpoint=turn and turn[0],
            session=self.sessions[agent],
            force=self.chance.random() < 0.1,
            fork=action == "restore" and self.chance.random() < 0.5,
        )
        files = self.project.state()
        try:
            plan = self.project.ws.restore(request)
        except (ConflictError, NotFoundError) as error:
            assert self.project.state() == files
            if action == "revert" and isinstance(error, ConflictError):
                place, old, new = turn[1]
                assert self.slots[place] not in (old, new), "a conflict with no one else's change"
            return
        self.restores += 1
        for name, (_, data) in files.items():
            assert b"".join(self.project.ws.read(plan.rescue, name)) == data, "bytes were lost"
        now = self.load()
        changed = {place for place in now if now[place] != self.slots[place]}
        if not plan.conflicts:
            assert all((place, self.slots[place]) in self.reversible[agent] for place in changed), (
                "not its change"
            )
            if action == "revert":
                place, old, new = turn[1]
                assert now == self.slots | ({place: old} if self.slots[place] == new else {})
        self.reversible[agent] |= {(place, now[place]) for place in changed}
        self.slots, self.sessions[agent] = now, plan.session
        if request.fork:
            del self.turns[agent][self.turns[agent].index(turn) :]


@pytest.mark.parametrize("seed", range(12))
def test_no_bytes_are_lost_and_no_one_elses_change_is_reversed(project, seed):
    model = Model(project, seed)
    for _ in range(70):
        agent, roll = model.chance.choice("ABC"), model.chance.random()
        if roll < 0.1:
            model.edit("person")
        elif roll < 0.45 or not model.turns[agent]:
            model.turn(agent)
        else:
            model.restore(agent, model.chance.choice(["undo", "undo", "redo", "revert", "restore"]))
    assert model.restores >= 8
    project.stored("fsck", "--strict")


@pytest.mark.parametrize("seed", range(4))
def test_undoing_every_turn_of_one_session_leaves_exactly_the_others_work(project, seed):
    model = Model(project, seed)
    owners = {place: model.chance.choice(["A", "B", "C", "person"]) for place in model.slots}
    for number in range(40):
        place = model.chance.choice(sorted(owners))
        model.slots[place] = f"value {number}"
        if owners[place] == "person":
            model.save()
            continue
        with project.turn(owners[place]) as checkpoint:
            model.save()
        model.turns[owners[place]].append(checkpoint)
    for _ in model.turns["A"]:
        project.undo("A")
    assert model.load() == {
        place: "original" if owners[place] == "A" else value for place, value in model.slots.items()
    }
    for _ in model.turns["A"]:
        project.redo("A")
    assert model.load() == model.slots


@pytest.mark.parametrize("seed", range(4))
def test_any_walk_of_undo_and_redo_lands_on_the_right_turn(project, seed):
    chance, past, future = random.Random(seed), ["start"], []
    project.write("f", "start")
    for number in range(90):
        if len(past) + len(future) < 4 or chance.random() < 0.03:
            with project.turn("A"):
                project.write("f", str(number))
            past, future = [*past, str(number)], []
        elif future and (len(past) == 1 or chance.random() < 0.5):
            project.redo()
            past.append(future.pop())
        else:
            project.undo()
            future.append(past.pop())
        assert project.read("f") == past[-1]
