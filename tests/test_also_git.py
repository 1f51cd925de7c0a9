"""`--also git` from end to end: files and repository together, with real git as the judge."""

import itertools

import git_days
import pytest
from git_days import interrupted, sh, view

from gitless_rewind import ConflictError, Restore, RewindError

GIT = ("git",)


@pytest.fixture
def repository(project):
    git_days.start(project)
    return project


def turn(project, *scripts, session="A", check=True, is_announced=True):
    """Each script is one tool. An unannounced one does not say what it runs."""
    with project.turn(session):
        for number, script in enumerate(scripts):
            call = {"tool": "Bash", "call": str(number)}
            project.ws.step(session, command=script if is_announced else "", environ=project.env, **call)
            sh(project, script, check=check)
            project.ws.step(session, after=True, **call)


def everything(project, *tops):
    return [view(project, project.root / top) for top in ("", *tops)], project.state()


@pytest.mark.parametrize("seed", range(40))
def test_a_turn_of_random_git_commands_is_undone_and_redone(repository, seed):
    for script in git_days.commands(f"earlier {seed}", seed % 5):
        sh(repository, script, check=False)
    before = everything(repository)
    turn(repository, *git_days.commands(f"turn {seed}", 3 + seed % 7), check=False, is_announced=seed % 2)
    after = everything(repository)
    for action, expected in ((repository.undo, before), (repository.redo, after), (repository.undo, before)):
        plan = action(also=GIT) if expected is before else action()
        assert everything(repository) == expected
        assert plan.complete
        git_days.assert_sound(repository)


@pytest.mark.parametrize("seed", range(1, 16))
def test_several_turns_go_back_and_forth_one_by_one(repository, seed):
    states = [everything(repository)]
    for number in range(3):
        turn(repository, *git_days.commands(f"{seed} {number}", 3), check=False)
        states.append(everything(repository))
    for expected in reversed(states[:-1]):
        repository.undo(also=GIT)
        assert everything(repository) == expected
    for expected in states[1:]:
        repository.redo()
        assert everything(repository) == expected
    repository.restore("1", also=GIT)
    assert everything(repository) == states[0]
    git_days.assert_sound(repository)


def test_the_offer_is_in_gits_words_and_can_be_taken_later(repository):
    before = everything(repository)
    turn(repository, "git reset -q --hard HEAD~1; git branch -D idea")
    refs = sh(repository, "git for-each-ref")
    said = repository.out("undo", "--yes")
    assert "deleted branch idea; moved main back 1 commit" in said
    assert ("Partly done" in said, sh(repository, "git for-each-ref")) == (True, refs)
    repository.cli("restore", "1", "--also", "git", "--yes")
    assert everything(repository) == before


def test_a_branch_that_someone_built_on_blocks_until_forced(repository):
    before = everything(repository)
    turn(repository, "git commit -qam agent")
    turn(repository, "git commit -q --allow-empty -m other", session="B")
    built_on = everything(repository)
    with pytest.raises(ConflictError) as caught:
        repository.undo("A", also=GIT)
    assert [conflict.path for conflict in caught.value.plan.conflicts] == [b".git/refs/heads/main"]
    assert everything(repository) == built_on
    repository.undo("A", also=GIT, force=True)
    assert everything(repository) == before
    repository.redo("A")
    assert everything(repository) == built_on


def test_a_preview_is_stale_once_git_has_changed(repository):
    turn(repository, "git branch one; git branch two")
    request = Restore(action="undo", also=GIT)
    preview = repository.ws.preview(request)
    sh(repository, "git branch -D two")
    with pytest.raises(RewindError) as caught:
        repository.ws.restore(request, plan=preview.plan)
    assert caught.value.code == "stale-plan"


def test_a_lock_of_gits_stops_the_whole_restore(repository, monkeypatch):
    monkeypatch.setattr("gitless_rewind._repository.writing._LOCK_PATIENCE_SECONDS", 0)
    before = everything(repository)
    turn(repository, "git reset -q --hard HEAD~1")
    after = everything(repository)
    sh(repository, "sleep 0.05; touch .git/refs/heads/main.lock")
    with pytest.raises(RewindError) as caught:
        repository.undo(also=GIT)
    assert (caught.value.code, everything(repository)) == ("git-locked", after)
    repository.remove(".git/refs/heads/main.lock")
    repository.undo(also=GIT)
    assert everything(repository) == before


@pytest.mark.parametrize(
    ("earlier", "script"),
    [
        ("true", "git clone -q . lib"),
        ("true", "git submodule -q add ./ lib"),
        ("git clone -q . lib; git -C lib commit -q --allow-empty -m unpushed", "rm -rf lib"),
        ("git worktree add -q lib idea; echo draft > lib/draft", "git worktree remove --force lib"),
        ("git submodule -q add ./ lib", "git submodule -q deinit -f lib; rm -rf .git/modules"),
        ("git submodule -q add ./ lib", "rm -rf .git"),
    ],
)
def test_repositories_inside_the_workspace_come_and_go_with_their_files(repository, earlier, script):
    sh(repository, earlier)
    before = everything(repository, "lib")
    turn(repository, script)
    after = repository.state()
    assert repository.undo(also=GIT).complete
    assert everything(repository, "lib") == before
    repository.redo()
    assert repository.state() == after
    repository.undo(also=GIT)
    assert everything(repository, "lib") == before


def test_the_first_repository_of_a_workspace_is_the_sessions_only_if_it_made_it(project):
    project.write("a.txt")
    turn(project, "git init -q; git add .; git commit -qm first")
    after = everything(project)
    assert [(change.path, change.action) for change in project.undo(also=GIT).changes] == [
        (b".git/", "delete")
    ]
    assert not (project.root / ".git").exists()
    project.redo()
    assert everything(project) == after


def test_a_new_worktree_stays_and_the_plan_says_how_to_remove_it(repository):
    before = everything(repository)
    turn(repository, "git worktree add -q lib idea")
    plan = repository.undo()
    assert (plan.complete, plan.offers, plan.unrestorable) == (False, (), ())
    sh(
        repository,
        next(note for note in plan.warnings if note.code == "git-worktree-stays").params["command"],
    )
    assert everything(repository) == before


def test_a_deleted_workspace_comes_back_with_its_repository(repository):
    before = everything(repository)
    with repository.turn("A"):
        repository.remove("")
    repository.undo("A", also=GIT, scope="workspace")
    assert everything(repository) == before


def test_a_linked_worktree_is_put_back_and_the_main_one_left_alone(repository):
    sh(repository, "git worktree add -q ../linked idea")
    repository.root = repository.tmp / "linked"
    for _ in range(2):
        before = sh(repository, "git rev-parse HEAD; git status --porcelain")
        turn(
            repository,
            "echo x > a.txt; git commit -qam agent; git -C ../project commit -q --allow-empty -m user",
        )
        main = sh(repository, "git rev-parse main")
        repository.undo(also=GIT)
        assert (
            sh(repository, "git rev-parse HEAD; git status --porcelain; git rev-parse main") == before + main
        )


SWEPT = {
    "reset": "git reset -q --hard HEAD~1; git branch -D idea; git stash drop",
    "deleted": "rm -rf .git a.txt",
    "made": "git init -q lib; echo new > lib/file",
}


@pytest.mark.full
@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("name", SWEPT)
def test_a_fault_at_any_point_leaves_files_and_git_both_done_or_both_not(repository, name, fault):
    before = everything(repository, "lib")
    turn(repository, SWEPT[name])
    after = everything(repository, "lib")
    with repository.saved() as put_back:
        for point in itertools.count(1):
            put_back()
            is_done = interrupted(point, fault, lambda: repository.undo(also=GIT))
            repository.snap()
            if everything(repository, "lib") == after:
                assert not is_done
                repository.undo(also=GIT)
            assert everything(repository, "lib") == before, point
            git_days.assert_sound(repository)
            repository.redo()
            assert everything(repository, "lib") == after, point
            if is_done:
                break
    assert point > 40


def test_a_replacement_that_was_undone_is_not_told_again(repository):
    turn(repository, "git branch earlier")
    turn(repository, "rm -rf .git; git init -q; git add .; git commit -qm fresh")
    assert "replaced the repository" in repository.out("undo", "--also", "git", "--yes")
    assert "the session created branch earlier." in repository.out("undo", "--dry-run")
