"""The rewind dialog, in Chromium. Each test ends with the files on disk."""

import os
import re
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest
from browser import chromium, page_in
from cli_agents import ClaudeCode
from error_codes import read_source
from playwright.sync_api import expect
from scripted_model import ScriptedModel
from support import LINES, served

import gitless_rewind
from gitless_rewind import as_json

MARKUP = "<img src=x onerror=document.title='owned'>"
OPEN = """async ({ language, theme, ...subject }) => {
    const [{ openRewind }, { createApi }, { translator }] = await Promise.all(
        ["/dialog.js", "/api.js", "/strings.js"].map((name) => import(name)));
    window.results = [];
    const onDone = (done) => { results.push(done); return subject.closes; };
    const nameOf = (session) => session;
    await openRewind({ api: createApi("/api"), t: translator(language), theme, nameOf, onDone, ...subject });
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(project, browser):
    with ExitStack() as server, page_in(browser) as tab:

        def restart():
            server.close()
            tab.goto(server.enter_context(served(project)))

        tab.restart, tab.stop_server = restart, server.close
        restart()
        yield tab
        tab.unroute_all(behavior="ignoreErrors")


class Dialog:
    def __init__(self, page, checkpoint=None, language="en", theme="light", **subject):
        self.page, self.node = page, page.locator("dialog")
        subject["checkpoint"] = getattr(checkpoint, "id", checkpoint)
        page.evaluate(OPEN, subject | {"language": language, "theme": theme})
        self.settle()

    def settle(self):
        expect(self.node.locator(".body")).to_have_attribute("aria-busy", "false")

    def button(self, name):
        return self.node.get_by_role("button", name=name, exact=True)

    def box(self, path):
        return self.node.locator(f'[data-key="file {path}"]')

    def press(self, *names):
        for name in names:
            self.button(name).click()
            self.settle()

    def check(self, label, is_ticked=True):
        self.node.get_by_label(label).set_checked(is_ticked)
        self.settle()

    def finish(self, button, title):
        self.button(button).click()
        expect(self.node.locator("h2")).to_have_text(title)

    def says(self, *texts):
        for text in texts:
            expect(self.node).to_contain_text(text)

    def is_off(self, button, reason):
        expect(self.button(button)).to_be_disabled()
        expect(self.button(button)).to_have_accessible_description(re.compile(reason))

    def results(self):
        return self.page.evaluate("results")


def turn_writing(project, *names, session="A", prompt="work"):
    with project.turn(session, prompt) as turn:
        for name in names:
            project.write(name)
    return turn


def archived(project):
    return {branch.session for branch in project.ws.timeline(project=True).branches if branch.archived}


def on_post(page, handle):
    page.route(
        "**/api/rewind?*",
        lambda route: handle(route) if route.request.method == "POST" else route.continue_(),
    )


# Only what was seen ticked.


def test_a_file_saved_while_the_user_chooses_is_never_ticked_for_them(project, page):
    turn = turn_writing(project, "a", "b", "c")
    dialog = Dialog(page, turn, canFork=True)
    dialog.press("Everyone's changes")
    dialog.check("All files", False)
    dialog.is_off("Rewind", "Tick at least one")
    dialog.box("a").check()
    project.write("notes.md")
    dialog.box("b").check()
    dialog.says("What changes (2 of 3)")
    dialog.check("Also fork")
    dialog.says("The plan changed", "What changes (2 of 4)")
    expect(dialog.node.locator("li code").first).to_have_text("notes.md")
    project.write("later.md")
    dialog.finish("Rewind", "The ticked changes are made")
    assert project.paths() == {"c", "notes.md", "later.md"}


@pytest.mark.parametrize("unticked", [[], ["c"]])
def test_a_ticked_file_that_changes_stops_the_rewind_and_loses_its_tick(project, page, unticked):
    dialog = Dialog(page, turn_writing(project, "a", "b", "c"))
    dialog.press("Everyone's changes")
    for path in unticked:
        dialog.box(path).uncheck()
    project.write("b", "saved after the preview\n")
    dialog.press("Rewind")
    dialog.says("no longer the one that was shown", "The plan changed")
    assert project.paths() == {"a", "b", "c"}
    dialog.finish("Rewind", "The ticked changes are made")
    assert project.paths() == {"b", *unticked}


def test_the_ticks_follow_a_file_that_became_a_folder_and_the_other_way_round(project, page):
    for name in ("tool", "docs/a", "docs/b", "d/kept"):
        project.write(name, "old")
    with project.turn() as turn:
        project.remove("tool")
        project.remove("docs")
        (project.root / "d").chmod(0o700)
        for name in ("tool/a", "tool/b", "docs", "d/kept"):
            project.write(name, "new")
    dialog = Dialog(page, turn)
    dialog.box("tool/a").uncheck()
    expect(dialog.box("tool")).not_to_be_checked()
    dialog.check("All files")
    dialog.check("All files", False)
    for path in ("tool", "docs/a", "d/"):
        dialog.box(path).check()
    dialog.says("(6 of 8)")
    dialog.finish("Rewind", "The ticked changes are made")
    assert project.paths() == {"tool", "docs", "docs/a", "d", "d/kept"}
    assert (project.read("d/kept"), project.state()["d"][0]) == ("new", "0o40755")


def test_a_tick_keeps_the_place_in_a_long_list_and_escape_closes(project, page):
    turn = turn_writing(project, *(f"many/{number:03}" for number in range(210)))
    page.evaluate("document.addEventListener('keydown', (event) => event.preventDefault(), true)")
    dialog = Dialog(page, turn)
    dialog.press("Show more (10 left)")
    dialog.box("many/209").uncheck()
    dialog.says("(209 of 210)")
    expect(dialog.box("many/209")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(dialog.node).to_have_count(0)
    assert len(project.paths()) == 211


# While it applies.


def test_the_controls_are_off_while_it_applies(project, page):
    dialog, held = Dialog(page, turn_writing(project, "a", "b")), []
    on_post(page, held.append)
    progress = {"state": "running", "stage": "Restoring", "done": 1, "total": 2}
    page.route("**/api/rewind-progress?*", lambda route: route.fulfill(json=progress))
    dialog.button("Rewind").click()
    dialog.is_off("Rewind", "Writing files: 1 of 2")
    for control in (dialog.box("a"), dialog.button("Everyone's changes"), dialog.button("Close")):
        expect(control).to_be_disabled()
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    held[0].continue_()
    expect(dialog.node.locator("h2")).to_have_text("Rewound")
    assert project.paths() == set()


def test_a_lost_request_and_a_lost_answer_each_end_in_the_truth(project, page):
    dialog = Dialog(page, turn_writing(project, "a"), canFork=True, mustFork=True)
    fates = [
        lambda route: route.abort(),
        lambda route: (route.fetch(), route.abort()),
        lambda route: (route.fetch(), route.fulfill(body='{"action": "rev')),
    ]
    on_post(page, lambda route: fates.pop(0)(route))
    dialog.press("Rewind")
    dialog.says("never arrived, so nothing was changed")
    assert project.paths() == {"a"}
    dialog.finish("Rewind", "Rewound")
    expect(dialog.node.locator("textarea")).to_have_value("work")
    assert (project.paths(), len(dialog.results())) == (set(), 1)
    dialog.press("Undo this rewind")
    dialog.finish("Undo this rewind", "The rewind is undone")
    assert project.paths() == {"a"}


def test_when_the_server_is_gone_the_dialog_claims_nothing_and_can_be_closed(project, page):
    dialog = Dialog(page, turn_writing(project, "a"))
    page.stop_server()
    dialog.button("Rewind").click()
    dialog.is_off("Rewind", "may have applied it")
    successor = {"state": "failed", "error": {"code": "never-arrived"}, "server": "another"}
    expect(dialog.button("Close")).to_be_enabled()
    page.route("**/api/rewind-progress?*", lambda route: route.fulfill(json=successor))
    dialog.says("The server stopped before it answered")
    dialog.is_off("Rewind", "There is no plan")
    assert (project.paths(), dialog.results()) == ({"a"}, [])


# Conflicts, and what stays.


def test_conflicts_need_a_choice_and_a_result_that_leaves_one_is_partly_done(project, page):
    project.write("f", LINES)
    with project.turn("A", "mine") as turn:
        project.edit("f", "line 2\n", "by A\n")
        project.edit("f", "line 30\n", "also by A\n")
    with project.turn("B", "theirs"):
        project.edit("f", "by A", "by B")
        project.write("added")
    dialog = Dialog(page, turn, closes=True)
    dialog.says("the same lines; line 3; changed by “theirs”", "Left as they are")
    dialog.is_off("Rewind", "Choose what to do")
    dialog.press("Leave these alone")
    expect(dialog.button("Rewind")).to_have_count(0)
    dialog.press("Reverse the lines that fit")
    dialog.finish("Rewind", "Partly done")
    dialog.says("Not reversed, because of a conflict (1)")
    assert project.read("f") == LINES.replace("line 2\n", "by B\n")
    dialog.button("Close").click()
    dialog = Dialog(page, turn, closes=True)
    dialog.press("Overwrite these")
    dialog.button("Rewind").click()
    expect(dialog.node).to_have_count(0)
    assert (project.read("f"), project.paths()) == (LINES, {"f", "added"})


def test_a_conflict_that_cannot_be_forced_and_an_empty_plan_say_so(project, page):
    project.write("f")
    with project.turn() as turn:
        project.remove("f")
        project.write("g")
    os.mkfifo(project.root / "f")
    dialog = Dialog(page, turn)
    dialog.says("a socket, pipe or device", "it cannot be overwritten")
    expect(dialog.button("Overwrite these")).to_have_count(0)
    dialog.press("Leave these alone")
    dialog.finish("Rewind", "Partly done")
    assert project.paths() == {"f"}
    dialog.button("Close").click()
    dialog = Dialog(page, turn_writing(project))
    dialog.says("No file differs")
    expect(dialog.node.locator("footer button")).to_have_text(["Close"])


def test_offers_are_left_unless_taken_and_the_reserves_lines_are_shown_only_on_request(project, page):
    project.git("init", "-q")
    project.git("commit", "-q", "--allow-empty", "-m", "first")
    project.write(".gitignore", ".env*\n")
    project.write(".env", "TOKEN=old\n")
    project.write(".env.local", "TOKEN=local\n")
    outside = project.write(project.tmp / "elsewhere/settings", "old\n")
    with project.turn(steps=True) as turn:
        for path, text in ((project.root / ".env", "TOKEN=new\n"), (outside, "new\n")):
            project.ws.step("A", [path], tool="write")
            project.write(path, text)
            project.ws.step("A", [path], tool="write", after=True)
        project.ws.step("A", tool="shell")
        project.git("branch", "made")
        project.remove(".env.local")
        project.ws.step("A", tool="shell", after=True)
    answers = []
    page.route("**/api/rewind?*", lambda route: (answers.append(route.fetch().text()), route.continue_()))
    dialog = Dialog(page, turn)
    dialog.says("may hold secrets", "some of the work stays")
    assert answers and "TOKEN" not in "".join(answers)
    page.unroute_all(behavior="wait")
    for path, line in {".env": "TOKEN=old", ".env.local": "TOKEN=local"}.items():
        dialog.node.locator(f'[data-key="reveal {path}"]').click()
        expect(dialog.node.locator(".is-added .text").last).to_have_text(line)
    expect(dialog.node.locator(".is-added .text")).to_have_text(["TOKEN=old", "TOKEN=local"])
    dialog.check("Also put the git repository back")
    dialog.finish("Rewind", "Partly done")
    dialog.says("outside this project")
    assert (project.read(".env"), outside.read_text()) == ("TOKEN=old\n", "new\n")
    assert b"made" not in project.git("branch")
    dialog.button("Close").click()
    dialog = Dialog(page, turn)
    dialog.check("outside this project")
    dialog.finish("Rewind", "Rewound")
    assert outside.read_text() == "old\n"


# What it opens for.


def test_a_middle_turn_says_that_later_ones_go_too_and_can_be_reversed_alone(project, page):
    turns = [turn_writing(project, name) for name in ("one", "two", "three")]
    dialog = Dialog(page, turns[1], canFork=True, mustFork=True)
    dialog.says("1 later turn goes too", "(2 of 2)")
    dialog.press("Only this turn")
    dialog.finish("Reverse", "Reversed")
    assert (project.paths(), archived(project)) == ({"one", "three"}, set())


def test_one_hunk_one_file_and_ticked_hunks_of_a_turn(project, page):
    repeated = "".join(f"section {number}\n" + "same\n" * 4 + "old\n" + "same\n" * 4 for number in range(3))
    project.write("f", repeated)
    with project.turn() as turn:
        project.write("f", repeated.replace("old", MARKUP))
        project.write("g")
    end = project.ws.checkpoint("latest").id
    lines = as_json(project.ws.file_diff(turn.id, end, "f").lines)
    second = [line for line in lines if line["kind"] != "hunk"][8:16]
    with project.turn("B"):
        project.edit(
            "f", "section 0\n" + "same\n" * 4 + MARKUP, "on top\nsection 0\n" + "same\n" * 4 + "theirs"
        )

    def marks():
        return re.findall("old|theirs|img", project.read("f"))

    one_file = {"action": "revert", "paths": ["f"]}
    dialog = Dialog(page, turn, **one_file, hunk=second)
    expect(dialog.node.locator(".piece:not(.spared) .is-removed .text")).to_have_text(MARKUP)
    dialog.finish("Reverse", "Reversed")
    assert marks() == ["theirs", "old", "img"]
    dialog.button("Close").click()

    dialog = Dialog(page, turn, **one_file, hunk=[{"kind": "added", "new": 3, "text": "long gone\n"}])
    dialog.says("no longer in the file")
    dialog.is_off("Reverse", "Tick at least one")
    dialog.button("Cancel").click()

    dialog = Dialog(page, turn, **one_file)
    dialog.press("Overwrite these", "Lines")
    dialog.node.get_by_label("Hunk 1 of 3").uncheck()
    dialog.finish("Reverse", "The ticked changes are made")
    assert (marks(), project.read("f")[:6], project.paths()) == (["old"] * 3, "on top", {"f", "g"})
    assert page.locator("dialog img").count() == 0


def test_deleted_files_come_back_as_ticked(project, page):
    turn_writing(project, "d/a", "d/b")
    project.remove("d")
    dialog = Dialog(page, action="undelete", paths=["d"])
    expect(dialog.node.locator(".is-added .text")).to_have_text(["x", "x"])
    dialog.box("d/b").uncheck()
    dialog.finish("Bring back", "The ticked changes are made")
    assert project.paths() == {"d", "d/a"}
    dialog.press("Undo this rewind")
    dialog.finish("Undo this rewind", "The rewind is undone")
    assert project.paths() == set()


def test_a_rewind_is_undone_after_later_turns_and_a_restart(project, page):
    project.write("f", LINES)
    with project.turn("A", "first try") as turn:
        project.edit("f", "line 2\n", "first try\n")
        project.write("made")
    dialog = Dialog(page, turn, canFork=True)
    dialog.check("Also fork")
    dialog.says("the original is archived")
    dialog.finish("Rewind", "Rewound")
    dialog.says("goes on in a new session", "The original, “first try”, is archived")
    [rewound] = dialog.results()
    with project.turn(rewound["session"], "second try"):
        project.edit("f", "line 30\n", "second try\n")
        project.write("later")
    page.restart()
    dialog = Dialog(page, rewound["rescue"], action="revert")
    dialog.says("“first try” is reopened", "Later work stays")
    dialog.finish("Undo this rewind", "The rewind is undone")
    assert project.read("f") == LINES.replace("line 2\n", "first try\n").replace("line 30\n", "second try\n")
    assert (project.paths(), archived(project)) == ({"f", "made", "later"}, set())
    assert dialog.results()[0]["revived"] == "A"


@pytest.mark.parametrize("how", ["by choice", "by unticking"])
def test_the_chat_alone_is_forked_and_taken_back(project, page, how):
    dialog = Dialog(page, turn_writing(project, "a"), canFork=True, mustFork=how == "by unticking")
    dialog.press("Only the chat") if how == "by choice" else dialog.box("a").uncheck()
    dialog.finish("Fork the chat", "The chat is forked")
    assert (project.paths(), archived(project)) == ({"a"}, {"A"})
    dialog.press("Undo this rewind")
    dialog.finish("Undo this rewind", "The rewind is undone")
    assert (project.paths(), archived(project)) == ({"a"}, {dialog.results()[0]["session"]})


def test_a_real_claude_code_session_is_forked_and_then_revived(project, page):
    model = ScriptedModel()
    try:
        agent = ClaudeCode(project, model)
        session = agent.turn("T2", agent.turn("T1"))
        page.restart()  # with the host's environment
        dialog = Dialog(page, "2", session=session, canFork=True)
        dialog.check("Also fork")
        dialog.finish("Rewind", "Rewound")
        assert project.paths() == {"T1", "T1.shell"}
        fork = dialog.results()[0]["session"]
        assert fork in shlex.split(dialog.node.get_by_label("Open the fork with").input_value())
        assert agent.turn("T3", fork) == fork != session
        assert model.requests[-1] == ["T1", "T3"]
        dialog.press("Undo this rewind")
        dialog.finish("Undo this rewind", "The rewind is undone")
    finally:
        model.close()
    assert project.paths() == {f"T{number}{end}" for number in "123" for end in ("", ".shell")}
    assert dialog.results()[1]["revived"] == session


# Languages.


def test_warnings_errors_and_reasons_are_shown_in_chinese(project, page):
    turn = turn_writing(project, "f")
    project.ws.begin_turn("B", "still going", pid=os.getpid())
    dialog = Dialog(page, turn, language="zh", session="A")
    expect(dialog.node.locator(".warning").first).to_have_text("会话 B 正在此文件夹中运行。")
    project.ws.end_turn("B")
    project.write("f", "saved after the preview")
    dialog.press("回退")
    expect(dialog.node.get_by_role("alert")).to_contain_text("预览之后文件又变了")
    dialog.is_off("回退", "如何处理冲突")
    assert re.findall("[a-z]{2,}", dialog.node.inner_text()) == ["work"]


def test_each_translation_uses_only_parameters_that_its_message_has():
    text = (Path(gitless_rewind.__file__).parent / "_web/static/messages.js").read_text()
    codes, checked = read_source().codes(), 0
    for code, template in re.findall(r'^  "?([\w-]+)"?:\s+"(.*)"', text, re.MULTILINE):
        for names in codes.get(code, ()):
            assert set(re.findall(r"\{(\w+)\}", template)) <= {*names, "hint"}, code
            checked += 1
    assert checked > 100


def test_a_sentence_is_translated_by_its_code_and_otherwise_stays_english(page):
    script = """async ([language, meaning]) => {
        const { translator } = await import("/strings.js");
        return translator(language).message("Any wording.", meaning);
    }"""

    def shown(language, code, **params):
        return page.evaluate(script, [language, {"code": code, "params": params}])

    assert shown("zh", "other-session-running", session="$& {turn}") == "会话 $& {turn} 正在此文件夹中运行。"
    assert "a, b, c, d, e, …。" in shown("zh", "ignored-files-changed", paths=list("abcdefg"))
    assert shown("en", "turn-running") == "Any wording."
    assert shown("zh", "a-newer-code") == "Any wording."
    assert shown("zh", "other-session-running") == "Any wording."  # its parameter is missing
