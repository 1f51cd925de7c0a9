"""Commands, the note and the line at a turn's end, in opencode and in its plugin."""

import json
import subprocess

import pytest
from cli_agents import Opencode1, Opencode2
from scripted_model import ScriptedModel
from support import PATIENCE_SECONDS, REWIND, need, wait_for

from gitless_rewind._commands.chat.wording import STILL_AT_WORK
from gitless_rewind._hosts.base import Reply, host_named

NOTE = "The user restored files with rewind"
PLUGIN = ".config/opencode/plugins/gitless-rewind.js"


@pytest.fixture
def model(project):
    project.set(daemon=1)
    made = ScriptedModel()
    yield made
    made.close()
    project.cli("daemon", "stop")


def labels(project, kind):
    return [row.label for row in project.ws.timeline().records if row.kind == kind]


def fill_inbox(project):
    for number in range(20):
        project.write(f"inbox/{number}", f"{number}")
    return project.state()


def check_next_turns_have_the_note_once(project, model, agent, terminal):
    for turn, tag in enumerate(["T2", "T3"], 2):
        agent.submit(terminal, f"[{tag}] go on")
        wait_for(lambda turn=turn: len(labels(project, "end")) == turn)
        assert model.talk.count(NOTE) == 1
        assert not any(words in model.talk for words in ("This turn deleted", "rewind showed", "go ahead"))
    assert labels(project, "turn") == ["[T1] tidy up", "[T2] go on", "[T3] go on"]
    assert NOTE[:17] not in terminal.screen()
    assert project.ws.status().last_failure is None


@pytest.mark.full
def test_opencode_2_answers_its_command_and_the_plain_words(project, model):
    agent, before = Opencode2(project, model), fill_inbox(project)
    model.script["T1"] = [agent.shell("rm -r inbox")]
    with agent.chat("[T1] tidy up") as terminal:
        terminal.expect("This turn deleted 20 files")
        agent.submit(terminal, "/rewind nonsense")
        terminal.expect("/rewind takes undo")
        agent.submit(terminal, "/rewind undo")
        terminal.expect("Type `/rewind yes`")
        assert project.paths() == set()
        agent.submit(terminal, "rewind yes")
        terminal.expect("Done: 20 changes")
        wait_for(
            lambda: "┃  rewind yes" in "".join(terminal.screen().splitlines()[-7:])
        )  # back in the editor
        assert (project.state(), model.requests) == (before, [["T1"], ["T1"]])
        terminal.press("C-u")
        check_next_turns_have_the_note_once(project, model, agent, terminal)


@pytest.mark.full
def test_opencode_1_tells_the_user_and_the_model(project, model):
    agent, before = Opencode1(project, model), fill_inbox(project)
    model.script["T1"] = [agent.shell("rm -r inbox")]
    with agent.chat("[T1] tidy up") as terminal:
        terminal.expect("This turn deleted 20 files")
        project.cli("undo", "--yes")
        assert project.state() == before
        check_next_turns_have_the_note_once(project, model, agent, terminal)


# Stands in for both versions of opencode. It calls the hooks that it is given, and prints what came of each.
DRIVER = """
const [plugin, calls] = [(await import(process.argv[1])).default, JSON.parse(process.argv[2])];
const directory = process.cwd();
const hooks = await plugin.server({ directory });
const hook = async (name, handler) => { hooks[name] = handler; };
const synthetic = async ({ description }) => console.log(description.split("\\n")[0]);
await plugin.setup({
  location: { directory },
  session: { hook, synthetic, get: async ({ sessionID }) => ({ parentID: { child: "S" }[sessionID] }) },
  tool: { hook },
  command: { transform: async (change) => change({ add: ({ execute }) => hook("command", execute) }) },
  event: { subscribe: () => [] },
});
for (const [place, [name, text, sessionID = "S"]] of calls.entries()) {
  const given = { sessionID, messageID: `m${place}`, prompt: { text } };
  await hooks[name](given, { parts: [{ text }] }).then(() => console.log("passed"), () => console.log("held"));
}
process.exit();
"""


def drive(project, *calls, program=REWIND, timeout=PATIENCE_SECONDS * 1000):
    if not (project.home / PLUGIN).exists():
        project.cli("install", "opencode")
    head, _, rest = project.read(project.home / PLUGIN).partition("SETTINGS = ")
    settings = json.dumps({"program": str(program), "timeout": timeout})
    plugin = project.write(
        project.tmp / "plugin.mjs", f"{head}SETTINGS = {settings};{rest.partition(';')[2]}"
    )
    command = [need("node"), "--input-type=module", "--eval", DRIVER, plugin, json.dumps(calls)]
    done = subprocess.run(
        command,
        env=project.env,
        cwd=project.root,
        stdout=subprocess.PIPE,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    return done.stdout.splitlines()


@pytest.mark.full
@pytest.mark.parametrize(
    "script",
    [
        None,
        "exit 2",
        "echo nonsense",
        "echo null",
        """echo '{"answer": 1}'""",
        "while [ -e $0 ]; do sleep 1; done &",
    ],
    ids=["missing", "fails", "nonsense", "null", "wrong-type", "its-child-never-ends"],
)
def test_a_prompt_goes_through_whatever_the_program_does(project, script):
    program = project.tmp / "program"
    if script:
        project.write(program, f"#!/bin/sh\n{script}\n", 0o755)
    calls = [["prompt", "hello"], ["chat.message", "hello"], ["command", "undo"]]
    *prompts, shown, command = drive(project, *calls, program=program, timeout=500)
    program.unlink(missing_ok=True)
    assert (prompts, command) == (["passed", "passed"], "passed") and shown.startswith("/rewind takes")


@pytest.mark.full
def test_only_the_user_of_opencode_2_gives_commands_and_not_during_a_turn(project):
    with project.turn("S"):
        project.write("a")
    undo = "rewind undo --yes"
    said = drive(
        project, ["prompt", undo, "child"], ["chat.message", undo], ["prompt", "hello"], ["prompt", undo]
    )
    assert said == ["passed", "passed", "passed", STILL_AT_WORK, "held"]
    assert project.paths() == {"a"}


@pytest.mark.full
def test_doctor_says_to_install_a_plugin_again_that_asks_for_no_replies(project):
    project.cli("install", "opencode")
    project.edit(project.home / PLUGIN, ', "--reply"', "")
    assert "Run `rewind install opencode`" in project.out(
        "doctor", exits=1, prefix=["env", f"PATH={project.tmp}"]
    )
    project.cli("install", "opencode")
    assert '"--reply"' in project.read(project.home / PLUGIN)


@pytest.mark.parametrize(
    ("event", "line", "has_slash"),
    [
        ("command", "Type `rewind yes` to go ahead.", True),
        ("command", "In a terminal, `rewind redo` reverses it.", False),
        ("command", "Run `rewind doctor`.", False),
        ("command", "+the line of a file says `rewind undo`", False),
        ("session.idle", "`rewind undo` shows what can be brought back.", False),
    ],
)
def test_only_what_opencode_2_can_answer_gets_a_slash(event, line, has_slash):
    output = host_named("opencode").output({"event": event}, Reply(notice=line))
    assert output == {"notice": line.replace("`rewind", "`/rewind") if has_slash else line}
