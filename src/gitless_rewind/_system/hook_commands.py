"""A hook's command line. It prints no error and succeeds if the program is gone, or a host would drop the prompt."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from typing import Literal

WindowsShell = Literal["powershell", "bash-or-powershell", "cmd-or-powershell"]
"""What a host runs a hook in on Windows. Some choose anew in each session, so the line must suit both."""

_QUOTES = "'\u2018\u2019\u201a\u201b"  # PowerShell takes each for a single quote
_NEEDS_NO_QUOTES = r"[A-Za-z]:[\w\\.~+-]+"
# To bash the backticks are an empty command. To PowerShell the first is an escape, and `<#` opens a comment.
_BASH_BEGINS, _POWERSHELL_BEGINS = "echo `# <#` >/dev/null; ", "; exit #> >$null; "


def harmless_command(words: Sequence[str], on_windows: WindowsShell) -> str:
    """`words` are a program's full path, and arguments that need no quotes."""
    return windows_command(words, on_windows) if sys.platform == "win32" else posix_command(words)


def posix_command(words: Sequence[str]) -> str:
    import shlex

    return shlex.join(word.replace(os.sep, "/") for word in words) + " 2>/dev/null || true"


def windows_command(words: Sequence[str], shell: WindowsShell) -> str:
    program, arguments = words[0], " ".join(words[1:])
    if shell == "cmd-or-powershell" and (plain := _without_quotes(program)):
        return f"cmd /d /c if exist {plain} {plain} {arguments}"
    quoted = re.sub(f"[{_QUOTES}]", r"\g<0>\g<0>", program)
    powershell = f"try {{ & '{quoted}' {arguments} 2>$null }} catch {{}}; exit 0"
    if shell == "bash-or-powershell":
        return _BASH_BEGINS + posix_command(words) + _POWERSHELL_BEGINS + powershell
    return powershell


def is_harmless_command(command: str, name: str, arguments: str) -> bool:
    """Whether this is a line of any system or version that only runs the program `name`. Both are patterns."""
    file = rf"{name}(\.exe)?"
    posix = rf"""('([^']|'"'"')*|"[^"]*|[^\s;&|]*){file}['"]? {arguments}"""
    posix += r"( >/dev/null 2>&1| 2>/dev/null)?( \|\| true)?"
    powershell = rf"try \{{ & '([^']|'')*{file}' {arguments} 2>\$null \}} catch \{{\}}; exit 0"
    forms = (
        posix,
        powershell,
        re.escape(_BASH_BEGINS) + posix + re.escape(_POWERSHELL_BEGINS) + powershell,
        rf"cmd /d /c if exist ({_NEEDS_NO_QUOTES}{file}) \1 {arguments}",
    )
    return any(re.fullmatch(form, command.strip(), re.IGNORECASE) for form in forms)


def _without_quotes(program: str) -> str | None:
    """cmd.exe and PowerShell share no way to quote, but most volumes keep a short name with no blank in it."""
    if sys.platform == "win32" and not re.fullmatch(_NEEDS_NO_QUOTES, program):
        import ctypes

        short = ctypes.create_unicode_buffer(1024)
        ctypes.windll.kernel32.GetShortPathNameW(program, short, len(short))
        program = short.value
    return program if re.fullmatch(_NEEDS_NO_QUOTES, program) else None
