"""What the page shows of a turn and of a file, and the ways from there to a restore, in Chromium."""

import os

import pytest
from browser import chromium, page_in
from hook_agent import Agent
from playwright.sync_api import expect
from support import LINES, served
from web_page import added_lines, apply_dialog, button, entry, open_file, open_row, titles

DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="9"><script>alert(1)</script></svg>\n'


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(project, browser):
    with served(project) as address, page_in(browser) as opened:
        opened.address = address
        yield opened


def test_a_hunk_a_file_and_a_turn_are_reversed_from_the_diff(project, page):
    project.write("app.py", LINES)
    project.write("old name", "moved\n")
    with project.turn("A", "work"):
        project.edit("app.py", "line 2\n", "first\n")
        project.edit("app.py", "line 30\n", "second\n")
        (project.root / "old name").rename(project.root / "new name")
        project.write("made")
    with project.turn("A", "later"):
        project.write("app.py", "on top\n" + project.read("app.py"))
    page.goto(page.address)
    open_row(page, "work")
    button(page, "Side by side").click()
    button(page.locator(".d2h-file-side-diff"), "Reverse this hunk").nth(1).click()
    apply_dialog(page)
    assert project.read("app.py") == "on top\n" + LINES.replace("line 2\n", "first\n")
    assert project.paths() == {"app.py", "new name", "made"}

    open_file(page, "new name")
    button(page, "Reverse this file").click()
    apply_dialog(page)
    assert project.paths() == {"app.py", "old name", "made"}

    button(page, "Reverse this turn").click()
    apply_dialog(page)
    assert (project.paths(), project.read("app.py")) == ({"app.py", "old name"}, "on top\n" + LINES)
    expect(titles(page)).to_have_text([*["Reversed changes of turn 1"] * 3, "later", "work"])

    titles(page).first.click()
    expect(added_lines(page)).to_have_text(["line 2"])
    button(page.locator(".d2h-file-side-diff"), "Reverse this hunk").click()
    apply_dialog(page)
    assert project.read("app.py") == "on top\n" + LINES.replace("line 2\n", "first\n")


def test_work_in_another_worktree_is_counted_shown_and_reversed_there(project, page):
    project.write("app.py", LINES)
    project.git("init", "-qb", "main")
    project.git("add", "-A")
    project.git("commit", "-qm", "first")
    project.git("worktree", "add", "-q", "../side")
    one_hunk = LINES.replace("line 30\n", "second\n")
    with Agent(project).turn() as agent:
        agent.write("app.py", "here\n")
        agent.write("../side/app.py", one_hunk.replace("line 2\n", "first\n"))
    page.goto(page.address)
    expect(page.locator(".entry .names")).to_have_text("app.py, app.py")
    titles(page).click()
    button(page, str(project.tmp / "side")).click()
    expect(added_lines(page)).to_have_text(["first", "second"])
    button(page, "Reverse this hunk").first.click()
    apply_dialog(page)
    assert (project.read("app.py"), project.read("../side/app.py")) == ("here\n", one_hunk)
    button(page, "History").click()
    expect(page.locator(".history .title")).to_have_count(2)


def test_steps_show_their_commands_and_changes_and_a_long_prompt_can_be_read(project, page):
    prompt = "begin " + "word " * 300 + "\nthe very end"
    with project.turn("A", prompt, steps=True):
        for name in ("one", "two"):
            with project.tool("A", f"touch {name}"):
                project.write(name)
    page.goto(page.address)
    open_row(page, "begin")
    page.get_by_text("The whole prompt").click()
    expect(page.locator(".prompt pre")).to_contain_text("the very end")
    page.get_by_text("Steps (2)").click()
    expect(page.locator(".step code")).to_have_text(["touch one", "touch two"])
    page.locator(".step").last.click()
    expect(page.locator(".file .name")).to_have_text(["two"])
    button(page, "Rewind to before this step").click()
    apply_dialog(page)
    assert project.paths() == {"one"}


def test_a_range_holds_both_turns_and_runs_forwards(project, page):
    for name in ("one", "two", "three"):
        with project.turn("A", f"make {name}"):
            project.write(name)
    page.goto(page.address)
    for first, second in (("one", "two"), ("two", "one")):
        open_row(page, f"make {first}")
        button(page, "Compare from here").click()
        open_row(page, f"make {second}")
        button(page, "Compare up to here").click()
        ends = ["From the start of turn 1make one", "to the end of turn 2make two"]
        expect(page.locator(".end")).to_have_text(ends)
        expect(page.locator(".file")).to_have_text(["Aone+1", "Atwo+1"])
    button(page, "Compare with the workspace").click()
    expect(page.locator(".file")).to_have_count(3)
    project.write("one", "x\nby hand\n")
    expect(page.locator(".file").first).to_have_text("Aone+2")
    expect(added_lines(page)).to_have_text(["x", "by hand"])


def test_a_running_turn_is_followed_in_its_row_and_its_diff(project, page):
    project.ws.begin_turn("A", "mine", pid=os.getpid())
    project.write("one")
    page.goto(page.address)
    open_row(page, "mine")
    expect(added_lines(page)).to_have_text(["x"])
    project.write("one", "x\ny\n")
    expect(added_lines(page)).to_have_text(["x", "y"])
    expect(entry(page, "mine").locator(".size")).to_have_text("one+2")
    project.write(os.fsdecode("二".encode() + b"\xff"))
    project.ws.end_turn("A")
    project.write("after the turn")
    expect(entry(page, "mine").locator(".mark")).to_have_count(0)
    open_file(page, "二")
    page.reload()
    expect(page.locator(".lines h3")).to_contain_text("二\\xff")
    expect(page.locator(".file")).to_have_count(2)


def test_each_kind_of_file_says_what_it_is(project, page):
    for name, data in {"data": "\0a", "script": "#!", "old/__init__.py": "", "a.py": LINES}.items():
        project.write(name, data)
    project.write("logo.svg", DRAWING.format(10))
    with project.turn("A", "everything"):
        project.write("data", "\0" * 1500)
        project.write("huge", "".join(f"row {number}\n" for number in range(2500)))
        project.write("long", "汉" * 1000)
        project.write("logo.svg", DRAWING.format(20))
        project.edit("a.py", "line 2\n", "line 2 if '\U0001f600' else None\n")
        (project.root / "script").chmod(0o700)
        (project.root / "link").symlink_to("data")
        (project.root / "old").rename(project.root / "new")
    alerts = []
    page.on("dialog", lambda alert: (alerts.append(alert.message), alert.dismiss()))
    page.goto(page.address)
    open_row(page, "everything")
    expect(added_lines(page).locator(".token-keyword")).to_have_text(["if", "else", "None"])
    expect(added_lines(page)).to_have_text("line 2 if '\U0001f600' else None")
    for name, text in {
        "data": "Before · 2 bytesAfter · 1,500 bytes",
        "script": "0644 → 0700",
        "link": "Symbolic link",
        "__init__.py": "Renamed from old/__init__.py",
        "long": "汉汉 …",
        "huge": "is cut",
    }.items():
        open_file(page, name)
        expect(page.locator(".lines")).to_contain_text(text)
    page.locator(".lines .next").click()
    expect(page.locator(".lines")).to_contain_text("row 2499")

    open_file(page, "logo.svg")
    expect(page.locator("figcaption")).to_contain_text(["10 \u00d7 9", "20 \u00d7 9"])
    with page.expect_download():
        page.locator(".sides img").last.evaluate("image => { location.href = image.src; }")
    assert alerts == []


def test_a_file_of_the_reserve_is_fetched_only_when_the_user_asks(project, page):
    project.write(".gitignore", ".env\n")
    project.write(".env", "KEY=old\n")
    with project.turn("A", "work") as turn:
        project.write(".env", "KEY=dummy\n")
    asked = []
    page.on(
        "request", lambda request: ".env" in request.url and "/api/" in request.url and asked.append(request)
    )
    page.goto(f"{page.address}#of={turn.id}&path=.env")
    expect(page.locator(".lines")).to_contain_text("may hold secrets")
    expect(entry(page, "work").locator(".names")).to_have_text(".env")
    expect(page.locator(".head .stat").first).to_have_text("1 file")
    assert asked == []
    button(page, "Show its contents").click()
    expect(added_lines(page)).to_have_text("KEY=dummy")
    button(page, "Reverse this file").click()
    apply_dialog(page)
    assert project.read(".env") == "KEY=old\n"


def test_a_files_history_leads_to_each_change_and_deleted_files_come_back(project, page):
    with project.turn("A", "write them"):
        for name in "abc":
            project.write(name, "first\n")
    project.write("a", "by hand\n")
    with project.turn("A", "tidy up", steps=True), project.tool("A", "rm a b c"):
        for name in "abc":
            project.remove(name)
    page.goto(page.address)
    button(page, "Deleted files").click()
    expect(page.locator(".history .command")).to_have_text("$ rm a b c")
    button(page, "a").click()
    expect(page.locator(".history .title")).to_have_text(["tidy up", "You, or another program", "write them"])
    button(page, "You, or another program").click()
    expect(added_lines(page)).to_have_text("by hand")
    page.go_back()
    button(page, "Bring back").click()
    apply_dialog(page)
    assert (project.paths(), project.read("a")) == ({"a"}, "by hand\n")
    expect(page.locator(".history .title").first).to_have_text("Brought back deleted files")

    button(page, "Deleted files").click()
    button(page, "Bring back all 2").click()
    apply_dialog(page)
    assert project.paths() == {"a", "b", "c"}
    expect(page.locator(".history")).to_contain_text("No deleted file")


def test_folders_and_long_lists_unfold_on_demand(project, page):
    with project.turn("A", "work"):
        project.write("a/deep/first")
        project.write("top")
        for number in range(210):
            project.write(f"many/{number:03}")
    page.goto(page.address)
    button(page, "work").click()
    expect(page.locator(".tree .name")).to_have_text(["a/", "deep/", "first", "many/", "top"])
    page.locator(".tree summary", has_text="many/").click()
    button(page, "Show more (10 left)").click()
    page.locator(".file", has_text="209").click()
    expect(page.locator('.file[aria-current="true"] .name')).to_have_text("209")
