"""The commands that the resident process can also run: hook, turn, snap and the restores. No click here."""
