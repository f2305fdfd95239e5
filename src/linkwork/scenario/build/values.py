"""A scenario's parameters, inputs and start, as its System's own."""

import json
import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from linkwork.control.loop.closed_loop import measurable
from linkwork.control.design.operating_point import Trim
from linkwork.control.design.operating_point import free_inputs
from linkwork.control.design.operating_point import trim
from linkwork.errors import InputError, listing, warn
from linkwork.model.names import matching
from linkwork.model.system import Frozen, System
from linkwork.scenario.build.signals import is_signal
from linkwork.scenario.build.signals import signal
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document, of_controller
from linkwork.scenario.schema.fields import put_last
from linkwork.scenario.schema.loops import TrimSection
from linkwork.solve.requests import starts_of
from linkwork.units import to_si


def with_values(system: System, document: Document) -> tuple[System, Trim | None]:
    """Also return the scenario's trim. It is sought from the start, which is then laid over it."""
    later = {
        name: document.params.pop(name)
        for name in list(document.params)
        if name not in system.params and of_controller(document, name)
    }
    if document.mouse:  # Its sensors' noise.
        system = replace(system, params=Frozen({**system.params, "seed": float(document.seed)}))
    system = with_params(system, document.params, document.seed)
    document.params |= later
    with within("inputs", keyed=True):
        _spell_out(document.inputs, "input", system.inputs)
    steady, varying = _converted("inputs", document.inputs, system, document.seed)
    # Trims and designs are for the mean wind.
    steady |= {
        name: given.get("mean", 1.0)
        for name, given in document.inputs.items()
        if name in varying and given["signal"] == "gusts"
    }
    resting = tuple(map(steady.get, system.inputs, system.resting_inputs))
    system = replace(system, resting_inputs=resting, signals=Frozen({**system.signals, **varying}))
    with within("start", keyed=True):
        _spell_out(document.start, "state", [*system.states, *system.coordinates])
        document.start |= {name: to_si(name, x, system.units.get(name, "")) for name, x in document.start.items()}
    system, found = _trimmed(system, document, document.trim) if document.trim else (system, None)
    _warn_of_excess(system, document)
    return replace(system, start=tuple(starts_of(system, "start", document.start).tolist())), found


def _warn_of_excess(system: System, document: Document) -> None:
    for name, limit in system.structure.limits.items():
        most = system.params[limit] if isinstance(limit, str) else limit
        if isinstance(given := document.inputs.get(name), float) and abs(given) > most and limit not in system.signals:
            warn(f"{name} = {given:g} acts as {math.copysign(most, given):g}, which is the plant's limit for it.")


def possible_inputs(plant: System, document: Document) -> list[str]:
    """Those that a trim or a controller could be meant to set. The wind that comes with drag is not one."""
    free = free_inputs(plant)
    return free if document.equations else [name for name in free if name != "wind"] or free


def announce_guess(key: str, taken: list[str], possible: list[str], section: str) -> None:
    """`key` is the one that would have said which inputs to set, as in "trim.free"."""
    value = json.dumps(taken[0] if len(taken) == 1 else taken, ensure_ascii=False)
    warn(
        f"{key} is not given, so {listing(taken)} was guessed, of the inputs {listing(possible)}. "
        f"Declare it in {section}: {key.rpartition('.')[2]} = {value}"
    )


def spare_inputs(plant: System, document: Document) -> list[str]:
    """The inputs that a trim or a controller sets unless it names its own: not the wind, nor a steady load.

    Equations declare all their inputs in [inputs], so there a zero is what marks one as spare.
    """
    free, given = free_inputs(plant), document.inputs
    free = [name for name in free if name != "wind"] or free
    return [name for name in free if name not in given] or [name for name in free if not given[name]] or free


def _trimmed(system: System, document: Document, section: TrimSection) -> tuple[System, Trim]:
    """An input that the trim fixes, and [inputs] also gives, has the second value in the run."""
    spare, possible = spare_inputs(system, document), possible_inputs(system, document)
    with within("trim", keyed=True):
        _spell_out(fixed := section.fixed, "signal", measurable(system))
        fixed |= {name: to_si(name, x, system.units.get(name, "")) for name, x in fixed.items()}
        if section.free is None and set(possible) - {*spare, *fixed}:
            announce_guess("trim.free", spare, possible, "[trim]")
            section.free = spare
        found = trim(system, fixed, free=spare if section.free is None else section.free, guess=document.start)
    given = {name: document.inputs[name] for name in free_inputs(system) if name in fixed and document.inputs.get(name)}
    resting = found.inputs | given
    for name in free_inputs(system):
        if (value := document.inputs.get(name)) and not math.isclose(value, resting[name], rel_tol=1e-6):
            cure = "To keep it, leave it out of trim.free."
            warn(f"{name} = {value:g} has no effect: the trim changes it to {resting[name]:g}. {cure}")
    return replace(system, start=tuple(found.state.values()), resting_inputs=tuple(resting.values())), found


def with_params(system: System, params: dict[str, Any], seed: int) -> System:
    with within("params", keyed=True):
        _spell_out(params, "parameter", system.params)
    steady, varying = _converted("params", params, system, seed)
    return replace(system, params=Frozen({**system.params, **steady}), signals=Frozen({**system.signals, **varying}))


def _spell_out(table: dict[str, Any], kind: str, known: Collection[str]) -> None:
    """Replace a table's patterns by the names that they match. A later entry overrides an earlier one."""
    entries = list(table.items())
    table.clear()
    for pattern, given in entries:
        for name in matching(kind, pattern, known):
            put_last(table, name, given)


def _converted(title: str, table: dict[str, Any], system: System, seed: int) -> tuple[dict[str, float], dict[str, Any]]:
    """The numbers and the signals of a table, which is converted to SI in place."""
    varying = {}
    for name, given in table.items():
        unit = system.units.get(name, "")
        with within(f"{title}.{name}" if is_signal(given) else title, keyed=True):
            if is_signal(given):
                varying[name] = signal(given, unit, seed)
            else:
                table[name] = system.checked(name, to_si(name, given, unit))
    return {name: value for name, value in table.items() if name not in varying}, varying


def in_si(system: System, title: str, table: dict[str, Any]) -> dict[str, Any]:
    """Convert a table of pairs [lower, upper] in place, and return the pair for each name that it stands for."""
    found: dict[str, Any] = {}
    for pattern, pair in table.items():
        names = matching("parameter", pattern, system.defaults, title)
        key = f"{title}.{pattern}"
        if not isinstance(pair, list) or len(pair) != 2:
            raise InputError.of(key, f"must be [lower, upper], but is {pair!r:.80}.")
        table[pattern] = [to_si(key, end, system.units.get(names[0], "")) for end in pair]
        found |= dict.fromkeys(names, table[pattern])
    return found
