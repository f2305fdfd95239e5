"""Each setting has one path in a scenario's tables. These are the names by which `--set` reaches it."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from linkwork.model.settings import Role, settings_of
from linkwork.registry import studies
from linkwork.scenario.build.signals import is_signal
from linkwork.scenario.schema.document import BODIES, LISTS, SECTIONS, Document, keys_of
from linkwork.scenario.schema.dynamics import DYNAMICS
from linkwork.scenario.schema.fields import flattened
from linkwork.scenario.schema.parts import PARTS, part_class

# Such as ("run", "until"), ("link", 1, "mass") or ("inputs", "push", "size").
KeyPath: TypeAlias = tuple[str, *tuple[str | int, ...]]
Tables: TypeAlias = Mapping[str, object]

BY_NAME = ("params", "start", "inputs")
# Without the list that it serves, a section would do nothing. A ready-made System has its keys as parameters instead.
SERVES = {"mechanism": BODIES, "loop": ("controller", "estimator", "design")}
# The tables of the file's own names, and the sections whose keys may hold such tables.
_STUDIES_TABLES = [title for study in studies() for title in study.tables]
_FREE_FORM = ("equations", "outputs", "friction", "units", "guess", "wires", *_STUDIES_TABLES)
# A link or a parameter may be called "structure" or "orbit", so these sections claim no other keys than their own.
_MODEST = ("structure", "publish", *DYNAMICS)
_IN_LOOP = ("controller", "estimator")
_NESTING = ("trim", "tune", "compare", "fit", "lagrangian", "hamiltonian")

# Names that give way to a parameter, state or input that the file has.
SHORT: dict[str, KeyPath] = {
    **{
        key: (title, key)
        for title in ("animation", "mechanism", "trust", "run", "loop")
        for key in SECTIONS[title].model_fields
    },
    **{f"{title}.{key}": (title, key) for title in _MODEST for key in SECTIONS[title].model_fields},
    "trials": ("compare", "trials"),
    **{key: (study.title, key) for study in studies() for key in study.short_keys},
    **{key: (key,) for key in Document.model_fields.keys() - {*SECTIONS, *BY_NAME, *_FREE_FORM}},
}
# The parameters that the key "limits" makes, each with its place in the pair.
_LIMITS = {"limit": (), "lower": (0,), "upper": (1,)}


def path_of(tables: Tables, name: str, value: object) -> KeyPath | None:
    """The key of `flat` tables that a change is to. None leaves it to the System's parameters, states and inputs."""
    title, _, key = name.partition(".")
    if key and title in LISTS and is_signal(value) and "signal" not in value and name not in _aliases(tables):
        return _whole_entry(tables, title, key)
    for alias, table in _inner_tables(tables):
        if name.startswith(f"{alias}."):
            return *table, name.removeprefix(f"{alias}.")
    in_full = (title, key) if key and title in {*SECTIONS, *_FREE_FORM} - {*LISTS, *_MODEST} else None
    path = _aliases(tables).get(name, in_full)
    return None if path is None or _is_parameter(tables, path, value) else path


def flat(tables: Tables) -> dict[str, object]:
    """With a dotted name as one key, wherever `--set` can reach into a table of names."""

    def inside(section: object) -> object:
        return {key: flattened(each) for key, each in section.items()} if isinstance(section, dict) else section

    found = {title: flattened(tables[title]) for title in ("inputs", "params") if title in tables}
    found |= {title: inside(tables[title]) for title in _NESTING if title in tables}
    found |= {title: list(map(inside, each)) for title in _IN_LOOP if isinstance(each := tables.get(title), list)}
    return {**tables, **found}


def entries(tables: Tables, title: str) -> Iterator[tuple[int, list[str], Tables]]:
    """Each entry of a list of tables, with its position and what it is called: by number, and last by its own name."""
    for position, entry in enumerate(listed if isinstance(listed := tables.get(title), list) else ()):
        if isinstance(entry, dict) and title in BODIES and "count" in entry:
            # From here on, link2 means the second link and not the second table, so the name is left for the
            # System's parameters. The table itself is still there as "link".
            yield position, [str(entry.get("name", title))], entry
            return
        if isinstance(entry, dict):
            yield position, [numbered := f"{title}{position + 1}", str(entry.get("name", numbered))], entry


def _aliases(tables: Tables) -> dict[str, KeyPath]:
    """The short names, and such names as link2.mass, forearm.mass and torque.upper."""
    own = {name for title in (*BY_NAME, "equations") if isinstance(table := tables.get(title), dict) for name in table}
    found = {name: path for name, path in SHORT.items() if name not in own}
    written = set[str]()
    for title in LISTS:
        for position, names, entry in entries(tables, title):
            keys: dict[str, KeyPath] = {key: (key,) for key in keys_of(title)}
            if "limits" in keys and title not in BODIES:
                paired = isinstance(ends := entry.get("limits"), list) and len(ends) == 2
                keys |= {key: ("limits", *end) for key, end in _LIMITS.items() if paired or not end}
            for alias, key in ((f"{name}.{key}", key) for name in names for key in keys):
                if alias not in written or key in entry:  # A wheel may have the name of its link.
                    found[alias] = (title, position, *keys[key])
            written |= {f"{name}.{key}" for name in names for key in entry if title in BODIES}
    return found


def _inner_tables(tables: Tables) -> Iterator[tuple[str, KeyPath]]:
    """The names of the tables that take any key: a signal's, or one such as lqr.state_cost or tune.bounds."""

    def within(table: object) -> list[str]:
        return [key for key, each in table.items() if isinstance(each, dict)] if isinstance(table, dict) else []

    for title in ("params", "inputs"):
        yield from ((alias, (title, key)) for key in within(tables.get(title)) for alias in (key, f"{title}.{key}"))
    for title in _NESTING:
        yield from ((f"{title}.{key}", (title, key)) for key in within(tables.get(title)))
    for title in (*_IN_LOOP, *PARTS):
        for position, names, entry in entries(tables, title):
            yield from ((f"{name}.{key}", (title, position, key)) for name in names for key in within(entry))


def _whole_entry(tables: Tables, title: str, name: str) -> KeyPath | None:
    """A table, as in sensor.tilt={noise=0.01}, takes the place of the entry of that name, or is added."""
    if not isinstance(listed := tables.get(title, []), list):
        return None
    names = [each.get("name") if isinstance(each, dict) else None for each in listed]
    return title, [*names, name].index(name)


def _is_parameter(tables: Tables, path: KeyPath, value: object) -> bool:
    """Few keys of a mechanism can hold a signal, and an idle section holds nothing but the choice of controller."""
    idle = path[0] in SERVES and tables.keys().isdisjoint(SERVES[path[0]]) and path != ("loop", "controller")
    if path[0] in PARTS and len(path) == 3 and is_signal(value) and "signal" in value:
        return settings_of(part_class(path[0]))[str(path[-1])].role is not Role.TARGET
    return idle or (path[0] in BODIES and is_signal(value))
