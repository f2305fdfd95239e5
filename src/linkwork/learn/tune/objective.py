"""The cost of candidates, each over the same trials, all as one ensemble."""

import hashlib
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from linkwork.analysis.tangents import NotSmooth, shifted, tangent, with_tangent
from linkwork.arrays import Floats
from linkwork.errors import InputError, numbers
from linkwork.interrupts import interruptible
from linkwork.learn.tune.designs import designed, designs_for
from linkwork.model.draft import Draft
from linkwork.model.functions import Definition, express
from linkwork.model.system import System
from linkwork.solve.assembly.starts import Named, Start
from linkwork.solve.job import Job
from linkwork.solve.options import Client
from linkwork.solve.outcome import Outcome, broke_down
from linkwork.solve.requests import ensemble_job
from linkwork.solve.results import Runs, solve_all, solve_one
from linkwork.solve.settings import Settings, spare_steps

Cost: TypeAlias = Definition | Callable[[Runs], object]
Kind = TypeVar("Kind", bound=np.generic)
_COST = "(cost)"
# A candidate that is losing is given up after this many times the steps of the best, but never before the second.
_PATIENCE, _FEWEST_STEPS = 4, 20_000


def takes_runs(cost: object) -> bool:
    return callable(cost) and sum(p.default is p.empty for p in inspect.signature(cost).parameters.values()) == 1


@interruptible()
def with_cost(system: System, final: Definition | None, running: Definition | None) -> System:
    draft = Draft.of(system)
    total = 0 if final is None else express(draft, "cost", final)
    if running is not None:
        draft.rates["(running cost)"] = express(draft, "running", running)
        total += draft.state("(running cost)")
    draft.output(_COST, total)
    return draft.finish()


class _Rival(NamedTuple):
    """A candidate to beat: its mean cost, and the steps of its longest trial."""

    cost: float
    steps: float


_NOBODY = _Rival(math.inf, math.inf)


@dataclass(frozen=True)
class Objective:
    """`trials` has a member for each. `judge` adds a cost that is worked out from the Runs.

    An unstable loop may spin a mechanism ever faster, and so take millions of steps to show what is plain after a few
    thousand. Unless it is `patient`, such a candidate is given up.
    """

    trials: Job
    names: Sequence[str]
    judge: Callable[[Runs], object] | None
    threads: int
    client: Client | None
    patient: bool = False

    def start(self) -> Floats:
        """The values as they stand, in the first trial."""
        job = self.trials.alone(0)
        known = dict(zip((*job.system.states, *job.system.positions), (*job.starts[0], *job.values), strict=False))
        return np.array([known[name] for name in self.names])

    def _job(self, candidates: Floats) -> Job:
        columns = dict(zip(self.names, candidates.T, strict=True))
        return self.trials.crossed(columns | designed(self.trials.system, columns))

    def _start_slopes(self, values: Floats) -> Floats:
        """How the assembled starts move with each value in turn, by central differences."""
        steps = 1e-5 * np.maximum(np.abs(values), 1e-2)
        ahead, behind = (self._job(values + way * np.diag(steps)).starts for way in (1, -1))
        return (ahead - behind) / (2 * steps.repeat(self.trials.members)[:, None])

    def __call__(self, candidates: Floats) -> Floats:
        """As (candidates, trials), with NaN where a run broke down."""
        runs, costs = self._solved(self._job(candidates))
        return np.where(~broke_down(runs.outcome) & np.isfinite(costs), costs, np.nan).reshape(len(candidates), -1)

    def _solved(self, job: Job, rival: _Rival | None = None) -> tuple[Runs, Floats]:
        """With more and more steps, until each candidate has ended, or is behind one that needed far fewer."""
        most = job.settings.max_steps
        # The steps that a fixed or longest step makes certain are not in question.
        allowed = most if self.patient else most - spare_steps(job.system) + _FEWEST_STEPS
        while True:
            runs = solve_all(job.solved_with(max_steps=min(allowed, most)), self.threads, client=self.client)[0]
            costs = self._costs(runs)
            cut = self._by_candidate(runs.outcome == Outcome.STEP_LIMIT).any(axis=1)
            if allowed >= most or not cut.any():
                return runs, costs
            best = min(self._best(runs, costs), rival or _NOBODY)
            behind = ~(self._by_candidate(costs).mean(axis=1)[cut] <= best.cost)
            if behind.all() and allowed >= _PATIENCE * best.steps:
                return runs, costs
            allowed *= _PATIENCE

    def _by_candidate(self, values: NDArray[Kind]) -> NDArray[Kind]:
        return values.reshape(-1, self.trials.members)

    def _best(self, runs: Runs, costs: Floats) -> _Rival:
        means = self._by_candidate(np.where(broke_down(runs.outcome), np.nan, costs)).mean(axis=1)
        if not (sound := np.isfinite(means)).any():
            return _NOBODY
        best = np.where(sound, means, np.inf).argmin()
        return _Rival(float(means[best]), float(self._by_candidate(runs.steps)[best].max()))

    def _costs(self, runs: Runs) -> Floats:
        """Of each member, as far as it went."""
        costs = (runs if runs.t.size == 0 else replace(runs, t=runs.t[:0]))[_COST]
        if self.judge:
            judged = numbers("cost", self.judge(runs))
            if judged.shape != costs.shape:
                raise InputError.of(
                    "cost",
                    f"must return a number for each of {len(runs):,} members, but gave the shape {judged.shape}.",
                )
            costs = costs + judged
        return costs

    def why_undefined(self, values: Floats) -> str:
        trial = int(np.isnan(self(values[None])[0]).argmax())
        run = solve_one(self._job(values[None]).alone(trial))
        if run.outcome.failed:
            return f"the run broke down: {run.message}"
        return f"the run is sound ({run.message[:-1]}), but its cost is not a number."

    def gradient(self) -> Callable[[Floats], tuple[float, Floats]]:
        """A function that gives the mean cost and its gradient. It raises NotSmooth if the graph has none."""
        if self.judge:
            raise NotSmooth("the cost is a function of the Runs")
        if designs_for(self.trials.system, self.names):
            raise NotSmooth("the gains are designed from the weights outside its equations")
        trials = self.trials.extended(with_tangent(self.trials.system, self.names, [_COST])).solved_with(times=None)
        size = len(self.trials.system.states)
        directions = dict(zip(map(tangent, self.names), np.eye(len(self.names)), strict=True))

        best = _NOBODY

        def both(values: Floats) -> tuple[float, Floats]:
            nonlocal best
            columns = {name: np.full(len(values), x) for name, x in zip(self.names, values, strict=True)}
            job = trials.crossed(columns | directions)
            if job.system.equations.constraints:
                job = replace(job, starts=np.hstack([job.starts[:, :size], self._start_slopes(values)]))
            runs, costs = self._solved(job, best)
            best = min(best, self._best(runs, costs))
            derivatives, causes = runs[tangent(_COST)], runs.causes
            for event in np.unique(causes[runs.outcome == Outcome.STOPPED]).astype(int):
                stopped = (causes == event) & (runs.t_end != trials.settings.t0)
                derivatives = np.where(stopped, runs[shifted(_COST, event)], derivatives)
            cost = np.where(~broke_down(runs.outcome), costs, np.nan)
            return float(cost.mean()), derivatives.reshape(len(values), -1).mean(axis=1)

        return both

    def key(self) -> str:
        """Stands for all that decides the costs, apart from what Python functions do."""
        job, settings = self.trials, self.trials.settings
        times = np.ravel(0.0 if settings.times is None else settings.times)
        arrays = job.starts, job.values, job.varied, np.ravel(settings.atol), times
        text = repr((job.system.equations.digest, self.names, job.places, replace(settings, atol=0, times=None)))
        data = b"".join(each.tobytes() for each in (*arrays, *job.system.arrays))
        return hashlib.sha256(text.encode() + data).hexdigest()


def trial_job(
    system: System,
    settings: Settings,
    x0: Start,
    named: Named,
    trials: int,
    varied: Mapping[str, tuple[float, float]],
    seed: int,
    fresh: int,
) -> Job:
    """A member for each trial, which has drawn its `varied` values. With `fresh`, they are as many others."""
    job = ensemble_job(system, settings, x0, named)
    if 1 < job.members != trials > 1:
        raise InputError.of("trials", f"is {trials:,}, but the arrays give {job.members:,}.")
    size = max(trials, job.members)
    random = np.random.default_rng([seed, fresh])
    drawn = {name: random.uniform(*ends, size) for name, ends in varied.items()}
    starts = {name: drawn.pop(name) for name in (*system.states, *system.structure.turns) if name in drawn}
    job = ensemble_job(system, settings, x0, {**named, **drawn}).with_members(size, starts)
    return replace(job, first_member=fresh * size)
