"""Linear model predictive control."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.control.controllers.online_optimiser import Optimiser
from linkwork.control.controllers.state_feedback import OnState
from linkwork.control.design.linear import Linear
from linkwork.control.design.multiple_shooting import MOST_STEPS
from linkwork.control.design.regulator import Cost, Regulator, warn_if_unstable
from linkwork.control.design.riccati import Weights, finite_horizon
from linkwork.control.loop.law import Law
from linkwork.errors import InputError, count
from linkwork.model.draft import Expression, column, elements
from linkwork.model.settings import BY_SIGNAL, MATRIX, Limits, Setting, checked, ends_of

_TOLERANCE = 1e-10
_DAQP = {"error_on_fail": False, "daqp": {"primal_tol": _TOLERANCE}}
# So many fit exactly into a double.
_DIGITS = 3.0 ** np.arange(32)
_NOT_FOR_MPC = Setting(written=object, refusal="is not for MPC, which is designed for its period and has no integral.")


@dataclass(frozen=True, kw_only=True)
class Predictive(OnState):
    """The options of both kinds of MPC. Without limits and bounds, each gives the `LQR` with the same arguments.

    Args:
        horizon: the periods that it looks ahead. It keeps to its own limits and the actuators' over all of them.
        bounds: on states and outputs, each a size or (lower, upper); `final_bounds` hold at the horizon only.
        terminal_cost: as `state_cost`; by default the LQR's cost to go.
    """

    state_cost: Cost = 1.0
    input_cost: Cost = 1.0
    horizon: Annotated[int, Setting(rule=count)] = 20
    bounds: Annotated[Mapping[str, Limits] | None, BY_SIGNAL] = None
    final_bounds: Annotated[Mapping[str, Limits] | None, BY_SIGNAL] = None
    terminal_cost: Annotated[Weights | None, MATRIX] = None

    integral_cost: Annotated[None, _NOT_FOR_MPC] = None
    discrete: Annotated[bool, _NOT_FOR_MPC] = True

    def _weights(self, law: Law, design: Regulator) -> tuple[Floats, Floats, Floats]:
        law.require_samples()
        if checked(self, "horizon") > MOST_STEPS:
            raise InputError.of("horizon", f"is {self.horizon:,} periods, and the limit is {MOST_STEPS}.")
        if self.terminal_cost is None:
            return design.q, design.r, design.optimum.solution
        weights = design.q, design.r, design.on_states("terminal_cost", self.terminal_cost)
        if not self.final_bounds:
            model = design.model.plain.sampled(design.model.period)
            gain = finite_horizon([(model.A, model.B)] * int(self.horizon), *weights)[0][0]
            warn_if_unstable(law.name, model, gain, "Lengthen the horizon, or leave terminal_cost out.")
        return weights

    def _bounded(self) -> tuple[list[str], Floats]:
        """The names, and their bounds as (lower or upper, steps, names)."""
        names = list({**(self.bounds or {}), **(self.final_bounds or {})})
        ends = np.tile(np.array([-np.inf, np.inf])[:, None, None], (1, int(self.horizon), len(names)))
        for key, steps in (("bounds", slice(None)), ("final_bounds", slice(-1, None))):
            for name, limits in (getattr(self, key) or {}).items():
                lower, upper = ends_of(f"{key}.{name}", limits)
                part = ends[:, steps, names.index(name)]
                part[0], part[1] = np.maximum(part[0], lower), np.minimum(part[1], upper)
                if (part[0] > part[1]).any():
                    raise InputError(f"{key}.{name} lies outside its bounds, so no plan could keep both.", key=key)
        return names, ends


def rooms(law: Law) -> list[Expression]:
    """The lower limits of the next commands and of those after, and then the upper ones."""
    law.plans_within_limits = True
    return [ca.SX(getattr(each, side)) for side in ("lower", "upper") for each in (*law.ranges, *law.limits)]


def over_horizon(first_and_later: Floats, steps: int) -> Floats:
    first, later = np.split(first_and_later, 2)
    return np.vstack([first, np.tile(later, (steps - 1, 1))])


@dataclass(frozen=True, kw_only=True)
class MPC(Predictive, kind="mpc"):
    """Model predictive control on the linear model.

    If it cannot keep the bounds, it breaks them least, and counts a failure.
    """

    def _command(self, law: Law) -> list[Expression]:
        estimator = self._estimator(law)
        model = estimator.model
        with law.designing():
            weights = self._weights(law, Regulator(model, self.state_cost, self.input_cost))
            names, ends = self._bounded()
            sampled = (model.linear(names) if names else model.plain).sampled(model.period)
            if sampled.D.any():
                raise InputError.of("bounds", "has a signal that moves with the command. Limit the command.")
        program = Program(law.name, sampled, weights, ends - (model.levels(names) if names else 0), model.command)
        x = estimator.present(estimator.state)
        binding = law.keep_column(program.size - 1 - len(law.drives), "binding")
        known = ca.vertsplit(column([x, self._setpoint(estimator).shift]))
        answer = program.ask(law, [*known, *rooms(law), *elements(binding.value)])
        binding.set(column(answer[len(law.drives) :]))
        return answer[: len(law.drives)]


class Program(Optimiser):
    """Each command is the unconstrained optimum's feedback, plus a correction that the limits call for.

    In those corrections the cost is block diagonal and has no linear term. So an unstable plant does not spoil the
    conditioning, and the dual active-set solver starts from the answer that needs no limit, which is mostly right.

    If it is not, the limits that bound the last plan are tried first, a step on. They are kept as digits in base 3.
    """

    def __init__(self, name: str, model: Linear, weights: Sequence[Floats], ends: Floats, resting: Floats) -> None:
        a, b = model.A, model.B
        _, steps, watched = ends.shape
        n, m = model.B.shape
        super().__init__(name, m + math.ceil(steps * (m + watched) / len(_DIGITS)))
        later = np.minimum(np.arange(steps) + 1, steps - 1)[:, None]
        self._onward = np.append(later * m + np.arange(m), steps * m + later * watched + np.arange(watched))
        self._ends = ends
        self._resting = resting
        self._c = model.C[:watched]
        # The columns are the first state and then the corrections, each scaled so that its cost is its square.
        x, commands, outputs = np.eye(n, n + steps * m), [], []
        for step, (gain, block) in enumerate(finite_horizon([(a, b)] * steps, *weights)):
            commands.append(np.linalg.inv(np.linalg.cholesky(block)).T @ np.eye(m, x.shape[1], n + step * m) - gain @ x)
            outputs.append(self._c @ (x := a @ x + b @ commands[-1]))
        self._free, self._effect = np.hsplit(np.vstack([*commands, *outputs]), [n])
        norms = np.linalg.norm(self._effect, axis=1)
        # An output may be out of the commands' reach at first, or always.
        most = norms[steps * m :].reshape(steps, -1).max(axis=0)
        sizes = np.tile(np.where(most > 0, most, 1e-12), steps)
        self._scales = np.append(norms[: steps * m], np.maximum(norms[steps * m :], 1e-12 * sizes))
        # For the fallback, a bounded output may be moved by a slack at each step, at a great cost.
        slack = np.eye(len(self._effect))[:, steps * m :] * 1e-3 * sizes
        self._rows = [ca.DM(each / self._scales[:, None]) for each in (self._effect, np.hstack([self._effect, slack]))]
        self._unit_rows = self._effect / self._scales[:, None]
        self._overlaps = self._unit_rows @ self._unit_rows.T
        patterns = ({"h": ca.Sparsity.diag(rows.size2()), "a": rows.sparsity()} for rows in self._rows)
        self._solvers = [ca.conic("qp", "daqp", pattern, _DAQP) for pattern in patterns]

    def plan(self, arguments: Floats) -> tuple[Floats, Floats, bool]:
        """All the commands, as (steps, inputs); and for each limit, -1 or 1 if its lower or its upper end binds."""
        n = self._free.shape[1]
        m = len(self._resting)
        steps = self._ends.shape[1]
        x, goal, held, lower, upper, digits = np.split(arguments, np.cumsum([n, n, m, 2 * m, 2 * m]))
        limits = [over_horizon(each, steps) for each in (lower, upper)]
        free = self._free @ (x - goal)
        low, high = (
            (np.append(commands - self._resting - held, outputs - self._c @ goal) - free) / self._scales
            for commands, outputs in zip(limits, self._ends, strict=True)
        )
        correction, sides, solved = np.zeros(steps * m), np.zeros(len(low)), True
        if (low > 0).any() or (high < 0).any():
            # The tolerances are absolute, so it works in units of the unconstrained commands.
            unit = float(abs(free[: steps * m] / self._scales[: steps * m]).max()) or 1.0
            guess = ((digits[:, None] // _DIGITS + 1) % 3 - 1).ravel()[: len(low)]
            ends = low / unit, high / unit
            correction, sides, solved = self._warm(guess[self._onward], *ends) or self._cold(*ends)
            correction = unit * correction
        commands = (free + self._effect @ correction)[: steps * m].reshape(steps, m) + self._resting + held
        return np.clip(commands, *limits), sides, solved

    def _warm(self, sides: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats, bool] | None:
        """It is the optimum if it keeps the other limits, and each of these pushes inward. A near miss is mended."""
        for _ in range(3 if sides.any() else 0):
            binding = np.flatnonzero(sides)
            wanted = np.where(sides > 0, high, low)[binding]
            try:
                pushes = np.linalg.solve(self._overlaps[binding][:, binding], wanted)
            except np.linalg.LinAlgError:
                break
            reached = self._unit_rows @ (correction := pushes @ self._unit_rows[binding])
            if not abs(reached[binding] - wanted).max(initial=0) <= _TOLERANCE:
                break
            broken, loose = np.maximum(low - reached, reached - high), binding[pushes * sides[binding] > 0]
            if broken[worst := broken.argmax()] <= _TOLERANCE and not len(loose):
                return correction, sides, True
            sides[loose] = 0
            if broken[worst] > _TOLERANCE:
                sides[worst] = 1 if reached[worst] > high[worst] else -1
        return None

    def _cold(self, low: Floats, high: Floats) -> tuple[Floats, Floats, bool]:
        size = self._effect.shape[1]
        for solver, rows in zip(self._solvers, self._rows, strict=True):
            found = solver(h=ca.DM.eye(rows.size2()), a=rows, lba=low, uba=high)
            if solver.stats()["success"]:
                return found["x"].full()[:size, 0], np.sign(found["lam_a"].full()[:, 0]), solver is self._solvers[0]
        return np.zeros(size), np.zeros(len(low)), False

    def solve(self, arguments: Floats) -> tuple[Floats, bool]:
        commands, sides, solved = self.plan(arguments)
        digits = np.zeros((self.size - 1 - len(commands[0]), len(_DIGITS)))
        digits.flat[: len(sides)] = sides % 3
        return np.append(commands[0], digits @ _DIGITS), solved
