"""What PowerShell's cmdlets destroy."""

import os
import re

from . import launchers
from .builtins import BUILTINS
from .copying import copy_onto, landing, move_onto
from .findings import ANYTHING, Findings, Scope
from .globs import matches

_ALIASES = {
    "remove": "remove-item ri rm rmdir del erase rd",
    "move": "move-item mi mv move",
    "rename": "rename-item rni ren",
    "copy": "copy-item cpi cp copy",
    "write": "set-content sc add-content ac clear-content clc out-file tee-object tee export-csv",
    "new": "new-item ni",
    "download": "invoke-webrequest iwr invoke-restmethod irm",
    "list": "get-childitem gci ls dir",
    "get": "get-item gi resolve-path",
    "join": "join-path",
    "filter": "where-object where ? select-object select sort-object sort foreach-object foreach %",
    "cd": "set-location sl cd chdir",
    "pushd": "push-location pushd",
    "popd": "pop-location popd",
}
_ACTIONS = {name: action for action, names in _ALIASES.items() for name in names.split()}
# A parameter may be cut short, and then means the first of these that it starts.
_SWITCHES = ["recurse", "force", "whatif", "file", "noclobber"]
_VALUED = [
    *["path", "literalpath", "lp", "filepath", "destination", "name", "newname", "childpath", "outfile"],
    *["value", "filter", "include", "exclude", "encoding", "itemtype", "type", "inputobject", "depth"],
    *["erroraction", "ea", "errorvariable", "warningaction", "width", "uri", "delimiter", "variable"],
]


def paths(words: list[str], scope: Scope, findings: Findings) -> list[str]:
    """With wildcards expanded. A word that matches nothing stays as it is."""
    found = []
    for word in words:
        word = word.replace("\\", "/")
        found += matches(word, scope, findings) or [word]
    return found


def run(values: list[list[str]], scope: Scope, findings: Findings) -> Scope:
    """Afterwards, `piped` holds the paths that the command passes on."""
    name = values[0][0].lower()
    action = _ACTIONS.get(name)
    if method := re.fullmatch(r"\[(?:system\.)?io\.(?:file|directory)\]::(\w+)", name):
        _dotnet(method[1], [word for value in values[1:] for word in value], scope, findings)
    elif action is None:
        words = [word.replace("\\", "/") for value in values for word in value]
        if launchers.program_name(name) in ("cmd", "robocopy", "xcopy"):
            words = [word for value in values for word in value]
            launchers.run(words if "cmd" in name else ["cmd", "/c", *words], scope, findings)
        else:
            launchers.run(words, scope, findings)
    elif action == "filter":
        return scope
    else:
        return _cmdlet(action, *_bind(values[1:]), scope, findings)
    return scope._replace(piped=())


def _bind(values: list[list[str]]) -> tuple[dict[str, list[str]], list[list[str]]]:
    """The named parameters, and the positional ones."""
    named: dict[str, list[str]] = {}
    positional = []
    remaining = iter(values)
    for value in remaining:
        if not re.match(r"-[a-zA-Z]", value[0]):
            positional.append(value)
            continue
        start, colon, attached = value[0][1:].partition(":")
        name = next((name for name in _SWITCHES + _VALUED if name.startswith(start.lower())), "")
        if colon and name in _SWITCHES:  # as in -WhatIf:$false, which may turn it off
            name = name.replace("whatif", "")
        if attached:
            named[name] = [attached, *value[1:]]
        else:
            named[name] = next(remaining, []) if name in _VALUED else []
    return named, positional


def _cmdlet(
    action: str, named: dict[str, list[str]], positional: list[list[str]], scope: Scope, findings: Findings
) -> Scope:
    literal = [word.replace("\\", "/") for word in named.get("literalpath", []) + named.get("lp", [])]
    written = named.get("path") or named.get("filepath") or []
    takes_input = action in ("remove", "move", "rename", "copy") and bool(scope.piped)
    if not literal and not written and positional and not (takes_input and action != "remove"):
        written = positional.pop(0)
    sources = literal + paths(written, scope, findings)
    if takes_input and not sources:
        sources = list(scope.piped)
    if action == "new" and not sources:
        sources = ["."]
    second = [word for key in ("destination", "newname", "childpath", "name") for word in named.get(key, [])]
    second += [word for value in positional for word in value]
    target = second[0].replace("\\", "/") if second else ""
    if action in ("cd", "pushd", "popd"):
        return BUILTINS[action](sources[:1], scope, findings)[-1]._replace(piped=())
    if action in ("list", "get", "join"):
        return scope._replace(piped=_produce(action, sources, target, named, scope, findings))
    if "whatif" not in named and "noclobber" not in named:
        for path in paths(named.get("outfile", []), scope, findings):
            findings.overwrite(scope, path)
        for source in sources:
            _destroy(action, source, target, named, scope, findings)
    return scope._replace(piped=())


def _produce(
    action: str,
    sources: list[str],
    target: str,
    named: dict[str, list[str]],
    scope: Scope,
    findings: Findings,
) -> tuple[str, ...]:
    if action == "join":
        return tuple(f"{source}/{target}" for source in sources)
    if action == "get":
        return tuple(sources)
    found = []
    pattern = target or "".join(named.get("filter", [])[:1]) or "*"
    for source in sources or ["."]:
        is_folder = os.path.isdir(scope.locate(source))
        if "recurse" in named:
            folder = source if is_folder else os.path.dirname(source)
            found.append(f"{folder or '.'}/{ANYTHING}")
        elif is_folder:
            found += matches(f"{source}/{pattern}", scope, findings)
        else:
            found.append(source)
    return tuple(found)


def _destroy(
    action: str, source: str, target: str, named: dict[str, list[str]], scope: Scope, findings: Findings
) -> None:
    if action == "remove":
        if "recurse" in named and ("include" in named or "filter" in named) and "*" not in source:
            source = source if os.path.isdir(scope.locate(source)) else os.path.dirname(source) or "."
        findings.remove(scope, source)
    elif action == "move":
        move_onto(source, landing(source, target or ".", scope), scope, findings, replaces="force" in named)
    elif action == "rename":
        findings.remove(scope, source)
    elif action == "copy":
        copy_onto(source, landing(source, target or ".", scope), scope, findings, in_place=True)
    elif action == "write":
        findings.overwrite(scope, source)
    elif action == "new" and "force" in named:
        findings.overwrite(scope, os.path.join(source, target) if "name" in named else source)


def _dotnet(method: str, words: list[str], scope: Scope, findings: Findings) -> None:
    """As in `[IO.File]::Delete("a")`."""
    words = [word.replace("\\", "/") for word in words] + ["", ""]
    if method in ("delete", "move"):
        findings.remove(scope, words[0])
    if method in ("copy", "move"):
        findings.overwrite(scope, words[1])
    if method.startswith(("writeall", "appendall")):
        findings.overwrite(scope, words[0])
