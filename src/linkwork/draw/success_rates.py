"""The share of trials that each controller succeeded in, with its confidence interval, against a swept value."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import PercentFormatter

from linkwork.draw import style
from linkwork.draw.figures import finish, new_figure

_MARKERS = "osD^vPX*"


def plot_shares(
    path: str | os.PathLike[str],
    name: str,
    unit: str,
    values: Sequence[float],
    shares: Mapping[str, Sequence[float]],
    intervals: Mapping[str, Sequence[Sequence[float]]],
) -> None:
    figure = new_figure(path, 7.5, 4.2)
    axes = figure.add_subplot()
    order = np.argsort(values)
    across = np.take(values, order)
    for number, (rival, tint) in enumerate(zip(shares, style.colours(len(shares)), strict=True)):
        # Each is smaller than the one before, so that equal shares do not hide each other.
        size = np.interp(number, [0, max(len(shares) - 1, 1)], [10, 4.5])
        marker = _MARKERS[number % len(_MARKERS)]
        axes.fill_between(across, *np.array(intervals[rival])[order].T, color=tint, alpha=0.15, linewidth=0)
        axes.plot(across, np.take(shares[rival], order), color=tint, marker=marker, markersize=size, linewidth=size / 4)
    axes.set(xlabel=style.with_unit(name, unit), ylabel="successes, with 95% intervals", ylim=(-0.04, 1.04))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    style.tidy(axes)
    style.legend(axes, list(axes.lines), list(shares))
    finish(figure, path, None)
