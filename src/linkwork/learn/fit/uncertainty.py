"""How far a fit can be believed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import listing
from linkwork.learn.fit.levenberg_marquardt import LeastSquares, deviations
from linkwork.learn.fit.multiple_shooting import Segments

# A fit explains a signal if it leaves less than this share of its spread, or nothing but white noise.
_EXPLAINED, _PREDICTED, _WHITE = 0.2, 0.5, 0.3
# A combination is undetermined if it is this much weaker than its parts are alone.
_UNSEEN = 1e-9


@dataclass(frozen=True)
class Curves:
    """The data and the model's misses, as (times, signals), with NaN for blanks; and where each run `began`."""

    names: Sequence[str]
    t: Floats
    seen: Floats
    misses: Floats
    began: Floats

    @classmethod
    def of(cls, segments: Segments, misses: Floats, names: Sequence[str]) -> Curves:
        real = np.diff(segments.rows, prepend=-1) > 0
        seen = segments.seen[real]
        return cls(names, segments.t[real], seen, np.where(np.isnan(seen), np.nan, misses[real]), segments.t[:, 0])

    def _known(self, table: Floats) -> list[Floats]:
        return [column[~np.isnan(column)] if not np.isnan(column).all() else np.zeros(2) for column in table.T]

    def deviations(self, robust: bool) -> Floats:
        return deviations(self._known(self.misses), robust)

    @property
    def rms(self) -> dict[str, float]:
        return dict(zip(self.names, self.deviations(robust=False).tolist(), strict=True))

    @property
    def correlation(self) -> Floats:
        """Of each signal's neighbouring misses."""
        return np.array([x[1:] @ x[:-1] / (x @ x or 1) for x in self._known(np.clip(self.misses, -1e100, 1e100))])


def uncertainties(best: LeastSquares, curves: Curves) -> tuple[dict[str, float], list[dict[str, float]]]:
    """From the curvature at the optimum. Misses that follow each other say less than as many independent ones."""
    names = best.shooter.free
    size = best.starts.shape[1]
    known = (~np.isnan(curves.seen)).sum()
    matrix = best.reduced(*best.normal_equations(), 0.0)[0]
    own = np.sqrt(np.maximum(np.diag(matrix), 1e-18 * np.diag(matrix).max()) + 1e-200)
    eigenvalues, vectors = np.linalg.eigh(matrix / np.outer(own, own))
    unseen = eigenvalues < (_UNSEEN if best.shooter.exact else 1e3 * _UNSEEN)
    alike = np.clip(curves.correlation.mean(), 0, 1 - 2 / len(curves.t))
    variance = np.mean((best.spread() / best.noise) ** 2) * known / max(known - best.starts.size - len(names), 1)
    variance *= (1 + alike) / (1 - alike) * (1.25 if best.robust else 1)
    errors = (
        np.sqrt(variance * (vectors[:, ~unseen] ** 2 / eigenvalues[~unseen]).sum(axis=1)) * best.scales[size:] / own
    )
    errors[(vectors[:, unseen] ** 2).sum(axis=1) > 1e-5] = np.inf
    # As changes relative to the values, with each combination led by a value that the others leave alone.
    relative = best.scales[size:] / own / np.where(best.values, best.values, best.scales[size:])
    loose = np.where(np.isinf(errors)[:, None], vectors[:, unseen], 0).T * relative
    for row in loose:
        lead = abs(row).argmax()
        row /= row[lead]
        loose -= np.outer([0 if np.shares_memory(other, row) else other[lead] for other in loose], row)
    combinations = [
        {name: round(x, 3) for name, x in zip(names, row.tolist(), strict=True) if abs(x) > 5e-3} for row in loose
    ]
    return dict(zip(names, errors.tolist(), strict=True)), combinations


def judged(best: LeastSquares, curves: Sequence[Curves], spreads: Floats) -> tuple[bool, str]:
    if not best.converged:
        return False, "the fit has not converged. Give a nearer guess, bounds, or fewer free values."
    tests = {"explains the data": _EXPLAINED, "predicts the data that were kept out": _PREDICTED}
    for each, (verb, most) in zip(curves, tests.items(), strict=False):
        misses = each.deviations(best.robust)
        noisy = (each.correlation < _WHITE) & (misses < 0.9 * spreads)
        if (poor := (misses > most * spreads) & ~noisy).any():
            missed = np.flatnonzero(poor).tolist()
            shares = listing(f"{each.names[n]} by {misses[n] / spreads[n]:.0%}" for n in missed)
            cure = "Check the columns, or free more of it."
            return False, f"the model {verb} badly: it misses {shares} of the spread. {cure}"
    bounded = [name for name, x, ends in zip(best.shooter.free, best.values, best.bounds.T, strict=True) if x in ends]
    return True, "the fit has converged, and explains the data." + f" At a bound: {listing(bounded)}." * bool(bounded)
