"""How any pixel of a map is computed."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from linkwork.analysis.measures import MARGIN, Measure
from linkwork.analysis.tiles import Arrays
from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.model.system import System
from linkwork.solve import readout
from linkwork.solve.backends.progress import Tell, part_of
from linkwork.solve.backends.threads import launch
from linkwork.solve.job import Job
from linkwork.solve.results import diagnose_stiffness
from linkwork.solve.settings import Settings, checked_settings
from linkwork.version import __version__

# A pixel is doubtful if a tighter tolerance changes it by more than this share.
_DOUBT = 0.01


@dataclass(frozen=True)
class MapPlan:
    """All that it takes to compute any pixel, small enough to be sent with each tile."""

    base: Job
    axes: dict[str, Floats]
    measure: Measure
    skip: bool
    tighter: Settings | None

    def job(self, pixels: NDArray[np.intp]) -> Job:
        rows, columns = np.divmod(pixels, len(next(iter(self.axes.values()))))
        axes = {name: values[index] for (name, values), index in zip(self.axes.items(), (columns, rows), strict=False)}
        # Every pixel meets the same noise, so that the map shows its axes and not its luck.
        job = self.base.with_members(len(pixels), axes, noise=self.base.first_member)
        params = self.measure.params_for(job.starts)
        return job.with_members(len(pixels), params, job.starts) if params else job

    def margins(self, job: Job) -> Floats:
        states = np.hstack([job.starts, np.zeros((job.members, len(job.system.modes)))])
        return readout.read(job, [MARGIN], np.zeros((1, 1)), states[:, None])[:, 0, 0]

    def __call__(self, tile: range, threads: int, tell: Tell | None) -> Arrays:
        pixels, values = np.asarray(tile), np.full((2, len(tile)), np.inf)
        live = ~(self.margins(self.job(pixels)) < 0) if self.skip else np.ones(len(tile), dtype=bool)
        passes = [self.base.settings, *filter(None, [self.tighter])]
        for number, settings in enumerate(passes if live.any() else ()):
            job = replace(self.job(pixels[live]), settings=settings)
            record = launch(job, threads=threads, tell=tell and part_of(tell, number, len(passes)))
            if settings.dt:
                diagnose_stiffness(job, record)
            values[number, live] = self.measure.values(job, record)
        if not self.tighter:
            return {"values": values[0]}
        return {"values": values[0], "doubtful": ~np.isclose(values[0], values[1], rtol=_DOUBT, atol=1e-9)}

    def key(self) -> str:
        base, digest = self.base, hashlib.sha256()
        if base.system.equations.calls_python:
            raise InputError.of("tiles", "cannot be kept for a function that is called, since it may change unseen.")
        for settings in filter(None, (base.settings, self.tighter)):
            digest.update(repr(replace(settings, atol=np.ravel(settings.atol).tolist())).encode())
        measure = (self.measure.events, self.measure.time_unit, self.measure.output, self.skip)
        sizes = [(name, len(values)) for name, values in self.axes.items()]
        names = base.system.states, base.system.outputs, base.system.positions, sizes
        if base.system.equations.constraints:
            digest.update(repr(base.started_by).encode())
        digest.update(repr((__version__, base.system.equations.digest, measure, names)).encode())
        for array in (base.starts, base.values, *self.axes.values(), *base.system.arrays):
            digest.update(array.tobytes())
        return digest.hexdigest()


def tightened(system: System, settings: Settings) -> Settings:
    if settings.dt:
        return replace(settings, dt=settings.dt / 2, max_steps=2 * settings.max_steps)
    rtol, atol = max(settings.rtol / 100, 1e-16), np.divide(settings.atol, 100)
    method, max_steps = "stiff" if settings.method == "stiff" else None, 4 * settings.max_steps
    return checked_settings(system, settings.until, settings.t0, method, None, rtol, atol, settings.max_step, max_steps)
