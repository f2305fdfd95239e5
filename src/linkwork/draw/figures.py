"""Making and saving a figure."""

import io
import os
import sys
from pathlib import Path

from matplotlib import get_backend
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from linkwork.draw import style
from linkwork.draw.fonts import add_fallback
from linkwork.errors import unknown
from linkwork.store import atomic

_INLINE = ("inline", "module://matplotlib_inline.backend_inline")


class _Figure(Figure):
    """A notebook shows it once."""

    def _repr_mimebundle_(self, **_: object) -> None:
        """A notebook shows a cell's value, and then pyplot's open figures. So one that is the value is closed."""
        shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
        # A kernel's hook has a message under way only while it shows a cell's value, and not for `display`.
        if shell and getattr(shell.displayhook, "msg", None) and self.canvas.manager and get_backend() in _INLINE:
            from matplotlib import pyplot

            pyplot.close(self)

    def _repr_png_(self) -> bytes:
        """For a notebook in which pyplot has not yet been used."""
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def new_figure(path: str | os.PathLike[str] | None, width: float, height: float) -> Figure:
    if path is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=(width, height), layout="constrained", FigureClass=_Figure)
    kinds = [f".{kind}" for kind in FigureCanvasBase.get_supported_filetypes()]
    if Path(path).suffix.lower() not in kinds:
        raise unknown("picture format", Path(path).suffix, kinds)
    return _Figure(figsize=(width, height), layout="constrained")


def finish(figure: Figure, path: str | os.PathLike[str] | None, title: str | None, dpi: float = 130) -> Figure:
    if title:
        figure.suptitle(style.plain(title), fontsize=14, wrap=True)
    add_fallback(figure)
    if path is not None:
        with atomic(path) as partial:
            figure.savefig(partial, dpi=dpi)
    return figure
