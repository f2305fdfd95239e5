"""The lantern pole of the Akita Kanto festival, seen from the side, with the wind on the lanterns' faces."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Literal

import casadi as ca
import numpy as np

from linkwork.errors import InputError, count, finite, positive, unknown, warn
from linkwork.mechanics.beam import beam, with_masses
from linkwork.mechanics.chain import chain
from linkwork.mechanics.forces.applied import Drag
from linkwork.mechanics.link import Link
from linkwork.model.draft import Draft
from linkwork.model.scene import Shape
from linkwork.model.system import Coordinate, System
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
_LINKS, _BOW = 8, 0.01
MOST_EXTENSIONS, MOST_LINKS, _BUCKLING_EXTENSIONS = 6, 64, 3


def kanto(
    size: str = "owaka",
    *,
    model: Literal["flexible", "rigid"] = "flexible",
    extensions: int = 0,
    links: int = _LINKS,
    bow: float = _BOW,
    diameter: float | None = None,
    wall: float | None = None,
) -> System:
    """A Kanto, upright, with the input "wind" and the outputs "tilt" and "tilt_rate", counter-clockwise from upright.

    The "rigid" model is one uniform stick on a fixed pivot, with the input "torque". The "flexible" one is pinned to a
    hand with the input "hand.acceleration", and also has the outputs "hand", "hand.speed", "hand.force" and "bend".
    A run stops when the RMS tilt along the pole passes the parameter "fall", or the hand the parameter "reach".

    Args:
        size: "owaka", "chuwaka", "kowaka" or "yowaka".
        extensions: poles that are added at the foot, each a tenth of the official length.
        links: of the flexible pole.
        bow: how far the unloaded flexible pole is from straight, as a share of its length.
        diameter, wall: of the bamboo, in place of the assumed ones.
    """
    if size not in SIZES:
        raise unknown("size", size, SIZES, key="size")
    if model not in ("flexible", "rigid"):
        raise unknown("model", model, ["flexible", "rigid"], key="model")
    if extensions not in range(MOST_EXTENSIONS + 1):
        raise InputError.of("extensions", f"must be from 0 to {MOST_EXTENSIONS}, but is {extensions!r}.")
    if not 2 <= count("links", links) <= MOST_LINKS:
        raise InputError.of("links", f"must be from 2 to {MOST_LINKS}, but is {links}.")
    if model == "rigid" and (links, bow) != (_LINKS, _BOW):
        warn('links and bow have no effect on the rigid Kanto. Leave them out, or use model = "flexible".')
    tube = {
        key: positive(key, value) for key, value in {"diameter": diameter, "wall": wall}.items() if value is not None
    }
    return _built(replace(SIZES[size], **tube), model, extensions, int(links), finite("bow", bow))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=8)
def _built(size: Size, model: str, extensions: int, links: int, bow: float) -> System:
    pole = _Pole(size, extensions)
    return _rigid(pole) if model == "rigid" else _flexible(pole, links, bow)


class _Pole:
    def __init__(self, size: Size, extensions: int) -> None:
        outer = size.diameter
        inner = size.diameter - 2 * size.wall
        height, width = size.lantern
        per_length = DENSITY * math.pi * (outer**2 - inner**2) / 4
        if inner < 0 or per_length * size.length >= size.mass:
            raise InputError.of("diameter", "and wall must make a tube that weighs less than the whole.")
        self.length, self.lantern = size.length * (1 + _EXTENSION * extensions), size.lantern
        self.mass = per_length * self.length
        self.buckles = extensions >= _BUCKLING_EXTENSIONS
        self.rigidity = MODULUS * math.pi * (outer**4 - inner**4) / 64
        self.drag = _POLE_DRAG * outer * self.length
        # For each row: the height of its crossbar, its mass, and its drag area.
        rows = np.array(size.rows)
        self.heights = self.length - _SPACING * height * np.arange(len(rows))
        self.loads = (size.mass - per_length * size.length) * rows / rows.sum()
        self.drags = _LANTERN_DRAG * math.pi / 4 * height * width * rows


def _rigid(pole: _Pole) -> System:
    centres = pole.heights - pole.lantern[0] / 2
    area = pole.drags.sum() + pole.drag
    drag = Drag("pole", area, at=(pole.drags @ centres + pole.drag * pole.length / 2) / area)
    stick = chain([Link.rod(pole.length, pole.mass + pole.loads.sum(), name="pole", motor=True)], forces=[drag])
    draft = Draft.of(stick)
    draft.rename_input("pole.torque", "torque")
    _add_tilt(draft, 1)
    draft.scene = [Shape("pivot", (0, 0)), Shape("string", (0, 0), ("tip_x", "tip_y"))]
    for row, height in enumerate(pole.heights, start=1):
        ends = []
        for end, along in (("top", height), ("bottom", height - pole.lantern[0])):
            ends.append((f"(lantern{row}.{end}_x)", f"(lantern{row}.{end}_y)"))
            for name, axis in zip(ends[-1], "xy", strict=True):
                draft.output(name, draft.outputs[f"tip_{axis}"] * draft.constant(along / pole.length), "m")
        draft.scene.append(Shape("oval", ends[0], ends[1], pole.lantern[1]))
    return _finished(draft, pole)


def _flexible(pole: _Pole, links: int, bow: float) -> System:
    piece, height = pole.length / links, pole.lantern[0]
    carriers = np.minimum(pole.heights // piece, links - 1).astype(int)
    places, pieces = pole.heights - carriers * piece, []
    rods = beam(pole.length, pole.mass, pole.rigidity, links=links, name="pole", damping=_POLE_DAMPING)
    for number, rod in enumerate(rods):
        loaded = with_masses(rod, places[carriers == number], (1 - _SWINGING) * pole.loads[carriers == number])
        pieces.append(replace(loaded, rest=-8 * bow / links) if number else loaded)
    for row, (carrier, place, mass) in enumerate(zip(carriers, places, _SWINGING * pole.loads, strict=True), start=1):
        inertia = mass * height**2 / 10  # Of a paper shell.
        damping = 2 * _LANTERN_DAMPING * math.sqrt(mass * GRAVITY * height / 2 * (inertia + mass * height**2 / 4))
        lantern = Link(height, mass, height / 2, inertia, damping, name=f"lantern{row}")
        pieces.append(replace(lantern, parent=f"pole{carrier + 1}", at=place))
    areas = [pole.drag / links] * links + pole.drags.tolist()
    drags = [Drag(str(link.name), area, at=link.length / 2) for link, area in zip(pieces, areas, strict=True)]
    draft = Draft.of(chain(pieces, base="sliding", forces=drags))
    draft.rename_input("base.ax", "hand.acceleration")
    _add_tilt(draft, links)
    _add_hand(draft, links)
    # It starts bent beyond its bow, so that trim finds the side that it really bends to. Past buckling that side is
    # a collapse, and the balance that a controller can keep is nearly straight.
    bend = 0 if pole.buckles else 24 * bow
    for number, piece_joint in enumerate(draft.structure.joints[:links]):
        draft.values[piece_joint.position] -= bend * ((number + 0.5) / links - 0.5)
    draft.scene = [Shape("track", (0, 0), (1, 0)), Shape("bob", ("hand", 0))]
    for link in pieces:
        joint, tip = ((f"{link.name}.{end}_x", f"{link.name}.{end}_y") for end in ("joint", "tip"))
        draft.scene.append(Shape("string" if link.parent is None else "oval", joint, tip, pole.lantern[1]))
    return _finished(draft, pole)


def _add_tilt(draft: Draft, links: int) -> None:
    """The mean over the pole's links, in which a start may be given."""
    _, angles, rates = zip(*draft.structure.joints[:links], strict=True)
    for name, states, offset, unit in (("tilt", angles, -math.pi, "rad"), ("tilt_rate", rates, 0.0, "rad/s")):
        draft.coordinate(name, Coordinate(dict.fromkeys(states, 1 / links), offset, dict.fromkeys(states, 1.0)), unit)
        draft.values |= dict.fromkeys(states, 0.0 - offset)
    fall = draft.param("fall", math.radians(30), "rad", positive)
    tilts = (draft.states[angle] - math.pi for angle in angles)
    draft.stop_when("fallen", sum(tilt**2 for tilt in tilts) / links - fall**2)


def _add_hand(draft: Draft, links: int) -> None:
    for name, state in (("hand", "base.x"), ("hand.speed", "base.vx")):
        draft.coordinate(name, Coordinate({state: 1.0}, 0.0, {state: 1.0}), draft.units[state])
    draft.output("hand.force", draft.outputs["pole1.reaction_x"], "N")
    draft.stop_when("out of reach", draft.outputs["hand"] ** 2 - draft.param("reach", 1.5, "m", positive) ** 2)
    foot, top, middle = (
        ca.vertcat(*(draft.outputs[f"{point}_{axis}"] for axis in "xy"))
        for point in ("pole1.joint", f"pole{links}.tip", f"pole{links // 2}.tip")
    )
    chord, offset = top - foot, middle - foot
    draft.output("bend", (chord[0] * offset[1] - chord[1] * offset[0]) / ca.norm_2(chord), "m")
    draft.outputs |= {"tip_x": top[0], "tip_y": top[1]}


def _finished(draft: Draft, pole: _Pole) -> System:
    """With an arrow for the wind, whose length in metres is its speed on a pole of 12 m."""
    tail = (-0.3 * pole.length, 0.25 * pole.length)
    draft.output("(wind arrow)", tail[0] + draft.inputs["wind"] * draft.constant(pole.length / 12), "m")
    draft.scene.append(Shape("arrow", tail, ("(wind arrow)", tail[1]), pole.length / 20))
    return draft.finish()
