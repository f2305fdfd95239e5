"""An LQR's gains as a function of its weights, so that those can be tuned."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkwork.control.design.regulator import Regulator
from linkwork.errors import LinkworkError, unwarned


@dataclass(frozen=True)
class Reweighting:
    """A Design whose settings are such as "lqr.state_cost.x". A cost that is a full matrix has none."""

    controller: str
    regulator: Regulator
    gains: tuple[str, ...]

    @functools.cached_property
    def _tables(self) -> dict[str, dict[str, float]]:
        """Each cost as weights by name."""
        regulator, model = self.regulator, self.regulator.model

        def by_name(given: object, names: Sequence[str]) -> dict[str, float]:
            if isinstance(given, Mapping):
                return dict(given)
            if given is None or (array := np.array(given, float)).ndim > 1:
                return {}
            names = names if array.size in (1, len(names)) else model.plant.states
            return dict(zip(names, np.broadcast_to(array, len(names)).tolist(), strict=True))

        costs = {"state_cost": model.states, "input_cost": model.drives, "integral_cost": regulator.tracked}
        return {key: by_name(getattr(regulator, key), names) for key, names in costs.items()}

    @functools.cached_property
    def _places(self) -> dict[str, tuple[str, str]]:
        """The cost and the name of each setting. A cost on one name goes without that."""
        places = {}
        for key, table in self._tables.items():
            states = self.regulator.model.states if table and key == "state_cost" else None
            for name in dict.fromkeys([*table, *(states or ())]):
                places[f"{self.controller}.{key}" + f".{name}" * bool(states or len(table) > 1)] = key, name
        return places

    @property
    def settings(self) -> dict[str, float]:
        return {setting: self._tables[key].get(name, 0.0) for setting, (key, name) in self._places.items()}

    def _changed(self, values: Mapping[str, float]) -> dict[str, dict[str, float]]:
        tables = dict[str, dict[str, float]]()
        for setting, (key, name) in self._places.items():
            if setting in values:
                tables.setdefault(key, dict(self._tables[key]))[name] = values[setting]
        return tables

    def arguments(self, values: Mapping[str, float]) -> dict[str, object]:
        return {f"{self.controller}.{key}": table for key, table in self._changed(values).items()}

    def designed(self, values: Mapping[str, float]) -> dict[str, float]:
        try:
            with unwarned():
                gain = replace(self.regulator, **self._changed(values)).optimum.gain  # type: ignore[arg-type]
        except LinkworkError:
            gain = np.full(len(self.gains), np.nan)
        return dict(zip(self.gains, gain.ravel().tolist(), strict=True))
