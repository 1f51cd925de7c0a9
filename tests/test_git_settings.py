"""The user's git settings, index and refs, with git as the oracle."""

import os
import random
import re
import subprocess
import sys
import time

import msgspec
import pytest

from gitless_rewind import Settings
from gitless_rewind._capture.git_config import GitConfig
from gitless_rewind._capture.git_config_syntax import parse_config
from gitless_rewind._capture.git_index import tracked_paths
from gitless_rewind._capture.git_refs import current_branch
from gitless_rewind._capture.user_git import Repository, git_folder, head_commit, read_repository

VERSION_TEXT = subprocess.run(["git", "version"], capture_output=True, text=True, check=True).stdout
GIT_VERSION = tuple(map(int, re.findall(r"\d+", VERSION_TEXT)[:2]))
INCLUDE = "[include]\npath = ~/more\n"


def needs_git(minor, feature):
    return pytest.mark.skipif((2, minor) > GIT_VERSION, reason=f"{feature} needs git 2.{minor} on PATH")


REFTABLE = needs_git(45, "reftable")
OPTIONAL = needs_git(56, "this reading of :(optional)")
WORKTREE = needs_git(56, "includeIf worktree:")
REF_FORMATS = [
    pytest.param([], id="files"),
    pytest.param(["--ref-format=reftable"], marks=REFTABLE, id="reftable"),
]


def include_if(condition):
    return f'[includeIf "{condition}"]\npath = ~/more\n'


def set_up(project, config, *init_options):
    """`~/more` makes git ignore `secret`. Git's default ignore file names `default`."""
    project.git("init", "-q", "-b", "topic/one", *init_options)
    project.git("remote", "add", "origin", "https://example.invalid/team/r")
    project.write(project.home / "ignore", "secret\n")
    project.write(project.home / ".config/git/ignore", "default\n")
    project.write(project.home / "more", "[core]\nexcludesFile = ~/ignore\n")
    project.write(project.home / ".gitconfig", config)
    for name in ("secret", "default", "plain"):
        project.write(name)


def kept_by_git(project):
    return set(project.git("ls-files", "-co", "--exclude-standard").decode().splitlines())


def covered(project):
    """What a snapshot holds, after checking that git agrees."""
    names = project.names()
    assert names == kept_by_git(project)
    return names


def repository_of(project):
    return git_folder(os.fsencode(project.root))


def let_stamps_settle():
    """A file that was just written is read again anyway, which would hide a stale cache."""
    time.sleep(0.1)


@pytest.mark.parametrize(
    ("config", "ignored"),
    [
        (INCLUDE, "secret"),
        ("[core]\nx = 1\n" + INCLUDE + "[core]\nexcludesFile = ~/none\n", ""),
        ("[include]\npath = none\n[core]\nexcludesFile = ~/none\n" + INCLUDE, "secret"),
        ('[include "named"]\npath = ~/more\n', "default"),
        ("[include]\nother = ~/more\n", "default"),
        ("[core]\nexcludesFile =\n", ""),
        ('\ufeff[CORE] EXCLUDESFILE = "~/ig"\\\r\nnore ; why\r\n', "secret"),
        ("[core]\nexcludesFile = ../home/ignore", "secret"),
        (include_if("onbranch:topic/one"), "secret"),
        (include_if("onbranch:topic/"), "secret"),
        (include_if("onbranch:*"), "default"),
        (include_if("onbranch:one"), "default"),
        (include_if("hasconfig:remote.*.url:https://example.invalid/**"), "secret"),
        (include_if("hasconfig:remote.*.url:https://example.invalid/*"), "default"),
        (include_if("gitdir:project/"), "secret"),
        (include_if("gitdir:project/.git/"), "default"),
        (include_if("gitdir:PROJECT/"), "default"),
        (include_if("gitdir/i:PROJECT/"), "secret"),
        pytest.param(include_if("worktree:project"), "secret", marks=WORKTREE),
        pytest.param(include_if("worktree:project/"), "default", marks=WORKTREE),
        pytest.param(include_if("worktree/i:PROJ*"), "secret", marks=WORKTREE),
        pytest.param("[core]\nexcludesFile = :(optional)~/ignore\n", "secret", marks=OPTIONAL),
        pytest.param(INCLUDE + "[core]\nexcludesFile = :(optional)~/none\n", "default", marks=OPTIONAL),
        pytest.param("[core]\nexcludesFile = :(optional)\n", "default", marks=OPTIONAL),
        ("[include]\npath = :(optional)~/more\n", "default"),
    ],
)
def test_the_global_ignore_file_is_the_one_that_git_uses(project, config, ignored):
    set_up(project, config)
    assert covered(project) == {"secret", "default", "plain"} - {ignored}


def test_config_worktree_counts_only_with_the_repositorys_own_extension(project):
    set_up(project, "[extensions]\nworktreeConfig = true\n")
    project.write(".git/config.worktree", INCLUDE)
    assert "secret" in covered(project)
    project.git("config", "extensions.worktreeConfig", "yes")
    assert "secret" not in covered(project)


def test_a_linked_worktree_has_its_own_branch(project):
    set_up(project, include_if("onbranch:other"))
    project.git("commit", "-q", "--allow-empty", "-m", "one")
    project.git("worktree", "add", "-q", "../other")
    project.root = project.tmp / "other"
    project.write("secret")
    project.write("default")
    assert covered(project) == {"default"}


@pytest.mark.parametrize("link", ["home", ".git", "config"])
def test_gitdir_sees_through_links(project, link):
    set_up(project, include_if("gitdir:~/work/"))
    (project.home / "work").mkdir()
    if link == ".git":
        (project.root / ".git").rename(project.home / "work/git")
        (project.root / ".git").symlink_to(project.home / "work/git")
    elif link == "home":
        project.root = project.root.rename(project.home / "work/project")
        (project.tmp / "link").symlink_to(project.home)
        project.env["HOME"] = str(project.tmp / "link")
    else:
        project.write(project.tmp / "config", include_if("gitdir:./project/"))
        (project.home / ".gitconfig").unlink()
        (project.home / ".gitconfig").symlink_to(project.tmp / "config")
    assert "secret" not in covered(project)


def test_a_pattern_through_a_link_holds_as_in_a_shell_that_came_that_way(project):
    set_up(project, include_if("gitdir:~/link/"))
    link = project.home / "link"
    link.symlink_to(project.root)
    command = ["git", "ls-files", "-o", "--exclude-standard"]
    listing = subprocess.check_output(command, cwd=link, env=project.env | {"PWD": str(link)}, text=True)
    let_stamps_settle()
    assert project.names() == set(listing.split()) == {"default", "plain"}
    link.unlink()
    assert "secret" in covered(project)


@pytest.mark.parametrize("resident", [False, True], ids=["alone", "resident"])
@pytest.mark.parametrize("init_options", REF_FORMATS)
def test_cached_rules_follow_all_that_they_rest_on(project, init_options, resident):
    config = include_if("onbranch:private") + include_if("hasconfig:remote.*.url:private:*")
    set_up(project, config + "[include]\npath = later\n", *init_options)
    project.git("commit", "-q", "--allow-empty", "-m", "one")

    def secret_is_covered():
        let_stamps_settle()
        tree = project.json("snap")["tree"]
        names = set(project.stored("ls-tree", "--name-only", tree).decode().split())
        assert names == kept_by_git(project)
        return "secret" in names

    if resident:
        project.set(daemon=1)
        project.cli("daemon", "start")
    try:
        assert secret_is_covered()
        project.git("switch", "-qc", "private")
        assert not secret_is_covered()
        project.git("switch", "-q", "--detach")
        assert secret_is_covered()
        project.git("remote", "add", "second", "private:r")
        assert not secret_is_covered()
        project.write(project.home / "later", "[core]\nexcludesFile = ~/none\n")
        assert secret_is_covered()
        project.write(project.home / "none", "secret\n")
        assert not secret_is_covered()
    finally:
        if resident:
            project.cli("daemon", "stop")


@OPTIONAL
def test_an_optional_file_counts_once_it_appears(project):
    set_up(project, "[core]\nexcludesFile = :(optional)~/later\n")
    let_stamps_settle()
    assert covered(project) == {"secret", "plain"}
    project.write(project.home / "later", "plain\n")
    assert covered(project) == {"secret", "default"}


def test_rules_cached_for_another_home_or_by_an_older_version_are_not_current(project):
    set_up(project, INCLUDE)
    git = repository_of(project)
    settings = Settings.load(project.env)
    let_stamps_settle()
    repository = read_repository(git.top, git, settings)
    assert repository.is_current(git, settings)
    assert not repository.is_current(git, Settings.load(project.env | {"XDG_CONFIG_HOME": str(project.tmp)}))
    older = msgspec.msgpack.encode(msgspec.structs.astuple(repository)[:6])
    assert not msgspec.msgpack.decode(older, type=Repository).is_current(git, settings)


def test_git_variables_change_nothing(project):
    set_up(project, "")
    project.git("add", "-f", "default")
    project.git("init", "-q", project.tmp / "other")
    project.write(project.tmp / "other/.git/info/exclude", "plain\n")
    project.env |= {
        "GIT_DIR": str(project.tmp / "other/.git"),
        "GIT_COMMON_DIR": str(project.tmp / "other/.git"),
        "GIT_WORK_TREE": str(project.tmp / "other"),
        "GIT_INDEX_FILE": str(project.tmp / "no-index"),
        "GIT_CONFIG_GLOBAL": str(project.home / "more"),
        "GIT_CONFIG_SYSTEM": str(project.home / "more"),
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.excludesFile",
        "GIT_CONFIG_VALUE_0": str(project.home / "ignore"),
        "GIT_CONFIG_PARAMETERS": "'core.excludesFile'='~/ignore'",
    }
    names = project.stored("ls-tree", "--name-only", project.json("snap")["tree"]).decode().split()
    assert set(names) == {"secret", "default", "plain"}


@pytest.mark.parametrize(
    "fault", ["[core\n", 'x = "open\n', "x = \\q\n", "[include]\n" + "path = .gitconfig\n" * 9]
)
def test_a_config_that_git_refuses_is_read_up_to_the_fault(project, fault):
    set_up(project, "")
    project.write(project.home / ".gitconfig", INCLUDE + fault)
    checkpoint = project.snap()
    (project.home / ".gitconfig").unlink()  # or git would not list the checkpoint
    assert project.names(checkpoint) == {"default", "plain"}


def test_with_ignore_case_a_tracked_file_is_covered_in_another_case(project):
    set_up(project, INCLUDE + "[core]\nignoreCase\n")
    project.git("config", "core.ignoreCase", "true")
    project.git("add", "-f", "secret")
    (project.root / "secret").rename(project.root / "SECRET")
    assert "SECRET" in project.names()


def test_a_linked_ignore_file_above_the_workspace_is_passed_over(project):
    set_up(project, "")
    (project.root / ".gitignore").symlink_to(project.home / "ignore")
    project.write("sub/secret")
    project.root /= "sub"
    assert covered(project) == {"secret"}


@pytest.mark.parametrize("seed", range(6))
def test_any_text_is_parsed_as_git_parses_it(project, seed):
    chance = random.Random(seed)
    starts = [
        "[a]",
        "[A.b]",
        '[a "B\\\\\\"\\x"]',
        '[a ""] ',
        "[a ]",
        "k",
        "K-1 = ",
        "k=",
        " k =",
        "k=",
        "# c",
        "",
    ]
    pieces = [
        "v",
        "V w",
        " ",
        "  ",
        '"',
        '""',
        '" #;"',
        "\\\n",
        "\\\r\n",
        "\\n",
        "\\t",
        '\\"',
        "\\\\",
        ";",
        "é",
        "=",
    ]
    if GIT_VERSION >= (2, 45):  # earlier ones turn these into spaces
        pieces += ["\t", "\r"]
        starts.append("\tk\t=")
    for _ in range(100):
        text = chance.choice(["", "\ufeff"]) + "[s]\n"
        for _ in range(4):
            start = chance.choice(starts)
            text += start
            if "=" in start or chance.random() < 0.1:
                text += "".join(chance.choices(pieces, k=chance.randrange(5)))
            text += chance.choice(["\n", "\n", "\r\n", ""])
        command = ["git", "config", "--file", "-", "--list", "-z"]
        # At a faulty line, git too has listed what came before.
        listing = subprocess.run(command, input=text.encode(), env=project.env, capture_output=True).stdout
        ours = [key if value is None else key + b"\n" + value for key, value in parse_config(text.encode())]
        assert ours == listing.split(b"\0")[:-1], text


def random_condition(chance, project):
    patterns = {
        "onbranch:": [
            "topic/",
            "topic/*",
            "*",
            "**",
            "**/one",
            "t[a-p]pic/o?e",
            "Topic/",
            "topic",
            "",
            "topic/one ",
        ],
        "hasconfig:remote.*.url:": [
            "**",
            "*",
            "https://**",
            "https://*/*/r",
            "https:/**",
            "*://*/team/",
            "**/r",
        ],
        "gitdir:": [
            "project/",
            ".git",
            "proj*/.git",
            "project",
            "/",
            "",
            "~/",
            "./",
            f"{project.tmp}/*/",
            "Project/",
        ],
        "gitdir/i:": ["PROJECT/", "project/.GIT", "other/"],
        "unknown:": ["**"],
    }
    if GIT_VERSION >= (2, 56):
        patterns["worktree:"] = ["project", "project/", f"{project.tmp}/", "./", "*", ""]
    kind = chance.choice(list(patterns))
    return kind + chance.choice(patterns[kind])


def random_config(chance, project, includable):
    text = ""
    for _ in range(chance.randrange(5)):
        if includable and chance.random() < 0.6:
            section = chance.choice(["Include", *[f'includeIf "{random_condition(chance, project)}"'] * 3])
            text += f"[{section}]\npath = ~/{chance.choice(includable)}\n"
        else:
            flag = chance.choice(["", "=", "= ON", "= no", "= 2", "= 0", "= 0x0", "= -1k", '= "True"'])
            text += f'[user]\nName = {chance.random()}\n[probe "Sub"]\nflag {flag}\n'
    return text


@pytest.mark.parametrize("seed", range(6))
def test_generated_configurations_give_gits_values(project, seed):
    chance = random.Random(seed)
    set_up(project, "")
    own = (project.root / ".git/config").read_text()
    includable = ["one", "two", "three"]
    for _ in range(50):
        for number, name in enumerate(includable):
            project.write(project.home / name, random_config(chance, project, includable[number + 1 :]))
        for path in (
            project.home / ".gitconfig",
            project.home / ".config/git/config",
            ".git/config.worktree",
        ):
            project.write(path, random_config(chance, project, includable))
        extension = chance.choice(["", "[extensions]\nworktreeConfig\n"])
        project.write(".git/config", own + extension + random_config(chance, project, includable))
        config = GitConfig(repository_of(project), Settings.load(project.env))
        name = subprocess.run(
            ["git", "config", "user.name"], cwd=project.root, env=project.env, capture_output=True
        )
        assert config.value("user.name") == (name.stdout.strip() or None)
        flag = project.git("config", "--type=bool", "--default=false", "probe.Sub.flag")
        assert config.flag("Probe.Sub.FLAG") == (flag == b"true\n")


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
@pytest.mark.parametrize("version", [2, 4])
@pytest.mark.parametrize("threads", [1, 4])
def test_a_split_index_lists_what_git_lists(project, algorithm, version, threads):
    project.git("init", "-q", f"--object-format={algorithm}")
    project.git("config", "index.threads", threads)
    project.git("config", "splitIndex.maxPercentChange", 100)
    for number in range(300):
        project.write(f"old/{number:03}")
    project.git("add", ".")
    project.git("update-index", "--index-version", version, "--split-index")
    project.git("rm", "-q", "--cached", "old/003", "old/1*", "old/2[0-6]*")
    for number in range(10):
        project.write(f"new/{number}")
        project.write(f"old/05{number}", "changed")
    project.git("add", "new", "old/05*")
    git = repository_of(project)
    repository = read_repository(git.top, git, Settings.load(project.env))
    assert tracked_paths(repository.index, repository.id_bytes) == project.git("ls-files").split()


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
@pytest.mark.parametrize("init_options", REF_FORMATS)
def test_head_is_read_as_git_reads_it(project, init_options, algorithm):
    def check(root):
        git = git_folder(os.fsencode(root))
        assert head_commit(git) == project.git("rev-parse", "HEAD", cwd=root).decode().strip()
        assert current_branch(git) == project.git("branch", "--show-current", cwd=root).strip()

    project.git("init", "-q", "-b", "main", f"--object-format={algorithm}", *init_options)
    assert head_commit(repository_of(project)) == ""
    project.git("commit", "-q", "--allow-empty", "-m", "one")
    project.git("tag", "-am", "a tag", "v1")
    many = "".join(f"create refs/heads/b{number} HEAD\n" for number in range(600))
    project.git("update-ref", "--stdin", stdin=many.encode())
    project.git("pack-refs", "--all")
    check(project.root)
    project.git("symbolic-ref", "refs/heads/alias", "refs/heads/b300")
    for branch in ("b0", "b599", "alias"):
        project.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        check(project.root)
        project.git("commit", "-q", "--allow-empty", "-m", branch)
        check(project.root)
    project.git("worktree", "add", "-q", "../other")
    check(project.tmp / "other")
    project.git("switch", "-q", "--detach", cwd=project.tmp / "other")
    check(project.tmp / "other")
    project.git("symbolic-ref", "HEAD", "refs/heads/b7")
    project.git("update-ref", "-d", "refs/heads/b7")
    assert head_commit(repository_of(project)) == ""


@REFTABLE
def test_a_damaged_reftable_fails_nothing(project):
    project.git("init", "-q", "--ref-format=reftable")
    project.git("commit", "-q", "--allow-empty", "-m", "one")
    project.git("pack-refs")
    (table,) = project.root.glob(".git/reftable/*.ref")
    whole = table.read_bytes()
    for position in range(len(whole)):
        for damage in (b"", b"\0" + whole[position + 1 :], b"\xff" + whole[position + 1 :]):
            table.write_bytes(whole[:position] + damage)
            assert len(head_commit(repository_of(project))) in (0, 40)


def test_reading_a_repository_does_not_load_dulwich(project):
    set_up(project, include_if("onbranch:topic/"))
    code = """
import os, sys
from gitless_rewind._capture.user_git import git_folder, head_commit, read_repository
from gitless_rewind._settings import Settings
git = git_folder(os.getcwdb())
read_repository(git.top, git, Settings.load(os.environ))
head_commit(git)
print([name for name in sys.modules if name in ("dulwich.config", "dulwich.refs", "dulwich.reftable")])
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=project.root, env=project.env) == b"[]\n"
