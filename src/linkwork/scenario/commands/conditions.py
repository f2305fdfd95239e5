"""The conditions of a comparison, in words."""

from collections.abc import Mapping

from linkwork.control.metrics.performance import controlled_inputs
from linkwork.errors import listing
from linkwork.model.system import System
from linkwork.scenario.build.signals import is_signal
from linkwork.scenario.commands.trials import section_of
from linkwork.scenario.loading import Scenario
from linkwork.solve.requests import with_signals


def conditions(scenario: Scenario) -> dict[str, str]:
    """Each under its title. What the scenario does not have is left out."""
    document, loops, wanted = scenario.document, scenario.loops, section_of(scenario)
    system = with_signals(loops.closed(loops.rivals[0]))
    driven = dict.fromkeys(name for rival in loops.rivals for name in controlled_inputs(loops.closed(rival)))
    given = {name: x for name, x in document.inputs.items() if is_signal(x) or (x and name not in driven)}
    given |= {name: x for name, x in document.params.items() if is_signal(x)}
    stops = [f'"{each.name}"' for each in loops.plant.equations.triggers if each.stop_after]
    timings = {each.name: each.only("period", "delay") for each in document.controller or ()}
    timings = {"loop": document.loop.only("period", "delay") if document.loop else {}} | timings
    limits = {
        name: system.defaults.get(str(x), x) for name, x in loops.plant.structure.limits.items() if name in driven
    }
    found = {
        "trials": f"{wanted.trials:,}, each of {document.run.span:g} s and the same for all; seed {document.seed}",
        "success": f"reaching the end without {' or '.join(stops) or 'a breakdown; no event stops a trial'}",
        "error": str(wanted.error),
        "controls": listing(driven),
        "start": _values(system, document.start),
        "disturbances": _entries(system, given),
        "drawn at random": _values(system, wanted.vary),
        "timing": _entries(system, timings, "s") or "continuous",
        "sensors": _entries(system, {each.name: each.given("name") for each in document.sensor or ()}),
        "actuators": _entries(system, {each.name: each.given("name") for each in document.actuator or ()}),
        "plant's limits": _values(system, limits),
    }
    return {title: text for title, text in found.items() if text}


def _quantity(value: object, unit: str) -> str:
    if isinstance(value, list):
        return f"{value[0]:.4g} to {_quantity(value[1], unit)}" if len(value) == 2 else f"{len(value):,} values"
    return (
        f"{value:.4g} {unit}".strip() if isinstance(value, float | int) and not isinstance(value, bool) else str(value)
    )


def _values(system: System, values: Mapping[str, object]) -> str:
    return listing(f"{name} {_quantity(value, system.units.get(name, ''))}" for name, value in values.items())


def _entries(system: System, entries: Mapping[str, object], unit: str = "") -> str:
    """Each is a number or a table, whose settings have the units of the parameters that they become."""

    def setting(name: str, key: str, value: object) -> str:
        own = system.units.get(name if key == "limits" else f"{name}.{key}", unit)
        return str(value) if key == "signal" else f"{key} {_quantity(value, own)}"

    return "; ".join(
        f"{name}: {listing(setting(name, *each) for each in entry.items())}"
        if isinstance(entry, dict)
        else _values(system, {name: entry})
        for name, entry in entries.items()
        if entry
    )
