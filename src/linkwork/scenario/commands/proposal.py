"""A first PID for a scenario, and the scenario with that PID in it."""

import itertools
import math
from typing import Any

from linkwork.control.controllers.pid import PID
from linkwork.control.design.operating_point import About, levels
from linkwork.control.loop.law import Controller
from linkwork.control.proposal import propose_pid
from linkwork.errors import InputError, LinkworkError, listing, unwarned
from linkwork.model.settings import Role
from linkwork.scenario.build.loops import NO_CONTROLLER
from linkwork.scenario.loading import Scenario
from linkwork.scenario.schema.document import of_controller

PROPOSED = "proposed"


def proposal(
    scenario: Scenario, drive: str, measure: str | None, crossover: float | None, about: About
) -> tuple[PID | None, Scenario | None, list[str]]:
    """The PID and its scenario, if there is one; and what to tell the user."""
    if measure is None:
        return None, None, ["For a PID to be proposed, say what it is to control with --measure."]
    loops = scenario.loops
    setters = {} if loops.chosen == NO_CONTROLLER else loops.by_input(loops.chosen)
    own = [each.name for each in setters.pop(drive, ())]
    beside = {each.name: each for team in setters.values() for each in team}
    if shared := beside.keys() & own:
        return (
            None,
            None,
            [f"No PID is proposed in the place of {listing(sorted(map(str, shared)))}, which sets several inputs."],
        )
    try:
        options = {"about": about, "crossover": crossover, "beside": list(beside.values()), **loops.hardware}
        pid = propose_pid(loops.plant, measure, drives=drive, **options)
    except InputError:
        raise
    except LinkworkError as error:
        return None, None, [f"From {measure} to {drive}, {error}"]
    terms = ", ".join(f"{key} = {value:g}" for key in ("kp", "ki", "kd", "filter") if (value := getattr(pid, key)))
    notes = [f"From {measure} to {drive}, it proposes {terms}. It knows of no limits, so run proposed.toml to check."]
    keys = {key: getattr(pid, key) for key in ("drives", "measure", "target", "offset", "kp", "ki", "kd", "filter")}
    if not loops.plant.signals and math.isclose(levels(loops.plant, None, [measure])[0], keys["target"], abs_tol=1e-12):
        keys["target"] += 0.1 * (1 if measure in loops.plant.structure.angles else abs(keys["target"]) or 1)
        notes.append(f"To give it something to do, its target there is moved to {keys['target']:g}.")
    return pid, _with_pid(scenario, keys, list(beside.values())), notes


def _with_pid(scenario: Scenario, keys: dict[str, Any], beside: list[Controller]) -> Scenario:
    """The controllers that it has stay. A section is in one loop only, so those `beside` the PID are copied."""
    document, names = scenario.document, [str(each.name) for each in beside]
    sections = {each.name: each for each in document.controller or ()}
    numbered = itertools.chain([PROPOSED], (f"{PROPOSED}{n}" for n in itertools.count(2)))
    name = next(each for each in numbered if each not in sections)
    copies = {each: f"{name}_{each}" for each in scenario.loops.with_outer(names)}
    added: dict[str, object] = {f"controller.{name}": {"kind": "pid", **keys}}
    for old, new in copies.items():
        targets = {key: copies[x] for key, x in sections[old].with_role(Role.TARGET).items() if x in list(copies)}
        table = {"kind": old, **sections[old].given("part_of"), **targets}
        added[f"controller.{new}"] = table | ({"part_of": name} if old in names else {})
    changes: dict[str, object] = {"loop.controller": name}
    for key, value in document.params.items():
        if (owner := str(of_controller(document, key))) in copies:
            changes[copies[owner] + key.removeprefix(owner)] = value
    if keys["filter"] and not (scenario.loops.hardware["period"] or document.run.only("method", "dt")):
        changes["run.method"] = "stiff"  # For the derivative's quick filter.
    with unwarned():
        return scenario.changed(added).changed(changes)
