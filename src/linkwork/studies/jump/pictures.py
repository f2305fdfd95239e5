"""Pictures of jumps."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from linkwork.arrays import Floats
from linkwork.draw import style
from linkwork.draw.figures import finish, new_figure
from linkwork.draw.recording import Recording
from linkwork.studies.jump.kimura import JOINTS, SEGMENTS

_TORQUE = "torque (N·m)"


def _sticks(recording: Recording, time: float, shift: float) -> Floats:
    """As (segments, ends, axes)."""
    shapes = (shape for shape in recording.system.scene if shape.kind in ("rod", "string", "oval") and shape.end)
    names = [[shape.start, shape.end or ()] for shape in shapes]
    at = np.vectorize(lambda name: np.interp(time, recording["t"], recording[name]))
    return at(np.array(names)) + np.array([shift, 0])


def _sequence(axes: Axes, recording: Recording, times: Floats, colour: ColorType, width: float = 2.0) -> None:
    for number, time in enumerate(times):
        sticks = list(_sticks(recording, time, 0.8 * number))
        axes.add_collection(LineCollection(sticks, colors=[colour], linewidths=width, capstyle="round"))
    centre = [np.interp(times, recording["t"], recording[f"com_{axis}"]) for axis in "xy"]
    axes.plot(centre[0] + 0.8 * np.arange(len(times)), centre[1], "o", color=colour, markersize=2 * width, mfc="white")
    axes.axhline(0, color="#999999", linewidth=1)
    axes.set(aspect="equal", ylabel="y (m)")
    axes.autoscale()
    style.tidy(axes)


def plot_jump(path: Path, recording: Recording, title: str, measured: tuple[Floats, Floats] | None = None) -> None:
    """`measured` is the times and forces of a real jump, to lie under the ground's force."""
    figure, t = new_figure(path, 12, 9), recording["t"]
    panels = figure.subplot_mosaic([["sticks"] * 2, ["phi", "tau"], ["force", "path"]], height_ratios=[1.2, 1, 1])
    times = np.linspace(0, min(t[-1], 2.0), 8 if t[-1] < 0.5 else 13)
    _sequence(panels["sticks"], recording, times, style.PALETTE[0])
    panels["sticks"].set_xticks(0.8 * np.arange(len(times)), [f"{time:.2f} s" for time in times])
    for stem, names, label, factor in (
        ("phi", SEGMENTS, "angle from +x (°)", 180 / np.pi),
        ("tau", JOINTS, _TORQUE, 1),
    ):
        lines = [
            panels[stem].plot(t, recording[f"{stem}{n + 1}"] * factor, color=style.PALETTE[n])[0] for n in range(3)
        ]
        panels[stem].set(xlabel="t (s)", ylabel=label)
        style.legend(panels[stem], lines, names)
    lines = panels["force"].plot(t, recording["ground_force"], color=style.PALETTE[0], zorder=3)
    if measured:
        lines += panels["force"].plot(*measured, color=style.INK, linewidth=1)
        style.legend(panels["force"], lines, ["model", "force plate"])
    panels["force"].set(xlabel="t (s)", ylabel="ground force (N)", xlim=(0, min(t[-1], 1.8) or 1))
    panels["path"].plot(recording["com_x"], recording["com_y"], color=style.PALETTE[1], marker="o", markevery=[0])
    panels["path"].set(xlabel="mass centre x (m)", ylabel="y (m)")
    panels["path"].set_aspect("equal", adjustable="datalim")
    for axes in panels.values():
        style.tidy(axes)
    finish(figure, path, title)


def plot_overlay(path: Path, jumps: Mapping[str, Recording], title: str) -> None:
    """The stick figures are at equal shares of each jump's own push."""
    figure, tints = new_figure(path, 12, 8), style.colours(len(jumps))
    panels = figure.subplot_mosaic([["sticks"] * 3, list(JOINTS)], height_ratios=[1.2, 1])
    shares = np.linspace(0, 1, 6)
    for recording, tint in zip(jumps.values(), tints, strict=True):
        _sequence(panels["sticks"], recording, shares * recording["t"][-1], tint, 1.1)
        for number, joint in enumerate(JOINTS, start=1):
            panels[joint].plot(recording["t"], recording[f"tau{number}"], color=tint)
    panels["sticks"].set_xticks(0.8 * np.arange(len(shares)), [f"{share:.0%}" for share in shares])
    for joint in JOINTS:
        panels[joint].set(xlabel="t (s)", ylabel=f"{joint} {_TORQUE}")
        style.tidy(panels[joint])
    figure.legend(
        [Line2D([], [], color=tint) for tint in tints], list(jumps), loc="outside lower center", ncols=5, frameon=False
    )
    finish(figure, path, title)
