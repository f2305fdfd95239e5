"""The scores of a comparison, with their uncertainty, and the verdict in words."""

import math
from collections.abc import Collection, Mapping
from statistics import NormalDist
from typing import TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from linkwork.errors import plural

Flags: TypeAlias = NDArray[np.bool]

CONFIDENCE = 0.95


class Scores(TypedDict):
    rms: float | None
    peak: float | None
    effort: float | None
    saturated: float | None


class Row(Scores):
    """A controller's results."""

    name: str
    held: float
    held_interval: list[float]
    survival: float
    while_running: Scores
    operations: int
    solves: dict[str, float] | None
    ends: dict[str, int]
    broken: int


def wilson(share: float, trials: int) -> list[float]:
    """Wilson's score interval. Unlike share +- 2 sigma, it keeps a width at 0 and 100%."""
    k = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / trials
    middle, half = share + k / 2, math.sqrt(k * share * (1 - share) + k**2 / 4)
    return [(middle - half) / (1 + k) if share > 0 else 0.0, (middle + half) / (1 + k) if share < 1 else 1.0]


def common_trials(successes: Mapping[str, Flags]) -> tuple[list[str], Flags]:
    """The controllers to score, and the trials that all of those succeeded in.

    A score over a controller's own successes would reward it for failing the hard trials. One that would leave under
    half of the best one's successes in common is not scored.
    """
    order = sorted(successes, key=lambda name: -successes[name].sum())
    common, scored = successes[order[0]], []
    fewest = max(1, common.sum() / 2)
    for name in order:
        if (both := common & successes[name]).sum() >= fewest:
            common = both
            scored.append(name)
    return scored, common


def _clearly_behind(own: Flags, best: Flags) -> bool:
    """McNemar's exact test: both met the same trials, so only those in which their fates differ count."""
    wins, losses = int((own & ~best).sum()), int((best & ~own).sum())
    if losses <= wins:
        return False
    from scipy.special import bdtr

    return 2 * bdtr(wins, wins + losses, 0.5) < 1 - CONFIDENCE


def _joined(names: Collection[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def verdict(rivals: list[Row], bare: Row, unit: str, successes: Mapping[str, Flags], independent: int) -> list[str]:
    """`unit` is the error's. `independent` is the number of trials, or one if they are all the same run."""
    rows, trials = {each["name"]: each for each in rivals}, len(successes[rivals[0]["name"]])
    best = max(rows, key=lambda name: rows[name]["held"])
    behind = [name for name in rows if _clearly_behind(successes[name][:independent], successes[best][:independent])]
    lines = _on_successes(rows, behind, trials)
    lines += _on_errors([rows[name] for name in rows if name not in behind], unit)
    lasted = f", and a trial lasted {bare['survival']:.3g} s on average" * (bare["held"] < 1)
    error = "" if bare["rms"] is None else f", with an RMS error of {bare['rms']:.3g} {unit}"
    lines.append(f"Without control, {round(bare['held'] * trials):,} of {trials:,} succeeded{lasted}{error.rstrip()}.")
    if broken := [name for name, row in rows.items() if row["broken"]]:
        lines.append(f"Trials of {_joined(broken)} broke down in the solver, and count as failures. Check [run].")
    if independent < trials:
        lines.append("All trials are the same run, so they count as one. Add noise, gusts or compare.vary.")
    return lines


def _on_successes(rows: Mapping[str, Row], behind: list[str], trials: int) -> list[str]:
    counts = {name: round(row["held"] * trials) for name, row in rows.items()}
    if not (most := max(counts.values())):
        name = max(rows, key=lambda name: rows[name]["survival"])
        return [
            f"No controller succeeded in any trial. {name} lasted longest: {rows[name]['survival']:.3g} s on average."
        ]
    leaders = [name for name in rows if counts[name] == most]
    who = "Every controller" if len(leaders) == len(rows) > 1 else _joined(leaders)
    lines = [f"{who} succeeded in {most:,} of {plural(trials, 'trial')}."]
    close = [name for name in rows if name not in (*leaders, *behind)]
    for title, names in {"Clearly behind": behind, "Behind, but these trials are too few to be sure": close}.items():
        if names:
            lines.append(f"{title}: {_joined([f'{name} ({counts[name]:,})' for name in names])}.")
    return lines


def _on_errors(rows: list[Row], unit: str) -> list[str]:
    """Among the controllers that are not clearly behind."""
    ranked = sorted((row["rms"], row["name"]) for row in rows if row["rms"] is not None)
    if len(ranked) < 2:
        return []
    (least, first), (following, second) = ((f"{rms:.3g} {unit}".strip(), name) for rms, name in ranked[:2])
    if least == following:
        return [f"Of the most successful, {first} and {second} tie for the least RMS error: {least}."]
    return [f"Of the most successful, {first} has the least RMS error: {least}, against {following} for {second}."]
