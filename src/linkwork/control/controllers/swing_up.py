"""Swinging a mechanism up by its energy."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import casadi as ca
import numpy as np

from linkwork.control.controllers.pid import wrapped
from linkwork.control.controllers.state_feedback import LQR
from linkwork.control.design.multiple_shooting import stepped
from linkwork.control.design.nominal_model import Nominal
from linkwork.control.design.operating_point import point_of
from linkwork.control.estimators.state_estimate import Knowledge
from linkwork.control.loop.law import Law
from linkwork.errors import positive
from linkwork.model.draft import Expression, column

# It lets go again when the cost to go is this many times that at which it catches.
_RELEASE = 20


@dataclass(frozen=True, kw_only=True)
class SwingUp(LQR):
    """Brings a mechanism with one motor to the energy of `about`, and hands over to the `LQR` when it comes near.

    With E the energy that is lacking and q the driven joint's departure, it makes E^2 + inertia q'^2 + stiffness q^2
    fall at 2 damping q'^2 (Lozano, Fantoni and Block; Xin and Kaneda). It needs a start that is not quite at rest.

    Args:
        catch: the LQR's cost to go, in a continuous-time design, below which it takes over. The output "caught" tells.
    """

    stiffness: float
    damping: float
    inertia: float
    catch: float

    def _command(self, law: Law) -> list[Expression]:
        plant, knowledge = law.plant, self._knowledge(law)
        if "energy" not in plant.outputs or len(law.drives) != 1:
            raise law.refuse("drives", "must be one motor of a mechanism.")
        for key in ("observer", "model", "track"):
            if getattr(self, key):
                raise law.refuse(key, "is not for a swing-up, which reads the whole state and uses the plant's energy.")
        gain = self._declared(knowledge)
        model = Nominal(plant, law.drives, point_of(plant, self.about), law.draft)
        state = self._present(knowledge)
        departure = state - knowledge.vector(knowledge.state)
        x = column(
            wrapped(departure[n]) if plant.units.get(name) == "rad" else departure[n]
            for n, name in enumerate(plant.states)
        )
        p = {
            key: law.param(key, getattr(self, key), positive, "")
            for key in ("stiffness", "damping", "inertia", "catch")
        }
        step = (law.nominal_period if self.discrete else 0) or 1  # A sampled design's cost is a sum.
        cost = ca.bilin(law.draft.matrix(self._optimum(knowledge).solution * step), x, x)
        caught = law.keep(shown="caught")
        caught.set(near := cost < p["catch"] * ca.if_else(caught.value, _RELEASE, 1))
        swing = ca.substitute(self._swing(law, model, p), model.x, state)
        return [ca.if_else(near, self._regulated(knowledge, gain, x, x)[0], swing)]

    def _present(self, knowledge: Knowledge) -> Expression:
        """The state, predicted by the plant's own equations: the linear model only holds near the top."""
        law = knowledge.law
        state = column(map(law.read, law.plant.states))
        if knowledge.predicts:
            model = Nominal(law.plant, law.drives, point_of(law.plant, self.about))
            advance = functools.cache(functools.partial(stepped, model))
            for duration, command in reversed(knowledge.since_reading):
                state = advance(duration)(state, command + knowledge.vector(knowledge.command))
        return state

    def _swing(self, law: Law, model: Nominal, p: dict[str, Expression]) -> Expression:
        energy, size = model["energy"], len(law.plant.structure.rate_of)
        rates = slice(size, 2 * size)
        # The motor's power is its effort times its joint's speed, which tells which joint that is.
        shares = np.round(model.probed(ca.jacobian(ca.jacobian(model.rate(energy), model.u), model.x))[0, 0, rates], 9)
        if not shares.any():
            raise law.refuse("drives", "must be the motor of a joint.")
        joint, speed = (ca.dot(ca.DM(shares), part) for part in (model.x[:size] - model.state[:size], model.x[rates]))
        lacking = energy - law.draft.constant(model.probed(energy)[0].item())
        acceleration = model.rate(speed)
        effect = p["inertia"] * ca.jacobian(acceleration, model.u)
        push = -p["damping"] * speed - p["stiffness"] * joint - p["inertia"] * model.unforced(acceleration)
        return model.unforced(push / ca.fmax(effect + lacking, 0.05 * effect))
