"""A connection between two processes of one user, found by a path in a private folder."""

import sys

if sys.platform == "win32":
    from .named_pipe import Connection, Listener, connect, has_hung_up, is_same_user
else:
    from .unix_socket import Connection, Listener, connect, has_hung_up, is_same_user

__all__ = ["Connection", "Listener", "connect", "has_hung_up", "is_same_user"]
