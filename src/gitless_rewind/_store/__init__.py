"""The bare git repository: objects, packs, refs and the lock."""
