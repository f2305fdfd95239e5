"""A loop and its twins, under way. `page/engine/runner.js` does the same for a published page."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.lab.exhibit import ATOL, MOST_STEPS, RTOL, Exhibit, Loop
from linkwork.solve.outcome import Outcome
from linkwork.solve.stepper import Stepper

_TOO_FAST = "the motion would be too fast or too stiff to follow here."
_OBJECTIONS = {Outcome.UNDEFINED: "the equations would have no solution."}


class Runner:
    """A fixed step that suits the scenario may not suit the user's changes. So after one, it is `checked`."""

    def __init__(self, exhibit: Exhibit, loop: Loop, starts: Floats, t: float, options: Mapping[str, Any]) -> None:
        self.stepper = Stepper(loop.system, exhibit.period, starts, t0=t, watch=loop.names, **options)
        self.checked, self._names, self._storage = False, loop.names, self.stepper._storage
        self._own_step: float | None = exhibit.solver.get("dt")

    @property
    def rows(self) -> Floats:
        return self.stepper[self._names]

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.stepper.outcome[0])

    @property
    def broken(self) -> bool:
        """Whether its state is no longer worth anything. That of a jammed linkage still is."""
        return self.outcome.failed and self.outcome != Outcome.JAMMED

    @property
    def now(self) -> tuple[Floats, float]:
        return self.stepper.x[0], float(self.stepper.t[0])

    @property
    def shortened_step(self) -> float | None:
        dt = float(self.stepper["(dt)"][0])
        return dt if self._own_step and dt < self._own_step else None

    @property
    def ending(self) -> dict[str, object] | None:
        if (outcome := self.outcome) == Outcome.REACHED_END:
            return None
        caused = outcome in (Outcome.STOPPED, Outcome.ACCUMULATED)
        event = self.stepper.system.events[int(self.stepper["(cause)"][0])] if caused else None
        return {"outcome": outcome.name, "event": event}

    def step(self, inputs: Mapping[str, float] | None = None) -> None:
        if not (self.checked and self._own_step):
            return self.stepper.step(inputs)
        before, dt = self.stepper.snapshot(), self.shortened_step or self._own_step

        def tried(step: float) -> Floats:
            self.stepper.restore(before)
            self._storage.set_step(step)
            self.stepper.step(inputs)
            return self.stepper.x[0] * (np.nan if self.outcome.failed else 1)

        while True:
            fine, coarse = tried(dt / 2), tried(dt)
            with np.errstate(all="ignore"):
                error = np.max(abs(fine - coarse) / (RTOL * abs(fine) + ATOL))
            if error <= 1 or self.stepper.period / dt > MOST_STEPS / 4:
                break
            dt /= 2
        if error > 1e3:
            self._storage.write("(phase)", Outcome.UNSTABLE)
        elif error < 0.01 and dt < self._own_step:
            self._storage.set_step(2 * dt)
        return None

    @contextlib.contextmanager
    def undone(self) -> Iterator[None]:
        before = self.stepper.snapshot()
        try:
            yield
        finally:
            self.stepper.restore(before)

    def require_sound(self) -> None:
        """Refuse values with which it could not go on."""
        with self.undone():
            self._storage.limit_steps(MOST_STEPS + round(self.stepper.period / (self._own_step or np.inf)))
            self.step()
            if self.broken:
                raise InputError(_OBJECTIONS.get(self.outcome, _TOO_FAST))
