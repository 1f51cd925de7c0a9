"""Snapshot, diff and restore any folder, turn by turn. Start with `Workspace`.

The names below are the whole public interface. They load on first use, so that a hook starts quickly.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:

    def __getattr__(name):
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import _api

        if name != "__all__" and name not in _api.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_api, name)

    def __dir__():
        return [*__getattr__("__all__"), "__version__"]
