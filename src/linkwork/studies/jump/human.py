"""The human body under a controller that pushes by the paper's law, and then lands."""

from __future__ import annotations

import functools
import math
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import casadi as ca
from scipy.optimize import root

from linkwork.arrays import Floats
from linkwork.control.design.operating_point import levels, point_of, trim
from linkwork.control.loop.closed_loop import close
from linkwork.control.loop.hardware import Actuator, Range
from linkwork.control.loop.law import Controller, Law
from linkwork.errors import InputError, finite, not_negative, positive, unknown
from linkwork.learn.tune.search import Tuned
from linkwork.learn.tune.tune import tune
from linkwork.model.draft import Draft, Expression, clipped
from linkwork.model.system import System
from linkwork.solve.jacobian import Slopes
from linkwork.studies.jump import anatomy, kimura
from linkwork.units import GRAVITY

Gains = dict[str, Expression]

MASS, HEIGHT, DELAY, UNTIL = 67.5, 1.75, 0.04, 2.5
_PERIOD, _LAG = 0.005, 0.04
# The angles of the shank, thigh and trunk in degrees, and when the push begins.
_POSES = {"squat": (58, 150, 45), "countermovement": (84, 94, 86)}
PUSH = {"squat": 0.2, "countermovement": 0.7}
# What is learned, with its bounds. Gains are those for a body of the default size, and are scaled to any other.
BOUNDS = {
    "plan.P?": (0, 2000),
    "plan.D?": (-800, 800),
    "plan.*.aim": (0.8, 3.2),
    "plan.*.onset": (0, 0.25),
    "plan.toe": (0, 1),
    "plan.brace": (0, 1),
    "plan.*.stiffness": (0, 600),
    "plan.*.damping": (0, 80),
    "plan.*.landing": (-1.4, 0.4),
    "plan.*.lean": (-1500, 1500),
    "plan.*.drift": (-500, 500),
}
DIP_BOUNDS = {"plan.dip.time": (0.2, 0.7), "plan.dip.brace": (0, 1), "plan.dip.*.depth": (0.5, 1.5)}
# The height, less what it costs to fall, or not to be still, upright and over the feet at the end.
COST = f"-height + (t < {UNTIL}) * (1 + {UNTIL} - t) + 3 * lean^2 + 0.03 * (phi3 - 1.3)^2"
RUNNING = f"(t > {UNTIL - 0.5}) * tanh(0.1 * (ankle.speed^2 + knee.speed^2 + hip.speed^2) + 3 * vx^2)"
# No two jumps are alike. A plan that is learned on one alone stands on a knife's edge.
VARY = {"strength": (0.95, 1.05), "ground.slope": (-0.004, 0.004)}


SOLVER: dict[str, Any] = {"method": "rk45", "rtol": 1e-4, "atol": 1e-4, "max_steps": 30_000}


def learn(jumper: System, *, running: str = RUNNING, **options: Any) -> Tuned:
    """Tune the plan, from the values that it has. `options` are those of `tune`."""
    bounds = BOUNDS | (DIP_BOUNDS if "plan.dip.time" in jumper.params else {})
    usual: Any = {"trials": 8, "vary": VARY, "population": 32, "spread": 0.03, "search": "cma"}
    return tune(jumper, bounds, COST, running=running, until=UNTIL, **SOLVER | usual | options)


@functools.cache
def learned() -> dict[str, dict[str, float]]:
    return tomllib.loads(Path(__file__).with_name("learned.toml").read_text(encoding="utf-8"))


def _eased(share: Expression) -> Expression:
    share = clipped(share, 0, 1)
    return share**2 * (3 - 2 * share)


@dataclass(frozen=True, kw_only=True)
class Plan(Controller):
    """Hold a pose or dip; from each joint's onset on, push; and once the ground is felt to be gone, brace to land."""

    start: str
    weight: float
    height: float

    def _command(self, law: Law) -> list[Expression]:
        values = learned()[self.start].items()
        p = {key: law.param(key, x, positive if key in ("rise", "dip.time") else finite, unit="") for key, x in values}
        since, flown = law.draft.t - PUSH[self.start], law.keep(shown="flown")
        support = law.read("ground_force") / law.draft.constant(self.weight)
        flown.set(landing := ca.logic_or(flown.value, ca.logic_and(since > 0.1, support < 0.05)))
        pushing = {name: (1 - landing) * _eased((since - p[f"{name}.onset"]) / p["rise"]) for name in kimura.JOINTS}
        commands = {"brace": ca.if_else(landing, p["brace"], p.get("dip.brace", 0) * (1 - pushing["hip"]))}
        commands["toe.activation"] = p["toe"] * pushing["ankle"]
        for name in kimura.JOINTS:
            stand = ca.if_else(landing, self._landing(law, p, name, ca.fmin(support, 1)), self._waiting(law, p, name))
            stand, push = (self._activation(law, name, torque) for torque in (stand, self._push(law, p, name)))
            commands[f"{name}.activation"] = stand + pushing[name] * (push - stand)
        return [commands[name] for name in law.drives]

    def _size(self, law: Law) -> Expression:
        return law.draft.constant(self.weight * self.height / (MASS * GRAVITY * HEIGHT))

    def _activation(self, law: Law, name: str, torque: Expression) -> Expression:
        share = ca.if_else(torque > 0, law.read(f"({name}.extensors)"), anatomy.JOINTS[name].flexors)
        return Range(-1, 1).clip(torque / (law.draft.constant(self.weight * self.height) * share))

    def _push(self, law: Law, p: Gains, name: str) -> Expression:
        """The paper's law, but that each joint may aim past upright."""
        way, number = anatomy.JOINTS[name].way, kimura.JOINTS.index(name) + 1
        aim = math.pi / 2 + way * (p[f"{name}.aim"] - math.pi / 2)
        torque = kimura.torque(p[f"P{number}"], p[f"D{number}"], law.read(f"phi{number}"), law.read("vx"), aim)
        return way * self._size(law) * torque

    def _held(
        self, law: Law, p: Gains, stem: str, name: str, pose: Expression, lean: Expression, carried: Expression
    ) -> Expression:
        """A damped spring to the pose; and as far as the joint carries weight, that weight and the balance."""
        miss = pose - law.read(f"{name}.extension")
        speed = law.read(f"{name}.speed")
        spring = p[f"{stem}.stiffness"] * miss - p[f"{stem}.damping"] * speed
        balance = p[f"{stem}.lean"] * (law.read("lean") - lean) + p[f"{stem}.drift"] * law.read("vx")
        return self._size(law) * (spring + carried * balance) + carried * law.read(f"({name}.load)")

    def _landing(self, law: Law, p: Gains, name: str, support: Expression) -> Expression:
        return self._held(law, p, name, name, p[f"{name}.landing"], 0, support)

    def _waiting(self, law: Law, p: Gains, name: str) -> Expression:
        first = _extensions(_POSES[self.start])[name]
        lean = law.keep_first(law.read("lean"))
        if "dip.time" not in p:
            return self._held(law, p, name, name, first, lean, 1)
        down = _eased(1 + (law.draft.t - PUSH[self.start]) / p["dip.time"])
        pose = first + down * p[f"dip.{name}.depth"] * (_extensions(_POSES["squat"])[name] - first)
        return self._held(law, p, f"dip.{name}", name, pose, lean, 1)


def _extensions(pose: tuple[float, float, float]) -> dict[str, float]:
    shank, thigh, trunk = map(math.radians, pose)
    return {"ankle": shank - math.pi / 2, "knee": shank - thigh, "hip": trunk - thigh}


def posed(start: str, mass: float, height: float, toe: bool) -> System:
    """The bare body, at rest in its first pose."""
    body = anatomy.body(mass, height, toe)
    pose = {f"phi{number}": math.radians(x) for number, x in enumerate(_POSES[start], start=1)}
    loads, shares = (levels(body, pose, [f"({name}.{key})" for name in kimura.JOINTS]) for key in ("load", "extensors"))
    guess = dict(zip(body.inputs[-3:], loads / (shares * mass * GRAVITY * height), strict=True))
    fixed = pose | dict.fromkeys(["base.x", "tip.stretch", "heel.stretch"], 0.0)
    rest = trim(body, fixed, free=list(guess), guess=guess | _foot_under_load(body, pose, toe))
    return replace(body, start=tuple(rest.state.values()), resting_inputs=tuple(rest.inputs.values()))


def _foot_under_load(body: System, pose: dict[str, float], toe: bool) -> dict[str, float]:
    """Where the forces on the sole balance. `trim` alone goes astray, on the huge accelerations of so light a foot."""
    point, slopes = point_of(body, pose), Slopes(body, ["potential_energy"])
    names = ["base.y", *(joint.position for joint in body.structure.joints[: 1 + toe])]
    places = [body.states.index(name) for name in names]
    end = len(body.structure.rate_of)

    def imbalance(values: Floats) -> list[float]:
        """The vertical force; and the moments about the tip and the ball, which turn all the links beyond."""
        point[places] = values
        gradient = slopes(point)[1][-1]
        return [gradient[places[0]], *(gradient[first:end].sum() for first in places[1:])]

    return dict(zip(names, root(imbalance, point[places]).x, strict=True))


def standing(mass: float, height: float, toe: bool) -> float:
    """The height of its mass centre."""
    return float(levels(anatomy.body(mass, height, toe), None, ["com_y"])[0])


def add_fall(draft: Draft, height: float) -> None:
    """It has fallen when the knee, the hip or the shoulder is near the ground."""
    knee, hip, shoulder = (draft.outputs[name] for name in ("thigh.joint_y", "trunk.joint_y", "trunk.tip_y"))
    lowest = ca.fmin(ca.fmin(knee * 3, hip), shoulder - draft.constant(0.1 * height))
    draft.stop_when("fallen", draft.constant(0.17 * height) - lowest)


@functools.lru_cache(maxsize=8)
def system(
    start: str = "squat", mass: float = MASS, height: float = HEIGHT, toe: bool = True, delay: float = DELAY
) -> System:
    if start not in _POSES:
        raise unknown("start", start, _POSES, key="start")
    for key, value, least, most in (("mass", mass, 10, 250), ("height", height, 0.8, 2.5)):
        if not least <= finite(key, value) <= most:
            raise InputError.of(key, f"must be from {least} to {most} in SI units, but is {value:g}.")
    body = posed(start, mass, height, toe)
    plan = Plan(drives=body.inputs, start=start, weight=mass * GRAVITY, height=height)
    muscles = dict.fromkeys(body.inputs, Actuator(lag=_LAG))
    draft = Draft.of(close(body, plan, period=_PERIOD, delay=DELAY, actuators=muscles))
    draft.values["loop.delay"] = not_negative("delay", delay)
    rise = draft.outputs["com_y"] - draft.constant(standing(mass, height, toe))
    # Only the first flight counts, and not a bounce after it.
    draft.greatest("height", ca.if_else(draft.t < PUSH[start] + 0.9, rise, 0), "m")
    add_fall(draft, height)
    return draft.finish()
