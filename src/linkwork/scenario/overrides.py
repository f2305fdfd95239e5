"""`--set name=value`: changes to a scenario from the command line."""

import tomllib
from collections.abc import Iterable
from typing import Any, NamedTuple

from linkwork.errors import InputError, unknown
from linkwork.model.names import matches
from linkwork.model.system import System
from linkwork.scenario.build.signals import is_signal
from linkwork.scenario.schema.document import LISTS, SECTIONS, Document, of_controller
from linkwork.scenario.schema.fields import flattened, put_last

_TEXT = ("equations", "outputs", "friction", "units", "firmware")
BY_NAME = ("params", "start", "inputs")
_TOP = Document.model_fields.keys() - {*SECTIONS, *BY_NAME, *_TEXT}
# Keys that can be set without their section's name.
_BARE = {key: title for title in ("animation", "mechanism", "trust", "run") for key in SECTIONS[title].model_fields}
_BARE |= dict.fromkeys(SECTIONS["loop"].model_fields, "loop") | {"trials": "compare"}
_BARE |= dict.fromkeys(["size", "extensions"], "kanto")
# Without the list that it serves, a section would do nothing. A ready-made System has its keys as parameters instead.
_SERVES = {"mechanism": "link", "loop": "controller"}
_TOLERANCES = {"rtol", "atol", "max_step"}
# The two ways to give a sweep. A change of one takes the place of the other.
_SPACINGS = {"values", "step"}

# The parameters that the key "limits" makes.
_LIMITS = ("limit", "lower", "upper")


class Place(NamedTuple):
    """The section that a change is in; and its key there, or the name of its entry in a list of tables."""

    title: str
    key: str = ""


class _Slot(NamedTuple):
    """Where a change goes: a table or list of the file, and the key or position in it; and the parameter it may set."""

    place: Place
    table: Any
    key: Any
    param: str | None = None


def parse(assignments: Iterable[str]) -> dict[str, Any]:
    changes = dict[str, Any]()
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals and text):
            raise InputError(f'--set takes name=value, such as until=5, but was given "{assignment}".')
        try:
            [value] = tomllib.loads(f"value = {text}").values()
        except (ValueError, RecursionError):
            value = text
        put_last(changes, name, value)
    return changes


def _table(tables: dict[str, Any], title: str) -> dict[str, Any]:
    table = tables.setdefault(title, {})
    if not isinstance(table, dict):
        raise InputError(f"{title} must be a table, but is {table!r:.80}.")
    return table


def _listed(tables: dict[str, Any], key: str) -> dict[str, tuple[str, dict[str, Any]]]:
    """The entries of the lists of tables that can have this key, by number as in link2 and by their own names."""
    entries = {}
    for title in (title for title in LISTS if key in SECTIONS[title].model_fields):
        for number, entry in enumerate(tables[title] if isinstance(tables.get(title), list) else (), start=1):
            if isinstance(entry, dict) and "count" in entry:
                # From here on, link2 means the second link and not the second table, so the name is left for the
                # System's parameters. The table itself is still there as "link".
                entries[str(entry.get("name", title))] = title, entry
                break
            if isinstance(entry, dict):
                entries[f"{title}{number}"] = entries[str(entry.get("name", f"{title}{number}"))] = title, entry
    return entries


def apply_to_keys(tables: dict[str, Any], changes: dict[str, Any]) -> tuple[dict[str, Place], dict[str, Any]]:
    """Make the changes that name keys of the file. Return their places, and the other changes."""
    places, rest = dict[str, Place](), dict[str, Any]()
    for name, value in changes.items():
        if _put_entry(tables, name, value):
            places[name] = Place(*name.split(".", 1))
        elif slot := _in_inner_table(tables, name) or _in_entry(tables, name, value) or _in_section(tables, name):
            slot.table[slot.key], places[name] = value, slot.place
            if slot.param:
                _prevail(tables, rest, slot.param, value)
        else:
            rest[name] = value
    run, sweep = ({key for title, key in places.values() if title == each} for each in ("run", "compare"))
    _drop_displaced(_table(tables, "run"), run)
    if len(spacing := sweep & _SPACINGS) == 1:
        tables["compare"].pop(*_SPACINGS - spacing, None)
    return places, rest


def _put_entry(tables: dict[str, Any], name: str, value: Any) -> bool:
    """A whole table, as in sensor.tilt={noise=0.01}, takes the place of the entry of that name, or is added."""
    title, _, own = name.partition(".")
    if not (own and title in LISTS and isinstance(value, dict) and "signal" not in value):
        return False
    if not isinstance(entries := tables.setdefault(title, []), list):
        return False
    names = [each.get("name") if isinstance(each, dict) else None for each in entries]
    place = names.index(own) if own in names else len(entries)
    entries[place : place + 1] = [value | {"name": own}]
    return True


def _in_entry(tables: dict[str, Any], name: str, value: Any) -> _Slot | None:
    """For a name such as link2.mass or pid.kp."""
    owner, _, last = name.rpartition(".")
    title, entry = _listed(tables, "limits" if last in _LIMITS else last).get(owner, ("", {}))
    if not title or (title == "link" and (is_signal(value) or last in _LIMITS)):
        return None
    ends = entry.get("limits")
    if last in ("lower", "upper") and not (isinstance(ends, list) and len(ends) == 2):
        return None
    place = Place(title, str(entry.get("name", owner)))
    param = f"{place.key}.{last}"
    if last in ("lower", "upper"):
        return _Slot(place, ends, int(last == "upper"), param)
    return _Slot(place, entry, "limits" if last == "limit" else last, param)


def _in_section(tables: dict[str, Any], name: str) -> _Slot | None:
    """For a name such as run.until, until or seed."""
    title, _, key = name.partition(".")
    if not key and _is_declared(tables, name):
        return None
    if name in _TOP:
        return _Slot(Place(name), tables, name)
    title, key = (title, key) if key else (_BARE.get(name, ""), name)
    idle = title in _SERVES and _SERVES[title] not in tables and key != "controller"
    if title not in (*SECTIONS, *_TEXT) or title in LISTS or idle:
        return None
    return _Slot(Place(title, key), _table(tables, title), key, key if title == "mechanism" else None)


def _in_inner_table(tables: dict[str, Any], name: str) -> _Slot | None:
    """For a name such as wind.mean, pid.target.size or lqr.state_cost.x."""
    inner = {}
    for title in ("inputs", "params"):
        for owner, table in flat.items() if isinstance(flat := flattened(tables.get(title)), dict) else ():
            inner[owner] = inner[f"{title}.{owner}"] = Place(title, owner), table
    owners: dict[str, tuple[str, Any]] = {**_listed(tables, "state_cost")}
    owners |= {title: (title, tables.get(title)) for title in ("trim", "tune", "compare", "fit")}
    for owner, (title, entry) in owners.items():
        if isinstance(entry, dict):
            entry |= {key: flattened(table) for key, table in entry.items()}
            for key, table in entry.items():
                inner[f"{owner}.{key}"] = Place(title, str(entry.get("name", key))), table
    for owner, (place, table) in inner.items():
        if isinstance(table, dict) and name.startswith(f"{owner}."):
            return _Slot(place, table, name.removeprefix(f"{owner}."), name)
    return None


def _prevail(tables: dict[str, Any], rest: dict[str, Any], name: str, value: Any) -> None:
    """Parameters are set after keys. So one of this name is dropped, and a pattern for it is followed by the value."""
    tables["params"] = flattened(_table(tables, "params"))
    tables["params"].pop(name, None)
    if any(matches(pattern, [name]) for pattern in (*tables["params"], *rest)):
        rest[name] = value


def _is_declared(tables: dict[str, Any], name: str) -> bool:
    """Whether the file has a parameter, state or input of this name, which then comes before a key such as speed."""
    return any(isinstance(tables.get(title), dict) and name in tables[title] for title in (*BY_NAME, "equations"))


def _drop_displaced(run: dict[str, Any], changed: set[str]) -> None:
    """A change of method or tolerance takes the place of the file's settings that would contradict it."""
    displaced = set()
    if "dt" in changed:
        displaced |= _TOLERANCES
    elif changed & _TOLERANCES or ("method" in changed and str(run["method"]).lower() not in ("euler", "rk4")):
        displaced |= {"dt", "method"} if run.get("method") in ("euler", "rk4") else {"dt"}
    displaced |= {"times"} if "every" in changed else {"every"} if "times" in changed else set()
    for key in displaced - changed:
        run.pop(key, None)


def apply_to_names(document: Document, system: System, changes: dict[str, Any]) -> dict[str, Place]:
    """Make the changes that name a parameter, state or input, and return their places."""
    places = {}
    homes = dict(zip(BY_NAME, (system.params, [*system.states, *system.coordinates], system.inputs), strict=True))
    for name, value in changes.items():
        head, _, key = name.partition(".")
        title = next((title for title, names in homes.items() if matches(name, names)), None)
        if title or of_controller(document, name):
            place = Place(title or "params", name)
        elif head in homes and key:
            place = Place(head, key)
        elif (title := _BARE.get(name, head)) in _SERVES:
            place = Place("params", _built_in(system, title, key or name))
        else:
            known = [name for names in homes.values() for name in names]
            keys = [f"{title}.{key}" for title in SECTIONS.keys() - LISTS for key in SECTIONS[title].model_fields]
            raise InputError(f"--set: {unknown('name', name, [*known, *_BARE, *keys])}")
        put_last(getattr(document, place.title), place.key, value)
        places[name] = place
    return places


def _built_in(system: System, title: str, key: str) -> str:
    """The parameter that stands for a key of a section which the scenario has no use for."""
    if (name := f"{title}.{key}") not in system.params:
        raise InputError(f"--set: {key} is for [{title}], but the scenario has no [[{_SERVES[title]}]].")
    return name
