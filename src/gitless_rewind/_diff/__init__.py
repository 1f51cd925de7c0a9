"""Differences between two states, as data and as a patch."""
