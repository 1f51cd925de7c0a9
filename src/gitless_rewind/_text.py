"""Making prompts and names safe to show."""

import re

# Controls, line separators, marks that reorder text, and bytes that were not UTF-8.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def decode(data: bytes) -> str:
    """A name as text that encodes back to the same bytes."""
    return data.decode("utf-8", "surrogateescape")


def well_formed(text: str) -> str:
    """Text that can be stored as UTF-8."""
    return text.encode("utf-8", "backslashreplace").decode()


def printable(text: str | bytes, keep: str = "") -> str:
    """Text with nothing that a terminal would act on, apart from the characters in `keep`."""

    def escape(match: re.Match[str]) -> str:
        character = match.group()
        if character in keep:
            return character
        if "\udc80" <= character <= "\udcff":
            return f"\\x{ord(character) - 0xDC00:02x}"
        return ascii(character)[1:-1]

    text = decode(text) if isinstance(text, bytes) else text
    return text if text.isprintable() else re.sub(_UNSAFE, escape, text)


def one_line(text: str, width: int = 72) -> str:
    line = printable(" ".join(text.lstrip()[: width * 8].split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def counted(number: int, noun: str) -> str:
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def byte_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1024:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:.1f} GiB"
