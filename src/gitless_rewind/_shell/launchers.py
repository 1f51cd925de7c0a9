"""Following one command through the programs that start others: sudo, env, xargs, find, `sh -c`."""

import base64
import os
import re
from itertools import takewhile

from .._debug import suppress
from .findings import ANYTHING, UNKNOWN, Findings, Scope
from .options import Arguments
from .programs import EFFECTS
from .words import as_array

# A program that runs its operands, and those of its options that take a value.
_PREFIXES = {
    **dict.fromkeys(["builtin", "busybox", "caffeinate", "command", "nohup", "setsid", "noglob"], ""),
    "doas": "-u -C",
    "env": "-u --unset -C --chdir -S --split-string",
    "exec": "-a",
    "ionice": "-c -n",
    "nice": "-n --adjustment",
    "npx": "-p --package",
    "stdbuf": "-i -o -e",
    "sudo": "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -U -r -t",
    "time": "-f --format -o --output",
    "timeout": "-s --signal -k --kill-after",
}
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash")
_FILTERS = ("grep", "egrep", "sort", "uniq", "head", "tail", "tee", "cat", "tr")


def program_name(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")


def with_arguments(scope: Scope, arguments: list[str]) -> Scope:
    """Sets `$1`, `$2` and `$@`."""
    variables = {name: value for name, value in scope.variables.items() if not name.isdecimal()}
    variables.update({str(number): word for number, word in enumerate(arguments, start=1)})
    variables["@"] = as_array(arguments)
    variables["*"] = " ".join(arguments)
    return scope._replace(variables=variables)


def run(words: list[str], scope: Scope, findings: Findings) -> tuple[str, ...]:
    """Note what the command destroys. Gives the lines that it prints, where they may be names or a script."""
    findings.check_time()
    if not words:
        return ()
    name = program_name(words[0])
    rest = words[1:]
    if name in _PREFIXES:
        return _prefix(name, rest, scope, findings)
    if name == "find":
        return _find(rest, scope, findings)
    with suppress(OSError, ValueError):
        if name in EFFECTS:
            EFFECTS[name](rest, scope, findings)
        elif name in _SHELLS:
            _shell(rest, scope, findings)
        elif name in ("pwsh", "powershell"):
            _powershell(rest, scope, findings)
        elif name == "cmd":
            _cmd(rest, scope, findings)
        elif name == "xargs":
            _xargs(rest, scope, findings)
    return _printed(name, rest, scope)


def _printed(name: str, words: list[str], scope: Scope) -> tuple[str, ...]:
    operands = Arguments(words).operands
    if name == "pwd":
        return (scope.cwd,)
    if name == "echo":
        return (" ".join(operands),)
    if name == "printf" and operands[:1] in (["%s\\n"], ["%s\\0"]):
        return tuple(operands[1:])
    if name == "ls":
        return _listed(operands or ["."], Arguments(words), scope)
    if name in ("dirname", "basename") and len(operands) == 1:
        folder, last = os.path.split(operands[0].rstrip("/"))
        if UNKNOWN in operands[0] or not last:
            return ()
        return (folder or ".",) if name == "dirname" else (last,)
    if name in ("grep", "rg") and Arguments(words).has("-l --files-with-matches"):
        roots = Arguments(words, "--include --exclude --exclude-dir -g -t").operands[1:]
        return tuple(f"{root}/{ANYTHING}" for root in roots or ["."])
    return scope.piped if name in _FILTERS else ()


def _listed(operands: list[str], arguments: Arguments, scope: Scope) -> tuple[str, ...]:
    if len(operands) == 1 and not arguments.has("-d"):
        with suppress(OSError, ValueError):
            names = os.listdir(scope.locate(operands[0]))
            return tuple(name for name in names if arguments.has("-a -A") or not name.startswith("."))
    return tuple(operands)


def _prefix(name: str, words: list[str], scope: Scope, findings: Findings) -> tuple[str, ...]:
    arguments = Arguments(words, _PREFIXES[name], ordered=True)
    command = arguments.operands
    if name == "command" and arguments.has("-v -V"):
        return ()
    if name == "timeout":
        command = command[1:]
    if name == "env":
        command = " ".join(arguments.values("-S --split-string")).split() + command
    for folder in arguments.values("-C --chdir" if name == "env" else "-D --chdir"):
        scope = scope._replace(cwd=scope.locate(folder))
    assignments = list(takewhile(lambda word: re.match(r"\w+=", word), command))
    for assignment in assignments:
        findings.check_time()
        variable, _, value = assignment.partition("=")
        scope = scope.assign(variable, value)
    return run(command[len(assignments) :], scope, findings)


def _shell(words: list[str], scope: Scope, findings: Findings) -> None:
    arguments = Arguments(words, "-o -O --rcfile --init-file", ordered=True)
    scope = scope._replace(options=frozenset(arguments.values("-O")))
    if arguments.has("-n"):
        return
    if arguments.has("-c") and arguments.operands:
        scope = with_arguments(scope, arguments.operands[2:])
        scope = scope.assign("0", "".join(arguments.operands[1:2]))
        findings.read_script(arguments.operands[0], "posix", scope)
    elif arguments.has("-s") or not arguments.operands:
        script = "\n".join(scope.piped)
        findings.read_script(script, "posix", with_arguments(scope, arguments.operands)._replace(piped=()))


def _powershell(words: list[str], scope: Scope, findings: Findings) -> None:
    waiting = words[::-1]
    while len(waiting) > 1 and waiting[-1].startswith("-"):
        option = waiting.pop().lower()
        if "-command".startswith(option):
            break
        if "-file".startswith(option):
            return
        if "-encodedcommand".startswith(option) or option == "-ec":
            waiting = [base64.b64decode(waiting.pop()).decode("utf-16-le")]
        elif option.startswith(("-wd", "-wo")):
            scope = scope._replace(cwd=scope.locate(waiting.pop()))
        elif option.startswith(("-ex", "-ep", "-w", "-o", "-in")):
            waiting.pop()
    findings.read_script(" ".join(reversed(waiting)), "powershell", scope)


def _cmd(words: list[str], scope: Scope, findings: Findings) -> None:
    for index, word in enumerate(words):
        if word.lower() in ("/c", "//c", "/k"):
            command = words[index + 1 :]
            if len(command) > 1:
                command = [f'"{part}"' if " " in part else part for part in command]
            findings.read_script(" ".join(command), "cmd", scope)
            return


def _xargs(words: list[str], scope: Scope, findings: Findings) -> None:
    valued = "-I -J -n -P -L -s -d -E -a --max-args --max-procs --delimiter --arg-file"
    arguments = Arguments(words, valued, attached="-i", ordered=True)
    placeholders = arguments.values("-I -J -i --replace")
    items = [item for text in scope.piped for item in text.split("\n")]
    scope = scope._replace(piped=())
    if placeholders:
        for item in items or [UNKNOWN]:
            run([word.replace(placeholders[0] or "{}", item) for word in arguments.operands], scope, findings)
    elif arguments.operands:
        if not arguments.has("-0 --null -d --delimiter"):
            items = " ".join(items).split()
        run(arguments.operands + (items or [UNKNOWN]), scope, findings)


def _find(words: list[str], scope: Scope, findings: Findings) -> tuple[str, ...]:
    """Its tests are not evaluated: anything below the starting points may be found."""
    options = list(takewhile(lambda word: word in ("-H", "-L", "-P", "-E", "-x", "-s"), words))
    words = words[len(options) :]
    roots = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words)) or ["."]
    if "-L" in options or "-H" in options:
        roots = [root + "/" if os.path.isdir(scope.locate(root)) else root for root in roots]
    found = tuple(f"{root}/{ANYTHING}" for root in roots if root)
    remaining = iter(words)
    for word in remaining:
        if word == "-delete":
            run(["rm", "--", *found], scope, findings)
        elif word in ("-exec", "-execdir", "-ok", "-okdir"):
            command = list(takewhile(lambda part: part not in (";", "+"), remaining))
            for path in found:
                run([part.replace("{}", path) for part in command], scope, findings)
    return found
