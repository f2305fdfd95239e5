"""A function that is solved in the call that brings it: traced or recalled, put in a System, solved and verified."""

import functools
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.model.draft import Draft
from linkwork.model.system import System, Trigger
from linkwork.model.tracing.obstacles import TooLarge
from linkwork.model.tracing.renewing import recalled, with_traces
from linkwork.model.tracing.traced_function import TracedFunction, warn_of_calls
from linkwork.model.tracing.user_function import UserFunction
from linkwork.solve.assembly.starts import shared_values
from linkwork.solve.familiar import substitutes
from linkwork.solve.job import Job
from linkwork.solve.outcome import Outcome
from linkwork.solve.results import Run, solve_one
from linkwork.solve.settings import Settings, usual_limit
from linkwork.solve.verification import corrected

# Past this, a vectorised function under SciPy does as well, and nothing need be compiled.
MOST_STATES = 2000


class NotNative(Exception):
    """The call is one for SciPy, to solve or to refuse in its own words."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise NotNative(what)


@functools.lru_cache(maxsize=32)
def names_for(size: int) -> tuple[str, ...]:
    return "t", *(f"y[{index}]" for index in range(size))


class Call(NamedTuple):
    """`functions` has the derivative, and then a condition for each of the `triggers`."""

    functions: Sequence[UserFunction]
    triggers: Sequence[Trigger]
    start: Floats
    settings: Settings  # Its method may be one of those that have substitutes.
    limit: int | None = None  # Of steps.
    dense: bool = False

    def solved(self) -> Run:
        point = np.concatenate([[self.settings.t0], self.start])
        traces = [recalled(function, point) for function in self.functions]
        require(self.settings.method == "stiff" or not isinstance(traces[0].obstacle, TooLarge), "it is too large")
        run = self._solved_with(traces)
        if others := corrected(run):
            run = self._solved_with(others)
        warn_of_calls(run.system.traced_functions)
        return run

    def _solved_with(self, traces: list[TracedFunction]) -> Run:
        asked, substituted = self.settings, self.settings.method in substitutes.METHODS
        if any(traced.callback for traced in traces):
            if substituted:  # A function that is called has no exact Jacobian, and SciPy's own methods call it less.
                warn_of_calls(traces)
                raise NotNative("it cannot be compiled")
            # One that is called may change what another reads, so none may keep the numbers that it saw.
            traces = [traced.called() for traced in traces]
        # Where SciPy's own steps are promised, no switch is located.
        table = len(traces[0].tape.table) if traces[0].tape else 0
        system = _system(traces, self.triggers, located=substituted and table <= substitutes.LONGEST_LOCATED)
        limit = self.limit or usual_limit(system, abs(asked.until - asked.t0), asked.max_step)
        values = shared_values(system, {}, asked.direction)
        for settings in substitutes.attempts(asked.method, asked) if substituted else [asked]:
            settings = settings if settings.max_steps == limit else replace(settings, max_steps=limit)
            run = solve_one(Job(system, settings, self.start[None], values), pieces=self.dense)
            if run.outcome != Outcome.STEP_LIMIT or run.steps + run.rejected >= limit:
                break
        return run


_SYSTEMS: dict[Hashable, System] = {}


def _system(traces: list[TracedFunction], triggers: Sequence[Trigger], *, located: bool) -> System:
    """A trace with the same structure as an earlier one needs only its numbers put in, which is far quicker."""
    states = traces[0].names[1:]
    key = (len(states), located, *[traced.structure for traced in traces], *[each.behaviour for each in triggers])
    if (last := _SYSTEMS.get(key)) is None:
        draft = Draft()
        for name in states:
            draft.state(name)
        draft.rates = dict(zip(states, traces[0].express(draft, breakpoints=located), strict=True))
        for trigger, traced in zip(triggers, traces[1:], strict=True):
            draft.events.append((trigger, traced.express(draft, breakpoints=False)[0], None))
        if len(_SYSTEMS) >= 64:
            _SYSTEMS.clear()
        last = draft.finish()
    system = _SYSTEMS[key] = with_traces(last, traces)
    return system
