"""Any System as a Gymnasium environment, single or vectorised. Importing this registers linkwork's own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from linkwork.errors import InputError, count, extra, numbers, positive, require_known
from linkwork.learn.space import ordered, ranges
from linkwork.model.draft import Draft
from linkwork.model.functions import Term, term
from linkwork.model.system import Floats, System
from linkwork.solve.job import with_signals
from linkwork.solve.settings import STEPPING
from linkwork.solve.stepper import Stepper

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = extra("gymnasium", "linkwork.learn.gym", "gym")

__all__ = ["Env", "Task", "VectorEnv"]

_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, kw_only=True)
class Task:
    """What makes a System an environment.

    Args:
        period: the seconds in a step.
        actions: (lower, upper) for each input that the agent sets. An action is a Box, from -1 to 1 over those.
        choices: makes the actions discrete instead: the inputs' values for each.
        observe: names, or any text; by default the states.
        reward: for a step, worked out at its end.
        terminate: a condition that ends an episode. So does an event that stops the System, and a breakdown.
        until: the time at which an episode is truncated.
        vary: (lower, upper) of the starts and parameters that each episode draws.
        solver: method, dt, rtol and atol, as for `simulate`.
    """

    system: System
    period: float
    actions: Mapping[str, tuple[float, float]]
    reward: Term
    until: float
    choices: Sequence[Any] | None = None
    observe: Sequence[Term] | None = None
    terminate: Term = 0.0
    vary: Mapping[str, tuple[float, float]] | None = None
    solver: Mapping[str, Any] | None = None


class _Episodes:
    """The members of a Stepper, as a task sees them."""

    def __init__(self, task: Task, members: int) -> None:
        draft = Draft.of(system := with_signals(task.system))
        require_known("input", task.actions, system.inputs, key="actions")
        if not task.actions:
            raise InputError("actions must give (lower, upper) for at least one input.", key="actions")
        require_known("option", task.solver or (), STEPPING, key="solver")
        if task.choices is not None and not 0 < numbers("choices", task.choices).size == len(task.choices) * len(
            task.actions
        ):
            raise InputError(f"each of the choices must have a value for each of {list(task.actions)}.", key="choices")
        seen = {f"(observation {number})": each for number, each in enumerate(task.observe or system.states)}
        for name, given in (seen | {"(reward)": task.reward, "(terminate)": task.terminate}).items():
            draft.output(name, term(draft, name.strip("()"), given))
        draft.output("(truncate)", draft.t >= draft.constant(positive("until", task.until) - 1e-9 * task.period))
        watch, self._varied = [*seen, "(reward)", "(terminate)", "(truncate)"], ranges(system, "vary", task.vary or {})
        self.stepper = Stepper(draft.finish(), task.period, members=members, watch=watch, **(task.solver or {}))
        self._flags = slice(self.stepper._rows["(terminate)"], self.stepper._rows["(truncate)"] + 1)
        self._names, self._ends = (
            list(task.actions),
            np.array([ordered(f"actions.{name}", x) for name, x in task.actions.items()]).T,
        )
        self._choices = (
            None
            if task.choices is None
            else numbers("choices", task.choices).reshape(len(task.choices), len(self._names)).T
        )
        self.observation_space = gymnasium.spaces.Box(-_LARGEST, _LARGEST, (len(seen),), np.float32)
        self.action_space: Any = (
            gymnasium.spaces.Discrete(len(task.choices))
            if task.choices is not None
            else gymnasium.spaces.Box(-1, 1, (len(self._names),), np.float32)
        )
        least, most = (
            dict(zip(system.states, system.start, strict=True))
            | {name: ends[side] for name, ends in self._varied.items()}
            for side in (0, 1)
        )
        self._drawn, self._least, self._span = (
            list(least),
            np.array(list(least.values())),
            np.subtract(list(most.values()), list(least.values())),
        )

    def begin(self, members: Any, random: np.random.Generator) -> None:
        """They start in the Stepper's next call."""
        drawn, size = (
            self._least + self._span * random.random((len(members), len(self._least))),
            len(self.stepper.system.states),
        )
        for name, values in zip(self._drawn[size:], drawn.T[size:], strict=True):
            self.stepper._write(name, values, members)
        self.stepper._restart(members, drawn[:, :size], np.floor(random.random(len(members)) * 2**52))

    def act(self, actions: Any) -> None:
        actions, size = np.asarray(actions), len(self.stepper)
        if self._choices is not None:
            if (
                actions.size != size
                or actions.dtype.kind not in "iu"
                or actions.min() < 0
                or actions.max() >= self._choices.shape[1]
            ):
                raise InputError(
                    f"an action must be a whole number below {self._choices.shape[1]}, but is {actions!r:.200}."
                )
            values = [each.take(actions.ravel()) for each in self._choices]
        elif actions.size != size * len(self._names):
            raise InputError(f"an action must have {len(self._names)} numbers, but the shape is {actions.shape}.")
        elif np.isnan(actions).any():
            raise InputError("an action is NaN. Has the policy diverged?")
        else:
            values = list(
                (
                    self._ends[0]
                    + (np.clip(actions.reshape(size, -1), -1, 1).astype(float) + 1) / 2 * np.diff(self._ends, axis=0)
                ).T
            )
        for name, each in zip(self._names, values, strict=True):
            self.stepper._write(name, each, None)

    def rest(self) -> None:
        for name, resting in zip(self.stepper.system.inputs, self.stepper.system.resting_inputs, strict=True):
            self.stepper._write(name, resting, None)

    def read(self) -> tuple[Any, Floats, Any, Any]:
        """The observations, the rewards, and which have terminated and which are truncated."""
        stepper, first = self.stepper, self.stepper._driver.watched.start
        observations = stepper._get(slice(first, first + self.observation_space.shape[0]), np.float32)
        rewards, (terminated, truncated) = stepper["(reward)"], stepper._get(self._flags, bool).T
        if (ended := stepper.ended).any():
            terminated |= ended
            observations, rewards = np.nan_to_num(observations), np.nan_to_num(rewards, posinf=0, neginf=0)
        return observations, rewards, terminated, truncated


class Env(gymnasium.Env[Any, Any]):
    metadata: dict[str, Any] = {"render_modes": []}  # noqa: RUF012

    def __init__(self, task: Task, render_mode: None = None) -> None:
        self._episodes = _Episodes(task, 1)
        self.observation_space, self.action_space = self._episodes.observation_space, self._episodes.action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._episodes.rest()
        self._episodes.begin(np.arange(1), self.np_random)
        self._episodes.stepper._call(0.0)
        return self._episodes.read()[0][0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._episodes.act(action)
        self._episodes.stepper.step()
        observations, rewards, terminated, truncated = self._episodes.read()
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), {}


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """An episode that has ended starts again in the next step, whose action it ignores and whose reward is zero."""

    metadata: dict[str, Any] = {"render_modes": [], "autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, task: Task, num_envs: int = 1, render_mode: None = None) -> None:
        self.num_envs = count("num_envs", num_envs)
        episodes = self._episodes = _Episodes(task, self.num_envs)
        self.single_observation_space, self.single_action_space = episodes.observation_space, episodes.action_space
        self.observation_space = gymnasium.vector.utils.batch_space(episodes.observation_space, self.num_envs)
        self.action_space = gymnasium.vector.utils.batch_space(episodes.action_space, self.num_envs)
        self._ended = np.arange(self.num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if (mask := (options or {}).get("reset_mask")) is None:
            self._episodes.rest()
        members = self._episodes.stepper._chosen(mask)
        self._episodes.begin(members, self.np_random)
        self._episodes.stepper._call(0.0)
        self._ended = np.setdiff1d(self._ended, members)
        return self._episodes.read()[0], {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._episodes.act(actions)
        if len(self._ended):
            self._episodes.begin(self._ended, self.np_random)
        self._episodes.stepper.step()
        observations, rewards, terminated, truncated = self._episodes.read()
        rewards[self._ended], self._ended = 0, np.flatnonzero(terminated | truncated)
        return observations, rewards, terminated, truncated, {}


for _name, _maker in {"CartPole": "cart_pole", "Kanto": "kanto", "Jump": "jump"}.items():
    _entry = "linkwork.studies.environments:{}"
    gymnasium.register(
        f"linkwork/{_name}-v0",
        _entry.format("single"),
        vector_entry_point=_entry.format("vector"),
        kwargs={"name": _maker},
    )
