"""Inverse dynamics: the motion, and the efforts, power and work behind it."""

import os

from matplotlib.figure import Figure

from linkwork.draw import style
from linkwork.draw.figures import new_figure
from linkwork.learn.inverse.result import InverseDynamics, runs_of


def draw_inverse(path: str | os.PathLike[str] | None, found: InverseDynamics) -> Figure:
    drives = found._drives
    groups = {
        "position": found._coordinates,
        "effort": [*(drive.effort for drive in drives), *found._outer_forces],
        "power": [drive.power for drive in drives],
        "work": [drive.work for drive in drives],
    }
    titles = {"rad": "angle", "N*m": "torque", "N": "force"}
    panels = [
        (style.with_unit(titles.get(unit, title), unit), [name for name in names if found.units[name] == unit])
        for title, names in groups.items()
        for unit in dict.fromkeys(found.units[name] for name in names)
    ]
    figure = new_figure(path, 9, 1 + 1.9 * len(panels))
    column = figure.subplots(len(panels), sharex=True)
    for axes, (title, names) in zip(column, panels, strict=True):
        pairs = zip(names, style.colours(len(names)), strict=True)
        lines = [axes.plot(found.t, found[name], color=tint, linewidth=1.2)[0] for name, tint in pairs]
        for first, last in runs_of(~found.reliable):
            ends = found.t[max(first - 1, 0)], found.t[min(last + 1, len(found.t) - 1)]
            axes.axvspan(*ends, color=style.FAINT, linewidth=0, zorder=0)
        axes.set_ylabel(title)
        axes.margins(x=0)
        style.tidy(axes)
        if len(names) <= len(style.PALETTE):
            style.legend(axes, lines, names)
    column[-1].set_xlabel("t (s)")
    figure.supxlabel(f"Filter: {found.filter}.\nShaded times are not reliable.", fontsize=9)
    return figure
