"""A whole new controller, as one file."""

from dataclasses import dataclass
from typing import Annotated

import casadi as ca

from linkwork.control.loop.law import Controller, Target
from linkwork.errors import not_negative, positive
from linkwork.model.settings import MEASURED, TARGET, Setting


@dataclass(frozen=True, kw_only=True)
class Relay(Controller, kind="relay"):
    """Pushes towards the target, and rests within `band` of it."""

    measure: Annotated[str, MEASURED]
    target: Annotated[Target, TARGET] = 0.0
    push: Annotated[float, Setting("{u}", positive)]
    band: Annotated[float, Setting("{y}", not_negative)] = 0.0

    def _command(self, law):
        error = -law.single(self.measure) + law.target(self.target)
        return [ca.if_else(ca.fabs(error) > law.setting("band"), law.setting("push") * ca.sign(error), 0)]
