"""The views that the lab offers."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from linkwork.lab import clips
from linkwork.lab.live import Live
from linkwork.lab.session import Session
from linkwork.scenario.loading import Scenario, open_scenario


@dataclass(frozen=True)
class View:
    label: str
    open: Callable[[], Session]


def views(own: Scenario | None) -> dict[str, View]:
    """The user's scenario comes first, and is also the one that is mapped if it is a free double pendulum."""
    example = functools.cache(open_scenario)
    mappable = (
        own
        if own and len(own.system.structure.swinging) == 2 and not (own.loops.rivals or own.system.signals)
        else None
    )
    mouse = own if own and own.document.mouse else None
    jumps = functools.cache(clips.jumper)
    race = functools.cache(lambda: clips.mouse(mouse or example("mouse")))
    found = {
        "pendulum": View("Pendulum", lambda: Live(example("double-pendulum"))),
        "map": View("Flip map", lambda: Live(mappable or example("double-rod"))),
        "kanto": View("Kanto", lambda: Live(example("kanto"))),
        "jump": View("Jumper", lambda: clips.Clip(jumps())),
        "mouse": View("Mouse", lambda: clips.Clip(race())),
    }
    if own is None:
        return found
    return {"mouse": found["mouse"]} | found if mouse else {"own": View("Yours", lambda: Live(own))} | found
