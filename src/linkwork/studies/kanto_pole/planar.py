"""The Kanto seen from the side, with the wind on the lanterns' faces."""

import math

import casadi as ca

from linkwork.mechanics.chain import chain
from linkwork.mechanics.forces.applied import Drag
from linkwork.mechanics.link import Link
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.scene import Shape
from linkwork.model.system import Coordinate, System
from linkwork.studies.kanto_pole import measures
from linkwork.studies.kanto_pole.looks import flat
from linkwork.studies.kanto_pole.pole import Pieces, Pole


def rigid(pole: Pole) -> System:
    centres = pole.heights - pole.lantern[0] / 2
    area = pole.drags.sum() + pole.drag
    drag = Drag("pole", area, at=(pole.drags @ centres + pole.drag * pole.length / 2) / area)
    stick = chain([Link.rod(pole.length, pole.mass + pole.loads.sum(), name="pole", motor=True)], forces=[drag])
    draft = Draft.of(stick)
    draft.rename_input("pole.torque", "torque")
    _add_tilt(draft, 1)
    up = _point(draft, "tip") * draft.constant(1 / pole.length)
    rows = [flat.Row(height * up, up, -pole.lantern[0] * up) for height in pole.heights]
    draft.scene = [*flat.scene(draft, pole, rows, ca.SX(0), None), Shape("string", (0, 0), ("tip_x", "tip_y"))]
    return draft.finish()


def flexible(pieces: Pieces) -> System:
    links, every = len(pieces.rods), [*pieces.rods, *pieces.lanterns]
    draft = Draft.of(chain(every, base="sliding", forces=pieces.drags))
    draft.rename_input("base.ax", "hand.acceleration")
    _add_tilt(draft, links)
    _add_hand(draft)
    draft.output("bend", measures.bend(draft, links, "xy"), "m")
    measures.report_top(draft, links, "xy")
    for joint, tilt in zip(draft.structure.joints[:links], pieces.first_tilts, strict=True):
        draft.values[joint.position] += tilt
    draft.scene = flat.scene(draft, pieces.pole, _rows(draft, pieces), draft.outputs["hand"], draft.names()["reach"])
    for rod in pieces.rods:
        start, end = ((f"{rod.name}.{point}_x", f"{rod.name}.{point}_y") for point in ("joint", "tip"))
        draft.scene.append(Shape("string", start, end))
    return draft.finish()


def _point(draft: Draft, name: str) -> Expression:
    return column(draft.outputs[f"{name}_{axis}"] for axis in "xy")


def _rows(draft: Draft, pieces: Pieces) -> list[flat.Row]:
    def span(link: Link) -> Expression:
        return _point(draft, f"{link.name}.tip") - _point(draft, f"{link.name}.joint")

    ups = [span(rod) * (1 / rod.length) for rod in pieces.rods]
    rows = zip(pieces.lanterns, pieces.carriers, strict=True)
    return [flat.Row(_point(draft, f"{row.name}.joint"), ups[carrier], span(row)) for row, carrier in rows]


def _add_tilt(draft: Draft, links: int) -> None:
    """The mean over the pole's links, in which a start may be given."""
    _, angles, rates = zip(*draft.structure.joints[:links], strict=True)
    for name, states, offset, unit in (("tilt", angles, -math.pi, "rad"), ("tilt_rate", rates, 0.0, "rad/s")):
        draft.coordinate(name, Coordinate(dict.fromkeys(states, 1 / links), offset, dict.fromkeys(states, 1.0)), unit)
        draft.values |= dict.fromkeys(states, 0.0 - offset)
    measures.stop_when_fallen(draft, [draft.states[angle] - math.pi for angle in angles])


def _add_hand(draft: Draft) -> None:
    for name, state in (("hand", "base.x"), ("hand.speed", "base.vx")):
        draft.coordinate(name, Coordinate({state: 1.0}, 0.0, {state: 1.0}), draft.units[state])
    draft.output("hand.force", draft.outputs["pole1.reaction_x"], "N")
    measures.stop_when_out_of_reach(draft, draft.outputs["hand"])
