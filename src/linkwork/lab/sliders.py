"""The values that a page can change: how far each may go, and which few stand beside the scene."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import TypedDict

from linkwork.errors import InputError, finite
from linkwork.model.names import is_hidden
from linkwork.model.system import Rule, System
from linkwork.units import to_si

_MASSES = ("kg", "kg*m^2")
_LARGEST, _TINY = 1e100, 1e-300
_FEW, _MOST_GAINS = 8, 6


class Slider(TypedDict):
    """It runs from `low` to `high`, and a typed value from `least` to `most`. `own` is the scenario's."""

    name: str
    unit: str
    own: float
    value: float
    low: float
    high: float
    least: float
    most: float
    first: bool


def adjustable(system: System) -> list[str]:
    return [name for name in system.positions if not (is_hidden(name) or name in system.structure.seeds)]


def _allows(rule: Rule, value: float) -> bool:
    try:
        rule("", value)
    except InputError:
        return False
    return True


@functools.lru_cache(maxsize=256)
def _edge(rule: Rule, inside: float, outside: float) -> float:
    """Every rule is a range. This is its end on the way to `outside`."""
    if _allows(rule, outside):
        return outside
    for zero in (0.0, _TINY) if outside < 0 else ():
        if _allows(rule, zero) and not _allows(rule, zero - _TINY):
            return zero
    for _ in range(450):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if _allows(rule, middle) else (inside, middle)
    return inside


def _is_vital(plant: System, name: str) -> bool:
    """Without a mass or a length the equations may have no solution."""
    structure = plant.structure
    return name in (*structure.geometry, *structure.inertias) or bool(
        structure.joints and plant.units.get(name) in _MASSES
    )


def _slider(system: System, plant: System, name: str, ends: Sequence[object]) -> Slider:
    own, rule, unit = float(system.defaults[name]), system.rules.get(name, finite), system.units.get(name, "")
    least, most = (_edge(rule, own, way * _LARGEST) for way in (-1, 1))
    if own > 0 and least == 0 and _is_vital(plant, name):
        least = _TINY
    low, high = sorted([0, 3 * own]) if own else (-1, 1)
    # Only a mechanism says which of its parameters may vanish.
    unsure = name in system.structure.timings or (name in plant.params and not plant.structure.joints)
    if own > 0 and (least > 0 or unsure or _is_vital(plant, name)):
        low = own / 20
    if ends:
        key = f"publish.sliders.{name}"
        given = [system.checked(name, to_si(key, each, unit), key) for each in ends]
        if len(given) != 2 or not given[0] <= own <= given[1] or given[0] == given[1]:
            raise InputError.of(key, f"must be two ends, on either side of its value of {own:g}, but is {list(ends)}.")
        low, high = given
    low, high = max(low, least), min(high, most)
    return Slider(name=name, unit=unit, own=own, value=own, low=low, high=high, least=least, most=most, first=False)


def _telling(system: System, controller: str, names: list[str], suggested: Collection[str]) -> list[str]:
    if len(names) <= _FEW:
        return names
    structure, telling = system.structure, [name for name in names if system.defaults[name]]
    machinery = {*structure.timings, *structure.command_limits.values()}
    machinery |= set(structure.signal_settings)
    owner = controller if controller in structure.owners.values() else next(iter(structure.owners.values()), "")
    gains = [name for name in structure.owned_by(owner, telling) if name not in machinery]
    loads = [name for name in names if structure.signal_settings.get(name, name) in structure.disturbances]
    own = [name for name in telling if name not in {*structure.owners, *machinery}]
    others = [name for name in suggested if name in names] or loads[:3] or own[: _FEW // (2 if gains else 1)]
    return gains * (len(gains) <= _MOST_GAINS) + others


def sliders(
    system: System,
    plant: System,
    controller: str,
    chosen: Mapping[str, Sequence[object]] | None,
    suggested: Collection[str],
) -> list[Slider]:
    """Those that are `chosen`, each with any ends, come `first`. Without a choice, the gains and the `suggested` do."""
    names = [name for name in adjustable(system) if abs(system.defaults[name]) < _LARGEST / 4]
    found = {name: _slider(system, plant, name, (chosen or {}).get(name, ())) for name in names}
    first = _telling(system, controller, names, suggested) if chosen is None else filter(found.__contains__, chosen)
    return [*(found.pop(name) | {"first": True} for name in dict.fromkeys(first)), *found.values()]
