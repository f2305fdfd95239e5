"""The check of one design over a range of plants."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from linkwork.control.design.operating_point import About
from linkwork.control.loop.hardware import Actuator
from linkwork.control.loop.wiring import Controllers
from linkwork.control.metrics.loop_gain import loop_gains
from linkwork.control.metrics.margins import Margins, margins
from linkwork.errors import InputError, finite
from linkwork.model.system import System

_MOST_PLANTS = 1000


@dataclass(frozen=True)
class Robustness:
    """The share of the plants that are `stable`; and the `worst`, by its phase margin, with its `margins`."""

    stable: float
    worst: dict[str, float]
    margins: Margins


def robustness(
    plant: System,
    controller: Controllers,
    ranges: Mapping[str, tuple[float, float]],
    *,
    period: float | None = None,
    delay: float = 0.0,
    actuators: Mapping[str, Actuator] | None = None,
    about: About = None,
) -> Robustness:
    """Keep one design, and find its linear margins on a grid of five values over each range. A grid is no proof."""
    plants = grid_of(ranges)
    found = list(map(margins, loop_gains(plant, controller, period, delay, actuators, about, plants)))
    ranks = [(each.stable, abs(each.phase) * (1 if each.stable else -1)) for each in found]
    worst = ranks.index(min(ranks))
    return Robustness(sum(each.stable for each in found) / len(found), plants[worst], found[worst])


def grid_of(ranges: Mapping[str, tuple[float, float]]) -> list[dict[str, float]]:
    """The parameters of each plant to try."""
    if 5 ** len(ranges) > _MOST_PLANTS or any(np.shape(ends) != (2,) for ends in ranges.values()):
        raise InputError.of("ranges", "must give (lower, upper) for up to four parameters.")
    axes = [
        np.interp(range(5), [0, 4], [finite(f"ranges.{name}", x) for x in ends]).tolist()
        for name, ends in ranges.items()
    ]
    return [dict(zip(ranges, values, strict=True)) for values in itertools.product(*axes)]
