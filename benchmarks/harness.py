"""Timing, and the rows of the table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

PICTURES = Path("out", "benchmarks")


def once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best(*works: Callable[[], object], rounds: int = 5, least: float = 0.1) -> list[float]:
    """The best time of each, after a call to warm up. They take turns, so that a busy spell hits all alike."""
    calls = [max(1, min(200, int(least / max(once(work) and once(work), 1e-6)))) for work in works]
    times = [[min(once(work) for _ in range(n)) for work, n in zip(works, calls, strict=True)] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def in_fresh_process(source: str) -> list[float]:
    """The numbers that a script prints, run with an empty code cache."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"LINKWORK_CACHE": cache}
        printed = subprocess.run([sys.executable, "-c", source], env=environment, check=True, capture_output=True)
    return [float(word) for word in printed.stdout.split()]


def time_at(points, error):
    """Read off (error, time) points, from the least accurate on, on logarithmic axes. Infinite if never reached."""
    return float(np.exp(np.interp(-np.log(error), -np.log(points[:, 0]), np.log(points[:, 1]), right=np.inf)))


def seconds(value: float) -> str:
    scale, unit = next(
        (s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")) if value >= s or u == "ns"
    )
    return f"{value / scale:.3g} {unit}"


@dataclass
class Row:
    work: str
    ours: str
    peer: str
    result: float | None
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "x"

    def __str__(self) -> str:
        if self.result is None:
            return f"| {self.work} | {self.ours} | {self.peer} | | | |"
        target, met = "", True
        if self.at_least is not None:
            target, met = f"at least {self.at_least:g}{self.unit}", self.result >= self.at_least
        elif self.at_most is not None:
            target, met = f"at most {self.at_most:g}{self.unit}", self.result <= self.at_most
        result = f"{self.result:,.0f}" if self.result >= 100 else f"{self.result:.3g}"
        verdict = ("met" if met else "MISSED") if target else ""
        return f"| {self.work} | {self.ours} | {self.peer} | {result}{self.unit} | {target} | {verdict} |"


def faster(work: str, ours: float, peer: str, theirs: float, at_least: float | None) -> Row:
    return Row(work, seconds(ours), f"{peer} {seconds(theirs)}", theirs / ours, at_least=at_least)
