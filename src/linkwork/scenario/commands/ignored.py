"""Warnings for the changes, by `--set` or an option, that a command would ignore."""

from collections.abc import Iterable, Mapping

from linkwork.control.loop.unused import unused_timing
from linkwork.errors import listing, warn
from linkwork.model.system import System
from linkwork.registry import studies
from linkwork.scenario.aliases import BY_NAME
from linkwork.scenario.build.loops import NO_CONTROLLER
from linkwork.scenario.build.signals import takes_seed
from linkwork.scenario.build.values import addressee
from linkwork.scenario.loading import Scenario
from linkwork.scenario.overrides import Place
from linkwork.scenario.schema.dynamics import DYNAMICS

_SIMULATING = ("run", "compare", "map", "tune", "fit", "publish", *DYNAMICS)
# The commands that read a section or a key, where not all do.
_READERS = {
    "run": _SIMULATING,
    "run.every": ("run", "fit"),
    "run.times": ("run", "compare", "tune", "fit"),
    "sensor": _SIMULATING,
    "inputs": (*_SIMULATING, "export", "equations", "inverse", "design"),
    "run.until": ("run", "compare", "map", "tune", "fit", "section", "bifurcation", "basins", "publish"),
    "loop.controller": ("run", "map", "tune", "fit", "export", "inverse", "design", "publish", *DYNAMICS),
    **{title: (title,) for title in DYNAMICS},
    "orbit": ("orbit", "continuation"),
    "trust": ("run",),
    "twins": ("run",),
    "plot": ("run", "compare", "publish"),
    "plot.exposure": ("run",),
    "animation": ("run", "compare"),
    **{f"animation.{key}": ("run", "compare", "publish") for key in ("speed", "azimuth", "elevation")},
    "publish": ("publish",),
    "map": ("map",),
    "compare": ("compare",),
    "design": ("design",),
    "tune": ("tune",),
    "fit": ("fit",),
    "column": ("fit", "inverse"),
    "inverse": ("inverse",),
    "force_plate": ("inverse",),
    **{title: readers for study in studies() for title, readers in study.tables.items()},
}


def because(reason: str, names: Iterable[str]) -> dict[str, str]:
    return dict.fromkeys(names, reason)


def warn_of_ignored(
    scenario: Scenario,
    command: str,
    *,
    unread: Mapping[str, str] | None = None,
    replaced: Mapping[str, str] | None = None,
    draws: bool = False,
) -> None:
    """Besides what the command never reads, these give the reason for what it ignores this time.

    Args:
        unread: by section, or by section and key, as in "run.until".
        replaced: by the name of a parameter, state or input that the command gives other values.
        draws: whether the command draws random numbers of its own.
    """
    reasons = _unread(scenario, command, draws) | dict(unread or {})
    values = _unused_values(scenario, command) | dict(replaced or {})
    for name, place in scenario.changes.items():
        found = [reasons.get(f"{place.title}.{place.key}"), reasons.get(place.title), values.get(name)]
        found += [values.get(place.key) if place.title in BY_NAME else None, _not_running(scenario, command, place)]
        if reason := next(filter(None, found), None):
            warn(f"setting {name} has no effect: {reason}.")
    if command != "compare" and (chosen := scenario.loops.chosen) != NO_CONTROLLER:
        keys = [place.key for place in scenario.changes.values() if place.title == "loop" and place.key != "controller"]
        timing = {key: getattr(scenario.document.loop, key) for key in keys}
        for message in unused_timing(scenario.loops.wired(chosen)[1], timing):
            warn(message)


def _unread(scenario: Scenario, command: str, draws: bool) -> dict[str, str]:
    document = scenario.document
    reasons = {
        place: f"{place if '.' in place else f'[{place}]'} is for linkwork {listing(readers)}, and not for {command}"
        for place, readers in _READERS.items()
        if command not in readers
    }
    if not document.trim:
        reasons |= because("[start] gives that state its value", (f"guess.{name}" for name in document.start))
    if not document.animation.file:
        reasons = because("there is no animation", ["animation.fps", "animation.speed", "animation.trace"]) | reasons
    noisy = any(each.noise for each in document.sensor or ()) or (document.system and scenario.system.structure.seeds)
    if not (draws or noisy or (document.study and document.study.seed) or takes_seed(document.given())):
        reasons["seed"] = "nothing in the scenario is drawn from it"
    return reasons


def _not_running(scenario: Scenario, command: str, place: Place) -> str | None:
    """A comparison and a page run all the controllers, and any other command one."""
    loops = scenario.loops
    if command in ("compare", "publish") or not loops.rivals:
        return None
    if place.title in ("sensor", "actuator") or (place.title == "loop" and place.key != "controller"):
        return "no controller runs" if loops.chosen == NO_CONTROLLER else None
    owner = {"controller": place.key, "params": addressee(scenario.document, loops.plant, place.key)}.get(place.title)
    rivals = [rival for rival in loops.rivals if owner in loops.members[rival]]
    if not rivals or loops.chosen in rivals:
        return None
    key = "tune.controller" if command == "tune" else "controller"
    return f'the controller that runs is "{loops.chosen}". Add --set {key}={rivals[0]}'


def _unused_values(scenario: Scenario, command: str) -> dict[str, str]:
    document, plant = scenario.document, scenario.loops.plant
    zeros = [name for name, given in document.inputs.items() if given == 0 and plant.defaults[name]]
    reasons = because("[trim] gives that input its value", zeros)
    # A controller's text, a cost or an error may use what the equations do not.
    if document.own_states and not document.controller and command in ("run", "map") and scenario.changes:
        reasons |= because("no equation, output or event uses it", never_used(plant))
    return reasons


def never_used(system: System) -> list[str]:
    used = {
        names[column]
        for function in system.equations._functions
        for result in range(function.n_out())
        for argument, names in ((3, system.inputs), (4, list(system.params)))
        for column in function.jac_sparsity(result, argument).get_col()
    }
    return [name for name in system.positions if name not in used]
