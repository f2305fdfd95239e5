"""The calls that people know from SciPy and from textbooks, on this engine."""
