"""`rewind hook`, on payloads that real hosts sent."""

import contextlib
import json
import os
import signal

import pytest
from support import FIXTURES, PATIENCE_SECONDS, notes, wait_for

from gitless_rewind import RefusedError, Restore
from gitless_rewind._hosts.base import host_forker
from gitless_rewind._system.lock import exclusive

PAYLOADS = FIXTURES / "payloads"


class Host:
    def __init__(self, project, folder):
        self.project, self.folder, self.name = project, folder, folder.removesuffix("-1").removesuffix("-2")

    def send(self, event, *, plugin=None, **changes):
        """All in one session and, unless `changes` say otherwise, one turn."""
        text = (PAYLOADS / self.folder / f"{event}.json").read_text()
        payload = json.loads(
            text.replace("/home/user/project", str(self.project.root)).replace(
                "/home/user", str(self.project.home)
            )
        )
        if self.name == "opencode":
            name = (
                event.removesuffix(".write")
                .removesuffix(".apply_patch")
                .removesuffix(".patch")
                .removesuffix(".edit.error")
                .removesuffix(".edit")
            )
            own = (
                payload.get("sessionID")
                or payload.get("input", {}).get("sessionID")
                or payload["event"]["properties"]["sessionID"]
            )
            payload = json.loads(json.dumps(payload).replace(own, "S"))
            payload = {"event": name, "directory": str(self.project.root), "payload": payload | changes} | (
                plugin or {}
            )
        else:
            turn = {key: "one" for key in ("prompt_id", "turn_id") if key in payload}
            payload |= (
                {"session_id": "S"}
                | turn
                | ({"tool_use_id": "call"} if "tool_use_id" in payload else {})
                | changes
            )
        self.raw(json.dumps(payload).encode())

    def raw(self, data):
        done = self.project.cli("hook", self.name, stdin=data, cwd=self.project.tmp)
        assert (done.stdout, done.stderr) == (b"", b"")


# Without the resident process, each event starts Python twice.
@pytest.fixture(params=[pytest.param(0, marks=pytest.mark.full), 1], ids=["plain", "resident"])
def project(project, request):
    project.set(daemon=request.param)
    if request.param:
        project.cli("daemon", "start")
    yield project
    project.cli("daemon", "stop")


def turns(project):
    return [row.label for row in project.ws.timeline().records if row.kind == "turn"]


def undone(project):
    return set(notes(project.undo().changes))


@pytest.mark.parametrize("folder", ["claude-code", "codex"])
def test_a_prompt_typed_mid_turn_and_an_interruption(project, folder):
    host = Host(project, folder)
    host.send("UserPromptSubmit")
    host.send("PreToolUse.Bash")
    project.write("by-shell")
    host.send("UserPromptSubmit.mid-turn")
    host.send("Interrupt")
    project.write("by-hand")
    host.send("SessionEnd")
    assert (turns(project), undone(project)) == (["[T1] create a.txt"], {"by-shell"})


def test_claude_a_failed_tool_a_changed_folder_resume_and_compaction(project):
    host = Host(project, "claude-code")
    project.env["CLAUDE_PROJECT_DIR"] = str(project.root)
    elsewhere = str(project.write("sub/f").parent)
    host.send("UserPromptSubmit")
    host.send("PreToolUse.Bash", cwd=elsewhere)
    project.write("by-shell")
    host.send("PostToolUseFailure.Bash", cwd=elsewhere)
    project.write("by-hand")
    for event in (
        "PostToolBatch",
        "PreCompact",
        "SubagentStop.compaction",
        "SessionStart.compact",
        "PostCompact",
        "Stop",
        "SessionStart.resume",
    ):
        host.send(event)
    assert (len(turns(project)), undone(project), project.ws.status().last_failure) == (1, {"by-shell"}, None)


def test_claude_a_background_subagent_belongs_to_the_turn_that_started_it(project):
    host = Host(project, "claude-code")
    project.write(".gitignore", "sub.txt\n")
    for event in (
        "UserPromptSubmit",
        "PreToolUse.Agent",
        "SubagentStart",
        "PreToolUse.Write.in-subagent",
        "Stop.background-running",
    ):
        host.send(event)
    project.write("sub.txt")
    host.send("PostToolUse.Write.in-subagent")
    project.write("by-hand")
    for event in ("UserPromptSubmit.task-notification", "PreToolUse.Write"):
        host.send(event, prompt_id="two")
    project.write("a.txt")
    for event in ("PostToolUse.Write", "Stop"):
        host.send(event, prompt_id="two")
    assert (len(turns(project)), undone(project)) == (1, {"sub.txt", "a.txt"})


def test_codex_patches_name_their_paths_also_through_the_shell_and_in_subagents(project):
    host = Host(project, "codex")
    project.write(".gitignore", "*.txt\n")
    patch = json.loads((PAYLOADS / "codex/PreToolUse.apply_patch.update-move-delete.json").read_text())[
        "tool_input"
    ]["command"]
    named = {line.split(": ")[1] for line in patch.splitlines() if line.startswith("*** ") and ": " in line}
    host.send("UserPromptSubmit")
    for event, names in (
        ("apply_patch.update-move-delete", named),
        ("Bash.in-subagent", ["by-subagent"]),
        ("apply_patch.via-shell", ["here.txt"]),
    ):
        changes = {"turn_id": "its own"} if "subagent" in event else {}
        if "shell" in event:
            host.send("PreToolUse.Bash", tool_use_id="call_18875007")
        host.send(f"PreToolUse.{event}", **changes)
        for name in names:
            project.write(name)
        host.send(f"PostToolUse.{event}", **changes)
    project.write("by-hand")
    host.send("Stop")
    assert len(named) >= 3
    assert (len(turns(project)), undone(project)) == (1, named | {"by-subagent", "here.txt"})


def test_gemini_tools_with_no_id_a_subagent_and_added_context(project):
    host = Host(project, "gemini-cli")
    project.write(".gitignore", "a.txt\n")
    host.send("BeforeAgent", prompt="<hook_context>added</hook_context>\n\ntyped")
    for event in ("BeforeTool.invoke_agent", "BeforeTool.write_file"):
        host.send(event)
    project.write("a.txt")
    host.send("AfterTool.write_file")
    project.write("by-hand")
    for event in ("AfterTool.invoke_agent", "SessionEnd"):
        host.send(event)
    assert (turns(project), project.ws.open_turns(), undone(project)) == (["typed"], (), {"a.txt"})


@pytest.mark.parametrize(
    ("folder", "prompt", "tool", "idle"),
    [
        ("opencode-1", "chat.message", "tool.execute.{}.apply_patch", "session.idle"),
        ("opencode-2", "prompt", "execute.{}.patch", "experimental.idle"),
    ],
)
def test_opencode_a_patch_and_a_prompt_typed_mid_turn(project, folder, prompt, tool, idle):
    host = Host(project, folder)
    project.write(".gitignore", "p.txt\n")
    host.send(prompt)
    host.send(tool.format("before"))
    host.send(prompt, plugin={"isMidTurn": True}, messageID="another")
    project.write("p.txt")
    host.send(tool.format("after"))
    project.write("by-hand")
    host.send(idle)
    assert (len(turns(project)), undone(project)) == (1, {"p.txt"})


@pytest.mark.parametrize("named", ["my.cfg", "@app/my.cfg"])
def test_gemini_the_file_that_it_takes_a_wrong_path_for_is_the_one_copied(project, named):
    host, edited = Host(project, "gemini-cli"), "app/my.cfg"
    project.write(".gitignore", "*.cfg\n")
    project.write(edited, "old")
    arguments = {"file_path": named, "old_string": "old", "new_string": "new"}
    host.send("BeforeAgent")
    host.send("BeforeTool.replace", tool_input=arguments)
    answer = {"returnDisplay": {"filePath": str(project.write(edited, "new"))}}
    host.send("AfterTool.replace", tool_input=arguments, tool_response=answer)
    host.send("AfterAgent")
    assert (project.undo().complete, project.read(edited)) == (True, "old")


def test_a_prompt_that_codex_also_sends_through_claude_codes_hook_is_recorded_once(project):
    own, borrowed = Host(project, "codex"), Host(project, "codex")
    borrowed.name = "claude-code"
    for event in ("UserPromptSubmit", "Stop", "SessionEnd"):
        own.send(event)
        borrowed.send(event)
    assert (len(turns(project)), [row.host for row in project.ws.timeline().branches]) == (1, ["codex"])


def test_editors_and_copilot_that_load_claude_codes_settings_leave_no_trace(project):
    host = Host(project, "copilot-cli")
    host.name = "claude-code"
    host.send("UserPromptSubmit")
    host.send("permissionRequest")
    cursor = {"hook_event_name": "beforeSubmitPrompt", "conversation_id": "c", "cursor_version": "2"}
    vs_code = {"hookEventName": "UserPromptSubmit", "sessionId": "s", "timestamp": "2026-01-01T00:00:00Z"}
    for payload in (cursor, vs_code):
        host.raw(json.dumps(payload | {"cwd": str(project.root)}).encode())
    assert (project.store.exists(), project.ws.status().last_failure) == (False, None)
    report = project.json("doctor", prefix=["env", f"PATH={project.tmp}"])
    assert [row["last_event"] for row in report["hosts"]] == [None] * 7


def test_nonsense_is_logged_and_unknown_events_are_passed_over(project):
    host = Host(project, "claude-code")
    host.send("Stop", hook_event_name="SomethingNew", a_new_field=[1])
    host.send("SessionEnd")
    assert (project.ws.status().last_failure, project.store.exists()) == (None, False)
    for data, cause in ((b"", "JSON"), (b"\xff[", "JSON"), (b'{"hook_event_name": "Stop", "cwd": 1}', "cwd")):
        host.raw(data)
        assert cause in project.json("status")["last_failure"]["message"]
    for words in ([], ["no-such-host"], ["codex", "--oops"]):
        assert project.cli("hook", *words).stderr == b""


def send_too_late(host, event, **changes):
    """The hook gives up while the store is locked, and its work gets there afterwards."""
    project = host.project
    usual_timeout = project.env["REWIND_HOOK_TIMEOUT"]
    # On a busy machine a short timeout can pass before any work is started. Then try a longer one.
    for seconds in (1, 5, 25):
        (project.ledger / "failures.log").unlink(missing_ok=True)
        project.set(hook_timeout=seconds)
        with exclusive(str(next(project.ledger.glob("locks/*.write"))), PATIENCE_SECONDS) as is_held:
            assert is_held
            host.send(event, **changes)
            assert "hook_timeout" in project.json("status")["last_failure"]["message"]
        project.set(hook_timeout=usual_timeout)
        with contextlib.suppress(AssertionError):
            wait_for(lambda: "took longer" in project.ws.status().last_failure.message, 60)
            return
    pytest.fail("The late work never reported.")


@pytest.mark.full
def test_a_hook_gives_up_at_its_timeout_and_the_turns_first_tool_makes_up_for_it(project):
    host = Host(project, "gemini-cli")
    host.send("BeforeAgent", prompt="one")
    host.send("AfterAgent")
    send_too_late(host, "BeforeAgent", prompt="two")
    assert turns(project) == ["one"]
    host.send("BeforeTool.run_shell_command")
    project.write("f")
    host.send("AfterTool.run_shell_command")
    host.send("AfterAgent")
    plan = project.undo()
    assert (turns(project), set(notes(plan.changes)), plan.warnings) == (["one", "two"], {"f"}, ())


@pytest.mark.full
def test_a_turn_whose_first_tool_ran_before_any_checkpoint_says_so(project):
    host = Host(project, "claude-code")
    project.snap()
    send_too_late(host, "UserPromptSubmit")
    send_too_late(host, "PreToolUse.Bash")
    project.write("f")
    host.send("PostToolUse.Bash")
    assert turns(project) == ["[T1] create a.txt"]
    plan = project.undo(force=True)
    assert (notes(plan.conflicts), plan.complete, project.paths()) == ({"f": "uncertain"}, False, set())
    assert "hook_timeout" in plan.warnings[0]


@pytest.mark.parametrize("event", ["PreToolUse.Bash", "Stop"])
def test_claude_a_prompt_typed_during_the_last_answer_becomes_the_next_turns(project, event):
    host = Host(project, "claude-code")
    host.send("UserPromptSubmit", prompt="first")
    host.send("UserPromptSubmit", prompt="second")
    host.send("Stop")
    host.send(event, prompt_id="two")
    assert turns(project) == ["first", "second"]


def test_claude_a_refused_command_beside_a_background_shell_does_not_hold_the_turn_open(project):
    host = Host(project, "claude-code")
    host.send("UserPromptSubmit")
    host.send("PreToolUse.Bash")
    assert "may still be running" in project.json("undo", "--dry-run")["warnings"][0]
    host.send("Stop", background_tasks=[{"id": "b", "type": "shell", "status": "running"}])
    project.write("by-hand")
    assert (project.ws.open_turns(), undone(project)) == ((), set())


@pytest.mark.parametrize("folder", ["claude-code", "codex"])
def test_what_changed_after_a_request_for_approval_with_no_report_is_uncertain(project, folder):
    host = Host(project, folder)
    host.send("UserPromptSubmit")
    host.send("PreToolUse.Bash")
    host.send("PreToolUse.Bash", hook_event_name="PermissionRequest", tool_use_id=None)
    project.write("f")
    host.send("Interrupt")
    assert notes(project.ws.preview(Restore(action="undo")).conflicts) == {"f": "uncertain"}


def test_codex_a_rejected_patch_owns_no_other_file(project):
    host = Host(project, "codex")
    host.send("UserPromptSubmit")
    host.send("PreToolUse.apply_patch")
    project.write("by-hand")
    host.send("Stop")
    assert undone(project) == set()


def test_gemini_what_follows_a_tool_that_never_reported_is_uncertain_also_after_quitting(project):
    host = Host(project, "gemini-cli")
    host.send("BeforeAgent")
    host.send("BeforeTool.run_shell_command")
    project.write("f")
    host.send("SessionEnd")
    assert notes(project.ws.preview(Restore(action="undo")).conflicts) == {"f": "uncertain"}


def test_a_hook_starts_the_resident_process_and_replaces_a_dead_one(project):
    project.set(daemon=1)
    if pid := project.json("daemon", "status")["pid"]:
        os.kill(pid, signal.SIGKILL)
    Host(project, "codex").send("UserPromptSubmit")
    wait_for(lambda: project.json("daemon", "status")["state"] == "running")
    assert len(turns(project)) == 1


@pytest.mark.parametrize(
    ("folder", "prompt"), [("claude-code", "UserPromptSubmit"), ("gemini-cli", "BeforeAgent")]
)
@pytest.mark.parametrize("transcript", ["", "not JSON\n", '{"type": "something else"}\n'])
@pytest.mark.full
def test_an_unknown_turn_or_transcript_rolls_the_files_back(project, folder, prompt, transcript):
    Host(project, folder).send(prompt, transcript_path=str(project.tmp / "transcript"))
    project.write(project.tmp / "transcript", transcript)
    project.write("f")
    with pytest.raises(RefusedError, match="could not be forked"):
        project.ws.restore(
            Restore(checkpoint="1", scope="workspace", fork=True), fork_with=host_forker(project.env)
        )
    assert project.paths() == {"f"}
