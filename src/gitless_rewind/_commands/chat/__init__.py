"""Commands that a user types in an agent's chat. A hook answers them."""
