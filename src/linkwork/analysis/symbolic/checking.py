"""Whether what was derived is what is simulated, by putting the simulated derivative into it at some states."""

from __future__ import annotations

import math

import casadi as ca
import numpy as np
import sympy as sp

from linkwork.analysis.symbolic.deriving import Derivation
from linkwork.analysis.symbolic.reading import Expr
from linkwork.arrays import Floats
from linkwork.model.printed_form import Terms
from linkwork.model.system import System, interpret
from linkwork.native.rowwise import RowWise
from linkwork.solve.evaluation import outside_of, settled_rows

_POINTS = 6
_TOLERANCE = 1e-7


class _Point:
    """Numbers for symbols. `lambdify` would take longer to write its function than this takes to evaluate."""

    def __init__(self, values: dict[Expr, float]) -> None:
        self.known = dict(values)

    def __call__(self, expression: Expr) -> float:
        if expression not in self.known:
            if expression.is_Add or expression.is_Mul:
                value = (sum if expression.is_Add else math.prod)(map(self, expression.args))
            else:
                try:
                    value = float(expression.xreplace({x: sp.Float(self.known[x]) for x in expression.free_symbols}))
                except (TypeError, ValueError, ZeroDivisionError):  # It is not a real number here.
                    value = math.nan
            self.known[expression] = value
        return self.known[expression]

    def size(self, expression: Expr) -> float:
        """What it would be if none of its terms cancelled, which is what its rounding goes by."""
        if expression.is_Add or expression.is_Mul:
            return (sum if expression.is_Add else math.prod)(map(self.size, expression.args))
        return abs(self(expression))


def _samples(derived: Derivation) -> tuple[Floats, Floats, Floats]:
    """Times, states with modes, and values. Parameters are moved too, so that a term that is zero now is checked."""
    system, random = derived.system, np.random.default_rng(0)
    spread = np.geomspace(1, 0.01, _POINTS)[:, None]
    t = 3 * spread[:, 0]
    states = np.zeros((_POINTS, len(system.states) + len(system.modes)))
    signs = np.where(np.arange(_POINTS)[:, None] % 2, 1, random.choice([-1, 1], (_POINTS, len(system.states))))
    states[:, : len(system.states)] = system.start + spread * signs * random.uniform(0.3, 1.5, signs.shape)
    values = np.tile(system.values, (_POINTS, 1))
    for name, place in system.positions.items():
        if name not in derived.left_out:
            values[:-1, place] = (values[0, place] or spread[:-1, 0] / 10) * random.uniform(0.9, 1.1, _POINTS - 1)
    structure = system.structure
    if set(system.modes) - {*structure.friction_modes, *structure.loose_modes}:
        moving = states[:, : len(system.states)].copy()
        states = settled_rows(system, t, states, values)
        states[:, : len(system.states)] = moving
    for place, name in enumerate(system.modes, start=len(system.states)):
        if name in (*structure.friction_modes, *structure.loose_modes):
            states[:, place] = random.choice([-1, 1], _POINTS) * (name in structure.friction_modes)
    return t, states, values


def _evaluated(system: System, function: ca.Function, result: int, arguments: list[Floats]) -> Floats:
    symbols = function.sx_in()
    function = ca.Function("f", symbols, [function.call(symbols)[result]])
    if function.find_functions():
        return RowWise(function, hasty=True)(_POINTS, arguments, outside_of(system))
    return np.array([interpret(function, [each[row] for each in arguments]) for row in range(_POINTS)])


def agrees(derived: Derivation) -> bool:
    """At every one of some states at which the derivative exists, of which there must be one."""
    system, (t, states, values) = derived.system, _samples(derived)
    arguments = system.arguments(t, states, values)
    slopes = _evaluated(system, system.equations.derivative, 0, arguments)
    tied = system.equations.constraints
    gaps = _evaluated(system, tied.gaps, 0, arguments)[:, : len(tied.ties)] if tied else np.zeros((_POINTS, 0))
    columns = dict(
        zip(("t", *system.states, *system.modes, *system.positions), [t, *states.T, *values.T], strict=False)
    )
    known = {symbol: columns[name] for name, symbol in derived.symbols.items()}
    changes = {derived.symbols[name]: each for name, each in zip(system.states, slopes.T, strict=True)}
    known |= {symbol: changes[rate] for symbol, rate in zip(derived.accelerations, derived.rates, strict=True)}
    for (form, place), symbols in derived.motions.items():
        motions = _evaluated(system, derived.forms[form].terms, Terms._fields.index("motions"), arguments)
        known |= zip(symbols, motions.T[3 * place :], strict=False)
    rates = derived.first_order | dict(zip(derived.positions, derived.rates, strict=True))
    verdicts = []
    for row in np.flatnonzero(np.isfinite(slopes).all(axis=1)):
        point = _Point({symbol: float(each[row]) for symbol, each in known.items()})
        for symbol, definition in derived.definitions.items():
            point.known[symbol] = point(definition)
        verdicts += [_is_near(point, rate, changes[symbol][row]) for symbol, rate in rates.items()]
        verdicts += [any(_is_near(point, gap, each) for each in gaps[row]) for gap in derived.gaps]
        verdicts.append(_balances(derived, point))
    return bool(verdicts) and all(verdicts)


def _is_near(point: _Point, expression: Expr, value: float) -> bool:
    return abs(point(expression) - value) <= _TOLERANCE * point.size(expression) + 1e-90


def _balances(derived: Derivation, point: _Point) -> bool:
    """Whether some multipliers make the two sides equal."""
    if not derived.rates:
        return True
    pairs = [(left, force) for (left, _), force in zip(derived.sides, derived.forces, strict=True)]
    excess = np.array([point(left) - point(force) for left, force in pairs])
    sizes = np.array([point.size(left) + point.size(force) for left, force in pairs])
    slopes = np.array([point(each) for each in derived.jacobian]).reshape(-1, len(pairs)).T
    if not (np.isfinite(excess).all() and np.isfinite(slopes).all()):
        return False
    sizes += 1e-5 * sizes.max() + 1e-90  # A small equation has the rounding of the large ones that it is solved with.
    multipliers = np.linalg.lstsq(slopes / sizes[:, None], excess / sizes)[0]
    return bool((abs(excess - slopes @ multipliers) <= _TOLERANCE * (sizes + abs(slopes) @ abs(multipliers))).all())
