"""Each real host, from its first turn to a fork of a fork."""

import pytest
from browser import new_page, served
from cli_agents import ClaudeCode, Codex, GeminiCli, Opencode1, Opencode2
from playwright.sync_api import expect
from real_hosts import installed
from scripted_model import ScriptedModel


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


def test_two_hosts_share_one_timeline_and_undoing_one_leaves_the_other(project, model):
    claude, codex = ClaudeCode(project, model), Codex(project, model)
    session = claude.turn("TA")
    codex.turn("TB")
    assert [row["host"] for row in project.json("list", "--project")["branches"]] == ["claude-code", "codex"]
    with served(project) as address, new_page() as page:
        page.goto(address + "#scope=project")
        expect(page.locator(".entry")).to_contain_text(["codex", "claude-code"])
    project.cli("undo", "--session", session, "--yes")
    assert project.paths() == {"TB", "TB.shell"}


def test_claude_code_is_forked_by_its_sdk_where_that_is_installed(project, model):
    agent = ClaudeCode(project, model)
    agent.turn("T2", agent.turn("T1"))
    fork = project.json("undo", "--fork", "--yes", prefix=["env", f"PYTHONPATH={installed('claude-sdk')}"])
    assert "forkedFrom" in next(project.home.glob(f".claude/projects/*/{fork['session']}.jsonl")).read_text()
    agent.turn("T3", fork["session"])
    assert model.requests[-1] == ["T1", "T3"]
