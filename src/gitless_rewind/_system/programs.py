"""Finding and naming a program to start. On Windows, npm's are `.cmd` files, which only cmd.exe can run."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Mapping, Sequence

_STARTABLE = (".com", ".exe", ".bat", ".cmd")


def find_program(name: str, path: str | None, cwd: str | None = None) -> str | None:
    """`path` is a value of PATH. A bare name is never looked for in the current folder, as Windows would."""
    if sys.platform != "win32":
        import shutil

        return shutil.which(name, path=path)
    endings = ("",) if name.lower().endswith(_STARTABLE) else _STARTABLE
    if os.path.dirname(name):
        folders = [cwd or os.curdir]
    else:
        folders = [folder.strip('"') for folder in (path or "").split(os.pathsep) if folder]
    places = (os.path.join(folder, name + ending) for folder in folders for ending in endings)
    return next((os.path.abspath(place) for place in places if os.path.isfile(place)), None)


def startable(
    words: Sequence[str], environ: Mapping[str, str], cwd: str | None = None
) -> Sequence[str] | str:
    """What `subprocess` needs, so that the program gets these words and no shell acts on them."""
    if sys.platform != "win32":
        return words
    program = find_program(words[0], environ.get("PATH"), cwd)
    if not program:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), words[0])
    if not program.lower().endswith((".bat", ".cmd")):
        return [program, *words[1:]]
    shell = os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32", "cmd.exe")
    line = " ".join(map(_for_batch_file, [program, *words[1:]]))
    return f'"{shell}" /d /e:on /v:off /s /c "{line}"'


def _for_batch_file(word: str) -> str:
    if "\n" in word or "\r" in word:
        raise OSError(errno.EINVAL, "a .cmd file cannot be given a line break")
    if word and all(letter.isalnum() or letter in "-_./:\\@+" for letter in word):
        return word
    import re

    # The program behind it takes backslashes before a quote for escapes.
    word = re.sub(r'(\\+)("|\Z)', r"\1\1\2", word).replace('"', '""')
    # Nothing escapes a percent sign between quotes, but an empty expansion keeps it from starting a name.
    return '"' + word.replace("%", "%%cd:~,%") + '"'
