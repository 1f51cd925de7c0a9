"""Changing hosts' settings, as users save them; and doctor and the picker."""

import json
import shlex
import subprocess

import pytest
import yaml
from support import AS_PLAIN_USER, REWIND, Terminal

FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini-cli": ".gemini/settings.json",
}
MINE = {
    "theme": "dark é",
    "hooks": {"SessionEnd": [{"hooks": [{"type": "command", "command": "echo // mine"}]}]},
}
COMMENTED = '// top\n{\n\t"a": "http://x", /* why */\n\t"hooks": { // mine\n'
COMMENTED += '\t\t"AfterTool": [\n\t\t\t{"hooks": []} // last\n\t\t]\n\t}\n}\n'


@pytest.mark.parametrize(
    "host", ["claude-code", *(pytest.param(host, marks=pytest.mark.full) for host in ("codex", "gemini-cli"))]
)
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(MINE),
        json.dumps(MINE, indent=4) + "\n",
        "\ufeff" + json.dumps(MINE, indent=2).replace("\n", "\r\n"),
        '{"a": 1}',
    ],
    ids=["one-line", "indented", "bom-crlf", "no-hooks"],
)
def test_install_can_be_repeated_and_uninstall_gives_the_file_back(project, host, text):
    path = project.write(project.home / FILES[host], text, 0o600)
    assert f"hook {host}" in project.out("install", host)
    installed = path.read_bytes()
    assert json.loads(installed).keys() == json.loads(text.encode()).keys() | {"hooks"}
    assert (installed.count(b"\r\n") == installed.count(b"\n")) == ("\r" in text)
    assert "already installed" in project.out("install", host)
    project.cli("uninstall", host)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (text.encode(), 0o600)


@pytest.mark.parametrize("text", ["", " \n", "// only a comment", COMMENTED])
def test_empty_files_and_comments_install_cleanly(project, text):
    path = project.write(project.home / FILES["gemini-cli"], text)
    project.cli("install", "gemini-cli")
    assert path.read_text().count("hook gemini-cli") == 5
    project.cli("uninstall", "gemini-cli")
    assert path.read_text().replace("{}", "").split() == text.split()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"a": 1,}', "line 1"),
        (b"// x\n{}", "no comments"),
        (b"[]", "not a JSON object"),
        (b'{"hooks": []}', "object of lists"),
        ("{}".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_alone(project, data, cause):
    path = project.write(project.home / FILES["claude-code"], data)
    assert cause in project.error("install", "claude-code")
    assert path.read_bytes() == data


def test_a_linked_file_stays_linked_and_a_project_install_stays_in_the_project(project):
    real, link = project.write(project.tmp / "dotfiles.json", "{}"), project.home / FILES["codex"]
    link.parent.mkdir()
    link.symlink_to(real)
    project.cli("install", "codex", "--dry-run")
    assert real.read_text() == "{}"
    assert "approve" in project.out("install", "codex")
    assert link.is_symlink() and "hook codex" in real.read_text()
    for host in ("claude-code", "opencode"):
        project.cli("install", host, "--project")
    assert {".claude/settings.local.json", ".opencode/plugins/gitless-rewind.js"} < project.paths()


@pytest.mark.parametrize("indent", [None, 2])
def test_install_shows_no_key_and_keeps_a_hook_that_does_more_than_call_rewind(project, indent):
    mine = {"hooks": [{"type": "command", "command": "notify-send done; rewind hook claude-code"}]}
    for values in ({"hooks": {"Stop": [mine]}, "key": "SECRET"}, {"key": "SECRET"}):
        path = project.write(project.home / FILES["claude-code"], json.dumps(values, indent=indent))
        assert "SECRET" not in project.out("install", "claude-code") + project.out("uninstall", "claude-code")
        assert json.loads(path.read_text()) == values


@pytest.mark.parametrize("program", ["/a b/rewind", "/o'neil/rewind", "C:/Users/x/rewind.EXE"])
def test_a_hook_from_an_installation_elsewhere_is_replaced(project, program):
    hook = {"type": "command", "command": f"{shlex.quote(program)} hook codex --reply 2>/dev/null || true"}
    path = project.write(project.home / FILES["codex"], json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}))
    project.cli("install", "codex")
    assert len(json.loads(path.read_text())["hooks"]["Stop"]) == 1


@pytest.mark.parametrize(
    ("host", "values"),
    [("claude-code", {"disableAllHooks": True}), ("gemini-cli", {"hooksConfig": {"enabled": False}})],
)
def test_doctor_sees_hooks_that_are_turned_off_and_survives_an_unreadable_file(project, host, values):
    project.write(project.home / FILES[host], json.dumps(values))
    (project.home / FILES["codex"]).mkdir(parents=True)
    project.env["PATH"] = str(project.tmp)
    project.cli("install", host)
    report = project.out("doctor", exits=1)
    assert f"Remove {next(iter(values))}" in report and "hooks.json cannot be read" in report


def test_hooks_that_codex_imported_from_claude_code_are_replaced_by_its_own(project):
    project.env["PATH"] = str(project.tmp)
    project.cli("install", "claude-code")
    path = project.write(project.home / FILES["codex"], project.read(project.home / FILES["claude-code"]))
    assert "Run `rewind install codex`" in project.out("doctor", exits=1)
    project.cli("install", "codex")
    assert "hook claude-code" not in path.read_text()
    assert {len(groups) for groups in json.loads(path.read_text())["hooks"].values()} == {1}


def test_opencodes_plugin_goes_to_the_folder_that_its_variable_names(project):
    project.env["PATH"] = str(project.tmp)
    project.cli("install", "opencode")
    project.env["OPENCODE_CONFIG_DIR"] = str(project.home / "chosen")
    assert "Run `rewind install opencode`" in project.out("doctor", exits=1)
    project.cli("install", "opencode")
    assert (project.home / "chosen/plugins/gitless-rewind.js").exists()
    project.cli("doctor")
    project.cli("uninstall", "opencode")
    assert list(project.home.rglob("gitless-rewind.js")) == []


@pytest.mark.parametrize("linked", [".claude/settings.json", ".claude"])
def test_settings_that_are_linked_into_a_read_only_place_get_an_error_that_names_it(project, linked):
    real = project.write(project.tmp / "dotfiles/.claude/settings.json", "{}")
    (project.home / linked).parent.mkdir(exist_ok=True)
    (project.home / linked).symlink_to(project.tmp / "dotfiles" / linked)
    real.parent.chmod(0o555)
    said = project.error("install", "claude-code", prefix=AS_PLAIN_USER)
    assert f"linked to {real}," in said and "--dry-run" in said
    assert ".tmp" not in said and "REWIND_LEDGER" not in said
    assert real.read_text() == "{}"


def test_a_hook_whose_program_is_gone_is_silent_and_succeeds(project):
    project.cli("install", "gemini-cli")
    command = json.loads((project.home / FILES["gemini-cli"]).read_text())["hooks"]["BeforeAgent"][0][
        "hooks"
    ][0]["command"]
    done = subprocess.run(
        command.replace("/rewind ", "/gone "), shell=True, capture_output=True, env=project.env
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]\n",
        "# mine\n[{id: a}]",
        "\ufeff---\r\n# mine\r\n- id: a # why\r\n",
        "  - id: a\n    x: !!js 1\n",
    ],
)
def test_dshs_patch_file_keeps_its_rows_and_comments(project, text):
    path = project.write(project.home / ".dsh/cordis.patch.yml", text)
    project.cli("install", "dsh")
    assert yaml.load(path.read_bytes(), yaml.BaseLoader)[0]["insert"][0]["id"] == "rewind"
    project.cli("uninstall", "dsh")
    assert (path.read_bytes() if path.exists() else b"") == text.encode()


def test_dsh_waits_for_a_hook_as_long_as_hook_timeout_allows(project):
    project.set(hook_timeout=40)
    project.cli("install", "dsh")
    installed = json.loads(project.read(project.home / ".dsh/rewind-bundle/installed.json"))
    assert installed["timeoutSeconds"] == 42


@pytest.mark.full
def test_doctor_gives_each_problem_its_remedy_and_install_offers_what_it_finds(project):
    program = project.write(project.tmp / "bin/gemini", "#!/bin/sh\necho 1.2.3\n", 0o755)
    with_tmux, project.env["PATH"] = project.env["PATH"], str(program.parent)
    assert "Run `rewind install gemini-cli`" in project.out("doctor", exits=1)
    only_gemini, project.env["PATH"] = f"PATH={program.parent} {REWIND} install", with_tmux
    with Terminal(project, only_gemini) as terminal:
        terminal.expect("Install for gemini-cli?")
        terminal.press("Enter")
        terminal.expect("exit=0")
    project.env["PATH"] = str(program.parent)
    project.cli("hook", "gemini-cli", stdin=b'{"hook_event_name": "SessionStart"}')
    row = project.json("doctor")["hosts"][3]
    assert (row["version"], row["installed"], bool(row["last_event"])) == ("1.2.3", "user", True)
    project.set(hook_timeout=30)
    assert "out of date" in project.out("doctor", exits=1)


@pytest.mark.full
@pytest.mark.parametrize(
    ("key", "files", "sessions"),
    [("f", {"apples"}, 1), ("c", {"apples", "pears", "plums"}, 2), ("b", {"apples"}, 2)],
)
def test_the_picker_finds_a_turn_previews_it_and_rewinds(project, key, files, sessions):
    for name in ("apples", "pears", "plums"):
        with project.turn("A", f"buy {name} \x1b[2J"):
            project.write(name, f"ripe {name}\n")
    with Terminal(project, "rewind") as terminal:
        screen = terminal.expect("+ripe plums", "buy plums", "buy apples")
        assert screen.index("buy plums") < screen.index("buy apples")
        terminal.press("Down", "Down")
        terminal.expect("+ripe apples")
        terminal.press("-l", "PEAR")
        terminal.expect("+ripe pears", without=["apples"])
        terminal.press("Enter")
        terminal.expect("c conversation")
        terminal.press(key)
        terminal.expect("Go ahead?")
        terminal.press("y", "Enter")
        terminal.expect("exit=0")
    assert (project.paths(), len(project.ws.timeline(project=True).branches)) == (files, sessions)
