"""Which shapes stand for a System. This needs no Matplotlib, so the lab can ask too."""

from collections.abc import Iterable, Sequence

from linkwork.errors import InputError
from linkwork.model.names import is_hidden
from linkwork.model.scene import Shape, is_spatial
from linkwork.model.system import System


def scene_of(system: System, phase: Sequence[str] | None) -> tuple[Shape, ...]:
    """The System's own scene; or one that traces two of its values against each other."""
    if phase is None and system.scene:
        return system.scene
    if phase is not None and (isinstance(phase, str) or len(phase) != 2):
        raise InputError.of("phase", f"must be two names, across and up, but is {phase!r}.")
    states = [name for name in system.states if not is_hidden(name)] or list(system.states)
    across, up = phase or (["t", *states] if len(states) == 1 else states)[:2]
    return Shape("trace", (across, up)), Shape("marker", (across, up))


def shows_space(systems: Iterable[System], phase: Sequence[str] | None) -> bool:
    return phase is None and any(is_spatial(system.scene) for system in systems)
