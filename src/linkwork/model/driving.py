"""Give a System the signals and events of one run."""

import functools
from collections.abc import Mapping
from typing import TypeVar

from linkwork.errors import require_known
from linkwork.interrupts import interruptible
from linkwork.model.draft import Draft
from linkwork.model.events import add_events, as_events
from linkwork.model.signals import Signal, as_signal
from linkwork.model.system import System
from linkwork.model.tracing.traced_function import warn_of_calls

_Given = TypeVar("_Given")


@interruptible()
def driven(
    system: System, params: Mapping[str, _Given], inputs: Mapping[str, _Given], events: object
) -> tuple[System, dict[str, _Given], dict[str, _Given]]:
    """Return the System with the events and the values that vary in time built in; and the other params and inputs."""
    given = {**system.signals, **params, **inputs}
    known = len(system.traced_functions)
    signals = {name: as_signal(each) for name, each in given.items() if isinstance(each, Signal) or callable(each)}
    for kind, names, own in (("parameter", params, system.params), ("input", inputs, system.inputs)):
        require_known(kind, (name for name in names if name in signals), own)
    system.warn_if_geometry(signals)
    if events := as_events(events):
        # Events first, so that their functions see the System's own inputs and parameters.
        draft = Draft.of(system)
        add_events(draft, events)
        system = draft.finish()
    if signals:
        system = _with_own_signals(system) if _are_own(system, signals) else _built_in(system, signals)
    warn_of_calls(system.traced_functions[known:])
    params, inputs = ({name: x for name, x in each.items() if name not in signals} for each in (params, inputs))
    return system, params, inputs


def _are_own(system: System, signals: Mapping[str, Signal]) -> bool:
    return len(signals) == len(system.signals) and all(system.signals.get(key) is each for key, each in signals.items())


@functools.lru_cache(maxsize=16)
def _with_own_signals(system: System) -> System:
    """These are built in once, since that takes far longer than a short run does."""
    return _built_in(system, system.signals)


def _built_in(system: System, signals: Mapping[str, Signal]) -> System:
    drives = {
        name: functools.partial(each._express, name, system.units.get(name, "")) for name, each in signals.items()
    }
    return Draft.of(system, drives).finish()
