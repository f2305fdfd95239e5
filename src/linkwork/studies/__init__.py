"""Ready-made Systems."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from linkwork import registry

if TYPE_CHECKING:
    from linkwork.model.system import System
    from linkwork.studies.jump.models import jumper as jumper
    from linkwork.studies.kanto_pole.model import kanto as kanto
    from linkwork.studies.mouse.body import micromouse as micromouse

_SYSTEMS = {study.system.partition(":")[2]: study.system for study in registry.studies()}
__all__ = sorted(_SYSTEMS)


def __getattr__(name: str) -> "Callable[..., System]":
    if name not in _SYSTEMS:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return resolve_name(_SYSTEMS[name])


def __dir__() -> list[str]:
    return __all__
