"""The page, in Chromium."""

import os

import pytest
from browser import new_page
from playwright.sync_api import expect
from support import LINES, served

from gitless_rewind import Conversation, Restore, SessionInfo

MARKUP = "<img src=x onerror=document.title='owned'><b>bold</b>"


@pytest.fixture
def page(project):
    with served(project) as address, new_page() as opened:
        opened.address = address
        yield opened


def entry(page, text):
    return page.locator(".entry", has=page.locator(".title", has_text=text))


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


@pytest.fixture
def history(project):
    project.write("app.py", LINES)
    with project.turn("main", "write the parser", info=SessionInfo(host="some-host")):
        project.edit("app.py", "line 2\n", "parser\n")
    with project.turn("main", "add caching") as second:
        project.write("cache.py")
    project.ws.restore(Restore(checkpoint=second.id, fork=True), fork_with=lambda _: Conversation("fork"))
    with project.turn("side", "fix the docs"):
        project.write("docs.md")
    with project.turn("fork", "add logging"):
        project.ws.step("fork", ["log.py"], tool="write")
        project.write("log.py", "import logging\n")
        project.edit("app.py", "line 30\n", "log()\n")


def test_browse_diff_rewind_and_redo(project, history, page):
    page.goto(page.address)
    expect(page.locator(".title")).to_have_text(["add logging", "write the parser"])
    button(page, "This project").click()
    expect(page.locator(".title")).to_have_count(5)
    expect(entry(page, "fix the docs")).to_contain_text("side branch")
    expect(entry(page, "add caching")).to_contain_text("archived")
    expect(page.locator(".marker")).to_have_text("Forked from write the parser")
    expect(page.locator(".bend")).to_be_visible()
    expect(entry(page, "add logging").locator(".stat")).to_have_text("2 files+2\u22121")
    entry(page, "add logging").locator("summary").click()
    expect(entry(page, "add logging").locator(".steps")).to_contain_text("step write")

    button(page, "add logging").click()
    expect(page.locator(".d2h-ins .d2h-code-line-ctn")).to_have_text("log()")
    page.locator(".file", has_text="log.py").click()
    button(page, "Side by side").click()
    page.reload()
    expect(page.locator(".d2h-file-side-diff").last).to_contain_text("import logging")

    before = project.state()
    button(entry(page, "add logging"), "Rewind").last.click()
    dialog = page.locator("dialog")
    expect(dialog.locator("li code")).to_have_text(["log.py", "app.py"])  # deletions first
    dialog.get_by_label("Also fork").check()
    button(dialog, "Rewind").click()
    expect(dialog.locator("textarea")).to_have_value("add logging")
    assert (project.paths(), project.read("app.py")) == (
        {"app.py", "docs.md"},
        LINES.replace("line 2\n", "parser\n"),
    )
    button(dialog, "Undo this rewind").click()
    expect(dialog).to_contain_text("bring back")
    button(dialog, "Undo this rewind").click()
    expect(dialog).to_contain_text("The rewind is undone")
    assert project.state() == before


def test_markup_in_a_prompt_a_name_and_a_file_stays_text(project, page):
    name = MARKUP.replace("/", "") + os.fsdecode(b"\xff")
    with project.turn(MARKUP, MARKUP, info=SessionInfo(host=MARKUP)):
        project.write(name, MARKUP + "\n")
    page.goto(page.address)
    page.locator(".title").click()
    expect(page.locator(".title")).to_have_text(MARKUP)
    expect(page.locator(".file .name")).to_have_text(name[:-1] + "\\xff")
    expect(page.locator(".d2h-code-line-ctn")).to_have_text(MARKUP)
    button(page, "Rewind").last.click()
    expect(page.locator("dialog blockquote")).to_have_text(MARKUP)
    assert (page.locator("img, b").count(), page.title()) == (0, "rewind")


def test_binary_files_modes_links_renames_and_huge_diffs_say_what_they_are(project, page):
    for name, data in {"image": "\0a", "script": "#!", "old": LINES}.items():
        project.write(name, data)
    with project.turn("A", "everything"):
        project.write("image", "\0b")
        project.write("huge", "".join(f"row {number}\n" for number in range(2500)))
        (project.root / "script").chmod(0o700)
        (project.root / "link").symlink_to("image")
        (project.root / "old").rename(project.root / "new")
    page.goto(page.address)
    button(page, "everything").click()
    for name, text in {
        "image": "Binary",
        "script": "0644 → 0700",
        "link": "Symbolic link",
        "new": "Renamed from old",
        "huge": "is cut",
    }.items():
        page.locator(".file", has_text=name).click()
        expect(page.locator(".lines")).to_contain_text(text)
    page.locator(".lines .link").click()
    expect(page.locator(".lines")).to_contain_text("row 2499")


def test_search_keyboard_language_and_new_turns(project, history, page):
    page.goto(page.address + "#scope=project")
    page.locator(".title").first.focus()
    for key in ("j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".file .name")).to_have_text("docs.md")
    page.keyboard.press("/")
    page.keyboard.type("CACHE.py")
    expect(page.locator(".title")).to_have_text(["before restore to turn 2", "add caching"])
    page.get_by_role("searchbox").fill("")
    with project.turn("orphan", "just now", info=SessionInfo(parent="unknown")):
        pass
    expect(page.locator(".title").first).to_have_text("just now")
    button(page, "中文").click()
    expect(page.locator(".root-missing")).to_contain_text("根缺失")


def test_any_two_checkpoints_or_one_and_the_workspace_can_be_compared(project, history, page):
    page.goto(page.address + "#scope=project")
    button(entry(page, "add caching"), "From").last.click()
    button(entry(page, "add logging"), "To").last.click()
    expect(page.locator(".file .name")).to_have_text(["docs.md"])
    project.write("unsaved")
    button(page, "Compare with the workspace").click()
    expect(page.locator(".file .name")).to_have_text(["app.py", "docs.md", "log.py", "unsaved"])


def test_the_project_view_rewinds_an_inherited_turn_for_the_current_session_and_names_any_other(
    project, history, page
):
    page.goto(page.address + "#scope=project&session=side")
    button(entry(page, "add logging"), "Rewind").last.click()
    expect(page.locator("dialog")).to_contain_text("This rewinds the session “fork: write the parser”")
    with project.turn("branch", "go on", info=SessionInfo(parent="side")):
        project.write("by-branch")
    page.goto("about:blank")
    page.goto(page.address + "#scope=project&session=branch")
    button(entry(page, "fix the docs"), "Rewind").last.click()
    expect(page.locator("dialog li:has(input) code")).to_have_text(["by-branch", "docs.md"])
    expect(page.locator("dialog li:not(:has(input)) code")).to_have_text(["app.py", "log.py"])  # what is left


def test_the_view_stays_on_its_session_follows_a_running_turn_and_reopens_any_name(project, page):
    project.ws.begin_turn("A", "mine")
    project.write("one")
    page.goto(page.address)
    button(page, "mine").click()
    expect(page.locator(".file")).to_have_count(1)
    project.write(os.fsdecode("二".encode() + b"\xff"))
    project.ws.end_turn("A")
    project.ws.begin_turn("B", "theirs")
    expect(page.locator("option")).to_have_count(2)
    page.locator(".file", has_text="二").click()
    page.reload()
    expect(page.locator(".lines h3")).to_contain_text("二\\xff")
    expect(page.locator(".title")).to_have_text(["mine"])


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
