"""Linear filters of the error. They start from rest. A sampled loop takes continuous ones by Tustin's rule."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import casadi as ca
import numpy as np

from linkwork.control.design.balancing import rescaled, triangular_form
from linkwork.control.design.linear import Linear
from linkwork.control.loop.law import Controller, Law, Target
from linkwork.control.loop.update import Cell
from linkwork.errors import positive
from linkwork.model.draft import Expression
from linkwork.model.settings import GAIN, MEASURED, TARGET, Role, Setting


@dataclass(frozen=True, kw_only=True)
class LeadLag(Controller, kind="lead_lag"):
    """A lead or lag compensator. Its command is:

    gain (1 + s / zero) / (1 + s / pole) on target - measurement, with the corners in rad/s.

    It is a lead if the zero is below the pole, and a lag if it is above.
    """

    measure: Annotated[str, MEASURED]
    target: Annotated[Target, TARGET] = 0.0
    gain: Annotated[float, GAIN] = 1.0
    zero: Annotated[float, Setting("rad/s", positive)]
    pole: Annotated[float, Setting("rad/s", positive)]

    def _command(self, law: Law) -> list[Expression]:
        error = -law.single(self.measure) + law.target(self.target)
        if not law.channel.period:
            smooth = law.state("smoothed", unit=law.measured_unit)
            smooth.set(rate := law.setting("pole") * (error - smooth.value))
            return [law.setting("gain") * (smooth.value + rate / law.setting("zero"))]
        gain, carried = law.setting("gain"), law.keep()
        a, b = (2 / (law.setting(key) * law.period) for key in ("zero", "pole"))
        command = gain * (1 + a) / (1 + b) * error + carried.value
        carried.set(gain * (1 - a) / (1 + b) * error - (1 - b) / (1 + b) * command)
        return [command]


@dataclass(frozen=True)
class Compensator(Controller, kind="compensator"):
    """Any linear `model` with one input and one output, on target - measurement. It may be python-control's."""

    model: Annotated[Linear, Setting(role=Role.TRANSFER_FUNCTION)]
    _: KW_ONLY
    measure: Annotated[str, MEASURED]
    target: Annotated[Target, TARGET] = 0.0

    def _command(self, law: Law) -> list[Expression]:
        error = -law.single(self.measure) + law.target(self.target)
        model = self.model if isinstance(self.model, Linear) else Linear.from_control(self.model)
        if model.D.shape != (1, 1):
            raise law.refuse("model", f"must have one input and one output, but is {model}.")
        return filtered(law, model, error)


def filtered(law: Law, model: Linear, inputs: Expression) -> list[Expression]:
    """The outputs of a linear model that runs at the loop's samples, or else continuously."""
    size, continuous = len(model.states), not (law.channel.period or model.period)
    x = Cell.stack([law.state(f"state{n + 1}") for n in range(size)]) if continuous else law.keep_column(size)
    matrices = [model.A, model.B, model.C, model.D]
    if size and not continuous:
        period = law.nominal_period
        if not model.period:
            if np.isclose(model.poles * period, 2, rtol=1e-12, atol=0).any():
                raise law.refuse(
                    "model", "has a pole at 2 / period, which Tustin's rule cannot sample. Change the period."
                )
            scales = triangular_form(model.A * period)[1]
            half_step = rescaled(model.A, scales) * period / 2
            inverse = scales[:, None] * np.linalg.inv(np.eye(len(scales)) - half_step) / scales
            b = inverse @ model.B * period
            matrices = [2 * inverse - np.eye(len(model.A)), b, model.C @ inverse, model.D + model.C @ b / 2]
        elif abs(model.period - period) > 1e-9 * period:
            raise law.refuse("model", f"has a period of {model.period:g} s, but the loop's is {period:g} s.")
    a, b, c, d = map(law.draft.matrix, matrices)
    x.set(a @ x.value + b @ inputs)
    return ca.vertsplit(ca.densify(c @ x.value + d @ inputs))
