"""The look that all pictures share."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from linkwork.arrays import Floats
from linkwork.model.system import System

# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#555555")
# For up to four more things.
_MORE = ("#A6761D", "#66A61E", "#E7298A", "#1B2A6B")
INK, FAINT = "#222222", "#E4E4E4"


def colours(count: int) -> Floats:
    """RGBA rows: distinct colours for a few things, a gradient for many."""
    if count <= len(PALETTE + _MORE):
        return to_rgba_array((PALETTE + _MORE)[:count])
    return colormaps["viridis"](np.linspace(0, 0.9, count))


def plain(text: object) -> str:
    """Keep Matplotlib from reading a user's text as mathematics."""
    return str(text).replace("$", r"\$")


def with_unit(title: str, unit: str | None) -> str:
    return plain(f"{title} ({unit.replace('*', '·').replace('^2', '²')})" if unit else title)


def caption(system: System, name: str) -> str:
    return with_unit(name, "s" if name == "t" else system.units.get(name))


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color=FAINT, linewidth=0.6)
    axes.set_axisbelow(True)


def legend(axes: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """A legend above the axes, where it hides nothing."""
    # The leading space keeps Matplotlib from dropping a label that starts with an underscore.
    texts = [" " + plain(label) for label in labels]
    if len(texts) > len(PALETTE):  # It would not fit there.
        axes.figure.legend(handles, texts, loc="outside lower center", ncols=6, frameon=False)
        return
    axes.legend(
        handles,
        texts,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=len(texts) if len(texts) <= 4 else (len(texts) + 1) // 2,
        frameon=False,
        borderpad=0,
        borderaxespad=0.3,
        handletextpad=0.3,
        columnspacing=1.2,
    )
