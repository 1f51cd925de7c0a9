"""Checking a store, and rebuilding it from what can still be read."""
