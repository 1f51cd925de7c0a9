"""What the page's routes say of a turn, a restore and a file. They are called without a server."""

import base64
import os
from urllib.parse import urlencode

import pytest
from support import LINES, notes

from gitless_rewind import Restore
from gitless_rewind._web.api import Api


@pytest.fixture
def get(project):
    def answer(route, status=200, **fields):
        found, document = Api(lambda: project.ws).answer("GET", route, urlencode(fields, doseq=True))
        assert found == status, document
        return document

    return answer


def changed_lines(page):
    return [(line["kind"], line["text"]) for line in page["lines"] if line["kind"] in ("added", "removed")]


def hits(project, text):
    return [row.label for row in project.ws.timeline(project=True, search=text).records if row.kind == "turn"]


def test_a_turn_that_only_reads_gets_none_of_a_deletion_beside_it(project, get):
    project.write("src/a.py")
    reader = project.ws.begin_turn("R", "explain", steps=True)
    with project.turn("D", "tidy", steps=True), project.tool("D", "rm src/a.py"):
        project.remove("src/a.py")
    project.ws.end_turn("R")
    summary = get("summary", of=reader.id)
    [other] = summary["meanwhile"]
    assert (summary["files"], other["file"]["status"], other["by"]) == ([], "deleted", ["D"])
    size = get("sizes", row=[reader.id, "unknown"])["sizes"]
    assert {row: (one["files"], one["meanwhile"]) for row, one in size.items()} == {reader.id: (0, 1)}
    get("file-diff", 404, of=reader.id, path="src/a.py")
    for text in ("a.py", "./src/a.py", str(project.root / "src/a.py")):
        assert hits(project, text) == ["tidy"]


def test_a_turn_that_ends_first_is_in_the_same_doubt_as_undo_is(project, get):
    project.write("f")
    project.ws.begin_turn("D", "tidy")
    with project.turn("R", "explain") as reader:
        project.remove("f")
    project.ws.end_turn("D")
    assert notes(project.ws.preview(Restore(action="undo", session="R")).conflicts) == {"f": "uncertain"}
    own = project.ws.changes(reader.id)
    assert (own.files, notes(own.not_compared)) == ((), {"f": "uncertain"})
    [other] = get("summary", of=reader.id)["meanwhile"]
    assert (other["mixed"], sorted(other["by"])) == (True, ["D", "R"])


def test_a_turns_lines_its_steps_and_the_users_are_told_apart_in_one_file(project, get):
    project.write("f", LINES)
    with project.turn("A", "p" * 600, steps=True) as turn:
        with project.tool("A", "first"):
            project.edit("f", "line 2\n", "one\n")
        project.edit("f", "line 20\n", "by hand\n")
        with project.tool("A", "ls"):
            pass
        with project.tool("A", "second"):
            project.edit("f", "line 30\n", "two\n")
            project.write("g")
        project.write("g", "by hand\n")
    summary = get("summary", of=turn.id)
    assert summary["prompt"] == "p" * 600
    steps = [(step["command"], step["paths"]) for step in summary["steps"]]
    assert steps == [("first", ["f"]), ("ls", []), ("second", ["f", "g"])]
    assert [(one["by_user"], one["mixed"]) for one in summary["meanwhile"]] == [(True, False)] * 2

    def added(path, **fields):
        lines = changed_lines(get("file-diff", of=turn.id, path=path, **fields))
        return [text for kind, text in lines if kind == "added"]

    assert added("f") == ["one\n", "two\n"]
    assert added("f", step=summary["steps"][2]["id"]) == ["two\n"]
    assert added("f", meanwhile=1) == added("g", meanwhile=1) == ["by hand\n"]
    assert get("summary", 404, of=turn.id, step="none")["error"]["code"] == "no-such-step"
    assert get("summary", 400, of="latest")["error"]["code"] == "not-a-turn-or-restore"


@pytest.mark.parametrize(("pid", "own"), [(os.getpid(), 1), (None, 0)], ids=["alive", "silent"])
def test_an_open_turn_has_the_newest_changes_only_if_it_is_known_to_run(project, get, pid, own):
    turn = project.ws.begin_turn("A", pid=pid)
    project.write("f")
    size = get("sizes", row=turn.id)["sizes"][turn.id]
    assert (size["files"], size["uncertain"]) == (own, 1 - own)


def test_a_restore_shows_what_it_did_and_the_reserve_only_by_path(project, get):
    project.write(".gitignore", ".env\n")
    project.write(".env", "KEY=dummy\n")
    with project.turn("A") as turn:
        project.write("made")
        project.remove(".env")
    rescue = project.undo().rescue
    project.write("later")
    project.snap()
    summary = get("summary", of=rescue)
    assert [(file["path"], file["status"]) for file in summary["files"]] == [("made", "deleted")]
    assert summary["not_compared"] == [{"path": ".env", "reason": "in-reserve"}]
    assert (summary["record"]["action"], summary["record"]["target"]) == ("undo", turn.id)
    assert changed_lines(get("file-diff", of=rescue, path=".env")) == [("added", "KEY=dummy\n")]
    [entry] = get("log", path="later")["changes"]
    assert [file["path"] for file in get("summary", up_to=entry["after"])["files"]] == ["later"]


def test_images_sizes_colours_and_long_lines(project, get):
    project.write("a.png", b"\0old")
    project.write("a.py", '"""\n' + LINES + '"""\n')
    with project.turn("A") as turn:
        project.write("a.png", b"\0newer")
        project.write("page.html", "<script></script>")
        (project.root / "link.svg").symlink_to("page.html")
        project.write("long", "汉" * 1000)
        project.edit("a.py", "line 20\n", "return 1\r\n")
    page = get("file-diff", of=turn.id, path="a.png")
    assert (page["old"], page["new"]) == (
        {"size": 4, "image": "image/png"},
        {"size": 6, "image": "image/png"},
    )
    assert base64.b64decode(get("image", of=turn.id, path="a.png", side="old")["base64"]) == b"\0old"
    for path in ("page.html", "link.svg"):
        assert get("image", 404, of=turn.id, path=path)["error"]["code"] == "not-an-image"
    assert changed_lines(get("file-diff", of=turn.id, path="long")) == [("added", "汉" * 666)]
    # The string begins far above the hunk.
    assert get("colours", of=turn.id, path="a.py")["lines"][5] == [["string", "return 1"]]
    assert get("colours", of=turn.id, path="long")["lines"] == [[], []]
    assert get("log", 404, path="a.py", place=str(project.tmp))["error"]["code"] == "not-in-project"


def test_a_moved_folder_with_empty_files_is_renamed_as_in_git(project):
    for name, text in {"__init__.py": "", "a.py": LINES, "sub/__init__.py": ""}.items():
        project.write(f"old/{name}", text)
    first = project.snap()
    (project.root / "old").rename(project.root / "new")
    second = project.snap()
    rows = project.stored("diff", "-M", "--name-status", first.tree, second.tree).splitlines()
    files = project.ws.diff(first.id, second.id).files
    assert [[b"R100", file.old_path, file.path] for file in files] == [row.split(b"\t") for row in rows]
