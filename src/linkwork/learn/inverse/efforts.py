"""The efforts that give a mechanism its measured accelerations.

A System's accelerations are affine in the efforts. So its own derivative, evaluated once without them and once with
each, gives a small linear system at every sample, and no second set of equations is needed.
"""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError, listing, plural, require_known
from linkwork.mechanics.actuated import Effort
from linkwork.model.system import Equations, System
from linkwork.native.rowwise import RowWise
from linkwork.solve.evaluation import outside_of


@functools.lru_cache(maxsize=32)
def _compiled(equations: Equations, outputs: tuple[int, ...] | None) -> RowWise:
    return RowWise(equations.derivative if outputs is None else equations.some_outputs(outputs), hasty=True)


@dataclass(frozen=True)
class Samples:
    """A System at some times: its states and modes, and its inputs, parameters and constants."""

    system: System
    t: Floats
    rows: Floats
    values: Floats

    def part(self, which: slice) -> "Samples":
        return Samples(self.system, self.t[which], self.rows[which], self.values[which])

    def with_inputs(self, names: Sequence[str], columns: Floats) -> "Samples":
        values = self.values.copy()
        values[:, [self.system.positions[name] for name in names]] = columns
        return replace(self, values=values)

    def _evaluate(self, outputs: tuple[int, ...] | None) -> Floats:
        arguments = self.system.arguments(self.t, self.rows, self.values)
        return _compiled(self.system.equations, outputs)(len(self.t), arguments, outside_of(self.system))

    def outputs(self, names: Sequence[str]) -> Floats:
        return self._evaluate(tuple(map(self.system.outputs.index, names)))

    def accelerations(self, speeds: Sequence[str]) -> Floats:
        system = self.system
        return self._evaluate(None)[:, [system.states.index(name) for name in speeds]]

    def responses(self, speeds: Sequence[str], inputs: Sequence[str]) -> Floats:
        """The acceleration for each unit of each input, as (times, speeds, inputs)."""
        free = self.accelerations(speeds)
        pushed = [self.with_inputs([name], np.ones(1)).accelerations(speeds) - free for name in inputs]
        return np.stack(pushed, axis=2)


def chosen(
    samples: Samples,
    speeds: Sequence[str],
    efforts: Sequence[Effort],
    carried: Sequence[str],
    driven: Sequence[str] | None,
    measured: Collection[str],
) -> list[Effort]:
    """One effort for each freedom, but for those of a moving base, whose accelerations are the inputs `carried`."""
    needed, by_joint = len(speeds) - len(carried), {effort.joint: effort for effort in efforts}
    require_known("joint", driven or (), by_joint, key="driven")
    if needed < 1:
        raise InputError("its constraints leave it no freedom. Leave out its Motion, or give the angle of that joint.")
    if driven is None and needed == len(efforts):
        return list(efforts)
    inputs = [*carried, *(effort.input for effort in efforts)]
    responses = samples.part(slice(None, None, -(-len(samples.t) // 25))).responses(speeds, inputs)
    responses /= np.abs(responses).max(axis=(0, 2), keepdims=True) + 1e-300

    def freedoms(some: Sequence[Effort]) -> int:
        columns = responses[:, :, [*range(len(carried)), *(inputs.index(effort.input) for effort in some)]]
        ranks = np.linalg.matrix_rank(columns, rtol=1e-7) if columns.size else 0
        return int(np.median(ranks)) - len(carried)

    found = [each for each in efforts if (each.drives if driven is None else each.joint in driven)]
    if driven is None and not found:
        found = [effort for effort in efforts if any(name in measured for name in effort.measures)]
    for effort in efforts:
        if effort.residual and freedoms([*found, effort]) > freedoms(found):
            found.append(effort)
    if not len(found) == freedoms(found) == needed:
        tried = f", which {listing(effort.joint for effort in found)} cannot be" if found else ""
        problem = f"it has {plural(needed, 'freedom')}, so it takes as many joints that drive it independently{tried}"
        raise InputError(f"{problem}. Name them in driven, from: {listing(by_joint)}.", key="driven")
    return [effort for effort in efforts if effort in found]


def solved(samples: Samples, speeds: Sequence[str], inputs: Sequence[str], wanted: Floats) -> tuple[Floats, Bools]:
    """The inputs that give the speeds the accelerations `wanted`; and the samples beside a dead point."""
    found, signs = np.zeros(wanted.shape), np.zeros(len(wanted))
    together = max(1, 2_000_000 // (len(inputs) ** 2 + samples.values.shape[1]))
    for part in (slice(first, first + together) for first in range(0, len(wanted), together)):
        some = samples.part(part)
        responses = np.nan_to_num(some.responses(speeds, inputs))
        signs[part] = np.linalg.slogdet(responses)[0]
        responses[signs[part] == 0] = np.nan
        for _ in range(2):  # The second round takes out the rounding of the differences.
            left = wanted[part] - some.with_inputs(inputs, found[part]).accelerations(speeds)
            found[part] += np.linalg.solve(responses, left[..., None])[..., 0]
    flips = np.diff(signs) != 0
    return found, np.append(flips, False) | np.insert(flips, 0, False) | (signs == 0)
