"""What `spatial` makes of each Body: its joint, its mass and its looks."""
