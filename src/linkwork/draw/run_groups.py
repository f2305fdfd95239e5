"""The runs that a picture shows, read at the times that it needs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw.playback import MOST_RUNS
from linkwork.draw.recording import Recording
from linkwork.draw.style import PALETTE, colours
from linkwork.errors import InputError, as_list
from linkwork.model.system import System
from linkwork.solve.results import Run, Runs

Drawable: TypeAlias = Run | Runs | Recording | Iterable[Run | Recording]


class Group:
    """A run, or all the members of an ensemble, with a colour for each."""

    def __init__(self, result: Run | Runs, tints: Floats) -> None:
        self.result, self.colours = result, tints
        self.system: System = result.system
        self.start, self._way = result.settings.t0, result.settings.direction
        self._ends = np.atleast_1d(result.t_end)
        self.end = float(self._ends[(self._ends * self._way).argmax()])
        self.steps = int(np.max(result.steps))

    def read(self, names: Sequence[str], times: Floats) -> Floats:
        """The values as (members, times, names). They are NaN outside a member's own run."""
        values = np.full((len(self.colours), len(times), len(names)), np.nan)
        order = np.argsort(times * self._way)
        clocks = times[order] * self._way
        inside = order[(clocks >= self.start * self._way) & (clocks <= self.end * self._way)]
        if inside.size:
            table = self.result.at(times[inside])[list(names)]
            found = min(len(inside), table.shape[-2])
            values[:, inside[:found]] = table[..., :found, :]
        return values

    def detailed_times(self, most: int) -> Floats:
        """Times that show the run smoothly: some in each of its steps, which crowd where it changes fast."""
        steps = self.steps
        if isinstance(self.result, Runs):
            return np.linspace(self.start, self.end, int(np.clip(steps * 6, 400, most)))
        return self.result._detailed_times(max(8, 600 // (steps + 1)), most, sharp=True)


class Replay:
    """A recording, in the place of a Group."""

    def __init__(self, result: Recording, tints: Floats) -> None:
        self.result, self.colours, self.system = result, tints, result.system
        self.start = float(result["t"][0])
        self.end = float(result["t"][-1])
        self.steps = len(result["t"])

    def read(self, names: Sequence[str], times: Floats) -> Floats:
        columns = [np.interp(times, self.result["t"], self.result[name], right=np.nan) for name in names]
        return np.stack(columns, axis=-1)[None]

    def detailed_times(self, most: int) -> Floats:
        return self.result["t"][:: 1 + self.steps // most]


class RunGroups:
    """All the runs of a picture, with their colours and labels."""

    def __init__(self, runs: Drawable, labels: Sequence[str] | None) -> None:
        given = as_list(runs)
        if not given or not all(isinstance(each, Run | Runs | Recording) for each in given):
            raise InputError(f"give a result of simulate or ensemble, or a list of them, not {runs!r:.200}.")
        sizes = [len(each) if isinstance(each, Runs) else 1 for each in given]
        self.size = sum(sizes)
        if self.size > MOST_RUNS:
            raise InputError(f"a picture takes up to {MOST_RUNS:,} runs, but this has {self.size:,}.")
        if labels is not None and (isinstance(labels, str) or len(labels) != self.size):
            raise InputError(f"labels must be a list of {self.size}, one for each run, but is {labels!r:.200}.")
        self.colours = colours(self.size)
        self.labels = list(labels) if labels is not None and self.size <= 2 * len(PALETTE) else []
        tints = np.split(self.colours, np.cumsum(sizes)[:-1])
        self.groups = [
            Replay(each, tint) if isinstance(each, Recording) else Group(each, tint)
            for each, tint in zip(given, tints, strict=True)
        ]
        self.system = self.groups[0].system

    @property
    def systems(self) -> list[System]:
        return [group.system for group in self.groups]

    def only(self, number: int) -> RunGroups:
        """One group, in the colours that it has here."""
        alone = RunGroups(self.groups[number].result, None)
        group = self.groups[number]
        alone.groups, alone.colours = [group], group.colours
        return alone

    @property
    def span(self) -> tuple[float, float]:
        """The first and last time, in the order in which the first run passes them."""
        times = [time for group in self.groups for time in (group.start, group.end)]
        first = self.groups[0]
        return (min(times), max(times)) if first.end >= first.start else (max(times), min(times))
