"""Thin bodies on ball joints, such as a spherical pendulum's rods, whose spin about their own axes has no inertia.

Nothing depends on that spin, as long as nothing twists the body. So the mass matrix is given an inertia for it, which
no other term has, and the motion is exactly that of the thin body.
"""

from collections.abc import Collection, Sequence

import casadi as ca
import numpy as np

from linkwork.errors import InputError
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.part import direction, offset
from linkwork.mechanics.solid import Body
from linkwork.mechanics.solids.member import Member
from linkwork.mechanics.spatial.frame import SpatialFrame
from linkwork.model.draft import Draft, column
from linkwork.model.foreign import is_opaque
from linkwork.model.structure import Structure

# Of the ballast, what is left for inverse dynamics: too little to show in a torque, but far above rounding.
LEAST_SHARE = 1e-7


def give_ballast(assembly: Assembly, member: Member) -> bool:
    """If it needs any."""
    if not _spins_idly(member.given, member.children):
        return False
    frame = member.frame
    frame.ballast = assembly.mass * frame.length**2 * frame.along @ frame.along.T
    axial = (joint for joint in member.joints[-3:] if (ca.dot(joint.axis, frame.along) ** 2).is_one())
    assembly.draft.declare(Structure(idle_spins=tuple(joint.states.rate for joint in axial)))
    return True


def _spins_idly(body: Body, children: Sequence[Body]) -> bool:
    along = direction("along", body.along)

    def on_axis(at: object) -> bool:
        place = 0.0 if at is None else offset("at", at)
        return isinstance(place, float) or not np.cross(place, along).any()

    thin = body.shape in ("point", "rod") and not body.radius and not body.armature and on_axis(body.com)
    return thin and body.joint in ("ball", "free") and all(x.joint == "ball" and on_axis(x.at) for x in children)


def require_untwisted(draft: Draft, frames: Sequence[SpatialFrame], inputs: Collection[str]) -> None:
    """In states, and with parameters and these `inputs`, that have nothing special about them."""
    spins = column(draft.derivative_of(ca.dot(each.along, each.omega)) for each in frames)
    turning = column(ca.norm_2(draft.derivative_of(each.omega)) for each in frames)
    if is_opaque(function := ca.Function("f", symbols := draft.symbols(), [spins, turning])):
        return
    random = np.random.default_rng(0)
    arguments = [random.uniform(0.5, 1.5, (each.numel(), 8)) for each in symbols[:-1]]
    arguments[1] *= random.choice([-1, 1], arguments[1].shape)
    arguments[3] *= np.array([name in inputs for name in draft.inputs])[:, None]
    found, usual = (each.full() for each in function(*arguments, [value for _, value in draft.constants]))
    for frame, twisted in zip(frames, (abs(found) > 1e-6 * usual).any(axis=1), strict=True):
        if twisted:
            problem = (
                f'"{frame.name}" is thin, so nothing resists its spin about its own axis, but something twists it.'
            )
            cure = 'Give it a radius, as a cylinder or a ball has; or give it the joint "universal".'
            raise InputError(f"{problem} {cure}", key="body")
