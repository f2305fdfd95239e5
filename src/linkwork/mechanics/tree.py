"""What the making of a mechanism is, in the plane and in space alike."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from linkwork.errors import InputError, as_list, not_negative, suggestion
from linkwork.mechanics import outputs
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.equations import add_dynamics
from linkwork.mechanics.instruments import Instrument
from linkwork.mechanics.joint import Joint
from linkwork.mechanics.lagrange_form import add_printed_form, applied_forces
from linkwork.mechanics.part import Constraint, ForceElement, Part
from linkwork.mechanics.points import Point
from linkwork.model.draft import Draft, Expression
from linkwork.model.hybrid.friction import DryFriction
from linkwork.model.structure import JointStates, Structure
from linkwork.model.system import System

MAX_LINKS = 1000


class Jointed(Protocol):
    """What a Link and a Body both say of their joints."""

    @property
    def parent(self) -> str | None: ...
    @property
    def damping(self) -> float: ...
    @property
    def stiffness(self) -> float | None: ...
    @property
    def rest(self) -> float: ...
    @property
    def friction(self) -> float | tuple[float, float] | None: ...


def checked_parts(forces: object, constraints: object, points: object, sensors: object) -> list[Part]:
    groups = [
        (forces, ForceElement, 'forces must hold Force values, such as Force("push", "link1")'),
        (constraints, Constraint, 'constraints must hold such values as Pin("knee", "link2", "link3")'),
        (points, Point, 'points must hold Point values, such as Point("pen", "link1")'),
        (sensors, Instrument, 'sensors must hold such values as Gyro("gyro", "link1")'),
    ]
    parts = list[Part]()
    for given, kind, rule in groups:
        for part in as_list(given):
            if not isinstance(part, kind):
                raise InputError(f"{rule}, not {part!r:.200}.")
            parts.append(part)
    return parts


def require_regular(system: System) -> System:
    """A mass matrix that is singular in a pose with nothing special about it is singular in all."""
    system.check_pose(0.0, np.random.default_rng(0).uniform(0.5, 2.5, len(system.states)), system.values)
    return system


class Tree(Assembly):
    """The assembly of some links and parts. `finish` derives its System."""

    def __init__(self, base: str, base_axes: str, gravity: float, parts: Sequence[Part]) -> None:
        super().__init__(Draft())
        self.base_kind, self._parts = base, parts
        self._is_linkage = any(isinstance(part, Constraint) for part in parts)
        self.gravity = self.draft.param("gravity", gravity, "m/s^2")
        self.base_states = {axis: JointStates("base", f"base.{axis}", f"base.v{axis}") for axis in base_axes}
        # The motors' inputs, by their joints.
        self.motors: dict[Joint, str] = {}
        self.unheld: set[Joint] = set()  # The freedoms between a mechanism that flies and nothing.

    def _move_ground(self) -> None:
        """With the accelerations that inputs give it."""
        draft, ground, states = self.draft, self.ground, self.base_states
        ground.position = self.vector(*(draft.states[names.position] for names in states.values()))
        ground.velocity = self.vector(*(draft.states[names.rate] for names in states.values()))
        for axis, names in states.items():
            draft.rates[names.rate] = draft.input(f"base.a{axis}", "m/s^2")
        self.ground_acceleration = self.vector(*(draft.rates[names.rate] for names in states.values()))

    def _parent_name(self, number: int, name: str, link: Jointed, earlier: Sequence[str]) -> str:
        """It also makes sure of the link's own."""
        noun, key = self.noun, f"{self.noun}{number}"
        if name == "base" or name in earlier:
            raise InputError(f'{noun} {number} is named "{name}", which is taken. Give it another.', key=f"{key}.name")
        if link.parent not in (None, "base", *earlier):
            advice = suggestion(link.parent, ["base", *earlier])
            message = f'{noun} "{name}" has parent "{link.parent}", which is not an earlier {noun}. {advice}'
            raise InputError(message, key=f"{key}.parent")
        return link.parent or ["base", *earlier][-1]

    def _damping(self, joint: Joint, link: Jointed) -> Expression:
        unit = f"{joint.words.effort_unit}*s/{joint.words.unit}"
        return self.draft.param(f"{joint.states.link}.damping", link.damping, unit, not_negative)

    def _add_spring(self, joints: Iterable[Joint], link: Jointed, *, has_rest: bool = True) -> None:
        """The same on each of a link's freedoms."""
        first, *_ = joints = list(joints)
        draft, name, travel = self.draft, first.states.link, first.words.unit
        stiffness = draft.param(
            f"{name}.stiffness", link.stiffness, f"{first.words.effort_unit}/{travel}", not_negative
        )
        for joint in joints:
            stretch = joint.travel - (draft.param(f"{joint.name}.rest", link.rest, travel) if has_rest else 0)
            self.loads[joint.body].effort -= stiffness * stretch
            self.potential_energy += stiffness * stretch**2 / 2
        draft.declare(Structure(springs={f"{name}.stiffness": 0.0}))

    def _motor_input(self, joint: Joint) -> Expression:
        self.motors[joint] = joint.effort_name
        return self.draft.input(joint.effort_name, joint.words.effort_unit)

    def _add_friction(self, joint: Joint, link: Jointed) -> None:
        names = joint.name, joint.states.rate, joint.reference
        joint.friction = DryFriction.declare(self.draft, *names, link.friction, joint.words.effort_unit)
        self.loads[joint.body].effort += joint.friction.force

    def lighten(self) -> None:
        """Take away what inertia is there only to keep the mass matrix regular, before efforts act on every freedom."""

    @abstractmethod
    def _add_joint_outputs(self, name: str) -> None: ...

    @abstractmethod
    def _add_momenta(self) -> None: ...

    @abstractmethod
    def _add_scene(self, *, traced: bool) -> None:
        """`traced` tells whether the last tip leaves a trail."""

    def finish(self) -> System:
        for loading in self.beforehand:
            loading()
        applied = applied_forces(self)  # Before the constraints add their own.
        add_dynamics(self)
        outputs.add_totals(self)
        for name in self.bodies:
            outputs.add_body_outputs(self, name)
            self._add_joint_outputs(name)
        if applied is not None:
            add_printed_form(self, applied)
        self._add_momenta()
        for finishing in (*self.afterwards, *self.last):
            finishing()
        self._add_scene(traced=not self._is_linkage and not any(isinstance(part, Point) for part in self._parts))
        self.draft.declare(Structure(passive=self.passive and not self.base_states))
        self.draft.derived = True
        return self.draft.finish()
