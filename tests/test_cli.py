"""The command's wiring, messages and exit statuses."""

import json
import os
import signal
import subprocess

import pytest
from support import AS_PLAIN_USER, LINES, REWIND, Terminal, wait_for

from gitless_rewind import Settings

HOSTILE = "../\x1b]0;title\x07\x1b[2J\u202e refs/x.lock\n\nsecond"


def test_diff_has_a_patch_a_stat_and_names(project):
    project.write("old", LINES)
    project.write("image", "\0a")
    project.snap()
    (project.root / "old").rename(project.root / "new")
    project.edit("new", "line 2\n", "two\n")
    project.write("image", "\0b")
    assert project.out("diff", "--name-status") == "M\timage\nR097\told\tnew\n"
    stat = [" image      |  Bin", " old => new |    2 +-", " 2 files changed, 1 insertion(+), 1 deletion(-)"]
    assert project.out("diff", "--stat").splitlines() == stat
    assert project.out("diff", "--name-status", "--", "image") == "M\timage\n"
    assert [row["added"] for row in project.json("diff", "latest")["files"]] == [0, 1]


def test_a_subfolder_finds_its_workspace_and_paths_start_there(project):
    folder = project.write("src/f", "old").parent
    project.write("g", "old")
    project.snap()
    project.write("src/f", "new")
    project.write("g", "new")
    assert (
        project.out("show", "latest:./f", cwd=folder)
        == project.out("show", "latest:src/f", cwd=folder)
        == "old"
    )
    project.cli("restore", "latest", "f", "--yes", cwd=folder)
    assert (project.read("src/f"), project.read("g")) == ("old", "new")
    assert "not inside the workspace" in project.error("restore", "latest", "../..", "--yes", cwd=folder)


def test_status_shows_drift_and_the_last_failure(project):
    project.write("f")
    project.snap()
    project.write("g")
    project.cli("turn", "end", "--session", "never-begun", exits=1)
    status = project.json("status")
    assert status["drift"] == [{"path": "g", "action": "create"}]
    assert "never-begun" in status["last_failure"]["message"]


def test_an_error_keeps_its_code_in_json_and_in_the_failure_log(project):
    error = project.json("-C", "nowhere", "snap", exits=1)["error"]
    assert (error["code"], error["params"]) == ("no-such-folder", {"path": str(project.root / "nowhere")})
    project.set(hook_timeout=100)
    project.cli("hook", "claude-code", stdin=b"[]")
    assert project.json("status")["last_failure"]["code"] == "bad-hook-input"


def test_a_failure_that_was_logged_without_a_code_is_still_shown(project):
    row = {"time": 1, "workspace": "", "source": "hook", "message": "old"}
    project.write(project.ledger / "failures.log", json.dumps(row) + "\n")
    failure = project.json("status")["last_failure"]
    assert (failure["message"], failure["code"], failure["params"]) == ("old", "other", {})


@pytest.mark.parametrize("command", ["undo .", "restore 1 .", "revert 1 sub/.."])
def test_a_path_may_name_the_top_folder(project, command):
    with project.turn("A"):
        project.write("f")
        project.write("sub/g")
    project.cli(*command.split(), "--yes")
    assert project.paths() == set()


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("restore zzzzzzzzzz --yes", 1, "no checkpoint zzzzzzzzzz"),
        ("restore HEAD~1 --yes", 1, "turn number"),
        ("restore latest", 1, "Add --yes"),
        ("restore latest --yes --plan 00", 4, "Preview it again"),
        ("restore latest --force --skip-conflicts", 2, "contradict"),
        ("restore latest --yes --session nobody", 1, "no session nobody"),
        ("show latest:missing", 1, "no file missing"),
        ("-C nowhere snap", 1, "no folder"),
        ("turn begin", 2, "--session"),
        ("snapp", 2, "No such command"),
    ],
)
def test_bad_requests_name_the_cause_and_change_nothing(project, command, status, message):
    project.snap()
    project.write("f")
    assert message in project.error(*command.split(), exits=status)
    assert project.paths() == {"f"}


def test_an_ambiguous_prefix_lists_the_candidates(project):
    ids = [project.snap().id for _ in range(17)]
    shared = next(one[0] for one in ids if sum(other[0] == one[0] for other in ids) > 1)
    assert "Give more letters" in project.json("show", shared, exits=1)["error"]["hint"]


@pytest.mark.parametrize(
    "text",
    [
        "max_file_bytes = 2048\n",
        '\ufeff\r\n# mine\r\nMAX_FILE_BYTES = "2 KiB"\r\n\r\n',
        "max-file-bytes = '2k'",
    ],
)
def test_config_is_read_as_users_save_it_and_variables_win(project, text):
    project.write(project.ledger / "config.toml", text)
    assert Settings.load(project.env).max_file_bytes == 2048
    assert Settings.load(project.env | {"REWIND_MAX_FILE_BYTES": "1MB"}).max_file_bytes == 1_000_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"max_file_byte = 1", "Did you mean max_file_bytes"),
        (b"keep = -1", "whole number"),
        (b"object_format = md5", "not valid TOML"),
        (b'object_format = "md5"', "sha1 or sha256"),
        ("keep = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_setting_is_explained(project, text, message):
    project.write(project.ledger / "config.toml", text)
    assert message in project.error("snap")


def test_a_mistyped_variable_is_pointed_out(project):
    project.set(max_file_byte=1)
    assert "Did you mean REWIND_MAX_FILE_BYTES" in project.error("snap", exits=0)


@pytest.mark.needs("permission bits")
def test_a_read_only_or_full_disk_is_explained_and_loses_nothing(project):
    project.write("f", "one")
    first, packs = project.snap(), project.store / "objects/pack"
    project.write("f", os.urandom(100_000))
    packs.chmod(0o500)
    assert "writable" in project.error("restore", first.id, "--yes", prefix=AS_PLAIN_USER)
    packs.chmod(0o700)
    assert "Free some space" in project.error(
        "restore", first.id, "--yes", prefix=["prlimit", "--fsize=50000"]
    )
    assert (project.root / "f").stat().st_size == 100_000
    project.restore(first)
    assert project.read("f") == "one"


def test_a_store_of_a_newer_format_is_left_alone(project):
    project.snap()
    project.pretend_newer_format()
    before = project.state(project.store)
    for command in ("snap", "list", "restore latest --yes"):
        assert "Upgrade" in project.error(*command.split())
    assert project.state(project.store) == before


@pytest.mark.needs("punctuation in names")
def test_hostile_text_stays_text(project):
    prompt = HOSTILE + "\0" + "long " * 200_000
    project.cli("turn", "begin", "--session", HOSTILE, "--title", HOSTILE, "-F", "-", stdin=prompt.encode())
    name = "name\x1b[2J"
    project.write(name, "text\x1b[2J\n")
    project.cli("turn", "step", "--session", HOSTILE, "--tool", HOSTILE)
    project.cli("turn", "end", "--session", HOSTILE)
    outputs = [project.stored("log", "--all").decode(), project.stored("for-each-ref").decode()]
    commands = (
        ["list", "--steps"],
        ["show", "1"],
        ["diff", "1", "--stat"],
        ["blame", name],
        ["undo", "--fork", "--yes"],
        ["status"],
    )
    outputs += [project.out(*command) for command in commands]
    assert not any(mark in output for output in outputs for mark in "\x1b\x07\u202e\0")
    assert project.json("show", "1", "--session", HOSTILE)["prompt"] == prompt
    project.stored("fsck", "--strict")


def test_run_passes_on_streams_and_status(project):
    done = project.cli(
        "run", "--", "sh", "-c", "cat > f; echo $REWIND_SESSION; exit 9", stdin=b"typed", exits=9
    )
    assert (done.stdout, project.read("f")) == (b"run\n", "typed")
    project.cli("run", "no-such-program", exits=127)
    assert json.loads(project.out("run", "--json", "echo", "noise"))["end"]["turn"] == 3


def test_run_passes_on_a_signal_and_still_ends_the_turn(project):
    run = subprocess.Popen(
        [REWIND, "run", "sh", "-c", "touch f; exec sleep 600"], env=project.env, cwd=project.root
    )
    wait_for((project.root / "f").exists)
    assert "middle of a turn" in project.error("undo", "--yes")
    run.terminate()
    assert run.wait(30) == -signal.SIGTERM
    project.undo()
    assert project.paths() == set()


def test_git_runs_on_the_store_whatever_the_variables_say(project):
    project.snap("my label")
    project.env["GIT_OBJECT_DIRECTORY"] = "/nowhere"
    assert project.out("git", "log", "--format=%s") == "my label\n"


def test_completion_offers_checkpoints(project):
    checkpoint = project.snap()
    assert "_REWIND_COMPLETE" in project.out("completion", "bash")
    project.env |= {"_REWIND_COMPLETE": "bash_complete", "COMP_WORDS": "rewind restore ", "COMP_CWORD": "2"}
    assert project.out().split() == ["plain,latest", f"plain,{checkpoint.id}"]


def test_a_terminal_is_asked_which_session_and_whether_to_go_ahead(project):
    for session in "AB":
        with project.turn(session):
            project.write(session)
    with Terminal(project, "rewind undo") as terminal:
        terminal.expect("Number")
        terminal.press("2", "Enter")
        assert "delete  A" in terminal.expect("Go ahead?")
        terminal.press("y", "Enter")
        terminal.expect("exit=0")
    assert project.paths() == {"B"}


def test_a_terminal_gets_a_coloured_diff_through_the_pager(project):
    project.snap()
    project.write("f", "new\x1b[2J\n")
    project.env |= {"PAGER": "sed s/^/paged:/"}
    with Terminal(project, "rewind diff") as terminal:
        assert "paged:+new\\x1b[2J" in terminal.expect("exit=0")
        assert "\x1b[32m" in terminal.screen("-e")


def test_a_run_inside_a_run_is_part_of_its_turn(project):
    project.cli("run", "sh", "-c", f"{REWIND} run touch inner; touch after")
    project.undo()
    assert project.paths() == set()


def test_a_refused_snapshot_does_not_make_a_folder_a_workspace(project):
    os.mkfifo(project.root / "pipe")
    project.cli("snap", "--strict", exits=1)
    assert project.json("snap", cwd=project.write("sub/f").parent)["skipped"] == []


@pytest.mark.needs("Linux")
def test_folders_may_nest_deeper_than_the_limit_on_open_files(project):
    project.write("d/" * 200 + "f")
    project.snap()
    project.remove("d")
    project.cli("restore", "latest", "--yes", prefix=["prlimit", "--nofile=100:1000"])
    assert project.read("d/" * 200 + "f") == "x\n"


def test_export_stays_out_of_git(project):
    project.git("init", "-q")
    project.snap()
    assert ".git" in project.error("export", "latest", ".git/refs/tags")
