"""A mechanism in the making: its bodies and joints, to which forces add their loads."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections import defaultdict
from typing import TypeAlias

from linkwork.errors import InputError, finite, suggestion
from linkwork.mechanics.planar.body import Body, Load, vector
from linkwork.mechanics.planar.joints import Joint
from linkwork.model.draft import Draft, Expression
from linkwork.units import GRAVITY

Offset: TypeAlias = float | tuple[float, float]


def pair(key: str, offset: Offset) -> tuple[float, float]:
    """An offset as (along, across)."""
    if isinstance(offset, tuple | list):
        if len(offset) != 2:
            raise InputError.of(key, f"must be a distance or a pair (along, across), but is {offset!r}.")
        return finite(key, offset[0]), finite(key, offset[1])
    return finite(key, offset), 0.0


class Assembly:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.ground = draft, Body("base")
        self.base = self.ground  # What links hang from: the ground itself, unless the base is free.
        self.joints: list[Joint] = []
        self.links: dict[str, Joint] = {}
        self.loads = defaultdict[Body, Load](Load)
        self.elastic_energy = defaultdict[Body, Expression](int)

    @functools.cached_property
    def weight(self) -> Expression:
        """On Earth, once all the links are there. Stops and contacts are scaled to it."""
        return GRAVITY * sum(joint.body.mass for joint in self.joints)

    def body(self, link: str, user: str, key: str) -> Body:
        if link not in self.links:
            raise InputError(f'{user} acts on "{link}", which is not a link. {suggestion(link, self.links)}', key=key)
        return self.links[link].body

    def point(self, body: Body, at: Offset | None) -> Expression:
        """A point of a body in its own axes, by default its tip. On the base it is given as (x, y)."""
        if at is None:
            return body.tip
        return body.from_world(vector(*pair("at", at))) if body is self.base else vector(*pair("at", at))


class ForceElement(ABC):
    """What `chain` takes as `forces`."""

    @abstractmethod
    def _add_to(self, assembly: Assembly) -> None:
        """Declare its inputs, parameters, outputs and shapes, and add its loads and the energy that it stores."""
