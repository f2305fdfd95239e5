"""Model-reference adaptive control."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import casadi as ca

from linkwork.control.controllers.feedback import regulated
from linkwork.control.controllers.state_feedback import LQR
from linkwork.control.estimators.state_estimate import Estimator
from linkwork.control.loop.hardware import Range
from linkwork.control.loop.law import Law
from linkwork.errors import InputError, finite, not_negative, positive, require_known
from linkwork.model.draft import Expression, column
from linkwork.model.names import as_names
from linkwork.model.settings import Setting


def _share(key: str, value: object) -> float:
    if not 0 <= (share := finite(key, value)) < 1:
        raise InputError.of(key, f"must be from 0 up to 1, so that no gain can change sign, but is {share:g}.")
    return share


@dataclass(frozen=True, kw_only=True)
class Adaptive(LQR, kind="adaptive"):
    """Model reference adaptive control.

    Makes the plant respond as its model does under the `LQR` with the same arguments, even when it changes.

    It takes each command u to act as u + w'f, where f is u itself, the feedback terms gain_i x_i, and the constant
    `disturbance`. It estimates the weights w from how the plant departs from the reference model, and cancels them.

    Args:
        disturbance: the largest steady push that it may cancel, in the command's unit.
        bound: how far the command's effect and each feedback term may be off, as a share of them.
        rate: the gain of the adaptation. The estimates move at up to its square root, in rad/s. Zero gives the LQR.
        pull: the rate at which the reference model is drawn to the plant, which damps the adaptation. Zero gives the
            classical scheme.
        adapt: the states whose feedback terms adapt; by default all.

    The estimates are the outputs "effect", "push" and "share.STATE".
    """

    disturbance: Annotated[float, Setting("{u}", positive)]
    bound: Annotated[float, Setting(rule=_share)] = 0.7
    rate: Annotated[float, Setting("1/s^2", not_negative)] = 25.0
    pull: Annotated[float, Setting("1/s", not_negative)] = 10.0
    adapt: str | Sequence[str] | None = None

    def _command(self, law: Law) -> list[Expression]:
        estimator = self._estimator(law)
        states = estimator.model.states
        adapted = states if self.adapt is None else as_names(self.adapt)
        require_known(
            "independent state" if estimator.model.chart.tied else "state", adapted, states, key=f"{law.name}.adapt"
        )
        gain, x = self._gain(law, estimator.model), estimator.state
        estimates = _Estimates(estimator, gain[:, : len(states)], adapted)
        estimates.learn(x)
        now = estimator.present(x, estimates.effect, estimates.push(x))
        setpoint, push = self._setpoint(estimator), estimates.push(now)
        return regulated(estimator, setpoint, gain, now, -push, estimates.effect, itemised=self.terms)


class _Estimates:
    """The weights, with a row for each input. Their columns are for the command, the constant and the states."""

    def __init__(self, estimator: Estimator[Law], gain: Expression, adapted: Sequence[str]) -> None:
        self._estimator, self._gain = estimator, gain
        law = self._law = estimator.law
        self._chosen = [estimator.model.states.index(name) for name in adapted]
        self._size, self._bound, self._rate, self._pull = map(law.setting, ("disturbance", "bound", "rate", "pull"))
        self._cells = [law.keep_column(2 + len(adapted)) for _ in law.drives]
        self._weights = ca.vertcat(*(row.value.T for row in self._cells))
        self._adapted = adapted

    @property
    def effect(self) -> Expression:
        return 1 + self._weights[:, 0]

    def _features(self, x: Expression) -> Expression:
        terms = [self._gain[:, state] * x[state] for state in self._chosen]
        return ca.horzcat(ca.repmat(self._size, len(self._cells), 1), *terms)

    def push(self, x: Expression) -> Expression:
        return ca.sum2(self._weights[:, 1:] * self._features(x))

    def learn(self, x: Expression) -> None:
        """The law is Lyapunov's with the Riccati solution P, for which B'P e is the gain times e; normalised."""
        law, estimator, gain = self._law, self._estimator, self._gain
        push = law.draft.matrix(estimator.model.plain.held(estimator.period)[1])
        last_x, last_error = law.keep_column(x.numel()), law.keep_column(x.numel())
        features = ca.horzcat(estimator.felt, self._features(last_x.value))
        # The reference model is given the commands that the plant really got. So a limit or a delay, which no
        # weight could cancel, teaches it nothing (hedging).
        lag = ca.exp(-self._pull * law.period) * last_error.value
        reference = estimator.stepped(last_x.value - lag) + push @ (ca.sum2(self._weights * features) + gain @ lag)
        error = ca.if_else(law.channel.sample == 0, 0 * x, x - reference)
        last_x.set(x)
        last_error.set(error)
        miss = ca.solve(ca.densify(gain @ push) / law.period, gain @ error)
        step = self._rate * law.period * miss / ca.sum2(features**2)
        self._bounded(self._weights + ca.repmat(step, 1, features.size2()) * features)

    def _bounded(self, weights: Expression) -> None:
        law = self._law
        bounds = [self._bound, 1, *[self._bound] * len(self._chosen)]
        for row, (drive, cells) in enumerate(zip(law.drives, self._cells, strict=True)):
            kept = column(Range(-most, most).clip(weights[row, place]) for place, most in enumerate(bounds))
            self._weights[row, :] = kept.T
            suffix = f".{drive}" * (len(law.drives) > 1)
            cells.set(kept)
            law.show(f"effect{suffix}", 1 + kept[0])
            law.show(f"push{suffix}", kept[1] * self._size, law.channel.units[row])
            for place, name in enumerate(self._adapted, start=2):
                law.show(f"share{suffix}.{name}", kept[place])
