"""The classical plots of a loop gain, with its margins marked."""

import math
import os
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Circle

from linkwork.control.metrics.diagrams import Diagrams, as_rates
from linkwork.draw import style
from linkwork.draw.figures import new_figure
from linkwork.errors import require_known

_OWN, _MARK, _CLOSED = style.PALETTE[:3]
_NOTE = {"color": _MARK, "fontsize": 9, "textcoords": "offset points", "va": "center"}


def draw_diagrams(path: str | os.PathLike[str] | None, found: Diagrams, names: Sequence[str]) -> Figure:
    require_known("plot", names := names or list(_PLOTS), _PLOTS, key="show")
    if len(names) == len(_PLOTS):  # The Bode plot takes a whole column.
        [[bode, others]] = (figure := new_figure(path, 15, 8.6)).subfigures(1, 2, squeeze=False, width_ratios=[1.15, 2])
        rest = iter(others.subfigures(2, 2).flat)
        places = [bode if name == "bode" else next(rest) for name in names]
    else:
        places = (figure := new_figure(path, 6 * len(names), 5.5)).subfigures(1, len(names), squeeze=False)[0]
    for name, place in zip(names, places, strict=True):
        _PLOTS[name](place, found)
    for axes in figure.axes:
        style.tidy(axes)
    return figure


def _gain_limits(found: Diagrams) -> list[tuple[float, float]]:
    """Each factor on the gain that the loop can just take, with the frequency at which it would then swing."""
    factors = [each for each in (found.margins.gain, found.margins.lower_gain) if 0 < each < math.inf]
    return [(each, found.frequencies[abs(found.response * each + 1).argmin()]) for each in factors]


def _bode(place: SubFigure, found: Diagrams) -> None:
    (gain, phase), w, margins = place.subplots(2, sharex=True), found.frequencies, found.margins
    gain.semilogx(w, found.magnitude, color=_OWN)
    phase.semilogx(w, found.phase, color=_OWN)
    gain.axhline(0, color=style.INK, linewidth=0.8)
    phase.axhline(-180, color=style.INK, linewidth=0.8)
    for factor, at in _gain_limits(found):
        gain.plot([at, at], [0, level := -20 * math.log10(factor)], color=_MARK, linewidth=2)
        side, way = ("right", 1) if factor > 1 and at > w[-1] / 3 else ("left", 1) if factor > 1 else ("right", -1)
        gain.annotate(f"gain margin {-level:.3g} dB", (at, 0), (0, 9 * way), ha=side, **_NOTE)
    if math.isfinite(at := margins.crossover):
        phase.plot([at, at], [-180, level := np.interp(at, w, found.phase)], color=_MARK, linewidth=2)
        label = f"phase margin {math.degrees(margins.phase):.1f}°\nat {at:.3g} rad/s"
        phase.annotate(label, (at, -180), (0, -16), ha="center", **_NOTE)
    gain.set(ylabel="gain (dB)", xmargin=0)
    phase.set(
        xlabel="frequency (rad/s)",
        ylabel="phase (°)",
        ylim=(max(min(found.phase.min(), -200), -450) - 15, max(found.phase.max(), -170) + 10),
    )
    gain.set_title(f"Bode plot: the closed loop is {'stable' if margins.stable else 'unstable'}", loc="left")


def _nyquist(place: SubFigure, found: Diagrams) -> None:
    axes, margins = place.add_subplot(), found.margins
    curve = np.insert(found.response, np.flatnonzero(np.diff(found.phase) < -170) + 1, np.nan)  # At undamped poles.
    axes.plot(curve.real, curve.imag, color=_OWN)
    axes.plot(curve.real, -curve.imag, color=_OWN, linestyle="--", linewidth=0.8)
    axes.add_patch(Circle((0, 0), 1, fill=False, edgecolor="0.6", linewidth=0.8))
    axes.plot(-1, 0, "+", color=style.INK, markersize=12)
    crossings = [-1 / factor for factor, _ in _gain_limits(found)]
    axes.plot(crossings, [0] * len(crossings), "o", color=_MARK, markersize=5)
    if math.isfinite(margins.crossover):
        here, ahead = found.loop.response(margins.crossover * np.array([1, 1.02]))[:, 0, 0]
        axes.plot([0, here.real], [0, here.imag], color=_MARK, linewidth=1)
        axes.annotate(
            "",
            (ahead.real, ahead.imag),
            (here.real, here.imag),
            arrowprops={"arrowstyle": "-|>", "color": _OWN, "mutation_scale": 18},
        )
    left, right = max(min([-2, *crossings]) - 0.5, -8), float(np.clip(curve.real.max() + 0.3, 1.3, 4))
    axes.set(
        xlim=(left, right),
        ylim=((left - right) / 2.5, (right - left) / 2.5),
        aspect="equal",
        xlabel="real",
        ylabel="imaginary",
    )
    axes.set_title("Nyquist plot", loc="left")


def _plane(place: SubFigure, found: Diagrams, title: str) -> Axes:
    """With the open loop's poles and zeros and the closed loop's poles, as far out as matters near the crossover."""
    axes, loop = place.add_subplot(), found.loop
    poles, zeros, closed = (as_rates(loop, each) for each in (loop.poles, loop.zeros, loop.closed().poles))
    marks = {"pole": (poles, "x", style.INK), "zero": (zeros, "o", style.INK), "closed loop": (closed, "s", _CLOSED)}
    handles = [
        axes.plot(
            x.real,
            x.imag,
            mark,
            color=colour,
            markerfacecolor=colour if mark == "s" else "none",
            markersize=6,
            zorder=3,
        )[0]
        for x, mark, colour in marks.values()
    ]
    points = np.concatenate([poles, zeros, closed])
    speed = found.margins.crossover if math.isfinite(found.margins.crossover) else abs(closed).min(initial=math.inf)
    near = points[(abs(points) <= 8 * speed) | ((points.real > 0) & (points.imag == 0))]
    reach = 1.25 * max(abs(near).max(initial=0), speed if math.isfinite(speed) else 0) or 1.0
    axes.axvline(0, color=style.INK, linewidth=0.8)
    axes.set(
        xlim=(-reach, max(0.25 * reach, 1.25 * near.real.max(initial=0))),
        ylim=(-0.8 * reach, 0.8 * reach),
        ylabel="imaginary (rad/s)",
    )
    beyond = f"; {len(points) - len(near)} lie farther out" * (len(near) < len(points))
    axes.set_xlabel(("real (1/s), of ln(z) / period" if loop.period else "real (1/s)") + beyond)
    axes.legend(handles, marks, loc="upper left", fontsize=8, framealpha=0.8)
    axes.set_title(title, loc="left")
    return axes


def _root_locus(place: SubFigure, found: Diagrams) -> None:
    axes, paths = _plane(place, found, "Root locus"), as_rates(found.loop, found.locus)
    if found.loop.period:  # On the negative real axis of z, the imaginary part jumps.
        paths = np.where(abs(paths.imag) * found.loop.period < 3.1, paths, np.nan)
    through_infinity = np.flatnonzero(np.diff(np.sign(1 + found.factors * found.loop.D.item())))
    paths = np.insert(paths, through_infinity + 1, np.nan, axis=0)
    axes.plot(paths.real, paths.imag, color=_OWN, linewidth=1, scalex=False, scaley=False)


def _poles(place: SubFigure, found: Diagrams) -> None:
    if not found.loop.period:
        _plane(place, found, "Poles and zeros")
        return
    axes, loop = place.add_subplot(), found.loop
    axes.add_patch(Circle((0, 0), 1, fill=False, edgecolor=style.INK, linewidth=0.8))
    for x, mark, colour in (
        (loop.poles, "x", style.INK),
        (loop.zeros, "o", style.INK),
        (loop.closed().poles, "s", _CLOSED),
    ):
        axes.plot(x.real, x.imag, mark, color=colour, markerfacecolor=colour if mark == "s" else "none", markersize=5)
    axes.set(xlim=(-1.5, 1.5), ylim=(-1.2, 1.2), aspect="equal", xlabel="real", ylabel="imaginary")
    axes.set_title("Poles and zeros, in z", loc="left")


def _step(place: SubFigure, found: Diagrams) -> None:
    axes, (t, y, caption) = place.add_subplot(), found.step
    axes.plot(t, y, ".-" if found.loop.period and len(t) < 80 else "-", color=_OWN)
    axes.axhline(0, color=style.INK, linewidth=0.8)
    axes.set(xlabel="t (s)", ylabel=style.plain(caption), xmargin=0)
    axes.set_title("Step response", loc="left")


_PLOTS: dict[str, Callable[[SubFigure, Diagrams], None]] = {
    "bode": _bode,
    "nyquist": _nyquist,
    "root_locus": _root_locus,
    "poles": _poles,
    "step": _step,
}
