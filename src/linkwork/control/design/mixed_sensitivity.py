"""H-infinity design by mixed sensitivity."""

import warnings
from dataclasses import dataclass

import numpy as np

from linkwork.arrays import Floats
from linkwork.control.design.balancing import balance_system, power_of_two, rescaled
from linkwork.control.design.linear import Linear
from linkwork.control.design.spectrum import spectrum
from linkwork.errors import InputError, extra

# The controller is designed for this much more than the least norm, at which it would have a pole at infinity.
_SLACK = 1.05


@dataclass(frozen=True)
class Synthesis:
    """A `controller` of the error, and the `norm` that it achieves."""

    controller: Linear
    norm: float


def mixed_sensitivity(
    model: Linear, *, sensitivity: Linear, effort: Linear, complementary: Linear | None = None
) -> Synthesis:
    """H-infinity design: find K to make the peak of [W1 S, W2 K S, W3 T] over frequency small, for these weights."""
    control, slycot = (extra(name, "H-infinity design", "control") for name in ("control", "slycot"))
    if any(getattr(each, "period", None) for each in (model, sensitivity, effort, complementary)):
        raise InputError("H-infinity design needs a model and weights in continuous time.")
    require_stabilisable(model)
    if (model.growth(model.poles) == 0).any():
        raise InputError(
            "H-infinity design needs a plant with no pole on the imaginary axis. Give it a little damping or a spring."
        )
    parts = [model, sensitivity, effort, complementary]
    corners = abs(np.concatenate([spectrum(each.A).values for each in parts if each]))
    rate = float(power_of_two(np.exp(np.log(corners[corners > 0]).mean()))) if corners.any() else 1.0
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # About its own use of its own function.
        whole = control.augw(*(each and control.ss(*balanced(each, rate)) for each in parts))
    readings, commands = model.D.shape
    sizes = whole.nstates, whole.ninputs, whole.noutputs, commands, readings
    matrices = whole.A, whole.B, whole.C, whole.D
    try:
        least = slycot.sb10ad(*sizes, 1e8, *matrices, job=1, gtol=1e-3)[0]
        found = slycot.sb10ad(*sizes, _SLACK * least, *matrices, job=4)
    except (ArithmeticError, ValueError) as error:
        raise InputError(f"no H-infinity controller was found: {' '.join(str(error).split()):.200}") from None
    controller = Linear(found[1] * rate, found[2] * rate, *found[3:5])
    if not controller.then(model).closed().stable:
        raise InputError("no H-infinity controller was found: the solver's leaves the loop unstable. Ease the weights.")
    return Synthesis(controller, float(control.linfnorm(control.ss(*found[5:9]))[0]))


def require_stabilisable(model: Linear) -> None:
    for mode in (*model.uncontrollable(), *model.unobservable()):
        if model.growth(mode.pole) >= 0:
            raise InputError(f"the plant cannot be stabilised: {mode} is not both moved by the command and measured.")


def balanced(model: Linear, rate: float) -> tuple[Floats, Floats, Floats, Floats]:
    """A, B, C and D in balanced states, and with time in units of 1 / rate. The solver's tolerances are absolute."""
    a, b = model.A / rate, model.B / rate
    scales = balance_system(a, b, model.C, 1.0)
    return rescaled(a, scales), b / scales[:, None], model.C * scales, model.D
