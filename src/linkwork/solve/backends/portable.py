"""Kernels with all that they start from, as plain data, for a browser to run with no Python."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.model.system import System
from linkwork.native import rowwise
from linkwork.native.ir.layout import Layout
from linkwork.native.targets.webassembly import BROWSER
from linkwork.solve.assembly.closure import Closure
from linkwork.solve.assembly.poses import Poses
from linkwork.solve.backends.in_place import rows_of, stepping_numbers, stepping_variant
from linkwork.solve.backends.kernels import fill_lanes, source_for
from linkwork.solve.evaluation import outside_of
from linkwork.solve.job import Job

# A kernel's `code`; the `lane` that it starts from, with the `rows` that have names; and its `buffers` in order,
# with the contents of those that are `fixed`. Each is given as a function that waits for it to be compiled.
Portable: TypeAlias = Callable[[], dict[str, Any]]


def stepping(job: Job, period: float, watch: Sequence[str]) -> Portable:
    """One member, as in a `LaneStorage`. Its caller has the buffers "period" and "memory"."""
    system = job.system
    watch = [name for name in watch if name in system.outputs]
    compiled = source_for(system.equations, stepping_variant(job, 1, watch)).started(BROWSER)

    def finished() -> dict[str, Any]:
        layout, code = compiled()
        lane = np.zeros(layout.slots)
        fill_lanes(lane, layout, job, stepping_numbers(job, period))
        lane[layout.rows["horizon"]] = period
        own = {f"({name})": layout.rows[name] for name in ("start", "state", "values", "max_steps")}
        return _described(system, layout, code, lane, rows_of(system, layout, watch) | own)

    return finished


def evaluating(system: System, results: Callable[..., Any]) -> Portable:
    """A function of a System's six arguments, which its caller lays end to end in "argument0". It fills "result"."""
    symbols = system.equations.derivative.sx_in()
    function = ca.Function("f", [ca.vertcat(*symbols)], [ca.densify(results(*symbols))])
    compiled = rowwise.source_of(function, 1).started(BROWSER)

    def finished() -> dict[str, Any]:
        layout, code = compiled()
        lane = np.zeros(layout.slots)
        lane[[layout.rows["stop"], layout.rows["repeats"]]] = 1
        return _described(system, layout, code, lane, {}) | {"results": function.numel_out(0)}

    return finished


def closing(job: Job) -> tuple[Portable, dict[str, Any]]:
    """The function of a `Closure`, with what its rows and the states are, and what stays when a value changes."""
    system, t0, values = job.system, job.settings.t0, job.values[None]
    pose, kept = Poses(system, t0, job.starts, values), system.structure.started_by
    closure = Closure(system, t0, job.starts, values, None, dict.fromkeys(kept, np.zeros(())))
    ties = [
        {
            "isLength": tie.unit == "m" and not tie.in_rates,
            "oneSided": tie.one_sided,
            "position": closure.ties.index(replace(tie, in_rates=False)) if tie.one_sided else None,
        }
        for tie in closure.ties
    ]
    return evaluating(system, closure.function), {
        "ties": ties,
        "outputs": closure.outputs,
        "stages": [{"rows": rows.tolist(), "states": states.tolist()} for rows, states in closure.stages],
        "inMetres": [system.units.get(name) in ("m", "m/s") for name in system.states],
        "startedBy": pose.independent([], kept),
        "steady": pose.independent([], [*kept, *system.states]),
    }


def _described(system: System, layout: Layout, code: bytes, lane: Floats, rows: Mapping[str, int]) -> dict[str, Any]:
    pages = {name: np.zeros(layout.capacities[name], record) for name, record in layout.dtypes.items()}
    fixed = {name: each.tobytes() for name, each in (pages | outside_of(system).buffers).items()}
    return {"code": code, "lane": lane.tobytes(), "rows": rows, "buffers": layout.buffers, "fixed": fixed}
