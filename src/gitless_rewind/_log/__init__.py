"""Checkpoints and sessions as they are recorded in a store."""
