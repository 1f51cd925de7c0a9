"""Showing one session's work, with no one else's lines in it."""
