"""Making and saving a figure."""

import os
from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from linkwork.draw import style
from linkwork.draw.fonts import add_fallback
from linkwork.errors import unknown
from linkwork.store import atomic


def new_figure(path: str | os.PathLike[str] | None, width: float, height: float) -> Figure:
    if path is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=(width, height), layout="constrained")
    kinds = [f".{kind}" for kind in FigureCanvasBase.get_supported_filetypes()]
    if Path(path).suffix.lower() not in kinds:
        raise unknown("picture format", Path(path).suffix, kinds)
    return Figure(figsize=(width, height), layout="constrained")


def finish(figure: Figure, path: str | os.PathLike[str] | None, title: str | None, dpi: float = 130) -> Figure:
    if title:
        figure.suptitle(style.plain(title), fontsize=14, wrap=True)
    add_fallback(figure)
    if path is not None:
        with atomic(path) as partial:
            figure.savefig(partial, dpi=dpi)
    return figure
