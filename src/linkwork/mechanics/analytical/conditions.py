"""Constraints that the user writes as equations in the coordinates, or in their rates."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import casadi as ca
import numpy as np

from linkwork.errors import InputError
from linkwork.mechanics.analytical.formulation import Formulation
from linkwork.mechanics.analytical.mass_matrix import MassMatrix
from linkwork.mechanics.analytical.probing import Probe, probes, towards_zero
from linkwork.model.constraints import Multipliers, Row
from linkwork.model.draft import Draft, Expression, column, elements
from linkwork.model.functions import Definition
from linkwork.model.hybrid.conditions import is_truth, unlocked
from linkwork.model.names import by_name, entries
from linkwork.model.system import Tie

Conditions: TypeAlias = Mapping[str, Definition] | Iterable[Definition] | Definition | None
_LONE_EQUALS = re.compile(r"(?<![<>=!])=(?!=)")


def rows_of(model: Formulation, given: Conditions) -> dict[str, Row]:
    """By their names, which are "constraint1" and so on if they come as a list."""
    if not isinstance(given, Mapping):
        listed = [] if given is None else entries(given)
        given = {f"constraint{number}": each for number, each in enumerate(listed, start=1)}
    return {name: _row(model, name, each) for name, each in by_name("constraints", given).items()}


def _row(model: Formulation, name: str, given: Definition) -> Row:
    draft, key = model.draft, f"constraints.{name}"
    gap = model.differentiable(key, _LONE_EQUALS.sub("==", given) if isinstance(given, str) else given)
    if gap.is_op(ca.OP_EQ):
        gap = gap.dep(0) - gap.dep(1)
    if is_truth(unlocked(draft, gap)):
        raise InputError.of(key, "must be one equation. For a limit on one side, use an event or a stiff potential.")
    holonomic = not ca.depends_on(gap, model.motions)
    slopes = ca.gradient(gap, model.q if holonomic else model.motions)
    if not Probe(draft, slopes)(probes(draft)).any():
        raise InputError.of(key, "does not change with any coordinate or rate, so it holds nothing.")
    if np.nan_to_num(Probe(draft, ca.jacobian(slopes, model.motions))(probes(draft))).any():
        raise InputError.of(key, "must be linear in the rates, or have none in it.")
    if _only_touches_zero(draft, gap):
        cure = "Write what is squared as a constraint itself, as in x = 0 and y = 0 for x^2 + y^2 = 0."
        raise InputError.of(key, f"is never met, or has no slope where it is, so no force could keep it. {cure}")
    model.require_steady(key, gap)
    model.require_no_step(key, "itself or its slope", ca.vertcat(gap, draft.derivative_of(gap) if holonomic else 0))
    model.note_time(gap)
    if not holonomic:  # One such as "x_rate = 1" does work.
        model.passive &= model.stilled(gap).is_zero()
    size = ca.dot(ca.fabs(slopes), _reaches(model) if holonomic else ca.SX.ones(slopes.shape)) + 1e-30
    return Row(Tie(f'the constraint "{name}"'), gap, size, holonomic=holonomic)


def _only_touches_zero(draft: Draft, gap: Expression) -> bool:
    """As a square does. Near a root g g'' / g'^2 is then a half or more, and otherwise it vanishes."""
    point = column([draft.t, *draft.states.values()])
    slopes = ca.gradient(gap, point)
    bend = gap * ca.dot(slopes, ca.jtimes(slopes, point, slopes)) / ca.sumsqr(slopes) ** 2
    last = Probe(draft, bend)(towards_zero(draft, gap, rounds=100, short=True))
    return bool(np.isfinite(last).any() and not (np.abs(last) < 0.1).any())


def _reaches(model: Formulation) -> Expression:
    """For each coordinate, a move that would be gross."""
    return 1 + ca.fabs(model.q)


def constrain(model: Formulation, rows: Mapping[str, Row], mass: MassMatrix) -> None:
    """Each has the outputs "<name>.gap", ".multiplier", and ".force_<coordinate>" for those that it acts on."""
    if not mass.definite:
        raise InputError.of("constraints", "need a kinetic energy that is above zero in every motion, and this is not.")
    draft, mobility = model.draft, 1 / ca.dot(mass.diagonal, _reaches(model) ** 2)
    multipliers = Multipliers(draft, list(rows.values()), model.motion_of, mass.solve, mobility)
    for (name, row), multiplier in zip(rows.items(), multipliers.forces, strict=True):
        draft.output(f"{name}.gap", row.gap, model.unit(f"{name}.gap"))
        draft.output(f"{name}.multiplier", multiplier, model.unit(f"{name}.multiplier"))
        slopes = ca.densify(ca.gradient(row.gap, model.q if row.holonomic else model.motions))
        for coordinate, slope in zip(model.motion_of, elements(slopes), strict=True):
            if not slope.is_zero():
                force = f"{name}.force_{coordinate}"
                draft.output(force, multiplier * slope, model.unit(force) or model.force_unit(coordinate))
