"""The git commands that destroy files which git itself has no copy of."""

import os
import re

from .._debug import suppress
from .copying import mv
from .findings import UNKNOWN, Findings, Scope
from .globs import matches
from .options import Arguments


def git(words: list[str], scope: Scope, findings: Findings) -> None:
    arguments = Arguments(words, "-C -c --git-dir --work-tree --namespace --config-env", ordered=True)
    for folder in arguments.values("-C"):
        scope = scope._replace(cwd=scope.locate(folder))
    if not arguments.operands or UNKNOWN in scope.cwd:
        return
    scope = scope._replace(cwd=os.path.realpath(scope.cwd))
    findings.entered.add(scope.cwd)
    top = _top(scope.cwd)
    named_top = arguments.values("--work-tree") or [scope.variables.get("GIT_WORK_TREE", "")]
    if named_top[-1] and UNKNOWN not in named_top[-1]:
        top = os.path.realpath(scope.locate(named_top[-1]))
        if not (scope.cwd + os.sep).startswith(top + os.sep):
            scope = scope._replace(cwd=top)
    action, *rest = arguments.operands
    options = Arguments(rest, "-e --exclude -m --message")
    if action == "mv":
        mv(rest, scope, findings)
    elif action == "worktree" and options.operands[:1] == ["remove"]:
        for name in options.operands[1:]:
            _remove_worktree(name, top, scope, findings)
    else:
        for pathspec in _pathspecs(action, options):
            _remove_pathspec(pathspec, top, scope, findings)


def _pathspecs(action: str, options: Arguments) -> list[str]:
    if options.has("-n --dry-run --cached -h --help"):
        return []
    if action == "clean":
        included = [spec for spec in options.operands if not spec.startswith((":!", ":^", ":(exclude"))]
        return included or ["."]
    if action == "rm":
        return options.operands
    if action == "stash" and options.has("-a --all -u --include-untracked"):
        if options.operands[:1] == ["show"]:
            return []
        if options.operands[:1] == ["save"]:  # the other operands are its message
            return [":/"]
        return [spec for spec in options.operands if spec != "push"] or [":/"]
    return []


def _remove_pathspec(pathspec: str, top: str, scope: Scope, findings: Findings) -> None:
    wildcard = re.search(f"[*?[{UNKNOWN}]", pathspec)
    if pathspec.startswith(":"):
        findings.remove_inside(scope, top)
    elif wildcard:  # git's wildcards match at any depth
        findings.remove_inside(scope, os.path.dirname(pathspec[: wildcard.start()]) or ".")
    else:
        findings.remove(scope, pathspec)


def _top(folder: str) -> str:
    """The root of the working tree, or "" outside of one."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return ""
        folder = os.path.dirname(folder)
    return folder


def _pointer(folder: str, name: str) -> str:
    """Where one of git's one-line files points, or "" if there is none."""
    path = os.path.join(folder, name)
    if os.path.isfile(path):
        with suppress(OSError, ValueError), open(path, "rb") as file:
            line = os.fsdecode(file.readline(8192)).rstrip("\r\n")
            return os.path.realpath(os.path.join(folder, line.removeprefix("gitdir: ")))
    return ""


def _remove_worktree(name: str, top: str, scope: Scope, findings: Findings) -> None:
    """Git takes a worktree's path, or just the end of it."""
    worktrees = [scope.locate(name)]
    own = _pointer(top, ".git") or os.path.join(top, ".git")
    common = _pointer(own, "commondir") or own
    for record in matches("worktrees/*", scope._replace(cwd=common), findings):
        worktree = os.path.dirname(_pointer(os.path.join(common, record), "gitdir"))
        if worktree.replace(os.sep, "/").endswith("/" + name):
            worktrees.append(worktree)
    for worktree in worktrees:
        if record := _pointer(worktree, ".git"):
            findings.remove_inside(scope, worktree)
            findings.remove_inside(scope, record)
