"""Mu, the structured singular value, of a loop round an uncertain plant."""

import contextlib
from dataclasses import dataclass

import numpy as np

from linkwork.arrays import Floats
from linkwork.control.design.linear import Linear
from linkwork.control.design.spectrum import Complexes
from linkwork.control.design.uncertainty import UncertainPlant
from linkwork.errors import extra

_REAL, _COMPLEX = 1, 2
_PER_DECADE, _REFINEMENTS = 10, 4


@dataclass(frozen=True)
class UncertainLoop:
    """A generalised plant, and the timing of its controller.

    The inputs of `whole` are one for each uncertain number, the target, and the command as it acts. Its outputs are one
    for each uncertain number, the weighted error, the weighted command, and the error. `span` is the lowest and the
    highest frequency at which anything happens.
    """

    whole: Linear
    period: float
    delay: float
    span: tuple[float, float]

    @property
    def uncertain(self) -> int:
        return len(self.whole.inputs) - 2

    @property
    def late(self) -> float:
        """The hold counts as half a period more of delay."""
        return self.delay + self.period / 2

    @property
    def frequencies(self) -> Floats:
        low, high = self.span[0], min(self.span[1], 0.999 * np.pi / self.period if self.period else np.inf)
        return np.geomspace(min(low, high / 100), high, max(round(_PER_DECADE * np.log10(high / low)), 20))

    def closed(self, controller: Linear, frequencies: Floats) -> Complexes:
        """The matrix that the uncertainty sees at each frequency, with a column of zeros to make it square.

        The delay is exact, and the controller has the warped frequencies of Tustin's rule.
        """
        warped = 2 / self.period * np.tan(frequencies * self.period / 2) if self.period else frequencies
        k = controller.response(warped) * np.exp(-1j * frequencies * self.late)[:, None, None]
        p = self.whole.response(frequencies)
        matrices = p[:, :-1, :-1] + p[:, :-1, -1:] * k / (1 - p[:, -1:, -1:] * k) * p[:, -1:, :-1]
        return np.pad(matrices, ((0, 0), (0, 0), (0, 1)))

    def mu(self, controller: Linear, give_up: float = np.inf) -> float:
        """The peak over frequency of an upper bound for real numbers (Fan, Tits and Doyle, 1991).

        It is infinite if the bound is seen to pass `give_up`.
        """
        bounds, fresh = dict[float, float](), self.frequencies
        for _ in range(1 + _REFINEMENTS):
            for frequency, matrix in zip(fresh, self.closed(controller, fresh), strict=True):
                bounds[frequency] = _bound(matrix)
                if bounds[frequency] > give_up:
                    return np.inf
            fresh = _beside_summits(*np.transpose(sorted(bounds.items())))
        return float(max(bounds.values()))


def _bound(matrix: Complexes) -> float:
    """If SLICOT fails, a looser bound serves: that for complex numbers, or else the norm."""
    slycot, count = extra("slycot", "mu-synthesis", "control"), len(matrix) - 2
    for kind in (_REAL, _COMPLEX):
        sizes, kinds = np.array([(1, kind)] * count + [(2, _COMPLEX)]).T
        with contextlib.suppress(ArithmeticError):
            return float(slycot.ab13md(matrix, sizes, kinds)[0])
    return float(np.linalg.norm(matrix, 2))


def _beside_summits(frequencies: Floats, values: Floats) -> Floats:
    """The frequencies that halve the steps on each side of a summit that may be the highest."""
    around = np.pad(values, 1)
    summits = (values >= around[:-2]) & (values >= around[2:]) & (values > 0.7 * values.max())
    return np.sqrt(frequencies[:-1] * frequencies[1:])[summits[:-1] | summits[1:]]


def uncertain_loop(
    plant: UncertainPlant, on_error: Linear, on_effort: Linear, period: float, delay: float
) -> UncertainLoop:
    """With the centre n / d and the directions n_i / d_i, the plant is d y = n u + sum of delta_i (n_i u - d_i y).

    That is divided by a stable polynomial c, so that each term is a filter. Each delta then appears only once.
    """
    control, count = extra("control", "mu-synthesis", "control"), len(plant.directions)
    numerators, denominators = np.concatenate([[plant.centre], plant.directions]).transpose(1, 0, 2)
    poles = np.roots(denominators[0])
    c = np.atleast_1d(np.poly(-np.maximum(abs(poles), 0.1)))
    # The signals so far are the inputs, and what each filter has added to them.
    signals = control.ss([], [], [], np.eye(count + 2))

    def filtered(model: Linear, source: Floats) -> Floats:
        """The signals that it adds. Each signal is a row of weights, as long as the list of them will get."""
        nonlocal signals
        known = np.eye(signals.noutputs)
        both = control.append(control.ss([], [], [], known), model.to_control())
        signals = both * (np.vstack([known, source[: len(known)]]) * signals)
        return every[len(known) : signals.noutputs]

    every = np.eye(3 * count + 6)
    *pushes, target, command = every[: count + 2]
    forced, *by_command = filtered(Linear.from_transfer(numerators, c), command)
    y, *by_output = filtered(Linear.from_transfer([c, *-denominators[1:]], denominators[0]), forced + sum(pushes))
    weighted = [*filtered(on_error, target - y), *filtered(on_effort, command)]
    whole = Linear.from_control(np.array([*np.add(by_command, by_output), *weighted, target - y]) * signals)
    corners = np.abs(np.concatenate([poles, on_error.poles, on_effort.poles, [1]]))
    corners = corners[corners > 1e-6]
    return UncertainLoop(whole, period, delay, (corners.min() / 30, corners.max() * 3))
