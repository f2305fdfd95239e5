"""Maps: one number for each point of a grid over two states or parameters."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from linkwork.analysis import tiles as tiling
from linkwork.analysis.long_runs import checked_axes
from linkwork.analysis.map_plan import MapPlan, tightened
from linkwork.analysis.measures import DECLARE, MARGIN, flip_measure, named_measure
from linkwork.arrays import Bools, Floats, Indices
from linkwork.errors import InputError, count, finite, positive, require_known, require_memory, warn
from linkwork.model.events import Events
from linkwork.model.system import System
from linkwork.solve.api import spot_checked
from linkwork.solve.assembly.starts import Start, started_by, starts_of
from linkwork.solve.backends.threads import thread_count
from linkwork.solve.job import Job
from linkwork.solve.options import Client, Inputs, SolverOptions
from linkwork.solve.requests import checked_system, prepared, single_job
from linkwork.solve.settings import RTOL, checked_settings

_OUTLINE_POINTS = 241
# Compiled functions are checked on a grid of this many pixels each way.
_TYPICAL_PIXELS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Map:
    """The result of `sweep` or `flip_map`, which `plot` draws.

    Attributes:
        axes: the name and values of the axis across, and then of the axis up.
        values: as [row of the second axis, column of the first], or along a single axis. inf where an event never
            came; NaN where a run broke down.
        measure, unit: what the values are: "flip_time", "lyapunov", "<event>_time" or "final_<name>".
        doubtful: with `check`, the pixels whose value does not survive a tighter tolerance; otherwise None.
    """

    axes: Mapping[str, Floats]
    values: Floats
    measure: str
    unit: str
    doubtful: Bools | None
    _plan: MapPlan
    _resumed: int

    def _margins(self) -> tuple[Floats, Floats, Floats] | None:
        """The energy to spare for a flip on a coarse grid, whose zero is the curve within which there is none."""
        if MARGIN not in self._plan.measure.system.outputs:
            return None
        ends = [np.linspace(edges(values)[0], edges(values)[-1], _OUTLINE_POINTS) for values in self.axes.values()]
        coarse = replace(self._plan, axes=dict(zip(self.axes, ends, strict=True)))
        return ends[0], ends[1], coarse.margins(coarse.job(np.arange(_OUTLINE_POINTS**2))).reshape(_OUTLINE_POINTS, -1)

    def __repr__(self) -> str:
        sizes = " by ".join(f"{len(values):,} {name}" for name, values in self.axes.items())
        return f"Map({self.measure} over {sizes})"


def centres(low: float, high: float, size: int) -> Floats:
    """The centres of `size` equal pixels. A window that is symmetric about zero gets exactly symmetric values."""
    return (low + high) / 2 + (np.arange(size) - (size - 1) / 2) * ((high - low) / size)


def edges(centres_: Floats) -> Floats:
    """The boundaries of the pixels."""
    half = np.diff(centres_) / 2 if len(centres_) > 1 else np.array([0.5])
    between = centres_[:-1] + half[: len(centres_) - 1]
    return np.concatenate([centres_[:1] - half[:1], between, centres_[-1:] + half[-1:]])


def grid(names: Sequence[str], window: Sequence[float], size: int) -> dict[str, Floats]:
    """Axes of `size` pixels each, over a window of (least, most) across and then (least, most) up."""
    size = count("size", size)
    if not 1 <= len(set(names)) == len(names) <= 2:
        raise InputError.of("axes", f"must be one name or two different names, but is {list(names)}.")
    what = "a map of " + " by ".join([f"{size:,}"] * len(names))
    require_memory(9.0 * size ** len(names), what, "Ask for a smaller size.", key="size")
    if len(window) != 2 * len(names):
        numbers = "four" if len(names) == 2 else "two"
        raise InputError.of("window", f"must be {numbers} numbers, least and most for each axis, but is {window}.")
    axes = {}
    for name, low, high in zip(names, window[::2], window[1::2], strict=True):
        if not finite("window", low) < finite("window", high):
            raise InputError.of("window", f"runs from {low:g} to {high:g} for {name}. Give the smaller first.")
        axes[name] = centres(low, high, size)
    return axes


def sweep(
    system: System,
    axes: Mapping[str, ArrayLike],
    measure: str,
    until: float,
    *,
    x0: Start = None,
    t0: float = 0.0,
    params: Mapping[str, float] | None = None,
    inputs: Inputs | None = None,
    events: Events = None,
    check: bool = False,
    skip: bool = True,
    tiles: str | os.PathLike[str] | None = None,
    client: Client | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **solver: Unpack[SolverOptions],
) -> Map:
    """Solve a System over a grid of one or two states, parameters or inputs, and keep one number from each run.

    Args:
        axes: the names, across and then up, each with its rising values.
        measure: the name of an event, for the time at which it first happens; of a state or output, for its final
            value; "lyapunov", for the largest exponent; or "flip", as in `flip_map`, with `until` in its units.
        x0: the start, apart from any axis that is a state.
        check: solve each pixel again, with a hundredth of the tolerance or half the step, and mark those that change.
        skip: for "flip", leave out the starts that lack the energy.
        tiles: a folder to keep finished tiles in. The same call then goes on where it was interrupted.
        client: a Dask client to run the tiles on.
        solver: method, dt, rtol, atol, max_step and max_steps, as for `simulate`.
    """
    require_known("option", solver, SolverOptions.__annotations__)

    def planned(system: System) -> tuple[MapPlan, Job]:
        system, named = prepared(system, params, inputs, events)
        checked = checked_axes(system, axes, 1)
        start = starts_of(system, "x0", x0, named, finite("t0", t0))
        if measure == "flip" and measure not in system.events:
            # An input on an axis may push, which NaN stands for.
            chosen = flip_measure(system, named | {name: np.nan for name in checked if name in system.inputs}, t0)
            end = finite("t0", t0) + positive("horizon", until) * chosen.time_unit
            if solver.get("dt") is None:  # An angle that passes zero needs no more digits than one that does not.
                solver.setdefault("atol", solver.get("rtol") or RTOL)
        else:
            chosen, end = named_measure(system, measure, finite("t0", t0), finite("until", until)), until
        settings = checked_settings(chosen.system, end, t0, **solver)
        base = single_job(chosen.system, settings, [*start, *chosen.system.start[len(start) :]], named)
        base = replace(base, started_by=started_by(system, x0))
        tighter = tightened(chosen.system, settings) if check else None
        # A start that cannot be assembled has no energy to judge it by.
        skips = skip and MARGIN in chosen.system.outputs and not system.equations.constraints
        plan = MapPlan(base, checked, chosen, skips, tighter)
        return plan, plan.job(_typical_pixels(*map(len, checked.values())))

    plan = spot_checked(planned, system)
    checked, chosen = plan.axes, plan.measure
    shape = tuple(len(values) for values in reversed(checked.values()))
    what = "a map of " + " by ".join(f"{size:,}" for size in reversed(shape))
    require_memory(9.0 * math.prod(shape), what, "Give fewer values.", key="axes")
    results: dict[str, Any] = {"values": np.empty(shape)} | ({"doubtful": np.empty(shape, dtype=bool)} if check else {})
    store = None if tiles is None else tiling.TileStore(Path(tiles), plan.key())
    resumed = tiling.fill(results, plan, store, thread_count(threads), client, progress)
    if broken := sum(int(np.isnan(row).sum()) for row in np.atleast_2d(results["values"])):
        warn(
            f"{broken:,} pixels are NaN, because their runs broke down or ended early. Simulate one of them to see why."
        )
    return Map(checked, results["values"], chosen.key, chosen.unit, results.get("doubtful"), plan, resumed)


def _typical_pixels(columns: int, rows: int = 1) -> Indices:
    across, up = (np.linspace(0, size - 1, _TYPICAL_PIXELS).astype(np.intp) for size in (columns, rows))
    return np.unique(up[:, None] * columns + across)


def flip_map(
    system: System,
    size: int,
    horizon: float,
    *,
    window: Sequence[float] = (-np.pi, np.pi, -np.pi, np.pi),
    **options: Any,
) -> Map:
    """Release a mechanism from rest at each pixel, and find when any link first passes over the top.

    The axes are its first two angles, at the centres of `size` by `size` pixels over `window`. Times, `horizon`
    too, are in units of sqrt(l / g) for the first link's length l, or for equations in seconds.
    `options` are those of `sweep`.
    """
    angles = checked_system(system).structure.swinging
    if len(angles) < 2:
        raise InputError(f"a flip map needs a mechanism with two turning links. {DECLARE} For other axes, use sweep.")
    options.setdefault("x0", system.structure.at_rest)
    return sweep(system, grid(angles[:2], window, size), "flip", horizon, **options)


def check_axis_name(system: System, name: str) -> None:
    require_known("axis", [name], system.variable, key="axes")
