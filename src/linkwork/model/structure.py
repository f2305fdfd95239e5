"""What a System declares about its names, so that nothing has to guess it from their spelling."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class JointStates(NamedTuple):
    """The joint that carries a link."""

    link: str
    position: str
    rate: str


class Pendulum(NamedTuple):
    """The parameters that give a mechanism its time scale, sqrt(length / gravity)."""

    length: str
    gravity: str


@dataclass(frozen=True, kw_only=True)
class Structure:
    """Whatever makes a System adds to this, by `Draft.declare`, and every transform carries it along."""

    # Of the states.
    rate_of: Mapping[str, str] = field(default_factory=dict)  # For each position, the state that is its derivative.
    momentum_of: Mapping[str, str] = field(default_factory=dict)  # Or, in Hamilton's equations, its momentum.
    angles: tuple[str, ...] = ()
    joints: tuple[JointStates, ...] = ()
    friction_modes: tuple[str, ...] = ()  # Each is -1, 0 or 1: the way in which a contact slips.
    loose_modes: tuple[str, ...] = ()  # Each is 1 while a constraint is slack or released, and otherwise 0.
    # The states and outputs that the start was assembled from. They keep their values if it is assembled again.
    started_by: tuple[str, ...] = ()

    # Of the outputs.
    energy: str | None = None
    energy_parts: tuple[str, ...] = ()  # Kinetic and potential.

    # Of the inputs. Those that are not disturbances are controls.
    disturbances: tuple[str, ...] = ()
    # The size within which the plant keeps an input either way, or the name of the parameter that holds it.
    limits: Mapping[str, float | str] = field(default_factory=dict)
    # Those that controllers have taken over, each with the output that tells whether it is saturated.
    driven_inputs: Mapping[str, str] = field(default_factory=dict)
    # Whether a signal or a controller is built in, so that its inputs are not its only source of energy.
    driven: bool = False

    # Of the parameters.
    pendulum: Pendulum | None = None
    # Those that the equations take to be constant in time, each with what to do instead of varying it.
    geometry: Mapping[str, str] = field(default_factory=dict)
    inertias: tuple[str, ...] = ()  # If there are any, no pose is singular while they are all above zero.
    seeds: tuple[str, ...] = ()  # Each chooses a stream of random numbers.
    timings: tuple[str, ...] = ()  # The periods and delays of sampled loops, which set the length of their memory.
    signal_settings: Mapping[str, str] = field(default_factory=dict)  # Each with the name that its signal drives.
    springs: Mapping[str, float] = field(default_factory=dict)  # With these values, only gravity stores energy.

    # Of what controllers add.
    owners: Mapping[str, str] = field(default_factory=dict)  # Each name, with the controller that added it.
    errors: tuple[str, ...] = ()  # The outputs that are a target less its measurement.
    command_terms: tuple[str, ...] = ()  # The outputs that are parts of a command, as a PID's three are.
    weights: tuple[str, ...] = ()  # The parameters of neural networks.
    # For a driven input or a controller whose command is limited alike either way, the parameter that holds the size.
    command_limits: Mapping[str, str] = field(default_factory=dict)

    # Whether it can gain energy only from its inputs, as links on a fixed base do.
    passive: bool = False
    # What `chain` made it from. Only `mechanics` can read this.
    blueprint: object = field(default=None, compare=False, repr=False)

    def __or__(self, added: Structure) -> Structure:
        """Collections are joined, and any other value that `added` gives prevails."""
        joined = dict(vars(self))
        for name, new in vars(added).items():
            old = joined[name]
            if new:
                joined[name] = {**old, **new} if isinstance(old, Mapping) else old + new if type(old) is tuple else new
        return Structure(**joined)

    def owned_by(self, controller: str, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.owners.get(name) == controller]

    @property
    def motion_of(self) -> dict[str, str]:
        """For each position, the state that tells how it moves: its rate or its momentum."""
        return {**self.rate_of, **self.momentum_of}

    @property
    def swinging(self) -> list[str]:
        """The angles that can go over the top: those that have a rate, in a System that has an energy."""
        return [name for name in self.angles if name in self.motion_of] if self.energy else []

    @property
    def at_rest(self) -> dict[str, float]:
        """A start with every rate zero."""
        return dict.fromkeys(self.motion_of.values(), 0.0)
