"""Systems joined into one by their signals."""
