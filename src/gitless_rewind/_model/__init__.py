"""What the library takes and returns. Paths are bytes, relative to the workspace, with `/` between names.

A dataclass takes a millisecond to define, so each command imports only the modules that it needs.
"""

OFFER_KINDS = ("background", "outside", "git", "all")
