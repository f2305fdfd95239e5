"""What a controller knows of the state."""
