"""The Kanto seen from the side, with the wind on the lanterns' faces."""

import math

from linkwork.mechanics.chain import chain
from linkwork.mechanics.forces.applied import Drag
from linkwork.mechanics.link import Link
from linkwork.model.draft import Draft
from linkwork.model.scene import Shape
from linkwork.model.system import Coordinate, System
from linkwork.studies.kanto_pole import measures
from linkwork.studies.kanto_pole.pole import Pieces, Pole


def rigid(pole: Pole) -> System:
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
    draft.scene = [Shape("track", (0, 0), (1, 0)), Shape("bob", ("hand", 0))]
    for link in every:
        start, end = ((f"{link.name}.{point}_x", f"{link.name}.{point}_y") for point in ("joint", "tip"))
        draft.scene.append(Shape("string" if link.parent is None else "oval", start, end, pieces.pole.lantern[1]))
    return _finished(draft, pieces.pole)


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


def _finished(draft: Draft, pole: Pole) -> System:
    """With an arrow for the wind, whose length in metres is its speed on a pole of 12 m."""
    tail = (-0.3 * pole.length, 0.25 * pole.length)
    draft.output("(wind arrow)", tail[0] + draft.inputs["wind"] * draft.constant(pole.length / 12), "m")
    draft.scene.append(Shape("arrow", tail, ("(wind arrow)", tail[1]), pole.length / 20))
    return draft.finish()
