"""Which names may be written on this platform."""

import errno

from .._paths import is_forbidden
from .files import WINDOWS, is_portable_name

UNFIT_NAME_ERRORS = (errno.EINVAL, errno.EILSEQ, errno.ENAMETOOLONG)
"""How volumes refuse a name. Some say instead that there is no such file."""


def is_portable_path(path: bytes) -> bool:
    return not WINDOWS or all(map(is_portable_name, path.split(b"/")))


def is_safe_name(name: bytes) -> bool:
    """Whether `name` is one plain component that a restore may write."""
    if name in (b"", b".", b"..") or b"/" in name or b"\0" in name:
        return False
    return is_portable_name(name) and not is_forbidden(name)
