"""A spring and a damper between two points."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import casadi as ca

from linkwork.errors import InputError, not_negative
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.forces.span import Span
from linkwork.mechanics.part import At, ForceElement
from linkwork.model.draft import elements
from linkwork.model.printed_form import Letter
from linkwork.model.settings import Setting, as_param
from linkwork.model.structure import Structure

# Points that are closer than this, in metres, have met.
_MET = 1e-9


@dataclass(frozen=True)
class Spring(ForceElement):
    """A light spring, a damper, or both side by side, from a point of `link` to one of `other`. Either may be "base".

    Its outputs are "<name>.distance", between its ends; ".force", which is positive when it pulls; and ".power", which
    is below zero by what the damper takes. What the spring stores is in the mechanism's energy.

    Args:
        at, other_at: its two ends; by default the tips. On the base a point is (x, y).
        length: at which the spring is slack. It may be zero.
        damping: the force for each m/s at which its ends part.
    """

    name: str
    link: str
    other: str = "base"
    _: KW_ONLY
    at: At = None
    other_at: At = None
    stiffness: Annotated[float, Setting("N/m", not_negative)] = 0.0
    length: Annotated[float | None, Setting("m", not_negative)] = None
    damping: Annotated[float, Setting("N*s/m", not_negative)] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stiffness and self.length is None:
            raise InputError.of("length", "is missing: give the length at which the spring is slack, which may be 0.")

    def _add_to(self, assembly: Assembly) -> None:
        draft, name = assembly.draft, self.name
        span = Span(assembly, f'the spring "{name}"', self)
        damping = as_param(draft, name, self, "damping")
        # Ends that have met part along their velocity, so the damper is still there in a linear model of that pose.
        parting = span.between * ca.dot(span.between, span.velocity) + _MET**2 * span.velocity
        parting /= ca.sumsqr(span.between) + _MET**2
        pull, tension = damping * parting, damping * span.speed
        if self.length is not None:
            stiffness, length = (as_param(draft, name, self, key) for key in ("stiffness", "length"))
            # With no slack length it needs no direction, of which there is none where its ends meet.
            pull += stiffness * (span.between - ca.if_else(length == 0, 0, length * span.direction))
            tension += stiffness * (span.distance - length)
            assembly.potential_energy += stiffness * (span.distance - length) ** 2 / 2
            draft.declare(Structure(springs={f"{name}.stiffness": 0.0}))
        span.pull(pull)
        assembly.restated += zip(elements(pull), elements(tension * span.direction), strict=True)
        assembly.lettered.append((Letter("F", name), tension))
        draft.output(f"{name}.distance", span.distance, "m")
        draft.output(f"{name}.force", tension, "N")
        draft.output(f"{name}.power", -damping * ca.dot(parting, span.velocity), "W")
        span.draw("damper" if self.length is None else "spring")
