"""The page's timeline, its address and its keys, in Chromium."""

import os
from urllib.parse import urlsplit

import pytest
from browser import chromium, page_in
from playwright.sync_api import expect
from support import LINES, served
from web_page import added_lines, apply_dialog, button, entry, open_file, open_row, titles

from gitless_rewind import Conversation, Restore, SessionInfo

MARKUP = "<img src=x onerror=document.title='owned'><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(project, browser):
    with served(project) as address, page_in(browser) as opened:
        opened.address = address
        yield opened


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


def test_the_whole_project_is_listed_with_what_each_row_changed(project, history, page):
    page.goto(page.address)
    rows = ["add logging", "fix the docs", "Rewound to before turn 2", "add caching", "write the parser"]
    expect(titles(page)).to_have_text(rows)
    expect(entry(page, "add logging").locator(".size")).to_have_text("app.py, log.py+2\u22121")
    expect(page.locator(".timeline button:not(.title)")).to_have_text(["Undo this rewind"])
    expect(page.locator(".marker")).to_have_text("Forked from write the parser")
    expect(page.locator(".bend")).to_be_visible()
    # The first turn lives on in the fork.
    expect(page.locator(".entry:has(.archived) .title")).to_have_text(["add caching"])

    with project.turn("orphan", "just now", info=SessionInfo(parent="unknown")):
        pass
    expect(titles(page).first).to_have_text("just now")
    expect(page.locator(".root-missing")).to_contain_text("Root missing")

    page.get_by_label("Session").select_option("fork")
    expect(titles(page)).to_have_text(["add logging", "write the parser"])
    page.reload()
    expect(titles(page)).to_have_text(["add logging", "write the parser"])
    page.get_by_role("searchbox").fill("docs")
    button(page, "Search the other sessions too").click()
    expect(titles(page)).to_have_text(["fix the docs"])
    expect(entry(page, "fix the docs")).to_contain_text("side branch")


def test_an_empty_history_says_how_to_start_and_an_unknown_session_leads_on(page):
    page.goto(page.address + "#session=nobody")
    expect(page.locator(".timeline .error")).to_contain_text("nobody")
    button(page, "All sessions").click()
    expect(page.locator(".timeline code").first).to_have_text("rewind install")


def test_a_reader_is_not_credited_with_a_deletion_and_a_search_hit_opens_its_file(project, page):
    for name in ("a", "src/b.py"):
        project.write(name, name)
    project.ws.begin_turn("R", "only read", steps=True)
    with project.turn("D", "tidy up", steps=True), project.tool("D", "rm a src/b.py"):
        project.remove("a")
        project.remove("src/b.py")
    project.ws.end_turn("R")
    page.goto(page.address)
    expect(entry(page, "only read").locator(".size")).to_have_text("no changes2 by others")
    open_row(page, "only read")
    expect(page.locator(".lines")).to_contain_text("No change is known to be this turn's")
    expect(page.locator(".meanwhile .name")).to_have_text(["a", "src/b.py"])
    open_file(page, "src/b.py")
    expect(page.locator(".lines .warning")).to_contain_text("changed by the session “tidy up”")
    expect(button(page, "Reverse this file")).to_have_count(0)

    page.get_by_role("searchbox").fill("./src/B.py")
    expect(titles(page)).to_have_text(["tidy up"])
    open_row(page, "tidy up")
    expect(page.locator(".lines h3")).to_contain_text("src/b.py")


def test_back_and_a_reload_return_to_a_view_and_a_failure_has_its_own_heading(project, history, page):
    page.goto(page.address)
    open_row(page, "add logging")
    open_file(page, "log.py")
    button(page, "Side by side").click()
    open_row(page, "fix the docs")
    for return_there in (page.go_back, page.reload):
        return_there()
        expect(page.locator(".head h2")).to_have_text("add logging")
        expect(page.locator(".d2h-file-side-diff").last).to_contain_text("import logging")
    page.evaluate("location.hash = 'from=zzzzzzzzzz'")
    expect(page.locator(".head")).to_contain_text("This cannot be shown")
    expect(page.locator(".compare .stat, .compare .file")).to_have_count(0)

    button(page, "中文").click()
    expect(page.locator(".head .error")).to_contain_text("没有检查点")
    expect(titles(page).nth(2)).to_have_text("回退到第 2 轮之前")
    expect(page.locator("html")).to_have_attribute("lang", "zh-CN")


def test_an_address_outlasts_the_server_signing_in_and_a_link_from_another_site(project, history, browser):
    with page_in(browser) as page:
        with served(project) as first:
            page.goto(first)
            open_row(page, "fix the docs")
            view = page.url
            page.goto("about:blank")
        with served(project) as second:
            assert urlsplit(second).port == urlsplit(first).port
            assert page.goto(view).status == 401
            page.wait_for_function("() => localStorage.getItem('wanted')")
            page.goto("about:blank")  # or the locked page could sign in too, and cut the next visit short
            page.goto(second)
            expect(page.locator(".head h2")).to_have_text("fix the docs")

            other_site = "http://localhost:9/"  # the browser is answered here, and connects to nothing
            page.route(
                other_site,
                lambda route: route.fulfill(content_type="text/html", body=f'<a href="{view}">go</a>'),
            )
            page.goto(other_site)
            page.get_by_role("link").click()
            expect(page.locator(".head h2")).to_have_text("fix the docs")
            expect(page).to_have_url(view)


def test_keys_work_at_once_and_keep_the_place_among_many_turns(project, page):
    for number in range(52):
        with project.turn("A", f"prompt {number}."):
            project.write("one", str(number))
            project.write("two", str(number))
    page.goto(page.address)
    expect(titles(page)).to_have_count(50)
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".lines h3")).to_contain_text("one")
    page.keyboard.press("Tab")
    expect(button(page, "Show older")).to_be_focused()
    for key in ("f", "j", "Enter"):
        page.keyboard.press(key)
    expect(added_lines(page)).to_contain_text("50")
    expect(page.locator(".lines h3")).to_contain_text("two")
    page.keyboard.press("t")
    expect(button(page, "prompt 50.")).to_be_focused()
    button(page, "Show older").press("Enter")
    expect(button(page, "prompt 1.")).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("prompt 7.")
    expect(titles(page)).to_have_text(["prompt 7."])


def test_a_narrow_page_shows_the_diff_in_place_of_the_timeline(project, history, page):
    page.set_viewport_size({"width": 1000, "height": 720})
    page.goto(page.address)
    open_row(page, "write the parser")
    expect(page.locator(".back")).to_be_hidden()
    page.set_viewport_size({"width": 400, "height": 720})
    expect(added_lines(page)).to_be_in_viewport()
    expect(titles(page).first).to_be_hidden()
    assert page.locator(".frame").evaluate("frame => frame.scrollWidth") == 400
    button(page, "← Timeline").click()
    expect(button(page, "write the parser")).to_be_focused()
    open_row(page, "fix the docs")
    page.get_by_role("searchbox").fill("logging")
    expect(titles(page)).to_have_text(["add logging"])
    expect(titles(page)).to_be_visible()


def test_markup_in_a_prompt_a_command_a_name_and_a_file_stays_text(project, page):
    name = MARKUP.replace("/", "") + os.fsdecode(b"\xff.html")
    with (
        project.turn(MARKUP, MARKUP, info=SessionInfo(host=MARKUP), steps=True),
        project.tool(MARKUP, MARKUP),
    ):
        project.write(name, MARKUP + "\n")
    page.goto(page.address)
    open_row(page, MARKUP)
    shown = name.replace(os.fsdecode(b"\xff"), "\\xff")
    expect(page.locator(".file .name, .entry .names")).to_have_text([shown, shown])
    expect(page.locator(".token-constant").first).to_have_text("img")
    expect(page.locator(".step code, .d2h-code-line-ctn")).to_have_text([MARKUP, MARKUP])
    assert page.locator("img, b").count() == 0
    button(page, "History").click()
    page.reload()
    expect(page.locator(".history .command")).to_have_text(f"$ {MARKUP}")
    assert (page.locator("img, b").count(), page.title()) == (0, "rewind")


def test_a_rewind_with_a_fork_is_undone_from_its_row_after_a_later_turn(project, history, page):
    before = project.state()
    page.goto(page.address)
    open_row(page, "add logging")
    button(page, "Rewind to before this turn").click()
    page.locator("dialog").get_by_label("fork the conversation").check()
    apply_dialog(page)
    assert project.paths() == {"app.py", "docs.md"}
    with project.turn("side", "later"):
        project.write("later")
    expect(titles(page).first).to_have_text("later")

    titles(page).nth(1).click()
    expect(page.locator(".head h2")).to_have_text("Rewound to before turn 2")
    expect(page.locator(".file .name")).to_have_text(["app.py", "log.py"])
    button(page.locator(".entry.chosen"), "Undo this rewind").click()
    apply_dialog(page)
    assert project.state() == before | {"later": project.state()["later"]}
    expect(titles(page).first).to_have_text("Undid a rewind")


def test_an_inherited_turn_is_rewound_for_the_current_session_and_any_other_for_its_own(
    project, history, page
):
    page.goto(page.address + "#scope=project&session=side")
    open_row(page, "add logging")
    button(page, "Rewind to before this turn").click()
    expect(page.locator("dialog")).to_contain_text("fork: write the parser")
    page.goto("about:blank")
    with project.turn("branch", "go on", info=SessionInfo(parent="side")):
        project.write("by-branch")
    page.goto(page.address + "#scope=project&session=branch")
    open_row(page, "fix the docs")
    button(page, "Rewind to before this turn").click()
    apply_dialog(page)
    assert project.paths() == {"app.py", "log.py"}
