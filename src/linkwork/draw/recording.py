"""Values over time that did not come from the solver, such as a log, to be drawn as a run is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from linkwork.model.scene import Shape
from linkwork.model.system import Floats, System


@dataclass(frozen=True)
class Recording:
    """`system` gives the scene and the units. `columns` has "t", and all that the scene names but its parameters."""

    system: System
    columns: Mapping[str, Floats] = field(repr=False)

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name] if name in self.columns else self.system.params[name] + 0 * self.columns["t"]


def names_in(scene: Sequence[Shape]) -> list[str]:
    parts = (part for shape in scene for part in (*shape.start, *(shape.end or ()), shape.size))
    return list(dict.fromkeys(part for part in parts if isinstance(part, str)))
