"""The paths that a patch in Codex's syntax names. opencode uses it too."""

import re

_NAMED = re.compile(r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.MULTILINE)


def patched_paths(patch: str) -> list[str]:
    return _NAMED.findall(patch)
