"""What a Kanto is made of: its sizes, and the links that stand for its bamboo and its rows of lanterns."""

import math
from dataclasses import dataclass, replace

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.mechanics.beam import beam, with_masses
from linkwork.mechanics.forces.applied import Drag
from linkwork.mechanics.link import Link
from linkwork.units import GRAVITY


@dataclass(frozen=True)
class Size:
    """The first four are official figures, with the lanterns in rows from the top. The tube's are assumed."""

    length: float
    mass: float
    rows: tuple[int, ...]
    lantern: tuple[float, float]  # Height and width.
    diameter: float
    wall: float


_LARGE, _SMALL = (2, 4, 6, 6, 6, 6, 6, 6, 4), (2, 4, 4, 4, 4, 4, 2)
SIZES = {
    "owaka": Size(12, 50, _LARGE, (0.64, 0.45), 0.060, 0.007),
    "chuwaka": Size(9, 30, _LARGE, (0.48, 0.36), 0.046, 0.0055),
    "kowaka": Size(7, 15, _SMALL, (0.48, 0.36), 0.035, 0.004),
    "yowaka": Size(5, 5, _SMALL, (0.30, 0.21), 0.023, 0.003),
}
# Air-dry madake bamboo, as measured at Oita University.
DENSITY, MODULUS = 800.0, 15.2e9

# All that follows is assumed. An extension is a share of the official length, and rows are spaced in lanterns' heights.
_EXTENSION, _SPACING = 0.1, 1.1
# The share of what is not pole that swings: the lanterns. The rest is crossbars and ropes.
_SWINGING = 0.45
_LANTERN_DRAG, _POLE_DRAG = 0.5, 1.2
# Of the pole as a time, and of a swinging lantern as a ratio.
_POLE_DAMPING, _LANTERN_DAMPING = 0.004, 0.05
_BUCKLING_EXTENSIONS = 3


class Pole:
    def __init__(self, size: Size, extensions: int) -> None:
        outer = size.diameter
        inner = size.diameter - 2 * size.wall
        height, width = size.lantern
        per_length = DENSITY * math.pi * (outer**2 - inner**2) / 4
        if inner < 0 or per_length * size.length >= size.mass:
            raise InputError.of("diameter", "and wall must make a tube that weighs less than the whole.")
        self.length, self.lantern = size.length * (1 + _EXTENSION * extensions), size.lantern
        self.rows, self.diameter = size.rows, size.diameter
        self.mass = per_length * self.length
        self.buckles = extensions >= _BUCKLING_EXTENSIONS
        self.rigidity = MODULUS * math.pi * (outer**4 - inner**4) / 64
        self.drag = _POLE_DRAG * outer * self.length
        # For each row: the height of its crossbar, its mass, and its drag area.
        rows = np.array(size.rows)
        self.heights = self.length - _SPACING * height * np.arange(len(rows))
        self.loads = (size.mass - per_length * size.length) * rows / rows.sum()
        self.drags = _LANTERN_DRAG * math.pi / 4 * height * width * rows

    def across(self, row: int) -> Floats:
        """Where each lantern of a row hangs, along its crossbar from the pole."""
        half = self.diameter / 2 + _SPACING * self.lantern[1] * (np.arange(self.rows[row] // 2) + 0.5)
        return np.append(-half[::-1], half)


class Pieces:
    """Sprung `rods`, from the foot up. Each row of `lanterns` swings from the rod that `carriers` numbers."""

    def __init__(self, pole: Pole, links: int, bow: float) -> None:
        piece, height = pole.length / links, pole.lantern[0]
        self.carriers = carriers = np.minimum(pole.heights // piece, links - 1).astype(int)
        places, swinging = pole.heights - carriers * piece, _SWINGING * pole.loads
        self.pole, self.rods, self.lanterns = pole, list[Link](), list[Link]()
        rods = beam(pole.length, pole.mass, pole.rigidity, links=links, name="pole", damping=_POLE_DAMPING)
        for number, rod in enumerate(rods):
            loaded = with_masses(rod, places[carriers == number], (1 - _SWINGING) * pole.loads[carriers == number])
            self.rods.append(replace(loaded, rest=-8 * bow / links) if number else loaded)
        for row, (carrier, place, mass) in enumerate(zip(carriers, places, swinging, strict=True), start=1):
            inertia = mass * height**2 / 10  # Of a paper shell.
            damping = 2 * _LANTERN_DAMPING * math.sqrt(mass * GRAVITY * height / 2 * (inertia + mass * height**2 / 4))
            lantern = Link(height, mass, height / 2, inertia, damping, name=f"lantern{row}")
            self.lanterns.append(replace(lantern, parent=self.rods[carrier].name, at=place))
        areas = zip([*self.rods, *self.lanterns], [pole.drag / links] * links + pole.drags.tolist(), strict=True)
        self.drags = [Drag(str(link.name), area, at=link.length / 2) for link, area in areas]
        # It starts bent beyond its bow, so that trim finds the side that it really bends to. Past buckling that side is
        # a collapse, and the balance that a controller can keep is nearly straight.
        bend = 0 if pole.buckles else 24 * bow
        self.first_tilts = [bend * (0.5 - (number + 0.5) / links) for number in range(links)]
