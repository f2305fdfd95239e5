"""A run's picture and its curves over time."""

import os
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import LineStyleType

from linkwork.analysis.lyapunov import separations
from linkwork.analysis.trust import Trust
from linkwork.arrays import Floats
from linkwork.draw import style
from linkwork.draw.figures import new_figure
from linkwork.draw.run_groups import RunGroups
from linkwork.draw.scene.space.viewpoint import Viewpoint
from linkwork.draw.scene.viewports import viewport_of
from linkwork.errors import InputError, as_list, show_time
from linkwork.model.names import as_names, is_hidden
from linkwork.model.system import System

Panels = Sequence[str | Sequence[str]]

MOST_PANELS = 24
# The points that all the curves of a picture may have together.
_POINTS = 3_000_000
_DASHES: tuple[LineStyleType, ...] = ("-", "--", ":", "-.")
_QUANTITIES = {
    "rad": "angle",
    "rad/s": "angular velocity",
    "m": "position",
    "m/s": "velocity",
    "J": "energy",
    "N": "force",
    "N*m": "torque",
}


def draw_runs(
    path: str | os.PathLike[str] | None,
    runs: RunGroups,
    show: Panels | None,
    phase: Sequence[str] | None,
    viewpoint: Viewpoint,
    trust: Trust | None,
    separation: bool,
) -> Figure:
    panels = _default_panels(runs) if show is None else _checked_panels(show)
    pictured = bool(runs.system.scene or phase)
    if not isinstance(trust, Trust | None):
        raise InputError(f"trust must be the result of trust(run), but is {trust!r:.200}.")
    heights = [1.0] * (len(panels) + separation) + [0.7] * bool(trust)
    figure = new_figure(path, 12.5 if pictured else 8.5, max(4.2, 0.8 + 1.85 * sum(heights)))
    grid = figure.add_gridspec(
        len(heights), 1 + pictured, width_ratios=[1, 1.25][: 1 + pictured], height_ratios=heights
    )
    if pictured:
        _draw_picture(figure.add_subplot(grid[:, 0]), runs, phase, viewpoint, trust)
    column = [figure.add_subplot(grid[0, -1])]
    column += [figure.add_subplot(grid[row, -1], sharex=column[0]) for row in range(1, len(heights))]
    _draw_curves(column[: len(panels)], runs, panels, name_runs=not pictured)
    if separation:
        _draw_separation(column[len(panels)], runs)
    if trust:
        _draw_trust(column, trust)
    for axes in column:
        axes.tick_params(labelbottom=axes is column[-1])
    column[-1].set_xlabel("t (s)")
    return figure


def _checked_panels(show: Panels) -> list[list[str]]:
    panels = [as_names(panel) for panel in as_list(show)]
    if not 1 <= len(panels) <= MOST_PANELS or not all(panels):
        raise InputError.of("show", f"must list from 1 to {MOST_PANELS} panels, each with a name in it.")
    return panels


def _default_panels(runs: RunGroups) -> list[list[str]]:
    """What all the runs have. States without units get a panel each, if they are few."""
    system, groups = runs.system, dict[str, list[str]]()
    shown = (name for name in system.states if not is_hidden(name))
    states = [name for name in shown if all(name in group.system.states for group in runs.groups)]
    for name in states:
        apart = len(states) <= 4 and (runs.size > 1 or name not in system.units)
        groups.setdefault(name if apart else system.units.get(name, ""), []).append(name)
    panels = list(groups.values())[:8]
    structures = [group.system.structure for group in runs.groups]
    if (energy := structures[0].energy) and all(each.energy_parts and each.energy == energy for each in structures):
        panels.append([energy, *structures[0].energy_parts] if runs.size == 1 else [energy])
    if not panels:
        raise InputError("the runs have no state in common: say what to draw, with show.", key="show")
    return panels


def _draw_picture(
    axes: Axes, runs: RunGroups, phase: Sequence[str] | None, viewpoint: Viewpoint, trust: Trust | None
) -> None:
    start, end = runs.span
    trail = np.unique(np.concatenate([group.detailed_times(_most_times(runs, 2)) for group in runs.groups[:8]]))
    ends = np.unique([group.end for group in runs.groups])
    poses = np.unique(np.concatenate([np.linspace(start, end, 200), ends]))
    way = 1 if end >= start else -1
    viewport = viewport_of(runs, phase, poses[::way], trail[::way], viewpoint)
    viewport.mount(axes)
    trusted = int(((trail - trust.horizon) * (end - start) <= 0).sum()) if trust else len(trail)
    parts = [(slice(max(trusted - 1, 0), None), "#BBBBBB"), (slice(trusted), viewport.trail_colours())]
    crowded = viewport.to_scale and runs.size > 50  # The trails would hide the mechanisms.
    for part, tints in () if crowded else parts:
        lines = LineCollection(
            list(viewport.trails(part)), colors=tints, linewidths=0.8, alpha=0.85 / runs.size**0.3, zorder=2
        )
        axes.add_collection(lines, autolim=False)
    viewport.add_last_pose(axes, slice(trusted))
    if viewport.to_scale and not runs.labels:
        axes.set_title(f"at t = {show_time(end, start, end, 4)} s", loc="left", fontsize=10)


def _most_times(runs: RunGroups, curves: int) -> int:
    return int(np.clip(_POINTS / (runs.size * curves), 400, 30_000))


def _draw_curves(column: Sequence[Axes], runs: RunGroups, panels: list[list[str]], *, name_runs: bool) -> None:
    names = [name for panel in panels for name in panel]
    for group in runs.groups:
        times = group.detailed_times(_most_times(runs, len(names)))
        values = np.split(group.read(names, times), np.cumsum([len(panel) for panel in panels])[:-1], axis=-1)
        for axes, table in zip(column, values, strict=True):
            _draw_panel(axes, times, table, group.colours if runs.size > 1 else None, runs.size)
    for axes, panel in zip(column, panels, strict=True):
        _label_panel(axes, runs, panel, name_runs=name_runs and axes is column[0])


def _draw_separation(axes: Axes, runs: RunGroups) -> None:
    if runs.size < 2:
        raise InputError.of("separation", "needs at least two runs.")
    times, states = np.linspace(*runs.span, 600), runs.system.states
    distances = separations(np.concatenate([group.read(states, times) for group in runs.groups]))
    _draw_panel(axes, times, np.where(distances > 0, distances, np.nan)[..., None], runs.colours[1:], runs.size)
    axes.set(yscale="log", ylabel="distance from\nthe first run")
    style.tidy(axes)


def _draw_trust(column: Sequence[Axes], trust: Trust) -> None:
    axes, accuracy = column[-1], trust.accuracy.min()
    worst = np.maximum.accumulate((trust.error / trust.accuracy).max(axis=1)) * accuracy
    axes.semilogy(trust.t, np.clip(worst, 1e-16, 1e16), color=style.INK, linewidth=1.2)
    level = axes.axhline(accuracy, color=style.INK, linestyle=":")
    entries: list[tuple[Artist, str]] = [(level, f"accuracy {accuracy:g}")]
    axes.set_ylabel("largest error\nso far (est.)")
    axes.margins(x=0, y=0.12)
    style.tidy(axes)
    if not trust.whole:
        shades = [
            each.axvspan(trust.horizon, trust.t[-1], color="#808080", alpha=0.22, lw=0, zorder=3) for each in column
        ]
        horizon = show_time(trust.horizon, trust.t[0], trust.t[-1], 3)
        entries.append((shades[0], f"not to be trusted after t = {horizon} s"))
    style.legend(axes, *zip(*entries, strict=True))


def _draw_panel(axes: Axes, times: Floats, table: Floats, member_colours: Floats | None, crowd: int) -> None:
    """One run's curves differ in colour. Several runs differ in colour, and their curves in dashes."""
    table = np.where(abs(table) < 1e150, table, np.nan)
    width = 1.3 if crowd * table.shape[-1] <= 12 else 0.6 if crowd < 200 else 0.25
    for index, tint in enumerate(style.colours(table.shape[-1])):
        dashes = "-" if member_colours is None else _DASHES[index % len(_DASHES)]
        if member_colours is None and table.shape[-1] <= len(style.PALETTE) and _hides(table[0], index):
            tint, dashes = to_rgba_array(style.INK)[0], (0, (2, 4))
        for curve, colour in zip(table[..., index], [tint] if member_colours is None else member_colours, strict=True):
            axes.plot(times, curve, color=colour, linestyle=dashes, linewidth=width)
    axes.margins(x=0)


def _hides(curves: Floats, index: int) -> bool:
    """Whether a curve lies on top of an earlier one, as a closed form does on its solution."""
    known = np.nan_to_num(curves)
    return bool((abs(known[:, :index] - known[:, [index]]).max(axis=0) < 0.003 * np.ptp(known)).any())


def _label_panel(axes: Axes, runs: RunGroups, panel: list[str], *, name_runs: bool) -> None:
    style.tidy(axes)
    axes.set_ylabel(_panel_title(runs.system, panel))
    entries = []
    if len(panel) > 1:
        shown = range(len(panel)) if len(panel) <= len(style.PALETTE) else (0, len(panel) // 2, len(panel) - 1)
        for index in shown:
            sample = Line2D([], [], color=style.INK, linestyle=_DASHES[index % len(_DASHES)])
            entries.append((axes.lines[index] if runs.size == 1 else sample, panel[index]))
    if name_runs:
        entries += [(Line2D([], [], color=tint), label) for tint, label in zip(runs.colours, runs.labels, strict=False)]
    if entries:
        style.legend(axes, *zip(*entries, strict=True))


def _panel_title(system: System, panel: list[str]) -> str:
    if len(panel) == 1:
        return style.caption(system, panel[0])
    units = {system.units.get(name, "") for name in panel}
    unit = units.pop() if len(units) == 1 else ""
    return style.with_unit(_QUANTITIES.get(unit, ""), unit).strip()
