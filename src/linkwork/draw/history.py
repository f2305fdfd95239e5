"""How a search went."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from linkwork.draw import style
from linkwork.draw.figures import finish, new_figure


def plot_history(
    path: Path, across: str, counts: ArrayLike, curves: Mapping[str, tuple[ArrayLike, float | None]]
) -> None:
    """Each curve has its goal, or None."""
    figure = new_figure(path, 7.5, 1.5 + 1.8 * len(curves))
    column = figure.subplots(len(curves), sharex=True, squeeze=False)[:, 0]
    marker = "o" if np.size(counts) < 60 else ""
    for axes, (label, (values, goal)) in zip(column, curves.items(), strict=True):
        axes.step(counts, values, where="post", color=style.PALETTE[0], marker=marker, markersize=4)
        if goal is not None:
            style.legend(axes, [axes.axhline(goal, color=style.INK, linestyle=":")], ["goal"])
        axes.set_ylabel(label)
        style.tidy(axes)
    column[-1].set_xlabel(across)
    finish(figure, path, None)
