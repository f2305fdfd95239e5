"""Sensors that are mounted on links. Each adds outputs, whose flaws in a loop a `control.Sensor` gives."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from linkwork.errors import positive
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.part import At, Part
from linkwork.model.scene import Shape
from linkwork.model.settings import Setting, as_param
from linkwork.model.structure import Structure


@dataclass(frozen=True)
class Instrument(Part):
    """What `chain` and `spatial` take as `sensors`."""

    name: str
    link: str


@dataclass(frozen=True)
class Gyro(Instrument):
    """A rate gyroscope on a link.

    The output "<name>" is the link's angular velocity, which is the same at all its points.

    In space, "<name>.x", ".y" and ".z" are that about the body's own axes.
    """

    def _add_to(self, assembly: Assembly) -> None:
        omega = assembly.body(self.link, f'the gyro "{self.name}"', self.name).omega
        if assembly.in_space:
            assembly.report(f"{self.name}.", omega, "rad/s")
        else:
            assembly.draft.output(self.name, omega, "rad/s")


@dataclass(frozen=True)
class Accelerometer(Instrument):
    """An accelerometer on a link.

    The outputs "<name>.x" and "<name>.y" are along the link and across it. At rest they give g, pointing up.

    In space, those and "<name>.z" are along the body's own axes.

    Args:
        at: where it is on the link; by default its tip.
    """

    _: KW_ONLY
    at: At = None

    def _add_to(self, assembly: Assembly) -> None:
        draft, names = assembly.draft, tuple(f"{self.name}.{axis}" for axis in assembly.axes)
        anchor = assembly.anchor(f'the accelerometer "{self.name}"', self.link, self.at, f"{self.name}.at")

        def report() -> None:
            felt = anchor.body.from_world(draft.derivative_of(anchor.velocity) + assembly.lift)
            assembly.report(f"{self.name}.", felt, "m/s^2")

        assembly.afterwards.append(report)
        draft.declare(Structure(latched=names))
        draft.scene.append(Shape("marker", assembly.shown(anchor.position)))


@dataclass(frozen=True)
class Encoder(Instrument):
    """An incremental encoder in a link's joint.

    The output "<name>" is the travel of the link's joint, in counts. A loop reads the nearest whole number.

    Args:
        counts: in one turn of the link against its parent, or for a slider in one metre.
    """

    _: KW_ONLY
    counts: Annotated[float, Setting("", positive)]

    def _add_to(self, assembly: Assembly) -> None:
        draft, joint = assembly.draft, assembly.joint(self.link, f'the encoder "{self.name}"', self.name)
        counts = as_param(draft, self.name, self, "counts")
        draft.output(self.name, joint.travel * counts / (math.tau if joint.turns else 1))
        draft.declare(Structure(counted=(self.name,)))
