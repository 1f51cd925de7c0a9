"""The rules for turns, tools, ownership, lineage and the undo stack.

They are plain functions over records. Nothing here scans, locks, commits or reads a clock: what a rule needs to know
of the world is passed in.
"""
