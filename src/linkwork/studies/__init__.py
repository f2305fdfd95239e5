"""Ready-made Systems."""

from linkwork.studies.jump.models import jumper
from linkwork.studies.mouse.body import micromouse
from linkwork.studies.pole import kanto

__all__ = ["jumper", "kanto", "micromouse"]
