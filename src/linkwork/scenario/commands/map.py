"""Map a scenario, and write the arrays, the picture and the summary."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from linkwork.analysis.maps import Map, check_axis_name, grid, sweep
from linkwork.errors import InputError
from linkwork.scenario.commands.ignored import because, warn_of_ignored
from linkwork.scenario.commands.summaries import result_folder, summary_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import within
from linkwork.scenario.schema.commands import MapSection
from linkwork.solve.backends.cluster import connected
from linkwork.solve.requests import with_signals
from linkwork.solve.settings import SOLVING
from linkwork.store import write_arrays
from linkwork.units import to_si

_FLIP_HORIZON = 100.0


def map_scenario(
    scenario: Scenario, out: Path, *, cluster: str | None = None, progress: bool | None = None
) -> dict[str, Any]:
    """Return the summary. Finished tiles stay in `out`/tiles, for the same command to find."""
    folder = result_folder("map", scenario, out, ["map.npz", "map.png"])
    unread = _unread(scenario.document.map or MapSection())
    with within(scenario.name), within("map", keyed=True):
        wanted = _resolved(scenario)
        axes = grid(wanted.axes or (), wanted.window or (), wanted.size)
    rest = scenario.system.structure.at_rest if wanted.measure == "flip" else {}
    replaced = because("a map of flips starts at rest", rest) | because("it is an axis of the map", axes)
    warn_of_ignored(scenario, "map", unread=unread, replaced=replaced)
    options = scenario.document.run.only("t0", *SOLVING)
    options |= {"x0": rest} if rest else {}
    with connected(cluster) as client, within(scenario.name):
        options |= {"check": wanted.check, "skip": wanted.skip, "tiles": out / "tiles", "client": client}
        result = sweep(scenario.system, axes, wanted.measure, float(wanted.horizon or 0), progress=progress, **options)
    summary = summary_of(scenario.replaced(map=wanted), _results(result))
    with folder.writing(summary) as aside:
        from linkwork.draw.plots import plot

        marks = {} if result.doubtful is None else {"doubtful": result.doubtful}
        write_arrays(aside / "map.npz", {**result.axes, result.measure: result.values, **marks})
        plot(result, aside / "map.png", palette=wanted.palette, title=scenario.document.title)
    return summary


def _unread(wanted: MapSection) -> dict[str, str]:
    flips = wanted.measure == "flip"
    unread = {} if flips else {"map.skip": "only a map of flips skips any start"}
    return unread | because("--horizon says how long each run is", ["run.until"] * (flips or bool(wanted.horizon)))


def _resolved(scenario: Scenario) -> MapSection:
    """The scenario's [map] in SI, with the defaults that depend on its System."""
    system, run = with_signals(scenario.system), scenario.document.run
    wanted = scenario.document.map or MapSection()
    axes = system.structure.swinging[:2] if wanted.axes is None else wanted.axes
    # Constraints may tie the first two angles together.
    if wanted.axes is None and (len(axes) < 2 or system.equations.constraints):
        raise InputError.of("axes", "is missing. Name two states or parameters: --axes NAME NAME.")
    for name in axes:
        check_axis_name(system, name)
    units = [system.units.get(name, "") for name in axes for _ in range(2)]
    if wanted.window is None and set(units) != {"rad"}:
        raise InputError.of("window", "is missing. Give the least and most of each axis: --window A B C D.")
    ends = wanted.window or [-math.pi, math.pi] * len(axes)
    window = [to_si("window", end, unit) for end, unit in zip(ends, units + [""] * len(ends), strict=False)]
    flips = wanted.measure == "flip"
    if (given := (_FLIP_HORIZON if flips else run.until) if wanted.horizon is None else wanted.horizon) is None:
        raise InputError.of("horizon", "is missing. Say how long each run is: --horizon SECONDS.")
    # Flips are timed in the mechanism's own time scale, if it has one.
    horizon = to_si("horizon", given, "" if flips and system.structure.pendulum else "s")
    if horizon == (run.t0 or 0) and not flips:
        raise InputError.of("horizon", f"is {horizon:g}, which is when the runs start. Give a later one.")
    return wanted.replaced(axes=axes, window=window, horizon=horizon)


def _results(result: Map) -> dict[str, object]:
    # Row by row, so that counting takes no memory beside the map's.
    rows = np.atleast_2d(result.values)
    never, broken = (sum(int(test(row).sum()) for row in rows) for test in (np.isinf, np.isnan))
    known = [extreme(row[np.isfinite(row)]) for row in rows if np.isfinite(row).any() for extreme in (np.min, np.max)]
    return {
        "measure": result.measure,
        "unit": result.unit,
        "axes": list(result.axes),
        "pixels": result.values.size,
        "never": never,
        "broken": broken,
        "doubtful": None if result.doubtful is None else int(result.doubtful.sum()),
        "least": min(known, default=None),
        "most": max(known, default=None),
        "method": result._plan.base.settings.method,
        "tiles_reused": result._resumed,
    }
