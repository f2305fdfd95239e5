"""What a System declares about its names, so that nothing has to guess it from their spelling."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple, Protocol, TypeAlias, TypeVar, get_type_hints

Rename: TypeAlias = Callable[[str], str]
_Value = TypeVar("_Value")


class JointStates(NamedTuple):
    """The joint that carries a link."""

    link: str
    position: str
    rate: str


class Quaternion(NamedTuple):
    """The states of a ball joint: its rotation as (x, y, z, w), and its angular velocity in the link's own axes."""

    link: str
    parts: tuple[str, ...]
    rates: tuple[str, ...]
    turns: tuple[str, ...]  # The outputs that are its rotation vector.


class Pendulum(NamedTuple):
    """The parameters that give a mechanism its time scale, sqrt(length / gravity)."""

    length: str
    gravity: str


class Design(Protocol):
    """How some parameters, the `gains`, were worked out from `settings` that are not in the equations."""

    @property
    def gains(self) -> tuple[str, ...]: ...

    @property
    def settings(self) -> Mapping[str, float]: ...

    def designed(self, values: Mapping[str, float]) -> dict[str, float]:
        """The gains for other values of any of its settings. They are NaN if there is no such design."""

    def arguments(self, values: Mapping[str, float]) -> dict[str, object]:
        """The same values, as whole arguments of the controller: by its name and theirs."""


def keys_renamed(table: Mapping[str, _Value], rename: Rename) -> dict[str, _Value]:
    return {rename(name): value for name, value in table.items()}


def all_renamed(value: object, rename: Rename) -> object:
    """With every piece of text in it taken for a name."""
    if isinstance(value, Mapping):
        return {rename(name): all_renamed(each, rename) for name, each in value.items()}
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(all_renamed(each, rename) for each in value)
    return rename(value) if isinstance(value, str) else value


# Each field of a Structure is one of these, which says how it changes when its System's names do.
AllNames: TypeAlias = Annotated[_Value, all_renamed]
ByName: TypeAlias = Annotated[Mapping[str, _Value], keys_renamed]
NoNames: TypeAlias = Annotated[_Value, lambda value, rename: value]
Dropped: TypeAlias = Annotated[_Value | None, lambda value, rename: None]


@dataclass(frozen=True, kw_only=True)
class Structure:
    """Whatever makes a System adds to this, by `Draft.declare`, and every transform carries it along."""

    # Of the states.
    # For each position, the state that is its derivative.
    rate_of: AllNames[Mapping[str, str]] = field(default_factory=dict)
    momentum_of: AllNames[Mapping[str, str]] = field(default_factory=dict)  # Or, in Hamilton's equations, its momentum.
    quaternions: AllNames[tuple[Quaternion, ...]] = ()  # Positions whose derivatives are not states.
    idle_spins: AllNames[tuple[str, ...]] = ()  # The rates of thin bodies about their own axes.
    angles: AllNames[tuple[str, ...]] = ()
    joints: AllNames[tuple[JointStates, ...]] = ()
    friction_modes: AllNames[tuple[str, ...]] = ()  # Each is -1, 0 or 1: the way in which a contact slips.
    loose_modes: AllNames[tuple[str, ...]] = ()  # Each is 1 while a constraint is slack or released, and otherwise 0.
    # Setting one to 0 has the updates judge from the state which ropes are slack, as they do at the start.
    judged_modes: AllNames[tuple[str, ...]] = ()
    # The states and outputs that the start was assembled from. They keep their values if it is assembled again.
    started_by: AllNames[tuple[str, ...]] = ()

    # Of the outputs.
    energy: AllNames[str | None] = None
    energy_parts: AllNames[tuple[str, ...]] = ()  # Kinetic and potential.
    counted: AllNames[tuple[str, ...]] = ()  # A loop reads these as whole numbers.
    latched: AllNames[tuple[str, ...]] = ()  # A sampled loop reads these just before its commands change.

    # Of the inputs. Those that are not disturbances are controls.
    disturbances: AllNames[tuple[str, ...]] = ()
    # The size within which the plant keeps an input either way, or the name of the parameter that holds it.
    limits: AllNames[Mapping[str, float | str]] = field(default_factory=dict)
    # Those that controllers have taken over, each with the output that tells whether it is saturated.
    driven_inputs: AllNames[Mapping[str, str]] = field(default_factory=dict)
    spans: ByName[tuple[float, float]] = field(default_factory=dict)  # The first and last time of each table's signal.
    # Whether a signal or a controller is built in, so that its inputs are not its only source of energy.
    driven: NoNames[bool] = False

    # Of the parameters.
    pendulum: AllNames[Pendulum | None] = None
    # Those that the equations take to be constant in time, each with what to do instead of varying it.
    geometry: ByName[str] = field(default_factory=dict)
    inertias: AllNames[tuple[str, ...]] = ()  # If there are any, no pose is singular while they are all above zero.
    seeds: AllNames[tuple[str, ...]] = ()  # Each chooses a stream of random numbers.
    # The periods and delays of sampled loops, which set the length of their memory.
    timings: AllNames[tuple[str, ...]] = ()
    # Each with the name that its signal drives.
    signal_settings: AllNames[Mapping[str, str]] = field(default_factory=dict)
    springs: ByName[float] = field(default_factory=dict)  # With these values, only gravity stores energy.

    # Of what controllers add.
    owners: AllNames[Mapping[str, str]] = field(default_factory=dict)  # Each name, with the controller that added it.
    errors: AllNames[tuple[str, ...]] = ()  # The outputs that are a target less its measurement.
    command_terms: AllNames[tuple[str, ...]] = ()  # The outputs that are parts of a command, as a PID's three are.
    weights: AllNames[tuple[str, ...]] = ()  # The parameters of neural networks.
    # For a driven input or a controller whose command is limited alike either way, the parameter that holds the size.
    command_limits: AllNames[Mapping[str, str]] = field(default_factory=dict)
    designs: Dropped[tuple[Design, ...]] = field(default=None, compare=False, repr=False)

    # Whether it can gain energy only from its inputs, as links on a fixed base do.
    passive: NoNames[bool] = False
    spatial: NoNames[bool] = False  # Whether it has bodies in space.
    # What `chain` or `spatial` made it from. Only `mechanics` can read this.
    blueprint: Dropped[object] = field(default=None, compare=False, repr=False)

    def __or__(self, added: Structure) -> Structure:
        """Collections are joined, and any other value that `added` gives prevails."""
        joined = dict(vars(self))
        for name, new in vars(added).items():
            old = joined[name]
            if new:
                joined[name] = {**old, **new} if isinstance(old, Mapping) else old + new if type(old) is tuple else new
        return Structure(**joined)

    def renamed(self, rename: Rename) -> Structure:
        hints = get_type_hints(Structure, include_extras=True)
        return Structure(**{key: hints[key].__metadata__[0](value, rename) for key, value in vars(self).items()})

    def owned_by(self, controller: str, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.owners.get(name) == controller]

    @property
    def motion_of(self) -> dict[str, str]:
        """For each position, the state that tells how it moves: its rate or its momentum."""
        return {**self.rate_of, **self.momentum_of}

    @property
    def positions(self) -> list[str]:
        """Those that have rates, and the parts of quaternions."""
        return [*self.rate_of, *(name for each in self.quaternions for name in each.parts)]

    @property
    def speeds(self) -> list[str]:
        """The rates of the `positions`."""
        return [*self.rate_of.values(), *(name for each in self.quaternions for name in each.rates)]

    @property
    def turns(self) -> list[str]:
        """The parts of the rotation vectors."""
        return [name for each in self.quaternions for name in each.turns]

    @property
    def swinging(self) -> list[str]:
        """The angles that can go over the top: those that have a rate, in a System that has an energy."""
        return [name for name in self.angles if name in self.motion_of] if self.energy else []

    @property
    def at_rest(self) -> dict[str, float]:
        """A start with every rate zero."""
        return dict.fromkeys([*self.motion_of.values(), *self.speeds], 0.0)
