"""The commands that change the shell's own state. Each gives the states that may follow it."""

import os
from collections.abc import Callable

from .findings import UNKNOWN, Findings, Scope
from .launchers import with_arguments
from .options import Arguments


def change_folder(word: str, scope: Scope, findings: Findings, *, physical: bool = False) -> list[Scope]:
    path = scope.locate(word)
    if UNKNOWN in path:
        return [scope._replace(cwd=os.sep + UNKNOWN, succeeded=True)]
    path = os.path.realpath(path) if physical else os.path.normpath(path)
    findings.entered.add(path)
    arrived = scope.assign("OLDPWD", scope.cwd)._replace(cwd=path, succeeded=True)
    if os.path.isdir(path) or path in findings.new_folders:
        return [arrived]
    # An earlier command may make the folder. If not, what follows runs where the shell already is.
    return [arrived, scope._replace(succeeded=False)]


def _cd(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    arguments = Arguments(words)
    word = arguments.operands[0] if arguments.operands else scope.variables.get("HOME", UNKNOWN)
    if word == "-":
        word = scope.variables.get("OLDPWD", UNKNOWN)
    return change_folder(word, scope, findings, physical=arguments.has("-P"))


def _pushd(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    if not words and scope.pushed:
        return [scope._replace(cwd=scope.pushed[-1], pushed=(*scope.pushed[:-1], scope.cwd))]
    return [
        after._replace(pushed=(*scope.pushed, scope.cwd)) if after.succeeded else after
        for after in _cd(words or ["."], scope, findings)
    ]


def _popd(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    if not scope.pushed:
        return [scope]
    return [scope._replace(cwd=scope.pushed[-1], pushed=scope.pushed[:-1], succeeded=True)]


def _mkdir(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    paths = [os.path.normpath(scope.locate(word)) for word in Arguments(words, "-m --mode").operands]
    findings.new_folders.update(paths)
    if any(os.path.lexists(path) for path in paths) and not Arguments(words).has("-p --parents"):
        return [scope]
    return [scope._replace(succeeded=True)]


def _read(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    for name in Arguments(words, "-d -n -N -p -t -u").operands:
        findings.check_time()
        scope = scope.assign(name, UNKNOWN)
    return [scope]


def _unset(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    return [
        scope._replace(variables={name: text for name, text in scope.variables.items() if name not in words})
    ]


def _set(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    return [with_arguments(scope, words[1:]) if words[:1] == ["--"] else scope]


def _shopt(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    if "-s" in words:
        return [scope._replace(options=scope.options.union(words))]
    return [scope._replace(options=scope.options.difference(words))]


def _source(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    return [scope._replace(unset_value=UNKNOWN)]


def _eval(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    text = " ".join(words)
    if UNKNOWN in text:
        scope = scope._replace(unset_value=UNKNOWN)
    return findings.read_script(text, "posix", scope)


def _trap(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    findings.read_script("".join(words[:1]), "posix", scope)
    return [scope]


def _exit(words: list[str], scope: Scope, findings: Findings) -> list[Scope]:
    return []


BUILTINS: dict[str, Callable[[list[str], Scope, Findings], list[Scope]]] = {
    ".": _source,
    "cd": _cd,
    "eval": _eval,
    "exit": _exit,
    "mapfile": _read,
    "mkdir": _mkdir,  # no builtin, but it decides whether a later cd succeeds
    "popd": _popd,
    "pushd": _pushd,
    "read": _read,
    "readarray": _read,
    "set": _set,
    "shopt": _shopt,
    "source": _source,
    "trap": _trap,
    "unset": _unset,
}
