"""Ready-made Systems."""

from linkwork.studies.jump.models import jumper
from linkwork.studies.kanto_pole.model import kanto
from linkwork.studies.mouse.body import micromouse

__all__ = ["jumper", "kanto", "micromouse"]
