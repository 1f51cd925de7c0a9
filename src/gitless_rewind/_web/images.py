"""Which files are shown as images, and how they are served."""

from __future__ import annotations

LARGEST_IMAGE = 16 * 2**20
# Whoever opens an image's address gets a download. Even so it would run no script, and load nothing.
IMAGE_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
    "Content-Disposition": "attachment",
}
_TYPES = {
    b"avif": "image/avif",
    b"bmp": "image/bmp",
    b"gif": "image/gif",
    b"ico": "image/x-icon",
    b"jpeg": "image/jpeg",
    b"jpg": "image/jpeg",
    b"png": "image/png",
    b"svg": "image/svg+xml",
    b"webp": "image/webp",
}


def image_type(path: bytes | None, mode: str | None, size: int | None) -> str | None:
    """By the name alone, so that no file's contents decide how a browser takes it."""
    is_plain_file = mode is not None and mode.startswith("10")
    if not path or not is_plain_file or not size or size > LARGEST_IMAGE:
        return None
    _, dot, ending = path.lower().rpartition(b".")
    return _TYPES.get(ending) if dot else None
