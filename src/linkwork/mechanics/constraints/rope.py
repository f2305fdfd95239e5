"""A rope, which pulls when it is taut and does nothing when it is slack."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from linkwork.errors import positive
from linkwork.mechanics.assembly import Assembly, Restraint
from linkwork.mechanics.constraints.release import holding
from linkwork.mechanics.part import At, Constraint
from linkwork.mechanics.path import Path, Pulley
from linkwork.model.constraints import Row, Slack
from linkwork.model.draft import Expression
from linkwork.model.settings import Setting
from linkwork.model.system import Tie


@dataclass(frozen=True)
class Rope(Constraint):
    """A light rope that does not stretch, from a point of `link` to a point of `other`. Either may be "base".

    It goes slack when it would have to push, and snaps taut without a bounce, which loses energy. Those are the events
    "<name>.slackens" and "<name>.tightens". Its outputs are "<name>.tension" and ".spare", the length that hangs loose.

    Args:
        at, other_at: its two ends; by default the tips. On the base a point is (x, y).
        over: the pulleys on its way, in order from `link`.
        release: a condition, as for an `Event`, at which it lets go for good.
    """

    name: str
    link: str
    other: str = "base"
    _: KW_ONLY
    length: Annotated[float, Setting("m", positive)]
    at: At = None
    other_at: At = None
    over: Sequence[Pulley] = ()
    release: str | None = None

    def _add_to(self, assembly: Assembly) -> None:
        draft, name, tie = assembly.draft, self.name, Tie(f'the rope "{self.name}"', "m", one_sided=True)
        start = assembly.anchor(tie.owner, self.link, self.at, f"{name}.at")
        end = assembly.anchor(tie.owner, self.other, self.other_at, f"{name}.other_at")
        path, length = (
            Path(assembly, tie.owner, name, start, end, self.over),
            assembly.size(f"{name}.length", self.length, "m", positive),
        )
        holds = holding(assembly, name, self.release)

        def react(push: Expression) -> None:
            path.pull(-push)
            draft.output(f"{name}.tension", -push, "N")
            draft.output(f"{name}.spare", length - path.length, "m")

        row = Row(tie, path.length - length, length, holds, slack=Slack.declare(draft, name))
        assembly.restraints.append(Restraint([row], react))
        draft.output(f"({name} is tied)", holds)
        path.draw("rope", f"({name} is tied)", spare=length - path.length)
