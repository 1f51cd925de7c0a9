"""Planning a restore, and applying it all or not at all."""
