"""Pictures of periodic orbits, branches and stability charts."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch

from linkwork.analysis.maps import edges
from linkwork.analysis.periodic.branch import Branch
from linkwork.analysis.periodic.orbit import Orbit
from linkwork.analysis.periodic.stability import StabilityChart
from linkwork.draw import style
from linkwork.draw.attractors import moving_states, plane_of
from linkwork.errors import InputError

_MARKS = {"fold": "o", "period_doubling": "D", "torus": "*", "hopf": "s", "branch": "^"}
_STABLE = "#DCEBF5"


def draw_orbit(figure: Figure, orbit: Orbit, names: Sequence[str], phase: Sequence[str] | None) -> None:
    system = orbit.system
    across, up = plane_of(system, phase)
    panels = figure.subplot_mosaic([["plane", "time"], ["plane", "circle"]], width_ratios=[3, 2], height_ratios=[2, 3])
    plane, time = panels["plane"], panels["time"]
    plane.plot(orbit[across], orbit[up], color=style.PALETTE[0], ls="-" if orbit.stable else "--", linewidth=2)
    plane.plot(orbit[across][0], orbit[up][0], "o", color=style.INK)
    plane.set(xlabel=style.caption(system, across), ylabel=style.caption(system, up))
    plane.set_title(f"{'stable' if orbit.stable else 'unstable'}, period {orbit.period:.7g} s", loc="left", fontsize=10)
    names = names or [across, up]
    lines = [
        time.plot(orbit.t, orbit[name], color=each)[0]
        for name, each in zip(names, style.colours(len(names)), strict=True)
    ]
    time.set(xlabel="t (s)", xmargin=0)
    style.legend(time, lines, [style.caption(system, name).replace(r"\$", "$") for name in names])
    _draw_multipliers(panels["circle"], orbit.multipliers)
    for axes in panels.values():
        style.tidy(axes)


def _draw_multipliers(axes: Axes, multipliers: np.ndarray) -> None:
    """One that is far outside the circle is drawn at the edge, with its size."""
    shown = multipliers / np.maximum(abs(multipliers) / 1.7, 1)
    axes.add_patch(Circle((0, 0), 1, facecolor=_STABLE, edgecolor=style.INK, linewidth=0.8))
    axes.plot(shown.real, shown.imag, "x", color=style.PALETTE[1], markersize=9, markeredgewidth=2)
    for number, place in zip(multipliers, shown, strict=True):
        if abs(number) > 1.7:
            axes.annotate(
                f"{abs(number):.3g}", (place.real, place.imag), (0, 8), textcoords="offset points", ha="center"
            )
    reach = max(1.2, 1.2 * abs(shown).max())
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", xlabel="real", ylabel="imaginary")
    axes.set_title("Floquet multipliers", loc="left", fontsize=10)


def usual_name(branch: Branch) -> str:
    """The first state, but for an angle that goes round."""
    states, orbit = moving_states(branch.system), branch.solutions[-1].orbit
    return next((name for name in states if not (orbit and abs(orbit[name][-1] - orbit[name][0]) > 1)), states[0])


def draw_branches(figure: Figure, branches: Sequence[Branch], names: Sequence[str]) -> None:
    """An orbit is drawn by the most that a value reaches on it. The name "period" gives that."""
    system, parameter, names = branches[0].system, branches[0].name, names or [usual_name(branches[0])]
    if others := {each.name for each in branches} - {parameter}:
        raise InputError(f"branches in {parameter} and in {min(others)} cannot share an axis. Plot them apart.")
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    of_orbits = any(each.solutions[0].orbit for each in branches)
    for axes, name in zip(panels, names, strict=True):
        timed = name == "period" and name not in system.names
        for branch, colour in zip(branches, style.colours(len(branches)), strict=True):
            _draw_branch(axes, branch, branch.periods if timed else branch.range(name)[1], colour)
        axes.set_ylabel("period (s)" if timed else "largest " * of_orbits + style.caption(system, name))
        style.tidy(axes)
    panels[-1].set_xlabel(style.caption(system, parameter))
    kinds = [kind for kind in _MARKS if any(point.kind == kind for each in branches for point in each.points)]
    handles: list[Artist] = [Line2D([], [], color=style.INK, ls=each) for each in ("-", "--")]
    handles += [Line2D([], [], color=style.INK, marker=_MARKS[kind], ls="", markerfacecolor="white") for kind in kinds]
    style.legend(
        panels[0], handles, ["stable", "unstable", *(each.replace("_", " ").replace("hopf", "Hopf") for each in kinds)]
    )


def _draw_branch(axes: Axes, branch: Branch, heights: np.ndarray, colour: np.ndarray) -> None:
    solutions = branch.solutions
    # A bifurcation is on the edge, so each stretch takes its stability from its other end.
    stretches = [(b if a.kind else a).stable for a, b in itertools.pairwise(solutions)]
    for stable, group in itertools.groupby(enumerate(stretches), key=lambda each: each[1]):
        places = [place for place, _ in group]
        part = slice(places[0], places[-1] + 2)
        axes.plot(branch.values[part], heights[part], color=colour, ls="-" if stable else "--", linewidth=1 + stable)
    points = [(each, heights[place]) for place, each in enumerate(solutions) if each.kind and place]
    for point, height in points:
        axes.plot(point.value, height, _MARKS[str(point.kind)], color=style.INK, markerfacecolor="white", zorder=3)
        if len(points) <= 6:
            axes.annotate(
                f"{point.value:.5g}", (point.value, height), (-6, 7), textcoords="offset points", ha="right", fontsize=9
            )


def draw_chart(figure: Figure, chart: StabilityChart) -> None:
    """What is unstable is coloured by how its multiplier leaves the unit circle, darker where it grows faster."""
    axes, ((across, x), (up, y)), largest = figure.add_subplot(), chart.axes.items(), chart.multipliers
    real, lost = largest.imag == 0, np.isnan(largest)
    kinds = {
        "unstable at the same period": real & (largest.real > 0),
        "unstable at twice the period": real & (largest.real < 0),
        "unstable at another period": ~real,
    }
    depth = (0.45 + 0.55 * np.tanh(np.log(np.fmax(abs(largest), 1)) / 3))[..., None]
    pixels, entries = np.ones((*largest.shape, 4)), [(Patch(facecolor="white", edgecolor=style.INK), "stable")]
    for (label, where), tint in zip(kinds.items(), style.colours(3), strict=True):
        if (where := where & ~chart.stable & ~lost).any():
            pixels[where] = (1 - depth * (1 - tint))[where]
            entries.append((Patch(facecolor=tint), label))
    pixels[lost] = 0.55, 0.55, 0.55, 1
    entries += [(Patch(facecolor="0.55"), "no such motion")] * bool(lost.any())
    axes.pcolorfast(edges(x), edges(y), (255 * pixels).astype(np.uint8))
    axes.set(xlabel=style.caption(chart.system, across), ylabel=style.caption(chart.system, up))
    style.legend(axes, *zip(*entries, strict=True))
