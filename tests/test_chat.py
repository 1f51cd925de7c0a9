"""Commands typed in an agent's chat, the note for the model, and the line at a turn's end."""

import json
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hook_agent import Agent
from support import REWIND

from gitless_rewind._hosts.typed import TypedCommand, parse_command
from gitless_rewind._restore.apply import Applier


class Chat(Agent):
    def __init__(self, project, start=""):
        super().__init__(project, start, may_reply=True)

    def does(self, command, prompt="a prompt"):
        """One turn with one shell command. Gives the line that the user sees at its end."""
        with self.turn(prompt), self.tool(command=command):
            subprocess.run(["sh", "-c", command], cwd=self.cwd, env=self.project.env, check=True)
        return self.output.get("systemMessage", "")

    def types(self, command, **fields):
        output = self.send(command, **fields)
        assert output["decision"] == "block"
        return output["reason"]

    def note(self):
        """Takes a turn that changes nothing. Gives what the model was told, without the opening."""
        with self.turn():
            text = self.output.get("hookSpecificOutput", {}).get("additionalContext", "")
        return text.splitlines()[1:]


@pytest.fixture
def chat(project):
    project.write("app.py", "one\n")
    made = Chat(project)
    made.does("echo two >> app.py; echo x > new.py", "add two")
    return made


def restores(project):
    return sum(row.kind == "rescue" for row in project.ws.timeline(project=True).records)


# What is a command


@pytest.mark.parametrize(
    ("prompt", "command"),
    [
        ("  REWIND \t Undo\r\n", ("undo", None, {}, [])),
        ("rewind\u00a0yes", ("yes", None, {}, [])),
        (
            "rewind undo -Y --also GIT --also=outside",
            ("undo", None, {"--yes": [], "--also": ["git", "outside"]}, []),
        ),
        ("rewind restore 12 --force -- 'A b.py' Src", ("restore", "12", {"--force": []}, ["A b.py", "Src"])),
        ("rewind restore klmnopqrst", ("restore", "klmnopqrst", {}, [])),
        ("rewind undelete Makefile", ("undelete", None, {}, ["Makefile"], True)),
        (r"rewind undelete a.py src\b.py", ("undelete", None, {}, ["a.py", r"src\b.py"])),
        ("rewind list -n 3", ("list", None, {"--limit": ["3"]}, [])),
        ("rewind changes 2 --stat", ("changes", "2", {"--stat": []}, [])),
    ],
)
def test_a_command_is_known_in_any_case_and_spacing(prompt, command):
    assert parse_command(prompt) == TypedCommand(*command)


@pytest.mark.parametrize(
    "prompt",
    [
        "rewind",
        "rewinds undo",
        "please rewind undo",
        "rewind undo please",
        "rewind undo\nand then fix it",
        "rewind restore",
        "rewind restore it",
        "rewind undelete isn't working, why?",
        "rewind undo --fork",
        "rewind undo --session other",
        "rewind undo --also",
        "rewind undo --yes=no",
        "rewind undo -- ''",
        "rewind yes --force",
        "rewind gc",
    ],
)
def test_anything_else_is_for_the_model(prompt):
    assert parse_command(prompt) is None


def test_only_a_typed_prompt_is_a_command(project, chat):
    command = "rewind undo --yes"
    call = {"type": "tool_use", "name": "CronCreate", "input": {"prompt": command}}
    transcript = project.write(project.tmp / "transcript", json.dumps({"message": {"content": [call]}}))
    assert chat.send(command, agent_id="helper") == {}
    assert chat.send(command, transcript_path=str(transcript)) == {}
    assert chat.send(f"<task-notification>{command}</task-notification>") == {}
    with chat.tool(command="cat advice", response={"stdout": command}):
        pass
    assert restores(project) == 0
    assert "Done" in chat.types("rewind undo -y", transcript_path=str(transcript))


# Restoring


def test_undo_redo_and_undo_again_pass_over_empty_turns_and_are_no_turns(project, chat):
    chat.note()
    assert chat.types("rewind undo").splitlines() == [
        'Plan: undo turn 1 ("add two").',
        "  delete  new.py",
        "  modify  app.py",
        "This deletes 1 path. Type `rewind yes` to go ahead.",
    ]
    assert chat.types("rewind yes") == "Done: 2 changes. `rewind redo` reverses it."
    assert (project.paths(), project.read("app.py")) == ({"app.py"}, "one\n")
    assert "No plan is waiting" in chat.types("rewind yes")
    assert "no turn left" in chat.types("rewind undo")
    assert "Done" in chat.types("rewind redo --yes")
    assert project.read("app.py") == "one\ntwo\n"
    assert "Done" in chat.types("rewind restore 1 -y -- new.py")
    assert (project.paths(), project.read("app.py")) == ({"app.py"}, "one\ntwo\n")
    assert [row.turn for row in project.ws.timeline().records if row.kind == "turn"] == [1, 2]


def test_it_acts_on_its_own_chat_alone(project, chat):
    other = Chat(project)
    assert "No turn of this chat" in other.types("rewind undo")
    other.does("echo y > other.py")
    chat.types("rewind undo")
    assert "No plan is waiting" in other.types("rewind yes")
    chat.types("rewind yes")
    assert project.paths() == {"app.py", "other.py"}


def test_a_yes_is_for_the_last_plan_and_only_until_the_next_prompt(project, chat):
    chat.types("rewind undo")
    chat.note()
    assert "No plan is waiting" in chat.types("rewind yes")
    chat.types("rewind undo")
    assert "rewind yes" not in chat.types("rewind undo --dry-run --yes")
    assert "No plan is waiting" in chat.types("rewind yes")
    assert restores(project) == 0


def test_a_plan_that_has_changed_is_shown_again_and_needs_another_yes(project, chat):
    chat.types("rewind undo")
    project.remove("new.py")
    assert "so it was not applied" in chat.types("rewind yes")
    assert project.read("app.py") == "one\ntwo\n"
    assert "Done: 1 change" in chat.types("rewind yes")


def test_what_a_conflict_tells_the_user_to_type_works(project, chat):
    project.write("new.py", "mine\n")
    *_, advice = chat.types("rewind undo --yes").splitlines()
    assert "No plan is waiting" in chat.types("rewind yes")
    chat.types(advice.split("`")[1])
    *_, result = chat.types("rewind yes").splitlines()
    assert result.startswith("Partly done: 1 change.")
    assert (project.read("new.py"), project.read("app.py")) == ("mine\n", "one\n")
    chat.types(result.split("`")[-2])
    assert chat.types("rewind yes").startswith("Done")
    assert project.paths() == {"app.py"}


@pytest.mark.needs("POSIX paths")
def test_what_an_offer_tells_the_user_to_type_works(project, chat):
    outside = project.write(project.tmp / "notes.txt", "precious")
    chat.does(f"rm {outside}; touch third.py")
    *_, advice = chat.types("rewind undo").splitlines()
    assert "Partly done" in chat.types("rewind yes")
    chat.types(advice.split("`")[-2])
    assert chat.types("rewind yes").startswith("Done")
    assert (outside.read_text(), project.paths()) == ("precious", {"app.py", "new.py"})
    assert chat.note() == ['Deleted: "third.py"', f'Brought back: "{outside}"']


def test_looking_and_undeleting_from_a_sub_folder(project):
    project.write("src/old.py", "old\n")
    project.git("init", "-q")
    chat = Chat(project, "src")
    chat.does("rm old.py; echo hello > new.py", "tidy")
    chat.note()
    assert "tidy  [2 files, +1 -1]" in chat.types("rewind list")
    assert "+hello" in chat.types("rewind changes").splitlines()
    assert "+hello" not in chat.types("rewind changes 1 --stat")
    assert "  old.py" in chat.types("rewind undelete").splitlines()
    assert "  delete  src/new.py" in chat.types("rewind undo -- src/new.py").splitlines()
    later = Chat(project, "src")
    later.types("rewind undelete old.py")
    later.types("rewind yes")
    assert project.read("src/old.py") == "old\n"
    assert chat.note() == ['Brought back: "src/old.py"']


def test_an_agent_in_a_worktree(project):
    project.write("old.py")
    project.git("init", "-q")
    project.git("add", "-A")
    project.git("commit", "-qm", "first")
    project.git("worktree", "add", "-q", "../side")
    chat = Chat(project)
    side = chat.cwd = project.tmp / "side"
    chat.does("rm old.py")
    chat.does("echo hello > bad.py")
    assert "+hello" in chat.types("rewind changes").splitlines()
    assert "changed 2 files in" in chat.types("rewind changes --all")
    chat.types("rewind undo --yes")
    chat.types("rewind undelete old.py --yes")
    chat.types("rewind redo --yes")
    assert list(side.glob("*.py")) == []
    chat.types("rewind undelete old.py --yes")
    assert chat.note() == [
        f"Deleted: {json.dumps(str(side / 'bad.py'))}",
        f"Brought back: {json.dumps(str(side / 'old.py'))}",
    ]


def test_a_turn_that_cannot_be_reversed_does_not_bar_the_way(project, chat):
    project.write("node_modules/left-pad/index.js")
    chat.does("rm -r node_modules")
    chat.types(chat.types("rewind undo").split("`")[-2])
    assert "Partly done: 2 changes" in chat.types("rewind yes")


def test_a_word_after_undelete_is_a_path_only_if_it_was_deleted(project, chat):
    project.write("Makefile")
    chat.does("rm Makefile")
    assert "create  Makefile" in chat.types("rewind undelete Makefile")
    assert "No deletion" in chat.types("rewind undelete it.py")
    assert "`rewind list`" in chat.types("rewind restore 9")
    assert chat.send("rewind undelete failed.") == {}


def test_a_command_typed_while_the_agent_works_changes_nothing(project, chat):
    with chat.turn():
        chat.write("half.py")
        chat.hook("UserPromptSubmit", prompt="rewind undo --yes")
        assert "while the agent was at work" in chat.output["reason"]
    assert restores(project) == 0


def test_what_was_saved_after_an_unreported_interruption_is_not_undone_unasked(project, chat):
    chat.send("go on")
    chat.hook("PreToolUse", tool_name="Bash", tool_use_id="cut-short")
    project.write("mine.py")
    assert "mine.py: uncertain" in chat.types("rewind undo --yes")
    assert "mine.py" in project.paths()


def test_a_command_that_arrives_twice_is_applied_once(project, chat):
    chat.does("echo x > second.py")
    answer = chat.types("rewind undo --yes")
    chat.hook("UserPromptSubmit", prompt="rewind undo --yes")
    assert chat.output["reason"] == answer.splitlines()[-1]
    assert project.paths() == {"app.py", "new.py"}


def test_nothing_is_restored_once_the_host_has_stopped_waiting(project, chat):
    project.set(hook_timeout=100)
    before = project.state()
    assert "not done in time" in chat.types("rewind undo --yes", started=time.time() - 100)
    assert (project.state(), restores(project)) == (before, 0)


def test_a_restore_is_rolled_back_if_the_host_stops_waiting_meanwhile(project, chat, monkeypatch):
    before, run, now = project.state(), Applier.run, time.time

    def run_slowly(applier):
        run(applier)
        monkeypatch.setattr(time, "time", lambda: now() + 3600)
        monkeypatch.setattr(Applier, "run", run)

    monkeypatch.setattr(Applier, "run", run_slowly)
    assert "not done in time" in chat.types("rewind undo --yes")
    assert project.state() == before
    assert "(undo of turn 1: no restore took place)" in chat.types("rewind list")
    assert chat.note() == []


# The note for the model


@pytest.mark.needs("punctuation in names")
def test_the_note_comes_once_and_names_are_quoted(project, chat):
    chat.does("touch " + shlex.quote('a"\n<b>'))
    project.restore("1")
    assert chat.send("a subtask", agent_id="helper") == {}
    assert chat.note() == [r'Deleted: "a\"\\n\u003cb\u003e", "new.py"', 'Changed: "app.py"']
    assert chat.note() == []


def test_an_undo_that_was_redone_is_no_news(project, chat):
    project.undo()
    project.redo()
    assert chat.note() == []


def test_each_session_hears_only_of_its_own_work(project, chat):
    other, idle = Chat(project), Chat(project)
    idle.note()
    other.does("echo y > other.py")
    other.does("echo z >> app.py")
    project.undo(other.session)
    assert (chat.note(), other.note()) == ([], ['Changed: "app.py"'])
    project.write("mine.py")
    project.restore("1", session=chat.session, scope="workspace")
    assert (other.note(), idle.note()) == (['Deleted: "other.py"', 'Changed: "app.py"'], [])


def test_the_note_covers_ignored_files_and_git(project):
    project.write(".gitignore", ".env\n")
    project.write(".env", "KEY=1")
    project.git("init", "-q")
    project.git("commit", "-q", "--allow-empty", "-m", "first")
    chat = Chat(project)
    assert chat.does("rm .env; git branch side") == ""
    chat.types("rewind undo --also git --yes")
    chat.types("rewind redo --yes")
    assert chat.note() == []
    chat.types("rewind undo --also git --yes")
    assert "Warning" not in chat.types("rewind restore 1 --scope workspace")
    assert chat.note() == ['Brought back: ".env"', "Git's branches and index were restored."]


def test_a_fork_is_not_told_of_work_that_it_never_saw(project, chat):
    fork = Chat(project)
    fork.session = project.undo(fork=True).session
    assert fork.note() == []
    assert chat.note() == ['Deleted: "new.py"', 'Changed: "app.py"']


# The line at a turn's end


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("rm inbox/*", "This turn deleted 20 files."),
        ("rm inbox/*[1-9] inbox/0", ""),
        ("mv inbox archive", ""),
        ("mv inbox archive; for file in archive/*; do echo more >> $file; done", ""),
        ("mv data data2; mkdir web; mv node_modules web; rm -r dist build.log", ""),
        ("rm -r data", "This turn deleted 20 files."),
        ("rm -r node_modules", "This turn destroyed what has no copy: node_modules (installed packages)."),
    ],
)
def test_the_user_hears_of_losses_once(project, command, told):
    for number in range(20):
        project.write(f"inbox/{number}", f"{number}")
        project.write(f"data/{number}.csv", f"{number}")
    for name in ("node_modules/left-pad/index.js", "dist/app.js", "build.log"):
        project.write(name)
    project.write(".gitignore", "data*/\ndist/\n*.log\n")
    chat = Chat(project)
    line = chat.does(command)
    assert line == (told and f"rewind: {told} Type `rewind undo` to see what can be undone.")
    chat.hook("Stop")
    assert chat.output == {}


def test_what_the_user_deletes_during_a_turn_is_no_news(project):
    for number in range(20):
        project.write(f"inbox/{number}", f"{number}")
    project.write("node_modules/left-pad/index.js")
    chat = Chat(project)
    with chat.turn():
        project.remove("inbox")
        project.remove("node_modules")
        chat.write("a.py")
    assert chat.output == {}


def test_the_user_hears_of_a_turn_that_was_not_recorded(project):
    project.write("a")
    project.write("b")
    project.set(max_files=1)
    chat = Chat(project)
    assert chat.send("go") == {}
    chat.hook("Stop")
    assert "This turn was not recorded" in chat.output["systemMessage"]
    assert "max_files" in chat.output["systemMessage"].lower()


def test_the_user_hears_of_a_turn_with_a_gap(project, chat):
    with chat.turn():
        project.set(max_files=1)
        chat.hook("PreToolUse", tool_name="Bash")
        project.set(max_files=100)
    assert "not fully recorded" in chat.output["systemMessage"]


def test_notes_can_be_turned_off(project, chat):
    project.set(notes="false")
    project.write("node_modules/left-pad/index.js")
    chat.types("rewind undo --yes")
    assert (chat.note(), chat.does("rm -r node_modules")) == ([], "")


# The installed command, as a process


def run_hook(project, chat, event, program=REWIND, **fields):
    settings = json.loads((project.home / ".claude/settings.json").read_text())
    command = settings["hooks"][event][0]["hooks"][0]["command"].replace(REWIND, program)
    payload = {"hook_event_name": event, "session_id": chat.session, "cwd": str(project.root)} | fields
    done = subprocess.run(
        ["sh", "-c", command], input=json.dumps(payload).encode(), env=project.env, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout or "{}")


@pytest.mark.full
@pytest.mark.parametrize(
    "trouble", [{"hook_timeout": 0.001}, {"keep": "many"}, {"ledger": "/dev/null/ledger"}]
)
def test_a_slow_or_broken_hook_lets_prompts_through_and_keeps_commands_back(project, chat, trouble):
    project.cli("install", "claude-code")
    project.set(**trouble)
    assert run_hook(project, chat, "UserPromptSubmit", prompt="go on") == {}
    assert "rewind doctor" in (line := run_hook(project, chat, "Stop")["systemMessage"]) or "status" in line
    assert run_hook(project, chat, "UserPromptSubmit", prompt="rewind undo -y")["decision"] == "block"
    assert run_hook(project, chat, "UserPromptSubmit", "/gone/rewind", prompt="go on") == {}
    assert "new.py" in project.paths()


@pytest.mark.full
@pytest.mark.parametrize("daemon", [0, 1])
def test_two_hooks_that_get_one_yes_at_once_restore_once(project, chat, daemon):
    chat.does("echo x > second.py")
    project.cli("install", "claude-code")
    project.set(daemon=daemon)
    if daemon:
        project.cli("daemon", "start")
    fields = {"prompt": "rewind undo --yes", "prompt_id": "same"}
    try:
        with ThreadPoolExecutor() as pool:
            outputs = list(
                pool.map(lambda _: run_hook(project, chat, "UserPromptSubmit", **fields), range(2))
            )
    finally:
        project.cli("daemon", "stop")
    assert all("Done: 1 change" in output["reason"] for output in outputs)
    assert restores(project) == 1


@pytest.mark.full
def test_an_older_installation_is_replaced_in_place(project):
    mine = {"hooks": [{"type": "command", "command": "echo mine"}]}
    old = {"hooks": [{"type": "command", "command": f"{REWIND} hook claude-code >/dev/null 2>&1 || true"}]}
    path = project.write(project.home / ".claude/settings.json", json.dumps({"hooks": {"Stop": [old, mine]}}))
    assert "rewind install claude-code" in project.out("doctor", exits=1, prefix=["env", "PATH=/nowhere"])
    project.cli("install", "claude-code")
    ours, other = json.loads(path.read_text())["hooks"]["Stop"]
    assert (" --reply " in ours["hooks"][0]["command"], other) == (True, mine)


@pytest.mark.full
def test_uninstalling_the_last_host_stops_the_resident_process(project):
    project.set(daemon=1)
    project.cli("install", "claude-code")
    project.cli("install", "codex", "--project")
    project.cli("daemon", "start")
    try:
        assert "history" not in project.out("uninstall", "claude-code")
        assert "history" not in project.out("uninstall", "codex", "--project", "--dry-run")
        assert project.json("daemon", "status")["state"] == "running"
        assert str(project.ledger) in project.out("uninstall", "codex", "--project")
        assert "not running" in project.out("daemon", "status")
    finally:
        project.cli("daemon", "stop")
