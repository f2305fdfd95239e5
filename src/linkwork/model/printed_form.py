"""A mechanism in Lagrange's form, kept beside its equations so that `symbolic` can print it. Nothing compiles it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import casadi as ca

# A larger mechanism is too large to print, so it keeps no PrintedForm.
MAX_COORDINATES = 12

_Column = TypeVar("_Column")


class Terms(NamedTuple, Generic[_Column]):
    """d/dt dL/dv - dL/dq = forces + the constraints' forces. States are given as their symbols."""

    positions: _Column
    rates: _Column
    lagrangian: _Column
    forces: _Column
    gaps: _Column
    lettered: _Column  # Symbols, and parts of the forces, for which a textbook has a letter.
    restated: _Column  # Pairs: a part of the forces that is guarded against 0 / 0, and its plain form.
    motions: _Column  # Functions of time, each followed by its first and second derivatives.


class Letter(NamedTuple):
    """As in m_1. A Greek letter is spelt out."""

    letter: str
    subscript: str = ""


class Restriction(NamedTuple):
    """What one of the gaps belongs to, in words. One that is not holonomic is in the rates."""

    owner: str
    holonomic: bool = True


@dataclass(frozen=True)
class Legend:
    """What the entries of some `Terms` stand for."""

    gaps: tuple[Restriction, ...] = ()
    lettered: tuple[Letter, ...] = ()
    motions: tuple[str, ...] = ()
    # Whether the library chose the parameters, so that some are there, at zero, without having been asked for.
    has_spare_params: bool = False


class PrintedForm(NamedTuple):
    """A transform carries it along unread, so it is to be believed only where it agrees with the derivative."""

    legend: Legend
    terms: ca.Function  # It takes what all of a System's functions take, and its results are the `Terms`.


def printed_forms_of(symbols: list[ca.SX], drafted: list[tuple[Legend, Terms[ca.SX]]]) -> tuple[PrintedForm, ...]:
    """One that uses a symbol which the System no longer has is dropped."""
    made = (PrintedForm(legend, ca.Function("f", symbols, [*terms], {"allow_free": True})) for legend, terms in drafted)
    return tuple(each for each in made if not each.terms.has_free())
