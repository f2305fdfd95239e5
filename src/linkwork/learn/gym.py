"""Any System as a Gymnasium environment, single or vectorised. Importing this registers linkwork's own."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork.arrays import Bools, Floats, Indices, Pixels
from linkwork.errors import InputError, count, extra, warn
from linkwork.learn.episodes import Episodes, Task
from linkwork.learn.starts import Streams
from linkwork.registry import studies

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = extra("gymnasium", "linkwork.learn.gym", "gym")

__all__ = ["Env", "Task", "VectorEnv"]

Observation: TypeAlias = NDArray[np.float32]
Info: TypeAlias = dict[str, object]

_LARGEST = float(np.finfo(np.float32).max)


def _spaces(task: Task, episodes: Episodes) -> tuple[gymnasium.Space[Any], gymnasium.Space[Any]]:
    """Of one episode's observation and action."""
    observation = gymnasium.spaces.Box(-_LARGEST, _LARGEST, (episodes.observed,), np.float32)
    if task.choices is not None:
        return observation, gymnasium.spaces.Discrete(len(task.choices))
    return observation, gymnasium.spaces.Box(-1, 1, (len(task.actions),), np.float32)


class _Camera(Protocol):
    def frames(self) -> list[Pixels]: ...


class _Rendered:
    """What the single and the vectorised environment share."""

    metadata: dict[str, Any]
    _episodes: Episodes
    _camera: _Camera | None = None

    def _render_as(self, render_mode: str | None, task: Task) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            warn(
                f'render_mode is "{render_mode}", but this environment draws only as "rgb_array", so nothing is drawn.'
            )
            render_mode = None
        self.render_mode, self.metadata = render_mode, self.metadata | {"render_fps": 1 / task.period}

    def _frames(self) -> list[Pixels]:
        if self.render_mode is None:
            warn('render() draws nothing unless the environment is made with render_mode="rgb_array".')
            return []
        if self._camera is None:  # Named like an entry point, since drawing is a layer above this one.
            self._camera = importlib.import_module("linkwork.draw.scene.frames").Camera(self._episodes.stepper)
        return self._camera.frames()


class Env(_Rendered, gymnasium.Env[Observation, ArrayLike]):
    """A System and a `Task` as a Gymnasium environment.

    The `options` of a reset give a number or (lower, upper) for any state or parameter, for that episode.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, task: Task, render_mode: str | None = None) -> None:
        self._episodes = Episodes(task, 1)
        self.observation_space, self.action_space = _spaces(task, self._episodes)
        self._render_as(render_mode, task)

    def _uniforms(self, members: Indices, count: int) -> Floats:
        return self.np_random.random((count, 1))

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, object] | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self._episodes.reset(np.arange(1), self._uniforms, options or {})
        self._camera = None
        return self._episodes.read()[0][0], {}

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, Info]:
        self._episodes.act(action)
        self._episodes.step()
        observations, rewards, terminated, truncated = self._episodes.read()
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), {}

    def render(self) -> Any:
        return next(iter(self._frames()), None)


class VectorEnv(_Rendered, gymnasium.vector.VectorEnv[Observation, ArrayLike, Floats | Bools]):
    """Many copies of an `Env` that step at once, as a Gymnasium vector environment.

    Gives what Gymnasium's `SyncVectorEnv` of `Env`s gives, for the same seeds and actions.

    So an episode that has ended starts again in the next step, whose action it ignores and whose reward is zero.
    """

    metadata = Env.metadata | {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}

    def __init__(
        self, task: Task, num_envs: int = 1, render_mode: str | None = None, max_episode_steps: int | None = None
    ) -> None:
        self.num_envs = count("num_envs", num_envs)
        if max_episode_steps is not None:
            task = replace(task, until=min(task.until, count("max_episode_steps", max_episode_steps) * task.period))
        self._episodes = Episodes(task, self.num_envs)
        self.single_observation_space, self.single_action_space = _spaces(task, self._episodes)
        self.observation_space = gymnasium.vector.utils.batch_space(self.single_observation_space, self.num_envs)
        self.action_space = gymnasium.vector.utils.batch_space(self.single_action_space, self.num_envs)
        self._render_as(render_mode, task)
        self._ended, self._streams = np.arange(self.num_envs), Streams(self.num_envs, self.np_random)

    def _seed(self, seed: int | Sequence[int | None], members: Indices) -> None:
        seeds = range(seed, seed + self.num_envs) if isinstance(seed, int) else seed
        if np.ndim(np.asarray(seeds)) != 1 or len(seeds) != self.num_envs:
            raise InputError.of("seed", f"must be an int or a list of {self.num_envs:,}, but is {seed!r:.200}.")
        for member in members.tolist():
            if seeds[member] is not None:
                self._streams.seed(member, gymnasium.utils.seeding.np_random(seeds[member])[0])

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Mapping[str, ArrayLike] | None = None
    ) -> tuple[Observation, Info]:
        """Member i is seeded with `seed + i`, or with the i-th of a list. The option "reset_mask" chooses members."""
        options = dict(options or {})
        members = self._episodes.stepper._chosen(options.pop("reset_mask", None))
        super().reset(seed=seed if isinstance(seed, int) else None)
        if seed is not None:
            self._seed(seed, members)
        self._episodes.reset(members, self._streams.take, options)
        self._ended, self._camera = np.setdiff1d(self._ended, members), None
        return self._episodes.read()[0], {}

    def step(self, actions: ArrayLike) -> tuple[Observation, Floats, Bools, Bools, Info]:
        self._episodes.act(actions)
        if len(fresh := self._ended):
            self._episodes.begin(fresh, self._streams.take)
        self._episodes.step()
        observations, rewards, terminated, truncated = self._episodes.read()
        rewards[fresh], terminated[fresh], truncated[fresh] = 0, False, False
        self._ended = (terminated | truncated).nonzero()[0]
        return observations, rewards, terminated, truncated, {}

    def render(self) -> Any:
        return tuple(self._frames()) or None


for _name in ("CartPole", *(name for study in studies() for name in study.environments)):
    gymnasium.register(
        f"linkwork/{_name}-v0",
        "linkwork.studies.environments:single",
        vector_entry_point="linkwork.studies.environments:vector",
        reward_threshold={"CartPole": 475.0}.get(_name),
        kwargs={"name": _name},
    )
