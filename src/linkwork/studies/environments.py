"""The entry points of linkwork's Gymnasium ids, and the task of the one that belongs to no study."""

import math
import sys
from collections.abc import Mapping
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import gymnasium

from linkwork.errors import InputError, count, finite
from linkwork.learn.episodes import Task
from linkwork.learn.gym import Env, VectorEnv
from linkwork.learn.starts import Starts
from linkwork.mechanics.chain import chain
from linkwork.mechanics.link import Link
from linkwork.model.system import System
from linkwork.registry import studies

_CART_POLE_START = 0.05


def _cart_pole_ends(low: float, high: float) -> dict[str, tuple[float, float]]:
    """For each observation to run from `low` to `high`, in Gymnasium's order."""
    return {"x1": (low, high), "v1": (low, high), "theta2": (math.pi - low, math.pi - high), "omega2": (-low, -high)}


class _CartPoleStarts(Starts):
    """With CartPole-v1's options, "low" and "high"."""

    def changed(self, options: Mapping[str, object]) -> Starts:
        options, ends = dict(options), self.ends
        if options.keys() & {"low", "high"}:
            low = finite("low", options.pop("low", -_CART_POLE_START))
            high = finite("high", options.pop("high", _CART_POLE_START))
            if low > high:
                raise InputError.of("low", f"must not be above high, but they are {low:g} and {high:g}.")
            ends = ends | _cart_pole_ends(low, high)
        return Starts(self.system, ends).changed(options)


class _CartPole(Task):
    def _starts(self, system: System) -> Starts:
        """Gymnasium's angle turns the other way, so the same random number must give the other end of the range."""
        ends = super()._starts(system).ends
        return _CartPoleStarts(system, ends | {name: ends[name][::-1] for name in ends.keys() & {"theta2", "omega2"}})


def cart_pole() -> Task:
    """Gymnasium's own CartPole-v1, whose angle is clockwise from upright."""
    ends = _cart_pole_ends(-_CART_POLE_START, _CART_POLE_START)
    return _CartPole(
        system=chain([Link.slider(1.0, motor=True), Link.rod(1.0, 0.1)], gravity=9.8),
        period=0.02,
        actions={"link1.force": (-10, 10)},
        choices=[-10, 10],
        observe=["x1", "v1", "pi - theta2", "-omega2"],
        reward=1.0,
        terminate="abs(x1) > 2.4 or abs(pi - theta2) > radians(12)",
        until=10,
        vary={name: (min(pair), max(pair)) for name, pair in ends.items()},
        solver={"method": "euler", "dt": 0.02},
    )


def _task(name: str, steps: int | None, changes: Mapping[str, Any]) -> Task:
    """Gymnasium's `max_episode_steps`, which is -1 for no limit, takes the place of the task's own time limit."""
    makers = {key: maker for study in studies() for key, maker in study.environments.items()}
    task = replace(resolve_name(makers[name])() if name in makers else cart_pole(), **changes)
    if steps is None:
        return task
    until = sys.float_info.max if steps == -1 else count("max_episode_steps", steps) * task.period
    return replace(task, until=min(until, changes.get("until", until)))


def single(name: str, render_mode: str | None = None, **changes: Any) -> Env:
    # `make` keeps max_episode_steps for a wrapper, which can only shorten an episode, so it is read from the call.
    # Registering a limit and leaving all to that wrapper would instead cut short an `until` that is longer.
    caller = sys._getframe(1)
    call = caller.f_locals if caller.f_code is gymnasium.make.__code__ else {}
    steps = call.get("max_episode_steps") or getattr(call.get("env_spec"), "max_episode_steps", None)
    return Env(_task(name, steps, changes), render_mode)


vars(single)["metadata"] = Env.metadata  # From which `make` knows that it can offer "human" and "rgb_array_list".


def vector(
    name: str, num_envs: int = 1, render_mode: str | None = None, max_episode_steps: int | None = None, **changes: Any
) -> VectorEnv:
    return VectorEnv(_task(name, max_episode_steps, changes), num_envs, render_mode)
