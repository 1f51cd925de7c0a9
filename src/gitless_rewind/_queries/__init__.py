"""Questions about a history. Nothing here writes."""
