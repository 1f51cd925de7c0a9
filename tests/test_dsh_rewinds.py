"""In real dsh: what a fork keeps, the way back from it, and what the model and the user are told."""

import re

import pytest
from dsh_chat import chat, confirm, open_dialog, rewind, seq_of
from dsh_server import Dsh, shell, write
from playwright.sync_api import expect
from support import wait_for

NOTE = "The user restored files with rewind"
UNDO = "Undo this rewind"
FLASH, PRO = "deepseek-flash", "deepseek-v4-pro"


@pytest.fixture
def dsh(project):
    made = Dsh(project)
    try:
        project.cli("install", "dsh")
        made.start()
        yield made
    finally:
        made.close()


def choose_model(dsh, session, model):
    request = {"sessionId": session, "provider": "deepseek-official", "model": model}
    dsh.call("session/selectModel", request=request)


def access_of(dsh, session):
    return re.search(r"current preset (\S+)", dsh.command(session, "/permission"))[1]


def archived_in_ledger(project):
    return {row.session for row in project.ws.timeline(project=True).branches if row.archived}


def wait_until_reopened(dsh, session):
    wait_for(lambda: not dsh.is_archived(session) and session not in archived_in_ledger(dsh.project))


def send_draft(page, dsh, session, tag, *steps):
    dsh.model.script[tag] = steps
    page.locator('[contenteditable="true"]').fill(f"[{tag}] please")
    page.keyboard.press("Enter")
    dsh.wait_for_end(tag)
    dsh.wait_until_idle(session)


def newest_fork(project):
    return next(row.session for row in project.ws.timeline(project=True).branches if row.current)


def test_a_fork_has_its_messages_model_and_no_more_access_than_the_user_last_chose(project, dsh):
    session, other = dsh.new_session(), dsh.new_session()
    dsh.command(session, "/permission read-only")
    dsh.turn(session, "T1")  # with the default model
    dsh.command(session, "/permission workspace-write")
    dsh.turn(session, "T2")
    dsh.command(session, "/permission read-only")
    choose_model(dsh, session, PRO)
    dsh.turn(session, "T3")
    dsh.command(session, "/permission danger-full-access")
    choose_model(dsh, session, FLASH)
    dsh.turn(session, "T4")
    dsh.command(session, "/permission workspace-write")
    choose_model(dsh, other, PRO)  # and so the default

    forks = {tag: rewind(dsh, session, tag) for tag in ("T3", "T4", "T2", "T1")}
    assert [dsh.title(fork)[:7] for fork in forks.values()] == ["fork: F", "fork 2:", "fork 3:", "fork 4:"]
    dsh.turn(dsh.new_session(), "TNEW")
    assert dsh.model.name == PRO
    dsh.start()
    assert {tag: access_of(dsh, fork) for tag, fork in forks.items()} == {
        "T1": "read-only",
        "T2": "workspace-write",
        "T3": "read-only",
        "T4": "workspace-write",
    }
    for tag, model in {"T1": FLASH, "T3": PRO, "T4": FLASH}.items():
        dsh.turn(forks[tag], f"{tag}AGAIN", write(tag))
        assert dsh.model.name == model
    assert project.paths() == {"T4"}

    dsh.command(forks["T4"], "/permission read-only")
    dsh.command(forks["T4"], "/plan")
    fork = rewind(dsh, forks["T4"], "T2")
    assert access_of(dsh, fork) == "read-only"
    assert dsh.summary(fork)["projections"]["values"]["plan"]["active"]


def test_rewind_take_it_back_and_rewind_again(project, dsh):
    session = dsh.new_session()
    for tag in ("T1", "T2"):
        dsh.turn(session, tag, write(tag))

    def take_back(page):
        page.locator(".rewind-way-back").click()
        page.locator(".rewind-view dialog").get_by_role("button", name=UNDO).click()
        expect(page.locator('[data-chat-flow-kind="user"]')).to_contain_text(["[T1]", "[T2]"])
        expect(page.locator(".rewind-view dialog")).to_have_count(0)
        expect(page.locator(".rewind-way-back")).to_have_count(0)
        wait_until_reopened(dsh, session)

    with chat(dsh) as page:
        dialog = open_dialog(page, "T2")
        expect(dialog).to_contain_text("T2")
        page.keyboard.press("Escape")
        expect(dialog).to_have_count(0)

        confirm(page, open_dialog(page, "T2"), "T2")
        first = newest_fork(project)
        assert project.paths() == {"T1"}
        wait_for(lambda: dsh.is_archived(session))
        take_back(page)
        assert project.paths() == {"T1", "T2"}
        wait_for(lambda: dsh.is_archived(first))

        dialog = open_dialog(page, "T2")
        dialog.get_by_role("checkbox").uncheck()
        confirm(page, dialog, "T2", "Fork the chat")
        assert project.paths() == {"T1", "T2"}
        take_back(page)

        confirm(page, open_dialog(page, "T1"), "T1")
        fork = newest_fork(project)
        assert project.paths() == set()
        expect(page.get_by_role("tab", name="Timeline")).to_be_visible()
        send_draft(page, dsh, fork, "T3", write("T3"))
        assert dsh.model.requests[-1] == ["T3"]

    dsh.start()
    with chat(dsh) as page:
        take_back(page)
        assert project.paths() == {"T1", "T2", "T3"}
        send_draft(page, dsh, session, "T4")
    assert dsh.model.requests[-1] == ["T1", "T2", "T4"]
    assert not dsh.is_archived(fork)  # it has work of its own
    assert not {session, fork} & archived_in_ledger(project)


def test_commands_are_exact_and_their_results_follow_the_user(project, dsh):
    session = dsh.new_session()
    dsh.turn(session, "T1", write("T1"))
    number = int(seq_of(dsh, session, "T1"))
    for turn in range(2, number):
        dsh.turn(session, f"T{turn}")
    dsh.turn(session, "TLAST", write("last"))
    project.write("by-hand", "mine\n")
    before = project.state()

    answer = dsh.command(session, f"/rewind {number}")
    assert f"/rewind turn:{number} for '[TLAST]" in answer
    assert f"/rewind seq:{number} for '[T1]" in answer
    assert "send /rewind turn:2" in dsh.command(session, "/rewind 2")
    assert "before turn 1 " in dsh.command(session, f"/rewind seq:{number} dry-run")
    assert "No rewind made" in dsh.command(session, "/rewind undo")
    assert (project.state(), len(project.ws.timeline(project=True).branches)) == (before, 1)

    with chat(dsh) as page:
        result = page.locator(".rewind-result").last
        expect(result).to_contain_text("No rewind made")
        dsh.command(session, f"/rewind turn:{number}")
        fork = newest_fork(project)
        expect(page.locator('[contenteditable="true"]')).to_have_text("[TLAST] please")
        expect(result).to_contain_text("The original conversation is archived")
        expect(result).to_contain_text("left by-hand")
        assert project.paths() == {"T1", "by-hand"}

        ids = re.findall(r"branch (\w+)", dsh.command(fork, "/diff --project"))
        assert "added last" in dsh.command(fork, f"/diff {ids[1]} {ids[0]}")
        assert "deleted last" in dsh.command(fork, f"/diff {ids[0]}")

        dsh.command(fork, "/rewind undo")
        expect(result).to_contain_text(re.compile("The rewind is undone.*create last", re.DOTALL))
        expect(page.locator('[data-chat-flow-kind="user"]').last).to_contain_text("[TLAST]")
        assert project.state() == before
        wait_until_reopened(dsh, session)

        # The files come back in a terminal, and then the conversation in dsh.
        dsh.command(session, f"/rewind turn:{number}")
        wait_for(lambda: dsh.is_archived(session))
        project.cli("redo", "--yes")
        page.reload()
        page.get_by_role("button", name="Reopen the original").click()
        expect(page.locator('[data-chat-flow-kind="user"]').last).to_contain_text("[TLAST]")
        wait_until_reopened(dsh, session)

    rewind(dsh, session, "TLAST")
    dsh.client.post("/api/rewind/handover", params={"dsh": session})  # as a page does once it has moved on
    wait_for(lambda: dsh.is_archived(session))
    assert session in archived_in_ledger(project)
    dsh.call("workspace/unarchiveSession", request={"sessionId": session})
    wait_until_reopened(dsh, session)


def test_the_model_is_told_of_a_restore_once_and_the_user_of_a_costly_turn(project, dsh):
    for number in range(25):
        project.write(f"old/{number}")
    session, bystander = dsh.new_session(), dsh.new_session()
    dsh.turn(bystander, "TB", write("theirs"))
    dsh.turn(session, "T1", write("mine"))
    project.undo(session)
    dsh.turn(bystander, "TB2")
    assert NOTE not in dsh.model.talk

    dsh.turn(session, "T2", shell("rm -r old"))
    talk = dsh.model.talk
    assert talk.count(NOTE) == 1
    assert r"Deleted: \"mine\"" in talk[talk.index("[T2]") :]
    with chat(dsh) as page:
        expect(page.locator(".rewind-result")).to_contain_text(
            ["This turn deleted 25 files. Press the rewind button on your message to see"]
        )
        expect(page.locator('[data-chat-flow-kind="user"]')).to_have_count(2)
    dsh.start()
    dsh.turn(session, "T3")
    assert dsh.model.talk.count(NOTE) == 1
    assert "deleted 25 files" not in dsh.model.talk
    assert "3 messages" in dsh.command(session, "/rewind list")

    # This fork remembers the undone turn, and has lost the turn that carried the note.
    dsh.turn(rewind(dsh, session, "T2"), "T4")
    assert dsh.model.talk.count(NOTE) == 1
    assert r"Deleted: \"mine\"" in dsh.model.talk
