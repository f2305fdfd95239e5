"""`--set name=value`: changes to a scenario from the command line."""

import tomllib
from collections.abc import Iterable
from typing import Any

from linkwork.errors import InputError, unknown
from linkwork.model.names import matches
from linkwork.model.system import System
from linkwork.scenario.inputs import is_signal
from linkwork.scenario.schema import LISTS, SECTIONS, Document, flattened, of_controller

_TEXT = ("equations", "outputs", "friction", "units", "firmware")
_BY_NAME = ("params", "start", "inputs")
# Keys that can be set without their section's name.
_BARE = {key: title for title in ("animation", "mechanism", "trust", "run") for key in SECTIONS[title].model_fields}
_BARE |= {
    "controller": "loop",
    "period": "loop",
    "delay": "loop",
    "trials": "compare",
    "size": "kanto",
    "extensions": "kanto",
}
_TOLERANCES = {"rtol", "atol", "max_step"}


def parse(assignments: Iterable[str]) -> dict[str, Any]:
    changes = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals and text):
            raise InputError(f'--set takes name=value, such as until=5, but was given "{assignment}".')
        try:
            [changes[name]] = tomllib.loads(f"value = {text}").values()
        except (ValueError, RecursionError):
            changes[name] = text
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


def apply_to_keys(tables: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Make the changes that name keys of the file, and return the rest."""
    rest, run = {}, dict[str, Any]()
    for name, value in changes.items():
        head, _, key = name.partition(".")
        owner, _, last = name.rpartition(".")
        entries = _listed(tables, last)
        if head == "column" and isinstance(value, dict) and isinstance(tables.setdefault(head, []), list):
            tables[head] = [
                *(each for each in tables[head] if not isinstance(each, dict) or each.get("name") != key),
                value | {"name": key},
            ]
        elif inner := _inner_table(tables, name):
            inner[0][inner[1]] = value
        elif owner in entries and not (entries[owner][0] == "link" and is_signal(value)):
            entry = entries[owner][1]
            entry[last] = value
            # The file's [params] would otherwise have the last word.
            tables["params"] = flattened(_table(tables, "params"))
            tables["params"].pop(f"{entry.get('name', owner)}.{last}", None)
        elif not key and (_is_declared(tables, name) or (name == "gravity" and "link" not in tables)):
            rest[name] = value
        elif not key and name in Document.model_fields and name not in (*SECTIONS, *_BY_NAME, *_TEXT):
            tables[name] = value
        elif head in _BY_NAME or (head == "loop" and "jumper" in tables):  # A jumper's loop is built in.
            rest[name] = value
        elif (key and head in (*SECTIONS, *_TEXT) and head not in LISTS) or name in _BARE:
            title, key = (head, key) if key else (_BARE[name], name)
            _table(tables, title)[key] = value
            run |= {key: value} if title == "run" else {}
        else:
            rest[name] = value
    _drop_displaced(_table(tables, "run"), run)
    return rest


def _inner_table(tables: dict[str, Any], name: str) -> tuple[dict[str, Any], str] | None:
    """The table and key that a name such as wind.mean, pid.target.size or lqr.state_cost.x reaches."""
    inner = {}
    for title in ("inputs", "params"):
        for owner, table in flat.items() if isinstance(flat := flattened(tables.get(title)), dict) else ():
            inner[owner] = inner[f"{title}.{owner}"] = table
    for owner, (_, entry) in (
        _listed(tables, "state_cost")
        | {title: (title, tables.get(title)) for title in ("trim", "tune", "compare", "fit")}
    ).items():
        if isinstance(entry, dict):
            entry |= {key: flattened(table) for key, table in entry.items()}
            inner |= {f"{owner}.{key}": table for key, table in entry.items()}
    found = (owner for owner, table in inner.items() if isinstance(table, dict) and name.startswith(f"{owner}."))
    return next(((inner[owner], name.removeprefix(f"{owner}.")) for owner in found), None)


def _is_declared(tables: dict[str, Any], name: str) -> bool:
    """Whether the file has a parameter, state or input of this name, which then comes before a key such as speed."""
    return any(isinstance(tables.get(title), dict) and name in tables[title] for title in (*_BY_NAME, "equations"))


def _drop_displaced(run: dict[str, Any], changed: dict[str, Any]) -> None:
    """A change of method or tolerance takes the place of the file's settings that would contradict it."""
    displaced = set()
    if "dt" in changed:
        displaced |= _TOLERANCES
    elif changed.keys() & _TOLERANCES or str(changed.get("method", "rk4")).lower() not in ("euler", "rk4"):
        displaced |= {"dt", "method"} if run.get("method") in ("euler", "rk4") else {"dt"}
    displaced |= {"times"} if "every" in changed else {"every"} if "times" in changed else set()
    for key in displaced - changed.keys():
        run.pop(key, None)


def apply_to_names(document: Document, system: System, changes: dict[str, Any]) -> None:
    """Make the changes that name a parameter, state or input."""
    homes = dict(zip(_BY_NAME, (system.params, [*system.states, *system.coordinates], system.inputs), strict=True))
    for name, value in changes.items():
        head, _, key = name.partition(".")
        title = next((title for title, names in homes.items() if matches(name, names)), None)
        if title:
            getattr(document, title).pop(name, None)  # So that it comes last, after any pattern that matches it.
            getattr(document, title)[name] = value
        elif of_controller(document, name):
            document.params[name] = value
        elif head in homes and key:
            getattr(document, head)[key] = value
        else:
            known = [name for names in homes.values() for name in names]
            keys = [f"{title}.{key}" for title in SECTIONS.keys() - LISTS for key in SECTIONS[title].model_fields]
            raise InputError(f"--set: {unknown('name', name, [*known, *_BARE, *keys])}")
