"""Telling from a repository's config whether it is in a form that we can read."""

from __future__ import annotations

import io
import re
import shlex

from .._errors import RefusedError

_VERSION = re.compile(rb"(?im)^\s*repositoryformatversion\s*=\s*(\S*)")
# These say nothing about how objects and refs are kept.
_HARMLESS_EXTENSIONS = ("noop", "noop-v1", "worktreeconfig", "relativeworktrees")
_READABLE_VALUES = {"objectformat": ("sha1", "sha256"), "refstorage": ("files",)}


def readable_algorithm(path: str, config: bytes) -> str:
    """The hash of the repository at `path`. Refuses one that we would misread."""
    for version in _VERSION.findall(config):
        if version not in (b"0", b"1"):
            raise _refusal(path, f"has git's repository format {version.decode('latin-1')}")
    extensions = _extensions(path, config)
    if extensions.get("refstorage") == "reftable":
        raise RefusedError(
            f"{path} keeps its refs in a reftable, which rewind cannot read. Nothing was changed.",
            f"Convert it with git 2.48 or later: `{_git(path)} refs migrate --ref-format=files`.",
        )
    for name, value in extensions.items():
        if name not in _HARMLESS_EXTENSIONS and value not in _READABLE_VALUES.get(name, ()):
            raise _refusal(path, f"uses the git extension {name} = {value}")
    return extensions.get("objectformat", "sha1")


def _extensions(path: str, config: bytes) -> dict[str, str]:
    if b"extensions" not in config.lower():  # spares most commands the import
        return {}
    from dulwich.config import ConfigFile

    try:
        parsed = ConfigFile.from_file(io.BytesIO(config))
    except ValueError as error:
        raise RefusedError(
            f"The config of {path} is malformed: {error}. Nothing was changed.",
            f"Correct the line that `{_git(path)} config --list` names.",
        ) from None
    rows = parsed.items((b"extensions",))
    return {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in rows}


def _refusal(path: str, reason: str) -> RefusedError:
    return RefusedError(
        f"{path} {reason}, which rewind does not support. Nothing was changed.",
        f"With a git that reads it, make a plain copy: `git clone --mirror --no-local {shlex.quote(path)} COPY`. "
        "If it is a workspace's store, move it out of the ledger. Then run `rewind adopt COPY`.",
    )


def _git(path: str) -> str:
    return f"git --git-dir {shlex.quote(path)}"
