"""One consistent look at a store, or one change to it."""
