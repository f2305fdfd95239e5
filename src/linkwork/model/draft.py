"""A System in the making."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, finite
from linkwork.model.foreign import Expression as Expression
from linkwork.model.foreign import Shifts
from linkwork.model.printed_form import Legend, Terms, printed_forms_of
from linkwork.model.scene import Shape
from linkwork.model.structure import Structure
from linkwork.model.system import Constraints, Coordinate, Equations, Frozen, Lock, Rule, Sampler, System, Tie, Trigger

# New values for some states and modes, by name.
Jump: TypeAlias = Mapping[str, Expression]

# Moments that differ by no more than this share, like 0.3 and 3 * 0.1, are one.
ROUNDING = 4 * sys.float_info.epsilon


def column(expressions: Iterable[Expression]) -> Expression:
    return ca.densify(ca.vertcat(ca.SX(0, 1), *expressions))


def clipped(value: Expression, lower: Expression, upper: Expression) -> Expression:
    return ca.fmin(ca.fmax(value, lower), upper)


def wrapped(angle: Expression) -> Expression:
    """Into [-pi, pi)."""
    return angle - 2 * math.pi * ca.floor(angle * (0.5 / math.pi) + 0.5)


def elements(vector: Expression) -> list[Expression]:
    return ca.vertsplit(ca.SX(vector)) if vector.numel() else []


def used(value: Expression, symbols: Mapping[str, Expression]) -> list[str]:
    """The names of those that it is made from."""
    found = {symbol.element_hash() for symbol in ca.symvar(ca.SX(value))}
    return [name for name, symbol in symbols.items() if symbol.element_hash() in found]


def _pairs(flat: Sequence[Expression]) -> list[tuple[Expression, Expression]]:
    return list(zip(flat[::2], flat[1::2], strict=True))


@dataclass(eq=False)
class Sampling:
    """What happens at each sample: some modes `jump`, and pairs (index, value) are stored in the member's memory."""

    period: Expression
    following: Expression  # The time from the start of the run to the next sample.
    jump: dict[str, Expression] = field(default_factory=dict)
    stores: list[tuple[Expression, Expression]] = field(default_factory=list)
    merged: bool = False  # Whether it is from a finished System, so that its equal terms are one already.


class Switch(NamedTuple):
    """An operation that changes branch where `argument` passes zero or, for a `staircase`, any whole number."""

    argument: Expression
    varying: Expression  # It is located if this depends on the time or the state.
    lock: Expression
    staircase: bool


class Gap(NamedTuple):
    """Zero while a constraint is met. One as large as `size` would be gross."""

    tie: Tie
    value: Expression
    size: Expression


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
        self.pivots: dict[str, Expression] = {}  # By what is wrong if one is not above zero.
        self.cures: dict[str, str] = {}
        self.events: list[tuple[Trigger, Expression, Jump | None]] = []
        self.guards: dict[str, Expression] = {}  # By the names of the events that have one.
        self.switches: list[Switch] = []
        # At the start, and after every event and breakpoint, these are applied in order until nothing changes.
        self.updates: list[Jump] = []
        # Times at which the solver must land and apply the updates. Those that it has passed are ignored.
        self.breakpoints: list[Expression] = []
        self.periods: list[Expression] = []
        self.timed: dict[str, Expression] = {}  # The modes that change at breakpoints only.
        self.sticks = self.derived = False
        # After the updates, those of these that are due are applied in order, once.
        self.samplings: list[Sampling] = []
        self.memory: Expression | None = None
        self.gaps: list[Gap] = []
        self.projection: dict[str, Expression] = {}  # New values for some states, which close the gaps.
        self.printed_forms: list[tuple[Legend, Terms[Expression]]] = []

        self.values: dict[str, float] = {}
        self.labels: dict[str, str] = {}
        self.units: dict[str, str] = {}
        self.rules: dict[str, Rule] = {}
        self.scene: list[Shape] = []
        self.coordinates: dict[str, Coordinate] = {}
        self.structure = Structure()
        self.arrays: list[Floats] = []
        self.traced_functions: list[Any] = []
        self.signals: dict[str, Any] = {}

    @classmethod
    def of(cls, system: System, drives: Mapping[str, Callable[[Draft], Expression]] | None = None) -> Draft:
        """Reopen a System. Each input or parameter in `drives` becomes an output, which its function builds."""
        draft = cls()
        draft.include(system, drives)
        return draft

    def include(
        self, system: System, drives: Mapping[str, Callable[[Draft], Expression]] | None = None, stream: int = 0
    ) -> None:
        """Add a System beside what is here already, under its own names. A `stream` gives it noise of its own."""
        drives, units = drives or {}, system.units
        states = [self.state(name, units.get(name, ""), x) for name, x in zip(system.states, system.start, strict=True)]
        modes = [self.mode(name) for name in system.modes]
        fixed = {name: value for name, value in system.params.items() if name not in drives}
        given = {name: self.param(name, x, units.get(name, ""), system.rules[name]) for name, x in fixed.items()}
        further = len(self.constants) - 2, len(self.arrays)
        constants = [self.direction, self.member, *map(self.constant, system.constants[2:])]
        shifts = Shifts(
            arrays=self.constant(sum(map(len, self.arrays))) if self.arrays and system.arrays else None,
            memory=self.memory,
            callbacks=len(self.traced_functions) or None,
            stream=self.constant(stream) if stream else None,
        )
        self.arrays += system.arrays
        self.traced_functions += [each.moved(*further) for each in system.traced_functions]
        self.scene += system.scene
        self.signals |= {name: signal for name, signal in system.signals.items() if name not in drives}
        self.coordinates |= system.coordinates
        self.declare(system.structure | Structure(driven=bool(drives)))
        for name, resting in zip(system.inputs, system.resting_inputs, strict=True):
            if name not in drives:
                given[name] = self.input(name, units.get(name, ""), resting)
        given |= {name: drives[name](self) for name in system.positions if name in drives}
        inputs, params = ([given[name] for name in names] for names in (system.inputs, system.params))
        arguments = [self.t, *map(column, (states, modes, inputs, params, constants))]
        self._import(system, lambda function: list(map(elements, shifts.call(function, arguments))), constants)
        for name in drives:
            self.output(name, given[name], units.get(name, ""))

    def _import(
        self, system: System, results: Callable[[ca.Function], list[list[Expression]]], constants: list[Expression]
    ) -> None:
        def named(names: Iterable[str], function: ca.Function) -> dict[str, Expression]:
            return dict(zip(names, results(function)[0], strict=True))

        equations, held = system.equations, (*system.states, *system.modes)
        self.derived = equations.derived and (self.derived or not self.rates)
        self.rates |= named(system.states, equations.derivative)
        self.pivots |= named(equations.complaints, equations.pivots)
        self.cures |= equations.complaints
        for name, expression in named(system.outputs, equations.outputs).items():
            self.output(name, expression, system.units.get(name, ""))
        for trigger, condition in zip(equations.triggers, results(equations.conditions)[0], strict=True):
            self.events.append((trigger, condition, trigger.reset and named(held, trigger.reset)))
        if equations.guards:
            self.guards |= named((each.name for each in equations.triggers if each.guarded), equations.guards)
        if equations.switches:
            parts = zip(equations.locks, *results(equations.switches), strict=True)
            self.switches += [Switch(a, b, constants[lock.constant], lock.staircase) for lock, a, b in parts]
        if equations.settle:
            settled, [clock] = results(equations.settle)
            self.updates.append(dict(zip(held, settled, strict=True)))
            self.breakpoints.append(self.direction * clock)
        if equations.periods:
            self.periods += results(equations.periods)[0]
        self.sticks |= equations.sticks
        first = self.reserve(results(equations.memory)[0][0]) if equations.memory else 0
        for sampler in equations.samplers:
            values, stores, (following, period) = results(sampler.update)
            jump = dict(zip((system.modes[number] for number in sampler.changes), values, strict=True))
            stored = [(first + at, x) for at, x in _pairs(stores)]
            self.samplings.append(Sampling(period, following, jump, stored, merged=True))
        self.printed_forms += [(legend, Terms(*map(column, results(terms)))) for legend, terms in system.printed_forms]
        if tied := equations.constraints:
            found = results(tied.gaps)[0]
            self.gaps += map(Gap, tied.ties, found, found[len(tied.ties) :])
            self.projection |= named(system.states, tied.projection)

    def declare(self, added: Structure) -> None:
        self.structure |= added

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

    def mode(self, name: str) -> Expression:
        """A state that only jumps. It is zero until the updates are first applied."""
        return self._declare(self.modes, name, "", 0.0)

    def hidden_mode(self, label: str = "kept") -> tuple[str, Expression]:
        """The label is what exported code calls it."""
        self.labels[name := f"(mode {len(self.modes) + 1})"] = label
        return name, self.mode(name)

    def input(self, name: str, unit: str = "", resting: float = 0.0) -> Expression:
        return self._declare(self.inputs, name, unit, resting)

    def param(self, name: str, value: object, unit: str = "", rule: Rule = finite) -> Expression:
        self.rules[name] = rule
        return self._declare(self.params, name, unit, rule(name, value))

    def constant(self, value: float) -> Expression:
        """A number that is passed in at run time, so that changing it compiles nothing."""
        self.constants.append((ca.SX.sym("c"), value))
        return self.constants[-1][0]

    def switch(self, argument: Expression, varying: Expression, *, staircase: bool) -> Expression:
        """Declare a switch, and return its lock."""
        self.switches.append(Switch(argument, varying, self.constant(0.0), staircase))
        return self.switches[-1].lock

    def array(self, values: Floats) -> Expression:
        """Keep `values` for `foreign.read`, and return the index of the first."""
        self.arrays.append(values)
        return self.constant(sum(map(len, self.arrays[:-1])))

    def reserve(self, size: Expression) -> Expression:
        """Set aside room in each member's memory, for `foreign.recall`, and return the index of its start."""
        first = 0 if self.memory is None else self.memory
        self.memory = first + size
        return first

    def output(self, name: str, expression: Expression, unit: str = "") -> None:
        self._claim(name, unit)
        self.outputs[name] = expression

    def matrix(self, values: Floats) -> Expression:
        """A matrix of constants, in which the zeros cost nothing."""
        result = ca.SX(*values.shape)
        for row, place in np.argwhere(values).tolist():
            result[row, place] = self.constant(values[row, place])
        return result

    def coordinate(self, name: str, coordinate: Coordinate, unit: str) -> None:
        """An output in which a start may be given."""
        self.coordinates[name] = coordinate
        parts = (weight * self.states[state] for state, weight in coordinate.weights.items())
        self.output(name, sum(parts) + coordinate.offset, unit)

    def stop_when(self, name: str, excess: Expression) -> None:
        """An event that ends the run when `excess` is above zero, even if it starts so."""
        self.events.append((Trigger(name, direction=1, stop_after=1, at_once=True), excess, None))

    def require(self, problem: str, margin: Expression) -> None:
        """Refuse a start at which `margin` is not above zero, whatever the masses are."""
        self.pivots[problem] = margin
        self.structure = replace(self.structure, inertias=())

    def rename_input(self, old: str, new: str) -> None:
        self._claim(new, self.units.pop(old))
        self.inputs = {new if name == old else name: symbol for name, symbol in self.inputs.items()}
        self.values[new] = self.values.pop(old)
        limits = {new: self.structure.limits[old]} if old in self.structure.limits else {}
        self.declare(Structure(disturbances=(new,) * (old in self.structure.disturbances), limits=limits))

    def connect(self, name: str, value: Expression) -> None:
        """Make an input an output, with this value wherever it was used."""
        self.connect_all({name: value})

    def connect_all(self, values: Mapping[str, Expression]) -> None:
        """The same for several at once. No value may depend on one of these inputs."""
        symbols, replacements = column([self.inputs.pop(name) for name in values]), column(values.values())
        self.outputs |= values
        self.declare(Structure(driven=True))

        def each(expressions: Iterable[Expression]) -> list[Expression]:
            return elements(ca.substitute(column(expressions), symbols, replacements))

        def named(table: Jump) -> dict[str, Expression]:
            return dict(zip(table, each(table.values()), strict=True))

        self.rates = named(self.rates)
        self.outputs = named(self.outputs)
        self.pivots, self.projection = named(self.pivots), named(self.projection)
        self.gaps = [Gap(tie, *each(rest)) for tie, *rest in self.gaps]
        self.events = [(trigger, each([when])[0], jump and named(jump)) for trigger, when, jump in self.events]
        self.guards = named(self.guards)
        self.printed_forms = [
            (legend, Terms(*ca.substitute([*terms], [symbols], [replacements]))) for legend, terms in self.printed_forms
        ]
        moved = _pairs(each(part for switch in self.switches for part in (switch.argument, switch.varying)))
        self.switches = [
            Switch(a, b, old.lock, old.staircase) for (a, b), old in zip(moved, self.switches, strict=True)
        ]
        self.updates = list(map(named, self.updates))
        self.breakpoints, self.periods = each(self.breakpoints), each(self.periods)
        for sampling in self.samplings:
            sampling.jump = named(sampling.jump)
            sampling.stores = _pairs(each(part for pair in sampling.stores for part in pair))

    def held(self, value: Expression) -> Expression:
        """A nameless mode that takes `value` whenever the updates are applied. It must not depend on the state."""
        name, symbol = self.hidden_mode()
        self.updates.append({name: value})
        self.timed[name] = symbol
        return symbol

    def is_past(self, moment: Expression) -> Expression:
        """Whether the stretch of time that the solver is about to cross lies after `moment`."""
        now = self.direction * self._reading()
        return ca.if_else(self.direction > 0, now >= moment, now > moment)

    def _reading(self) -> Expression:
        """The last reading of the clock that is now, but for rounding."""
        return self.direction * self.t + ROUNDING * ca.fabs(self.t)

    def after(self, moment: Expression) -> Expression:
        """1 after `moment` and 0 before it. The solver lands there, and no step sees both values."""
        self.breakpoints.append(moment)
        return self.held(self.is_past(moment))

    def derivative_of(self, expression: Expression) -> Expression:
        """In time, along the solution. Inputs and modes count as constant."""
        point = column([self.t, *(self.states[name] for name in self.rates)])
        return ca.jtimes(ca.SX(expression), point, column([1, *self.rates.values()]))

    def greatest(self, name: str, value: Expression, unit: str = "") -> None:
        """Add the output `name`: the most that `value` has been at any sample, or zero."""
        key, kept = self.hidden_mode()
        for sampling in self.samplings:
            sampling.jump[key] = ca.fmax(kept, value)
        self.output(name, kept, unit)

    def names(self) -> dict[str, Expression]:
        return {"t": self.t, **self.states, **self.modes, **self.inputs, **self.params, **self.outputs}

    def symbols(self) -> list[Expression]:
        groups = (self.states, self.modes, self.inputs, self.params)
        return [self.t, *(column(group.values()) for group in groups), column(each for each, _ in self.constants)]

    def _jumped(self, jump: Jump) -> Expression:
        return column(({**self.states, **self.modes} | dict(jump)).values())

    def after_jump(self, jump: Jump, expressions: Iterable[Expression]) -> list[Expression]:
        return elements(ca.substitute(column(expressions), self._jumped({}), self._jumped(jump)))

    def _settled(self) -> list[Expression]:
        """The states and modes after one round of the updates, and the clock's reading at the next breakpoint."""
        before = after = self._jumped({})
        for update in self.updates:
            after = ca.substitute(self._jumped(update), before, after)
        clocks = self.direction * ca.substitute(column(self.breakpoints), before, after)
        coming = [ca.if_else(clock > self._reading(), clock, ca.inf) for clock in elements(clocks)]
        return [after, ca.mmin(column([ca.inf, *coming]))]

    def _equations(self) -> Equations:
        symbols = self.symbols()

        def function(*results: Expression, merged: bool = False) -> ca.Function:
            return ca.Function("f", symbols, list(map(ca.densify, results if merged else ca.cse(list(results)))))

        def sampler(each: Sampling) -> Sampler:
            results = each.jump.values(), (part for pair in each.stores for part in pair), (each.following, each.period)
            return Sampler(
                function(*map(column, results), merged=each.merged), tuple(map(list(self.modes).index, each.jump))
            )

        def constraints() -> Constraints:
            ties, values, sizes = zip(*self.gaps, strict=True)
            strain = ca.mmax(ca.fabs(column(values)) / column(sizes))
            moved = column((self.states | self.projection).values())
            rates = [name for name in self.structure.speeds if name in self.projection]
            before, after = (column(each[name] for name in rates) for each in (self.states, self.projection))
            swerve = ca.norm_1(after - before) / (1 + ca.norm_1(before))
            return Constraints(ties, function(column([*values, *sizes])), function(moved, column([strain, swerve])))

        places = {symbol.element_hash(): place for place, (symbol, _) in enumerate(self.constants) if self.switches}
        switching = [column(each.argument for each in self.switches), column(each.varying for each in self.switches)]
        guards = [self.guards[trigger.name] for trigger, _, _ in self.events if trigger.guarded]
        return Equations(
            derivative=function(column(self.rates[name] for name in self.states)),
            outputs=function(column(self.outputs.values())),
            pivots=function(column(self.pivots.values())),
            complaints=Frozen({problem: self.cures.get(problem, "") for problem in self.pivots}),
            conditions=function(column(condition for _, condition, _ in self.events)),
            triggers=tuple(
                replace(trigger, reset=None if jump is None else function(self._jumped(jump)))
                for trigger, _, jump in self.events
            ),
            guards=function(column(guards)) if guards else None,
            switches=function(*switching) if self.switches else None,
            locks=tuple(Lock(places[each.lock.element_hash()], each.staircase) for each in self.switches),
            settle=function(*self._settled()) if self.updates else None,
            sticks=self.sticks,
            samplers=tuple(map(sampler, self.samplings)),
            memory=None if self.memory is None else function(column([self.memory])),
            periods=function(column(self.periods)) if self.periods else None,
            constraints=constraints() if self.gaps else None,
            derived=self.derived,
        )

    def finish(self) -> System:
        return System(
            states=tuple(self.states),
            start=tuple(self.values[name] for name in self.states),
            inputs=tuple(self.inputs),
            params=Frozen({name: self.values[name] for name in self.params}),
            outputs=tuple(self.outputs),
            units=Frozen({name: unit for name, unit in self.units.items() if unit}),
            events=tuple(trigger.name for trigger, _, _ in self.events),
            equations=self._equations(),
            modes=tuple(self.modes),
            resting_inputs=tuple(self.values[name] for name in self.inputs),
            constants=tuple(value for _, value in self.constants),
            rules=Frozen(self.rules),
            scene=tuple(self.scene),
            coordinates=Frozen(self.coordinates),
            structure=self.structure,
            printed_forms=printed_forms_of(self.symbols(), self.printed_forms),
            arrays=tuple(self.arrays),
            traced_functions=tuple(self.traced_functions),
            signals=Frozen(self.signals),
        )
