"""Points whose motion is reported."""

from dataclasses import KW_ONLY, dataclass

from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.part import At, Part
from linkwork.model.scene import Shape


@dataclass(frozen=True)
class Point(Part):
    """A point of a link. Its outputs are "<name>.x", ".y", ".vx", ".vy", ".ax" and ".ay", in world axes.

    In space it has those for z too.

    Args:
        at: where it is on the link; by default its tip.
        trace: whether it leaves a trail in pictures.
    """

    name: str
    link: str
    _: KW_ONLY
    at: At = None
    trace: bool = True

    def _add_to(self, assembly: Assembly) -> None:
        draft, name = assembly.draft, self.name
        anchor = assembly.anchor(f'the point "{name}"', self.link, self.at, f"{name}.at")
        assembly.points[name] = anchor

        def report() -> None:
            motion = anchor.position, anchor.velocity, draft.derivative_of(anchor.velocity)
            for stem, value, unit in zip(("", "v", "a"), motion, ("m", "m/s", "m/s^2"), strict=True):
                assembly.report(f"{name}.{stem}", value, unit)

        assembly.afterwards.append(report)
        place = tuple(f"{name}.{axis}" for axis in assembly.axes)
        draft.scene += [Shape("trace", place)] * self.trace + [Shape("marker", place)]
