"""How well a run kept its constraints."""

import numpy as np

from linkwork.native.rowwise import RowWise
from linkwork.solve.evaluation import outside_of
from linkwork.solve.results import Run


def largest_gaps(run: Run) -> dict[str, float]:
    """For each unit, over the rows of its table. A constraint that is slack or has let go has no gap."""
    system, tied = run.system, run.system.equations.constraints
    if not tied:
        return {}
    states = run[[*system.states, *system.modes]]
    values = np.broadcast_to(run._job.values, (len(states), len(run._job.values)))
    gaps = RowWise(tied.gaps, hasty=True)(len(states), system.arguments(run.t, states, values), outside_of(system))
    largest = dict[str, float]()
    for tie, gap in zip(tied.ties, np.fmax.reduce(np.abs(gaps), axis=0, initial=0).tolist(), strict=False):
        if not (tie.in_rates or tie.problem):
            largest[tie.unit] = max(gap, largest.get(tie.unit, 0))
    return largest
