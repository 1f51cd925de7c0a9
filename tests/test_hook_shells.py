"""The command lines that `install` writes on Windows, each run in the shells that it is meant for."""

import json
import os
import shutil
import subprocess

import pytest
from abilities import IS_WINE
from support import PATIENCE_SECONDS

from gitless_rewind._hosts.base import host_named
from gitless_rewind._system.hook_commands import windows_command

ARGUMENTS = ["hook", "codex", "--reply"]
EVENT = json.dumps({"prompt": 'é中 "quoted" $HOME %PATH%'}, ensure_ascii=False).encode()
POWERSHELL = ["pwsh", "-NoProfile", "-NonInteractive", "-Command"]


def run(project, shell, line, stdin=EVENT):
    if not shutil.which(shell[0]) or (IS_WINE and shell[0] != "cmd"):
        pytest.skip(f"needs {shell[0]}")
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    quiet["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
    done = subprocess.run(
        [*shell, line],
        env=project.env | quiet,
        cwd=project.root,
        input=stdin,
        capture_output=True,
        timeout=PATIENCE_SECONDS,
    )
    return done.returncode, done.stdout, done.stderr


def noisy_program(path):
    """Echoes its arguments and its input, complains, and fails with the status that would block a prompt."""
    path.parent.mkdir(exist_ok=True)
    path.write_text('#!/bin/sh\necho "$@"; cat; echo; echo complaint >&2; exit 2\n')
    path.chmod(0o755)
    return path


@pytest.mark.needs("a POSIX shell and its tools")
@pytest.mark.parametrize(
    ("kind", "shell"),
    [
        ("bash-or-powershell", ["bash", "-c"]),
        pytest.param("bash-or-powershell", POWERSHELL, marks=pytest.mark.full),
        pytest.param("powershell", POWERSHELL, marks=pytest.mark.full),
        pytest.param("cmd-or-powershell", POWERSHELL, marks=pytest.mark.full),
    ],
)
def test_a_line_passes_the_event_and_the_reply_and_never_fails(project, kind, shell):
    program = noisy_program(project.tmp / "O'Neil\u2019s $tools & `more` (x86)" / "rewind.exe")
    line = windows_command([str(program), *ARGUMENTS], kind)
    assert run(project, shell, line) == (0, b"hook codex --reply\n" + EVENT + b"\n", b"")
    program.unlink()
    assert run(project, shell, line) == (0, b"", b"")
    assert not project.paths()


@pytest.mark.full
@pytest.mark.needs("a POSIX shell and its tools")
def test_powershell_hands_the_line_for_cmd_over_word_for_word(project):
    project.env["PATH"] = f"{noisy_program(project.tmp / 'bin/cmd').parent}{os.pathsep}{project.env['PATH']}"
    line = windows_command([r"C:\Users\ME~1\.local\bin\rewind.exe", *ARGUMENTS], "cmd-or-powershell")
    (project.tmp / "bin/cmd").write_text('#!/bin/sh\nprintf "%s\\n" "$@"; cat; echo\n')
    assert run(project, POWERSHELL, line)[1].splitlines() == [*line.encode().split()[1:], EVENT]


@pytest.mark.parametrize("kind", ["powershell", "bash-or-powershell", "cmd-or-powershell"])
@pytest.mark.parametrize("folder", [r"C:\bin", r"C:\Users\Mary O'Neil"])
def test_each_line_is_known_as_ours_unless_it_does_more(kind, folder):
    line = windows_command([folder + r"\rewind.exe", *ARGUMENTS], kind)
    is_ours = host_named("codex").is_ours
    assert is_ours(line)
    assert not is_ours(line + "; notify")
    assert not is_ours(line.replace("rewind.exe", "other.exe"))


@pytest.mark.needs("Windows")
@pytest.mark.parametrize(
    ("host", "settings", "shell"),
    [
        ("codex", ".codex/hooks.json", ["cmd", "/C"]),
        ("codex", ".codex/hooks.json", ["powershell", *POWERSHELL[1:]]),
        ("claude-code", ".claude/settings.json", ["powershell", *POWERSHELL[1:]]),
    ],
)
def test_an_installed_hook_records_a_turn_on_windows(project, host, settings, shell):
    run(project, shell, "exit 0")
    project.cli("install", host)
    [group] = json.loads((project.home / settings).read_bytes())["hooks"]["UserPromptSubmit"]
    line = group["hooks"][0]["command"]
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "S", "cwd": str(project.root)}
    event |= {"turn_id" if host == "codex" else "prompt_id": "1", "prompt": "é中"}
    stdin = json.dumps(event, ensure_ascii=False).encode()
    assert run(project, shell, line, stdin) == (0, b"", b"")
    assert "é中" in project.out("list")
    assert run(project, shell, line.replace("rewind.exe", "gone.exe"), stdin) == (0, b"", b"")
    project.cli("uninstall", host)
    assert not (project.home / settings).exists() or b"rewind" not in (project.home / settings).read_bytes()
