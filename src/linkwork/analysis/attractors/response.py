"""The frequency response of a nonlinear System, swept up and down."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from linkwork.analysis.attractors.bifurcation import repeats_after
from linkwork.analysis.attractors.carrying import carried
from linkwork.analysis.attractors.crossings import Viewing, view_of, warn_of_endings
from linkwork.analysis.forcing import active_states, has_cycles
from linkwork.analysis.long_runs import Request, checked_axis, sampled, wrapped
from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError, count, listing, warn
from linkwork.model.events import Events
from linkwork.model.system import System
from linkwork.solve import readout
from linkwork.solve.assembly.starts import Start
from linkwork.solve.backends.threads import Record
from linkwork.solve.job import Job
from linkwork.solve.options import Inputs, SolverOptions

# The last periods are measured, with so many samples in each.
_MEASURED, _SAMPLES = 8, 128


@dataclass(frozen=True, eq=False, repr=False)
class Response:
    """Its arrays have a row for the sweep up and one for the sweep down, both in the order of the rising `values`.

    Attributes:
        settled: where the motion repeats by the end of its run. Elsewhere it is chaotic, or needs more periods.
    """

    name: str
    values: Floats
    settled: Bools
    _job: Job
    _t: Floats
    _states: Floats

    @property
    def system(self) -> System:
        return self._job.system

    def amplitude(self, name: str) -> Floats:
        """Half the range of a state or output."""
        curves = readout.read(self._job, [name], self._t, self._states)[..., 0]
        return ((_top(curves) + _top(-curves)) / 2).reshape(2, -1)

    def __repr__(self) -> str:
        return f"Response({len(self.values):,} values of {self.name}, up and down)"


def _top(curves: Floats) -> Floats:
    """Of each row, by the parabola through its largest sample and the two beside it."""
    rows, places = np.arange(len(curves)), 1 + np.nan_to_num(curves[:, 1:-1], nan=-np.inf).argmax(axis=1)
    before, middle, after = (curves[rows, places + shift] for shift in (-1, 0, 1))
    bend, is_peak = 2 * middle - before - after, (middle > before) & (middle >= after)
    return np.where(is_peak, middle + (after - before) ** 2 / (8 * np.where(is_peak, bend, 1)), curves.max(axis=1))


def _has_settled(system: System, states: Floats) -> bool:
    """With light damping it changes little in a period while it is still far off. Aitken's rule tells how far."""
    sizes, strobed = np.ptp(states, axis=0), states[::_SAMPLES]
    if not (lag := repeats_after(system, strobed, sizes := np.maximum(sizes, 1e-5 * sizes.max() + 1e-300))):
        return False
    changes = (wrapped(system, strobed[lag:] - strobed[:-lag]) / sizes)[:, active_states(system.equations)]
    change, bend = abs(changes).max(), abs(changes[lag:] - changes[:-lag]).max()
    return bool(change < 1e-7 or change**2 <= 1e-3 * bend)


def frequency_response(
    system: System,
    name: str,
    values: ArrayLike,
    x0: Start = None,
    *,
    period: float | None = None,
    periods: int = 200,
    t0: float = 0.0,
    params: Mapping[str, float] | None = None,
    inputs: Inputs | None = None,
    events: Events = None,
    progress: bool | None = None,
    **solver: Unpack[SolverOptions],
) -> Response:
    """A nonlinear frequency response: the steady amplitude against the frequency of the forcing.

    Sweep the parameter `name` up through its rising `values`, and down, with the state carried over.

    It is usually the forcing's frequency, and the `period` then follows it. Each run lasts so many `periods`, and the
    last eight are measured. The two sweeps differ where it has two steady motions.
    """
    request = Request(x0, t0, params, inputs, events, solver)
    if count("periods", periods) < 2 * _MEASURED:
        raise InputError.of("periods", f"must be at least {2 * _MEASURED}, but is {periods}.")

    def work(job: Job) -> tuple[Response, Job]:
        if period is None and not has_cycles(job.system):
            raise InputError.of("period", "is missing, and nothing forces it. Give an input a sine.")
        axis = checked_axis(job.system, name, values, "name")
        members = job.with_members(2 * len(axis), {name: np.tile(axis, 2)}, noise=job.first_member)
        view, members = view_of(request, members, Viewing(period=period, periods=periods), periods, 0, usual=job)
        shares = np.append(0, 1 - np.arange(_MEASURED * _SAMPLES, -1, -1) / (_SAMPLES * periods))

        def run(pair: Job) -> tuple[Floats, Record]:
            return (times := t0 + np.outer(view.spans(pair), shares)), sampled(pair, times)

        steps = list(carried(members.alone(0), name, np.array([axis, axis[::-1]]), run, progress))

        def in_order(pairs: list[Floats]) -> Floats:
            return np.array([each[0] for each in pairs] + [each[1] for each in reversed(pairs)])

        t, states = in_order([each[1][:, 1:] for each in steps]), in_order([each[2].samples[:, 1:] for each in steps])
        begun = replace(members, starts=in_order([each[0].starts for each in steps]))
        warn_of_endings(begun, view, in_order([each[2].report["outcome"] for each in steps]), "runs", 1)
        x = states[..., : len(job.system.states)]
        settled = np.array([_has_settled(job.system, each) for each in x])
        found = Response(name, axis, settled.reshape(2, -1), members, t, states)
        return found, request.lasting(last := members.alone(len(axis) - 1), float(view.spans(last)[0]) / 20)

    found = request.answered(system, work)
    if not found.settled.all():
        where = listing((f"{each:.6g}" for each in found.values[~found.settled.all(axis=0)]), most=5)
        warn(f"the motion has not settled at {name} = {where}. Raise periods, unless it is chaotic there.")
    return found
