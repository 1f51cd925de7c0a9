"""What a disk may hold after a power cut.

An operation runs once. Before each call that changes the disk, every file and folder is noted by its inode, so
nothing here knows what the operation calls its files. The model is as harsh as POSIX allows:

- fsync of a file keeps its data and mode, and not its name;
- fsync of a folder keeps its mode and the names in it, and nothing about what they name;
- syncfs keeps everything.
"""

import ctypes
import fnmatch
import os
import shutil
import stat
from typing import NamedTuple

import pytest

CALLS = ["write", "fsync", "replace", "rename", "unlink", "mkdir", "rmdir", "symlink", "chmod", "ftruncate"]
WHOLE_DISK = "the whole disk"


class Data(bytes):
    """A file's contents, with the mtime that is flushed along with them."""

    mtime_ns = 0


class Node(NamedTuple):
    mode: int
    content: bytes | str | dict
    """A file's data, a link's target, or a folder's inodes by name."""


class Moment(NamedTuple):
    nodes: dict
    next_call: str
    flushes: tuple | str | None = None
    """The inode that the next call flushes, or WHOLE_DISK."""


class Cut(NamedTuple):
    description: str
    image: tuple
    """Each path with its mode and content, parents first."""
    is_acknowledged: bool


class Recording:
    """All that `operation` does below the folder `top`. What was there before counts as flushed."""

    def __init__(self, top, operation):
        self._top = str(top)
        self._root = _inode(os.stat(top))
        self._held = {}
        self.paths = {}
        """Every path that each inode has had."""
        self.moments = []
        self._note("the start")
        try:
            with pytest.MonkeyPatch.context() as patch:
                self._trace(patch)
                self.result = operation()
            self._note("the next command")
        finally:
            for fd in self._held.values():
                os.close(fd)

    def flushes_of(self, pattern):
        """The moments that flush something which, at any time, had a path like this."""
        wanted = {inode for inode, paths in self.paths.items() if fnmatch.filter(paths, pattern)}
        if pattern == WHOLE_DISK:
            wanted = {WHOLE_DISK}
        return {number for number, moment in enumerate(self.moments) if moment.flushes in wanted}

    def cuts(self, ignored=()):
        """Each distinct outcome of a power cut, had the flushes at the `ignored` moments done nothing."""
        flushed, seen = dict(self.moments[0].nodes), set()
        latest = {}
        for number, moment in enumerate(self.moments):
            latest |= moment.nodes
            for inode, node in moment.nodes.items():
                flushed.setdefault(inode, _newborn(node))
            is_last = number == len(self.moments) - 1
            # Just before a flush, and at the end, the most is at stake.
            for loss, nodes in self._losses(flushed, latest, in_detail=is_last or moment.flushes):
                image = _image(nodes, self._root)
                if image is not None and (image, is_last) not in seen:
                    seen.add((image, is_last))
                    yield Cut(f"point {number}, before {moment.next_call}: {loss}", image, is_last)
            if number in ignored:
                continue
            if moment.flushes == WHOLE_DISK:
                flushed |= latest
            elif moment.flushes in moment.nodes:
                flushed[moment.flushes] = moment.nodes[moment.flushes]

    def _losses(self, flushed, latest, in_detail):
        folders = {
            inode: node
            for inode, node in latest.items()
            if stat.S_ISDIR(node.mode) and node != flushed[inode]
        }
        yield "all that was not flushed is lost", flushed
        yield "names survive, and data does not", flushed | folders
        if not in_detail:
            return
        yield "nothing is lost", latest
        additions, removals = {}, {}
        for inode, node in folders.items():
            old, new = flushed[inode].content, node.content
            additions[inode] = Node(node.mode, old | new)
            removals[inode] = Node(flushed[inode].mode, {name: old[name] for name in old if name in new})
        yield "only removals are lost", latest | additions
        yield "only removals survive", flushed | removals
        for inode, node in folders.items():
            path = self.paths[inode][-1] or "."
            yield f"only the names in {path} survive", flushed | {inode: node}
            yield f"only the names in {path} are lost", latest | {inode: flushed[inode]}

    def _trace(self, patch):
        def traced(name, real):
            def call(*args, **options):
                is_flush = name in ("fsync", "fdatasync")
                self._note(name, _inode(os.fstat(args[0])) if is_flush else None)
                return real(*args, **options)

            return call

        def syncfs(_library, _fd):
            self._note("syncfs", WHOLE_DISK)
            return 0

        for name in [*CALLS, "fdatasync", "link", "remove"]:
            if hasattr(os, name):
                patch.setattr(os, name, traced(name, getattr(os, name)))
        patch.setattr(ctypes.CDLL, "syncfs", syncfs, raising=False)

    def _note(self, next_call, flushes=None):
        nodes = {}
        self._read(self._top, nodes)
        self.moments.append(Moment(nodes, next_call, flushes))

    def _read(self, path, nodes):
        status = os.lstat(path)
        inode = _inode(status)
        if stat.S_ISLNK(status.st_mode):
            target = os.readlink(path)
            nodes["link", target] = Node(status.st_mode, target)
            return "link", target
        if inode not in self._held:
            # While it is open, no other file can be given its number.
            self._held[inode] = os.open(path, os.O_RDONLY)
        paths, relative = self.paths.setdefault(inode, []), path[len(self._top) + 1 :]
        if relative not in paths:
            paths.append(relative)
        if stat.S_ISDIR(status.st_mode):
            content = {name: self._read(f"{path}/{name}", nodes) for name in os.listdir(path)}
        else:
            content = Data(os.pread(self._held[inode], status.st_size, 0))
            content.mtime_ns = status.st_mtime_ns
        nodes[inode] = Node(status.st_mode, content)
        return inode


def _inode(status):
    return status.st_dev, status.st_ino


def _newborn(node):
    """What there is of a new file or folder before its first flush. A link is made whole."""
    if stat.S_ISLNK(node.mode):
        return node
    return Node(node.mode, {} if stat.S_ISDIR(node.mode) else b"")


def _image(nodes, root):
    """None if a moved folder would be in both its places, which no file system allows."""
    image, folders = [], set()
    for path, inode in _walk(nodes, root, ""):
        mode, content = nodes[inode]
        if inode in folders:
            return None
        if stat.S_ISDIR(mode):
            folders.add(inode)
            content = None
        image.append((path, mode, content))
    return tuple(image)


def _walk(nodes, folder, prefix):
    for name, inode in sorted(nodes[folder].content.items()):
        yield prefix + name, inode
        if stat.S_ISDIR(nodes[inode].mode):
            yield from _walk(nodes, inode, f"{prefix}{name}/")


def lay_out(image, top):
    """Make the folder `top` hold this image, and nothing else."""
    for folder, _, _ in os.walk(top):
        os.chmod(folder, 0o700)
    for name in os.listdir(top):
        shutil.rmtree(top / name)
    for path, mode, content in image:
        if stat.S_ISDIR(mode):
            (top / path).mkdir()
        elif stat.S_ISLNK(mode):
            (top / path).symlink_to(content)
        else:
            (top / path).write_bytes(content)
            if isinstance(content, Data):
                os.utime(top / path, ns=(content.mtime_ns, content.mtime_ns))
    for path, mode, _ in reversed(image):
        if not stat.S_ISLNK(mode):
            (top / path).chmod(stat.S_IMODE(mode))
