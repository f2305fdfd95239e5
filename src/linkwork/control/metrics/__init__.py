"""How well a loop does."""
