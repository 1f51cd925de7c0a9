"""Turns, lineage, and who changed what."""
