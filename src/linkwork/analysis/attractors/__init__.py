"""What long runs settle on, seen stroboscopically or where they cross a surface."""
