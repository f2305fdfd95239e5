"""Optimal control by multiple shooting: the one transcription behind nonlinear MPC and planning."""

import functools
import math
from collections.abc import Sequence

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.control.design.nominal_model import Nominal
from linkwork.model.draft import Expression
from linkwork.solve.methods.tableaux import TABLEAUX

MOST_STEPS = 500

_QUIET: dict[str, object] = {
    "print_time": False,
    "error_on_fail": False,
    "show_eval_warnings": False,
    "calc_lam_p": False,
}
_SOLVERS: dict[str, dict[str, object]] = {
    "ipopt": {"ipopt": {"print_level": 0, "sb": "yes", "max_iter": 1000, "tol": 1e-9}},
    "fatrop": {
        "structure_detection": "auto",
        "fatrop": {"print_level": 0, "max_iter": 60, "mu_init": 1e-4, "tol": 1e-8},
    },
}


def stepped(model: Nominal, duration: float, finer: int = 1) -> ca.Function:
    """The state after `duration` with the command held, by RK4 steps that are short beside the fastest mode."""
    rates, x = model.function(model.rates), model.x
    fastest = abs(np.linalg.eigvals(np.nan_to_num(model.probed(ca.jacobian(model.rates, model.x))))).max()
    steps = finer * min(50, max(1, math.ceil(2 * duration * fastest)))
    tableau, h = TABLEAUX["rk4"], duration / steps
    project, rounds = model.function(model.projected), 3 * model.chart.locks_when_strained

    def closed(state: Expression) -> Expression:
        """Equations that would lock are only evaluated where the constraints are met."""
        return functools.reduce(project, [model.u] * rounds, state)

    x = closed(x)
    for _ in range(steps):
        slopes = [rates(x, model.u)]
        for row in tableau.a[: tableau.last]:
            moved = closed(x + h * sum(weight * slopes[stage] for stage, weight in row.items()))
            slopes.append(rates(moved, model.u))
        x = moved
    return ca.Function("f", [model.x, model.u], [ca.cse(project(x, model.u))])


class Shooting:
    """Minimises the sum of x'Qx + u'Ru, and x'Px at the end, where x and u depart from a goal.

    The `watched` names are bounded after each step. The commands are scaled by their cost.
    """

    def __init__(
        self, model: Nominal, step: float, steps: int, weights: Sequence[Floats], watched: Sequence[str], solver: str
    ) -> None:
        q, r, p = weights
        self.advance = stepped(model, step)
        n = len(model.state)
        m = len(model.command)
        outputs = model.function(ca.vertcat(ca.SX(0, 1), *(model[name] for name in watched)))
        start = ca.MX.sym("start", n)
        goal = ca.MX.sym("goal", n)
        resting = ca.MX.sym("resting", m)
        size = max(np.diag(q).max(), 1e-12)
        self._scale = np.sqrt(size / np.diag(r))
        x = ca.MX.sym("x", n)
        variables, rows, cost, equal = [x], [], 0, list[bool]()
        for number in range(steps + 1):
            own = outputs(x, resting) if number else x - start
            if number < steps:
                u, following = ca.MX.sym("u", m), ca.MX.sym("x", n)
                cost += ca.bilin(q, x - goal) + ca.bilin(r, u * self._scale - resting)
                rows.append(following - self.advance(x, u * self._scale))
                variables, equal, x = [*variables, u, following], [*equal, *[True] * n], following
            rows.append(own)
            equal += [number == 0] * own.numel()
        self._equal = np.array(equal)
        problem = {"x": ca.vertcat(*variables), "f": (cost + ca.bilin(p, x - goal)) / size, "g": ca.vertcat(*rows)}
        small = steps * self.advance.n_instructions() < 200_000
        options = _QUIET | _SOLVERS[solver] | {"equality": equal, "expand": small}
        self._solver = ca.nlpsol("shooting", solver, problem | {"p": ca.vertcat(start, goal, resting)}, options)

    def _packed(self, states: Floats, commands: Floats) -> Floats:
        return np.append(np.hstack([states[:-1], commands / self._scale]), states[-1])

    def __call__(
        self, known: Floats, states: Floats, commands: Floats, limits: Sequence[Floats], ends: Floats
    ) -> tuple[Floats, Floats, bool]:
        """`known` is the start, the goal and its command. `states` and `commands` are the guess, and are improved."""
        bounds = np.zeros((2, len(self._equal)))
        bounds[:, ~self._equal] = ends.reshape(2, -1)
        lower, upper = (
            self._packed(np.full(states.shape, side), each)
            for side, each in zip((-np.inf, np.inf), limits, strict=True)
        )
        found = self._solver(
            x0=self._packed(states, commands), p=known, lbx=lower, ubx=upper, lbg=bounds[0], ubg=bounds[1]
        )
        table = np.append(found["x"].full(), np.zeros_like(self._scale)).reshape(len(states), -1)
        solved = bool(self._solver.stats()["success"] and np.isfinite(table).all())
        x, u = np.hsplit(table, [states.shape[1]])
        return x, np.clip(u[:-1] * self._scale, *limits), solved
