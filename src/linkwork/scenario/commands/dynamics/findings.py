"""What these commands share: their sections' values in SI, and how what they find is written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from linkwork.analysis.maps import check_axis_name, grid
from linkwork.arrays import Floats
from linkwork.errors import InputError, as_list, count, require_known, require_memory
from linkwork.model.system import System
from linkwork.scenario.loading import Scenario
from linkwork.scenario.schema.dynamics import GridSection, SweepSection
from linkwork.scenario.schema.fields import Section
from linkwork.solve.requests import with_signals
from linkwork.solve.settings import SOLVING
from linkwork.units import each_to_si


@dataclass(frozen=True)
class Findings:
    """`results` go into the summary, with their words as its "message". `files` each write one, by its name."""

    result: Any
    lines: list[str]
    results: dict[str, object]
    files: dict[str, Callable[[Path], None]]
    drawn: dict[str, Any] = field(default_factory=dict)  # More arguments of `plot`.


def needed(section: Section, key: str, option: str) -> Any:
    if (given := getattr(section, key)) is None:
        raise InputError.of(key, f"is missing. Give it with {option}.")
    return given


def in_si(system: System, key: str, name: str, given: object) -> Any:
    return each_to_si(key, given, with_signals(system).units.get(name, ""))


def states_in_si(system: System, key: str, given: Mapping[str, object] | None) -> dict[str, Any] | None:
    return None if given is None else {name: in_si(system, key, name, each) for name, each in given.items()}


def solver_of(scenario: Scenario) -> dict[str, Any]:
    return scenario.document.run.only("t0", *SOLVING)


def drawn(system: System, section: Section) -> dict[str, Any]:
    """A bad name is refused now, and not after a long run."""
    for key, names in (given := section.only("show", "phase")).items():
        require_known("name", as_list(names), [*with_signals(system).names, "period"], key=key)
    return given


def axis_of(system: System, section: SweepSection) -> tuple[str, Floats]:
    name, size = needed(section, "name", "--vary NAME"), count("size", section.size)
    require_known("parameter", [name], with_signals(system).defaults, key="name")
    ends = in_si(system, "between", name, needed(section, "between", "--between LEAST MOST"))
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise InputError.of("between", f"must be the least and then the most, but is {ends}.")
    require_memory(100.0 * size, f"{size:,} values", "Ask for a smaller size.", key="size")
    return name, np.linspace(ends[0], ends[1], size)


def grid_of(system: System, section: GridSection) -> dict[str, Floats]:
    axes, window = needed(section, "axes", "--axes NAME NAME"), needed(section, "window", "--window A B C D")
    for name in axes:
        check_axis_name(with_signals(system), name)
    names = [name for name in axes for _ in range(2)] + [""] * len(window)
    return grid(
        axes, [in_si(system, "window", name, end) for name, end in zip(names, window, strict=False)], section.size
    )


def as_pairs(numbers: np.ndarray) -> list[list[float]]:
    return np.column_stack([numbers.real, numbers.imag]).tolist()
