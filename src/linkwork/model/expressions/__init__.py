"""The operations that users' equations may use, and the parser of their text."""
