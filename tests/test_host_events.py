"""What each host's payloads are taken to mean."""

import itertools
import json
import re

import pytest
from support import FIXTURES

from gitless_rewind._hosts.base import host_named

PROJECT = "/home/user/project"
SKIPPED = {"Glob", "Grep", "Read"}
ENVIRON = {"HOME": "/home/user", "PWD": PROJECT}


def sample(name):
    return json.loads((FIXTURES / "payloads" / f"{name}.json").read_text())


def before_tool(host, tool, arguments, cwd=PROJECT):
    if host == "opencode-1":
        given = sample("opencode-1/tool.execute.before.bash")
        given["input"]["tool"], given["output"]["args"] = tool, arguments
        payload = {"event": "tool.execute.before", "directory": cwd, "payload": given}
    elif host == "opencode-2":
        given = sample("opencode-2/execute.before.shell") | {"tool": tool, "input": arguments}
        payload = {"event": "execute.before", "directory": cwd, "payload": given}
    elif host == "dsh":
        payload = {"kind": "before", "session": "S", "folder": PROJECT, "cwd": cwd, "tool": tool} | arguments
    else:
        name = "BeforeTool.run_shell_command" if host == "gemini-cli" else "PreToolUse.Bash"
        payload = sample(f"{host}/{name}") | {"tool_name": tool, "tool_input": arguments, "cwd": cwd}
    [event] = host_named(host.rstrip("-12")).events(payload, ENVIRON)
    assert event.kind == "before"
    return event


@pytest.mark.parametrize(
    ("host", "tool", "folder_argument", "dialect"),
    [
        ("claude-code", "Bash", None, "posix"),
        ("claude-code", "PowerShell", None, "powershell"),
        ("codex", "Bash", None, "posix"),
        ("gemini-cli", "run_shell_command", "dir_path", "posix"),
        ("opencode-1", "bash", "workdir", "posix"),
        ("opencode-2", "shell", "workdir", "posix"),
        ("dsh", "bash", None, "posix"),
        ("dsh", "pwsh", None, "powershell"),
    ],
)
@pytest.mark.needs("POSIX paths")
def test_a_shell_tool_gives_its_command_folder_and_dialect(host, tool, folder_argument, dialect):
    if folder_argument:
        event = before_tool(host, tool, {"command": "rm .env", folder_argument: "sub"})
    else:
        event = before_tool(host, tool, {"command": "rm .env"}, cwd=f"{PROJECT}/sub")
    assert (event.command, event.cwd, event.dialect) == ("rm .env", f"{PROJECT}/sub", dialect)
    assert event.paths == ()


@pytest.mark.parametrize(
    ("host", "tool", "arguments"),
    [
        ("claude-code", "Write", {"file_path": "/home/user/.zshrc"}),
        ("codex", "apply_patch", {"command": "*** Begin Patch\n*** Delete File: /home/user/.zshrc\n"}),
        ("gemini-cli", "write_file", {"file_path": "/home/user/.zshrc"}),
        ("opencode-1", "write", {"filePath": "/home/user/.zshrc"}),
        ("opencode-2", "edit", {"path": "/home/user/.zshrc"}),
        ("dsh", "write", {"paths": ["/home/user/.zshrc"]}),
    ],
)
def test_a_write_tool_gives_a_path_outside_the_workspace(host, tool, arguments):
    event = before_tool(host, tool, arguments)
    assert (event.paths, event.command) == (("/home/user/.zshrc",), "")


@pytest.mark.parametrize(
    ("host", "tilde"), [("opencode-1", f"{PROJECT}/~"), ("opencode-2", "/home/user")], ids=["1", "2"]
)
@pytest.mark.needs("POSIX paths")
def test_only_opencode_2_takes_a_tilde_for_the_home_folder(host, tilde):
    assert before_tool(host, "write", {"path": "~/.zshrc"}).paths == (f"{tilde}/.zshrc",)
    assert before_tool(host, "patch", {"patchText": "*** Add File: ~/new"}).paths == (f"{tilde}/new",)
    assert before_tool(host, "shell", {"command": "ls", "workdir": "~"}).cwd == tilde
    assert before_tool(host, "write", {"path": "~draft"}).paths == (f"{PROJECT}/~draft",)


@pytest.mark.parametrize(
    ("hook", "sender"),
    [*itertools.product(["claude-code", "codex", "gemini-cli"], repeat=2), ("claude-code", "copilot-cli")],
)
def test_a_hook_takes_the_payloads_of_its_own_host_and_no_others(hook, sender):
    inherited = {"CLAUDE_CODE_SESSION_ID": "outer", "GEMINI_SESSION_ID": "outer"}
    taken = set()
    for path in (FIXTURES / "payloads" / sender).iterdir():
        payload = json.loads(path.read_text())
        if payload.get("hook_event_name") != "SessionStart":  # no hook is installed for it
            taken.add(host_named(hook).is_sender(payload, inherited))
    assert taken == {hook == sender}


def test_claude_code_is_known_by_its_session_whatever_fields_it_gains():
    payload = sample("claude-code/Stop") | {"timestamp": "now", "turn_id": "1"}
    assert host_named("claude-code").is_sender(payload, {"CLAUDE_CODE_SESSION_ID": payload["session_id"]})


def test_claude_codes_matcher_leaves_out_three_tools_also_as_a_whole_name_with_no_look_ahead():
    matcher = host_named("claude-code").tool_matcher
    near_misses = {name[:place] + "x" + name[place + 1 :] for name in SKIPPED for place in range(5)}
    names = SKIPPED | near_misses | {"Bash", "Edit", "Write", "LS", "mcp__files__write"}
    assert {name for name in names if not re.fullmatch(matcher, name)} == SKIPPED
    assert "(?" not in matcher
