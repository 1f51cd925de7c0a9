"""A cheap test that spares most commands the parser. It may say yes wrongly, but never no."""

import re
from collections.abc import Mapping

# A program that can destroy something, and a pattern that must then be in the command as well.
PROGRAMS = {
    **dict.fromkeys(["rm", "rmdir", "unlink", "shred", "mv", "cp", "ln", "install", "tee", "truncate"], ""),
    **dict.fromkeys(["rsync", "trash", "rimraf", "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz"], ""),
    **dict.fromkeys(["pwsh", "powershell", "cmd"], ""),
    **dict.fromkeys(["sed", "gsed", "perl", "ruby"], r"\s-[\w-]*i|\$"),
    **dict.fromkeys(["curl", "wget", "sort"], r"\s-[\w-]*o|\$"),
    "dd": r"of=|\$",
    "find": r"-delete|\$",
    "git": r"clean|stash|worktree|\$",
}
_WINDOWS_WORDS = (
    r"\b(?:del|erase|rd|ri|mi|move|cpi|copy|xcopy|robocopy|ni|sc|ac|clc|ren|rni|iwr|irm)\b"
    r"|-(?:item|file|object|csv|outf)|(?:set|add|clear)-content|file\]|directory\]|-e[nc]"
)
_HARMLESS = (
    r">&\s*[0-9-](?![\w./-])|>\s*(?:/dev/(?:null|stdout|stderr))(?![\w./-])"
    r"|(?<![\w/=-])(?:pip3?|npm|pnpm|yarn|bun|cargo|go|gem|bundle|poetry|brew|apt|apt-get) install\b"
)


def may_destroy(command: str, environ: Mapping[str, str], dialect: str) -> bool:
    text = re.sub(_HARMLESS, " ", command)
    if ">" in text:
        return True
    for name in set(re.findall(r"\$\{?(\w+)", text)):  # a variable may hold a program's name
        text += " " + environ.get(name, "")
    text = text.lower()
    if dialect != "posix" and re.search(_WINDOWS_WORDS, text):
        return True
    unquoted = re.sub(r"\\\n|[\\'\"]", "", text)
    words = set(re.findall(r"\w+", f"{text} {unquoted}"))
    return any(re.search(PROGRAMS[word], unquoted) for word in words & PROGRAMS.keys())
