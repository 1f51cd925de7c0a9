"""Undo, restore, revert and redo: each is run, checked against the record, and added to it."""

from gitless_rewind import ConflictError, NotFoundError, Restore

from . import laws
from .stage import FILES, SLOTS, text_of
from .truth import RESTORE, Act, Claim, Restoration, Session


class Rewinds:
    def __init__(self, work):
        self.work, self.stage = work, work.stage

    def go_back(self, agent, chance):
        """Gives whether a restore was made."""
        session = agent.session
        action = chance.choice(["undo", "undo", "undo", "restore", "restore", "revert"])
        points = [point for point in session.points if point.is_turn or action == "restore"]
        if not points:
            return False
        point = session.next_undo if action == "undo" else chance.choice(points)
        options = some_options(chance)
        if action != "revert" and chance.random() < 0.2:
            options["scope"] = "workspace"
        is_snapshot = point and not point.is_turn
        if action != "revert" and not is_snapshot and chance.random() < 0.2:
            options["fork"] = True
        is_by_hand = is_snapshot and point.session is session and chance.random() < 0.6
        if is_snapshot:
            options["scope"] = "workspace" if is_by_hand else chance.choice(["session", "workspace"])
        if agent is self.work.user and not is_by_hand:
            return False
        request = Restore(
            action=action,
            checkpoint=None if action == "undo" else self._checkpoint(point),
            session=None if is_by_hand else session.id,
            **options,
        )
        name = point and (point.message_id or f"s{point.time}")
        self.stage.tell(f"{session.id}: {action} {name} {options}" + " by hand" * bool(is_by_hand))
        return self._go_back(agent, request, point)

    def _go_back(self, agent, request, point):
        stage, session = self.stage, agent.session
        plan = self._run(request)
        if not plan:
            assert not point, "there is a turn to undo"
            return False
        point = self._target(session, request, point, plan)
        claim = Claim(session, point, request.action == "revert", stage.may_doubt)
        files = _chosen_files(request)
        if plan.scope == "session":
            laws.check_conflicts(stage, claim, plan, files)
        if plan.blocked:
            return False
        choices = {slot: claim.outcomes(stage.state, slot) for slot in SLOTS}
        owner = session if request.session else None
        act = Act(RESTORE, stage.tick(), owner, back_to=point.time)
        done = self._take_in(act, request, plan, choices, point.states)
        if plan.complete:
            laws.check_nothing_stays(stage, claim, files)
        if request.action != "revert":
            laws.check_left(stage, claim, plan, files)
        undone = point if request.action == "undo" else None
        restoration = Restoration(act, done, stage.state, session, session.next_undo, undone)
        if request.action != "revert" and not request.paths:
            session.next_undo = point.next_undo
        if request.fork:
            inherited = [other for other in session.points if other.time < point.time]
            agent.session = Session(plan.session, session, stage.tick(), inherited, point.next_undo)
        agent.session.redo.append(restoration)
        return True

    def redo(self, agent, options):
        stage, session = self.stage, agent.session
        stage.tell(f"{session.id}: redo {options}")
        request = Restore(action="redo", session=session.id, **options)
        plan = self._run(request)
        assert bool(plan) == bool(session.redo), "the redo stack is wrong"
        if not plan:
            return
        last = session.redo[-1]
        choices = {slot: _redone(last, slot, stage.state[slot]) for slot in SLOTS}
        for file in laws.conflicts_by_file(plan):
            has_moved_on = text_of(stage.state, file) != text_of(last.after, file)
            assert has_moved_on, f"a conflict in {file}, which is as the restore left it"
        if plan.blocked:
            return
        act = Act(RESTORE, stage.tick(), back_to=last.act.time)
        self._take_in(act, request, plan, choices, [last.before])
        self.work.forget_redone(last.act)
        # To a snapshot between a restore and its redo, the redo is a change that has no plain owner.
        for other in (last.session, session):
            other.points = [point for point in other.points if point.time < last.act.time]
        if not request.paths:
            session.redo.pop()
            agent.session = last.session
            agent.session.next_undo = last.next_undo

    def there_and_back(self, agent, chance):
        """Law 1."""
        sessions = [other.session for other in self.work.agents if not other.turn]
        before, count = laws.all_answers(self.stage, sessions), 0
        for _ in range(chance.choice([1, 1, 2])):
            count += self.go_back(agent, chance)
        for _ in range(count):
            self.redo(agent, {})
        after = laws.all_answers(self.stage, sessions) if count else before
        for name, answer in before.items():
            assert after.get(name) == answer, f"redo did not cancel, for {name}:\n{answer}\n{after.get(name)}"
        self.stage.counts["restore and redo"] += count

    def _run(self, request):
        """The plan, which may be blocked. None if there is nothing to undo or redo."""
        stage = self.stage
        try:
            plan = stage.ws.restore(request)
        except ConflictError as error:
            plan = error.plan
            assert all(stage.read(file) == text_of(stage.state, file) for file in FILES), "refused, but wrote"
        except NotFoundError as error:
            assert error.code in ("nothing-to-undo", "nothing-to-redo"), error
            return None
        clashes = [(row.path.decode(), row.reason) for row in plan.conflicts]
        stage.tell(f"    conflicts={clashes} blocked={plan.blocked} complete={plan.complete}")
        if not plan.blocked:
            stage.counts.update([request.action, f"scope {plan.scope}"])
            stage.counts.update(
                fork=request.fork, paths=bool(request.paths), force=request.force and bool(clashes)
            )
        return plan

    def _take_in(self, act, request, plan, choices, checkpoint_states):
        """Check each file against what it should have become, and record that. Gives the state before."""
        stage, conflicts, before = self.stage, laws.conflicts_by_file(plan), self.stage.state
        outcome = {}
        for file in FILES:
            if file not in _chosen_files(request) or (file in conflicts and not request.force):
                wanted, complaint = {slot: [before[slot]] for slot in SLOTS}, "a file was to be left alone"
            elif file in conflicts or plan.scope == "workspace":
                wanted = {slot: [state[slot] for state in checkpoint_states] for slot in SLOTS}
                complaint, act.is_sweeping = "not the checkpoint's version", True
            else:
                wanted, complaint = choices, "not exactly the session's work"
            outcome |= laws.outcome_among(stage, file, wanted, complaint)
        assert request.force or not (conflicts and plan.complete), "Done, but conflicts were skipped"
        written = [file for file in FILES if text_of(outcome, file) != text_of(before, file)]
        changed = {
            slot: layer
            for slot, layer in outcome.items()
            if slot.file in written and layer is not before[slot]
        }
        for file in [file for file in written if text_of(before, file)]:
            assert b"".join(stage.ws.read(plan.rescue, file)).decode() == text_of(before, file), (
                "bytes were lost"
            )
        stage.state = before | stage.bring_back(act, changed)
        self.work.note_checkpoint()
        self.work.commit_restored(before)
        return before

    def _target(self, session, request, point, plan):
        """With paths, or with force and no turn left, `undo` may go on with the turn that it took last."""
        last = session.redo[-1].undone_turn if session.redo else None
        goes_on = request.action == "undo" and (request.paths or (request.force and not point))
        for candidate in (point, last if goes_on else None):
            if candidate and plan.checkpoint == self._checkpoint(candidate):
                return candidate
        raise AssertionError(f"it went back to the wrong turn: {plan.label}")

    def _checkpoint(self, point):
        if not point.checkpoint:
            point.checkpoint = self.stage.ws.checkpoint(
                f"msg:{point.message_id}", session=point.session.id
            ).id
        return point.checkpoint


def some_options(chance):
    options = chance.choice([{}, {}, {"force": True}, {"skip_conflicts": True}, {"skip_conflicts": True}])
    if chance.random() < 0.15:
        options["paths"] = tuple(file.encode() for file in chance.sample(["app", "lib"], 1))
    return options


def _chosen_files(request):
    return [path.decode() for path in request.paths] or list(FILES)


def _redone(restoration, slot, layer):
    before, after = restoration.before[slot], restoration.after[slot]
    if before is after or layer.lines != after.lines:
        return [layer]
    # Someone else may have asked for the same lines since.
    return [before] if layer is after else [before, layer]
