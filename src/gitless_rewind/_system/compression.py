"""The fastest zlib that is at hand. isal has no wheel for Windows on Arm."""

try:
    from isal import isal_zlib as fast_zlib
except ImportError:
    import zlib as fast_zlib  # type: ignore[no-redef]

__all__ = ["fast_zlib"]
