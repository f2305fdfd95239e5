"""Nonlinear model predictive control."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.control.controllers.mpc import Predictive, over_horizon, rooms
from linkwork.control.controllers.online_optimiser import Optimiser
from linkwork.control.design.local_model import on_all_states
from linkwork.control.design.multiple_shooting import Shooting
from linkwork.control.design.regulator import Regulator
from linkwork.control.loop.law import Law
from linkwork.model.draft import Expression, column
from linkwork.solve.assembly.chart import Chart


@dataclass(frozen=True, kw_only=True)
class NonlinearMPC(Predictive, kind="nonlinear_mpc"):
    """Model predictive control on the plant's own equations.

    Each solve starts from the last plan, moved on by a period.

    If a solve fails, it follows that plan, whose end is the LQR within the limits, and counts a failure.
    """

    def _command(self, law: Law) -> list[Expression]:
        estimator = self._estimator(law)
        model, design = estimator.model, Regulator(estimator.model, self.state_cost, self.input_cost)
        with law.designing():
            (q, r, p), (names, ends) = self._weights(law, design), self._bounded()
            weights = on_all_states(model.chart, q), r, on_all_states(model.chart, p)
            shooting = Shooting(model.nonlinear(), model.period, int(self.horizon), weights, names, "fatrop")
            receding = _Receding(law.name, shooting, design.optimum.gain, ends, model.chart)
        origin = law.vector(np.append(model.state, model.command))
        x = origin[: len(model.state)] + estimator.present(estimator.state)
        kept = law.keep_column(receding.size - 1)
        known = ca.vertsplit(column([x, origin + self._setpoint(estimator).shift]))
        plan = receding.ask(law, [law.channel.sample > 0, *known, *rooms(law), *ca.vertsplit(kept.value)])
        kept.set(column(plan))
        return plan[: len(law.drives)]


class _Receding(Optimiser):
    def __init__(self, name: str, shooting: Shooting, gain: Floats, ends: Floats, chart: Chart) -> None:
        super().__init__(name, ends.shape[1] * len(gain))
        self._shooting, self._gain, self._ends, self._chart = shooting, gain, ends, chart
        self._roll = shooting.advance.mapaccum(ends.shape[1])

    def solve(self, arguments: Floats) -> tuple[Floats, bool]:
        (m, n), steps = self._gain.shape, self._ends.shape[1]
        [warm], x, goal, held, lower, upper, last = np.split(arguments, np.cumsum([1, n, n, m, 2 * m, 2 * m]))
        limits = [over_horizon(each, steps) for each in (lower, upper)]
        if np.isnan(whole := self._chart.whole(x)).any():  # Past a dead centre, what it reads does not tell the pose.
            return np.clip(held - self._gain @ (x - goal), *limits).ravel(), False
        x, kept = whole, self._chart.kept
        commands = np.clip(np.roll(last.reshape(steps, m), -1, axis=0), *limits)
        states = np.vstack([x, self._roll(x, commands.T).full().T])
        for step in range(steps - 1 if warm else 0, steps):
            feedback = held - self._gain @ (states[step, kept] - goal)
            commands[step] = np.clip(feedback, limits[0][step], limits[1][step])
            states[step + 1] = self._shooting.advance(states[step], commands[step]).full()[:, 0]
        goal = np.eye(len(x))[:, kept] @ goal  # Only the independent states are weighed.
        _, better, solved = self._shooting(np.hstack([x, goal, held]), states, commands, limits, self._ends)
        return (better if solved else commands).ravel(), solved
