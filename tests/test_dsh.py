"""The bundle, in real dsh."""

import os
import re
import subprocess
import threading

import httpx
import pytest
from dsh_chat import chat, confirm, open_dialog, rewind, seq_of
from dsh_server import Dsh, shell, write
from playwright.sync_api import expect
from real_hosts import installed
from support import LINES, PATIENCE_SECONDS, REWIND, notes, wait_for
from web_page import added_lines, apply_dialog, button, entry, open_row, titles

HANG = f"sleep {2 * PATIENCE_SECONDS}"  # longer than any test waits


@pytest.fixture
def bare_dsh(project):
    made = Dsh(project)
    yield made
    made.close()


@pytest.fixture
def dsh(project, bare_dsh):
    project.cli("install", "dsh")
    bare_dsh.start()
    return bare_dsh


def test_the_button_rewinds_files_and_conversation(project, dsh):
    session = dsh.new_session()
    dsh.turn(session, "T1", write("a.txt", "one\n"))
    edit = ("edit", {"file_path": "a.txt", "old_string": "one", "new_string": "two"})
    dsh.turn(session, "T2", ("read", {"file_path": "a.txt"}), edit)
    project.write("by-hand")
    dsh.turn(session, "T3", shell("echo s > by-shell"))
    assert (project.read("a.txt"), project.paths()) == ("two\n", {"a.txt", "by-hand", "by-shell"})
    with chat(dsh) as page:
        dialog = open_dialog(page, "T2")
        expect(dialog.locator("li code")).to_have_text(["by-shell", "a.txt", "by-hand"])
        confirm(page, dialog, "T2")
        assert (project.read("a.txt"), project.paths()) == ("one\n", {"a.txt", "by-hand"})
        wait_for(lambda: dsh.is_archived(session))
        page.locator('[contenteditable="true"]').fill("[T4] please")
        page.keyboard.press("Enter")
        dsh.wait_for_end("T4")
        assert dsh.model.requests[-1] == ["T1", "T4"]

        dsh.wait_until_idle(project.ws.checkpoint("latest").session)
        dialog = open_dialog(page, "T4")
        expect(dialog).to_contain_text("No file differs")
        confirm(page, dialog, "T4")
        confirm(page, open_dialog(page, "T1"), "T1")  # a fork of a fork, into the first turn
        assert project.paths() == {"by-hand"}
        page.locator('[contenteditable="true"]').fill("[T5] please")
        page.keyboard.press("Enter")
        dsh.wait_for_end("T5")
        assert dsh.model.requests[-1] == ["T5"]


def test_the_tab_reviews_two_sessions_rewinds_one_and_takes_that_back(project, dsh):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="9"><script>alert(1)</script></svg>'
    project.write("app.py", LINES)
    project.write("gone", "gone\n")
    other, session = dsh.new_session(), dsh.new_session()
    dsh.turn(session, "T1", shell("sed -i 's/^line 2$/return 1/; s/^line 30$/second/' app.py"))
    dsh.turn(other, "TB", shell("rm gone"))
    dsh.turn(session, "T2", write("logo.svg", drawing))
    with chat(dsh, color_scheme="dark") as page:
        view = page.locator(".rewind-view").first
        page.get_by_role("tab", name="Timeline").click()
        expect(view).to_have_attribute("data-theme", "dark")
        view.locator("select").select_option(label="All sessions")
        expect(titles(view)).to_have_text(["[T2] please", "[TB] please", "[T1] please"])
        composer = page.locator('[contenteditable="true"]')
        composer.press_sequentially("j/k")  # the view's shortcuts
        expect(composer).to_have_text("j/k")

        open_row(page, "[T2]")
        expect(view.locator("figcaption")).to_contain_text("20 \u00d7 9")
        image = dsh.client.get(view.locator(".sides img").evaluate("image => image.src"))
        assert (image.text, image.headers["content-disposition"]) == (drawing, "attachment")
        assert image.headers["content-security-policy"].startswith("sandbox")

        open_row(page, "[T1]")
        expect(view.locator(".file .name")).to_have_text(["app.py"])
        expect(added_lines(view).locator(".token-keyword")).to_have_text("return")
        button(view, "Reverse this hunk").last.click()
        apply_dialog(page)
        assert project.read("app.py") == LINES.replace("line 2\n", "return 1\n")

        button(view, "Deleted files").click()
        button(view, "gone").click()
        expect(view.locator(".history .title").first).to_have_text("[TB] please")
        button(view, "Bring back").click()
        apply_dialog(page)

        open_row(page, "[T2]")
        button(view, "Rewind to before this turn").click()
        confirm(page, page.locator(".rewind-view dialog"), "T2")
        assert project.paths() == {"app.py", "gone"}

        wait_for(lambda: dsh.is_archived(session))
        page.get_by_role("tab", name="Timeline").click()
        view.locator("select").select_option(label="All sessions")
        expect(view.locator(".entry:has(.archived) .title")).to_have_text(["[T2] please"])
        button(entry(page, "Rewound to before turn 2"), "Undo this rewind").click()
        button(page.locator(".rewind-view dialog"), "Undo this rewind").click()
        expect(page.locator(".rewind-view dialog")).to_have_count(0)
        expect(page.locator("header[data-window-drag]")).not_to_contain_text("fork")  # dsh's, not the view's
        wait_for(lambda: not dsh.is_archived(session))
    assert project.paths() == {"app.py", "gone", "logo.svg"}


def test_each_command_and_the_guarded_routes(project, dsh):
    session, is_waiting, has_steered = dsh.new_session(), threading.Event(), threading.Event()
    dsh.turn(session, "T1", write("one"))
    dsh.model.script["T2"] = [lambda: (is_waiting.set(), has_steered.wait(PATIENCE_SECONDS), write("two"))[2]]
    dsh.send(session, "[T2] please")
    assert is_waiting.wait(PATIENCE_SECONDS)
    assert "middle of a turn" in dsh.command(session, f"/rewind {seq_of(dsh, session, 'T1')}")
    dsh.send(session, "and be quick", "steer")
    has_steered.set()
    dsh.wait_for_end("T2")
    dsh.wait_until_idle(session)
    listing, seq = dsh.command(session, "/rewind"), seq_of(dsh, session, "T2")
    assert re.findall(r"turn (\d)  (\S+)", listing) == [
        ("1", "checkpoint"),
        ("2", "checkpoint"),
        ("2", "mid-turn"),
    ]
    assert "does not open one" in dsh.command(session, "/rewind " + re.findall(r"seq (\d+)", listing)[-1])
    assert "not one of your messages" in dsh.command(session, "/rewind 99999")
    assert "delete two" in dsh.command(session, f"/rewind {seq} list-files")
    assert "[T2] please" in dsh.command(session, f"/rewind {project.ws.checkpoint('2').message_id} dry-run")
    assert "added two  +1 -0" in dsh.command(session, "/diff")
    assert "added one" in dsh.command(session, "/diff 1 2")
    assert project.paths() == {"one", "two"}
    child = rewind(dsh, session, "T2")
    assert f"from {session.removeprefix('session-')[:8]} (current)" in dsh.command(child, "/diff --project")
    assert project.paths() == {"one"}
    for route in ("timeline", "rewind", "view/view.js"):
        address = f"{dsh.client.base_url}/api/rewind/{route}?dsh={session}"
        assert httpx.get(address, trust_env=False).status_code == 401
        assert dsh.client.get(address, headers={"origin": "http://evil.example"}).status_code == 403


def test_dshs_own_branch_rewinds_into_inherited_turns_after_a_restart(project, bare_dsh):
    dsh = bare_dsh
    dsh.start()
    session = dsh.new_session()
    dsh.send(session, "[T0] please")
    wait_for(lambda: dsh.model.requests)
    dsh.wait_until_idle(session)
    project.cli("install", "dsh")
    dsh.configure("{archiveOriginalSession: false, ledger: $DSH_HOME/rewind-ledger}")
    dsh.start()
    project.set(ledger=dsh.patch.parent / "rewind-ledger")
    for tag in ("T1", "T2"):
        dsh.turn(session, tag, write(tag))
    branch = dsh.call("session/fork", request={"sessionId": session})["sessionId"]
    dsh.start()
    assert "before recording began" in dsh.command(branch, f"/rewind {seq_of(dsh, branch, 'T0')}")
    child = rewind(dsh, branch, "T2")
    assert project.paths() == {"T1"}
    dsh.turn(child, "T3")
    assert dsh.model.requests[-1] == ["T0", "T1", "T3"]
    assert [row.archived for row in project.ws.timeline(project=True).branches] == [False] * 3
    assert not dsh.is_archived(branch)


def test_subagents_a_moved_folder_and_cancelled_and_queued_turns(project, dsh):
    project.write(".gitignore", ".env\n")
    project.write("sub/.env", "real")
    session, before = dsh.new_session(), project.state()
    dsh.model.script |= {
        "TSUB": [write("by-subagent")],
        "T2": [shell(f"touch started; {HANG}")],
        "T3": [write("queued")],
    }
    delegate = ("subagent", {"description": "help", "prompt": "[TSUB] write"})
    dsh.turn(session, "T0", delegate)
    move = ("working_directory", {"cd": "sub"})
    dsh.turn(session, "T1", move, ("read", {"file_path": ".env"}), write(".env", "wrong"))
    dsh.send(session, "[T2] please")
    wait_for((project.root / "sub/started").exists)
    dsh.call("session/cancel", request={"sessionId": session})
    dsh.send(session, "[T3] please")
    dsh.wait_for_end("T3")
    dsh.wait_until_idle(session)
    assert (project.read("sub/.env"), project.read("by-subagent")) == ("wrong", "x\n")
    assert [row.session for row in project.ws.timeline(project=True).branches] == [session]
    rewind(dsh, session, "T0")
    assert project.state() == before


def make_repository(project):
    project.write("app.py", "committed\n")
    project.write("apps/api/a.py")
    project.write(".gitignore", "trees/\n")
    project.git("init", "-qb", "main")
    project.git("add", "-A")
    project.git("commit", "-qm", "first")


def test_a_session_in_a_subfolder_is_recorded_at_the_top_and_forked_where_it_was(project, bare_dsh):
    dsh = bare_dsh
    make_repository(project)
    dsh.folder, before = project.root / "apps/api", project.state()
    project.cli("install", "dsh")
    dsh.start()
    session = dsh.new_session()
    dsh.turn(session, "T1", write("new"), shell("rm a.py"))
    assert notes(project.ws.preview("1").changes) == {"apps/api/new": "delete", "apps/api/a.py": "create"}
    child = rewind(dsh, session, "T1")
    assert project.state() == before
    dsh.turn(child, "T2", write("here"))
    assert "apps/api/here" in project.paths()


def test_work_in_a_worktree_is_rewound_with_the_rest(project, dsh):
    make_repository(project)
    project.git("worktree", "add", "-q", "trees/w")
    session, before = dsh.new_session(), project.state()
    dsh.turn(session, "T1", write("own"), ("working_directory", {"cd": "trees/w"}), shell("rm app.py"))
    dsh.turn(session, "T2", write("new"))
    assert project.paths() ^ set(before) == {"own", "trees/w/app.py", "trees/w/new"}
    rewind(dsh, session, "T1")
    assert project.state() == before


def test_a_command_in_the_background_is_offered(project, dsh):
    project.write(".gitignore", "go\n")
    data, session = project.write("data"), dsh.new_session()
    name, arguments = shell("until [ -e go ]; do sleep 0.1; done; rm data")
    dsh.turn(session, "T1", (name, arguments | {"run_in_background": True}))
    project.write("go")
    wait_for(lambda: not data.exists())
    plan = project.ws.preview("1")
    assert ([(offer.kind, offer.paths) for offer in plan.offers], plan.changes) == (
        [("background", (b"data",))],
        (),
    )


def test_an_ignored_file_too_large_to_copy_is_held_while_a_command_removes_it(project, bare_dsh):
    dsh = bare_dsh
    project.set(reserve_file_bytes=1000)
    project.write(".gitignore", "*.bin\n")
    project.write("data/set.bin", os.urandom(100_000), 0o600)
    project.cli("install", "dsh")
    dsh.start()
    session, before = dsh.new_session(), project.state()
    name, arguments = shell("rm set.bin")
    dsh.turn(session, "T1", (name, arguments | {"workdir": "data"}))
    assert "data/set.bin" not in project.paths()
    rewind(dsh, session, "T1")
    assert project.state() == before


@pytest.mark.parametrize("script", ["exit 2", f"exec {HANG}"], ids=["fails", "hangs"])
def test_a_broken_program_does_not_stop_the_turn(project, bare_dsh, script):
    dsh, broken = bare_dsh, project.write(project.tmp / "broken", f"#!/bin/sh\n{script}\n", 0o755)
    project.cli("install", "dsh")
    dsh.configure(f"{{program: {broken}, timeoutSeconds: 1}}")
    make_repository(project)
    dsh.folder = project.root / "apps/api"
    dsh.start()
    session = dsh.new_session()
    dsh.model.script["T1"] = [write("f")]
    dsh.send(session, "[T1] please")
    wait_for((dsh.folder / "f").exists)
    assert str(broken) in project.json("status")["last_failure"]["message"]
    with chat(dsh) as page:
        expect(open_dialog(page, "T1")).to_contain_text("is not working")


@pytest.mark.parametrize("fault", ["lost end", "max_files"])
def test_a_turn_whose_end_was_not_recorded_can_be_rewound(project, bare_dsh, fault):
    dsh, flag = bare_dsh, project.root / "junk50"
    script = f'#!/bin/sh\n[ "$1" = hook ] && [ -e {flag} ] && exit 1\nexec {REWIND} "$@"\n'
    project.cli("install", "dsh")
    if fault == "max_files":
        project.set(max_files=20)
    else:
        dsh.configure(f"{{program: {project.write(project.tmp / 'flaky', script, 0o755)}}}")
    dsh.start()
    session = dsh.new_session()
    dsh.model.script["T1"] = [shell("for n in $(seq 50); do echo x > junk$n; done")]
    dsh.send(session, "[T1] please")
    wait_for(flag.exists)
    dsh.wait_until_idle(session)
    with chat(dsh) as page:
        dialog = open_dialog(page, "T1")
        dialog.get_by_role("button", name="Overwrite these").click()
        if fault == "max_files":  # what the turn made and destroyed was never seen, so the result stays up
            dialog.get_by_role("button", name="Rewind", exact=True).click()
            expect(dialog.locator("h2")).to_have_text("Partly done")
        else:
            confirm(page, dialog, "T1")
    assert project.paths() == set()


def test_a_subagent_at_work_stops_a_rewind(project, dsh):
    session, is_thinking, may_go_on = dsh.new_session(), threading.Event(), threading.Event()
    dsh.model.script["TSUB"] = [lambda: (is_thinking.set(), may_go_on.wait(PATIENCE_SECONDS), None)[2]]
    task = {"description": "help", "prompt": "[TSUB] think", "run_in_background": True}
    dsh.turn(session, "T1", ("subagent", task))
    assert is_thinking.wait(PATIENCE_SECONDS)
    assert "subagent" in dsh.command(session, f"/rewind {seq_of(dsh, session, 'T1')}")
    may_go_on.set()


def test_a_command_hands_over_to_a_hidden_page_and_the_original_stays_archived(project, dsh):
    session = dsh.new_session()
    for tag in ("T1", "T2"):
        dsh.turn(session, tag, write(tag))
    with chat(dsh) as page:
        expect(page.locator("[data-rewind]")).to_have_count(2)
        page.evaluate("Object.defineProperty(document, 'hidden', {get: () => true})")
        child = rewind(dsh, session, "T2")
        expect(page.locator('[contenteditable="true"]')).to_have_text("[T2] please")
    wait_for(lambda: dsh.is_archived(session))
    dsh.send(session, "[T3] please")  # dsh takes it, and then blocks it
    dsh.turn(child, "T4")
    assert [row.archived for row in project.ws.timeline(project=True).branches] == [True, False]


def test_a_double_click_opens_one_dialog_which_names_other_sessions_by_title(project, dsh):
    other, session = dsh.new_session(), dsh.new_session()
    dsh.turn(session, "T1", write("f", "mine\n"))
    dsh.turn(other, "TB", shell("echo theirs > f"))
    dsh.turn(session, "T2")
    with chat(dsh) as page:
        expect(page.locator("[data-rewind]")).to_have_count(2)
        page.locator("[data-rewind]").first.evaluate("button => (button.click(), button.click())")
        dialog = page.locator(".rewind-view dialog")
        expect(dialog).to_contain_text("changed by")
        assert other not in dialog.inner_text()


def test_the_headless_and_sdk_profiles_record_until_it_is_uninstalled(project, bare_dsh):
    dsh, before = bare_dsh, bare_dsh.patch.read_bytes()
    dsh.model.script = {tag: [write(tag)] for tag in ("T1", "T2", "T3")}
    project.cli("install", "dsh")
    assert "already installed" in project.out("install", "dsh")
    dsh.run("--profile", "headless", "[T1] please")
    script = (
        "import os, deepseek_harness as d\n"
        "with d.DeepSeekHarness(dsh_home=os.environ['DSH_HOME'], cwd=os.getcwd(),\n"
        "    provider='deepseek-official', model='deepseek-flash') as harness:\n"
        "    harness.run('[T2] please', session_id='sdk')"
    )
    subprocess.run(
        [dsh.program.with_name("python"), "-c", script],
        env=project.env,
        cwd=project.root,
        check=True,
        timeout=PATIENCE_SECONDS,
    )
    project.cli("uninstall", "dsh")
    assert (dsh.patch.read_bytes(), (dsh.patch.parent / "rewind-bundle").exists()) == (before, False)
    dsh.run("--profile", "headless", "[T3] please")
    assert "Only dsh itself" in project.error("undo", "--session", "sdk", "--fork", "--yes")
    for session in {row.session for row in project.ws.timeline(project=True).records}:
        project.undo(session)
    assert project.paths() == {"T3"}


def test_dshs_own_plugin_command_installs_the_bundle(project, bare_dsh):
    from gitless_rewind._hosts import dsh as module

    project.env["PATH"] = f"{installed('pnpm').parent}:{os.path.dirname(REWIND)}:{project.env['PATH']}"
    bare_dsh.run("plugin", "--profile", "headless", "add", module._BUNDLE)
    bare_dsh.model.script["T1"] = [write("f")]
    bare_dsh.run("--profile", "headless", "[T1] please")
    project.undo()
    assert project.paths() == set()
