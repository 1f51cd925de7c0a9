"""What Copilot CLI's and Qwen Code's payloads are taken to mean, and the settings that are written for them."""

import json
import os
import time

import pytest
from support import FIXTURES

from gitless_rewind import RefusedError, Restore, SessionInfo
from gitless_rewind._hosts.base import Reply, host_forker, host_named
from gitless_rewind._hosts.typed import command_in

PROJECT = "/home/user/project"
COPILOT, QWEN = "copilot-cli", "qwen-code"


def sample(host, name):
    return json.loads((FIXTURES / "payloads" / host / f"{name}.json").read_text())


def events(host, name, home="/home/user", **changes):
    return host_named(host).events(
        sample(host, name) | changes, {"HOME": str(home), "USERPROFILE": str(home)}
    )


@pytest.mark.parametrize(
    ("host", "name", "expected"),
    [
        (COPILOT, "UserPromptSubmit", {"kind": "begin", "prompt": "[T1] go", "is_typed": True}),
        (COPILOT, "UserPromptSubmit.notification", {"kind": "continue"}),
        (COPILOT, "UserPromptSubmit.autopilot", {"kind": "continue"}),
        (COPILOT, "UserPromptSubmit.subagent", None),
        (COPILOT, "PreToolUse", {"kind": "before", "command": "touch a", "cwd": PROJECT, "paths": ()}),
        (COPILOT, "PreToolUse.apply_patch", {"kind": "before", "paths": (os.path.join(PROJECT, "a"),)}),
        (COPILOT, "Notification", {"kind": "ask"}),
        (COPILOT, "PostToolUse", {"kind": "after", "background_command": ""}),
        (COPILOT, "PostToolUse.background", {"kind": "after", "background_command": "1"}),
        (COPILOT, "PostToolUseFailure", {"kind": "after", "paths": (f"{PROJECT}/a",)}),
        (COPILOT, "Stop", {"kind": "end", "in_background": False}),
        (COPILOT, "Stop.subagent", None),
        (COPILOT, "SessionEnd", {"kind": "close", "is_late": True}),
        (QWEN, "UserPromptSubmit", {"kind": "begin", "prompt": "[T1] go", "is_typed": True}),
        (QWEN, "UserPromptSubmit.after-tool", None),
        (QWEN, "UserPromptSubmit.mid-turn", {"prompt": "[T4] mid", "is_typed": False, "takes_note": True}),
        (QWEN, "PreToolUse.write_file", {"kind": "before", "paths": (f"{PROJECT}/a",), "command": ""}),
        (QWEN, "PreToolUse.run_shell_command", {"kind": "before", "command": "mkdir s; exit 3"}),
        (QWEN, "PostToolUse.background", {"kind": "after", "background_command": "bg_9bf9ac5a"}),
        (QWEN, "PostToolUseFailure", {"kind": "after", "background_command": ""}),
        (QWEN, "Stop", {"kind": "end", "in_background": False}),
        (QWEN, "Stop.subagent-running", {"kind": "end", "in_background": True}),
        (QWEN, "SessionEnd", {"kind": "close", "is_late": True}),
    ],
)
def test_what_an_event_means(host, name, expected):
    found = [{field: getattr(event, field) for field in expected or ()} for event in events(host, name)]
    assert found == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("host", "name", "changes", "is_command"),
    [
        (COPILOT, "UserPromptSubmit", {"prompt": "rewind undo"}, True),
        (COPILOT, "UserPromptSubmit.subagent", {"prompt": "rewind undo"}, False),
        (COPILOT, "UserPromptSubmit.scheduled", {}, False),
        (QWEN, "UserPromptSubmit", {"submitted_prompt": "rewind undo"}, True),
        (QWEN, "UserPromptSubmit", {"submitted_prompt": "rewind undo", "agent_id": "a"}, False),
        (QWEN, "UserPromptSubmit.after-tool", {"prompt": "rewind undo"}, False),
    ],
)
def test_only_a_typed_prompt_is_a_command(host, name, changes, is_command):
    assert any(map(command_in, events(host, name, **changes))) == is_command


def test_qwen_a_paste_is_recorded_in_full_and_without_reminders():
    whole = "<system-reminder>\nx\n</system-reminder>\n\nfix this: long text"
    [event] = events(
        QWEN, "UserPromptSubmit", prompt=whole, submitted_prompt="fix this: [Pasted Content 9 chars]"
    )
    assert event.prompt == "fix this: long text"


@pytest.mark.parametrize(
    ("host", "tool", "arguments", "expected"),
    [
        (COPILOT, "Write", {"path": "/home/user/.zshrc"}, [(("/home/user/.zshrc",), PROJECT)]),
        (COPILOT, "Write", {"path": "/home/user/.copilot/session-state/S/plan.md"}, []),
        (COPILOT, "Read", {"path": "a"}, []),
        (COPILOT, "server-tool", {"path": "a"}, [((), PROJECT)]),
        (QWEN, "edit", {"file_path": r"/x/a\ b"}, [((r"/x/a\ b", "/x/a b"), PROJECT)]),
        (QWEN, "notebook_edit", {"notebook_path": "/x/n"}, [(("/x/n",), PROJECT)]),
        (QWEN, "write_file", {"file_path": "/home/user/.qwen/projects/p/memory/m.md"}, []),
        (QWEN, "run_shell_command", {"command": "ls", "directory": "/x"}, [((), "/x")]),
        (QWEN, "read_file", {"file_path": "a"}, []),
    ],
)
@pytest.mark.needs("POSIX paths")
def test_a_tools_paths_and_folder(host, tool, arguments, expected):
    name = "PreToolUse" if host == COPILOT else "PreToolUse.write_file"
    found = events(host, name, tool_name=tool, tool_input=arguments)
    assert [(event.paths, event.cwd) for event in found] == expected


def test_copilot_two_commands_that_run_at_once_are_told_apart():
    [before], [after] = events(COPILOT, "PreToolUse"), events(COPILOT, "PostToolUse")
    [other] = events(COPILOT, "PreToolUse", tool_input={"command": "touch b"})
    assert before.call == after.call != other.call


def result(content):
    return {"type": "tool.execution_complete", "data": {"result": {"content": content}}}


def write_transcript(project, session, rows):
    path = project.home / ".copilot/session-state" / session / "events.jsonl"
    project.write(path, "".join(json.dumps(row) + "\n" for row in rows) + '{"half": "shellId')


STARTED = result("<command started in background with shellId: 1>")
SUBAGENT = {"type": "subagent.started", "agentId": "A"}


@pytest.mark.parametrize(
    ("rows", "shells", "has_subagent"),
    [
        ([STARTED], ("1",), False),
        ([result("<command started in detached background with shellId: my server>")], ("my server",), False),
        (
            [result("x\n<command with shellId: 2 is still running after 30 seconds. Use read_bash.>")],
            ("2",),
            False,
        ),
        ([result("<command with shellId: 3 moved to background by the user. Wait.>")], ("3",), False),
        (
            [
                result(
                    "<command started in background with shellId: 1>\n<shellId: 0 completed with exit code 0>"
                )
            ],
            (),
            False,
        ),
        ([STARTED, result("\n<shellId: 1 completed with exit code 0>")], (), False),
        ([STARTED, result("<command with id: 1 stopped>")], (), False),
        (
            [
                STARTED,
                {
                    "type": "system.notification",
                    "data": {"kind": {"type": "shell_completed", "shellId": "1"}},
                },
            ],
            (),
            False,
        ),
        ([STARTED, SUBAGENT, {"type": "session.resume"}], (), False),
        ([SUBAGENT], (), True),
        ([SUBAGENT, SUBAGENT | {"type": "subagent.completed"}], (), False),
    ],
)
def test_copilot_what_still_runs_at_a_turns_end(project, rows, shells, has_subagent):
    write_transcript(project, "S", rows)
    [end] = events(COPILOT, "Stop", project.home, session_id="S")
    assert (end.background_commands, end.in_background) == (shells, has_subagent)


@pytest.mark.parametrize("parent", ["S", "A"])
def test_copilot_a_subagents_tool_belongs_to_the_users_session(project, parent):
    write_transcript(project, "S", [SUBAGENT])
    write_transcript(project, "other", [STARTED])
    [event] = events(COPILOT, "PreToolUse.subagent", project.home, parent_agent_id=parent)
    assert event.session == "S"


def test_copilot_a_subagents_tool_may_be_reported_before_the_transcript_names_its_parent(
    project, monkeypatch
):
    write_transcript(project, "S", [STARTED])
    monkeypatch.setattr(time, "sleep", lambda _: write_transcript(project, "S", [STARTED, SUBAGENT]))
    [event] = events(COPILOT, "PreToolUse.subagent", project.home, parent_agent_id="A")
    assert event.session == "S"


def test_qwen_what_still_runs_at_a_turns_end(project):
    for session, name, status in [("S", "a", "running"), ("S", "b", "completed"), ("other", "c", "running")]:
        path = project.home / f".qwen/tmp/hash/background-shells/{session}/shell-{name}.status"
        project.write(path, json.dumps({"id": name, "status": status}))
    [end] = events(QWEN, "Stop", project.home, session_id="S")
    assert end.background_commands == ("a",)


@pytest.mark.parametrize("hook", ["claude-code", "codex", "gemini-cli", COPILOT, QWEN])
@pytest.mark.parametrize("sender", [COPILOT, QWEN])
def test_only_its_own_hook_takes_a_payload(hook, sender):
    payload = sample(sender, "UserPromptSubmit")
    own = (
        {"COPILOT_PROJECT_DIR": PROJECT}
        if sender == COPILOT
        else {"QWEN_CODE_SESSION_ID": payload["session_id"]}
    )
    environ = {"CLAUDE_CODE_SESSION_ID": "outer", "QWEN_CODE_SESSION_ID": "outer"} | own
    assert host_named(hook).is_sender(payload, environ) == (hook == sender)


def test_copilot_a_name_cannot_end_the_code_block_of_an_answer():
    output = host_named(COPILOT).output({}, Reply(answer="delete\n```"))
    assert output == {"handled": True, "responseContent": "````\ndelete\n```\n````"}


@pytest.mark.parametrize("host", [COPILOT, QWEN])
def test_a_turn_that_is_not_in_the_transcript_is_not_forked(project, host):
    with project.turn(info=SessionInfo(host=host)):
        project.write("a")
    with pytest.raises(RefusedError, match=r"not in .* transcript"):
        project.ws.restore(Restore(action="undo", fork=True), fork_with=host_forker(project.env))
    assert project.paths() == {"a"}


@pytest.mark.full
@pytest.mark.parametrize(
    ("host", "variable", "user_file", "project_file"),
    [
        (COPILOT, "COPILOT_HOME", ".copilot/settings.json", ".github/copilot/settings.local.json"),
        (QWEN, "QWEN_HOME", ".qwen/settings.json", ".qwen/settings.json"),
    ],
)
def test_install_doctor_and_uninstall(project, host, variable, user_file, project_file):
    def report(exits):
        rows = project.json("doctor", exits=exits, prefix=["env", f"PATH={project.tmp}"])["hosts"]
        return next(row for row in rows if row["host"] == host)

    mine = '// mine\n{"disableAllHooks": true}\n'
    path = project.write(project.home / user_file, mine)
    project.cli("install", host)
    assert report(exits=1)["remedy"] == f"Remove disableAllHooks from {path}."
    project.cli("uninstall", host)
    assert path.read_text() == mine

    project.env[variable] = str(project.tmp / "elsewhere")
    assert project.json("install", host)["hosts"][0]["changed"] == [f"{project.tmp}/elsewhere/settings.json"]
    project.cli("install", host, "--project")
    assert f"hook {host} --reply" in project.read(project_file)
    assert report(exits=0)["installed"] == "project"
