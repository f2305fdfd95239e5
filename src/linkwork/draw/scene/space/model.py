"""A scene as solids, in many poses at once. A pose is a row of the values of the model's `names`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgb

from linkwork.arrays import Floats, Indices
from linkwork.draw import style
from linkwork.draw.scene.space.kinds import KINDS, TONES, Placed
from linkwork.draw.scene.space.solids import Solids, ball, hull, hull_of
from linkwork.model.scene import Shape, in_space, names_in

# A rod's radius, as a share of the picture; and about the most shapes, over all poses, that are looked at to frame it.
_ROD, _MOST_SURVEYED = 0.009, 20_000
_MASSES, _LINKS = ("bob", "block"), ("string", "rod", "plate")


class Proportions(NamedTuple):
    """What makes rods and masses suit the picture. See `Placed`."""

    unit: float
    heaviest: float
    corners: Floats


class _Batch(NamedTuple):
    """The shapes of one kind."""

    columns: Indices  # Of each one's start, end, via and size.
    bent: Floats  # Whether it has a via.
    colours: Floats  # NaN where it has its run's.


class Model:
    def __init__(self, scene: Sequence[Shape], *, lone: bool = True) -> None:
        """The markers of a mechanism that is shown `lone` have the colour of their trails."""
        shapes = in_space(scene)
        self.names, self.size = names_in(shapes), len(shapes)
        self._numbers = list({part: None for shape in shapes for part in shape.parts if not isinstance(part, str)})
        self._column = {part: column for column, part in enumerate([*self.names, *self._numbers])}
        self._tones = TONES | ({"marker": style.PALETTE[1]} if lone else {})
        kinds = dict.fromkeys(shape.kind for shape in shapes)
        self._batches = {str(kind): self._batch([shape for shape in shapes if shape.kind == kind]) for kind in kinds}

    def _batch(self, shapes: list[Shape]) -> _Batch:
        parts = [(*each.start, *(each.end or each.start), *(each.via or each.start), each.size) for each in shapes]
        tones = [shape.colour or self._tones.get(shape.kind) for shape in shapes]
        return _Batch(
            np.array([[self._column[part] for part in each] for each in parts]),
            np.array([[shape.via is not None] for shape in shapes]),
            np.array([to_rgb(tone) if tone else [np.nan] * 3 for tone in tones]),
        )

    @property
    def colours(self) -> Floats:
        """Those that do not depend on the run."""
        found = np.concatenate([batch.colours for batch in self._batches.values()])
        return np.unique(found[np.isfinite(found[:, 0])], axis=0)

    def _parts(self, kind: str, poses: Floats) -> Floats:
        """As (poses, shapes, 10)."""
        if kind not in self._batches:
            return np.empty((len(poses), 0, 10))
        numbers = np.broadcast_to(self._numbers, (len(poses), len(self._numbers)))
        return np.hstack([poses, numbers])[:, self._batches[kind].columns]

    def floors(self, pose: Floats) -> Floats:
        """Three points of each."""
        return self._parts("floor", pose[None])[0, :, :9].reshape(-1, 3, 3)

    def traced(self, poses: Floats) -> Floats:
        """The points that leave trails, as (poses, traces, 3)."""
        return self._parts("trace", poses)[..., :3]

    def solids(self, poses: Floats, colours: Floats, sizes: Proportions) -> Solids:
        """As (poses, solids). `colours` has a row for each pose, or one for all."""
        made = [ball(np.empty((len(poses), 0, 3)), 0, np.zeros(3))]
        for kind in filter(KINDS.__contains__, self._batches):
            batch, (start, end, via, size) = self._batches[kind], np.split(self._parts(kind, poses), [3, 6, 9], axis=2)
            start = start if kind in _MASSES else np.where(size == 0, np.nan, start)
            tints = np.where(np.isnan(batch.colours), colours[:, None, :3], batch.colours)
            with np.errstate(all="ignore"):  # A run may have broken down.
                placed = Placed(start, end, np.where(batch.bent, via, (start + end) / 2), abs(size), tints, *sizes)
                made += [np.moveaxis(each, -2, 0).reshape(len(poses), -1) for each in KINDS[kind](placed)]
        return np.concatenate(made, axis=1)

    def hull(self, poses: Floats) -> Floats:
        """Points that reach about as far as it does, without what is in proportion to the picture."""
        poses = poses[np.unique(np.linspace(0, len(poses) - 1, 2 + _MOST_SURVEYED // self.size).astype(int))]
        bare = Proportions(0.0, 1.0, np.full((2, 3), np.nan))
        traced = self.traced(poses).reshape(-1, 3)
        return hull(np.vstack([hull_of(self.solids(poses, np.zeros((1, 3)), bare)), traced]))

    def proportions(self, poses: Floats, corners: Floats, crowd: int = 1) -> Proportions:
        """Thinner in a crowd, and if there are many links."""
        links = sum(len(self._batches[kind].columns) for kind in _LINKS if kind in self._batches)
        slim = min(1.0, 2.0 / crowd**0.35) * min(1.0, 2.0 / max(links, 1) ** 0.3)
        heaviest = max(np.fmax.reduce(self._parts(kind, poses)[..., 9], axis=None, initial=0) for kind in _MASSES)
        return Proportions(_ROD * slim * np.ptp(corners, axis=0).max(), heaviest or 1.0, corners)
