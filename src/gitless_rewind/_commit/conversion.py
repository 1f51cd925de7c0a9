"""What `git add` does to a file's bytes before it stores them. No filter program is ever run."""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping

from .._capture.git_config import GitConfig
from .._system.files import WINDOWS
from .attributes import Value

FILTER, ENCODING, UNSAFE_LINE_ENDS = "filter", "encoding", "safecrlf"

_LF, _CRLF = b"\n", b"\r\n"
_EXPANDED_ID = re.compile(rb"\$Id:[^$\n]*\$")
_LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize \d+\n"
)
_UNPRINTABLE = bytes([*(byte for byte in range(32) if byte not in b"\b\t\n\f\r\x1b"), 127])
_END_OF_FILE_MARK = b"\x1a"
_BYTE_ORDER_MARKS = {
    "16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
}
# For other encodings, Python's tables and those of git's iconv need not agree.
_UNICODE_ENCODING = re.compile(r"utf-?(16|32)(le|be)?")


class NotConvertible(Exception):
    """Only git can tell what it would store, or git itself would refuse the file."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class Conversion:
    def __init__(self, attributes: Mapping[bytes, Value], config: GitConfig) -> None:
        self._config = config
        self.has_filter = isinstance(attributes.get(b"filter"), bytes)
        self._has_ident = attributes.get(b"ident") is True
        self._encoding = _encoding(attributes.get(b"working-tree-encoding"))
        self._text, self._checks_out_crlf = _line_ends(attributes, config)

    @property
    def is_needed(self) -> bool:
        return bool(self.has_filter or self._has_ident or self._encoding or self._text)

    def stored(self, data: bytes, tracked: bytes) -> bytes:
        """Of a file with no filter. `tracked` is the version that git has now."""
        return self.normalised(self._decoded(data), tracked)

    def normalised(self, data: bytes, tracked: bytes) -> bytes:
        """The steps that also apply to a stored version, which may be older than the attributes."""
        if self._drops_carriage_returns(data, tracked):
            data = data.replace(_CRLF, _LF)
        return _EXPANDED_ID.sub(b"$Id$", data) if self._has_ident else data

    def check_round_trip(self, data: bytes, tracked: bytes) -> None:
        """With `core.safecrlf`, git refuses a file that a checkout would give back with other line ends."""
        if not self._text or not self._config.flag("core.safecrlf"):
            return
        data = self._decoded(data)
        back = data.replace(_CRLF, _LF) if self._drops_carriage_returns(data, tracked) else data
        is_left_alone = self._text == "auto" and (b"\r" in back or _is_binary(data))
        if self._checks_out_crlf and not is_left_alone:
            back = back.replace(_CRLF, _LF).replace(_LF, _CRLF)
        if back != data:
            raise NotConvertible(UNSAFE_LINE_ENDS)

    def _drops_carriage_returns(self, data: bytes, tracked: bytes) -> bool:
        if not self._text or _CRLF not in data:
            return False
        if self._text == "always":
            return True
        was_stored_with_them = _CRLF in tracked and not _is_binary(tracked)
        return not was_stored_with_them and not _is_binary(data)

    def _decoded(self, data: bytes) -> bytes:
        if not self._encoding or not data:
            return data
        known = _UNICODE_ENCODING.fullmatch(self._encoding)
        if not known:
            raise NotConvertible(ENCODING)
        bits, order = known.groups("")
        # Git wants the byte order from the name or from a mark, and not from both.
        if bool(order) == data.startswith(_BYTE_ORDER_MARKS[bits]):
            raise NotConvertible(ENCODING)
        try:
            return data.decode(f"utf-{bits}{order}").encode()
        except UnicodeError:
            raise NotConvertible(ENCODING) from None


def lfs_digest(stored: bytes) -> str:
    """The SHA-256 of the file that an LFS pointer stands for. Empty for anything else."""
    pointer = _LFS_POINTER.fullmatch(stored)
    return pointer[1].decode() if pointer else ""


def _encoding(value: Value) -> str:
    """Empty where the file is stored as it is."""
    if value is True:
        return "unnamed"
    name = (value or b"").decode("latin-1").lower()
    return "" if name in ("utf-8", "utf8") else name.replace("16le-bom", "16")


def _line_ends(attributes: Mapping[bytes, Value], config: GitConfig) -> tuple[str, bool]:
    """When a file counts as text (`always`, `auto`, or empty for never), and whether a checkout gives it CRLF."""
    known = (True, False, b"input", b"auto")
    text = next((attributes[name] for name in (b"text", b"crlf") if attributes.get(name) in known), None)
    if text is False:
        return "", False
    when = "auto" if text == b"auto" else "always"
    if attributes.get(b"eol") in (b"lf", b"crlf"):
        return when, attributes[b"eol"] == b"crlf"
    if text == b"input":
        return when, False
    if config.flag("core.autocrlf") or (config.value("core.autocrlf") or b"").lower() == b"input":
        return when if text else "auto", config.flag("core.autocrlf")
    ending = (config.value("core.eol") or b"").lower()
    return when if text else "", ending == b"crlf" or (WINDOWS and ending != b"lf")


def _is_binary(data: bytes) -> bool:
    """Git's guess for line ends, which is not the one that it makes for diffs."""
    returns = data.count(b"\r")
    if b"\0" in data or returns != data.count(_CRLF):
        return True
    unprintable = len(data) - len(data.translate(None, _UNPRINTABLE))
    printable = len(data) - unprintable - returns - data.count(_LF)
    return printable // 128 < unprintable - data.endswith(_END_OF_FILE_MARK)
