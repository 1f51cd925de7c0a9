"""The log: the tree of records in a store, and the commits through which git sees it."""
