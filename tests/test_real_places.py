"""Real hosts in sub-folders, worktrees and the background, and with what git cannot bring back."""

import json
import os
import re
from pathlib import Path

import pytest
from cli_agents import ClaudeCode, Codex, GeminiCli, Opencode1, Opencode2
from real_hosts import installed
from scripted_model import ScriptedModel
from support import Project, notes, wait_for

from gitless_rewind import Restore

pytestmark = pytest.mark.full


def each_of(*hosts):
    return pytest.mark.parametrize("host", hosts, ids=lambda host: host.package)


every_host = each_of(ClaudeCode, Codex, GeminiCli, Opencode1, Opencode2)


@pytest.fixture
def model(project):
    project.set(daemon=1)
    project.write("app.py", "committed\n")
    project.write("apps/api/a.py")
    project.write(".gitignore", ".claude/\n.env\n")
    project.git("init", "-qb", "main")
    project.git("add", "-A")
    project.git("commit", "-qm", "first")
    made = ScriptedModel()
    yield made
    made.close()
    project.cli("daemon", "stop")


def wait_for_ends(project, count):
    wait_for(lambda: sum(row.kind == "end" for row in project.ws.timeline().records) == count)


@every_host
def test_a_start_in_a_subfolder_is_undone_in_the_whole_repository_and_forked_there(project, model, host):
    agent = host(project, model)
    agent.start = project.root / "apps/api"
    session = agent.does()
    before = project.state()
    steps = agent.write(agent.start / "new"), agent.shell("echo y > a.py; echo y > ../../app.py")
    agent.does(*steps, session=session)
    assert [project.read(name) for name in ("apps/api/new", "apps/api/a.py", "app.py")] == [
        "x\n",
        "y\n",
        "y\n",
    ]
    fork = project.json("undo", "--fork", "--yes", cwd=agent.start)
    assert (fork["complete"], project.state(), fork["open_folder"]) == (True, before, str(agent.start))
    agent.does(agent.shell("touch here"), session=fork["session"])
    assert (model.requests[-1], "apps/api/here" in project.paths()) == (["T1", "T3"], True)


@pytest.mark.parametrize("has_sdk", [False, True], ids=["copy", "sdk"])
def test_claude_code_is_forked_on_either_side_of_its_move_into_a_worktree(project, model, has_sdk):
    agent, worktree = ClaudeCode(project, model), project.root / ".claude/worktrees/w"
    prefix = ["env", f"PYTHONPATH={installed('claude-sdk')}"] if has_sdk else []
    agent.start = project.root / "apps/api"
    session = agent.does()
    agent.does(("EnterWorktree", {"name": "w"}), session=session)
    agent.does(session=session)
    for turn, folder, talk in ((3, worktree, ["T1", "T2", "T4"]), (2, agent.start, ["T1", "T5"])):
        fork = project.json("restore", turn, "--session", session, "--fork", "--yes", prefix=prefix)
        agent.start = Path(fork["open_folder"])
        agent.does(agent.shell("touch here"), session=fork["session"])
        assert (model.requests[-1], (folder / "here").exists()) == (talk, True)


def test_claude_code_enters_a_worktree(project, model):
    agent, worktree = ClaudeCode(project, model), project.root / ".claude/worktrees/w"
    agent.does(("EnterWorktree", {"name": "w"}), agent.write(worktree / "new"), agent.shell("rm app.py"))
    after = project.state(worktree)
    assert "new" in after and "app.py" not in after
    project.cli("undo", "--yes")
    assert project.git("status", "--porcelain", cwd=worktree) == b""
    project.cli("redo", "--yes", cwd=worktree)
    assert (project.state(worktree), project.ws.status().last_failure) == (after, None)


def test_claude_code_a_subagent_has_a_worktree_of_its_own(project, model):
    agent = ClaudeCode(project, model)
    task = {"description": "a task", "prompt": "[TS] go", "isolation": "worktree", "run_in_background": False}
    step = agent.shell("echo y > app.py; touch new")
    model.script["TS"] = [lambda: None if "please" in model.talk else step]
    agent.does(agent.write("own"), ("Agent", task))
    [worktree] = (project.root / ".claude/worktrees").iterdir()
    assert (project.read(worktree / "app.py"), project.read("app.py")) == ("y\n", "committed\n")
    project.cli("undo", "--yes")
    assert [project.git("status", "--porcelain", cwd=top) for top in (project.root, worktree)] == [b"", b""]
    assert project.ws.status().last_failure is None


@pytest.mark.parametrize("where", ["worktree", "project"])
def test_claude_code_is_moved_by_its_cd_command(project, model, where):
    agent, other = ClaudeCode(project, model), Project(project.tmp, "other")
    if where == "worktree":
        project.git("worktree", "add", "-q", other.root)
    before = other.state()
    model.script |= {"T1": [agent.write("first")], "T2": [agent.shell("touch moved")]}
    with agent.terminal("[T1] go", "acceptEdits") as terminal:
        wait_for_ends(project, 1)
        agent.submit(terminal, f"/cd {other.root}")
        terminal.expect("Moved to")
        agent.submit(terminal, "[T2] go")
        wait_for_ends(project, 2)
    assert "moved" in other.paths()
    plan = project.json("undo", "--yes", *(["--also", "outside"] if where == "project" else []))
    assert (plan["complete"], other.state(), "first" in project.paths()) == (True, before, True)


class SlowCommand:
    """It removes `app.py`, but only once the host has stopped waiting for it."""

    def __init__(self, project):
        self._project, self._go = project, project.tmp / "go"
        self.text = f"sh -c 'until [ -e {self._go} ]; do sleep 0.1; done; rm app.py'"

    def finish(self):
        self._go.touch()
        wait_for(lambda: "app.py" not in self._project.paths())


@pytest.mark.parametrize(
    ("host", "how"),
    [
        pytest.param(ClaudeCode, {"timeout": 1000}, id="claude-code-slow"),
        pytest.param(ClaudeCode, {"run_in_background": True}, id="claude-code"),
        pytest.param(GeminiCli, {"is_background": True}, id="gemini-cli"),
        pytest.param(Opencode2, {"background": True}, id="opencode-2"),
    ],
)
def test_a_command_in_the_background_is_offered(project, model, host, how):
    agent, command = host(project, model), SlowCommand(project)
    name, arguments = agent.shell(command.text)
    agent.does((name, arguments | how), command.finish)
    plan = project.ws.preview(Restore(action="undo"))
    assert [(offer.kind, offer.paths) for offer in plan.offers] == [("background", (b"app.py",))]
    assert (plan.changes, plan.complete) == ((), False)
    assert project.json("undo", "--also", "background", "--yes")["complete"]
    assert project.read("app.py") == "committed\n"


@pytest.mark.parametrize("is_awaited", [True, False])
def test_codex_reports_a_slow_commands_end_only_if_the_model_waits_for_it(project, model, is_awaited):
    agent, command = Codex(project, model), SlowCommand(project)
    name, arguments = agent.shell(command.text)

    def then():
        command.finish()
        shell = int(re.search(r"session ID (\d+)", model.talk)[1])
        return ("write_stdin", {"session_id": shell, "yield_time_ms": 300_000}) if is_awaited else None

    agent.does((name, arguments | {"yield_time_ms": 250}), then)
    plan = project.ws.preview(Restore(action="undo"))
    outcome = notes(plan.changes + plan.conflicts)["app.py"], plan.complete
    assert outcome == (("create", True) if is_awaited else ("uncertain", False))


@pytest.mark.parametrize(
    ("host", "folder_argument"),
    [(Codex, "workdir"), (GeminiCli, "dir_path"), (Opencode1, "workdir"), (Opencode2, "workdir")],
    ids=lambda value: getattr(value, "package", ""),
)
def test_a_command_that_is_run_in_a_worktree_is_recorded_there(project, model, host, folder_argument):
    agent, worktree = host(project, model), project.root / ".claude/worktrees/w"
    project.git("worktree", "add", "-q", worktree)
    name, arguments = agent.shell("rm app.py")
    agent.does((name, arguments | {folder_argument: str(worktree)}))
    assert notes(project.undo().changes) == {".claude/worktrees/w/app.py": "create"}


@each_of(ClaudeCode, GeminiCli)  # one gives its calls an id, and one does not
def test_a_command_that_changes_into_a_worktree_is_recorded_there(project, model, host):
    agent, side = host(project, model), project.tmp / "side"
    project.git("worktree", "add", "-q", side)
    agent.does(agent.shell("touch own; cd ../side && sh -c 'echo y > app.py; touch new'"))
    plan = project.undo()
    assert (notes(plan.changes), plan.complete) == (
        {"own": "delete", "../side/new": "delete", "../side/app.py": "modify"},
        True,
    )


def test_codex_with_hooks_imported_from_claude_code_records_a_turn_once(project, model):
    project.cli("install", "claude-code")
    agent = Codex(project, model)
    own, imported = (
        json.loads(project.read(project.home / path))["hooks"]
        for path in (".codex/hooks.json", ".claude/settings.json")
    )
    agent.settings(".codex/hooks.json", {"hooks": {event: own[event] + imported[event] for event in own}})
    assert len(agent.approve_hooks()) == 2 * len(own), "it has rejected a matcher"
    agent.turn("T1")
    timeline = project.ws.timeline(project=True)
    assert [row.kind for row in timeline.records].count("turn") == 1
    assert [row.host for row in timeline.branches] == ["codex"]


def test_gemini_cli_corrects_a_path_after_the_hook(project, model):
    agent = GeminiCli(project, model)
    project.remove(".git")  # in a repository it does not search ignored files
    project.write(".gitignore", "*.cfg\n")
    project.write("apps/my.cfg", "old\n")
    edit = {"file_path": "my.cfg", "instruction": "change it", "old_string": "old", "new_string": "new"}
    agent.does(("replace", edit))
    assert project.read("apps/my.cfg") == "new\n"
    assert (notes(project.undo().changes), project.read("apps/my.cfg")) == (
        {"apps/my.cfg": "modify"},
        "old\n",
    )


def test_opencode_2_loads_the_plugin_from_the_folder_that_its_variable_names(project, model):
    agent, chosen = Opencode2(project, model), project.home / "chosen"
    project.write(chosen / "opencode.json", project.read(project.home / ".config/opencode/opencode.json"))
    project.env["OPENCODE_CONFIG_DIR"] = str(chosen)
    project.cli("install", "opencode")
    agent.turn("T1")
    assert set(notes(project.undo().changes)) == {"T1", "T1.shell"}


@every_host
def test_an_ignored_file_too_large_to_copy_is_held_while_a_command_removes_it(project, model, host):
    agent = host(project, model)
    project.set(reserve_file_bytes=1000)
    project.write("apps/api/.env", os.urandom(100_000), 0o600)
    agent.start, before = project.root / "apps", project.state()
    agent.does(agent.shell("rm api/.env"))
    assert "apps/api/.env" not in project.paths()
    plan = project.json("undo", "--yes")
    assert (plan["complete"], plan["warnings"], project.state()) == (True, [], before)


def test_claude_code_a_turn_that_cleans_and_resets_the_repository_is_wholly_undone(project, model):
    def as_git_sees_it():
        questions = ("status --porcelain --ignored --branch", "show-ref --head", "ls-files --stage")
        return [project.git(*question.split()) for question in questions]

    agent = ClaudeCode(project, model)
    project.write("feature.py")
    project.git("add", "-A")
    project.git("commit", "-qm", "second")
    project.write("app.py", "staged\n")
    project.git("add", "app.py")
    for name in ("app.py", "untracked/notes.md", ".env"):
        project.write(name, "only here\n")
    before = project.state(), as_git_sees_it()
    agent.does(agent.shell("git clean -fdx && git reset --hard HEAD~1"))
    after = project.state(), as_git_sees_it()
    assert project.paths().isdisjoint({"feature.py", "untracked", ".env"})
    assert [offer["kind"] for offer in project.json("undo", "--dry-run")["offers"]] == ["git"]
    assert project.json("undo", "--also", "git", "--yes")["complete"]
    assert (project.state(), as_git_sees_it()) == before
    project.git("fsck", "--strict")
    project.cli("redo", "--yes")
    assert (project.state(), as_git_sees_it()) == after
