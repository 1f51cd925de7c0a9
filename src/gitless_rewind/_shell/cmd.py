"""Reading a cmd.exe command line with a tokenizer."""

import os
import re

from . import launchers
from .builtins import BUILTINS
from .cmdlets import paths
from .copying import copy_onto, landing, move_onto
from .findings import UNKNOWN, Findings, Scope

_TOKEN = re.compile(r'\d?>&\d|\d?>>?|<|[&|\n()]|(?:"[^"\n]*+"?|\^.|[^\s"&|()<>,;])++', re.DOTALL)
_LOOP = re.compile(r"for\s+(?:/d\s+)?(%%?[a-z])\s+in\s*\(([^()]*+)\)\s*do\s([^\n]*)", re.IGNORECASE)
_CONDITION = r"(?i)(?:(?:if (?:/i )?(?:not )?(?:(?:exist|defined|errorlevel) \S+|\S+==\S+)|else|call) )*"


def read_cmd(text: str, scope: Scope, findings: Findings) -> Scope:
    variables = {name.upper(): value for name, value in scope.variables.items()}
    scope = scope._replace(variables=variables, options=frozenset(["dotglob", "nocaseglob"]))
    for line in text.replace("\r", "").replace("^\n", "").split("\n"):
        if re.match(r"(?i)\s*@?(rem\b|::)", line):
            continue
        # Variables are expanded for the whole line, before any of it runs.
        line = _expand_variables(line[:8191], scope)
        loop = _LOOP.search(line)
        scope = _read_line(line[: loop.start()] if loop else line, scope, findings)
        if loop:
            items = [_unquote(token) for token in _TOKEN.findall(loop[2])]
            for item in paths(items, scope, findings):
                scope = _read_line(loop[3].replace(loop[1], item), scope, findings)
    return scope


def _expand_variables(line: str, scope: Scope) -> str:
    variables = {"CD": scope.cwd, **scope.variables}
    return re.sub(r"%(\w+)%", lambda match: variables.get(match[1].upper(), UNKNOWN), line)[:32_768]


def _unquote(token: str) -> str:
    return re.sub(r'"([^"]*)"?|\^(.)', lambda match: match[1] or match[2] or "", token)


def _read_line(line: str, scope: Scope, findings: Findings) -> Scope:
    words: list[str] = []
    tokens = iter([*_TOKEN.findall(line), "\n"])
    for token in tokens:
        findings.check_time()
        if token in ("&", "|", "\n", "(", ")"):
            scope = _run(words, scope, findings)
            words = []
        elif re.fullmatch(r"\d?>>?", token):
            findings.overwrite(scope, _unquote(next(tokens, "")).replace("\\", "/"))
        elif token == "<":
            next(tokens, "")
        elif not re.fullmatch(r"\d?>&\d", token):
            words.append(_unquote(token))
    return scope


def _without_condition(words: list[str]) -> list[str]:
    outline = " ".join(re.sub(r"\s", "_", word) or "_" for word in words).removeprefix("@")
    condition = re.match(_CONDITION, outline)
    return words[condition[0].count(" ") :] if condition else words


def _run(words: list[str], scope: Scope, findings: Findings) -> Scope:
    words = _without_condition(words)
    if not words:
        return scope
    first = words[0].removeprefix("@")
    # A built-in command needs no space after it: `del/q a`, `cd..`
    if joined := re.fullmatch(r"(?i)(cd|del|rd)(/.*|\\.*|\.\.)", first):
        words = [joined[1], joined[2], *words[1:]]
        first = joined[1]
    name = launchers.program_name(first)
    switches = [word for word in words[1:] if re.fullmatch(r"(?i)(/(-?[a-z]|mir|move?|purge)(:\S*)?)+", word)]
    operands = [word.replace("\\", "/") for word in words[1:] if word not in switches]
    if name in ("cd", "chdir", "pushd", "popd"):
        return BUILTINS[name.replace("chdir", "cd")]([" ".join(operands) or "."], scope, findings)[-1]
    if name == "set":
        variable, _, value = " ".join(words[1:]).partition("=")
        return scope.assign(variable.upper(), value)
    flags = set("".join(switches).lower().split("/"))
    if name in ("del", "erase", "rd", "rmdir", "ren", "rename"):
        _remove(name, operands, flags, scope, findings)
    elif name in ("move", "copy", "xcopy", "robocopy"):
        _transfer(name, operands, flags, scope, findings)
    else:
        launchers.run([first, *words[1:]], scope, findings)
    return scope


def _remove(name: str, operands: list[str], flags: set[str], scope: Scope, findings: Findings) -> None:
    deletes_files = name in ("del", "erase")
    for word in operands[:1] if name.startswith("ren") else operands:
        if os.path.isdir(scope.locate(word)):
            findings.remove(scope, word)
        elif deletes_files and "s" in flags:  # the name is looked for at every depth
            findings.remove_inside(scope, os.path.dirname(word) or ".")
        else:
            for path in paths([word.replace("*.*", "*")], scope, findings):
                findings.remove(scope, path, folders=not deletes_files)


def _transfer(name: str, operands: list[str], flags: set[str], scope: Scope, findings: Findings) -> None:
    if not operands:
        return
    target = operands[1] if len(operands) > 1 else "."
    if flags & {"mir", "purge"}:
        findings.overwrite(scope, target, folders=True)
    for source in paths([operands[0].replace("*.*", "*")], scope, findings):
        if flags & {"mov", "move"}:
            findings.remove(scope, source)
        if name == "move":
            move_onto(source, landing(source, target, scope), scope, findings)
        elif os.path.isdir(scope.locate(source)):
            copy_onto(source, target, scope, findings, in_place=True)
        else:
            copy_onto(source, landing(source, target, scope), scope, findings, in_place=True)
