"""The real Copilot CLI and Qwen Code."""

import pytest
from cli_agents import CopilotCli, QwenCode
from scripted_model import ScriptedModel
from support import REWIND, wait_for

both_hosts = pytest.mark.parametrize("host", [CopilotCli, QwenCode], ids=lambda host: host.name)


@pytest.fixture
def model(project):
    project.set(daemon=1)
    made = ScriptedModel()
    yield made
    made.close()
    project.cli("daemon", "stop")


def turns(project):
    return [row.label for row in project.ws.timeline(project=True).records if row.kind == "turn"]


def subagent(host, tag):
    arguments = {"description": "a task", "prompt": f"[{tag}] go"}
    if host is QwenCode:
        return "agent", arguments | {"subagent_type": "general-purpose", "run_in_background": False}
    return "task", arguments | {"agent_type": "general-purpose", "name": tag}


def only_in(model, tag, step):
    """A subagent's step, which its parent must not take when it sees the tag in its own tool call."""
    return lambda: step if model.requests[-1] == [tag] else None


@both_hosts
def test_two_turns_an_undo_and_forks(project, model, host):
    agent = host(project, model)
    project.write(".gitignore", ".env\n")
    project.write(".env", "secret\n")
    session = agent.turn("T1")
    project.write("by-hand")
    before = project.state()

    # With two sessions at work, `rewind` in the agent's shell must know which is its own.
    project.ws.begin_turn("other", "elsewhere", steps=True)
    model.script["T2"] = [
        agent.shell(f"rm .env; {REWIND} undo --dry-run > plan 2>&1"),
        subagent(host, "TA"),
    ]
    writes = agent.write("by-subagent")
    # Copilot names only a subagent's parent, which here is another subagent.
    model.script["TA"] = [only_in(model, "TA", subagent(host, "TB") if host is CopilotCli else writes)]
    model.script["TB"] = [only_in(model, "TB", writes)]
    agent.run("[T2] please", session)
    project.ws.end_turn("other")
    assert "T1.shell" in project.read("plan")
    assert project.paths() - set(before) == {"plan", "by-subagent"} and ".env" not in project.paths()
    assert (project.ws.open_turns(), turns(project)) == ((), ["[T1] please", "elsewhere", "[T2] please"])
    project.cli("undo", "--session", session, "--yes")
    assert project.state() == before

    fork = project.json("restore", "2", "--session", session, "--fork", "--yes")
    assert fork["prompt"] == "[T2] please" and fork["session"] in fork["open_command"]
    assert agent.turn("T3", fork["session"]) == fork["session"] != session
    assert model.requests[-1] == ["T1", "T3"]

    first = project.json("restore", "1", "--session", fork["session"], "--fork", "--yes")
    assert project.paths() == {".gitignore", ".env", "by-hand"}
    agent.run("[T4] please", first["session"], is_new=True)
    assert (project.ws.checkpoint("latest").session, model.requests[-1]) == (first["session"], ["T4"])
    assert project.ws.status().last_failure is None


def test_copilot_records_and_answers_once_whichever_hooks_the_project_has(project, model):
    agent = CopilotCli(project, model)
    project.cli("install", "claude-code", "--project")
    project.cli("install", "copilot-cli", "--project")
    session = agent.turn("T1")
    agent.turn("T2", session)
    assert turns(project) == ["[T1] please", "[T2] please"]
    assert agent.run("rewind undo --yes", session).stdout.count(b"Done: 2 changes") == 1
    assert {"T1", "T2"} & project.paths() == {"T1"}

    project.cli("uninstall", "copilot-cli")  # the project's own are enough
    agent.turn("T3")
    assert [row["host"] for row in project.json("list", "--project")["branches"]] == ["copilot-cli"] * 2
    assert project.ws.status().last_failure is None


@both_hosts
def test_an_undo_typed_in_the_chat(project, model, host):
    agent = host(project, model)
    for number in range(20):
        project.write(f"package/__{number}__.py", f"{number}\n")
    before = project.state()
    model.script["T1"] = [agent.shell("rm -r package")]
    with agent.chat("[T1] go") as terminal:
        terminal.expect("rewind: This turn deleted 20 files.")
        asked = len(model.requests)
        agent.submit(terminal, "rewind undo")
        terminal.expect("package/__0__.py", "Type `rewind yes`")
        assert project.paths() == set()
        agent.submit(terminal, "rewind yes")
        terminal.expect("Done: 20 changes")
        assert (project.state(), len(model.requests)) == (before, asked)

        talks = []
        model.script["T2"] = [lambda: talks.append(model.talk)]
        agent.submit(terminal, "[T2] go")
        wait_for(lambda: talks)
    assert talks[0].count("The user restored files") == 1 and "This turn deleted" not in talks[0]
    assert turns(project) == ["[T1] go", "[T2] go"]
