"""A task for an agent, and many episodes of it at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkwork.errors import InputError, numbers, positive, require_known
from linkwork.learn.space import ordered, ranges
from linkwork.model.draft import Draft
from linkwork.model.functions import Term, term
from linkwork.model.system import Floats, System
from linkwork.solve.requests import with_signals
from linkwork.solve.settings import STEPPING
from linkwork.solve.stepper import Stepper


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


class Episodes:
    """Each is a member of a Stepper. Every step counts here, so they are read and written where they lie."""

    def __init__(self, task: Task, size: int) -> None:
        system = with_signals(task.system)
        require_known("input", task.actions, system.inputs, key="actions")
        require_known("option", task.solver or (), STEPPING, key="solver")
        if not task.actions:
            raise InputError("actions must give (lower, upper) for at least one input.", key="actions")
        self._driven, self._choices = list(task.actions), _choices(task)
        self._lower, self._upper = np.transpose([ordered(f"actions.{name}", x) for name, x in task.actions.items()])
        self.observed = len(task.observe or system.states)
        drawn = {name: (start, start) for name, start in zip(system.states, system.start, strict=True)}
        drawn |= ranges(system, "vary", task.vary or {})
        least, most = np.transpose(list(drawn.values()))
        self._least = least
        self._span = most - least
        self._varied = list(drawn)[len(system.states) :]
        system, watch = _with_verdicts(system, task)
        self._stepper = Stepper(system, task.period, members=size, watch=watch, **(task.solver or {}))
        self._residents = self._stepper._residents
        first = self._residents.rows[watch[0]]
        self._observations = slice(first, first + self.observed)
        self._flags = slice(first + self.observed + 1, first + len(watch))

    def reset(self, mask: Any, random: np.random.Generator) -> NDArray[np.intp]:
        """Start those in `mask`, or with None all, now. Return their numbers."""
        system, members = self._stepper.system, self._stepper._chosen(mask)
        for name in system.inputs if mask is None else ():
            self._residents.write(name, system.defaults[name])
        self.begin(members, random)
        self._residents.advance(0.0)
        return members

    def begin(self, members: NDArray[np.intp], random: np.random.Generator) -> None:
        """They start in the next step, and do not move in it."""
        drawn = self._least + self._span * random.random((len(members), len(self._least)))
        states = len(self._least) - len(self._varied)
        for name, values in zip(self._varied, drawn.T[states:], strict=True):
            self._residents.write(name, values, members)
        self._residents.restart(members, drawn[:, :states], np.floor(random.random(len(members)) * 2**52))

    def act(self, actions: Any) -> None:
        actions = np.asarray(actions)
        columns = self._scaled(actions) if self._choices is None else self._chosen(actions, self._choices)
        for name, values in zip(self._driven, columns, strict=True):
            self._residents.write(name, values)

    def _chosen(self, actions: NDArray[Any], choices: Floats) -> list[Floats]:
        whole = actions.size == self._residents.size and actions.dtype.kind in "iu"
        if not whole or actions.min() < 0 or actions.max() >= choices.shape[1]:
            raise InputError(f"an action must be a whole number below {choices.shape[1]}, but is {actions!r:.200}.")
        return [each.take(actions.ravel()) for each in choices]

    def _scaled(self, actions: NDArray[Any]) -> list[Floats]:
        if actions.size != self._residents.size * len(self._driven):
            raise InputError(f"an action must have {len(self._driven)} numbers, but the shape is {actions.shape}.")
        if np.isnan(actions).any():
            raise InputError("an action is NaN. Has the policy diverged?")
        shares = (np.clip(actions.reshape(-1, len(self._driven)), -1, 1).astype(float) + 1) / 2
        return list((self._lower + shares * (self._upper - self._lower)).T)

    def step(self) -> None:
        self._residents.advance(self._stepper.period)

    def read(self) -> tuple[Any, Floats, Any, Any]:
        """The observations, the rewards, and which have terminated and which are truncated."""
        residents = self._residents
        observations = residents.table(self._observations, np.float32)
        rewards = residents.read("(reward)")
        terminated, truncated = residents.table(self._flags, bool).T
        if (ended := self._stepper.ended).any():
            terminated |= ended
            observations = np.nan_to_num(observations)
            rewards = np.nan_to_num(rewards, posinf=0, neginf=0)
        return observations, rewards, terminated, truncated


def _choices(task: Task) -> Floats | None:
    """As (inputs, choices)."""
    if task.choices is None:
        return None
    table = numbers("choices", task.choices)
    if not 0 < table.size == len(task.choices) * len(task.actions):
        raise InputError(f"each of the choices must have a value for each of {list(task.actions)}.", key="choices")
    return table.reshape(len(task.choices), -1).T


def _with_verdicts(system: System, task: Task) -> tuple[System, list[str]]:
    """Add the observations, the reward and the two ways to end as outputs, and also return their names."""
    draft = Draft.of(system)
    terms = {f"(observation {number})": each for number, each in enumerate(task.observe or system.states)}
    terms |= {"(reward)": task.reward, "(terminate)": task.terminate}
    for name, given in terms.items():
        draft.output(name, term(draft, name.strip("()"), given))
    draft.output("(truncate)", draft.t >= draft.constant(positive("until", task.until) - 1e-9 * task.period))
    return draft.finish(), [*terms, "(truncate)"]
