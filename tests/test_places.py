"""History follows the agent: into sub-folders, worktrees, other projects and the background."""

import os
import shlex
import shutil
import time
import uuid

import pytest
from hook_agent import Agent
from support import FIXTURES, Project, in_child, notes
from test_faults import CRASHED, FAILED, FINISHED, KILLED, with_fault

from gitless_rewind import ConflictError, Restore, Settings, Workspace, list_stores


@pytest.fixture
def repo(project):
    project.write("app.py", "committed\n")
    project.write("apps/api/a.py")
    project.write(".gitignore", ".claude/\nscratch/\n")
    project.git("init", "-qb", "main")
    project.git("add", "-A")
    project.git("commit", "-qm", "first")
    return project


@pytest.fixture
def both(repo):
    """One turn that changed the checkout and a worktree beside it."""
    repo.git("worktree", "add", "-q", "../side")
    with Agent(repo).turn() as agent:
        agent.write("app.py", "main\n")
        agent.write("../side/app.py", "side\n")
        agent.write("../side/new/file")
    return agent


def texts(project):
    return project.read("app.py"), project.read("../side/app.py")


def at(project, folder):
    return Workspace(project.root / folder, Settings.load(project.env))


BEFORE, AFTER = ("committed\n", "committed\n"), ("main\n", "side\n")


@pytest.mark.parametrize("how", [[], ["-C", "."], ["-C", "../.."]])
def test_an_agent_in_a_subfolder_is_recorded_at_the_top_and_found_from_there(repo, how):
    before = repo.state()
    with Agent(repo, "apps/api").turn() as agent:
        agent.shell_writes("../../app.py")
    repo.cli(*how, "undo", "--yes", cwd=agent.start)
    assert repo.state() == before


@pytest.mark.parametrize("why", ["setting", "ignored", "too large", "home"])
def test_the_folder_itself_is_the_workspace_where_the_top_will_not_do(repo, why):
    folder = "scratch" if why == "ignored" else "apps/api"
    repo.write(f"{folder}/a.py")
    repo.set(**{"setting": {"project_root": 0}, "too large": {"max_files": 2}}.get(why, {}))
    if why == "home":
        repo.env["HOME"] = str(repo.root)
    for _ in range(2):
        with Agent(repo, folder).turn() as agent:
            agent.shell_writes("a.py", str(uuid.uuid4()))
    assert notes(at(repo, folder).preview(Restore(action="undo", session=agent.session)).changes) == {
        "a.py": "modify"
    }
    assert not repo.store.exists()


def test_a_released_history_of_a_subfolder_lists_and_restores_and_hides_no_newer_turn(repo):
    sub = repo.root / "apps/api"
    shutil.unpack_archive(FIXTURES / "histories-format-1.tar.gz", repo.tmp / "old", filter="tar")
    shutil.copytree(repo.tmp / "old/stash/files", sub, dirs_exist_ok=True)
    shutil.copytree(repo.tmp / "old/stash/store.git", at(repo, "apps/api").store)
    [old] = [row["id"] for row in repo.json("list", cwd=sub)["records"] if row["kind"] == "turn"]
    repo.cli("snap", cwd=sub)
    with Agent(repo, "apps/api").turn("newer") as agent:
        agent.shell_writes("new.py")
    assert old in repo.out("list", "--project", cwd=sub)
    repo.cli("snap", cwd=sub)
    assert repo.json("undo", "--yes", cwd=sub)["label"] == "newer"
    repo.cli("restore", old, "--yes", cwd=sub)
    assert repo.state(sub).keys() == {"a.py"}


@pytest.mark.parametrize("start", ["", "apps/api"])
def test_a_fork_is_to_be_opened_where_its_agent_was_started(repo, start):
    agent = Agent(repo, start)
    agent.prompt_id = "p"
    transcript = repo.write(repo.tmp / "transcript", '{"type": "user", "uuid": "u", "promptId": "p"}\n')
    agent.hook("UserPromptSubmit", prompt="a prompt", transcript_path=str(transcript))
    agent.hook("Stop")
    go_there = f"cd {shlex.quote(str(agent.start))} && " if start else ""
    assert f"Open it with: {go_there}claude --session-id" in repo.out("undo", "--fork", "--yes")


def test_a_turn_stays_in_its_workspace_when_it_removes_the_repository(repo):
    with Agent(repo, "apps/api").turn() as agent, agent.tool():
        repo.remove(".git")
        repo.remove("app.py")
    assert notes(repo.undo().changes) == {"app.py": "create"}


@pytest.mark.parametrize("inner_tool", ["write", "shell_writes"])
def test_overlapping_workspaces_know_who_is_at_work_in_the_other(project, inner_tool):
    project.write("web/index.js")
    inner, outer = Agent(project, "web"), Agent(project)
    with outer.turn(), outer.tool():
        project.write("report.txt")
        with inner.turn():
            getattr(inner, inner_tool)("feature.js")
    plan = project.undo(outer.session, skip_conflicts=True)
    assert notes(plan.changes) == {"report.txt": "delete"}
    assert [row.by for row in plan.left + plan.conflicts] == [(inner.session,)]
    with inner.turn(), inner.tool(), outer.turn():
        outer.write("web/by-outer.js")
    plan = at(project, "web").preview(Restore(action="undo"))
    assert (plan.changes, [(row.path, row.by) for row in plan.left]) == (
        (),
        [(b"by-outer.js", (outer.session,))],
    )


@pytest.mark.parametrize("run_in", ["", ".claude/worktrees/w"])
def test_a_session_that_enters_a_worktree_is_undone_and_redone_from_either(repo, run_in):
    repo.git("worktree", "add", "-q", ".claude/worktrees/w")
    agent, worktree = Agent(repo), repo.root / ".claude/worktrees/w"
    with agent.turn():
        with agent.tool("EnterWorktree"):
            agent.cwd = worktree
        agent.shell_writes("one")
    with agent.turn(), agent.tool():
        repo.write(worktree / "two")
        repo.write("by-hand")
    for command, names in (("undo", {"one"}), ("undo", set()), ("redo", {"one"}), ("redo", {"one", "two"})):
        assert repo.json(command, "--yes", cwd=repo.root / run_in)["complete"]
        assert {"one", "two"} & repo.state(worktree).keys() == names
    assert "by-hand" in repo.paths()


def test_one_plan_covers_both_worktrees_with_paths_forks_and_reverts(repo, both):
    plan = repo.ws.preview(Restore(action="undo"))
    assert notes(plan.changes) == {
        "../side/new/file": "delete",
        "app.py": "modify",
        "../side/app.py": "modify",
    }
    repo.restore(None, "../side/app.py", action="undo")
    assert texts(repo) == ("main\n", "committed\n")
    repo.redo()
    for options in ({"action": "revert"}, {"fork": True}, {"scope": "workspace"}):
        repo.restore("1", session=both.session, **options)
        assert texts(repo) == BEFORE
        repo.redo()
        assert texts(repo) == AFTER
    repo.undo(repo.restore("1", session=both.session, fork=True, files=False).session)
    assert texts(repo) == BEFORE


@pytest.mark.parametrize("worktree", ["../side", ".claude/worktrees/w"])
@pytest.mark.parametrize("has_call_id", [True, False])
def test_a_command_that_goes_into_a_worktree_is_recorded_in_both_places(repo, worktree, has_call_id):
    repo.git("worktree", "add", "-q", worktree)
    repo.set(reserve_file_bytes=10)
    large = [repo.write(f"{top}/scratch/large", "x" * 100) for top in (".", worktree)]
    before = repo.state(), repo.state(repo.root / worktree)
    command = f"rm scratch/large; cd '{worktree}' && rm app.py scratch/large && make"
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "1" * has_call_id}
    with Agent(repo).turn() as agent:
        agent.hook("PreToolUse", **call)
        for file in (*large, repo.root / worktree / "app.py"):
            file.unlink()
        repo.write(f"{worktree}/made")
        agent.hook("PostToolUse", **call)
        repo.write(f"{worktree}/by-hand")
    assert repo.undo().complete
    repo.remove(f"{worktree}/by-hand")
    assert (repo.state(), repo.state(repo.root / worktree)) == before


@pytest.mark.parametrize(
    ("command", "is_recorded"),
    [
        ("git -C ../side checkout .", True),
        ("(pushd ../side/apps; make)", True),
        ("echo cd ../side", False),
        ("cd apps && make", False),
        ("cd .. && ls side", False),
    ],
)
def test_only_a_command_that_goes_there_takes_a_checkpoint_in_a_worktree(repo, command, is_recorded):
    repo.git("worktree", "add", "-q", "../side")
    with Agent(repo).turn() as agent, agent.tool(command=command):
        pass
    stores = {store.workspace for store in list_stores(Settings.load(repo.env))}
    assert stores == {str(repo.root), *([str(repo.tmp / "side")] if is_recorded else [])}


def test_a_worktree_that_one_command_enters_and_removes_comes_back(repo):
    repo.git("worktree", "add", "-q", "../side")
    repo.write("../side/draft")
    before = repo.state(repo.tmp / "side")
    command = "git -C ../side status && git worktree remove --force ../side"
    with Agent(repo).turn() as agent, agent.tool(command=command):
        repo.git("worktree", "remove", "--force", "../side")
    assert not repo.ws.preview("1").complete
    repo.undo(also=("all",))
    assert repo.state(repo.tmp / "side") == before


def test_a_command_with_no_id_that_makes_a_worktree_does_not_end_there(repo):
    call = {"tool_name": "Bash", "tool_input": {"command": "git worktree add ../side && cd ../side"}}
    with Agent(repo).turn() as agent:
        assert agent.hook("PreToolUse", **call)
        repo.git("worktree", "add", "-q", "../side")
        assert agent.hook("PostToolUse", **call)
    assert [store.workspace for store in list_stores(Settings.load(repo.env))] == [str(repo.root)]


def test_a_conflict_in_one_worktree_stops_both(repo, both):
    repo.write("../side/app.py", "mine\n")
    with pytest.raises(ConflictError):
        repo.undo()
    assert texts(repo) == ("main\n", "mine\n")


def test_the_project_has_one_timeline_and_any_of_its_checkpoints_can_be_used(repo, both):
    version = repo.ws.version()
    with Agent(repo, "../side").turn("try another way") as other:
        other.shell_writes("other.py")
    turns = [row for row in repo.ws.timeline(project=True).records if row.kind == "turn"]
    assert [(row.label, row.workspace) for row in turns] == [
        ("a prompt", None),
        ("try another way", str(repo.tmp / "side")),
    ]
    assert repo.ws.version() != version and "other.py" in repo.out("diff", turns[1].id)
    assert notes(repo.restore(turns[1]).changes) == {"../side/other.py": "delete"}


def test_a_worktree_whose_first_snapshot_was_late_says_so(repo):
    repo.git("worktree", "add", "-q", "../side")
    with Agent(repo).turn() as agent:
        agent.cwd = repo.tmp / "side"
        call = {"tool_name": "Bash", "tool_use_id": "1"}
        assert not agent.hook("PreToolUse", started=time.time() - 1000, **call)
        repo.write("../side/junk")
        agent.hook("PostToolUse", **call)
    plan = repo.ws.preview(Restore(action="undo"))
    assert (plan.complete, "late-checkpoint" in [warning.code for warning in plan.warnings]) == (False, True)


def test_work_in_another_project_is_offered(repo):
    other = Project(repo.tmp, "other")
    agent = Agent(repo)
    agent.cwd = other.root
    with agent.turn():
        agent.shell_writes("f")
    plan = repo.undo()
    assert ([(offer.kind, offer.paths) for offer in plan.offers], plan.complete) == (
        [("outside", (b"../other/f",))],
        False,
    )
    assert repo.restore("1", also=("outside",)).complete and other.paths() == set()
    repo.redo()
    assert other.paths() == {"f"}


def test_a_write_outside_every_workspace_is_named(repo):
    repo.set(reserve_bytes=0)
    with Agent(repo).turn() as agent:
        agent.write(repo.home / ".zshrc")
    plan = repo.undo()
    assert (notes(plan.unrestorable), plan.complete) == ({str(repo.home / ".zshrc"): "outside"}, False)


@pytest.mark.parametrize("by_agent", [True, False])
def test_a_deleted_folder_is_made_again(project, by_agent):
    project.write("src/main.py", mode=0o600)
    before = project.state()
    with Agent(project).turn() as agent, agent.tool():
        project.write("junk")
        if by_agent:
            shutil.rmtree(project.root)
    shutil.rmtree(project.root, ignore_errors=True)
    assert "undo" in project.out("workspaces", cwd=project.tmp)
    assert project.json("-C", project.root, "undo", "--yes", cwd=project.tmp)["complete"]
    assert project.state() == before
    assert project.ws.preview("1").warnings == ()


def test_what_a_background_command_did_is_offered_blocks_nothing_and_can_be_taken_later(project):
    project.write("data.csv")
    agent = Agent(project)
    with agent.turn(running=["b1"]):
        agent.write("formatted", "raw\n")
        agent.write("plain")
        with agent.tool(run_in_background=True, response={"backgroundTaskId": "b1"}):
            pass
    project.remove("data.csv")
    project.write("formatted", "tidy\n")
    agent.hook("SessionEnd")
    project.write("by-hand")
    said = project.out("undo", "--yes")
    assert project.paths() == {"formatted", "by-hand"}
    assert said.splitlines()[-1].startswith("Partly done") and "--also background" in said.splitlines()[-1]
    assert project.restore("1", also=("background",)).complete
    assert project.paths() == {"data.csv", "by-hand"}


def test_ignored_files_that_a_background_command_made_are_not_offered(project):
    project.write(".gitignore", "*.log\n")
    with Agent(project).turn(running=["b1"]) as agent, agent.tool(response={"backgroundTaskId": "b1"}):
        pass
    for name in ("server.log", "logs/today.log", "node_modules/x/index.js"):
        project.write(name)
    plan = project.ws.preview(Restore(action="undo"))
    assert (plan.offers, plan.complete) == ((), True)


def test_what_a_background_command_did_to_covered_and_ignored_files_is_one_offer(project):
    project.write(".gitignore", ".env\n")
    files = [project.write(name) for name in (".env", "data")]
    with Agent(project).turn(running=["b1"]) as agent, agent.tool(response={"backgroundTaskId": "b1"}):
        pass
    for file in files:
        file.unlink()
    plan = project.ws.preview(Restore(action="undo"))
    assert [(offer.kind, offer.paths) for offer in plan.offers] == [("background", (b".env", b"data"))]


def test_a_turn_with_no_tool_events_is_not_taken_for_one_that_changed_nothing(project):
    with Agent(project).turn():
        project.write("f")
    plan = project.ws.preview(Restore(action="undo"))
    assert ([warning.code for warning in plan.warnings], plan.complete) == (["no-tools-reported"], False)


@pytest.mark.full
@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("next_in", ["", "../side"])
def test_a_fault_at_any_point_leaves_both_worktrees_before_or_both_after(repo, fault, next_in):
    side, outcomes = repo.tmp / "side", []
    repo.git("worktree", "add", "-q", side)

    def states():
        return repo.state(), repo.state(side)

    ignored = [repo.write(top / "scratch/notes") for top in (repo.root, side)]
    undone = states()
    with Agent(repo).turn() as agent:
        for file in ignored:
            agent.cwd = file.parent.parent
            agent.write("app.py", "changed\n")
            with agent.tool(command="rm scratch/notes"):
                file.unlink()
        agent.write("new/file")
    done = states()
    shutil.copytree(side, repo.tmp / "side-saved")
    with repo.saved() as put_back:
        for point in range(1, 1000):
            put_back()
            shutil.rmtree(side)
            shutil.copytree(repo.tmp / "side-saved", side)
            pid = in_child(lambda point=point: with_fault(repo.undo, fault, point))
            outcome = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            assert outcome != CRASHED, point
            with at(repo, next_in) as workspace:
                workspace.snap()
            assert states() in {KILLED: (done, undone), FAILED: (done,)}.get(outcome, (undone,)), point
            outcomes.append(states() == undone)
            # Either way, the history goes on from there.
            if states() == done:
                repo.undo(agent.session)
                assert states() == undone, point
            repo.redo(agent.session)
            assert states() == done, point
            if outcome == FINISHED:
                break
    print(f"{len(outcomes)} points")
    assert (outcome, set(outcomes)) == (FINISHED, {False, True}) and len(outcomes) > 50
