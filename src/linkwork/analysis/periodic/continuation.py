"""`continuation`: follow an equilibrium or an orbit as a parameter changes."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Unpack

import numpy as np

from linkwork.analysis.forcing import symmetry_of
from linkwork.analysis.long_runs import Request
from linkwork.analysis.periodic.arclength import Stalled, Station, norm, station, stations
from linkwork.analysis.periodic.branch import Branch, Solution
from linkwork.analysis.periodic.curve import Curve, Linearised, newton
from linkwork.analysis.periodic.doubts import lingers, nearest_graze, repetition
from linkwork.analysis.periodic.equilibria import Equilibria
from linkwork.analysis.periodic.flow import Flow, sizes_of
from linkwork.analysis.periodic.orbit import Orbit
from linkwork.analysis.periodic.search import NEAR_GRAZING, TIGHT
from linkwork.analysis.periodic.shooting import Shooting
from linkwork.analysis.periodic.switching import departure
from linkwork.errors import InputError, LinkworkError, OutcomeWarning, count, finite, listing, unknown, warn
from linkwork.model.system import System
from linkwork.solve.assembly.starts import Start
from linkwork.solve.backends.progress import Progress
from linkwork.solve.job import Job
from linkwork.solve.options import Inputs, SolverOptions


def continuation(
    start: Orbit | Solution | System,
    name: str,
    to: float,
    *,
    x0: Start = None,
    params: Mapping[str, float] | None = None,
    inputs: Inputs | None = None,
    most: int = 2000,
    progress: bool | None = None,
    **solver: Unpack[SolverOptions],
) -> Branch:
    """Follow an orbit or an equilibrium, round any folds, until the parameter or input `name` reaches `to`.

    Args:
        start: an orbit; or a System, for its equilibrium near `x0`; or one of a Branch's `points` or `solutions`. From
            a period doubling, a Hopf point or a branch point, it takes the new branch.
        name: for the family of an orbit that conserves its energy, the name of that output.
        x0, params, inputs, solver: for a System, as for `simulate`. Orbits keep their own.
        most: the most solutions to find.

    A branch that stalls, turns away or closes is returned as far as it goes, after a warning.
    """
    goal, given = finite("to", to), {"x0": x0, "params": params, "inputs": inputs, **solver}
    if isinstance(start, System):
        request = Request(x0, 0.0, params, inputs, None, solver)
        first = request.answered(
            start, lambda job: (_of_rest(job := request.lasting(job, 1.0, **TIGHT), name, goal), job)
        )
    elif not isinstance(start, Orbit | Solution):
        raise InputError(f"continuation starts from an orbit, a System or a point of a branch, not {start!r:.100}.")
    elif idle := [key for key, each in given.items() if each is not None]:
        raise InputError.of(idle[0], "is for a System. An orbit or a point keeps its own: give it to the first call.")
    elif isinstance(start, Solution) and start.kind not in (None, "fold"):
        first = _of_bifurcation(start, name, goal)
    elif orbit := start if isinstance(start, Orbit) else start.orbit:
        first = _of_orbit(orbit, name, goal)
    else:
        first = _of_rest(start._job, name, goal)
    found = _followed(first, name, goal, count("most", most), progress)
    if not found.success:
        warn(f"the branch did not reach {name} = {goal:.9g}: {found.message}", OutcomeWarning)
    return found


def _value_of(job: Job, name: str, goal: float) -> float:
    if name not in job.system.positions:
        raise unknown("parameter", name, job.system.positions, key="name")
    job.system.checked(name, goal, "to")
    return float(job.values[job.system.positions[name]])


def _size(name: str, value: float, goal: float) -> float:
    if math.isclose(value, goal, rel_tol=1e-12):
        raise InputError.of("to", f"is {goal:g}, which {name} is already. Give another.")
    return abs(goal - value)


def _toward(curve: Curve, found: Linearised, goal: float) -> Station:
    return station(curve, found, np.append(np.zeros(len(found.y) - 1), math.copysign(1, goal - found.y[-1])))


def _of_rest(job: Job, name: str, goal: float) -> Station:
    value, flow = _value_of(job, name, goal), Flow(job, name)
    if symmetry_of(job, 1.0).forced:
        raise InputError("its equations change in time, so it has no equilibria. Start from lw.periodic_orbit.")
    if job.system.equations.sticks:
        raise InputError("with dry friction it can rest anywhere in a range, so its equilibria make no branch.")
    y = np.append(job.starts[0, flow.active], value)
    curve = Equilibria(flow, np.append(np.maximum(sizes_of(y[None, :-1]), 1e-2), _size(name, value, goal)))
    curve = replace(curve, pace=float(abs(np.linalg.eigvals(np.nan_to_num(curve.at(y).blocks[0]))).max()) or 1.0)
    found, rounds = newton(curve, y, patient=True)
    if rounds is None:
        moving = np.array(job.system.states)[flow.active][~(abs(found.residual) <= curve.tolerance)]
        raise LinkworkError(
            f"no equilibrium was found near the start: {listing(moving)} will not rest. Give another x0."
        )
    return _toward(curve, found, goal)


def _of_orbit(orbit: Orbit, name: str, goal: float) -> Station:
    old, job = orbit._curve, orbit._job
    level = None if old.energy is None else float(orbit[str(job.system.structure.energy)][0])
    if by_energy := name == job.system.structure.energy:
        if level is None:
            raise InputError.of("name", f'is "{name}", which this orbit does not conserve. Follow it in a parameter.')
        value, level = level, math.nan
    else:
        value = _value_of(job, name, goal)
    sizes = np.append(old.sizes[:-1], _size(name, value, goal))
    curve = replace(old, flow=Flow(job, None if by_energy else name), sizes=sizes, energy=level)
    return _toward(curve, newton(curve, np.append(orbit._y[:-1], value), patient=False)[0], goal)


def _of_bifurcation(point: Solution, name: str, goal: float) -> Station:
    """Of the two ways along the new branch, the one that sets off toward the goal."""
    if name != point._name:
        raise InputError.of("name", f'is "{name}", but a new branch is taken in the same parameter, "{point._name}".')
    first = departure(point._station, _size(name, point.value, goal))
    return first._replace(tangent=-first.tangent) if first.tangent[-1] * (goal - first.value) < -1e-3 else first


def _followed(first: Station, name: str, goal: float, most: int, progress: bool | None) -> Branch:
    found, ending = [first], None
    with Progress("Following", progress) as bar:
        try:
            for each in itertools.islice(stations(first, goal), most):
                found.append(each)
                if ending := _ending(found, name, goal):
                    break
                bar.update(lambda: float(np.clip((found[-1].value - first.value) / (goal - first.value), 0, 1)))
        except Stalled:
            ending = f"it stalled at {name} = {found[-1].value:.9g}: {_obstacle(found[-1], first)}."
    if not ending and found[-1].value != goal:
        ending = f"it is at {name} = {found[-1].value:.9g} after {most:,} solutions. To go on, raise most."
    return Branch(name, found, ending or f"reached {name} = {goal:.9g}.", success=not ending)


def _ending(found: list[Station], name: str, goal: float) -> str | None:
    """Why the last station is the end, short of the goal. It is taken back, or given its true kind, if need be."""
    first, last = found[0], found[-1]
    curve, y, where = last.curve, last.found.y, f"{name} = {last.value:.9g}"
    if curve.flow.free:
        job = curve.flow.job.with_members(1, curve.columns(y, 1), curve.flow.job.starts)
        try:
            job.system.checked(name, last.value)
        except InputError as error:
            del found[-1]
            return f"it leaves the values that are allowed: {error}"
        if isinstance(curve, Shooting):
            if (
                curve.forcing
                and y[-2] > 4 * first.found.y[-2]
                and (last.value - first.value) * (goal - first.value) < 0
            ):
                return f"it has turned away, and is at {where}."
            symmetry = symmetry_of(job, y[-2])
            if not symmetry.repeats or (symmetry.forced and not curve.forcing):
                del found[-1]
                return f"at {where}, its period is not that of the forcing. Find a forced orbit there, and follow that."
    if abs(last.tangent[-1]) < 1e-8 and _has_slowed(last, first):
        return f"it ends at {where}: {_obstacle(last, first)}."
    if last.kind == "branch" and isinstance(curve, Shooting):
        extent, laps = repetition(curve, y, 1e-2)
        if (shrunk := extent < 1e-3 and not curve.forcing) or (laps == 2 and extent > 1e-3):
            found[-1] = last._replace(kind="hopf" if shrunk else "period_doubling")
            return f"it ends at {where}, on {'an equilibrium' if shrunk else 'an orbit of half its period'}."
    if (first.value - last.value) / (goal - first.value) > max(3, abs(first.value / (goal - first.value))):
        return f"it has turned away, and is at {where}."
    if last.kind and _comes_round([place for place, each in enumerate(found) if each.kind], found):
        return "it is a closed loop."
    if len(found) > 20 and len(y) == len(first.found.y) and last.tangent @ first.tangent > 0:
        gap, step = (norm(curve, (y - each.found.y) / curve.sizes) for each in (first, found[-2]))
        if gap < 0.6 * step and not last.kind:
            return "it is a closed loop."
    return None


def _comes_round(points: list[int], found: list[Station]) -> bool:
    """Whether its last two bifurcations are its first two again, if only after a whole turn. Those are then dropped."""
    again = all(
        found[a].kind == found[b].kind and abs(found[a].value - found[b].value) < 1e-6 * found[a].curve.sizes[-1]
        for a, b in zip(points[:2], points[-2:], strict=True)
    )
    if again := again and len(points) >= 4:
        found[points[-2] :] = [found[points[-2]]._replace(kind=None)]
    return again


def _has_slowed(last: Station, first: Station) -> bool:
    curve, y = last.curve, last.found.y
    return isinstance(curve, Shooting) and y[-2] > 3 * first.found.y[-2] and lingers(curve, y)


def _obstacle(last: Station, first: Station) -> str:
    curve, y = last.curve, last.found.y
    if isinstance(curve, Shooting):
        if (graze := nearest_graze(curve, y)).depth < NEAR_GRAZING:
            return str(graze)
        if not curve.forcing and repetition(curve, y, 0).extent < 1e-2:
            return "the orbit shrinks onto an equilibrium"
        if _has_slowed(last, first):
            return f"its period has grown to {y[-2]:.6g}, as it does near a homoclinic orbit"
    return "no step converges. The motion may end or jump there, or the orbit may need more segments"
