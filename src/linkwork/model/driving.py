"""Give a System the signals and events of one run."""

import functools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

from linkwork.errors import require_known
from linkwork.interrupts import interruptible
from linkwork.model.draft import Draft
from linkwork.model.events import Event, add_events, as_events
from linkwork.model.names import is_sympy
from linkwork.model.signals import Signal, as_signal
from linkwork.model.system import Frozen, System
from linkwork.model.tracing.renewing import traces_for, with_traces
from linkwork.model.tracing.traced_function import is_remaking, warn_of_calls
from linkwork.model.tracing.user_function import code_of

_Given = TypeVar("_Given")
_Functions = dict[int, Callable[..., object]]  # By their ids, in order.


class _Built(NamedTuple):
    system: System
    functions: _Functions


# Building takes far longer than a short run does. So a System is kept for each form of the signals and events.
_BUILT: dict[Hashable, _Built] = {}
_MOST_KEPT = 32


def driven(
    system: System, params: Mapping[str, _Given], inputs: Mapping[str, _Given], events: object
) -> tuple[System, dict[str, _Given], dict[str, _Given]]:
    """Return the System with the events and the values that vary in time built in; and the other params and inputs."""
    given = {**system.signals, **params, **inputs}
    known = len(system.traced_functions)
    signals = {name: as_signal(each) for name, each in given.items() if isinstance(each, Signal) or callable(each)}
    if signals:
        for kind, names, own in (("parameter", params, system.params), ("input", inputs, system.inputs)):
            require_known(kind, (name for name in names if name in signals), own)
        system.warn_if_geometry(signals)
    if (events := as_events(events)) or signals:
        system = _recalled(system, signals, events)
    warn_of_calls(system.traced_functions[known:])
    params, inputs = ({name: x for name, x in each.items() if name not in signals} for each in (params, inputs))
    return system, params, inputs


@interruptible()
def _built(system: System, signals: Mapping[str, Signal], events: list[Event]) -> System:
    if events:  # These first, so that their functions see the System's own inputs and parameters.
        draft = Draft.of(system)
        add_events(draft, events)
        system = draft.finish()
    drives = {
        name: functools.partial(each._express, name, system.units.get(name, "")) for name, each in signals.items()
    }
    return Draft.of(system, drives).finish() if drives else system


def _recalled(system: System, signals: Mapping[str, Signal], events: list[Event]) -> System:
    functions: _Functions = {}
    form = functools.partial(_form, functions)
    key = (
        system,
        *((form(each.when), each.direction, each.stop, form(each.reset), each.name) for each in events),
        *((name, *map(form, each._form)) for name, each in signals.items()),
    )
    if functions and is_remaking():
        return _built(system, signals, events)
    last = _BUILT.pop(key, None)
    found = last and _renewed(last, len(system.traced_functions), functions, signals)
    _BUILT[key] = kept = _Built(found or _built(system, signals, events), functions)
    if len(_BUILT) > _MOST_KEPT:
        _BUILT.pop(next(iter(_BUILT)), None)
    return kept.system


def _form(functions: _Functions, given: object) -> Hashable:
    """All that the equations depend on, but for what a function reads. Those are added to `functions`."""
    if given is None or type(given) in (str, tuple, float):
        return given
    if isinstance(given, Mapping):
        return tuple((name, _form(functions, each)) for name, each in given.items())
    if callable(given) and not is_sympy(given):
        functions.setdefault(id(given), given)
        return code_of(given), list(functions).index(id(given))
    return (type(given), given) if isinstance(given, Hashable) else object()


def _renewed(last: _Built, known: int, functions: _Functions, signals: Mapping[str, Signal]) -> System | None:
    """The same System with the numbers that these have, if they differ in nothing else."""
    system = last.system
    if functions:
        traces = traces_for(system.traced_functions[known:], dict(zip(last.functions, functions.values(), strict=True)))
        if traces is None:
            return None
        system = with_traces(system, [*system.traced_functions[:known], *traces])
    settings = {key: value for name, each in signals.items() for key, value in each._settings(name).items()}
    if any(system.params[key] != value for key, value in settings.items()):
        system = replace(system, params=Frozen({**system.params, **settings}))
    return system
