"""Pictures of sections, bifurcation diagrams, frequency responses and basins of attraction."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from linkwork.analysis.attractors.basins import UNSETTLED, Basins
from linkwork.analysis.attractors.bifurcation import Diagram
from linkwork.analysis.attractors.response import Response
from linkwork.analysis.attractors.section import Section
from linkwork.analysis.forcing import active_states
from linkwork.analysis.maps import edges
from linkwork.draw import style
from linkwork.draw.scene.choice import scene_of
from linkwork.model.system import System

_WAYS = ("swept up", "swept down")
_MOST_LISTED = 12


def moving_states(system: System) -> list[str]:
    return [system.states[place] for place in active_states(system.equations)]


def plane_of(system: System, phase: Sequence[str] | None, without: str | None = None) -> tuple[str, str]:
    """By default a coordinate against its rate, or else the first two states."""
    motion_of, states = system.structure.motion_of, [name for name in moving_states(system) if name != without]
    usual = next(((name, motion_of[name]) for name in states if name in motion_of), None)
    if without in motion_of and not usual:
        usual = str(without), motion_of[str(without)]
    across, up = map(
        str, scene_of(system, phase or usual or (["t"] * (len(states) < 2) + states + [*system.states])[:2])[0].start
    )
    return across, up


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, colour: object) -> None:
    size = float(np.clip(40_000 / (len(x) + 1), 0.35, 9))
    axes.scatter(x, y, s=size, c=colour, linewidths=0, rasterized=True)  # type: ignore[arg-type]


def draw_section(figure: Figure, section: Section, phase: Sequence[str] | None) -> None:
    system, axes = section.system, figure.add_subplot()
    (across, up), orbits = plane_of(system, phase, section.at), section.orbit.max(initial=0) + 1
    tints = colormaps["turbo"](np.random.default_rng(0).uniform(0.02, 0.98, orbits)) * (0.85, 0.85, 0.85, 1)
    _dots(axes, section[across], section[up], (tints if orbits > 8 else style.colours(orbits))[section.orbit])
    axes.set(xlabel=style.caption(system, across), ylabel=style.caption(system, up))
    if len(section.t):  # A periodic motion is one dot, and not a cloud of rounding errors.
        size = abs(section.x).max() or 1.0
        for values, limit in ((section[across], axes.set_xlim), (section[up], axes.set_ylim)):
            if np.ptp(values) < 1e-5 * size:
                limit(values[0] - size / 2, values[0] + size / 2)
    axes.set_title(style.plain(section.caption), loc="left", fontsize=10)
    style.tidy(axes)


def draw_diagram(figure: Figure, diagram: Diagram, names: Sequence[str]) -> None:
    """By default of a state that is no angle, since those are wrapped; and that is not pinned by the surface."""
    system, both = diagram.system, len(set(diagram.rising.tolist())) > 1
    states = sorted(moving_states(system), key=lambda name: name in system.structure.angles)
    names = names or [next((name for name in states if len(diagram.t) and np.ptp(diagram[name]) > 1e-6), states[0])]
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    colours = style.colours(2)[1 - diagram.rising[diagram.run]] if both else style.INK
    for axes, name in zip(panels, names, strict=True):
        _dots(axes, diagram.values[diagram.run], diagram[name], colours)
        axes.set(ylabel=style.caption(system, name), xmargin=0)
        style.tidy(axes)
    panels[0].set_title(style.plain(diagram.caption), loc="left", fontsize=10)
    panels[-1].set_xlabel(style.caption(system, diagram.name))
    if both:
        style.legend(panels[0], [Line2D([], [], color=each, marker="o", ls="") for each in style.PALETTE[:2]], _WAYS)


def draw_response(figure: Figure, response: Response, names: Sequence[str]) -> None:
    system, names = response.system, names or moving_states(response.system)[:1]
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(panels, names, strict=True):
        handles, amplitudes = [], response.amplitude(name)
        for row, colour, marker, size in zip(amplitudes, style.PALETTE, "><", (5.5, 3.5), strict=False):
            handles += axes.plot(response.values, row, color=colour, marker=marker, markersize=size, linewidth=0.8)
        if (unsettled := ~response.settled).any():
            places = np.broadcast_to(response.values, unsettled.shape)[unsettled], amplitudes[unsettled]
            handles += axes.plot(*places, "o", color=style.INK, markerfacecolor="none", markersize=9)
        axes.set(ylabel=f"amplitude of {style.caption(system, name)}", ylim=(0, None))
        style.tidy(axes)
    style.legend(panels[0], handles, [*_WAYS, "not settled"][: len(handles)])
    panels[-1].set_xlabel(style.caption(system, response.name))


def draw_basins(figure: Figure, basins: Basins) -> None:
    system, axes, ((across, x), (up, y)) = basins.system, figure.add_subplot(), basins.axes.items()
    count = len(basins.attractors)
    tints = np.vstack([0.35 + 0.65 * style.colours(count), to_rgba(style.INK)])
    axes.pcolorfast(edges(x), edges(y), (255 * tints[basins.labels]).astype(np.uint8))
    frame, entries = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}, list[tuple[Patch, str]]()
    for attractor, tint, own in zip(basins.attractors, tints, style.colours(count), strict=False):
        points, label = attractor.x[:, [system.states.index(across), system.states.index(up)]], attractor.kind
        if len(points) > 32:
            axes.scatter(points[:, 0], points[:, 1], s=1.2, color=style.INK, linewidths=0)
        else:
            axes.scatter(points[:, 0], points[:, 1], s=70, color=own, edgecolors="white", linewidths=1.8)
            label += " at ({:.3g}, {:.3g})".format(*points[0].round(6) + 0) if len(points) == 1 else ""
        entries.append((Patch(facecolor=tint), f"{label}: {attractor.share:.1%}"))
    entries = entries[:_MOST_LISTED] + [(Patch(color=style.INK), "not settled")] * bool(
        (basins.labels == UNSETTLED).any()
    )
    axes.set(xlabel=style.caption(system, across), ylabel=style.caption(system, up), box_aspect=1, **frame)
    labels = [style.plain(label) for _, label in entries]
    columns = 2 if max(map(len, labels)) <= 32 else 1
    figure.legend([patch for patch, _ in entries], labels, loc="outside lower center", ncols=columns, frameon=False)
