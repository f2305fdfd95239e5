"""The three-link body of H. Kimura (Bull. Fac. Liberal Arts, Nagasaki Univ. 31(1), 133-167, 1990), and its trials."""

import functools
import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError
from linkwork.mechanics.chain import chain
from linkwork.mechanics.link import Link
from linkwork.model.draft import Draft, Expression
from linkwork.model.scene import Shape
from linkwork.model.system import Coordinate, System

JOINTS = ("ankle", "knee", "hip")
SEGMENTS = ("shank", "thigh", "trunk")
FLAGS = ("ankle", "knee", "hip", "drift")
GAINS = ("P1", "D1", "P2", "D2", "P3", "D3")
START_DEGREES, WEIGHT, MOST_TORQUE, TIME_LIMIT = (50, 140, 60), 588.0, 2000.0, 0.3
# The length, the mass, the distance from the base to the mass centre, and the inertia about that.
LINKS = ((0.4233, 7.68, 0.2400111, 0.09), (0.4216, 12.84, 0.2390472, 0.22), (0.8551, 39.48, 0.34204, 1.90))
# Why a trial ended.
JUMPED, OUT_OF_TIME, TOO_STRONG, BROKE_DOWN = "jumped", "time limit", "torque limit", "broke down"


@dataclass(frozen=True)
class Trials:
    """A row for each set of gains, at the take-off or else where the trial ended. Angles are from +x."""

    ending: NDArray[np.str_]
    t: Floats
    vx: Floats
    vy: Floats
    phi: Floats
    flags: Bools

    @property
    def jumped(self) -> Bools:
        return self.ending == JUMPED


@functools.cache
def body() -> System:
    """With the inputs "tau1" to "tau3", and the paper's angles "phi1" to "phi3"."""
    links = [Link(*numbers, name=name, motor=True) for name, numbers in zip(SEGMENTS, LINKS, strict=True)]
    draft = Draft.of(chain(links, gravity=9.8))
    for number, (name, degrees) in enumerate(zip(SEGMENTS, START_DEGREES, strict=True), start=1):
        draft.rename_input(f"{name}.torque", f"tau{number}")
        draft.values[draft.structure.joints[number - 1].position] = math.radians(degrees + 90)
    add_measures(draft)
    draft.output("ground_force", draft.outputs["shank.reaction_y"], "N")
    limbs = [shape for shape in draft.scene if shape.kind != "trace"]
    draft.scene = [Shape("track", (0, 0), (1, 0)), *limbs, Shape("trace", ("com_x", "com_y"))]
    return draft.finish()


def add_measures(draft: Draft) -> None:
    """The paper's angles of the last three links, and the velocity of the mass centre."""
    for number, joint in enumerate(draft.structure.joints[-3:], start=1):
        state = {joint.position: 1.0}
        draft.coordinate(f"phi{number}", Coordinate(state, -math.pi / 2, state), "rad")
    for axis in "xy":
        draft.output(f"v{axis}", draft.derivative_of(draft.outputs[f"com_{axis}"]), "m/s")


def torque(p: Expression, d: Expression, phi: Expression, vx: Expression, aim: Expression = math.pi / 2) -> Expression:
    """The control law. The minus sign is that of the paper's program; its equation appears to have a plus."""
    return p * (aim - phi) - d * vx


def parse_gains(text: str) -> tuple[float, ...]:
    pairs = [pair.split("/") for pair in re.split(r"[\s,]+", re.sub(r"\s*/\s*", "/", text.strip()))]
    try:
        gains = tuple(float(part) for pair in pairs for part in pair)
    except ValueError:
        gains = (math.nan,)
    if [len(pair) for pair in pairs] != [2, 2, 2] or not all(map(math.isfinite, gains)):
        raise InputError(
            f'gains must be P/D for the ankle, knee and hip, as in "300/150 300/0 250/0", but is "{text:.100}".'
        )
    return gains


def spelt(gains: tuple[float, ...]) -> str:
    return " ".join(f"{p:g}/{d:g}" for p, d in zip(gains[::2], gains[1::2], strict=True))
