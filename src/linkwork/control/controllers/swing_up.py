"""Swinging a mechanism up by its energy."""

import functools
from dataclasses import dataclass
from typing import Annotated

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.control.controllers.feedback import gain_params
from linkwork.control.controllers.trial_swings import best_numbers
from linkwork.control.design.local_model import LocalModel
from linkwork.control.design.multiple_shooting import stepped
from linkwork.control.design.nominal_model import Nominal
from linkwork.control.design.operating_point import About
from linkwork.control.design.regulator import Cost, Regulator
from linkwork.control.estimators.state_estimate import Estimator
from linkwork.control.loop.law import Controller, Law
from linkwork.errors import positive
from linkwork.model.draft import Expression, column, wrapped
from linkwork.model.settings import OPERATING_POINT, Setting

# It lets go again when the cost to go is this many times that at which it catches.
_RELEASE = 20
_NUDGE = 0.1
_NUMBERS = ("stiffness", "damping", "inertia", "catch")
_WHOLE_STATE = Setting(
    written=object, refusal="is not for a swing-up, which reads the whole state and uses the plant's energy."
)


@dataclass(frozen=True, kw_only=True)
class SwingUp(Controller, kind="swing_up"):
    """Energy-based swing-up control.

    Brings a mechanism with one motor to the energy of `about`, and hands over to the `LQR` when it comes near.

    With E the energy that is lacking and q the driven joint's departure, it makes E^2 + inertia q'^2 + stiffness q^2
    fall at 2 damping q'^2 (Lozano, Fantoni and Block; Xin and Kaneda).

    Args:
        about, predict, state_cost, input_cost, discrete: as for `LQR`.
        catch: the LQR's cost to go, in a continuous-time design, below which it takes over. The output "caught" tells.

    Any of the four numbers that are left out are chosen by trial swings of the model, from round the plant's start.
    A lone pendulum needs none of the first three: without them, its command is `pumping` times E q'.
    """

    about: Annotated[About, OPERATING_POINT] = None
    predict: bool = False
    state_cost: Cost = 1.0
    input_cost: Cost = 1.0
    discrete: bool = True
    stiffness: Annotated[float | None, Setting(rule=positive)] = None
    damping: Annotated[float | None, Setting(rule=positive)] = None
    inertia: Annotated[float | None, Setting(rule=positive)] = None
    catch: Annotated[float | None, Setting(rule=positive)] = None

    track: Annotated[None, _WHOLE_STATE] = None
    target: Annotated[None, _WHOLE_STATE] = None
    observer: Annotated[None, _WHOLE_STATE] = None
    model: Annotated[None, _WHOLE_STATE] = None
    integral_cost: Annotated[None, _WHOLE_STATE] = None

    def _command(self, law: Law) -> list[Expression]:
        plant, local = law.plant, law.local_model(self.about)
        if not plant.structure.energy or len(law.drives) != 1:
            raise law.refuse("drives", "must be one motor of a mechanism.")
        design = Regulator(local, self.state_cost, self.input_cost, self.discrete)
        with law.designing():
            designed = design.gain(law.name)
        gain, model = gain_params(law, local, designed), local.nonlinear(law.draft)
        state = _present(Estimator(law, local, None, self.predict))
        departures = zip(local.states, ca.vertsplit(state[local.chart.kept] - law.vector(local.state)), strict=True)
        x = column(wrapped(each) if local.chart.comes_round(name) else each for name, each in departures)
        step = (law.nominal_period if self.discrete else 0) or 1  # A sampled design's cost is a sum.
        cost = ca.bilin(law.draft.matrix(design.optimum.solution * step), x, x)
        caught, numbers = law.keep(shown="caught"), {key: getattr(self, key) for key in _NUMBERS}
        alone = len(local.states) == 2 and self.stiffness is self.damping is self.inertia is None
        if None in numbers.values():
            typical = _scales(law, local, design.optimum.solution * step)
            pumped = {"pumping": typical["pumping"], "catch": self.catch or typical["catch"]}
            numbers = pumped if alone else best_numbers(law, local, numbers, typical)
        p = {key: law.param(key, value, positive) for key, value in numbers.items()}
        caught.set(near := cost < p["catch"] * ca.if_else(caught.value, _RELEASE, 1))
        swing = ca.substitute(_swing(law, model, model[plant.structure.energy], p), model.x, state)
        return [ca.if_else(near, law.vector(local.command) - gain @ x, swing)]


def _scales(law: Law, local: LocalModel, cost_to_go: Floats) -> dict[str, float]:
    """Typical sizes of the four numbers, from the energy to gain, the motor's inertia and the time to fall."""
    plant, model = law.plant, local.nonlinear()
    energy, speed = model[str(plant.structure.energy)], _driven_joint(law, model)[1]
    power = abs(model.probed(ca.jacobian(model.rate(speed), model.u))[0].item())
    lacking = model.probed(energy)[0].item() - model.function(energy)(plant.start, model.command).full().item()
    rate = local.plain.poles.real.max()
    if not (lacking > 0 and rate > 0):
        raise law.refuse("about", "must be an unstable pose, with more energy than the plant's start has.")
    reach = np.diag(np.linalg.pinv(cost_to_go))[[local.chart.comes_round(name) for name in local.states]].max(initial=0)
    inertia = 0.5 * lacking / power
    catch = 0.1 / (reach or 1.0)
    return {
        "pumping": 2 * rate / (power * lacking),
        "stiffness": inertia * (0.3 * rate) ** 2,
        "damping": inertia * 0.2 * rate,
        "inertia": inertia,
        "catch": catch,
    }


def _present(estimator: Estimator[Law]) -> Expression:
    """The state, predicted by the plant's own equations: the linear model only holds near the top."""
    law = estimator.law
    state = column(map(law.read, law.plant.states))
    if estimator.predicts:
        advance = functools.cache(functools.partial(stepped, estimator.model.nonlinear()))
        for duration, command in reversed(estimator.since_reading):
            state = advance(duration)(state, command + law.vector(estimator.model.command))
    return state


def _driven_joint(law: Law, model: Nominal) -> tuple[Expression, Expression]:
    """Its departure and its speed."""
    energy = model[str(law.plant.structure.energy)]
    motion_of, place = law.plant.structure.motion_of, law.plant.states.index
    positions, rates = list(map(place, motion_of)), list(map(place, motion_of.values()))
    # The motor's power is its effort times its joint's speed, which tells which joint that is.
    speeds, shared = model.x[rates], ca.jacobian(ca.jacobian(model.rate(energy), model.u), model.x)
    if law.plant.structure.momentum_of:  # Momenta tell it directly.
        speeds, shared = model.rate(model.x[positions]), ca.jacobian(model.rate(model.x), model.u).T
    slopes = model.probed(shared)[:, 0]
    if model.chart.tied:  # Only the slopes along the constraints are the motor's, so it takes several poses to tell.
        bases = [model.chart.basis_at(point[: len(model.state)]) for point in model.points]
        own = np.isin(model.chart.kept, rates)
        along = np.concatenate([slope @ basis[:, own] for slope, basis in zip(slopes, bases, strict=True)])
        slopes[0, rates] = np.linalg.lstsq(np.hstack([basis[rates][:, own] for basis in bases]).T, along, 1e-9)[0]
    shares = np.round(slopes[0, rates], 9)
    if not shares.any():
        raise law.refuse("drives", "must be the motor of a joint.")
    return ca.dot(ca.DM(shares), (model.x - model.state)[positions]), ca.dot(ca.DM(shares), speeds)


def _swing(law: Law, model: Nominal, energy: Expression, p: dict[str, Expression]) -> Expression:
    joint, speed = _driven_joint(law, model)
    lacking = energy - law.draft.constant(model.probed(energy)[0].item())
    acceleration = model.rate(speed)
    # At rest the law asks for nothing, so it is told of a little speed.
    speed += ca.if_else(ca.norm_inf(model.unforced(model.rate(model.x))) < 1e-9, _NUDGE, 0)
    if "pumping" in p:
        return model.unforced(-p["pumping"] * lacking * speed)
    effect = p["inertia"] * ca.jacobian(acceleration, model.u)
    push = -p["damping"] * speed - p["stiffness"] * joint - p["inertia"] * model.unforced(acceleration)
    return model.unforced(push / ca.fmax(effect + lacking, 0.05 * effect))
