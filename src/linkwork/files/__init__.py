"""Reading people's tables and robots, and writing results."""

from linkwork.files.reading import read_table

__all__ = ["read_table"]
