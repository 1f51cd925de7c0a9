"""A workspace at one moment: a git tree, and notes on what a tree cannot say."""
