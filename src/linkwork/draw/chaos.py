"""Pictures of maps and spectra, and long exposures."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap, LogNorm, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from linkwork.analysis.lyapunov import Spectrum
from linkwork.analysis.maps import Map, edges
from linkwork.arrays import Floats, Pixels
from linkwork.draw import style
from linkwork.draw.run_groups import RunGroups
from linkwork.draw.scene.choice import scene_of, shows_space
from linkwork.draw.scene.space.model import Model
from linkwork.draw.scene.space.viewpoint import Viewpoint
from linkwork.errors import InputError, require_known

PALETTES = ("continuous", "bands")
_BANDS = {1: "black", 10: "red", 100: "green", 1000: "blue", 10_000: "purple"}
_EMBERS = ListedColormap(colormaps["inferno"](np.linspace(0, 0.9, 256)))  # Short of white, which is "never".
_BROKEN, _DOUBTFUL, _CURVE = "#888888", "#00E5FF", "#00A0A0"
# A larger map is drawn from every second or third pixel. The exposure has this many points, and bins across.
_MOST_PIXELS, _EXPOSURE_POINTS, _EXPOSURE_BINS = 2048, 3_000_000, 900


def draw_map(figure: Figure, result: Map, palette: str) -> None:
    require_known("palette", [palette], PALETTES, key="palette")
    axes, system = figure.add_subplot(), result._plan.base.system
    rows, columns = (slice(None, None, math.ceil(size / _MOST_PIXELS)) for size in result.values.shape)
    (across, x), (up, y) = result.axes.items()
    values = result.values[rows, columns]
    frame = (edges(x[columns]), edges(y[rows]))
    colours, norm = _bands() if palette == "bands" else _continuous(values, timed=bool(result._plan.measure.events))
    least = norm.vmin or 0.0
    pixels = colours(norm(np.where(np.isfinite(values), values, least).clip(least, None)), bytes=True)
    entries: list[tuple[Artist, str]] = []
    marks = [
        (np.isinf(values), "white", "no flip" if result.measure == "flip_time" else "never"),
        (np.isnan(values), _BROKEN, "broke down"),
    ]
    if result.doubtful is not None:
        marks.append((result.doubtful[rows, columns], _DOUBTFUL, "changes with the tolerance"))
    for where, colour, label in marks:
        pixels[where] = np.multiply(to_rgba(colour), 255)
        entries += [(Patch(facecolor=colour, edgecolor=style.INK, linewidth=0.5), label)] * bool(where.any())
    axes.pcolorfast(*frame, pixels)
    axes.set(xlabel=style.caption(system, across), ylabel=style.caption(system, up), box_aspect=1)
    entries += _draw_barrier(axes, result)
    bar = figure.colorbar(ScalarMappable(norm, colours), ax=axes, fraction=0.045, pad=0.02, format="{x:,g}")
    bar.set_label(_caption(result))
    if entries:
        style.legend(axes, *zip(*entries, strict=True))


def flip_pixels(times: Floats, horizon: float) -> Pixels:
    """RGBA bytes, on a scale that does not depend on the times, so that the pieces of a map match."""
    pixels = _EMBERS(np.log(np.nan_to_num(times).clip(1, horizon)) / np.log(horizon), bytes=True)
    pixels[np.isinf(times)] = 255
    pixels[np.isnan(times)] = np.multiply(to_rgba(_BROKEN), 255)
    return pixels


def _bands() -> tuple[Colormap, Normalize]:
    """The classic picture. Anything later than the last band is as white as no flip."""
    return ListedColormap(list(_BANDS.values())).with_extremes(over="white"), BoundaryNorm([0, *_BANDS], len(_BANDS))


def _continuous(values: Floats, *, timed: bool) -> tuple[Colormap, Normalize]:
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, [0.5, 100 if timed else 99.5]) if known.size else (1.0, 10.0)
    if timed and low > 0 and high > 5 * low:
        return _EMBERS, LogNorm(low, high)
    return _EMBERS if timed else colormaps["viridis"], Normalize(low, high if high > low else low + max(abs(low), 1))


def _draw_barrier(axes: Axes, result: Map) -> list[tuple[Artist, str]]:
    margins = result._margins()
    if margins is None or not np.nanmin(margins[2]) < 0 < np.nanmax(margins[2]):
        return []
    x, y, spare = margins
    axes.contour(x, y, spare, [0], colors=_CURVE, linewidths=1.4)
    # For a plain chain the curve has a short equation. It is fitted, and shown only if it is exact.
    terms = np.column_stack([np.cos(each).ravel() for each in np.meshgrid(x, y)] + [np.ones(spare.size)])
    (a, b, c), *_ = np.linalg.lstsq(terms, np.nan_to_num(spare.ravel()))
    exact = abs(b) > 1e-9 * abs(a) and np.allclose(terms @ (a, b, c), spare.ravel(), atol=1e-9 * np.ptp(spare))
    across, up = result.axes
    equation = f"{a / b:.3g} cos {across} + cos {up} = {-c / b:.3g}" if exact else "just the energy to flip"
    return [(Line2D([], [], color=_CURVE), equation)]


def draw_sweep(figure: Figure, result: Map) -> None:
    """A map of one axis."""
    axes, [(name, x)], values = figure.add_subplot(), result.axes.items(), result.values
    axes.plot(x, np.where(np.isfinite(values), values, np.nan), ".-", color=style.PALETTE[0], linewidth=1, markersize=3)
    if result.measure == "lyapunov":
        axes.axhline(0, color=style.INK, linewidth=0.8)
    marks = [(np.isinf(values), style.PALETTE[1], "never"), (np.isnan(values), _BROKEN, "broke down")]
    marks += [] if result.doubtful is None else [(result.doubtful, _DOUBTFUL, "changes with the tolerance")]
    along_top = {"transform": axes.get_xaxis_transform(), "marker": "|", "ls": ""}
    entries = [
        (axes.plot(x[where], np.full(where.sum(), 0.98), color=colour, **along_top)[0], label)  # type: ignore[arg-type]
        for where, colour, label in marks
        if where.any()
    ]
    axes.set(xlabel=style.caption(result._plan.base.system, name), ylabel=_caption(result), xmargin=0)
    style.tidy(axes)
    if entries:
        style.legend(axes, *zip(*entries, strict=True))


def _caption(result: Map) -> str:
    return style.with_unit(result.measure.replace("_", " "), result.unit.replace("sqrt", "√"))


def draw_spectrum(figure: Figure, spectrum: Spectrum) -> None:
    axes = figure.add_subplot()
    lines = [
        axes.plot(spectrum.t, curve, color=tint)[0]
        for curve, tint in zip(spectrum.history.T, style.colours(len(spectrum.exponents)), strict=True)
    ]
    axes.set(xlabel="t (s)", ylabel="Lyapunov exponents so far (1/s)")
    axes.margins(x=0)
    style.tidy(axes)
    style.legend(axes, lines[:8], [f"{value:.4g}" for value in spectrum.exponents[:8]])


def draw_exposure(figure: Figure, runs: RunGroups, phase: Sequence[str] | None, viewpoint: Viewpoint) -> None:
    """As a camera would see a light on the tip: brighter where it lingers."""
    axes, points, spatial = figure.add_subplot(), [], shows_space(runs.systems, phase)
    for group in runs.groups:
        if not (traces := [shape for shape in scene_of(group.system, phase) if shape.kind == "trace"]):
            raise InputError.of("exposure", "needs a trace, and this scene has none. Add a Point, or give phase.")
        names = [str(name) for trace in traces for name in trace.start]
        times = np.linspace(group.start, group.end, _EXPOSURE_POINTS // (runs.size * len(traces)))
        if spatial:
            model = Model(traces)
            traced = model.traced(np.concatenate(group.read(model.names, times)))
            points.append(viewpoint.projected(traced.reshape(-1, 3)))
        else:
            points.append(group.read(names, times).reshape(-1, 2))
    path = np.concatenate(points)
    path = path[np.isfinite(path).all(axis=1)]
    if not len(path):
        raise InputError("there is nothing to expose: no point of the trace is finite.")
    to_scale = bool(runs.system.scene) and not phase
    middle = (path.max(axis=0) + path.min(axis=0)) / 2
    sizes = np.ptp(path, axis=0)
    sizes = np.where(sizes > 0, sizes, 1.0) if not to_scale else np.full(2, sizes.max() or 1.0)
    frame = np.column_stack([middle - 0.53 * sizes, middle + 0.53 * sizes])
    light, x, y = np.histogram2d(path[:, 0], path[:, 1], bins=_EXPOSURE_BINS, range=frame)
    film = 1 - np.exp(-light.T / np.percentile(light[light > 0], 85))  # Film saturates.
    axes.imshow(film, cmap="inferno", origin="lower", extent=(x[0], x[-1], y[0], y[-1]), aspect="auto", vmin=0, vmax=1)
    lengths = ("across (m)", "up (m)") if spatial else ("x (m)", "y (m)")
    labels = lengths if to_scale else [style.caption(runs.system, name) for name in names]
    axes.set(xlabel=labels[0], ylabel=labels[1], box_aspect=1)
