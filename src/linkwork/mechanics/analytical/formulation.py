"""What a Lagrangian and a Hamiltonian share: coordinates, names for rates, points, forces and the energy."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

import casadi as ca

from linkwork.errors import InputError, listing, plural, require_known
from linkwork.mechanics.analytical.jumps import has_step
from linkwork.mechanics.analytical.picture import Line, scene_of
from linkwork.model.draft import Expression, column, elements, used
from linkwork.model.events import Event
from linkwork.model.foreign import is_opaque
from linkwork.model.functions import Definition, express
from linkwork.model.names import as_names, by_name, entries, momentum_name, rate_name
from linkwork.model.ode import Builder, Names, starts_by_name
from linkwork.model.structure import Structure
from linkwork.model.system import System

MAX_COORDINATES = 100
Points: TypeAlias = Mapping[str, tuple[Definition, Definition]]

_ENERGIES = ("energy", "kinetic_energy", "potential_energy")
# By the unit of the coordinate.
_FORCE_UNITS = {"m": "N", "rad": "N*m"}
_MOMENTUM_UNITS = {"m": "kg*m/s", "rad": "kg*m^2/s"}
_VARYING_CURE = "Write it as an expression in t instead."


class Formulation(Builder):
    """The states are the coordinates `q`, and then their `motions`: rates, or if it is `canonical`, momenta."""

    def __init__(
        self,
        coordinates: Names,
        motions: Names | None,
        inputs: Names,
        params: Mapping[str, float] | None,
        units: Mapping[str, str] | None,
        outputs: Mapping[str, Definition] | None,
        points: Points | None,
        angles: str | Sequence[str] | None,
        *,
        canonical: bool,
    ) -> None:
        places, moves = _states(coordinates, motions, "momenta" if canonical else "rates")
        units, self._points = by_name("units", units), _points(points)
        self._angles = [name for name in places if units.get(name) == "rad"] if angles is None else as_names(angles)
        require_known("coordinate", self._angles, places, key="angles")
        units = dict.fromkeys(self._angles, "rad") | units
        self.motion_of = dict(zip(places, moves, strict=True))
        for name, motion in self.motion_of.items():
            unit = units.get(name, "")
            units.setdefault(motion, _MOMENTUM_UNITS.get(unit, "") if canonical else _per_second(unit))
        super().__init__(places | moves, inputs, params, units, outputs)
        self.q, self.motions = (column(self.draft.states[name] for name in names) for names in (places, moves))
        self.passive = True
        made = (*_ENERGIES, *map(rate_name if canonical else momentum_name, places))
        for name in (name for name in made if name in self._outputs or name in self.draft.units):
            raise InputError(f'the name "{name}" is that of an output which is derived. Choose another.', key=name)

        # The names that are defined when they are first used.
        self._later: dict[str, Callable[[], Expression]] = {
            rate_name(name): functools.partial(self._rate, rate_name(name), name)
            for name in (*self.draft.states, *self._outputs)
        }
        for point in self._points:
            for axis, given in zip("xy", self._points[point], strict=True):
                place, speed, acceleration = (f"{point}.{stem}{axis}" for stem in ("", "v", "a"))
                self._outputs[place], self._units[place] = given, self.unit(place) or "m"
                for name, of in ((speed, place), (acceleration, speed), (rate_name(place), place)):
                    self._later[name] = functools.partial(self._rate, name, of)

    def express(self, key: str, given: Definition) -> Expression:
        return ca.SX(express(self.draft, key, given, self._look_up, [*self._outputs, *self._later]))

    def _key_of(self, output: str) -> str:
        return f"points.{output}" if output.rpartition(".")[0] in self._points else super()._key_of(output)

    def _look_up(self, name: str) -> Expression:
        if name in (known := self.draft.names()):
            return known[name]
        return self._output(name) if name in self._outputs else self._later[name]()

    def _rate(self, name: str, of: str) -> Expression:
        """The output `name`, which is the derivative of another in time."""
        draft, value = self.draft, ca.SX(self._look_up(of))
        if unknown := used(value, {key: x for key, x in draft.states.items() if key not in draft.rates}):
            problem = f"needs the rate of {listing(unknown)}, which follows from the equations."
            raise InputError.of(name, f"{problem} So it can be used only in outputs that they do not need.")
        self.require_differentiable(of, value)
        self.require_steady(of, value)
        draft.output(name, draft.derivative_of(value), self.unit(name) or _per_second(draft.units[of]))
        return draft.outputs[name]

    def differentiable(self, key: str, given: Definition) -> Expression:
        self.require_differentiable(key, value := self.express(key, given))
        return value

    def require_differentiable(self, key: str, value: Expression) -> None:
        if self.draft.traced_functions and is_opaque(ca.Function("f", self.draft.symbols(), [value])):
            raise InputError.of(
                key, "must be differentiated, but has a table, or a function that cannot be traced. Use text."
            )

    def require_no_step(self, key: str, what: str, value: Expression, *, in_time: bool = True) -> None:
        if has_step(self.draft, value, in_time=in_time):
            cure = "Smooth the step, as with tanh, or make the impact an event with a reset."
            raise InputError.of(key, f"has a step in {what}, which would take an impact. {cure}")

    def require_steady(self, what: str, value: Expression) -> None:
        """For a value that is differentiated in time, which takes inputs and parameters to be constant."""
        if inputs := used(value, self.draft.inputs):
            problem = f"{what} depends on the input {inputs[0]}, whose rate would be needed and is not known."
            raise InputError(f"{problem} {_VARYING_CURE} Or let the input be a force.", key="inputs")
        self.draft.declare(Structure(geometry=dict.fromkeys(used(value, self.draft.params), _VARYING_CURE)))

    def note_time(self, value: Expression) -> None:
        """What depends on the time can do work."""
        self.passive &= not used(value, {"t": self.draft.t, **self.draft.timed})

    def force_unit(self, coordinate: str) -> str:
        return _FORCE_UNITS.get(self.unit(coordinate), "")

    def add_momenta(self, momenta: Expression) -> None:
        for coordinate, momentum in zip(self.motion_of, elements(momenta), strict=True):
            name = momentum_name(coordinate)
            self.draft.output(name, momentum, self.unit(name) or _MOMENTUM_UNITS.get(self.unit(coordinate), ""))

    def add_rates(self) -> None:
        for coordinate in self.motion_of:
            self._look_up(rate_name(coordinate))

    def stilled(self, value: Expression) -> Expression:
        """With the motions zero."""
        return ca.substitute(value, self.motions, ca.SX.zeros(self.motions.shape))

    def add_energy(self, total: Expression, potential: Expression | None) -> None:
        parts = () if potential is None else (total - potential, potential)
        for name, value in zip(_ENERGIES, (total, *parts), strict=False):
            self.draft.output(name, value, self._units.get(name, self._units.get("energy", "J")))

    def applied(self, forces: Mapping[str, Definition] | None) -> Expression:
        """The generalised forces, as a column."""
        forces, inputs = by_name("forces", forces), column(self.draft.inputs.values())
        require_known("coordinate", forces, self.motion_of, key="forces")
        found = column(self.express(f"forces.{name}", forces[name]) if name in forces else 0 for name in self.motion_of)
        self.passive &= ca.substitute(found, inputs, ca.SX.zeros(inputs.shape)).is_zero()
        return found

    def dissipation_slopes(self, given: Definition) -> Expression:
        """The gradient of Rayleigh's function in the motions."""
        value = self.differentiable("dissipation", given)
        if not ca.depends_on(value, self.motions):
            example = f"c * {rate_name(next(iter(self.motion_of)))}^2 / 2"
            raise InputError.of("dissipation", f'has no rate in it, so it does nothing. An example is "{example}".')
        self.passive = False  # Nothing says that it is positive.
        return ca.gradient(value, self.motions)

    def system(
        self, lines: Iterable[Line], events: Event | Iterable[Event] | None, disturbances: str | Sequence[str]
    ) -> System:
        draft = self.draft
        for point in self._points:
            for stem in ("", "v", "a"):
                if used(column(self._look_up(f"{point}.{stem}{axis}") for axis in "xy"), draft.inputs):
                    break  # An input has no rate.
        changing = {"t": draft.t, **draft.states, **draft.modes, **draft.inputs}
        places = {point: column(draft.outputs[f"{point}.{axis}"] for axis in "xy") for point in self._points}
        draft.scene = scene_of({point: bool(used(place, changing)) for point, place in places.items()}, lines)
        draft.declare(Structure(passive=self.passive))
        return self.finish(events, None, self._angles, None, disturbances)


def _per_second(unit: str) -> str:
    return f"{unit}^2" if unit.endswith("/s") else unit and f"{unit}/s"


def _states(coordinates: Names, motions: Names | None, key: str) -> tuple[dict[str, float], dict[str, float]]:
    places = starts_by_name("coordinates", coordinates, "q", MAX_COORDINATES)
    usual = list(map(rate_name if key == "rates" else momentum_name, places))
    moves = starts_by_name(key, usual if motions is None else motions, "v" if key == "rates" else "p")
    if len(moves) != len(places):
        raise InputError.of(key, f"has {plural(len(moves), 'name')} for {plural(len(places), 'coordinate')}.")
    for name in (name for name in moves if name in places):
        raise InputError.of("coordinates", f'has "{name}", which is one of the {key}. Leave those out.')
    return places, moves


def _points(given: Points | None) -> dict[str, list[Definition]]:
    points = {name: entries(place) for name, place in by_name("points", given).items()}
    for name, place in points.items():
        if len(place) != 2:
            raise InputError.of(f"points.{name}", f'must be x and y, as in ("l * sin(q)", 0), but is {place!r:.200}.')
    return points
