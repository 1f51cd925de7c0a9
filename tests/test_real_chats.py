"""Undo typed into each real host's own terminal interface."""

import pytest
from cli_agents import ClaudeCode, Codex, GeminiCli
from scripted_model import ScriptedModel
from support import wait_for

pytestmark = pytest.mark.full
NOTE = "The user restored files with rewind"


@pytest.fixture
def model(project):
    project.set(daemon=1)
    made = ScriptedModel()
    yield made
    made.close()
    project.cli("daemon", "stop")


def ends(project):
    return sum(row.kind == "end" for row in project.ws.timeline().records)


@pytest.mark.parametrize("host", [ClaudeCode, Codex, GeminiCli], ids=lambda host: host.package)
def test_undo_and_yes_never_reach_the_model_and_its_next_request_has_the_note(project, model, host):
    agent = host(project, model)
    for number in range(20):
        project.write(f"inbox/{number}", f"{number}")
    before = project.state()
    model.script["T1"] = [agent.write("new.py"), agent.shell("rm -r inbox")]
    with agent.chat("[T1] tidy up") as terminal:
        terminal.expect("This turn deleted 20 files")
        asked = len(model.requests)
        agent.submit(terminal, "rewind undo")
        terminal.expect("delete  new.py", "to go ahead")
        assert project.paths() == {"new.py"}
        agent.submit(terminal, "rewind yes")
        terminal.expect("Done: 21 changes")
        assert project.state() == before
        assert len(model.requests) == asked
        for turn, tag in enumerate(["T2", "T3"], 2):
            agent.submit(terminal, f"[{tag}] go on")
            wait_for(lambda turn=turn: ends(project) == turn)
            assert model.talk.count(NOTE) == 1
            assert "This turn deleted" not in model.talk
    labels = [row.label for row in project.ws.timeline().records if row.kind == "turn"]
    assert labels == ["[T1] tidy up", "[T2] go on", "[T3] go on"]
    assert project.ws.status().last_failure is None
