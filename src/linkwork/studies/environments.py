"""The tasks behind linkwork's Gymnasium ids."""

import math
from dataclasses import replace
from typing import Any

from linkwork.control.operating import trim
from linkwork.learn.episodes import Task
from linkwork.learn.gym import Env, VectorEnv
from linkwork.mechanics.chain import chain
from linkwork.mechanics.link import Link
from linkwork.model.draft import Draft
from linkwork.model.signals import gusts
from linkwork.model.system import Frozen
from linkwork.studies import pole
from linkwork.studies.jump import human


def cart_pole() -> Task:
    """Gymnasium's own CartPole-v1, whose angle is clockwise from upright."""
    return Task(
        system=chain([Link.slider(1.0, motor=True), Link.rod(1.0, 0.1)], gravity=9.8),
        period=0.02,
        actions={"link1.force": (-10, 10)},
        choices=[-10, 10],
        observe=["x1", "v1", "pi - theta2", "-omega2"],
        reward=1.0,
        terminate="abs(x1) > 2.4 or abs(pi - theta2) > radians(12)",
        until=10,
        vary=dict.fromkeys(["x1", "v1", "omega2"], (-0.05, 0.05)) | {"theta2": (math.pi - 0.05, math.pi + 0.05)},
        solver={"method": "euler", "dt": 0.02},
    )


def kanto() -> Task:
    """The flexible owaka in gusts of 1.5 m/s, without the person's delay."""
    start = tuple(trim(pole.kanto(), {"hand": 0, "wind": 1.5}).state.values())
    return Task(
        system=replace(pole.kanto(), start=start, signals=Frozen({"wind": gusts(1.5)})),
        period=0.05,
        actions={"hand.acceleration": (-5, 5)},
        observe=["hand", "hand.speed", "tilt", "tilt_rate", "bend", "omega1", "omega8"],
        reward="1 - (hand / reach)^2 / 2 - hand.acceleration^2 / 50",
        until=30,
        solver={"dt": 0.01},
    )


def jump() -> Task:
    """The human body from a squat. Its reward is the height above standing, for as long as it stays up."""
    draft = Draft.of(body := human.posed("squat", human.MASS, human.HEIGHT, True))
    human.add_fall(draft, human.HEIGHT)
    return Task(
        system=draft.finish(),
        period=0.01,
        actions={name: (0, 1) if name == "brace" else (-1, 1) for name in body.inputs},
        observe=[*body.states[1:14], "lean", "ground_force / 662"],
        reward=f"0.01 + max(com_y - {human.standing(human.MASS, human.HEIGHT, True)}, 0)",
        until=human.UNTIL,
        vary=human.VARY,
        solver={"method": "rk45", "rtol": 1e-4, "atol": 1e-4},
    )


_TASKS = {task.__name__: task for task in (cart_pole, kanto, jump)}


def single(name: str, render_mode: None = None, **changes: Any) -> Env:
    return Env(replace(_TASKS[name](), **changes))


def vector(name: str, num_envs: int = 1, render_mode: None = None, **changes: Any) -> VectorEnv:
    return VectorEnv(replace(_TASKS[name](), **changes), num_envs)
