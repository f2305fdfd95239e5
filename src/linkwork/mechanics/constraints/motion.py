"""Prescribed motion, of a joint or of the base."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Literal

import casadi as ca

from linkwork.errors import InputError
from linkwork.mechanics.assembly import Assembly, Restraint
from linkwork.mechanics.part import Constraint
from linkwork.model.constraints import Row
from linkwork.model.draft import Draft, Expression, Gap, Switch, column, used
from linkwork.model.foreign import calls_python
from linkwork.model.functions import express
from linkwork.model.scene import Shape
from linkwork.model.settings import Role, Setting
from linkwork.model.signals import Signal, as_signal
from linkwork.model.structure import Structure
from linkwork.model.system import Tie, Trigger


@dataclass(frozen=True)
class Motion(Constraint):
    """A prescribed motion.

    The joint of `link` follows `position` in time, whatever torque that takes.

    Its outputs are "<name>.torque", or ".force" for a slide or the base, and ".power".

    Args:
        link: a link's name, or "base" to shake the base along `axis`.
        position: the joint's angle or travel, relative to its parent: a number, a signal, a function of time, or text
            in t. Neither it nor its speed may jump. A signal's settings become parameters, as "<name>.slope".
    """

    _base_slides = True

    name: str
    link: str
    position: Annotated[Signal | Callable[[float], float] | float | str, Setting("{y}", role=Role.TARGET)]
    _: KW_ONLY
    axis: Literal["x", "y", "z"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.link == "base" and self.axis not in ("x", "y", "z"):
            found = "missing" if self.axis is None else repr(self.axis)
            raise InputError.of("axis", f'is {found}, but a motion of the base needs "x" or "y", or in space "z".')
        if self.link != "base" and self.axis is not None:
            raise InputError.of("axis", "is for a motion of the base. A link moves in its own joint.")

    def _expressed(self, draft: Draft, unit: str) -> list[Expression]:
        """The position, speed and acceleration."""
        name, first, known = self.name, len(draft.updates), len(draft.switches)
        if isinstance(self.position, Signal) or callable(self.position):
            position = ca.SX(as_signal(self.position)._express(name, unit, draft))
        elif isinstance(self.position, str):
            position = ca.SX(express(draft, f"{name}.position", self.position))
        else:
            position = draft.param(f"{name}.position", self.position, unit)
        if calls_python(ca.Function("f", draft.symbols(), [position])):
            cure = "Keep to NumPy's usual functions, or give a signal, such as signals.spline through its values."
            raise InputError.of(f"{name}.position", f"cannot be compiled, so its acceleration is not known. {cure}")
        if ca.depends_on(position, column([*draft.states.values(), *draft.inputs.values()])):
            raise InputError.of(
                f"{name}.position", "must depend on the time alone. To tie joints together, use a Gear."
            )
        cure = "Give the whole motion as a signal, or as text in t."
        draft.declare(Structure(geometry=dict.fromkeys(used(position, draft.params), cure)))
        speed = ca.jacobian(position, draft.t)
        switches = [each for each in draft.switches[known:] if ca.depends_on(ca.SX(each.varying), draft.t)]
        if len(draft.updates) > first or switches:
            _forbid_corners(draft, name, column([position, speed]), first, switches)
        return [position, ca.densify(speed), ca.densify(ca.jacobian(speed, draft.t))]

    def _prepare(self, assembly: Assembly) -> None:
        if self.link != "base":
            return
        if assembly.base_kind != "fixed":
            raise InputError(
                f'the motion "{self.name}" moves the base, so leave out base="{assembly.base_kind}".', key=self.name
            )
        if self.axis == "z":
            assembly.require_space('the axis "z"', self.name)
        draft, ground, way = assembly.draft, assembly.ground, assembly.unit(str(self.axis))
        position, speed, acceleration = assembly.motions[self.name] = self._expressed(draft, "m")
        ground.position, ground.velocity = ground.position + position * way, ground.velocity + speed * way
        assembly.ground_acceleration = assembly.ground_acceleration + acceleration * way
        draft.scene.append(Shape("rail", (0,) * len(assembly.axes), tuple(int(x == self.axis) for x in assembly.axes)))

        def report() -> None:
            force = ca.dot(assembly.ground_force(), way)
            draft.output(f"{self.name}.force", force, "N")
            draft.output(f"{self.name}.power", force * speed, "W")

        assembly.afterwards.append(report)

    def _add_to(self, assembly: Assembly) -> None:
        assembly.passive = False
        if self.link == "base":
            return
        draft, name, owner = assembly.draft, self.name, f'the motion "{self.name}"'
        joint = assembly.joint(self.link, owner, name)
        position, speed, _ = assembly.motions[name] = self._expressed(draft, joint.words.unit)

        def react(effort: Expression) -> None:
            assembly.loads[joint.body].effort += effort
            draft.output(f"{name}.{joint.words.motor}", effort, joint.words.effort_unit)
            draft.output(f"{name}.power", effort * speed, "W")

        tie = Tie(owner, joint.words.unit, prescribed=self.link)
        assembly.restraints.append(
            Restraint([Row(tie, joint.travel - position, 1 if joint.turns else assembly.reach)], react)
        )


def _forbid_corners(draft: Draft, name: str, motion: Expression, first_update: int, switches: list[Switch]) -> None:
    """Neither the updates that move a signal to its next piece, nor its switches, may change the `motion`."""
    jumped, has_jumped = draft.hidden_mode()

    def differs(one: Expression, other: Expression) -> Expression:
        return ca.mmax(ca.fabs(one - other) / (1 + ca.fabs(one))) > 1e-8

    if len(draft.updates) > first_update:
        before, (begun, has_begun) = dict(draft.hidden_mode() for _ in range(2)), draft.hidden_mode()
        draft.updates.insert(first_update, dict(zip(before, ca.vertsplit(motion), strict=True)))
        changed = ca.logic_and(has_begun, differs(motion, column(before.values())))
        draft.updates.append({jumped: ca.logic_or(has_jumped, changed), begun: 1})
    for number, switch in enumerate(switches, start=1):
        stair = ca.floor(switch.argument + 0.5)
        locks = (stair - 0.5, stair + 0.5) if switch.staircase else (-1, 1)
        changed = differs(*(ca.substitute(motion, switch.lock, ca.SX(lock)) for lock in locks))
        edge = ca.sin(math.pi * switch.argument) if switch.staircase else switch.argument
        draft.events.append((Trigger(f"({name} switch {number})"), edge, {jumped: ca.logic_or(has_jumped, changed)}))
    cure = "Give a smooth signal, such as signals.move or signals.spline."
    problem = f'the motion "{name}" has a jump or a corner, which would take an infinite force. {cure}'
    draft.gaps.append(Gap(Tie(f'the motion "{name}"', problem=problem), has_jumped, ca.SX(1e-9)))
