"""The product's answers, held against the record. The laws are those of docs/sessions.md."""

from itertools import product

from gitless_rewind import NotFoundError, Restore

from .stage import FILES, SLOTS, rows, slots_of, text_of
from .truth import POP, RESTORE, STASH, WRITE


def conflicts_by_file(plan):
    return {conflict.path.decode(): conflict for conflict in plan.conflicts}


def outcome_among(stage, file, choices, complaint):
    """The layers that the file now shows, given what each of its slots may show."""
    text = stage.read(file)
    for layers in product(*(choices[slot] for slot in slots_of(file))):
        state = dict(zip(slots_of(file), layers, strict=True))
        if text_of(state, file) == text:
            return state
    wanted = {slot.number: [layer.lines for layer in choices[slot]] for slot in slots_of(file)}
    raise AssertionError(f"{complaint}: {file} should hold {wanted}, but holds {text!r}")


def check_nothing_stays(stage, claim, files):
    """For a plan that says it is complete."""
    for slot in SLOTS:
        if slot.file in files:
            assert not claim.covers(stage.state[slot].writer), f"Done, but the session's work stays: {slot}"


def check_conflicts(stage, claim, plan, files):
    """Laws 3 and 4: each conflict has a cause, and names the right people and lines."""
    conflicts = conflicts_by_file(plan)
    for file in files:
        conflict = conflicts.get(file)
        acts = [
            act for slot in slots_of(file) for act in stage.state[slot].acts_since(_earliest(stage, claim))
        ]
        if any(map(stage.may_doubt, acts)):
            stage.counts["uncertain conflict"] += bool(conflict and conflict.reason == "uncertain")
            continue
        assert not conflict or conflict.reason != "uncertain", f"doubt with no cause: {conflict}"
        if conflict:
            _check_names_all_it_would_take(stage, claim, file, conflict)
        if any(_is_tangled(stage.state[slot], claim) for slot in slots_of(file)):
            continue
        blockers = {slot: found for slot in slots_of(file) if (found := claim.blocker(stage.state[slot]))}
        assert blockers or not conflict, f"a conflict with no cause: {conflict}"
        assert conflict or not blockers, f"no conflict, though someone wrote over the session's lines: {file}"
        if conflict:
            _check_names_the_writers(stage, claim, blockers, conflict)


def _earliest(stage, claim):
    """A turn whose first event went astray is measured from the checkpoint before it."""
    return min([claim.point.time, *(shadow.start for shadow in stage.shadows if shadow.covers(claim.point))])


def _is_tangled(layer, claim):
    """Whether claimed work was moved about wholesale. Then a conflict is allowed, and so is the right result."""
    acts = list(layer.acts_since(claim.point.time))
    is_moved = any(act.kind in (STASH, POP) or act.is_sweeping for act in acts)
    has_own_restore = any(act.kind == RESTORE and claim.covers(act) for act in acts)
    return has_own_restore or (is_moved and any(map(claim.covers, acts)))


def _name(act):
    return act.session.id if act.session else "user"


def _named(sessions, has_user):
    return {*sessions, *["user"] * has_user}


def _check_names_all_it_would_take(stage, claim, file, conflict):
    named = _named(conflict.by + conflict.also_by, conflict.by_user or conflict.also_by_user)
    for slot in slots_of(file):
        layer = stage.state[slot]
        writer = layer.writer
        if layer.lines and writer.time > claim.point.time and not claim.covers(writer):
            assert _name(writer) in named, f"force would take {layer.lines}, unannounced: {conflict}"


def _check_names_the_writers(stage, claim, blockers, conflict):
    writers = {
        _name(act)
        for slot in blockers
        for act in stage.state[slot].acts_since(claim.point.time)
        if act.kind == WRITE and not claim.covers(act)
    }
    named = _named(conflict.by, conflict.by_user)
    assert named and named <= writers, f"the conflict is with {writers}: {conflict}"
    stage.counts["named conflict"] += 1
    if conflict.reason != "overlap":
        return
    lines = rows(stage.state, conflict.path.decode())
    listed = {slot for first, last in conflict.lines for _, slot in lines[first - 1 : last]}
    if all(stage.state[slot].lines for slot in blockers):
        assert listed and listed <= blockers.keys(), f"the conflict is in {list(blockers)}: {conflict}"
    for slot in listed & blockers.keys():
        writer = stage.state[slot].writer
        assert claim.covers(writer) or _name(writer) in named, f"{_name(writer)} is not named: {conflict}"


def check_left(stage, claim, plan, files):
    """A file that is not as the checkpoint had it is accounted for."""
    listed = {row.path.decode() for row in (*plan.left, *plan.conflicts)}
    for file in files:
        is_back = any(text_of(state, file) == text_of(stage.state, file) for state in claim.point.states)
        assert is_back or {file, file.split("/")[0]} & listed, (
            f"{file} differs from the checkpoint, and the plan does not say so"
        )


def check_blame(stage, file):
    """Laws 2, 3 and 5: blame names each line's true writer, and is in doubt only with cause."""
    lines = rows(stage.state, file)
    for (_, slot), found in zip(lines, stage.ws.blame(file) if lines else (), strict=True):
        writer = stage.state[slot].writer if slot else None
        if not writer or not writer.time:
            expected = ("before", None, None)
        elif writer.session:
            expected = ("agent", writer.session.id, writer.turn.message_id)
        else:
            expected = ("no-agent", None, None)
        if found.origin != "uncertain" or not writer or not stage.may_doubt(writer):
            assert (found.origin, found.session, found.prompt) == expected, f"blame of {file}: {found}"


def check_search(stage, file):
    """Law 5: a search for a path finds the turns that changed it."""
    found = {row.message_id for row in stage.ws.timeline(project=True, search=file).records if row.turn}
    acts = [act for slot in SLOTS if file in slot.file for act in stage.state[slot].acts_since(0)]
    if any(map(stage.may_doubt, acts)):
        return
    possible = {act.turn.message_id for act in acts if act.turn}
    assert found <= possible, f"search for {file} finds {found - possible}"
    if all(act.kind in (WRITE, RESTORE) for act in acts):
        visible = [stage.state[slot] for slot in slots_of(file) if stage.state[slot].lines]
        certain = {layer.writer.turn.message_id for layer in visible if layer.writer.turn}
        assert certain <= found, f"search for {file} misses {certain - found}"


def all_answers(stage, sessions):
    """What law 1 says a restore and its redo leave as it was: every session's plan, and every line's owner."""
    answers = {file: stage.ws.blame(file) for file in FILES if stage.read(file)}
    for session in sessions:
        try:
            plan = stage.ws.preview(Restore(action="undo", session=session.id))
        except NotFoundError:
            continue
        answers[session.id] = (plan.checkpoint, plan.changes, plan.conflicts, plan.left, plan.complete)
    return answers
