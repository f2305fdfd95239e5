"""The Job that an analysis of long or periodic motion starts from, and how it is run at times of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.errors import InputError, finite, numbers, require_known, require_memory
from linkwork.model.events import Events
from linkwork.model.system import System
from linkwork.solve.api import spot_checked
from linkwork.solve.assembly.starts import Start
from linkwork.solve.backends.progress import Tell
from linkwork.solve.backends.threads import Record, launch
from linkwork.solve.job import Job
from linkwork.solve.options import Inputs, SolverOptions
from linkwork.solve.requests import prepared, single_job
from linkwork.solve.results import diagnose_stiffness, solve_one
from linkwork.solve.settings import Settings, checked_settings

_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Request:
    """The arguments that these analyses share with `simulate`."""

    x0: Start
    t0: float
    params: Mapping[str, float] | None
    inputs: Inputs | None
    events: Events
    solver: SolverOptions

    def answered(self, system: System, work: Callable[[Job], tuple[_Found, Job]]) -> _Found:
        """`work` is given the one member, with no span yet. It gives its result, and a Job to check traces by."""
        require_known("option", self.solver, SolverOptions.__annotations__)

        def attempt(system: System) -> tuple[_Found, Job]:
            system, named = prepared(system, self.params, self.inputs, self.events)
            t0 = finite("t0", self.t0)
            return work(single_job(system, Settings(t0, np.nextafter(t0, np.inf), "euler"), self.x0, named))

        return spot_checked(attempt, system)

    def lasting(self, job: Job, span: float, **usual: object) -> Job:
        """With the solver's settings for runs up to that long. `usual` has tolerances in place of the default ones."""
        solver = dict(self.solver) if self.solver.get("dt") else usual | dict(self.solver)
        t0 = job.settings.t0
        return replace(job, settings=checked_settings(job.system, t0 + span, t0, **solver))  # type: ignore[arg-type]


def require_samples(job: Job, samples: float) -> None:
    size = 16.0 * samples * (1 + len(job.system.states) + len(job.system.modes))
    require_memory(size, f"{samples:,.0f} samples", "Ask for fewer values, or keep fewer periods.")


def timed(job: Job, times: Floats) -> Job:
    return replace(job, settings=replace(job.settings, times=times[0]), own_times=times)


def sampled(job: Job, times: Floats, threads: int = 1, tell: Tell | None = None) -> Record:
    """Each member runs from the first of its row of times to the last, and is sampled at them all."""
    require_samples(job, times.size)
    record = launch(job := timed(job, times), threads=threads, tell=tell)
    if job.settings.dt:
        diagnose_stiffness(job, record)
    return record


def ending_of(job: Job, member: int, t0: float, until: float) -> str:
    """In words, how one member's run ends."""
    return solve_one(job.alone(member).solved_with(t0=t0, until=until, times=np.array([until]))).message


def checked_axis(system: System, name: str, given: ArrayLike, key: str = "axes") -> Floats:
    require_known(
        "axis" if key == "axes" else "parameter", [name], system.variable if key == "axes" else system.defaults, key=key
    )
    values = np.array(numbers(name, given))
    if values.ndim != 1 or not values.size or not (np.diff(values) > 0).all():
        raise InputError.of(name, "must be a list of rising values, to be an axis.")
    for extreme in values[[0, -1]]:
        system.checked(name, extreme)
    return values


def checked_axes(system: System, axes: Mapping[str, ArrayLike], least: int = 2) -> dict[str, Floats]:
    if not isinstance(axes, Mapping) or not least <= len(axes) <= 2:
        how_many = "two names" if least == 2 else "one or two names"
        raise InputError.of("axes", f"must map {how_many} to their values, but is {axes!r:.200}.")
    return {name: checked_axis(system, name, given) for name, given in axes.items()}


def over_grid(job: Job, axes: Mapping[str, Floats], numbers_kept: int) -> Job:
    """A member for each pixel, row by row, all with the same noise. Each will keep so many numbers for each state."""
    across, up = map(len, axes.values())
    size = 24.0 * across * up * numbers_kept * (1 + len(job.system.states))
    require_memory(size, f"a grid of {across:,} by {up:,}", "Give fewer values.", key="axes")
    columns = {name: each.ravel() for name, each in zip(axes, np.meshgrid(*axes.values()), strict=True)}
    return job.with_members(across * up, columns, noise=job.first_member)


def wrapped(system: System, states: Floats) -> Floats:
    """With their angles brought within [-pi, pi], and each quaternion's largest part above zero."""
    for places in (list(map(system.states.index, each.parts)) for each in system.structure.quaternions):
        states, parts = states.copy(), states[..., places]
        states[..., places] *= np.sign(np.take_along_axis(parts, abs(parts).argmax(axis=-1)[..., None], axis=-1))
    angles = np.isin(system.states, system.structure.angles)
    return np.where(angles, (states + np.pi) % (2 * np.pi) - np.pi, states) if angles.any() else states
