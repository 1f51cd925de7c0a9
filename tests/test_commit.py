"""`rewind commit`, with real git as the oracle."""

import os
import random
import shutil
import subprocess

import pytest
from power_cut import Recording
from support import LINES, need
from test_git_settings import REFTABLE

from gitless_rewind import InvalidInputError, NotFoundError, RefusedError, Settings, Workspace


def git(project, *args, **options):
    return project.git(*args, **options).decode().strip()


def commit_all(project, cwd=None):
    project.git("add", "-A", cwd=cwd)
    project.git("commit", "-qm", "by the user", "--allow-empty", cwd=cwd)


def start(project, *options, files=None, config=None):
    project.git("init", "-q", "-b", "main", *options)
    for name, data in ({"f": LINES} if files is None else files).items():
        project.write(name, data)
    commit_all(project)
    for key, value in (config or {}).items():
        project.git("config", key, value)


def assert_is_what_git_would_add(project, branch="new"):
    """For a work tree with no one's changes but the session's."""
    project.git("fsck", "--strict")
    project.git("add", "-A")
    expected = git(project, "write-tree")
    assert git(project, "ls-tree", "-rt", branch) == git(project, "ls-tree", "-rt", expected)
    assert git(project, "rev-parse", branch + "^{tree}") == expected


def changed_lines(project):
    lines = git(project, "diff", "HEAD", "new").splitlines()
    return [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]


def refusal(project, *args, branch="new", error=RefusedError, **options):
    """The error, once it is sure that nothing was written."""
    before = project.state(), project.state(project.root / ".git")
    with pytest.raises(error) as raised:
        project.ws.commit(branch, *args, **options)
    assert (project.state(), project.state(project.root / ".git")) == before
    return raised.value


def reasons(notes):
    return {note.path.decode(): note.reason for note in notes}


def refused_files(project, *args, **options):
    return reasons(refusal(project, *args, **options).params["files"])


@pytest.fixture
def edited(project):
    start(project)
    with project.turn("A", "first edit"):
        project.edit("f", "line 10\n", "ten\n")
    return project


@pytest.fixture
def shared(edited):
    edited.edit("f", "line 20\n", "mine\n")
    edited.git("add", "f")
    with edited.turn("B"):
        edited.write("b")
    with edited.turn("A", "second edit\nin two lines"):
        edited.edit("f", "line 30\n", "thirty\n")
    return edited


def test_a_session_is_committed_without_other_peoples_lines_and_nothing_else_moves(shared):
    hook = shared.write(".git/hooks/reference-transaction", "#!/bin/sh\ntouch ran\n", 0o755)
    shutil.copy(hook, hook.with_name("pre-commit"))
    files, inner = shared.state(), shared.state(shared.root / ".git")
    made = shared.json("commit", "--branch", "new", "--session", "A")
    assert shared.state() == files
    assert inner.items() <= shared.state(shared.root / ".git").items()
    assert changed_lines(shared) == ["-line 10", "+ten", "-line 30", "+thirty"]
    assert made == {
        "branch": "new",
        "commit": git(shared, "rev-parse", "new"),
        "parent": git(shared, "rev-parse", "main"),
        "repository": str(shared.root),
        "session": "A",
        "message": "first edit\n\n- first edit\n- second edit\n  in two lines\n",
        "changes": [{"path": "f", "action": "modify"}],
        "left_out": [],
        "warnings": [],
        "warning_codes": [],
    }
    assert git(shared, "log", "-1", "--format=%P %B", "new") == f"{made['parent']} {made['message']}".strip()
    assert git(shared, "reflog", "--format=%H %gs", "new") == made["commit"] + " rewind commit"
    shared.git("fsck", "--strict")


def test_one_turn_is_committed_with_no_git_program(shared):
    path, shared.env["PATH"] = shared.env["PATH"], str(shared.home)
    said = shared.out("commit", "2", "--branch", "new", "--session", "A")
    shared.env["PATH"] = path
    assert "new branch new: second edit\n  modify  f\n" in said
    assert changed_lines(shared) == ["-line 30", "+thirty"]
    assert git(shared, "log", "-1", "--format=%s|%b", "new") == "second edit|in two lines"


def test_an_undone_turn_is_not_committed(shared):
    shared.undo("A")
    assert shared.ws.commit("new", session="A").message == "first edit\n"
    assert changed_lines(shared) == ["-line 10", "+ten"]


def test_a_rejected_hunk_is_only_in_a_commit_of_its_turn_which_says_so(project):
    start(project)
    with project.turn():
        project.edit("f", "line 10\n", "good\n")
        project.edit("f", "line 30\n", "bad\n")
        project.write("g", "good\n")
    changes = project.json("undo", "--dry-run", "--diff")["changes"]
    [hunks] = [change["hunks"] for change in changes if change["path"] == "f"]
    project.cli("undo", "--yes", "--hunk", hunks[1]["id"])
    assert not project.ws.commit("new").warnings
    assert changed_lines(project) == ["-line 10", "+good", "+good"]
    [warning] = project.ws.commit("turn", "1").warnings
    assert (warning.code, warning.params["paths"]) == ("commit-has-undone", [b"f"])
    assert b"bad" in project.git("show", "turn:f")
    project.redo()
    assert not project.ws.commit("redone", "1").warnings


def test_a_fork_has_its_parents_work_up_to_the_fork(shared):
    fork = shared.restore("2", session="A", fork=True).session
    with shared.turn(fork, "another way"):
        shared.edit("f", "line 35\n", "other\n")
    assert shared.ws.commit("new", session=fork).message == "first edit\n\n- first edit\n- another way\n"
    assert changed_lines(shared) == ["-line 10", "+ten", "-line 35", "+other"]


def test_a_session_of_another_worktree_goes_on_that_ones_head(edited):
    other = edited.tmp / "second"
    edited.git("worktree", "add", "-q", other)
    commit_all(edited, other)
    with Workspace(other, Settings.load(edited.env)) as workspace:
        workspace.begin_turn("W")
        (other / "w").write_text("w\n")
        workspace.end_turn("W")
    assert f"on top of the HEAD of {other}" in edited.out("commit", "--branch", "new", "--session", "W")
    assert git(edited, "rev-parse", "new^") == git(edited, "rev-parse", "second")


def test_a_session_with_only_ignored_files_names_them(project):
    start(project, files={".gitignore": "*.env\n"})
    with project.turn():
        project.write("a.env")
    assert "apart from: a.env (ignored" in str(refusal(project))


@pytest.mark.parametrize(("theirs", "ours"), [("sha1", "sha1"), ("sha256", "sha1"), ("sha1", "sha256")])
def test_every_kind_of_change_is_what_git_would_add(project, theirs, ours):
    project.set(object_format=ours)
    names = ["gone/deep/f", "to-folder", "to-file/f", "to-link", "run", "kept/a", "kept/b", "a.b", "a/b"]
    os.symlink("run", project.root / "link")
    os.symlink("run", project.root / "from-link")
    start(project, f"--object-format={theirs}", files=dict.fromkeys(names, "old\n"))
    project.git("gc", "-q")
    with project.turn():
        for name in ("gone", "to-folder", "to-file", "to-link", "link", "from-link", "kept/a"):
            project.remove(name)
        for name in ("to-folder/f", "to-file", "from-link", "a-b", "a0", os.fsdecode(b"odd \xff\n")):
            project.write(name, "new\n")
        project.write("big", random.Random(0).randbytes(3 * 2**20))
        project.write("empty", "", 0o744)
        (project.root / "folder").mkdir()
        (project.root / "run").chmod(0o755)
        (project.root / "a.b").chmod(0o600)
        os.symlink("nowhere", project.root / "to-link")
        os.symlink("a", project.root / "link")
    actions = {change.path: change.action for change in project.ws.commit("new").changes}
    assert [actions.get(name) for name in (b"run", b"kept/a", b"a0", b"a.b")] == [
        "mode",
        "delete",
        "create",
        None,
    ]
    assert_is_what_git_would_add(project)


def test_deleting_everything_gives_the_empty_tree(project):
    start(project, files={"a/b": "x"})
    with project.turn():
        project.remove("a")
    project.ws.commit("new")
    assert_is_what_git_would_add(project)


def test_work_that_rests_on_uncommitted_work_names_its_files(project):
    start(project, files={"f": LINES, "binary": b"\0a", "deleted": "a\n", "was-file": "a\n", "fine": "a\n"})
    project.edit("f", "line 10\n", "mine\n")
    for name in ("untracked", "binary", "deleted"):
        project.write(name, b"\0mine")
    project.remove("was-file")
    with project.turn():
        project.edit("f", "mine", "the agent's")
        for name in ("untracked", "binary", "fine", "was-file/inner"):
            project.write(name, b"\0agent")
        project.remove("deleted")
    assert refused_files(project) == {
        "f": "overlap",
        "untracked": "not-in-head",
        "binary": "differs-in-head",
        "deleted": "differs-in-head",
        "was-file/inner": "obstructed",
    }
    assert "untracked (the session changed a file that is not in HEAD)" in project.error(
        "commit", "--branch=x"
    )
    error = project.json("commit", "--branch=x", exits=1)["error"]
    assert {"path": "f", "reason": "overlap"} in error["params"]["files"]


def test_a_change_of_doubtful_ownership_is_refused(project):
    start(project)
    with project.turn("A"), project.turn("B"):
        project.write("whose")
    assert refused_files(project, session="A") == {"whose": "uncertain"}


def test_a_mode_is_committed_apart_from_the_contents(project):
    start(project, files={"f": "a\n", "g": "a\n"})
    project.write("f", "mine\n")
    (project.root / "g").chmod(0o755)
    with project.turn():
        (project.root / "f").chmod(0o755)
        project.write("g", "agent\n")
    project.ws.commit("new")
    assert git(project, "diff", "--summary", "main", "new") == "mode change 100644 => 100755 f"
    assert changed_lines(project) == ["-a", "+agent"]


def test_a_disk_with_no_modes_or_links(project):
    os.symlink("old", project.root / "link")
    project.write("run", mode=0o755)
    start(project, config={"core.fileMode": "false", "core.symlinks": "false"})
    project.remove("link")
    project.write("link", "old")
    with project.turn():
        project.write("link", "new")
        project.write("run", "new\n", 0o644)
        project.write("f", "new\n", 0o755)
        project.write("added", "new\n", 0o755)
    project.ws.commit("new")
    assert_is_what_git_would_add(project)


def test_a_disk_that_ignores_case_keeps_gits_spelling(project):
    start(project, files={"Docs/a": "x\n"}, config={"core.ignoreCase": "true"})
    (project.root / "Docs").rename(project.root / "docs")
    with project.turn():
        project.write("docs/a", "new\n")
        project.write("docs/b")
    project.ws.commit("new")
    assert git(project, "diff", "--name-status", "main", "new").split() == ["M", "Docs/a", "A", "Docs/b"]


def test_ignored_files_stay_out_unless_head_tracks_them(project):
    start(project, files={"build/tracked": "a\n"})
    project.write(".gitignore", "build/\n*.env\n")
    project.write("sub/.gitignore", "!ok.env\n")
    project.write(".rewindignore", "!covered.env\n")
    project.write(".git/info/exclude", "local\n")
    commit_all(project)
    names = ["build/tracked", "build/new", "secret.env", "covered.env", "sub/ok.env", "local"]
    with project.turn(steps=True):
        project.ws.step("A", names, tool="Write")
        for name in names:
            project.write(name, "new\n")
        project.ws.step("A", names, tool="Write", after=True)
    made = project.ws.commit("new")
    assert reasons(made.left_out) == dict.fromkeys(
        ["build/new", "secret.env", "covered.env", "local"], "ignored"
    )
    assert_is_what_git_would_add(project)


def test_a_file_that_was_not_recorded_is_named(edited):
    edited.set(max_file_bytes=1000)
    with edited.turn():
        edited.write("big", "x" * 2000)
    assert "Left out:\n  big (larger than max_file_bytes)" in edited.out("commit", "--branch", "new")


def test_pruned_turns_are_named(edited):
    with edited.turn():
        edited.write("g")
    edited.cli("gc", "--keep", "1")
    [warning] = edited.ws.commit("new").warnings
    assert (warning.code, warning.params["turns"]) == ("commit-not-recorded", [1])


def test_nested_repositories_and_submodules_stay_out(project):
    for name in ("module", "nested"):
        project.write(f"{name}/f")
        project.git("init", "-q", name)
        commit_all(project, project.root / name)
        if name == "module":
            start(project)
    with project.turn():
        for name in ("module/f", "nested/f", "f"):
            project.write(name, "new\n")
    assert reasons(project.ws.commit("new").left_out) == dict.fromkeys(
        ["module/f", "nested/f"], "nested-repository"
    )
    assert git(project, "diff", "--name-only", "main", "new") == "f"
    project.git("fsck", "--strict")


@pytest.mark.parametrize("place", ["sub-folder", "worktree", "borrowing clone"])
def test_a_workspace_elsewhere_in_the_repository(project, place):
    start(project, files={"sub/f": "a\n", "other": "a\n", ".gitattributes": "/sub/f text\n"})
    top = project.root if place == "sub-folder" else project.tmp / "second"
    if place == "worktree":
        project.git("worktree", "add", "-q", top)
        commit_all(project, top)
    elif place == "borrowing clone":
        project.git("clone", "-q", "--shared", project.root, top)
    with Workspace(top / "sub", Settings.load(project.env)) as workspace:
        workspace.begin_turn("A")
        (top / "sub/f").write_bytes(b"b\r\n")
        workspace.end_turn("A")
        made = workspace.commit("new")
    assert (made.changes[0].path, made.message) == (b"f", "Changes of A\n")
    project.root = top
    assert git(project, "rev-parse", "new^") == git(project, "rev-parse", "HEAD")
    assert_is_what_git_would_add(project)


def test_with_no_repository(project):
    with project.turn():
        project.write("f")
    assert refusal(project, error=NotFoundError).code == "no-repository"


def test_an_unborn_head_stays_unborn(project):
    project.git("init", "-q", "-b", "main")
    project.write("mine")
    with project.turn():
        project.write("f")
    assert refusal(project, branch="main").code == "branch-checked-out"
    assert refusal(project, branch="main/x").code == "branch-in-the-way"
    assert project.ws.commit("new").parent is None
    assert git(project, "log", "--format=%P", "--name-only", "new") == "f"
    project.git("fsck", "--strict")


def test_a_detached_head(edited):
    edited.git("checkout", "-q", "--detach")
    edited.git("branch", "-D", "main")
    assert edited.ws.commit("new").parent == git(edited, "rev-parse", "HEAD")
    assert_is_what_git_would_add(edited)


@pytest.mark.parametrize(
    ("file", "text", "code"),
    [
        ("refs/heads/main", "garbled\n", "git-broken-head"),
        ("refs/heads/main", "1" * 40, "git-lacks-object"),
        ("config", "[extensions]\ncompatObjectFormat = sha256\n", "git-unknown-extension"),
    ],
)
def test_a_repository_that_cannot_be_understood_is_not_written(edited, file, text, code):
    edited.write(f".git/{file}", text)
    assert refusal(edited).code == code


def test_a_missing_tree_is_never_taken_for_an_empty_one(edited):
    tree = git(edited, "rev-parse", "HEAD^{tree}")
    edited.remove(f".git/objects/{tree[:2]}/{tree[2:]}")
    assert refusal(edited).code == "git-lacks-object"


def test_work_that_is_all_committed_leaves_nothing(edited):
    commit_all(edited)
    assert refusal(edited).code == "nothing-to-commit"
    edited.edit("f", "ten\n", "improved by the user\n")
    commit_all(edited)
    assert refusal(edited).code == "nothing-to-commit"


@pytest.mark.parametrize("in_one_turn", [False, True])
def test_work_goes_on_after_the_session_committed_some(project, in_one_turn):
    start(project, files={"f": LINES, "back": "a\n"})
    with project.turn():
        project.edit("f", "line 10\n", "ten\n")
        project.write("made", "one\n")
        if not in_one_turn:
            project.write("scratch")
            project.write("back", "b\n")
        commit_all(project)
        if not in_one_turn:
            project.ws.begin_turn("A", "more")
            project.remove("scratch")
            project.write("back", "a\n")
        project.edit("f", "ten\n", "TEN\n")
        project.write("made", "two\n")
    project.ws.commit("new")
    assert_is_what_git_would_add(project)


def test_a_second_commit_after_the_first_was_taken_still_has_no_line_of_the_users(shared):
    shared.ws.commit("first", session="A")
    shared.git("reset", "-q", "first")
    with shared.turn():
        shared.edit("f", "ten\n", "TEN\n")
    shared.ws.commit("new", session="A")
    assert changed_lines(shared) == ["-ten", "+TEN"]


def test_work_that_the_user_rewrote_and_committed_blocks_nothing(edited):
    with edited.turn():
        edited.write("g", "the agent's\n")
    edited.edit("f", "ten\n", "the user's\n")
    edited.write("g", "the user's\n")
    commit_all(edited)
    with edited.turn("A", "afterwards"):
        edited.write("g", "the agent's again\n")
    made = edited.ws.commit("new")
    assert (made.message, reasons(made.left_out)) == ("afterwards\n", {"f": "superseded"})
    assert_is_what_git_would_add(edited)


def test_work_that_was_stashed_during_a_pull_is_committed(edited):
    edited.git("stash")
    edited.edit("f", "line 30\n", "pulled\n")
    commit_all(edited)
    edited.snap()
    edited.git("stash", "pop")
    edited.ws.commit("new", session="A")
    assert changed_lines(edited) == ["-line 10", "+ten"]


def test_an_old_turn_does_not_take_back_a_later_commit(edited):
    with edited.turn():
        edited.edit("f", "ten\n", "TEN\n")
    commit_all(edited)
    assert refusal(edited, "1").code in ("cannot-commit", "nothing-to-commit")


CONTENTS = [
    *(
        b"a\r\nb\r\n",
        b"a\nb\n",
        b"a\r\nb\n",
        b"a\rb\r\n",
        b"a\r\r\n",
        b"\0\r\n",
        b"\x01\r\n",
        b"a\r\n\x1a",
        b"",
    ),
    *(b"x" * 128 + b"\x01\r\n", b"x" * 127 + b"\x7f\r\n", b"$Id: a $ $Id$Id:b$ $Id: c\n$\r\n"),
]
STATES = [
    *("text", "-text", "!text", "text=auto", "text=input", "text=odd", "eol=lf", "eol=crlf", "crlf", "-crlf"),
    *(
        "crlf=input",
        "ident",
        "-ident",
        "binary",
        "macro",
        "-macro",
        "bad/name",
        "working-tree-encoding=UTF-8",
    ),
]
PATTERNS = [
    "*",
    "*.a",
    "*.B",
    "d/*",
    "/*.a",
    "d/",
    "d",
    "**/e/*",
    "d/**",
    '"s p*"',
    '"\\163*"',
    "!*",
    "[attr]macro",
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("COMMIT_SEEDS", 40))))
def test_conversions_are_gits(project, seed):
    rng = random.Random(seed)
    names = [
        f"{folder}{stem}{n}.{end}"
        for folder in ("", "d/", "d/e/")
        for stem in ("f", "s p")
        for end in "ab"
        for n in range(6)
    ]
    start(project, files={name: b"old" + rng.choice(CONTENTS) for name in rng.sample(names, 36)})
    project.git("config", "core.autocrlf", rng.choice(["true", "false", "input"]))
    project.git("config", "core.ignoreCase", rng.choice(["true", "false"]))
    with project.turn():
        for file in (
            ".gitattributes",
            "d/.gitattributes",
            ".git/info/attributes",
            "../home/.config/git/attributes",
        ):
            lines = [
                " ".join([rng.choice(PATTERNS), *rng.sample(STATES, 2)]) for _ in range(rng.randrange(5))
            ]
            project.write(file, "\n".join(lines))
        for name in names:
            project.write(name, rng.choice(CONTENTS))
    project.ws.commit("new")
    assert_is_what_git_would_add(project)


def test_lines_are_merged_as_git_stores_them(project):
    start(project, config={"core.autocrlf": "true"})
    project.write("f", LINES.replace("line 20", "mine").replace("\n", "\r\n"))
    with project.turn():
        project.edit("f", "line 10\r\n", "ten\r\n")
    project.ws.commit("new")
    assert project.git("show", "new:f").decode() == LINES.replace("line 10", "ten")


@pytest.mark.parametrize("attributes", ["text", "text=auto", "text eol=crlf", "text=auto eol=crlf"])
@pytest.mark.parametrize("data", [b"a\r\n", b"a\n", b"a\r\nb\n", b"\0\n"])
def test_safecrlf_refuses_what_git_refuses(project, attributes, data):
    start(project, files={".gitattributes": f"f {attributes}\n"}, config={"core.safecrlf": "true"})
    with project.turn():
        project.write("f", data)
    if subprocess.run(["git", "add", "f"], cwd=project.root, env=project.env, capture_output=True).returncode:
        assert refused_files(project) == {"f": "safecrlf"}
    else:
        project.ws.commit("new")
        assert_is_what_git_would_add(project)


@pytest.mark.parametrize(
    ("name", "codec", "is_converted"),
    [
        ("UTF-16", "utf-16", True),
        ("UTF-16LE-BOM", "utf-16", True),
        ("utf-32be", "utf-32-be", True),
        ("UTF-16", "utf-16-le", False),
        ("UTF-16LE", "utf-16", False),
        ("SHIFT-JIS", "shift-jis", False),
    ],
)
def test_a_working_tree_encoding(project, name, codec, is_converted):
    start(project, files={".gitattributes": f"f text working-tree-encoding={name}\n"})
    with project.turn():
        project.write("f", "日本\r\n".encode(codec))
    if is_converted:
        project.ws.commit("new")
        assert_is_what_git_would_add(project)
    else:
        assert refused_files(project) == {"f": "encoding"}


def test_a_filter_is_refused_and_never_run(project):
    start(
        project, files={".gitattributes": "*.bin filter=lfs\n"}, config={"filter.lfs.clean": "touch ran; cat"}
    )
    with project.turn():
        project.write("model.bin")
    assert refused_files(project) == {"model.bin": "filter"}


@pytest.mark.full
def test_files_in_lfs_can_be_deleted_or_committed_with_git(project):
    need("git-lfs")
    start(project, files={".gitattributes": "*.bin filter=lfs -text\n"})
    project.git("lfs", "install", "--local")
    project.write("old.bin")
    commit_all(project)
    with project.turn():
        project.remove("old.bin")
        project.write("new.bin", "weights")
    assert refused_files(project) == {"new.bin": "filter"}
    project.git("add", "new.bin")
    project.git("commit", "-qm", "by the user")
    project.ws.commit("new")
    assert_is_what_git_would_add(project)


BAD_NAMES = [
    "",
    "HEAD",
    "-x",
    "a b",
    "a..b",
    "../x",
    "/a",
    "a/",
    "a//b",
    ".a",
    "a.",
    "a.lock/b",
    "a@{1}",
    "a\\b",
    "a\x7f",
    "a*",
]


def test_names_that_git_refuses_are_refused(edited):
    for name in BAD_NAMES:
        assert subprocess.run(
            ["git", "check-ref-format", "--branch", name], cwd=edited.root, capture_output=True
        ).returncode
        assert refusal(edited, branch=name, error=InvalidInputError).code == "bad-branch-name"
    for name in ("x" * 300, "a\0b", "\ud800"):
        refusal(edited, branch=name, error=InvalidInputError)


@pytest.mark.parametrize("is_packed", [False, True])
def test_no_branch_is_replaced_or_hidden(edited, is_packed):
    edited.git("branch", "topic/one")
    if is_packed:
        edited.git("pack-refs", "--all")
    codes = [refusal(edited, branch=name).code for name in ("main", "topic/one", "topic", "topic/one/more")]
    assert codes == ["branch-exists"] * 2 + ["branch-in-the-way"] * 2
    for folder in ("refs/heads/old/x", "logs/refs/heads/old/x"):
        (edited.root / ".git" / folder).mkdir(parents=True)
    for name in ("topic/two", "old", "größe/日本"):
        assert edited.ws.commit(name).commit == git(edited, "rev-parse", name)
    edited.git("fsck", "--strict")


def test_gits_lock_is_respected(edited):
    lock = edited.write(".git/refs/heads/new.lock", "")
    assert refusal(edited).code == "git-locked"
    lock.unlink()
    edited.git("config", "core.logAllRefUpdates", "false")
    edited.ws.commit("new")
    assert not list(edited.root.glob(".git/**/*.lock")) and not git(edited, "reflog", "new")


@REFTABLE
def test_a_reftable_gets_the_command_that_makes_the_branch(project):
    start(project, "--ref-format=reftable")
    with project.turn():
        project.write("g")
    assert refusal(project, branch="main").code == "branch-exists"
    error = project.json("commit", "--branch", "new", exits=1)["error"]
    project.git(*error["params"]["command"].split()[1:])
    assert_is_what_git_would_add(project)


def test_the_author_is_the_users_or_a_plain_default(edited):
    def people(branch):
        edited.ws.commit(branch)
        return git(edited, "log", "-1", "--format=%an <%ae>, %cn <%ce>", branch)

    assert people("a") == "rewind <rewind@localhost>, rewind <rewind@localhost>"
    edited.write("../home/.gitconfig", '[user]\nname = " <Global>\\n"\nemail = user@example.com\n')
    edited.git("config", "committer.name", "Local")
    assert people("b") == "Global <user@example.com>, Local <user@example.com>"
    edited.git("fsck", "--strict")


def test_messages(project):
    start(project)
    with project.turn("A", "word " * 200):
        project.write("g")
    subject, body = project.ws.commit("a").message.split("\n\n")
    assert (len(subject), body) == (72, ("word " * 100).strip() + "…\n")
    assert project.ws.commit("b", message="\nmine\0\x1b \r\n\nmore").message == "mine\\x00\\x1b\n\nmore\n"
    assert refusal(project, message=" ", error=InvalidInputError).code == "empty-commit-message"
    project.git("fsck", "--strict")


def test_after_a_power_cut_the_branch_is_whole_or_absent(edited):
    recording = Recording(edited.root / ".git", lambda: edited.ws.commit("topic/new"))
    outcomes = set()
    for cut in recording.cuts():
        image = {str(path): content for path, _, content in cut.image}
        ref = image.get("refs/heads/topic/new")
        outcomes.add(ref is not None)
        assert ref is not None or not cut.is_acknowledged, cut.description
        if ref is not None:
            assert ref == recording.result.commit.encode() + b"\n", cut.description
            for file in (edited.root / ".git/objects/pack").iterdir():
                assert image[f"objects/pack/{file.name}"] == file.read_bytes(), cut.description
    assert outcomes == {False, True}
