"""What the page shows beside a live scene: charts, and the stages of a loop."""

from typing import TypedDict

from linkwork.control.metrics.performance import controlled_inputs
from linkwork.model.names import as_names, is_hidden
from linkwork.model.system import System
from linkwork.scenario.loading import Scenario


class Chart(TypedDict):
    across: str
    up: list[str]


def _terms(scenario: Scenario, system: System, controller: str) -> list[str]:
    """Of all the controllers whose commands add up to this one's."""
    team = [controller, *(each.name for each in scenario.document.controller or () if each.part_of == controller)]
    return [term for name in team for term in system.structure.owned_by(name, system.structure.command_terms)]


def _traced(system: System) -> list[str]:
    """The coordinates of a point that leaves a trail in space, which say more than the states do."""
    points = [shape.start for shape in system.scene if shape.kind == "trace" and len(shape.start) == 3]
    return [part for point in points[-1:] for part in point if isinstance(part, str) and not is_hidden(part)]


def charts(scenario: Scenario, system: System, controller: str) -> list[Chart]:
    states, traced = system.states, _traced(system)
    shown = [as_names(each) for each in scenario.document.plot.show or ()]
    if scenario.loops.rivals:
        driven = controlled_inputs(system)
        others = [each for each in shown if each != driven][:2] or [[name] for name in states[:1]]
        curves = [*others, driven, _terms(scenario, system, controller)]
    else:
        energies = [*filter(None, [system.structure.energy]), *system.structure.energy_parts]
        curves = [*(shown[: 3 - bool(energies)] or [traced or list(states[:2])]), energies * (energies not in shown)]
    found = [Chart(across="t", up=up) for each in curves if (up := [name for name in each if name in system.names])]
    if system.scene and not scenario.loops.rivals and len(states) > 1:  # Without a scene, this is what is drawn.
        partner = system.structure.motion_of.get(states[0], states[-1])
        pair = scenario.document.plot.phase or traced[:2] or (states[0], partner)
        if len(pair) == 2 and set(pair) <= set(system.names):
            found.append({"across": pair[0], "up": [pair[1]]})
    return found


def stages(scenario: Scenario, loop: System, controller: str, steer: list[str]) -> dict[str, list[str]]:
    """A stage with nothing of its own to show is left out."""
    structure, sections = loop.structure, scenario.document.controller or ()
    if not (driven := controlled_inputs(loop)):
        return {}
    own = next((each.given() for each in sections if each.name == controller), {})
    controller = controller if own else next(iter(structure.owners.values()), "")  # A plant may have one built in.
    measured = own.get("measure") or (isinstance(own.get("state_cost"), dict) and list(own["state_cost"]))
    shown = [name for each in scenario.document.plot.show or () for name in as_names(each)]
    errors, terms = structure.owned_by(controller, structure.errors), _terms(scenario, loop, controller)
    workings = [name for name in structure.owned_by(controller, loop.outputs) if name not in (*errors, *terms)]
    found = {
        "measure": [*as_names(measured or loop.states)[:4], *errors],
        "decide": [*steer, *workings[: 2 if terms else 4], *terms],
        "act": [*driven, *structure.driven_inputs.values()],
        "result": [name for name in shown if name in scenario.loops.plant.names and name not in driven][:3],
    }
    found["result"] = found["result"] or [loop.states[0]]
    known = {stage: [name for name in names if name in loop.names] for stage, names in found.items()}
    return {stage: names for stage, names in known.items() if names}
