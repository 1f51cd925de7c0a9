"""Random trees and rules, with real git as the oracle."""

import os
import random
import shutil

import pytest
import random_trees

FORMATS = ["sha1", "sha256"]


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.needs("links", "punctuation in names", "names that are not UTF-8", "exact case")
def test_random_trees_round_trip_and_git_agrees_on_their_ids(project, seed):
    chance, object_format = random.Random(seed), FORMATS[seed % 2]
    project.set(object_format=object_format)
    shadow = ["--git-dir", project.tmp / "shadow", "--work-tree", project.root]
    project.git("init", "-q", "--bare", f"--object-format={object_format}", shadow[1])
    history = []
    for _ in range(6):
        random_trees.change(project.root, chance, 25)
        history.append((project.snap(), project.state()))
        (shadow[1] / "index").unlink(missing_ok=True)
        project.git(*shadow, "add", "-A")
        assert project.git(*shadow, "write-tree").decode().strip() == history[-1][0].tree
    for checkpoint, state in chance.sample(history, len(history)):
        random_trees.change(project.root, chance, 10)
        wrecked = project.state()
        project.restore(checkpoint)
        assert project.state() == state
        project.redo()
        assert project.state() == wrecked
    project.ws.export(history[0][0].id, project.tmp / "copy")
    assert project.state(project.tmp / "copy") == history[0][1]
    project.stored("fsck", "--strict")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.needs("links", "punctuation in names", "names that are not UTF-8", "exact case")
def test_git_applies_the_patch_between_random_trees(project, seed):
    def as_git_sees(state):
        return {
            path: (mode[:4], int(mode, 8) & 0o100, data)
            for path, (mode, data) in state.items()
            if data is not None
        }

    chance = random.Random(seed)
    project.set(object_format=FORMATS[seed % 2])
    # `git apply` cannot turn a folder into a file or back, so folders and files get different names.
    for name in ("one", "one/two", "three"):
        (project.root / name).mkdir()

    def change(times):
        for _ in range(times):
            path = (
                project.root
                / chance.choice(["", "one", "one/two", "three"])
                / chance.choice(random_trees.NAMES)
            )
            files = sorted(
                other for other in project.root.rglob("*") if other.is_file() and not other.is_symlink()
            )
            source = chance.choice(files) if files and chance.random() < 0.5 else None
            data = (
                source.read_bytes() + chance.choice([b"", b"more\n"])
                if source
                else random_trees.contents(chance)
            )
            for gone in (path, source or path):
                gone.unlink(missing_ok=True)
            if chance.random() < 0.1:
                path.symlink_to(f"nowhere-{chance.randrange(3)}")
            else:
                project.write(path, data, chance.choice([0o644, 0o755]))

    change(40)
    first, before = project.snap(), project.state()
    copy = shutil.copytree(project.root, project.tmp / "copy", symlinks=True)
    change(20)
    project.git("apply", cwd=copy, stdin=b"".join(project.ws.patch(first.id)))
    assert as_git_sees(project.state(copy)) == as_git_sees(project.state())
    second = project.snap()
    project.git("apply", cwd=copy, stdin=b"".join(project.ws.patch(second.id, first.id)))
    assert as_git_sees(project.state(copy)) == as_git_sees(before)


# Not `a**/b`: versions of git disagree on it.
PARTS = [
    "a",
    "b",
    "ab",
    "A",
    "x.log",
    "é",
    "*",
    "*",
    "**",
    "?",
    "??",
    "*.log",
    "a*",
    "*b",
    "[ab]",
    "[!a]",
    "[a-c]b",
]
PARTS += [
    "[[:upper:]]",
    "[z-a]",
    "[",
    "\\*",
    "\\",
    "a ",
    "a\\ ",
    "#a",
    "\\#a",
    "\\!",
    "**b",
    "[]]",
    "[a/b]",
]
ENTRIES = ["a", "b", "ab", "A", "x.log", "é", "*", "a ", "#a", "!", "]", "bb"]


def random_rules(chance):
    lines = [
        chance.choice(["", "", "!"])
        + chance.choice(["", "", "/"])
        + "/".join(chance.choices(PARTS, k=chance.choice([1, 1, 1, 2, 2, 3])))
        + chance.choice(["", "", "/", " "])
        for _ in range(chance.randint(1, 5))
    ]
    return chance.choice(["", "", "\ufeff"]) + chance.choice(["\n", "\r\n", "\n\n"]).join(lines) + "\n"


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.needs("punctuation in names", "exact case")
def test_ignore_verdicts_equal_gits(project, seed):
    chance = random.Random(seed)
    project.git("init", "-q")
    project.git("config", "core.ignorecase", str(seed % 5 == 4).lower())
    folders = [project.root]
    for folder in folders:
        for name in chance.sample(ENTRIES, 8):
            if len(folder.relative_to(project.root).parts) < 3 and chance.random() < 0.3:
                (folder / name).mkdir()
                folders.append(folder / name)
            else:
                project.write(folder / name)
    files = [project.root / ".git/info/exclude", project.home / ".config/git/ignore"]
    files += [folder / ".gitignore" for folder in folders[:4]]
    for _ in range(30):
        for path in chance.sample(files, 2):
            project.write(path, random_rules(chance) if chance.random() < 0.7 else "")
        expected = {
            os.fsdecode(name)
            for name in project.git("ls-files", "-oz", "--exclude-standard").split(b"\0")
            if name
        }
        assert project.names() == expected, {str(path): path.read_text() for path in files if path.exists()}
