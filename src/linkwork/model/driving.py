"""Give a System the signals and events of one run."""

import functools
from collections.abc import Mapping
from typing import Any

from linkwork.errors import unknown
from linkwork.interrupts import interruptible
from linkwork.model.draft import Draft
from linkwork.model.events import add_events, as_events
from linkwork.model.signals import Signal, as_signal
from linkwork.model.system import System
from linkwork.model.tracing.formula import warn_of_calls


@interruptible()
def driven(system: System, inputs: Mapping[str, Any], events: Any) -> tuple[System, dict[str, Any]]:
    """Return the System with the events and with those inputs that vary in time built in, and the other inputs."""
    given, known = {**system.signals, **inputs}, len(system.formulas)
    signals = {name: as_signal(each) for name, each in given.items() if isinstance(each, Signal) or callable(each)}
    for name in signals.keys() - set(system.inputs):
        raise unknown("input", name, system.inputs)
    if events := as_events(events):
        # Events first, so that their functions see the System's own inputs and parameters.
        draft = Draft.of(system)
        add_events(draft, events)
        system = draft.finish()
    if signals:
        drives = {
            name: functools.partial(each._express, name, system.units.get(name, "")) for name, each in signals.items()
        }
        system = Draft.of(system, drives).finish()
    warn_of_calls(system.formulas[known:])
    return system, {name: value for name, value in given.items() if name not in signals}
