"""Real git, driven by a seed, and what real git says of a repository."""

import contextlib
import errno
import itertools
import os
import random
import subprocess

from power_cut import CALLS
from support import in_child

from gitless_rewind import RewindError

FILES = ["a.txt", "b.txt", "src/c.txt", "src/deep/d.txt"]
BRANCHES = ["main", "idea", "fix", "fix/one", "old"]
OPERATION_FILES = [
    "MERGE_HEAD",
    "MERGE_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
]


def sh(project, script, *, cwd=None, check=True):
    """Runs in the project, with the project's own home. Git never looks above the test's folder."""
    env = {name: project.env[name] for name in ("PATH", "HOME", "LANG")} | {
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(project.tmp),
        "GIT_EDITOR": "true",
        "GIT_OPTIONAL_LOCKS": "0",
    }
    settings = project.home / ".gitconfig"
    if not settings.exists():
        settings.write_text(
            "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
            '[gc]\nauto = 0\n[maintenance]\nauto = false\n[protocol "file"]\nallow = always\n'
        )
    command = ["sh", "-ec" if check else "-c", script]
    done = subprocess.run(
        command, cwd=cwd or project.root, env=env, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert not check or done.returncode == 0, (script, done.stdout, done.stderr)
    return os.fsdecode(done.stdout)


def start(project, options=""):
    """Two branches that conflict, a tag, a stash, and staged and unstaged work."""
    sh(
        project,
        f"""git init -q {options}; mkdir -p src/deep
        for name in {" ".join(FILES)}; do echo first > $name; done; git add .; git commit -qm first
        git checkout -qb idea; echo idea > a.txt; git commit -qam idea; git checkout -q main
        echo second > a.txt; git commit -qam second; git tag -a v1 -m v1
        echo stashed > b.txt; git stash -q
        echo staged > src/c.txt; git add src; echo unstaged > b.txt""",
    )


def view(project, top=None, *, with_files=True):
    """Refs, HEAD, index, stash, the operation under way and, with the files, status. None without a repository."""
    top = top or project.root
    if not (top / ".git").exists():
        return None
    script = f"""git for-each-ref; git symbolic-ref -q HEAD || git rev-parse HEAD
        git ls-files --stage -v; git stash list --format='%H %gs'; git config --local --list
        git worktree list --porcelain
        for name in {" ".join(OPERATION_FILES)}; do
            path=$(git rev-parse --git-path $name)
            if [ -e $path ]; then find $path -type f ! -name patch | sort | xargs -r tail -vn +1; echo $name; fi
        done
        {"git status --porcelain=v2 --branch --untracked-files=all" if with_files else ""}"""
    return sh(project, script, cwd=top).splitlines()


def assert_sound(project, top=None):
    """Every object that a ref, a reflog or the index names is there, and no lock or draft is left."""
    top = top or project.root
    if (top / ".git").exists():
        sh(project, "git fsck --strict --no-dangling", cwd=top)
        assert [*(top / ".git").rglob("*.lock"), *(top / ".git").rglob("tmp_rewind_*")] == []


def commands(seed, count):
    """Shell commands such as an agent might run. Many fail in the state that they meet, as an agent's do."""
    chance = random.Random(seed)
    return [_command(chance) for _ in range(count)]


def _command(chance):
    file, branch, other = chance.choice(FILES), chance.choice(BRANCHES), chance.choice(BRANCHES)
    edit = f"mkdir -p src/deep; echo {chance.randrange(10**6)} > {file}"
    save = "git add -A; git commit -qm save"
    weighted = [
        (4, f"{edit}; git add -A; git commit -qm work"),
        (2, f"{edit}; git commit -qa --amend -m amended"),
        (2, f"{edit}; git add {file}"),
        (1, f"echo new > new{chance.randrange(3)}.txt; git add -N ."),
        (1, f"git rm -qf {file}"),
        (3, f"git reset -q --{chance.choice(['hard', 'soft', 'mixed'])} HEAD~{chance.randrange(3)}"),
        (3, f"git checkout -qf {branch}"),
        (1, "git checkout -q --detach HEAD~1"),
        (2, f"git checkout -qB {branch}"),
        (2, f"git branch -D {branch}"),
        (1, f"git branch -M {branch} {other}"),
        (1, chance.choice(["git tag -f v1", "git tag -d v1", "git tag -a v2 -m v2"])),
        (2, f"{edit}; git stash -q {chance.choice(['', '-u'])}"),
        (2, f"git stash {chance.choice(['pop', 'drop', 'clear'])}"),
        (3, f"{save}; git merge {chance.choice(['idea', branch])}"),
        (3, f"{save}; git rebase {chance.choice(['', '--apply'])} {chance.choice(['idea', branch])}"),
        (1, f"{save}; git cherry-pick idea"),
        (2, "git merge --abort || git rebase --abort || git cherry-pick --abort"),
        (2, "git add -A; git rebase --continue || git commit -q --no-edit"),
        (1, "git clean -qfdx"),
        (1, "git gc -q"),
        (2, "git reflog expire --expire=now --all; git gc -q --prune=now"),
        (1, f"git config test.value {chance.randrange(100)}"),
        (1, "rm -rf .git"),
        (1, f"rm -rf .git; git init -q; {save}"),
    ]
    return chance.choices([command for _, command in weighted], [weight for weight, _ in weighted])[0]


def interrupted(point, fault, work):
    """Kills a child, or fails a call, at its nth change to the disk. True if it never got that far."""
    calls = itertools.count(1)

    def wrap(name, real):
        def call(*args, **options):
            if next(calls) != point:
                return real(*args, **options)
            if name == "write":
                real(args[0], args[1][: len(args[1]) // 2])
            if fault == "kill":
                os._exit(2)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        return call

    def child():
        for name in [*CALLS, "link"]:
            setattr(os, name, wrap(name, getattr(os, name)))
        with contextlib.suppress((OSError, RewindError) if fault == "full" else ()):
            work()
        return 2 if next(calls) > point else 0

    status = os.waitstatus_to_exitcode(os.waitpid(in_child(child), 0)[1])
    assert status in (0, 2), point
    return status == 0
