"""Telling from a repository's config whether it is in a form that we can read."""

from __future__ import annotations

import io
import re

from .._errors import RefusedError
from .._message import Message

_VERSION = re.compile(rb"(?im)^\s*repositoryformatversion\s*=\s*(\S*)")
# These say nothing about how objects and refs are kept.
_HARMLESS_EXTENSIONS = ("noop", "noop-v1", "worktreeconfig", "relativeworktrees")
_READABLE_VALUES = {"objectformat": ("sha1", "sha256"), "refstorage": ("files",)}


def readable_algorithm(path: str, config: bytes) -> str:
    """The hash of the repository at `path`. Refuses one that we would misread."""
    for version in _VERSION.findall(config):
        if version not in (b"0", b"1"):
            message = Message(
                "unsupported-git-format",
                "{path} has git's repository format {version}, which rewind does not support. Nothing was changed.",
                path=path,
                version=version,
            )
            raise RefusedError(message, _how_to_copy(path))
    extensions = _extensions(path, config)
    if extensions.get("refstorage") == "reftable":
        raise RefusedError(
            Message(
                "refs-in-reftable",
                "{path} keeps its refs in a reftable, which rewind cannot read. Nothing was changed.",
                path=path,
            ),
            f"Convert it with git 2.48 or later: `{_git(path)} refs migrate --ref-format=files`.",
        )
    for name, value in extensions.items():
        if name not in _HARMLESS_EXTENSIONS and value not in _READABLE_VALUES.get(name, ()):
            message = Message(
                "unsupported-git-extension",
                "{path} uses the git extension {name} = {value}, which rewind does not support. Nothing was changed.",
                path=path,
                name=name,
                value=value,
            )
            raise RefusedError(message, _how_to_copy(path))
    return extensions.get("objectformat", "sha1")


def _extensions(path: str, config: bytes) -> dict[str, str]:
    if b"extensions" not in config.lower():  # spares most commands the import
        return {}
    from dulwich.config import ConfigFile

    try:
        parsed = ConfigFile.from_file(io.BytesIO(config))
    except ValueError as error:
        raise RefusedError(
            Message(
                "malformed-git-config",
                "The config of {path} is malformed: {cause}. Nothing was changed.",
                path=path,
                cause=str(error),
            ),
            f"Correct the line that `{_git(path)} config --list` names.",
        ) from None
    rows = parsed.items((b"extensions",))
    return {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in rows}


def _how_to_copy(path: str) -> str:
    return (
        f"With a git that reads it, make a plain copy: `git clone --mirror --no-local {_quoted(path)} COPY`. "
        "If it is a workspace's store, move it out of the ledger. Then run `rewind adopt COPY`."
    )


def _git(path: str) -> str:
    return f"git --git-dir {_quoted(path)}"


def _quoted(path: str) -> str:
    import shlex  # only a refusal needs it

    return shlex.quote(path)
