"""The D step of D-K iteration: filters that bring a loop's norm down towards its mu.

A real number delta, with w = delta z, keeps Re(m (z + w) conj(z - w)) above zero for any multiplier m with a positive
real part. Here m = |D|^2 h. D is the usual scale. The phase of h is the scale G of mixed mu; without it the design
guards against a complex mass too, which on an inverted pendulum costs about 40% in mu.

The filters are tuned on the bound itself, since each frequency's best scales are not unique enough to be fitted.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from linkwork.arrays import Floats
from linkwork.control.design.linear import Linear
from linkwork.control.design.spectrum import Complexes

# The bound's peak is smoothed as this norm over the frequencies.
_POWER = 60
_STEPS, _NUDGE = 80, 1e-6


@dataclass(frozen=True)
class Scalings:
    """For each uncertain number, a column of the logarithms of the nine numbers that `_polynomials` names."""

    logs: Floats

    @classmethod
    def none(cls, count: int) -> "Scalings":
        return cls(np.zeros((9, count)))

    def filters(self) -> list[tuple[Linear, Linear]]:
        """For each number, D and (h - 1) / (h + 1)."""
        return [
            (Linear.from_transfer(d_top, d_bottom), Linear.from_transfer(h_top - h_bottom, h_top + h_bottom))
            for d_top, d_bottom, h_top, h_bottom in _polynomials(self.logs).transpose(2, 0, 1)
        ]

    def tuned(self, frequencies: Floats, matrices: Complexes) -> tuple["Scalings", float]:
        """Better ones for a closed loop with these matrices, and the peak of the bound that they give."""

        def cost(flat: Floats) -> tuple[float, Floats]:
            logs = flat.reshape(self.logs.shape)
            scales = _scales(logs, frequencies)
            bounds, slopes = _bounds(matrices, scales)
            shares = (bounds / bounds.max()) ** _POWER
            slopes *= (shares / shares.sum() / bounds)[:, None]
            nudged = (_scales(logs + _NUDGE * row[:, None], frequencies) for row in np.eye(len(logs)))
            gradient = [((each - scales) / _NUDGE * slopes).sum(axis=(0, 1)) for each in nudged]
            return np.log(bounds.max()) + np.log(shares.sum()) / _POWER, np.ravel(gradient)

        corner, damping = np.log(frequencies[[0, -1]]), (-3, 3)
        ranges = np.repeat(
            [(-15, 15), corner, damping, corner, damping, corner, corner, damping, (-6, 3)], self.logs.shape[1], 0
        )
        found = scipy.optimize.minimize(cost, self.logs.ravel(), jac=True, bounds=ranges, options={"maxiter": _STEPS})
        logs = found.x.reshape(self.logs.shape)
        return Scalings(logs), float(_bounds(matrices, _scales(logs, frequencies))[0].max())


def _polynomials(logs: Floats) -> Floats:
    """The numerators and denominators of D and of h. All are stable, and the real part of h is above zero."""
    gain, zero, zero_damping, pole, pole_damping, h_zero, h_pole, balance, excess = np.exp(logs)
    one, width = np.ones_like(gain), np.sqrt((h_zero - h_pole) ** 2 + 4 * excess * h_zero * h_pole)
    return np.array(
        [
            gain * pole / zero * [one, 2 * zero_damping * zero, zero**2],
            [one, 2 * pole_damping * pole, pole**2],
            h_pole / h_zero * [one, width * balance * np.sqrt(h_zero / h_pole), h_zero**2],
            [one, width / balance * np.sqrt(h_pole / h_zero), h_pole**2],
        ]
    )


def _scales(logs: Floats, frequencies: Floats) -> Floats:
    """The logarithm of the root of Re m, and the tangent of the phase of m, by frequency and uncertain number."""
    d_top, d_bottom, h_top, h_bottom = np.vander(1j * frequencies, 3) @ _polynomials(logs)
    h = h_top / h_bottom
    return np.array([np.log(abs(d_top / d_bottom) * np.sqrt(h.real)), h.imag / h.real])


def _bounds(matrices: Complexes, scales: Floats) -> tuple[Floats, Floats]:
    """The bound b on mu at each frequency, and its slope by each scale.

    With N = D M / D, it is the least b for which b^2 - b j (N* G - G N) - N* N is positive, which is an eigenvalue.
    """
    size, count = matrices.shape[1], scales.shape[2]
    logs, tangents = np.pad(scales, ((0, 0), (0, 0), (0, size - count)))
    n = matrices * np.exp(logs[:, :, None] - logs[:, None, :])
    half = np.block([[-1j * tangents[:, :, None] * n, 0 * n], [n, 0 * n]])
    values, vectors = np.linalg.eigh(half + half.conj().transpose(0, 2, 1))
    x, y = np.hsplit(vectors[:, :, -1], 2)
    left = (y + 1j * tangents * x).conj()
    after, before = np.einsum("fij,fj->fi", n, x), np.einsum("fi,fij->fj", left, n)
    return values[:, -1], 2 * np.array([(left * after - before * x).real, (x.conj() * after).imag])[:, :, :count]
