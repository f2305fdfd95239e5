"""Values over time that did not come from the solver, such as a log, to be drawn as a run is."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from linkwork.arrays import Floats
from linkwork.model.scene import names_in
from linkwork.model.system import System
from linkwork.solve.results import Run


@dataclass(frozen=True)
class Recording:
    """`system` gives the scene and the units. `columns` has "t", and all that the scene names but its parameters."""

    system: System
    columns: Mapping[str, Floats] = field(repr=False)

    @classmethod
    def of(cls, run: Run, names: Iterable[str]) -> Recording:
        """Of these names, and of the scene."""
        kept = list(dict.fromkeys(["t", *names, *names_in(run.system.scene)]))
        return cls(run.system, dict(zip(kept, run[kept].T, strict=True)))

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name] if name in self.columns else self.system.params[name] + 0 * self.columns["t"]
