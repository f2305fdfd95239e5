"""What all joints share. Each has one freedom: in space, a joint with more is several of these in a row."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Protocol

from linkwork.mechanics.frame import Frame, Load
from linkwork.model.draft import Draft, Expression
from linkwork.model.hybrid.friction import DryFriction
from linkwork.model.structure import JointStates

# A pivot that is this small a share of the inertia that it came from is rounding.
ROUNDING = 1e-14


class Terminology(NamedTuple):
    """The stems of a joint's states, the name of its motor's input, and the units of what it has."""

    position: str
    rate: str
    motor: str
    unit: str
    effort_unit: str
    momentum_unit: str
    # How far a stop gives under the load that `stop_load` gives, and its damping.
    stop: tuple[float, float]


TURNING = Terminology("theta", "omega", "torque", "rad", "N*m", "kg*m^2/s", (0.02, 1.0))
SLIDING = Terminology("x", "v", "force", "m", "N", "kg*m/s", (1e-3, 5.0))


class Rotor(NamedTuple):
    """A wheel that the parent carries, and that turns in it by `ratio` for each unit of a joint's travel."""

    inertia: Expression
    ratio: Expression


class Joint(ABC):
    """Between `parent` and `body`. `arm` goes from the parent's origin to the body's, in the parent's axes."""

    words: ClassVar[Terminology]
    turns: ClassVar[bool]
    parent: Frame
    body: Frame
    arm: Expression
    freedom: Expression  # The direction of its motion in the body's axes: of the origin, and then of the turning.

    def __init__(self, draft: Draft, states: JointStates) -> None:
        self.states, self.position, self.rate = states, draft.states[states.position], draft.states[states.rate]
        # What begins the names of its own parameters; and what the effort in it is called.
        self.name, self.effort_name = states.link, f"{states.link}.{self.words.motor}"
        self.friction: DryFriction | None = None
        self.rotors: list[Rotor] = []

    @property
    def travel(self) -> Expression:
        """Its angle or distance, relative to the parent."""
        return self.position

    @property
    def speed(self) -> Expression:
        return self.rate

    @property
    def reference(self) -> str | None:
        """The state that is taken off its rate to give its speed."""
        return None

    @property
    @abstractmethod
    def housing_speed(self) -> Expression:
        """How fast the parent turns about the axle of a rotor that drives it."""

    @abstractmethod
    def carry_rotor(self, parent: Load, torque: Expression, momentum: Expression) -> None:
        """Load the parent, which gives this torque to a rotor that has this angular momentum."""

    def force_on_position(self, load: Load, force: Expression) -> None:
        """Add a generalised force to its body's load."""
        load.effort += force

    def stop_load(self, weight: Expression, reach: Expression) -> Expression:
        """The effort that a mechanism of this weight and total length can put on it."""
        return weight * reach if self.turns else weight


class Response(NamedTuple):
    """What a joint does under some loads."""

    acceleration: Expression  # Of its position.
    own_acceleration: Expression  # Of its travel, if it has dry friction.
    wrench: Expression  # That the parent exerts on the body, in the body's axes.
    spinning: Expression = 0  # The part of its effort that accelerates its rotors.


class Factors(Protocol):
    """The mass matrix in one pose, factorised once for any number of loads."""

    # The inertia that each joint feels, less what rounding alone could give it. From the tips inward.
    pivots: dict[Joint, Expression]

    def solve(
        self, loads: Mapping[Frame, Load], base_acceleration: Expression, *, moving: bool = True
    ) -> dict[Joint, Response]:
        """Unless it is `moving`, the speeds' own terms are left out, so that this applies the inverse mass matrix."""
