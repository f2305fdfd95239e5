"""A human body in the plane, with both legs as one: toes, foot, shank, thigh, and the head, arms and trunk."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from linkwork.errors import not_negative
from linkwork.mechanics.chain import chain
from linkwork.mechanics.contact import Contact
from linkwork.mechanics.forces.muscle import hill
from linkwork.mechanics.link import Link
from linkwork.model.draft import Draft, Expression
from linkwork.model.scene import Shape
from linkwork.model.system import System
from linkwork.studies.jump.kimura import add_measures
from linkwork.units import GRAVITY

# Length as a share of the height (Drillis and Contini). Then Dempster's figures, as Winter gives them: the share of
# the mass, for both sides; and the mass centre from the lower end and the radius of gyration, as shares of the length.
SEGMENTS = {
    "shank": (0.246, 2 * 0.0465, 1 - 0.433, 0.302),
    "thigh": (0.245, 2 * 0.1, 1 - 0.433, 0.323),
    "trunk": (0.288, 0.678, 0.626, 0.496),
}
LINKS = ("toes", "foot", *SEGMENTS)  # A stiff foot has no toes.
FOOT_LENGTH, ANKLE_HEIGHT, FOOT_MASS, FOOT_GYRATION = 0.152, 0.039, 2 * 0.0145, 0.475

# All that follows is assumed. The places of the ankle and the ball, from the heel; and the toes' share of the mass.
_ANKLE, _BALL, _TOES = 0.22, 0.75, 0.25
_SOLE = {"friction": 0.9, "sink": 0.008, "damping": 1.0}


@dataclass(frozen=True)
class Joint:
    """Angles are in degrees of extension from standing straight. Torques are shares of weight times height."""

    link: str
    way: int  # The sign of an extension, in the link's relative angle.
    limits: tuple[float, float]
    extensors: float
    flexors: float
    best: float  # Where the extensors are strongest, and how far from there they have lost 63%.
    width: float
    speed: float  # At which a muscle has no force left, in rad/s.
    damping: float


JOINTS = {
    "toe": Joint("foot", 1, (-70, 20), 0.025, 0.01, -30, 70, 30, 0.0003),
    "ankle": Joint("shank", 1, (-45, 50), 0.29, 0.07, -15, 60, 30, 0.001),
    "knee": Joint("thigh", -1, (-150, 0), 0.40, 0.17, -65, 65, 28, 0.001),
    "hip": Joint("trunk", 1, (-135, 20), 0.38, 0.22, -65, 85, 22, 0.001),
}


class _Skeleton:
    """The links from the toes up, and where the sole meets the ground."""

    def __init__(self, mass: float, height: float, toe: bool) -> None:
        self._mass, self.scale = mass, mass * GRAVITY * height
        foot, front = FOOT_LENGTH * height, _BALL if toe else 1.0
        to_ankle = complex((_ANKLE - front) * foot, ANKLE_HEIGHT * height)
        length, self.pitch = abs(to_ankle), float(np.angle(to_ankle))
        # Each joint's relative angle when the body stands straight.
        self.straight = {"toe": self.pitch - math.pi, "ankle": math.pi / 2 - self.pitch, "knee": 0.0, "hip": 0.0}
        self.links: list[Link] = []
        if toe:
            self._add((1 - _BALL) * foot, _TOES * FOOT_MASS, 0.5, FOOT_GYRATION, name="toes")
            sprung = self._jointed("toe") | {"stiffness": 0.01 * self.scale, "rest": self.straight["toe"]}
            self._add(length, (1 - _TOES) * FOOT_MASS, 0.6, FOOT_GYRATION, **sprung)
        else:
            self._add(length, FOOT_MASS, 0.6, FOOT_GYRATION, name="foot")
        for name in ("ankle", "knee", "hip"):
            tall, share, com, gyration = SEGMENTS[JOINTS[name].link]
            self._add(tall * height, share, com, gyration, **self._jointed(name))
        self.contacts = [Contact("tip", self.links[0].name or "", at=0, **_SOLE)]
        for name, place in {"ball": _BALL, "heel": 0.0}.items():
            point = (place - front) * foot * length / to_ankle
            self.contacts.append(Contact(name, "foot", at=(point.real, point.imag), **_SOLE))

    def _jointed(self, name: str) -> dict[str, Any]:
        joint = JOINTS[name]
        limits = sorted(self.straight[name] + joint.way * math.radians(each) for each in joint.limits)
        return {"name": joint.link, "motor": True, "limits": tuple(limits), "damping": joint.damping * self.scale}

    def _add(self, length: float, share: float, com: float, gyration: float, **joint: Any) -> None:
        mass = share * self._mass
        self.links.append(Link(length, mass, com * length, mass * (gyration * length) ** 2, **joint))


@functools.lru_cache(maxsize=8)
def body(mass: float, height: float, toe: bool) -> System:
    """Standing straight, with its toes' tip at the origin. Its inputs are "brace" and the activations, within ±1."""
    skeleton = _Skeleton(mass, height, toe)
    draft = Draft.of(chain(skeleton.links, base="free", forces=skeleton.contacts))
    angles = [math.pi] * toe + [skeleton.pitch] + [math.pi / 2] * 3
    draft.values |= {each.position: x + math.pi / 2 for each, x in zip(draft.structure.joints, angles, strict=True)}
    draft.values["base.y"] = -_SOLE["sink"] / 2
    draft.input("brace")
    strength = draft.param("strength", 1.0, "", not_negative)
    for number, name in enumerate(list(JOINTS)[not toe :], start=2):
        draft.values[f"{JOINTS[name].link}.stop_sink"] = 0.3
        scale, weight = strength * draft.constant(skeleton.scale), draft.constant(mass * GRAVITY)
        _add_muscles(draft, name, number, skeleton.straight[name], scale, weight)
    add_measures(draft)
    _add_outputs(draft, height)
    return draft.finish()


def _add_muscles(draft: Draft, name: str, number: int, straight: float, scale: Expression, weight: Expression) -> None:
    joint, states = JOINTS[name], draft.states
    angle = joint.way * (draft.outputs[f"{joint.link}.angle"] - draft.constant(straight))
    below, *beyond = draft.structure.joints[number - 2 :]
    speed = joint.way * (states[beyond[0].rate] - states[below.rate])
    extensors = joint.extensors * ca.exp(-(((angle - math.radians(joint.best)) * (1 / math.radians(joint.width))) ** 2))
    activation = draft.input(f"{name}.activation")
    share = speed * (1 / joint.speed)
    # Bracing tenses both sides alike. That gives no torque at rest, but damps the joint at once, with no delay.
    both = draft.inputs["brace"] * ca.fmin(extensors, joint.flexors) * (1 - ca.fabs(activation))
    pull = (ca.fmax(activation, 0) * extensors + both) * hill(share)
    pull -= (ca.fmax(-activation, 0) * joint.flexors + both) * hill(-share)
    draft.connect(f"{joint.link}.torque", joint.way * scale * pull)
    if name != "toe":
        draft.output(f"tau{list(JOINTS).index(name)}", joint.way * scale * pull, "N*m")
    draft.output(f"{name}.extension", angle, "rad")
    draft.output(f"{name}.speed", speed, "rad/s")
    # What a controller may know of its body: its extensors' share at this angle, and the torque that holds its weight.
    above = ca.vertcat(*(states[each.position] for each in beyond))
    draft.output(f"({name}.extensors)", extensors)
    draft.output(f"({name}.load)", joint.way * weight * ca.sum1(ca.gradient(draft.outputs["com_y"], above)), "N*m")


def _add_outputs(draft: Draft, height: float) -> None:
    out = draft.outputs
    draft.output("ground_force", sum(out[f"{name}.force_y"] for name in ("tip", "ball", "heel")), "N")
    draft.output("lean", out["com_x"] - (out["tip.x"] + out["heel.x"]) / 2, "m")
    head = ("(head.x)", "(head.y)")
    for name, axis in zip(head, "xy", strict=True):
        draft.output(name, 1.55 * out[f"trunk.tip_{axis}"] - 0.55 * out[f"trunk.joint_{axis}"], "m")
    heel, ankle = ("heel.x", "heel.y"), ("shank.joint_x", "shank.joint_y")
    draft.scene = [shape for shape in draft.scene if shape.kind != "trace"]
    draft.scene += [Shape("string", heel, ankle), Shape("string", heel, ("ball.x", "ball.y"))]
    draft.scene += [
        Shape("oval", ("trunk.tip_x", "trunk.tip_y"), head, 0.09 * height),
        Shape("trace", ("com_x", "com_y")),
    ]
