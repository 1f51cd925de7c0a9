"""The resident process, and the thin client that reaches it."""
