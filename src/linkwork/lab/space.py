"""A scene in space as the page gets it: solids and floors, which it has only to project and shade."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import to_rgba_array

from linkwork.arrays import Floats
from linkwork.draw import style
from linkwork.draw.scene.space.model import Model
from linkwork.draw.scene.space.room import Room
from linkwork.draw.scene.space.solids import Solids, as_rows, finite, hull
from linkwork.model.scene import Shape

# The most solids that are sent for the twins, who are thinned out to fit; and the digits kept of the room's size.
_MOST_FOR_TWINS, _DIGITS = 500, 5
_APART = 0.002  # As a share of the room: a twin that is nearer than this is hidden by the mechanism.
_OWN, _TWIN = to_rgba_array([style.PALETTE[0], style.PALETTE[2]])[:, None]


class Space:
    """Its room holds the poses that are `foreseen`, and grows to hold each one that it is shown."""

    def __init__(self, scene: Sequence[Shape], names: list[str], foreseen: Floats) -> None:
        self._model = Model(scene)
        self._columns = [names.index(name) for name in self._model.names]
        self._seen = self._model.hull(foreseen[:, self._columns])

    def shown(self, rows: Floats) -> dict[str, object]:
        """The first row is the mechanism's own, and any others are its twins'."""
        model, (own, twins) = self._model, np.split(rows[:, self._columns], [1])
        self._seen = hull(np.vstack([self._seen, model.hull(own)]))
        room = Room(self._seen, model.floors(own[0]))
        sizes, decimals = model.proportions(own, room.corners), max(2, _DIGITS - int(np.log10(room.extent)))

        def brief(values: Floats) -> object:
            return values.round(decimals).tolist()

        def listed(solids: Solids) -> object:
            return brief(as_rows(finite(solids)))

        solids = model.solids(own, _OWN, sizes)
        twins = twins[abs(twins - own).max(axis=1, initial=0) > _APART * room.extent]
        twins = twins[: _MOST_FOR_TWINS // max(solids.size, 1)]
        floors = [
            {"rim": brief(each.rim), "grid": brief(each.grid), "normal": brief(each.axes[2]), "spacing": each.spacing}
            for each in room.floors
        ]
        return {
            "solids": listed(solids),
            "twins": listed(model.solids(twins, _TWIN, sizes)) if len(twins) else [],
            "floors": floors,
            "outline": brief(room.outline),
        }
