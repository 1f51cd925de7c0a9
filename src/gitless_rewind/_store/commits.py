"""Git commits."""

from dulwich.objects import Commit, ObjectID

_AUTHOR = b"rewind <rewind@localhost>"
_HEADER = b"\nrewind "


def commit_bytes(tree: str, parent: str, seconds: int, message: str, note: bytes) -> bytes:
    """`note` is one line that travels in a header, which `git log` does not show."""
    commit = Commit()
    commit.tree = ObjectID(tree.encode())
    commit.parents = [ObjectID(parent.encode())] if parent else []
    commit.author = commit.committer = _AUTHOR
    commit.author_time = commit.commit_time = seconds
    commit.author_timezone = commit.commit_timezone = 0
    commit.message = message.encode()
    return commit.as_raw_string().replace(b"\n\n", _HEADER + note + b"\n\n", 1)


def commit_note(data: bytes) -> bytes:
    return data.partition(b"\n\n")[0].partition(_HEADER)[2]


def commit_parent(data: bytes) -> str:
    """The first parent; empty if there is none."""
    header = data.partition(b"\n\n")[0]
    return header.partition(b"\nparent ")[2].partition(b"\n")[0].decode("latin-1")
