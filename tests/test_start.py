"""What a checkpoint loads. With no resident process, loading code is most of its time."""

import json
import subprocess
import sys
import time

import pytest

SLOW_LIBRARIES = (
    "click dulwich logging pathspec pickle shlex shutil socket subprocess tempfile tomllib tree_sitter"
)
NOT_FOR_RECORDING = (
    "_cli.main _commands.chat _commands.restore _commit _diff _restore _review _upkeep.gc _web "
    "_model.diffs _model.history _model.plans _model.restores _model.status _model.timelines"
)


def unneeded_modules(project, *arguments, **options):
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    lines = project.cli(*arguments, **options).stderr.decode().splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "gitless_rewind._capture.scanner" in loaded
    return loaded & {
        *SLOW_LIBRARIES.split(),
        *(f"gitless_rewind.{name}" for name in NOT_FOR_RECORDING.split()),
    }


@pytest.fixture
def project(project):
    """The first checkpoint makes the store, and so needs more."""
    project.write("file", "one")
    project.ws.begin_turn("A")
    project.write("file", "two")
    return project


@pytest.mark.parametrize("command", ["snap --json", "turn begin --session A -m go", "turn end --session A"])
def test_a_recording_command_loads_only_what_it_needs(project, command):
    assert unneeded_modules(project, *command.split()) == set()
    assert len(project.ws.timeline().records) == 2


def test_a_hooks_worker_loads_only_what_it_needs(project):
    project.env["_REWIND_HOOK_WORKER"] = f"{time.time()} token"  # a real worker's stderr goes nowhere
    event = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "S",
        "cwd": str(project.root),
        "prompt": "go",
    }
    stdin = json.dumps(event).encode()
    assert unneeded_modules(project, "hook", "claude-code", "--reply", stdin=stdin) == set()
    assert project.ws.checkpoint("latest", session="S").label == "go"


def test_a_head_start_begins_before_the_slow_libraries_load(project):
    code = "import sys, gitless_rewind._capture.head_start; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], env=project.env, capture_output=True, check=True)
    assert {"dataclasses", "json", "msgspec"}.isdisjoint(done.stdout.decode().split())


@pytest.mark.needs("a POSIX shell and its tools")
@pytest.mark.parametrize("daemon", [0, 1])
def test_a_relative_ledger_in_a_folder_that_is_gone_is_an_error_and_stops_no_agent(project, daemon):
    project.set(ledger="relative", daemon=daemon)
    in_deleted_folder = ["sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "sh"]
    assert "No such file or directory" in project.error("snap", prefix=in_deleted_folder)
    assert project.out("hook", "claude-code", prefix=in_deleted_folder, stdin=b"{}") == ""
