"""Choosing checkpoints to prune, and freeing space a pack at a time."""
