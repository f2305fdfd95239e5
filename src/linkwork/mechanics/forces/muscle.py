"""A muscle after Hill, with a tendon that does not stretch."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import casadi as ca

from linkwork.errors import InputError, finite, not_negative, positive, require_known
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.joint import Joint
from linkwork.mechanics.part import At, ForceElement
from linkwork.mechanics.path import Path, Pulley
from linkwork.mechanics.planar.frame import angle_of, vector
from linkwork.model.draft import Draft, Expression, clipped
from linkwork.model.printed_form import Letter
from linkwork.model.scene import Shape
from linkwork.model.settings import Setting, as_param
from linkwork.model.structure import Structure

# The most that a stretching muscle gives, beside a still one; and the curvature of Hill's hyperbola.
_ECCENTRIC, _CURVATURE = 1.5, 0.35
_STEEPNESS = 4.0  # The exponent of the passive force, at the strain at which that is the muscle's strength.


def hill(speed: Expression) -> Expression:
    """The share of its force that a muscle has, when it shortens at this share of its top speed."""
    shortening = clipped(speed, 0, 1)
    stretching = ca.fmax(-speed, 0) * (1 + 1 / _CURVATURE)
    spare = _ECCENTRIC - 1
    return (1 - shortening) / (1 + shortening / _CURVATURE) + spare * stretching / (spare + stretching)


@dataclass(frozen=True)
class Muscle(ForceElement):
    """A Hill-type muscle. It runs from a point of `link` to one of `other`, or has constant moment `arms`, or both.

    Its input is "<name>.excitation", which acts from 0 to 1, and its state is ".activation". Its outputs are ".force";
    ".length" and ".speed", of its fibres; and ".power", of the active force. The passive force's is in the energy.

    Args:
        strength: its active force when fully active, and still at its `optimal_length`.
        at, other_at, over: its ends, and the pulleys on its way, as for a `Rope`.
        tendon_length: the part of that way that is not fibre.
        arms: by link, its moment arm at that link's joint, which is positive if it turns the link counter-clockwise.
        pose: by link, the joint's angle at which that arm adds no length; by default zero. A muscle that has only arms
            is at its optimal length there.
        max_speed: of shortening, in optimal lengths per second.
        width: the strain, either way, at which it has lost 63% of its strength.
        passive_strain: the strain at which the passive force is as large as the strength.
        rise, fall: the time constants of the activation.
    """

    name: str
    link: str | None = None
    other: str = "base"
    _: KW_ONLY
    strength: Annotated[float, Setting("N", not_negative)]
    optimal_length: Annotated[float, Setting("m", positive)]
    at: At = None
    other_at: At = None
    over: Sequence[Pulley] = ()
    tendon_length: Annotated[float, Setting("m", not_negative)] = 0.0
    arms: Annotated[Mapping[str, float] | None, Setting("m")] = None
    pose: Annotated[Mapping[str, float] | None, Setting("rad")] = None
    max_speed: Annotated[float, Setting("1/s", positive)] = 10.0
    width: Annotated[float, Setting("", positive)] = 0.45
    passive_strain: Annotated[float, Setting("", positive)] = 0.6
    rise: Annotated[float, Setting("s", positive)] = 0.01
    fall: Annotated[float, Setting("s", positive)] = 0.04

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, table in {"arms": self.arms, "pose": self.pose}.items():
            if not isinstance(table, Mapping | None):
                raise InputError.of(key, f"must map links' names to numbers, but is {table!r:.200}.")
            for link, value in (table or {}).items():
                finite(f"{key}.{link}", value)
        require_known("link with a moment arm", self.pose or (), self.arms or (), key="pose")
        if self.link is not None:
            return
        if not self.arms:
            raise InputError.of("link", "is missing: give a muscle its two ends, or its moment arms.")
        unused = {"other": "base", "at": None, "other_at": None, "over": (), "tendon_length": 0}
        for key in (key for key, default in unused.items() if getattr(self, key) not in (default, [])):
            raise InputError.of(key, "is for a muscle that runs between points: give its link too, or leave this out.")

    def _add_to(self, assembly: Assembly) -> None:
        draft, name, owner = assembly.draft, self.name, f'the muscle "{self.name}"'
        strength, optimal, fastest, width, strained = (
            as_param(draft, name, self, key)
            for key in ("strength", "optimal_length", "max_speed", "width", "passive_strain")
        )
        path, arms = self._path(assembly, owner), self._arms(assembly, owner)
        length = optimal
        if path:
            length = path.length - assembly.size(f"{name}.tendon_length", self.tendon_length, "m", not_negative)
        for joint, arm in arms.items():
            link = joint.name
            length -= arm * (joint.travel - assembly.size(f"{name}.pose.{link}", (self.pose or {}).get(link, 0), "rad"))
        strain, speed = length / optimal - 1, draft.derivative_of(length)
        active = strength * self._activation(draft) * ca.exp(-((strain / width) ** 2))
        active *= hill(-speed / (fastest * optimal))
        exponent, scale = ca.fmax(strain, 0) * _STEEPNESS / strained, strength / math.expm1(_STEEPNESS)
        force = active + scale * ca.expm1(exponent)
        assembly.potential_energy += scale * optimal * strained / _STEEPNESS * (ca.expm1(exponent) - exponent)
        assembly.lettered += [(Letter("s", name), length), (Letter("v", name), speed), (Letter("F", name), force)]
        assembly.passive = False  # It may start active.
        if path:
            path.pull(force)
            path.draw("muscle")
        for joint, arm in arms.items():
            assembly.loads[joint.body].effort += arm * force
        if not path and not assembly.in_space:
            _draw_past(assembly, arms)
        draft.output(f"{name}.force", force, "N")
        draft.output(f"{name}.length", length, "m")
        draft.output(f"{name}.speed", speed, "m/s")
        draft.output(f"{name}.power", -active * speed, "W")

    def _path(self, assembly: Assembly, owner: str) -> Path | None:
        if self.link is None:
            return None
        if self.link == self.other and not self.over:
            raise InputError(f'{owner} has both ends on "{self.link}", so it would move nothing.', key=self.name)
        start = assembly.anchor(owner, self.link, self.at, f"{self.name}.at")
        end = assembly.anchor(owner, self.other, self.other_at, f"{self.name}.other_at")
        return Path(assembly, owner, self.name, start, end, self.over)

    def _arms(self, assembly: Assembly, owner: str) -> dict[Joint, Expression]:
        arms = {}
        for link, arm in (self.arms or {}).items():
            if not (joint := assembly.joint(link, owner, self.name)).turns:
                raise InputError(f'{owner} has a moment arm at "{link}", which slides.', key=self.name)
            arms[joint] = assembly.size(f"{self.name}.arms.{link}", arm)
        return arms

    def _activation(self, draft: Draft) -> Expression:
        given = draft.input(f"{self.name}.excitation")
        draft.declare(Structure(limits={f"{self.name}.excitation": 1.0}))
        # Unlike fmax, this has its whole slope at zero, where a muscle rests.
        excitation = ca.if_else(given < 0, 0, ca.if_else(given > 1, 1, given))
        activation = draft.state(f"{self.name}.activation")
        rise, fall = (as_param(draft, self.name, self, key) for key in ("rise", "fall"))
        short = excitation - activation
        draft.rates[f"{self.name}.activation"] = short / ca.if_else(short < 0, fall, rise)
        return activation


def _draw_past(assembly: Assembly, arms: Mapping[Joint, Expression]) -> None:
    """From the middle of the link before the first joint, past each joint at its arm, to the last link."""
    joints = sorted(arms, key=assembly.joints.index)
    first, last = joints[0].parent, joints[-1].body
    places = [first.position_of(joints[0].arm / 2)] * (first is not assembly.ground)
    for joint in joints:
        between = angle_of(joint.body) - (0 if joint.parent is assembly.ground else joint.travel / 2)
        places.append(joint.body.position + arms[joint] * vector(ca.cos(between), ca.sin(between)))
    spans = list(itertools.pairwise(map(assembly.shown, [*places, last.position_of(last.tip / 3)])))
    belly = spans[-2:][0]
    assembly.draft.scene += [Shape("muscle" if span is belly else "string", *span) for span in spans]
