"""`assemble`."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.errors import finite, numbers
from linkwork.model.system import System
from linkwork.solve.assembly.starts import Start, first_pose, given_values, guessed, varied
from linkwork.solve.options import Inputs
from linkwork.solve.requests import prepared


def assemble(
    system: System,
    values: Mapping[str, ArrayLike] | None = None,
    *,
    guess: Start = None,
    t0: float = 0.0,
    params: Mapping[str, ArrayLike] | None = None,
    inputs: Inputs | None = None,
) -> Floats:
    """Assemble a linkage, or solve inverse kinematics.

    The states, in order, that meet every constraint and give these `values` to any states and outputs.

    Args:
        values: such as {"theta1": 2, "omega1": 3}, or for inverse kinematics {"tip_x": 0.5, "tip_y": 0.2}. With arrays,
            the result has a row for each entry, and each row follows on from the one before, on the same branch.
        guess: states or outputs near the solution that is wanted; by default `system.start`. What is left free stays
            near it.
        t0: the time, which matters if a motion is prescribed.
        params: these may be arrays too, to give a row for each set of sizes.
    """
    system, named = prepared(system, params, inputs)
    t0, named = finite("t0", t0), {name: numbers(name, value) for name, value in named.items()}
    given, size = given_values(system, "values", values or {}, named)
    poses = first_pose(system, t0, guessed(system, t0, guess, given, named), given, named)
    if size is not None and any(x.ndim for x in named.values()):
        for name, x in named.items():
            system.check_range(name, x)
        poses = varied(poses, size, given, named, (), steady=True)
    elif size is not None:
        poses = poses.along(given, np.full(size, t0))
    poses.require_assembled(given, "values")
    return poses.states[0] if size is None else poses.states
