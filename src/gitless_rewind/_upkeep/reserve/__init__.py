"""The reserve's share of gc, purge, fsck and adopt."""
