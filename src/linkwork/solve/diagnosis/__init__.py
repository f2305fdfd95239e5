"""What went wrong in a run, and its ending in words."""
