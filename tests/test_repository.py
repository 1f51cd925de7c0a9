"""The keeper of the user's repositories on its own, with real git as the judge."""

import contextlib
import itertools
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import git_days
import pytest
from git_days import interrupted
from support import wait_for

from gitless_rewind import RewindError, Settings
from gitless_rewind._repository.keeper import RepositoryKeeper, Span
from gitless_rewind._repository.log import Log

PLENTY = 2**30
BALLAST = 1_500_000
PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"


class Bench:
    """Plays the part of the recorder and of the restore."""

    def __init__(self, project):
        self.project = project
        self.root = project.root
        self.folder = project.tmp / "kept"
        self.spans = []
        self.budget = PLENTY
        self.is_purged = None
        self.count = 0

    @property
    def keeper(self):
        """A new one each time, as each hook has."""
        keeper = RepositoryKeeper(self.folder, os.fsencode(self.root), Settings.load(self.project.env))
        keeper.is_purged = self.is_purged
        return keeper

    def sh(self, script, **options):
        return git_days.sh(self.project, script, **{"cwd": self.root} | options)

    def view(self, top=""):
        return git_days.view(self.project, self.root / top, with_files=False)

    def tops(self):
        # `os.walk` passes over a folder that a running git has just removed, where `rglob` fails.
        walk = os.walk(self.root)
        found = [
            Path(top).relative_to(self.root) for top, folders, files in walk if ".git" in folders + files
        ]
        return [b"" if not top.parts else os.fsencode(top) for top in found if "ignored" not in top.parts]

    def record(self, *, own=False, certain=True, key=None, deadline=None):
        self.count += 1
        key = key or f"c{self.count}"
        self.spans.append(Span(key, own, certain))
        return self.keeper.record(key, self.tops(), self.budget, deadline)

    def agent(self, *scripts, check=True):
        self.record()
        for script in scripts:
            self.sh(script, check=check)
            self.record(own=True)

    def user(self, script):
        self.sh(script)
        self.record()

    def plan(self, **options):
        return self.keeper.plan([*self.spans, Span("", False)], **options)

    def carry_out(self, plan):
        self.rescue = f"r{self.count}"
        if plan:
            assert plan.conflicts == ()
            self.record(key=self.rescue)
            self.keeper.prepare(self.rescue, plan)
            self.keeper.apply(self.rescue)
            self.record(key=self.rescue + "+")
            self.keeper.finish(self.rescue)
        return plan

    def undo(self, **options):
        return self.carry_out(self.plan(**options))

    def redo(self):
        return self.carry_out(self.keeper.plan([Span(self.rescue + "+", True)]))

    def assert_sound(self, top=""):
        git_days.assert_sound(self.project, self.root / top)

    def round_trip(self, *scripts, tops=("",), check=True):
        """Gives the plan of the undo."""
        before = [self.view(top) for top in tops]
        self.agent(*scripts, check=check)
        after = [self.view(top) for top in tops]
        plans = []
        for action, expected in ((self.undo, before), (self.redo, after), (self.undo, before)):
            plans.append(action())
            for top, view in zip(tops, expected, strict=True):
                assert self.view(top) == view
            assert plans[-1] is None or plans[-1].unrestorable == ()
            for top in tops:
                self.assert_sound(top)
        assert self.plan() is None
        return plans[0]


@pytest.fixture
def bench(project):
    git_days.start(project)
    return Bench(project)


@pytest.fixture
def no_links(monkeypatch):
    """As when the ledger is on another disk."""
    monkeypatch.setattr("gitless_rewind._repository.packs.link_file", lambda *_: False)


def add_remote(bench, *, ballast=False):
    if ballast:
        bench.sh(f"head -c {BALLAST} /dev/urandom > ballast; git add ballast; git commit -qm ballast ballast")
    bench.sh("git init -q --bare ../up; git remote add origin ../up; git push -q origin main; git gc -q")


def codes(notes):
    return {os.fsdecode(path): reason.code for path, reason in notes}


def files_of(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_ino) for path in [folder, *folder.rglob("*")]}


def copied_contents(bench):
    """Of all objects in the keeper's folder, as git reads them."""
    folders = ":".join(str(pack.parent) for pack in bench.folder.glob("objects/*/*/pack"))
    script = (
        f"GIT_ALTERNATE_OBJECT_DIRECTORIES={folders} git -C ../empty cat-file --batch-all-objects --batch"
    )
    return os.fsencode(bench.sh(f"git init -q --bare ../empty; {script}"))


@contextlib.contextmanager
def saved(bench):
    spans = list(bench.spans)
    for folder in (bench.root, bench.folder):
        shutil.copytree(folder, f"{folder}-saved")

    def put_back():
        bench.spans = list(spans)
        for folder in (bench.root, bench.folder):
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}-saved", folder)

    yield put_back


@pytest.mark.parametrize("seed", range(60))
def test_random_git_commands_are_undone_and_redone(bench, seed):
    for script in git_days.commands(f"user {seed}", seed % 5):
        bench.sh(script, check=False)
    bench.round_trip(*git_days.commands(seed, 1 + (seed + 5) % 9), check=False)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.usefixtures("no_links")
def test_the_same_where_packs_cannot_be_linked_and_only_local_work_fits(bench, seed):
    add_remote(bench, ballast=True)
    bench.budget = BALLAST // 2
    scripts = [script for script in git_days.commands(f"tight {seed}", 8) if "rm -rf .git" not in script]
    scripts = [script.replace("--apply", "") for script in scripts]  # its patch of the ballast is too large
    bench.round_trip(*scripts, PRUNE, check=False)
    assert bench.keeper.disk_bytes() < bench.budget


@pytest.mark.parametrize(
    ("script", "description"),
    [
        ("git branch -qf idea main~1; git tag -d v1", "moved idea back 1 commit; deleted tag v1"),
        ("git reset -q --soft HEAD~1; git branch -D idea", "deleted branch idea; moved main back 1 commit"),
        ("git commit -qm one; git commit -qm two --allow-empty", "added 2 commits to main"),
        ("git commit -q --amend -m other", "replaced 1 commit on main with 1"),
        ("git checkout -qb new", "created branch new; switched from main to new"),
        ("git checkout -q --detach", "detached HEAD from main"),
        ("git stash -q", "made 1 stash; changed 1 path in the index"),
        ("git stash drop", "dropped 1 stash"),
        ("git reset -q --hard; ! git merge idea", "started a merge; changed 2 paths in the index"),
        ("git remote add up ../nowhere", "changed config"),
        ("echo true > .git/hooks/pre-push", "added hooks/pre-push"),
        ("git pack-refs --all; git branch -m idea idea/one", "deleted branch idea; created branch idea/one"),
        ("git worktree add -q --detach inner", "added worktree inner"),
        ("echo rubbish > .git/index", None),
        ("rm -rf .git", "deleted the repository"),
        ("rm -rf .git/objects", None),
        ("rm -rf .git; git init -q; git add .; git commit -qm anew", "replaced the repository"),
    ],
)
def test_a_change_is_told_in_gits_words_and_taken_back(bench, script, description):
    if description:
        assert bench.round_trip(script).description == description
        return
    before = bench.view()  # git cannot say what it is like afterwards
    bench.agent(script)
    bench.undo()
    assert bench.view() == before
    bench.assert_sound()


@pytest.mark.parametrize(
    "script",
    [
        "GIT_OPTIONAL_LOCKS=1 git status; touch a.txt; git update-index -q --refresh || true",
        "git gc -q; git update-index --index-version 4",
        "git checkout -qb brief; git checkout -q main; git branch -D brief",
        "git update-ref refs/remotes/origin/main HEAD",
    ],
)
def test_what_changes_nothing_that_a_user_sees_is_no_offer(bench, script):
    bench.agent(*script.split("; "))
    assert bench.plan() is None


@pytest.mark.parametrize(
    "setting",
    ["index.version 4", "core.splitIndex true", "core.untrackedCache true", "core.sharedRepository group"],
)
def test_other_forms_of_the_index(bench, setting):
    bench.sh(f"git config {setting}; rm .git/index; git reset -q; git update-index --skip-worktree a.txt")
    bench.round_trip("git add b.txt; git update-index --no-skip-worktree a.txt", "git rm -qrf --cached src")


@pytest.mark.parametrize("victims", ["objects/*", "objects/pack/*", "objects/??"])
def test_deleted_objects_come_back(bench, victims):
    bench.sh("git gc -q; git commit -qm loose")
    bench.agent(f"rm -rf .git/{victims}")
    bench.keeper.collect({span.key for span in bench.spans}, 0, PLENTY)
    plan = bench.undo()
    assert (plan.description, plan.unrestorable) == ("deleted objects that HEAD needs", ())
    bench.assert_sound()
    assert bench.plan() is None


@pytest.mark.parametrize("options", ["--depth 1", "--filter=blob:none", "--reference ."])
def test_clones_that_lack_objects_of_their_own(bench, options):
    bench.sh(f"git config uploadpack.allowFilter true; git clone -q {options} file://$PWD lib")
    bench.sh("cd lib; echo local > a.txt; git commit -qam local")
    scripts = ["cd lib; git reset -q --hard HEAD~1", f"cd lib; {PRUNE}", "rm -rf lib/.git"]
    for count in (2, 3):
        bench.spans.clear()
        bench.round_trip(*scripts[:count], tops=["lib"])


@pytest.mark.full
def test_recording_while_git_is_busy_loses_nothing(bench):
    bench.record()
    before = bench.view()
    script = f"for n in $(seq 25); do echo $n > a.txt; git commit -qam $n; git branch -f x; {PRUNE}; done"
    with ThreadPoolExecutor() as pool:
        busy = pool.submit(bench.sh, script)
        while not busy.done():
            bench.record(own=True)
        busy.result()
    bench.agent("rm -rf .git")
    assert bench.undo().unrestorable == ()
    assert bench.view() == before
    bench.assert_sound()


def test_a_sparse_index(bench):
    bench.sh("git commit -qam all; git sparse-checkout set --sparse-index other")
    bench.round_trip("git reset -q --hard HEAD~1", "git sparse-checkout reapply --no-sparse-index")


def test_sha256(project):
    git_days.start(project, "--object-format=sha256")
    Bench(project).round_trip("git commit -qam one; git stash drop", PRUNE, "rm -rf .git")


@pytest.mark.parametrize("stop", ["git merge idea", "git rebase idea", "git rebase --apply idea"])
def test_a_stopped_operation_can_be_finished_after_it_came_back(bench, stop):
    bench.sh(f"git commit -qam all; ! {stop}")
    name = stop.split()[1]
    bench.round_trip(f"git {name} --abort", PRUNE)
    bench.sh(f"git checkout -q -- b.txt src; echo both > a.txt; git add a.txt; git {name} --continue")
    assert bench.sh("git merge-base --is-ancestor idea main; git branch --show-current") == "main\n"


def test_the_reflog_tells_of_a_restore(bench):
    old = bench.sh("git rev-parse HEAD")
    bench.agent("git commit -qm agent")
    new = bench.sh("git rev-parse HEAD")
    bench.undo()
    for ref in ("main", "HEAD"):
        assert bench.sh(f"git rev-parse {ref}@{{0}} {ref}@{{1}}") == old + new
        assert bench.sh(f"git reflog -1 --format='%gn %gs' {ref}") == f"test rewind: restore {bench.rescue}\n"


def test_the_present_counts_as_the_sessions_if_its_tool_is_still_running(bench):
    bench.record()
    before = bench.view()
    bench.sh("git commit -qam agent")
    assert bench.plan() is None
    bench.carry_out(bench.keeper.plan([Span("", True)]))
    assert bench.view() == before


# Other people


def test_a_branch_that_has_moved_on_is_a_conflict(bench):
    before = bench.view()
    bench.agent("git commit -qam agent; git branch extra")
    bench.user("git commit -q --allow-empty -m mine")
    mine = bench.sh("git rev-parse main; git ls-files --stage")
    assert codes(bench.plan().conflicts) == {".git/refs/heads/main": "git-moved-on"}
    assert codes(bench.undo(skip_conflicts=True).skipped) == {".git/refs/heads/main": "git-moved-on"}
    assert bench.sh("git rev-parse main; git ls-files --stage; git branch --list extra") == mine
    bench.undo(force=True)
    assert bench.view() == before
    bench.redo()
    assert bench.sh("git rev-parse main; git ls-files --stage") == mine


def test_what_others_did_beside_the_session_stays(bench):
    bench.agent("git stash drop; git stash push -qm agent; echo n > new; git add new; git branch agent")
    bench.user(
        "git branch mine; echo m > b.txt; git stash push -qm mine b.txt; echo m > a.txt; git add a.txt"
    )
    assert bench.undo().warnings == ()
    assert bench.sh("git branch --format='%(refname:short)'").split() == ["idea", "main", "mine"]
    assert bench.sh("git diff --cached --name-only").split() == ["a.txt", "src/c.txt"]
    assert [line.split()[-1] for line in bench.sh("git stash list").splitlines()] == ["mine", "second"]
    bench.assert_sound()


@pytest.mark.parametrize(
    ("agent", "user", "conflicts"),
    [
        ("git add b.txt", "echo m > b.txt; git add b.txt", {".git/index": "git-index-changed"}),
        ("git branch new", "git checkout -q new", {".git/refs/heads/new": "git-checked-out"}),
        ("git checkout -qb new", "git branch -D main", {".git/HEAD": "git-branch-unavailable"}),
        (
            "git checkout -q --detach",
            "git worktree add -q ../w main",
            {".git/HEAD": "git-branch-unavailable"},
        ),
        (
            "git branch -f idea main",
            "git worktree add -q ../w idea",
            {".git/refs/heads/idea": "git-checked-out"},
        ),
        ("git init -q lib", "git -C lib commit -q --allow-empty -m mine", {"lib/.git": "git-used-since"}),
        (
            "git worktree add -q --detach w",
            "cd w; echo m > mine; git add mine",
            {".git/worktrees/w/HEAD": "git-moved-on"},
        ),
    ],
)
def test_a_conflict_that_is_skipped_changes_nothing(bench, agent, user, conflicts):
    bench.agent(agent)
    bench.user(user)
    before = bench.project.state(bench.root / ".git"), sorted(bench.tops())
    assert conflicts.items() <= codes(bench.plan().conflicts).items()
    bench.undo(skip_conflicts=True)
    assert (bench.project.state(bench.root / ".git"), sorted(bench.tops())) == before


@pytest.mark.parametrize(
    ("agent", "user", "reasons"),
    [
        ("git branch -D idea", "git branch idea/one", {".git/refs/heads/idea": "git-name-taken"}),
        ("git branch -D idea", "rm -rf .git", {".git": "git-gone"}),
        ("git worktree add -q ../w", "true", {".git/worktrees/w": "git-worktree-stays"}),
        ("rm -rf .git; git init -q --object-format=sha256", "true", {".git": "git-other-format"}),
    ],
)
def test_what_cannot_be_taken_back_is_named(bench, agent, user, reasons):
    bench.agent(agent)
    bench.user(user)
    plan = bench.plan(force=True)
    assert (codes(plan.unrestorable), plan.changes) == (reasons, ())


def test_a_file_of_git_that_is_too_large_to_record_is_named(bench):
    add_remote(bench, ballast=True)
    bench.sh("cp ballast .git/hooks/pre-push; git commit -qam all; ! git rebase --apply idea")
    bench.agent("git rebase --abort; rm .git/hooks/pre-push")
    assert codes(bench.plan().unrestorable) == dict.fromkeys([".git", ".git/hooks/pre-push"], "git-too-large")


def test_a_change_of_uncertain_owner_needs_force(bench):
    bench.record()
    bench.sh("git branch new")
    bench.record(own=True, certain=False)
    assert codes(bench.plan().conflicts) == {".git/refs/heads/new": "git-uncertain"}
    bench.undo(force=True)
    assert bench.sh("git branch --list new") == ""


def test_a_pushed_commit_warns_and_its_tracking_ref_stays(bench):
    add_remote(bench)
    bench.agent("git commit -qm pushed; git push -q origin main; git commit -qam local")
    tracking = bench.sh("git rev-parse origin/main")
    (warning,) = bench.undo().warnings
    assert (warning.code, warning.params["count"]) == ("git-pushed", 1)
    assert bench.sh("git rev-parse origin/main") == tracking


def test_being_on_another_branch_warns_and_leaves_its_index(bench):
    bench.agent("git commit -qam agent")
    bench.user("git checkout -qb mine")
    assert [warning.code for warning in bench.undo().warnings] == ["git-other-branch"]
    assert bench.sh("git status --porcelain; git log -1 --format=%s main") == "second\n"
    assert [bench.keeper.branch_before(b"", keys) for keys in ({"c3"}, ())] == ["main", "mine"]


# Several repositories


def test_a_nested_repository_and_a_submodule(bench):
    bench.sh(
        """git init -q ../origin; git -C ../origin commit -q --allow-empty -m one
        git submodule -q add ../origin module; git clone -q ../origin nested"""
    )
    tops = ("", "module", "nested")
    script = "for top in module nested; do git -C $top commit -q --allow-empty -m two; done"
    assert (
        bench.round_trip(script, tops=tops).description
        == "added 1 commit to main in module; added 1 commit to main in nested"
    )
    before = [bench.view(top) for top in tops]
    bench.agent("rm -rf .git nested module")
    bench.undo()
    assert [bench.view(top) for top in tops] == before


def test_a_repository_that_the_session_made_goes_and_can_come_back(bench):
    plan = bench.round_trip("git clone -q . lib; git -C lib commit -q --allow-empty -m new", tops=["lib"])
    assert plan.description == "created the repository in lib"


def test_a_repository_that_only_came_into_view_is_not_the_sessions(bench):
    bench.sh("git init -q ignored; touch -d '1 hour ago' ignored/.git/description")
    bench.agent("mv ignored seen")
    assert bench.plan() is None


@pytest.mark.parametrize("place", ["inner", "ignored/inner"])
def test_a_removed_worktree_comes_back_with_its_index(bench, place):
    bench.sh(f"git worktree add -q {place} idea; cd {place}; echo draft > draft; git add draft")
    plan = bench.round_trip(
        f"git worktree remove --force {place}; git branch -D idea", PRUNE, tops=["", place]
    )
    assert plan.description.startswith("removed worktree inner; deleted branch idea")


@pytest.mark.parametrize("root", ["project/src", "linked"])
def test_a_workspace_whose_repository_is_elsewhere(bench, root):
    bench.sh("git worktree add -q ../linked idea; git worktree add -q ../third")
    bench.root = bench.project.tmp / root
    look = "git rev-parse HEAD; git ls-files --stage"
    before = bench.sh(look)
    bench.agent(
        "git commit -qa --allow-empty -m agent; cd $HOME/../third; git commit -q --allow-empty -m other"
    )
    bench.undo()
    assert bench.sh(f"{look}; git log -1 --format=%s third") == before + "other\n"
    bench.agent(f"rm -rf {bench.project.root}/.git")
    assert [*codes(bench.plan().unrestorable).values()] == ["git-outside"]


def test_a_repository_that_ignores_the_workspace_is_left_alone(bench):
    bench.sh("mkdir apart; echo apart > .gitignore")
    bench.root /= "apart"
    bench.agent("git commit -qm agent")
    assert bench.plan() is None
    assert not (bench.folder / "objects").exists()


def test_a_moved_project_is_the_same_repository(bench):
    before = bench.view()
    bench.agent("git commit -qm agent")
    bench.sh("cp -a project moved; rm -rf project; mv moved project", cwd=bench.project.tmp)
    bench.record(own=True)
    assert bench.undo().description == "added 1 commit to main"
    assert bench.view() == before


def test_a_reftable_gets_the_commands_to_run(project):
    if "ref-format" not in git_days.sh(project, "git init -h", check=False):
        pytest.skip("this git has no reftable")
    git_days.start(project, "--ref-format=reftable")
    bench = Bench(project)
    before = bench.view()
    bench.agent("git commit -qam agent; git checkout -qb new; git branch -D idea; git stash drop", PRUNE)
    for _, reason in bench.undo().unrestorable:
        bench.sh(reason.params["command"])
    assert [line for line in bench.view() if "WIP" not in line and "stash store" not in line] == [
        line for line in before if "WIP" not in line
    ]
    refs = bench.sh("git for-each-ref; git status --porcelain -b")
    bench.spans.clear()
    bench.agent("rm -rf .git")
    bench.undo()
    assert bench.sh("git for-each-ref; git status --porcelain -b") == refs


# Recording


def test_recording_and_planning_change_nothing_in_the_repository(bench):
    bench.sh("git gc -q; git commit -qm loose")
    before = files_of(bench.root)
    bench.record()
    bench.keeper.hold(b"")
    bench.keeper.release()
    bench.keeper.collect(set(), 0, PLENTY)
    bench.keeper.plan([Span("", True)])
    assert files_of(bench.root) == before


def test_a_quiet_checkpoint_and_a_plan_write_nothing(bench):
    bench.agent("git commit -qm agent")
    time.sleep(0.05)  # until the stamps can be trusted
    bench.record()
    before = files_of(bench.folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gitless_rewind._repository.recording.record", None)
        assert bench.record() is False
    assert bench.plan().changes
    assert files_of(bench.folder) == before


@pytest.mark.parametrize(("first_is_own", "conflict"), [(True, set()), (False, {"git-uncertain"})])
def test_a_commit_that_is_half_done_is_recorded_later_and_whole(bench, first_is_own, conflict):
    hook = "[ $1 != committed ] || { touch ../midway; while [ ! -e ../go ]; do sleep 0.02; done; }"
    bench.project.write(".git/hooks/reference-transaction", f"#!/bin/sh\n{hook}\n", 0o755)
    before = bench.view()
    time.sleep(0.05)
    bench.record()
    with ThreadPoolExecutor() as pool:
        pool.submit(bench.sh, "git commit -qam agent")
        try:
            wait_for((bench.project.tmp / "midway").exists)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr("gitless_rewind._repository.looking._IDLE_LOCK_NS", 10**15)
                bench.record(own=first_is_own)
                assert len(Log(str(bench.folder)).entries()) == 1
                assert first_is_own is False or codes(bench.plan().unrestorable) == {".git": "git-at-work"}
        finally:
            (bench.project.tmp / "go").touch()
    bench.record(own=True)
    assert set(codes(bench.plan().conflicts).values()) == conflict
    bench.undo(force=True)
    assert bench.view() == before


# Cost


def test_packs_are_shared_and_not_kept_twice_after_gc(bench):
    add_remote(bench, ballast=True)
    bench.record()
    for _ in range(3):
        bench.agent("git commit -q --allow-empty -m more", "git gc -q")
        assert bench.keeper.disk_bytes() < BALLAST // 10
    assert bench.keeper.notices() == []
    bench.spans.clear()
    bench.round_trip("rm -rf .git")


@pytest.mark.usefixtures("no_links")
def test_copied_packs_are_copied_once_and_replaced_after_gc(bench):
    add_remote(bench, ballast=True)
    bench.budget = BALLAST * 3 // 2
    bench.record()
    copied = files_of(next(bench.folder.glob("objects/*/mirror")))
    bench.agent("git commit -qm more")
    assert files_of(next(bench.folder.glob("objects/*/mirror"))) == copied
    bench.agent("git branch -D idea", PRUNE)
    assert BALLAST < bench.keeper.disk_bytes() < bench.budget
    bench.undo()
    assert bench.sh("git show idea:a.txt") == "idea\n"


@pytest.mark.usefixtures("no_links")
@pytest.mark.parametrize("budget", [PLENTY, BALLAST // 2])
def test_copying_that_runs_out_of_time_goes_on_later(bench, budget, monkeypatch):
    add_remote(bench, ballast=True)
    bench.sh("git commit -qam local; git branch -f idea; git reset -q HEAD~1")
    bench.sh("git branch old $(git commit-tree -p v1~1 -m old v1^{tree})")
    bench.budget = budget
    monkeypatch.setattr("gitless_rewind._repository.history._FEWEST_STEPS", 1)
    monkeypatch.setattr("gitless_rewind._repository.copier._FEWEST_BYTES", 20)
    assert bench.record(deadline=0) is True
    assert [notice.code for notice in bench.keeper.notices()] == ["git-copying"]
    assert not all(bench.keeper.catch_up(budget, 0) for _ in range(100))
    bench.round_trip(f"git branch -D idea old; {PRUNE}")


@pytest.mark.usefixtures("no_links")
def test_past_the_budget_local_work_comes_back_and_the_rest_is_named(bench):
    add_remote(bench, ballast=True)
    bench.sh("git commit -qam local; git gc -q")
    bench.budget = BALLAST // 2
    refs = bench.sh("git show-ref --heads --tags")
    bench.record()
    assert [notice.code for notice in bench.keeper.notices()] == ["git-only-local-kept"]
    bench.agent("rm -rf .git")
    (path, reason), *_ = bench.undo().unrestorable
    assert (path, reason.code) == (b".git/objects", "git-partly-copied")
    assert bench.sh("git show main:b.txt") == "unstaged\n"
    bench.sh(reason.params["command"])
    assert bench.sh("git show-ref --heads --tags") == refs
    bench.assert_sound()


@pytest.mark.usefixtures("no_links")
def test_with_no_room_a_pruned_commit_is_named(bench):
    bench.budget = 1
    bench.sh("git checkout -qf idea")
    bench.agent("git checkout -qb new main; git branch -D idea", PRUNE)
    assert [notice.code for notice in bench.keeper.notices()] == ["git-over-budget"]
    lost = codes(bench.undo().unrestorable)
    assert (lost[".git/refs/heads/idea"], lost[".git/HEAD"]) == ("git-object-lost", "git-branch-unavailable")
    assert bench.sh("git status --porcelain -b") == "## new\n"
    bench.assert_sound()


@pytest.mark.usefixtures("no_links")
def test_a_held_repository_comes_back_past_the_budget_and_costs_nothing_if_it_survives(bench):
    add_remote(bench, ballast=True)
    bench.project.write(".git/lfs/objects/ab/cd/abcd", "large")
    bench.budget = BALLAST // 2
    look = "git reflog; git for-each-ref; cat .git/lfs/objects/ab/cd/abcd"
    before = bench.sh(look)
    bench.record()
    bench.keeper.hold(b"")
    bench.keeper.release()
    assert bench.keeper.disk_bytes() < bench.budget
    bench.keeper.hold(b"")
    bench.sh("rm -rf .git")
    bench.keeper.release()
    bench.record(own=True)
    bench.keeper.collect({span.key for span in bench.spans}, 0, bench.budget)
    assert bench.undo().unrestorable == ()
    assert bench.sh(look) == before
    bench.assert_sound()


def test_large_files_of_a_repository_that_was_not_held_are_named(bench):
    bench.project.write(".git/lfs/objects/ab/cd/abcd", "large")
    bench.agent("rm -rf .git")
    assert codes(bench.plan().unrestorable) == {".git/lfs": "git-large-files-lost"}


def test_a_rewritten_history_comes_back_as_whole_packs(bench, monkeypatch):
    for module in ("history", "copier", "planning"):
        monkeypatch.setattr(f"gitless_rewind._repository.{module}.MANY_OBJECTS", 3)
    bench.sh("git gc -q")
    rewrite = "git checkout -q --orphan new; git commit -qm all; git branch -D main idea; git tag -d v1"
    bench.round_trip(f"{rewrite}; git stash clear; {PRUNE}")


# Upkeep


def test_collect_keeps_what_live_checkpoints_need_and_lets_the_rest_go(bench):
    bench.agent(f"head -c {BALLAST} /dev/urandom > big; git add big", "git rm -qf big", PRUNE)
    bench.spans.clear()
    before = bench.view()
    bench.agent("git branch -D idea", PRUNE)
    assert bench.keeper.disk_bytes() > BALLAST
    bench.keeper.collect({span.key for span in bench.spans}, 0, PLENTY)
    assert bench.keeper.disk_bytes() < BALLAST // 10
    bench.undo()
    assert (bench.view(), bench.keeper.check(repair=False)) == (before, [])
    bench.assert_sound()


def test_a_deleted_repository_is_kept_until_it_is_too_old(bench):
    add_remote(bench, ballast=True)
    bench.agent("rm -rf .git")
    keys = {span.key for span in bench.spans}
    bench.keeper.collect(keys, 0, 1)
    assert bench.plan().unrestorable == ()
    bench.keeper.collect(keys, time.time() + 1, PLENTY)
    assert bench.keeper.disk_bytes() < BALLAST // 10
    plan = bench.plan()
    assert (codes(plan.unrestorable), plan.changes) == ({".git": "git-no-copy"}, ())


@pytest.mark.usefixtures("no_links")
def test_a_lower_budget_keeps_only_local_work(bench):
    add_remote(bench, ballast=True)
    bench.sh("git commit -qam local; git branch -f idea; git reset -q HEAD~1; git gc -q")
    bench.record()
    bench.budget = BALLAST // 2
    bench.keeper.collect(set(), 0, bench.budget)
    assert bench.keeper.disk_bytes() < bench.budget
    bench.round_trip("git branch -D idea", PRUNE)


@pytest.mark.parametrize("pattern", ["objects/*/loose/pack/*.pack", "indexes/pack/*.pack", "changes"])
def test_damage_is_found_and_what_the_repository_still_has_is_copied_again(bench, pattern):
    bench.agent("git commit -qam one")
    for path in bench.folder.glob(pattern):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
    assert bench.keeper.check(repair=False)
    assert bench.keeper.check(repair=True)
    assert bench.keeper.check(repair=False) == []
    bench.spans.clear()
    bench.round_trip("rm -rf .git")


def test_a_purged_file_leaves_all_copies_and_is_not_copied_again(bench):
    bench.sh("echo secret-one > token; git add token; git commit -qm token; git gc -q")
    bench.agent("echo secret-two > token; git add token", "echo secret-three > token; git stash -q")
    assert copied_contents(bench).count(b"secret-") >= 3
    bench.is_purged = lambda path: path == b"token"
    bench.keeper.purge(bench.is_purged)
    assert b"secret-" not in copied_contents(bench)
    bench.spans.clear()
    bench.user("echo secret-four > token; git commit -qam again; git gc -q")
    bench.round_trip("git branch -D idea", PRUNE)
    bench.keeper.hold(b"")
    assert b"secret-" not in copied_contents(bench)


# Faults


@pytest.mark.parametrize("lock", ["index", "refs/heads/main", "packed-refs"])
def test_gits_locks_are_respected(bench, lock, monkeypatch):
    monkeypatch.setattr("gitless_rewind._repository.writing._LOCK_PATIENCE_SECONDS", 0)
    bench.agent("git commit -qam agent; git branch new")
    bench.keeper.prepare("r", bench.plan())
    bench.project.write(f".git/{lock}.lock", "")
    before = bench.view()
    with pytest.raises(RewindError) as caught:
        bench.keeper.apply("r")
    bench.keeper.roll_back("r")
    assert (caught.value.code, bench.view()) == ("git-locked", before)
    assert [path.name for path in bench.root.rglob("*.lock")] == [f"{lock.split('/')[-1]}.lock"]


@pytest.mark.parametrize("is_prepared", [False, True])
def test_a_ref_that_moves_after_planning_is_not_overwritten(bench, is_prepared):
    bench.agent("git commit -qam agent; git branch new")
    plan = bench.plan()
    if is_prepared:
        bench.keeper.prepare("r", plan)
    bench.sh("git commit -q --allow-empty -m mine")
    before = bench.view()
    with pytest.raises(RewindError) as caught:
        bench.keeper.apply("r") if is_prepared else bench.keeper.prepare("r", plan)
    bench.keeper.roll_back("r")
    assert (caught.value.code, bench.view()) == ("changed-just-now", before)


def test_a_repository_that_came_back_and_was_used_is_not_rolled_back(bench):
    bench.agent("rm -rf .git")
    bench.keeper.prepare("r", bench.plan())
    bench.keeper.apply("r")
    bench.sh("git branch mine")
    before = bench.view()
    bench.keeper.roll_back("r")
    assert bench.view() == before


def test_a_ref_name_cannot_lead_out_of_the_repository(bench):
    bench.sh("git pack-refs --all; echo $(git rev-parse HEAD) refs/../../../escaped >> .git/packed-refs")
    bench.agent("sed -i /escaped/d .git/packed-refs")
    with pytest.raises(RewindError) as caught:
        bench.undo()
    assert caught.value.code == "git-bad-name"
    assert not (bench.project.tmp / "escaped").exists()


SWEPT = {
    "refs": f"git commit -qam one; git branch -m idea idea/one; git stash drop; {PRUNE}",
    "rebase": "git commit -qam one; ! git rebase idea",
    "deleted": "rm -rf .git",
    "made": "git init -q lib; git -C lib commit -q --allow-empty -m one; git worktree add -q inner",
}


@pytest.mark.full
@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("name", SWEPT)
def test_a_fault_at_any_point_of_applying_or_rolling_back(bench, name, fault):
    def views():
        return [bench.view(top) for top in ("", "lib", "inner")]

    def apply():
        bench.keeper.prepare("r", bench.plan())
        bench.keeper.apply("r")

    before = views()
    bench.agent(SWEPT[name])
    after = views()
    with saved(bench) as put_back:
        for point in itertools.count(1):
            put_back()
            is_done = interrupted(point, fault, apply)
            interrupted(point // 2, fault, lambda: bench.keeper.roll_back("r"))
            bench.keeper.roll_back("r")
            assert views() == after, point
            bench.assert_sound()
            bench.undo()
            assert views() == before, point
            if is_done:
                break
    assert point > 15


@pytest.mark.full
@pytest.mark.parametrize("operation", ["record", "collect"])
def test_a_kill_at_any_point_of_recording_or_collecting(bench, operation):
    bench.record()
    bench.user("git gc -q; echo brief > brief; git add brief")
    bench.user("git rm -qf brief; git commit -qm loose")
    before = bench.view()
    bench.agent("git branch -D idea")
    bench.sh(f"git commit -qam more; {PRUNE}")
    if operation == "collect":
        bench.record(own=True)
    bench.spans.append(Span("cut", True))
    spans = list(bench.spans)
    work = {
        "record": lambda: bench.keeper.record("cut", [b""], PLENTY),
        "collect": lambda: bench.keeper.collect({span.key for span in spans[3:]}, 0, PLENTY),
    }[operation]
    with saved(bench) as put_back:
        for point in itertools.count(1):
            put_back()
            is_done = interrupted(point, "kill", work)
            bench.record(own=True)
            assert bench.keeper.check(repair=False) == [], point
            bench.agent("rm -rf .git")
            assert bench.undo().unrestorable == (), point
            assert bench.view() == before, point
            bench.assert_sound()
            if is_done:
                break
    assert point > 5
