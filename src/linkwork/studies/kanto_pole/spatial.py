"""The Kanto in space. Its crossbars lie along y, so that from -y it is seen as the planar one is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import casadi as ca
import numpy as np

from linkwork.mechanics.link import Link
from linkwork.mechanics.solid import Body
from linkwork.mechanics.space import spatial
from linkwork.model.draft import Draft, column
from linkwork.model.structure import JointStates
from linkwork.model.system import Coordinate, System
from linkwork.studies.kanto_pole import measures
from linkwork.studies.kanto_pole.looks import scene
from linkwork.studies.kanto_pole.pole import Pieces


def in_space(pieces: Pieces) -> System:
    links = len(pieces.rods)
    draft = Draft.of(spatial(_bodies(pieces), base="sliding", forces=pieces.drags))
    # A universal joint's first angle tilts it toward -x, and its second toward -y.
    joints = {"x": draft.structure.joints[::2], "y": draft.structure.joints[1::2]}
    _let_wind_veer(draft)
    _add_hand(draft)
    for axis, own in joints.items():
        _add_tilt(draft, axis, own[:links], own[links:])
        draft.output(f"bend_{axis}", measures.bend(draft, links, f"{axis}z"), "m")
    turns = (column(draft.states[each.position] for each in own[:links]) for own in joints.values())
    measures.stop_when_fallen(draft, ca.vertsplit(ca.cumsum(ca.horzcat(*turns), 0)))
    measures.report_top(draft, links, "xyz")
    _bow(draft, pieces, joints)
    draft.scene = scene(draft, pieces)
    return draft.finish()


def _bodies(pieces: Pieces) -> list[Body]:
    """A row's lanterns swing as one at the pole, so the inertia of their spread along the crossbar is the rod's."""
    pole = pieces.pole
    rows = [load * np.mean(pole.across(row) ** 2) for row, load in enumerate(pole.loads)]
    spreads = np.bincount(pieces.carriers, rows, len(pieces.rods))
    rods = [_body(rod, "z", spread) for rod, spread in zip(pieces.rods, spreads, strict=True)]
    return [*rods, *(_body(row, "-z") for row in pieces.lanterns)]


def _body(link: Link, along: str, spread: float = 0.0) -> Body:
    return Body(
        link.length,
        link.mass,
        link.com,
        (link.inertia + spread, link.inertia, spread),
        link.damping,
        name=link.name,
        parent=link.parent,
        at=link.at,
        along=along,
        joint="universal",
        stiffness=link.stiffness,
        rest=link.rest,
    )


def _let_wind_veer(draft: Draft) -> None:
    """Its speed and direction become the inputs, and its components outputs."""
    draft.rename_input("wind", "wind_x")
    speed, direction = draft.input("wind", "m/s"), draft.input("wind_direction", "rad")
    draft.connect_all({"wind_x": speed * ca.cos(direction), "wind_y": speed * ca.sin(direction)})
    draft.structure = replace(draft.structure, disturbances=("wind", "wind_direction"))


def _add_hand(draft: Draft) -> None:
    for axis in "xy":
        draft.rename_input(f"base.a{axis}", f"hand.acceleration_{axis}")
        for name, state in ((f"hand_{axis}", f"base.{axis}"), (f"hand.speed_{axis}", f"base.v{axis}")):
            draft.coordinate(name, Coordinate({state: 1.0}, 0.0, {state: 1.0}), draft.units[state])
        draft.output(f"hand.force_{axis}", draft.outputs[f"pole1.reaction_{axis}"], "N")
    hand = column(draft.outputs[f"hand_{axis}"] for axis in "xy")
    draft.output("hand.distance", ca.norm_2(hand), "m")
    measures.stop_when_out_of_reach(draft, hand)


def _add_tilt(draft: Draft, axis: str, rods: Sequence[JointStates], lanterns: Sequence[JointStates]) -> None:
    """The mean over the rods, each of which is turned by all the joints below it. To set it leaves the lanterns be."""
    _, angles, rates = zip(*rods, *lanterns, strict=True)
    for name, states, unit in (("tilt", angles, "rad"), ("tilt_rate", rates, "rad/s")):
        weights = {state: 1 - below / len(rods) for below, state in enumerate(states[: len(rods)])}
        direction = {states[0]: 1.0} | dict.fromkeys(states[len(rods) :], -1.0)
        draft.coordinate(f"{name}_{axis}", Coordinate(weights, 0.0, direction), unit)


def _bow(draft: Draft, pieces: Pieces, joints: Mapping[str, Sequence[JointStates]]) -> None:
    """It is bowed along x alone, and starts as the planar one does."""
    tilts = np.array(pieces.first_tilts)
    angles = [*np.diff(tilts, prepend=0), *-tilts[pieces.carriers]]
    draft.values |= {joint.position: float(angle) + 0.0 for joint, angle in zip(joints["x"], angles, strict=True)}
    draft.values |= {f"{joint.position}.rest": 0.0 for joint in joints["y"][1 : len(tilts)]}
