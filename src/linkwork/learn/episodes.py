"""A task for an agent, and many episodes of it at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError, numbers, positive, require_known
from linkwork.learn.starts import Starts
from linkwork.learn.tune.space import ordered, ranges
from linkwork.model.draft import Draft
from linkwork.model.functions import Definition, express
from linkwork.model.system import System
from linkwork.model.tracing.renewing import for_stepping
from linkwork.solve.assembly.starts import starts_of
from linkwork.solve.requests import require_system, with_signals
from linkwork.solve.settings import STEPPING
from linkwork.solve.stepper import Stepper

# Gives that many uniform numbers for each of the members, as (count, members).
Uniforms: TypeAlias = Callable[[NDArray[np.intp], int], Floats]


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
        vary: (lower, upper) of the starts and parameters that each episode draws, in this order.
        solver: method, dt, rtol and atol, as for `simulate`.
    """

    system: System
    period: float
    actions: Mapping[str, tuple[float, float]]
    reward: Definition
    until: float
    choices: Sequence[ArrayLike] | None = None
    observe: Sequence[Definition] | None = None
    terminate: Definition = 0.0
    vary: Mapping[str, tuple[float, float]] | None = None
    solver: Mapping[str, Any] | None = None

    def _starts(self, system: System) -> Starts:
        return Starts(system, ranges(system, "vary", self.vary or {}))


class Episodes:
    """Each is a member of a Stepper. Every step counts here, so they are read and written where they lie."""

    def __init__(self, task: Task, size: int) -> None:
        with for_stepping(require_system(task.system)) as stepped:
            system = with_signals(stepped)
        require_known("input", task.actions, system.inputs, key="actions")
        require_known("option", task.solver or (), STEPPING, key="solver")
        if not task.actions:
            raise InputError.of("actions", "must give (lower, upper) for at least one input.")
        self._driven, self._choices = list(task.actions), _choices(task)
        self._lower, self._upper = np.transpose([ordered(f"actions.{name}", x) for name, x in task.actions.items()])
        self.observed = len(task.observe or system.states)
        self._starts = task._starts(system)
        # What an episode may leave changed for the next.
        self._undone = {name: system.defaults[name] for name in self._driven}
        with for_stepping(system):
            system, watch = _with_verdicts(system, task)
        self.stepper = Stepper(system, task.period, members=size, watch=watch, **(task.solver or {}))
        self._storage = self.stepper._storage
        first = self._storage.rows[watch[0]]
        self._watched = slice(first, first + len(watch))

    def reset(self, members: NDArray[np.intp], uniforms: Uniforms, options: Mapping[str, object]) -> None:
        """Start them now."""
        starts = self._starts.changed(options) if options else self._starts
        system = starts.system
        self._undone |= {name: system.defaults[name] for name in starts.ends if name in system.positions}
        self.begin(members, uniforms, starts)
        self._storage.advance(0.0)

    def begin(self, members: NDArray[np.intp], uniforms: Uniforms, starts: Starts | None = None) -> None:
        """They start in the next step, and do not move in it."""
        starts = starts or self._starts
        drawn = uniforms(members, max(1, len(starts.ends)))
        system, values = starts.system, self._undone | starts.values(drawn)
        given = {name: values.pop(name) for name in (*system.states, *system.structure.turns) if name in values}
        states = list(map(given.get, system.states, system.start))
        if system.equations.constraints:
            states = list(starts_of(system, "vary", given, values, self._storage.job.settings.t0).T)
        for name, value in values.items():
            self._storage.write(name, value, members)
        # Noise is a hash of this number, so it owes nothing to the start. A draw of its own would shift the next start
        # away from the one that Gymnasium's environments have for the same seed.
        self._storage.restart(members, states, drawn[0] * 2.0**53)

    def act(self, actions: ArrayLike) -> None:
        actions = np.asarray(actions)
        columns = self._scaled(actions) if self._choices is None else self._chosen(actions, self._choices)
        for name, values in zip(self._driven, columns, strict=True):
            self._storage.write(name, values)

    def _chosen(self, actions: NDArray[np.number], choices: Floats) -> list[Floats]:
        whole = actions.size == self._storage.size and actions.dtype.kind in "iu"
        # Without its sign a negative number is huge, so one pass finds both.
        if not whole or actions.astype(np.int64, copy=False).view(np.uint64).max() >= choices.shape[1]:
            raise InputError(f"an action must be a whole number below {choices.shape[1]}, but is {actions!r:.200}.")
        return [each.take(actions.ravel(), mode="clip") for each in choices]

    def _scaled(self, actions: NDArray[np.number]) -> list[Floats]:
        if actions.size != self._storage.size * len(self._driven):
            raise InputError(f"an action must have {len(self._driven)} numbers, but the shape is {actions.shape}.")
        if np.isnan(actions).any():
            raise InputError("an action is NaN. Has the policy diverged?")
        shares = (np.clip(actions.reshape(-1, len(self._driven)), -1, 1).astype(float) + 1) / 2
        return list((self._lower + shares * (self._upper - self._lower)).T)

    def step(self) -> None:
        self._storage.advance(self.stepper.period)

    def read(self) -> tuple[NDArray[np.float32], Floats, Bools, Bools]:
        """The observations, the rewards, and which have terminated and which are truncated."""
        table = self._storage.table(self._watched).T
        observations, rewards = table[: self.observed].astype(np.float32).T, table[self.observed].copy()
        terminated, truncated = table[-2:] != 0
        if (ended := self.stepper.ended).any():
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
    terms = {f"observation {number}": each for number, each in enumerate(task.observe or system.states)}
    terms |= {"reward": task.reward, "terminate": task.terminate}
    for key, given in terms.items():
        draft.output(f"({key})", express(draft, key, given))
    draft.output("(truncate)", draft.t >= draft.constant(positive("until", task.until) - 1e-9 * task.period))
    return draft.finish(), [f"({key})" for key in (*terms, "truncate")]
