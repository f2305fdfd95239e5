"""`--set name=value`: changes to a scenario from the command line."""

import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from linkwork.errors import InputError, unknown
from linkwork.model.names import matches
from linkwork.model.system import System
from linkwork.scenario.aliases import BY_NAME, SERVES, SHORT, KeyPath, Tables, entries, flat, path_of
from linkwork.scenario.schema.document import LISTS, SECTIONS, Document, of_controller
from linkwork.scenario.schema.fields import with_last
from linkwork.solve.settings import FIXED_STEP

_TOLERANCES = {"rtol", "atol", "max_step"}
# Two ways to say one thing. A change of either takes the place of the file's other.
_ALTERNATIVES = [("run", {"dt"}, _TOLERANCES), ("run", {"every"}, {"times"}), ("compare", {"values"}, {"step"})]


class Place(NamedTuple):
    """The section that a change is in; and its key there, or the name of its entry in a list of tables."""

    title: str
    key: str = ""


def parse(assignments: Iterable[str]) -> dict[str, object]:
    return with_last(map(_parsed, assignments))


def _parsed(assignment: str) -> tuple[str, object]:
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not (name and equals and text):
        raise InputError(f'--set takes name=value, such as until=5, but was given "{assignment}".')
    try:
        [value] = tomllib.loads(f"value = {text}").values()
    except (ValueError, RecursionError):
        value = text
    return name, value


def with_keys(tables: Tables, changes: Mapping[str, object]) -> tuple[Tables, dict[str, Place], dict[str, object]]:
    """The tables with the changes that name keys of the file; the places of those; and the other changes."""
    places, rest = dict[str, Place](), dict[str, object]()
    for name, value in changes.items():
        tables = flat(tables)
        if not (path := path_of(tables, name, value)):
            rest[name] = value
        elif path[0] in LISTS and len(path) == 2 and isinstance(value, dict):
            places[name] = Place(*name.split(".", 1))
            tables = _with({path[0]: [], **tables}, path, value | {"name": places[name].key})
        else:
            places[name] = _place(tables, path)
            tables = _with(tables, path, value)
            if param := _parameter(name, path, places[name]):
                # Parameters are set after keys. So one of this name is dropped, and a pattern is followed by the value.
                tables = _without(tables, "params", {param})
                if any(matches(pattern, [param]) for pattern in (*_table(tables, "params"), *rest)):
                    rest[param] = value
    return _without_displaced(tables, places.values()), places, rest


def _place(tables: Tables, path: KeyPath) -> Place:
    title, key = path[0], next(iter(path[1:]), "")
    return Place(title, next((names[-1] for position, names, _ in entries(tables, title) if position == key), str(key)))


def _parameter(name: str, path: KeyPath, place: Place) -> str | None:
    """The parameter that a key may give its value to. A key of an inner table has the parameter's name already."""
    if len(path) > (3 if place.title in LISTS else 2) and isinstance(path[-1], str):
        return name
    if place.title in LISTS:
        return f"{place.key}.{name.rpartition('.')[2]}"
    return place.key if place.title == "mechanism" else None


def _table(tables: Tables, title: str) -> Tables:
    if not isinstance(table := tables.get(title, {}), dict):
        raise InputError.of(title, f"must be a table, but is {table!r:.80}.")
    return table


def _with(tables: Tables, path: KeyPath, value: object) -> Tables:
    def put(node: object, keys: Sequence[str | int]) -> object:
        if not keys:
            return value
        if isinstance(node, list) and isinstance(position := keys[0], int):
            return [*node[:position], put(node[position] if keys[1:] else None, keys[1:]), *node[position + 1 :]]
        if not isinstance(node, dict):
            raise InputError.of(path[0], f"must be a table, but is {node!r:.80}.")
        return node | {keys[0]: put(node.get(keys[0]), keys[1:])}

    return {**tables, path[0]: put(tables.get(path[0], {}), path[1:])}


def _without(tables: Tables, title: str, keys: Collection[str]) -> Tables:
    return {**tables, title: {key: each for key, each in _table(tables, title).items() if key not in keys}}


def _without_displaced(tables: Tables, places: Collection[Place]) -> Tables:
    """A change of method, tolerance or spacing takes the place of the file's settings that would contradict it."""
    changed = {title: {each.key for each in places if each.title == title} for title in ("run", "compare")}
    for title, first, second in _ALTERNATIVES:
        for one, other in ((first, second), (second, first)):
            if one & changed[title]:
                tables = _without(tables, title, other - changed[title])
    run, method = changed["run"], _table(tables, "run").get("method")
    if "dt" not in run and "method" in run and str(method).lower() not in FIXED_STEP:
        return _without(tables, "run", {"dt"})
    if run & _TOLERANCES and not run & {"dt", "method"} and method in FIXED_STEP:
        return _without(tables, "run", {"method"})
    return tables


def with_names(document: Document, system: System, changes: Mapping[str, object]) -> tuple[Document, dict[str, Place]]:
    """The Document with the changes that name a parameter, state or input; and their places."""
    places = {name: _home(document, system, name) for name in changes}
    tables = {title: list(getattr(document, title).items()) for title in BY_NAME}
    for name, place in places.items():
        tables[place.title].append((place.key, changes[name]))
    return document.replaced(**{title: with_last(pairs) for title, pairs in tables.items()}), places


def _home(document: Document, system: System, name: str) -> Place:
    homes = dict(zip(BY_NAME, (system.params, [*system.states, *system.coordinates], system.inputs), strict=True))
    home = next((title for title, names in homes.items() if matches(name, names)), None)
    if home or of_controller(document, name):
        return Place(home or "params", name)
    title, _, key = ".".join(map(str, SHORT.get(name, [name]))).partition(".")
    if title in homes and key:
        return Place(title, key)
    if title in SERVES:
        if f"{title}.{key}" not in system.params:
            raise InputError(f"--set: {key or name} is for [{title}], but the scenario has no [[{SERVES[title][0]}]].")
        return Place("params", f"{title}.{key}")
    if name in system.outputs:
        return Place("start", name)
    known = [name for names in homes.values() for name in names]
    short = [name for name, path in SHORT.items() if path[1:]]
    keys = [f"{title}.{key}" for title in SECTIONS.keys() - LISTS for key in SECTIONS[title].model_fields]
    raise unknown("name", name, [*known, *short, *keys]).inside("--set")
