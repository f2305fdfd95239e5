"""The sections for the commands of nonlinear dynamics. Each has the name of its command."""

from typing import Literal

from linkwork.scenario.schema.fields import ByName, Names, Number, Quantity, Seconds, Section


class _Viewing(Section):
    when: str | None = None
    direction: int | None = None
    period: Seconds | None = None
    periods: int | None = None
    until: Seconds | None = None
    transient: Seconds | None = None


class SweepSection(Section):
    name: str | None = None
    between: list[Quantity] | None = None
    size: int = 800
    show: Names | None = None


class GridSection(Section):
    axes: list[str] | None = None
    window: list[Quantity] | None = None
    size: int = 300
    period: Seconds | None = None


class PoincareSection(_Viewing):
    starts: ByName | None = None
    energy: Quantity = None
    at: str | None = None
    orbits: int | None = None
    phase: list[str] | None = None


class BifurcationSection(_Viewing, SweepSection):
    carry: Literal["up", "down", "both"] | None = None


class ResponseSection(SweepSection):
    size: int = 80
    period: Seconds | None = None
    periods: int | None = None


class BasinsSection(GridSection):
    periods: int | None = None
    until: Seconds | None = None


class StabilitySection(GridSection):
    about: ByName | None = None


class OrbitSection(Section):
    period: Seconds | None = None
    segments: int | None = None
    guess: ByName | None = None
    show: Names | None = None
    phase: list[str] | None = None


class ContinuationSection(Section):
    name: str | None = None
    to: Quantity = None
    of: Literal["orbit", "equilibrium"] | None = None
    switches: int = 0
    most: Number | None = None
    show: Names | None = None


DYNAMICS = ("section", "bifurcation", "response", "basins", "stability", "orbit", "continuation")
