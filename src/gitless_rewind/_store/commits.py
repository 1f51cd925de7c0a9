"""Git commits."""

_AUTHOR = b"rewind <rewind@localhost>"
_HEADER = b"\nrewind "


def commit_bytes(tree: str, parent: str, seconds: int, message: str, note: bytes) -> bytes:
    """`note` is one line that travels in a header, which `git log` does not show."""
    lines = [b"tree " + tree.encode()]
    if parent:
        lines.append(b"parent " + parent.encode())
    lines += [b"%s %s %d +0000" % (role, _AUTHOR, seconds) for role in (b"author", b"committer")]
    return b"\n".join(lines) + _HEADER + note + b"\n\n" + message.encode()


def commit_note(data: bytes) -> bytes:
    return data.partition(b"\n\n")[0].partition(_HEADER)[2]


def commit_parent(data: bytes) -> str:
    """The first parent; empty if there is none."""
    header = data.partition(b"\n\n")[0]
    return header.partition(b"\nparent ")[2].partition(b"\n")[0].decode("latin-1")
