"""Swinging a mechanism up by its energy."""

import functools
from dataclasses import dataclass
from typing import Annotated

import casadi as ca
import numpy as np

from linkwork.control.controllers.feedback import gain_params
from linkwork.control.controllers.pid import wrapped
from linkwork.control.design.multiple_shooting import stepped
from linkwork.control.design.nominal_model import Nominal
from linkwork.control.design.operating_point import About
from linkwork.control.design.regulator import Cost, Regulator
from linkwork.control.estimators.state_estimate import Estimator
from linkwork.control.loop.law import Controller, Law
from linkwork.errors import positive
from linkwork.model.draft import Expression, column
from linkwork.model.settings import OPERATING_POINT, Setting

# It lets go again when the cost to go is this many times that at which it catches.
_RELEASE = 20
_WHOLE_STATE = Setting(
    written=object, refusal="is not for a swing-up, which reads the whole state and uses the plant's energy."
)


@dataclass(frozen=True, kw_only=True)
class SwingUp(Controller, kind="swing_up"):
    """Brings a mechanism with one motor to the energy of `about`, and hands over to the `LQR` when it comes near.

    With E the energy that is lacking and q the driven joint's departure, it makes E^2 + inertia q'^2 + stiffness q^2
    fall at 2 damping q'^2 (Lozano, Fantoni and Block; Xin and Kaneda). It needs a start that is not quite at rest.

    Args:
        about, predict, state_cost, input_cost, discrete: as for `LQR`.
        catch: the LQR's cost to go, in a continuous-time design, below which it takes over. The output "caught" tells.
    """

    about: Annotated[About, OPERATING_POINT] = None
    predict: bool = False
    state_cost: Cost = 1.0
    input_cost: Cost = 1.0
    discrete: bool = True
    stiffness: Annotated[float, Setting(rule=positive)]
    damping: Annotated[float, Setting(rule=positive)]
    inertia: Annotated[float, Setting(rule=positive)]
    catch: Annotated[float, Setting(rule=positive)]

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
        p = {key: law.setting(key) for key in ("stiffness", "damping", "inertia", "catch")}
        step = (law.nominal_period if self.discrete else 0) or 1  # A sampled design's cost is a sum.
        cost = ca.bilin(law.draft.matrix(design.optimum.solution * step), x, x)
        caught = law.keep(shown="caught")
        caught.set(near := cost < p["catch"] * ca.if_else(caught.value, _RELEASE, 1))
        swing = ca.substitute(_swing(law, model, model[plant.structure.energy], p), model.x, state)
        return [ca.if_else(near, law.vector(local.command) - gain @ x, swing)]


def _present(estimator: Estimator) -> Expression:
    """The state, predicted by the plant's own equations: the linear model only holds near the top."""
    law = estimator.law
    state = column(map(law.read, law.plant.states))
    if estimator.predicts:
        advance = functools.cache(functools.partial(stepped, estimator.model.nonlinear()))
        for duration, command in reversed(estimator.since_reading):
            state = advance(duration)(state, command + law.vector(estimator.model.command))
    return state


def _swing(law: Law, model: Nominal, energy: Expression, p: dict[str, Expression]) -> Expression:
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
    joint, speed = (ca.dot(ca.DM(shares), part) for part in ((model.x - model.state)[positions], speeds))
    lacking = energy - law.draft.constant(model.probed(energy)[0].item())
    acceleration = model.rate(speed)
    effect = p["inertia"] * ca.jacobian(acceleration, model.u)
    push = -p["damping"] * speed - p["stiffness"] * joint - p["inertia"] * model.unforced(acceleration)
    return model.unforced(push / ca.fmax(effect + lacking, 0.05 * effect))
