"""Taking checkpoints: a scan, then the rules in `_sessions`, then a commit."""
