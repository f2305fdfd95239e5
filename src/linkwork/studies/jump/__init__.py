"""A body that learns to jump: Kimura's study of 1990, and a human body with a foot."""
