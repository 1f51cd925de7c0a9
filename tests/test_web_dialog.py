"""The rewind dialog, in Chromium."""

import os

import pytest
from browser import new_page
from playwright.sync_api import expect
from support import LINES, served


@pytest.fixture
def page(project):
    with served(project) as address, new_page() as opened:
        opened.address = address
        yield opened


def entry(page, text):
    return page.locator(".entry", has=page.locator(".title", has_text=text))


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_conflicts_chosen_files_and_a_stale_plan(project, page):
    project.write("f", LINES)
    with project.turn("A", "mine"):
        project.edit("f", "line 2", "by A")
        for name in "abc":
            project.write(name)
    with project.turn("B", "theirs"):
        project.edit("f", "by A", "by B")
    page.goto(page.address)
    page.get_by_label("Branch").select_option(label="mine")
    button(entry(page, "mine"), "Rewind").last.click()
    dialog = page.locator("dialog")
    expect(dialog).to_contain_text("the same lines; lines 3; changed by theirs")
    expect(button(dialog, "Rewind")).to_be_disabled()
    button(dialog, "Overwrite these").click()
    expect(button(dialog, "Rewind")).to_be_enabled()
    dialog.get_by_label("delete b").uncheck()
    expect(button(dialog, "Rewind")).to_be_enabled()
    project.edit("f", "line 30", "saved after the preview")
    button(dialog, "Rewind").click()
    expect(dialog.get_by_role("alert")).to_contain_text("no longer")
    assert project.paths() == {"a", "b", "c", "f"}
    button(dialog, "Rewind").click()
    expect(dialog).to_contain_text("Rewound")
    assert (project.paths(), project.read("f")) == ({"b", "f"}, LINES)


def rewind_dialog(page, title):
    page.goto(page.address)
    button(entry(page, title), "Rewind").last.click()
    expect(button(page.locator("dialog"), "Rewind")).to_be_enabled()
    return page.locator("dialog")


def untick(dialog, *paths):
    for path in paths:
        dialog.locator(f'[data-key="file {path}"]').uncheck()
        expect(dialog.locator(".body")).to_have_attribute("aria-busy", "false")


def test_the_dialog_lists_what_came_up_since_it_opened(project, page):
    with project.turn("A", "work"):
        for name in "abc":
            project.write(name)
    dialog = rewind_dialog(page, "work")
    project.write("b", "by hand\n")
    untick(dialog, "a")
    expect(dialog).to_contain_text("Conflicts (1)")
    button(dialog, "Everyone's changes").click()
    expect(button(dialog, "Rewind")).to_be_enabled()
    project.write("saved-meanwhile")
    untick(dialog, "a")
    expect(dialog.locator("li code")).to_have_text(["a", "b", "c", "saved-meanwhile"])


@pytest.mark.parametrize("unticked", [["d/a", "tool/a"], ["d/a", "d/b", "d/c", "tool/a", "tool/b"]])
def test_an_unticked_file_stays_whatever_becomes_of_its_folder(project, page, unticked):
    for name in ("d/a", "d/b", "d/c", "tool"):
        project.write(name, "old")
    with project.turn("A", "work"):
        (project.root / "d").chmod(0o700)
        project.remove("tool")
        for name in ("d/a", "d/b", "d/c", "tool/a", "tool/b", "other"):
            project.write(name, "new")
    dialog = rewind_dialog(page, "work")
    untick(dialog, *unticked)
    expect(dialog.locator('[data-key="file tool"]')).not_to_be_checked()
    button(dialog, "Rewind").click()
    expect(dialog.locator("h2")).to_have_text("Rewound")
    assert {project.read(name) for name in unticked} == {"new"} and "other" not in project.paths()


def test_a_warning_and_an_error_from_the_server_are_shown_in_chinese(project, page):
    with project.turn("A", "work"):
        project.write("f")
    project.ws.begin_turn("B", "still going", pid=os.getpid())
    page.goto(page.address + "#session=A")
    button(page, "中文").click()
    button(entry(page, "work"), "回退").last.click()
    dialog = page.locator("dialog")
    expect(dialog.locator(".warning").first).to_have_text("会话 B 正在此文件夹中运行。")
    project.ws.end_turn("B")
    project.write("f", "saved after the preview")
    button(dialog, "回退").click()
    expect(dialog.get_by_role("alert")).to_have_text("预览之后文件又变了\uff0c因此没有执行。请重新确认。")


def test_a_sentence_is_translated_by_its_code_and_otherwise_stays_english(page):
    page.goto(page.address)
    script = """async ([language, meaning]) => {
        const { translator } = await import("/strings.js");
        return translator(language).message("Any wording.", meaning);
    }"""

    def shown(language, code, **params):
        return page.evaluate(script, [language, {"code": code, "params": params}])

    assert shown("zh", "other-session-running", session="$& {turn}") == "会话 $& {turn} 正在此文件夹中运行。"
    assert "a, b, c, d, e, …。" in shown("zh", "ignored-files-changed", paths=list("abcdefg"))
    assert shown("en", "stale-plan") == "Any wording."
    assert shown("zh", "a-newer-code") == "Any wording."
    assert shown("zh", "other-session-running") == "Any wording."  # its parameter is missing


def test_a_tick_keeps_the_place_in_a_long_list(project, page):
    with project.turn("A", "work"):
        for number in range(210):
            project.write(f"many/{number:03}")
    page.goto(page.address)
    button(entry(page, "work"), "Rewind").last.click()
    dialog = page.locator("dialog")
    dialog.locator("li .link").click()
    untick(dialog, "many/209")
    expect(dialog.locator('[data-key="file many/209"]')).not_to_be_checked()
    expect(dialog.locator('[data-key="file many/209"]')).to_be_in_viewport()
