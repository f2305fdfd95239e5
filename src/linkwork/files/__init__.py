"""Reading people's tables and robots, and writing results."""

from linkwork.files.tables.reading import read_table

__all__ = ["read_table"]
