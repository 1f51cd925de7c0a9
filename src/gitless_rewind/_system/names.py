"""Which names may be written on this platform."""

from .._paths import is_forbidden
from .files import is_portable_name


def is_safe_name(name: bytes) -> bool:
    """Whether `name` is one plain component that a restore may write."""
    if name in (b"", b".", b"..") or b"/" in name or b"\0" in name:
        return False
    return is_portable_name(name) and not is_forbidden(name)
