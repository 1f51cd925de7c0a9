"""Which shell an agent has, and how it spells a path."""

import sys
from typing import Literal


def usual_dialect() -> Literal["posix", "powershell"]:
    """The language of an agent's commands, where its host does not tell."""
    return "powershell" if sys.platform == "win32" else "posix"


def native_path(word: str) -> str:
    """Git Bash writes `C:/Users` as `/c/Users`."""
    if sys.platform == "win32" and word[:1] == "/" and word[1:2].isalpha() and word[2:3] in ("", "/"):
        return f"{word[1].upper()}:/{word[3:]}"
    return word
