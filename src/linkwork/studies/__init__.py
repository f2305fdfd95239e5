"""Ready-made Systems."""

from linkwork.studies.pole import kanto

__all__ = ["kanto"]
