"""Each real host, from its first turn to a fork of a fork."""

import functools
import time

import pytest
from browser import new_page
from cli_agents import ClaudeCode, Codex, GeminiCli, Opencode1, Opencode2
from playwright.sync_api import expect
from real_hosts import installed
from scripted_model import ScriptedModel
from support import notes, served, wait_for
from web_page import open_row

from gitless_rewind import Restore, Settings, Workspace


@pytest.fixture
def model(project):
    project.set(daemon=1)
    made = ScriptedModel()
    yield made
    made.close()
    project.cli("daemon", "stop")


@pytest.mark.parametrize(
    "host", [ClaudeCode, Codex, GeminiCli, Opencode1, Opencode2], ids=lambda host: host.package
)
def test_two_turns_an_undo_and_forks(project, model, host):
    agent = host(project, model)
    session = agent.turn("T1")
    project.write("by-hand")
    assert agent.turn("T2", session) == session
    assert project.ws.open_turns() == ()
    project.cli("undo", "--yes")
    assert project.paths() == {"T1", "T1.shell", "by-hand"}

    fork = project.json("restore", "2", "--fork", "--yes")
    assert "[T2] please" in fork["prompt"] and fork["session"] in fork["open_command"]
    assert agent.turn("T3", fork["session"]) == fork["session"] != session
    assert model.requests[-1] == ["T1", "T3"]

    first = project.json("restore", "1", "--fork", "--yes")
    assert project.paths() == {"by-hand"}
    assert agent.turn("T4", first["session"], is_new=True) == first["session"]
    assert model.requests[-1] == ["T4"]
    agent.turn("T5", session)
    assert model.requests[-1] == ["T1", "T2", "T5"], "the original conversation has changed"
    assert project.ws.status().last_failure is None


def test_two_hosts_overlap_in_one_timeline_and_undoing_one_leaves_the_other(project, model):
    claude, codex = ClaudeCode(project, model), Codex(project, model)

    @functools.cache
    def after_a_turn_of_codex():
        codex.turn("TB")
        return claude.shell("echo x > TA.shell")

    model.script["TA"] = [claude.write("TA"), after_a_turn_of_codex]
    claude.run("[TA] please")
    branches = project.json("list", "--project")["branches"]
    assert [row["host"] for row in branches] == ["claude-code", "codex"]
    with served(project) as address, new_page() as page:
        page.goto(address)
        expect(page.locator(".entry .session")).to_have_text(["codex", "claude-code"])
        expect(page.locator(".entry .names")).to_have_text(["TB, TB.shell", "TA, TA.shell"])
        open_row(page, "[TA]")
        expect(page.locator(".tree > ul .name")).to_have_text(["TA", "TA.shell"])
        expect(page.locator(".meanwhile .name")).to_have_text(["TB", "TB.shell"])
        expect(page.locator(".step code")).to_have_text(["TA", "echo x > TA.shell"])
    project.cli("undo", "--session", branches[0]["session"], "--yes")
    assert project.paths() == {"TB", "TB.shell"}


def test_claude_code_is_forked_by_its_sdk_where_that_is_installed(project, model):
    agent = ClaudeCode(project, model)
    agent.turn("T2", agent.turn("T1"))
    fork = project.json("undo", "--fork", "--yes", prefix=["env", f"PYTHONPATH={installed('claude-sdk')}"])
    assert "forkedFrom" in next(project.home.glob(f".claude/projects/*/{fork['session']}.jsonl")).read_text()
    agent.turn("T3", fork["session"])
    assert model.requests[-1] == ["T1", "T3"]


def test_claude_code_a_fork_just_after_a_compaction_keeps_the_summary(project, model):
    agent = ClaudeCode(project, model)
    session = agent.turn("T2", agent.turn("T1"))
    agent.run("/compact", session)
    agent.turn("T3", session)
    fork = project.json("undo", "--fork", "--yes")
    agent.turn("T4", fork["session"])
    assert "being continued" in model.talk and "T3" not in model.requests[-1]


def wait_for_ends(project, count):
    wait_for(lambda: sum(row.kind == "end" for row in project.ws.timeline().records) == count)


@pytest.mark.parametrize(
    ("tool", "answer", "changes", "uncertain"),
    [
        ("write", "Enter", {"a"}, set()),
        ("shell", "Enter", {"a"}, set()),
        ("shell", "Escape", set(), {"by-hand"}),
    ],
)
def test_claude_code_a_file_saved_while_it_asks_for_approval_stays(
    project, model, tool, answer, changes, uncertain
):
    agent = ClaudeCode(project, model)
    # The command's start is worked out from its end. It writes late, so that a slow report cannot matter.
    model.script["T1"] = [agent.write("a") if tool == "write" else agent.shell("sh -c 'sleep 10; touch a'")]
    with agent.terminal("[T1] go", "default") as terminal:
        terminal.expect("Do you want")
        project.write("by-hand")
        time.sleep(3)  # at least the two seconds that a tool's report is allowed to be late
        terminal.press(answer)
        wait_for_ends(project, 1)
    plan = project.ws.preview(Restore(action="undo"))
    assert (set(notes(plan.changes)), set(notes(plan.conflicts))) == (changes, uncertain)


def test_claude_code_a_prompt_typed_during_the_last_answer_can_be_forked(project, model):
    agent = ClaudeCode(project, model)

    def type_meanwhile():
        terminal.press("-l", "[T2] next")
        terminal.expect("[T2] next")
        time.sleep(1)  # at least, or Enter counts as part of a paste
        with Workspace(project.root, Settings.load(project.env)) as workspace:
            version = workspace.version()
            terminal.press("Enter")
            wait_for(lambda: workspace.version() != version)  # the hook has recorded the prompt

    model.script |= {"T1": [agent.write("one"), type_meanwhile], "T2": [agent.write("two")]}
    with agent.terminal("[T1] go", "acceptEdits") as terminal:
        wait_for_ends(project, 2)
    fork = project.json("undo", "--fork", "--yes")
    assert (fork["prompt"], project.paths()) == ("[T2] next", {"one"})
    agent.turn("T3", fork["session"])
    assert model.requests[-1] == ["T1", "T3"]


def test_opencode_2_a_subagents_work_belongs_to_the_turn_that_started_it(project, model):
    agent = Opencode2(project, model)

    def in_subagent(step):
        return lambda: None if "[T1]" in model.talk else step

    model.script["T1"] = [("subagent", {"agent": "general", "description": "a task", "prompt": "[TS] go"})]
    model.script["TS"] = [in_subagent(agent.write("sub")), in_subagent(agent.shell("touch sub.shell"))]
    agent.run("[T1] go")
    assert len(project.ws.timeline(project=True).branches) == 1
    assert set(notes(project.undo().changes)) == {"sub", "sub.shell"}
