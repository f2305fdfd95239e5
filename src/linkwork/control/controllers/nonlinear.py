"""Controllers that are derived from the plant's nonlinear equations."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import casadi as ca
import numpy as np

from linkwork.control.design.nominal_model import Nominal
from linkwork.control.design.operating_point import About, point_of
from linkwork.control.loop.hardware import Range
from linkwork.control.loop.law import Controller, Law, Target
from linkwork.errors import listing, positive
from linkwork.model.draft import Expression, column
from linkwork.model.names import as_names
from linkwork.model.settings import MEASURED, OPERATING_POINT, TARGET, Setting

_HIGHEST_DEGREE = 6


@dataclass(frozen=True, kw_only=True)
class _Derived(Controller):
    """Each reads the whole state.

    Args:
        track: the state or output to control, or one for each input. With fewer than the plant has freedoms, what
            the rest does is left to itself.
        target: for each; by default its value at `about`. The derivatives of a signal, spline or function are used.
        bandwidth: how fast errors die away, in rad/s.
        about: where the plant is examined, and the values of the inputs that are not driven.
    """

    track: Annotated[str | Sequence[str], MEASURED]
    target: Annotated[Target | Sequence[Target] | None, TARGET] = None
    bandwidth: Annotated[float, Setting("rad/s", positive)]
    about: Annotated[About, OPERATING_POINT] = None

    @abstractmethod
    def _derive(self, law: Law, model: Nominal, errors: list[Expression]) -> Expression: ...

    def _command(self, law: Law) -> list[Expression]:
        names = as_names(self.track)
        if len(names) != len(law.drives):
            raise law.refuse("track", f"must have a name for each of {listing(law.drives)}.")
        with law.designing():
            model = Nominal(law.plant, law.drives, point_of(law.plant, self.about), law.draft)
            outputs = [model[name] for name in names]
        given: Any = self.target if isinstance(self.target, list | tuple) else [self.target] * len(names)
        errors = []
        for output, (target, key, unit) in zip(outputs, law.per_tracked(names, given), strict=True):
            level = model.probed(output)[0].item() if target is None else target
            errors.append(output - _differentiable(law, level, key, unit))
        return ca.vertsplit(ca.densify(_as_read(law, model, self._derive(law, model, errors))))


def _differentiable(law: Law, target: Target, key: str, unit: str) -> Expression:
    known = len(law.draft.traced_functions)
    value = law.followed(target, key, unit)
    for traced in law.draft.traced_functions[known:]:
        if traced.callback:
            cure = f"Give a signal or one of SciPy's splines itself; or {traced.obstacle.cure}."
            raise law.refuse(key, f"needs exact derivatives, but cannot be compiled: {traced.complaint}. {cure}")
    return value


def _as_read(law: Law, model: Nominal, expression: Expression) -> Expression:
    return ca.substitute(expression, model.x, column(map(law.read, law.plant.states)))


def _rate(law: Law, model: Nominal, expression: Expression) -> Expression:
    return model.rate(expression) + ca.jacobian(expression, law.draft.t)


@dataclass(frozen=True, kw_only=True)
class _Inverting(_Derived):
    """Differentiates each error until the command shows, and solves for the command."""

    @abstractmethod
    def _wanted(self, law: Law, model: Nominal, errors: list[list[Expression]]) -> list[Expression]:
        """The next derivative of each error, from those before it."""

    def _derive(self, law: Law, model: Nominal, errors: list[Expression]) -> Expression:
        chains, highest = list[list[Expression]](), []
        for name, error in zip(as_names(self.track), errors, strict=True):
            chains.append([])
            probe = model[name]
            while not model.involves(probe, model.u):
                if len(chains[-1]) == min(_HIGHEST_DEGREE, len(model.state)):
                    raise law.refuse(
                        "track", f"has {name}, which has no relative degree: no derivative of it shows the command."
                    )
                chains[-1].append(model.unforced(error))
                probe = model.rate(model.unforced(probe))
                error = _rate(law, model, chains[-1][-1])
            if not chains[-1]:
                raise law.refuse("track", f"has {name}, which moves with the command at once.")
            highest.append((error, probe))
        top, probe = (column(each) for each in zip(*highest, strict=True))
        effect = ca.jacobian(probe, model.u)
        if model.involves(ca.vec(ca.densify(effect)), model.u):
            raise law.refuse("drives", "must act in proportion, but the plant is not affine in the command.")
        here, *near = np.linalg.svd(model.probed(effect), compute_uv=False)
        if not here[-1] > 1e-9 * np.nanmax(near):
            raise law.refuse(
                "track", "has no relative degree at the operating point: the command's effect vanishes there."
            )
        lacking = column(self._wanted(law, model, chains)) - model.unforced(top)
        return ca.solve(ca.densify(model.unforced(effect)), lacking)


def _polynomial(rate: Expression, derivatives: Sequence[Expression], order: int) -> Expression:
    """(d/dt + rate)^order of an error, as far as its `derivatives` are given."""
    return sum(math.comb(order, k) * rate ** (order - k) * each for k, each in enumerate(derivatives))


@dataclass(frozen=True, kw_only=True)
class FeedbackLinearisation(_Inverting, kind="feedback_linearisation"):
    """Feedback linearisation.

    Cancels the plant's dynamics, so that each error obeys (d/dt + bandwidth)^r e = 0, for its relative degree r.

    On a mechanism with a motor at each joint this is computed torque, and with fewer it is partial.
    """

    def _wanted(self, law: Law, model: Nominal, errors: list[list[Expression]]) -> list[Expression]:
        rate = law.setting("bandwidth")
        return [-_polynomial(rate, each, len(each)) for each in errors]


@dataclass(frozen=True, kw_only=True)
class SlidingMode(_Inverting, kind="sliding_mode"):
    """Sliding mode control.

    Drives s = (d/dt + bandwidth)^(r - 1) e to zero, which is the output "surface".

    Args:
        reaching: how fast s is driven. It must pass the worst error of the model in the r-th derivative.
        layer: within this of zero, the switch is a straight line, which stops chatter.
    """

    reaching: Annotated[float, Setting(rule=positive)]
    layer: Annotated[float, Setting(rule=positive)]

    def _wanted(self, law: Law, model: Nominal, errors: list[list[Expression]]) -> list[Expression]:
        rate, reaching, layer = map(law.setting, ("bandwidth", "reaching", "layer"))
        surfaces = [_polynomial(rate, each, len(each) - 1) for each in errors]
        law.show("surface", _as_read(law, model, surfaces[0]))
        return [
            -_polynomial(rate, each[1:], len(each) - 1) - reaching * Range(-1, 1).clip(surface / layer)
            for each, surface in zip(errors, surfaces, strict=True)
        ]


@dataclass(frozen=True, kw_only=True)
class Backstepping(_Derived, kind="backstepping"):
    """Backstepping control.

    For a plant in strict-feedback form: from the tracked state on, each is steered by the next, in proportion.

    The output "lyapunov" is half the sum of the squared errors of those states, and falls at twice the bandwidth.
    """

    def _derive(self, law: Law, model: Nominal, errors: list[Expression]) -> Expression:
        states = law.plant.states
        rate = law.setting("bandwidth")
        if len(errors) != 1 or (name := as_names(self.track)[0]) not in states:
            raise law.refuse("track", "must be one state.")
        misses, coupling, done = errors, 0, [name]
        while True:
            own = model.rate(model[done[-1]])
            levers = {
                key: symbol
                for key, symbol in (*zip(states, ca.vertsplit(model.x), strict=True), (law.drives[0], model.u))
                if key not in done and model.involves(own, symbol)
            }
            if len(levers) != 1:
                raise law.refuse(
                    "track",
                    f"is not strict-feedback: the rate of {done[-1]} follows {listing(levers) or 'nothing new'}.",
                )
            [(key, lever)] = levers.items()
            effect = ca.jacobian(own, lever)
            if model.involves(effect, lever) or not abs(model.probed(effect)[0].item()) > 0:
                raise law.refuse(
                    "track", f"is not strict-feedback: the rate of {done[-1]} is not in proportion to {key}."
                )
            drift, effect = (
                model.unforced(ca.substitute(each, lever, 0)) for each in (_rate(law, model, misses[-1]), effect)
            )
            wanted = (-rate * misses[-1] - coupling - drift) / effect
            if lever is model.u:
                law.show("lyapunov", _as_read(law, model, ca.sumsqr(column(misses)) / 2))
                return wanted
            misses, coupling, done = [*misses, lever - wanted], effect * misses[-1], [*done, key]
