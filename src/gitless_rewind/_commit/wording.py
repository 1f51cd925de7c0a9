"""The commit's message, its author, and the commit object that holds them."""

from __future__ import annotations

import time
from collections.abc import Sequence

from dulwich.objects import Commit, ObjectID, format_timezone

from .._capture.git_config import GitConfig
from .._errors import InvalidInputError
from .._message import Message
from .._sessions.records import Record, Session
from .._text import one_line, printable

_DEFAULT_NAME, _DEFAULT_EMAIL = b"rewind", b"rewind@localhost"
_TRIMMED = bytes(range(33)) + b",:;<>\"\\'"  # as in git


def typed_message(text: str) -> str:
    if not text.strip():
        message = Message("empty-commit-message", "The commit's message is empty.")
        raise InvalidInputError(message, "Give some text, or leave out -m to use the prompts.")
    return _tidy(text)


def message_from_prompts(session: Session, turns: Sequence[Record]) -> str:
    """The first prompt's first line, and then the prompts unless that says it all."""
    prompts = [_prompt(turn) for turn in turns if turn.label.strip()]
    if not prompts:
        return _tidy(one_line(f"Changes of {session.title or session.id}"))
    subject = one_line(prompts[0].partition("\n")[0])
    if len(prompts) == 1:
        body = prompts[0].removeprefix(subject).lstrip("\n") if prompts[0].startswith(subject) else prompts[0]
    else:
        body = "\n".join("- " + prompt.replace("\n", "\n  ") for prompt in prompts)
    return _tidy(f"{subject}\n\n{body}")


def _prompt(turn: Record) -> str:
    return _tidy(turn.label).strip() + ("…" if turn.prompt else "")


def _tidy(text: str) -> str:
    """With nothing that `git fsck` refuses, or that `git log` would let act on a terminal."""
    lines = [printable(line.rstrip(), keep="\t") for line in text.split("\n")]
    return "\n".join(lines).strip("\n") + "\n"


class Signatures:
    """Who commits, and when."""

    def __init__(self, config: GitConfig) -> None:
        self._author, self._committer = _identity(config, "author"), _identity(config, "committer")
        self._seconds = int(time.time())
        self._offset = time.localtime(self._seconds).tm_gmtoff // 60 * 60

    def commit_bytes(self, tree: str, parent: str, message: str) -> bytes:
        commit = Commit()
        commit.tree = ObjectID(tree.encode())
        commit.parents = [ObjectID(parent.encode())] if parent else []
        commit.author, commit.committer = self._author, self._committer
        commit.author_time = commit.commit_time = self._seconds
        commit.author_timezone = commit.commit_timezone = self._offset
        commit.message = message.encode()
        return commit.as_raw_string()

    def for_reflog(self) -> bytes:
        return b"%s %d %s" % (self._committer, self._seconds, format_timezone(self._offset))


def _identity(config: GitConfig, role: str) -> bytes:
    def setting(key: str) -> bytes:
        value = config.value(f"{role}.{key}") or config.value(f"user.{key}") or b""
        return value.strip(_TRIMMED).translate(None, b"<>\n")

    return b"%s <%s>" % (setting("name") or _DEFAULT_NAME, setting("email") or _DEFAULT_EMAIL)
