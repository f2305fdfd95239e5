"""From a scenario file to a System, with every error given its place in the file."""

from __future__ import annotations

import fnmatch
import inspect
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from linkwork.errors import InputError, finite, unknown
from linkwork.model import signals
from linkwork.model.system import System, Table
from linkwork.scenario import overrides, source, systems
from linkwork.scenario.places import within
from linkwork.scenario.schema import Document, validated
from linkwork.scenario.units import to_si


@dataclass(frozen=True)
class Scenario:
    name: str
    # With all changes made and all quantities in SI, so that it alone repeats the run.
    document: Document
    system: System


def load(scenario: str | os.PathLike[str]) -> System:
    """The System of a scenario file or of an example, with the scenario's parameters, inputs and start as its own."""
    return open_scenario(scenario).system


def open_scenario(scenario: str | os.PathLike[str], changes: Mapping[str, Any] | None = None) -> Scenario:
    path = source.locate(scenario)
    with within(os.fspath(scenario)):
        tables = source.read(path)
        named = overrides.apply_to_keys(tables, dict(changes or {}))
        document = validated(tables)
        system = systems.build(document)
        overrides.apply_to_names(document, system, named)
        return Scenario(os.fspath(scenario), document, _with_values(system, document))


def _with_values(system: System, document: Document) -> System:
    homes = {
        "params": ("parameter", system.params),
        "start": ("state", system.states),
        "inputs": ("input", system.inputs),
    }
    for title, (kind, known) in homes.items():
        with within(title, keyed=True):
            _spell_out(getattr(document, title), kind, known)
            _convert(getattr(document, title), system, varying=title == "inputs")
    varying = {}
    for name, settings in document.inputs.items():
        if isinstance(settings, dict):
            with within(f"inputs.{name}", keyed=True):
                varying[name] = _signal(settings, system.units.get(name, ""), document.seed)
    steady = {name: value for name, value in document.inputs.items() if name not in varying}
    return replace(
        system,
        params=Table({**system.params, **document.params}),
        start=tuple(map(document.start.get, system.states, system.start)),
        resting_inputs=tuple(map(steady.get, system.inputs, system.resting_inputs)),
        signals=Table(varying),
    )


def _spell_out(table: dict[str, Any], kind: str, known: Collection[str]) -> None:
    """Replace a table's patterns by the names that they match. A later entry overrides an earlier one."""
    entries = list(table.items())
    table.clear()
    for pattern, given in entries:
        names = [pattern] if pattern in known else fnmatch.filter(known, pattern) if "*" in pattern else []
        if not names:
            raise unknown(kind, pattern, known)
        table |= dict.fromkeys(names, given)


def _convert(table: dict[str, Any], system: System, *, varying: bool) -> None:
    for name, given in table.items():
        if not (varying and isinstance(given, dict)):
            table[name] = system.rules.get(name, finite)(name, to_si(name, given, system.units.get(name, "")))


def _signal(settings: dict[str, Any], unit: str, seed: int) -> signals.Signal:
    """Build a signal from its table, whose values are converted in place."""
    kind = settings.get("signal")
    if not isinstance(kind, str) or kind not in signals.KINDS:
        raise unknown("signal", kind, signals.KINDS, key="signal")
    keys = inspect.signature(signals.KINDS[kind]).parameters
    for key in keys:
        if keys[key].default is inspect.Parameter.empty and key not in settings:
            raise InputError(f"{key} is missing.", key=key)
    for key in settings.keys() - {"signal"}:
        if key not in keys:
            raise unknown("key", key, keys)
        given, wanted = settings[key], signals.unit_of(key, unit)
        if key != "hold":
            settings[key] = (
                [to_si(key, each, wanted) for each in given] if isinstance(given, list) else to_si(key, given, wanted)
            )
    arguments = ({"seed": seed} if "seed" in keys else {}) | {key: settings[key] for key in keys if key in settings}
    return signals.KINDS[kind](**arguments)
