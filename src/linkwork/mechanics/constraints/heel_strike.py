"""A walker's change of foot."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import casadi as ca
import numpy as np

from linkwork.errors import InputError, positive
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.contact import ground_of
from linkwork.mechanics.frame import Frame
from linkwork.mechanics.joint import Joint
from linkwork.mechanics.part import Constraint
from linkwork.mechanics.planar.frame import turned
from linkwork.model.draft import Expression, Jump, column, elements
from linkwork.model.settings import Setting, as_param
from linkwork.model.system import Trigger

# The share by which the two legs' inertias may differ.
_UNLIKE = 1e-6


@dataclass(frozen=True)
class HeelStrike(Constraint):
    """The heel strike of a walker, at which its legs swap roles.

    The base is a walker's stance foot, and the tip of `link` its swing foot. When that lands, they change places.

    The impact is plastic: the new foot sticks, and the old one leaves freely. The links from the base to `link` then
    swap roles, so the first is always the stance leg. The two legs must be alike, but for any mass at the swing foot.
    The ground is that of `Contact`, with its parameter "ground.slope".

    It is the event "<name>". The event "<name>.falls" ends the run when the hip reaches the ground. The outputs are
    "<name>.distance", of the stance foot along the ground, and "<name>.clearance", of the swing foot above it.

    Args:
        least_step: as a share of the leg's length. A shorter step is only a scuff in mid-swing, and is let through.
    """

    name: str
    link: str
    _: KW_ONLY
    least_step: Annotated[float, Setting("", positive)] = 0.1

    @property
    def _walked(self) -> str:
        return f"({self.name} walked)"

    def _prepare(self, assembly: Assembly) -> None:
        assembly.require_plane(f'the heel strike "{self.name}"', self.name, "Use a Contact for each foot.")
        if assembly.base_kind != "fixed" or not assembly.ground.position.is_zero():
            raise InputError(
                "a heel strike needs a fixed base for its stance foot, and there can be one.", key=self.name
            )
        origin, _, along = ground_of(assembly)
        assembly.ground.position = origin + assembly.draft.mode(self._walked) * along
        assembly.stands = True

    def _add_to(self, assembly: Assembly) -> None:
        draft, name, legs = assembly.draft, self.name, self._legs(assembly)
        along, walked = ground_of(assembly).along, draft.modes[self._walked]
        reaches = [joint.body.to_world(joint.body.tip) for joint in legs]
        hip, foot, stance = sum(reaches[: len(legs) // 2]), sum(reaches), legs[: len(legs) // 2]
        least = as_param(draft, name, self, "least_step") * sum(joint.body.length for joint in stance)
        step, clearance = ca.dot(foot, along), ca.dot(foot, turned(along))
        draft.output(f"{name}.distance", walked, "m")
        draft.output(f"{name}.clearance", clearance, "m")

        def strike() -> None:
            if assembly.restraints or draft.structure.friction_modes:
                raise InputError("a heel strike cannot be combined with constraints or dry friction.", key=name)
            jump = {**self._changed(assembly, legs), self._walked: walked + step}
            draft.events.append((Trigger(name, direction=-1, guarded=True, rigid=True), clearance, jump))
            draft.guards[name] = ca.sign(draft.derivative_of(ca.dot(hip, along))) * step > least
            draft.stop_when(f"{name}.falls", -ca.dot(hip, turned(along)))

        assembly.afterwards.append(strike)
        assembly.passive = False  # Each step lowers its base.

    def _legs(self, assembly: Assembly) -> list[Joint]:
        """From the stance foot to the swing foot."""
        legs = [assembly.joint(self.link, f'the heel strike "{self.name}"', self.name)]
        while legs[0].parent is not assembly.ground:
            legs.insert(0, assembly.links[legs[0].parent.name])
        if len(legs) % 2 or not all(joint.turns for joint in assembly.joints):
            problem = f'needs hinges only, and two legs of as many links between the base and "{self.link}".'
            raise InputError(f"a heel strike {problem}", key=self.name)
        return legs

    def _changed(self, assembly: Assembly, legs: list[Joint]) -> Jump:
        """The impulse acts at the new foot, so it keeps the momenta of all the motions about that foot."""
        draft, joints = assembly.draft, assembly.joints
        becomes = dict(zip(joints, joints, strict=True)) | dict(zip(legs, reversed(legs), strict=True))
        turns = {joint: math.pi if 2 * place < len(legs) else -math.pi for place, joint in enumerate(legs)}
        pose = {joint.states.position: becomes[joint].position + turn for joint, turn in turns.items()}
        rates, swapped = column(joint.rate for joint in joints), column(becomes[joint].rate for joint in joints)
        foot = ca.jacobian(legs[-1].body.velocity_of(legs[-1].body.tip), swapped)

        def inertia(body: Frame, of: Expression, first: Expression = 0, second: Expression = 0) -> Expression:
            """Between its motions about two feet, each given by its own slopes along the rates `of`."""
            centre, spin = ca.jacobian(body.velocity_of(body.com), of), ca.jacobian(body.omega, of)
            return body.mass * (centre - first).T @ (centre - second) + body.inertia * spin.T @ spin

        bodies = [joint.body for joint in joints]
        momenta = sum(inertia(body, swapped, foot) for body in bodies) @ swapped
        given = ca.SX.sym("momenta", len(joints))
        speeds = ca.substitute(column(draft.after_jump(pose, elements(assembly.accelerate(given)))), given, momenta)

        modelled = ca.hessian(ca.SX(draft.outputs["kinetic_energy"]), rates)[0]
        modelled = ca.reshape(column(draft.after_jump(pose, elements(ca.densify(ca.vec(modelled))))), modelled.shape)
        self._require_alike(
            assembly, modelled, sum(inertia(body, swapped, foot, foot) for body in bodies), foot.T @ foot
        )
        return pose | dict(zip((joint.states.rate for joint in joints), elements(speeds), strict=True))

    def _require_alike(self, assembly: Assembly, modelled: Expression, true: Expression, at_foot: Expression) -> None:
        """The mass matrix after the change must be that of the bodies, but for a mass at the foot that has left."""
        draft, rest = assembly.draft, modelled - true
        rest -= at_foot * ca.dot(rest, at_foot) / ca.sumsqr(at_foot)
        states = column(draft.states.values())
        pose = np.random.default_rng(0).uniform(0.5, 2.5, states.numel())
        margin = ca.substitute(_UNLIKE * ca.norm_fro(modelled) - ca.norm_fro(rest), states, pose)
        problem = f'the legs of the heel strike "{self.name}" differ, so they cannot change places.'
        cure = "Give them the same lengths and masses, mirrored, and hang any other link from the hip."
        draft.require(f"{problem} {cure}", margin)
