"""Turning the workspace on disk into a state."""
