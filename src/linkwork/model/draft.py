"""A System in the making."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import casadi as ca

from linkwork.errors import InputError, finite
from linkwork.model.scene import Shape
from linkwork.model.system import Equations, Rule, System, Table

# A CasADi SX, or a plain number where nothing varies.
Expression: TypeAlias = Any


def column(expressions: Iterable[Expression]) -> Expression:
    return ca.densify(ca.vertcat(ca.SX(0, 1), *expressions))


class Draft:
    """Symbols are declared and expressions filled in, and then `finish` freezes them into a System."""

    def __init__(self) -> None:
        self.t = ca.SX.sym("t")
        self.states: dict[str, Expression] = {}
        self.modes: dict[str, Expression] = {}
        self.inputs: dict[str, Expression] = {}
        self.params: dict[str, Expression] = {}
        self.constants: list[tuple[Expression, float]] = []
        self.direction, self.member = self.constant(1.0), self.constant(0.0)
        self.rates: dict[str, Expression] = {}
        self.outputs: dict[str, Expression] = {}
        self.pivots: dict[str, Expression] = {}
        self.values: dict[str, float] = {}
        self.units: dict[str, str] = {}
        self.rules: dict[str, Rule] = {}
        self.scene: list[Shape] = []

    def _claim(self, name: str, unit: str) -> None:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise InputError(f"a name must be text on one line, but one is {name!r}.")
        if name == "t" or name in self.units:
            raise InputError(f'the name "{name}" is used twice{" (t is the time)" * (name == "t")}.', key=name)
        self.units[name] = unit

    def _declare(self, group: dict[str, Expression], name: str, unit: str, value: float) -> Expression:
        self._claim(name, unit)
        # Symbols are not named after the user's names, so that renaming compiles nothing again.
        group[name], self.values[name] = ca.SX.sym("s"), value
        return group[name]

    def state(self, name: str, unit: str = "", start: float = 0.0) -> Expression:
        return self._declare(self.states, name, unit, start)

    def input(self, name: str, unit: str = "", resting: float = 0.0) -> Expression:
        return self._declare(self.inputs, name, unit, resting)

    def param(self, name: str, value: object, unit: str = "", rule: Rule = finite) -> Expression:
        self.rules[name] = rule
        return self._declare(self.params, name, unit, rule(name, value))

    def constant(self, value: float) -> Expression:
        """A number that is passed in at run time, so that changing it compiles nothing."""
        self.constants.append((ca.SX.sym("c"), value))
        return self.constants[-1][0]

    def output(self, name: str, expression: Expression, unit: str = "") -> None:
        self._claim(name, unit)
        self.outputs[name] = expression

    def symbols(self) -> list[Expression]:
        groups = (self.states, self.modes, self.inputs, self.params)
        return [self.t, *(column(group.values()) for group in groups), column(each for each, _ in self.constants)]

    def finish(self) -> System:
        symbols = self.symbols()

        def function(expressions: Iterable[Expression]) -> ca.Function:
            return ca.Function("f", symbols, [ca.cse(column(expressions))])

        return System(
            states=tuple(self.states),
            start=tuple(self.values[name] for name in self.states),
            inputs=tuple(self.inputs),
            params=Table({name: self.values[name] for name in self.params}),
            outputs=tuple(self.outputs),
            units=Table({name: unit for name, unit in self.units.items() if unit}),
            equations=Equations(
                derivative=function(self.rates[name] for name in self.states),
                outputs=function(self.outputs.values()),
                pivots=function(self.pivots.values()),
                complaints=tuple(self.pivots),
            ),
            modes=tuple(self.modes),
            resting_inputs=tuple(self.values[name] for name in self.inputs),
            constants=tuple(value for _, value in self.constants),
            rules=Table(self.rules),
            scene=tuple(self.scene),
        )
