"""How a shell spells a path."""

import sys


def native_path(word: str) -> str:
    """Git Bash writes `C:/Users` as `/c/Users`."""
    if sys.platform == "win32" and word[:1] == "/" and word[1:2].isalpha() and word[2:3] in ("", "/"):
        return f"{word[1].upper()}:/{word[3:]}"
    return word
