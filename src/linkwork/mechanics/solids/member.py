"""A Body as part of a tree."""

from __future__ import annotations

from dataclasses import dataclass, field

from linkwork.mechanics.solid import Body
from linkwork.mechanics.solids.couplings import Coupling
from linkwork.mechanics.spatial.frame import SpatialFrame
from linkwork.mechanics.spatial.joints import SpatialJoint


@dataclass(eq=False)
class Member:
    """It has no `parent` if it hangs from the base. Its `frame` and `joints` are there once it is placed."""

    name: str
    given: Body
    parent: Member | None
    coupling: Coupling
    frame: SpatialFrame = field(init=False)
    joints: list[SpatialJoint] = field(init=False)
    children: list[Body] = field(default_factory=list)
