"""A fit: the data under the model, and the residuals."""

import os

import numpy as np
from matplotlib.figure import Figure

from linkwork.draw import style
from linkwork.draw.figures import new_figure
from linkwork.learn.fit.fit import Fit

_MOST_SIGNALS = 8


def draw_fit(path: str | os.PathLike[str] | None, fit: Fit) -> Figure:
    names = fit._curves[0].names[:_MOST_SIGNALS]
    figure = new_figure(path, 12, 1.2 + 2.3 * len(names))
    grid = figure.subplots(len(names), 2, sharex=True, squeeze=False, width_ratios=[1.5, 1])
    for number, (name, (both, alone)) in enumerate(zip(names, grid, strict=True)):
        for curves, tint in zip(fit._curves, style.PALETTE, strict=False):
            seen, misses = curves.seen[:, number], curves.misses[:, number]
            breaks = np.searchsorted(curves.t, curves.began[1:])
            both.plot(curves.t, seen, ".", color="#AAAAAA", markersize=3 if len(seen) < 3000 else 1.5)
            t, model = (np.insert(each, breaks, np.nan) for each in (curves.t, seen + misses))
            both.plot(t, model, color=tint, linewidth=0.9)
            alone.plot(curves.t, -misses, ".", color=tint, markersize=1.5)
        both.set_ylabel(style.caption(fit.system, name))
        alone.set_ylabel("data less model")
    for axes in grid.ravel():
        style.tidy(axes)
    for axes in grid[-1]:
        axes.set_xlabel("t (s)")
    lines = [line for number, line in enumerate(grid[0, 0].lines) if number != 2]
    style.legend(grid[0, 0], lines, ["data", "fitted", "predicted"][: len(lines)])
    return figure
