"""A flexible beam as a row of sprung links."""

from dataclasses import replace

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import count, not_negative, positive
from linkwork.mechanics.link import JointOptions, Link


def beam(
    length: float,
    mass: float,
    rigidity: float,
    *,
    links: int,
    name: str,
    damping: float = 0.0,
    clamp: float | None = None,
) -> list[Link]:
    """Equal rods, with the flexibility of each piece of the beam gathered into the joint at its middle.

    The error falls with the square of the number of links, at any deflection.

    Args:
        rigidity: the bending modulus times the section's second moment of area.
        damping: a time, which multiplies each joint's stiffness to give its damping.
        clamp: the angle at which the first end is held, from hanging. By default that end is pinned.
    """
    piece = positive("length", length) / count("links", links)
    stiffness = positive("rigidity", rigidity) / piece
    joints = [JointOptions(stiffness=stiffness, damping=not_negative("damping", damping) * stiffness)] * links
    # A clamp's joint stands for only half a piece.
    joints[0] = (
        {} if clamp is None else JointOptions(stiffness=2 * stiffness, damping=2 * damping * stiffness, rest=clamp)
    )
    return [Link.rod(piece, mass / links, **joint | {"name": f"{name}{n + 1}"}) for n, joint in enumerate(joints)]


def with_masses(rod: Link, places: Floats, masses: Floats) -> Link:
    """A rod with point masses at these distances along it."""
    places, masses = np.append(places, rod.length / 2), np.append(masses, rod.mass)
    com = masses @ places / masses.sum()
    return replace(rod, shape="general", mass=masses.sum(), com=com, inertia=rod.inertia + masses @ (places - com) ** 2)
