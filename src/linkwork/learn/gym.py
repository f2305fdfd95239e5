"""Any System as a Gymnasium environment, single or vectorised. Importing this registers linkwork's own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from linkwork.errors import count, extra
from linkwork.learn.episodes import Episodes, Task

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = extra("gymnasium", "linkwork.learn.gym", "gym")

__all__ = ["Env", "Task", "VectorEnv"]

_LARGEST = float(np.finfo(np.float32).max)


def _spaces(task: Task, episodes: Episodes) -> tuple[Any, Any]:
    """Of one episode's observation and action."""
    observation = gymnasium.spaces.Box(-_LARGEST, _LARGEST, (episodes.observed,), np.float32)
    if task.choices is not None:
        return observation, gymnasium.spaces.Discrete(len(task.choices))
    return observation, gymnasium.spaces.Box(-1, 1, (len(task.actions),), np.float32)


class Env(gymnasium.Env[Any, Any]):
    metadata: dict[str, Any] = {"render_modes": []}  # noqa: RUF012

    def __init__(self, task: Task, render_mode: None = None) -> None:
        self._episodes = Episodes(task, 1)
        self.observation_space, self.action_space = _spaces(task, self._episodes)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._episodes.reset(None, self.np_random)
        return self._episodes.read()[0][0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._episodes.act(action)
        self._episodes.step()
        observations, rewards, terminated, truncated = self._episodes.read()
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), {}


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """An episode that has ended starts again in the next step, whose action it ignores and whose reward is zero."""

    metadata: dict[str, Any] = {"render_modes": [], "autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, task: Task, num_envs: int = 1, render_mode: None = None) -> None:
        self.num_envs = count("num_envs", num_envs)
        self._episodes = Episodes(task, self.num_envs)
        self.single_observation_space, self.single_action_space = _spaces(task, self._episodes)
        self.observation_space = gymnasium.vector.utils.batch_space(self.single_observation_space, self.num_envs)
        self.action_space = gymnasium.vector.utils.batch_space(self.single_action_space, self.num_envs)
        self._ended = np.arange(self.num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        members = self._episodes.reset((options or {}).get("reset_mask"), self.np_random)
        self._ended = np.setdiff1d(self._ended, members)
        return self._episodes.read()[0], {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._episodes.act(actions)
        if len(self._ended):
            self._episodes.begin(self._ended, self.np_random)
        self._episodes.step()
        observations, rewards, terminated, truncated = self._episodes.read()
        rewards[self._ended] = 0
        self._ended = np.flatnonzero(terminated | truncated)
        return observations, rewards, terminated, truncated, {}


for _name, _maker in {"CartPole": "cart_pole", "Kanto": "kanto", "Jump": "jump"}.items():
    gymnasium.register(
        f"linkwork/{_name}-v0",
        "linkwork.studies.environments:single",
        vector_entry_point="linkwork.studies.environments:vector",
        kwargs={"name": _maker},
    )
