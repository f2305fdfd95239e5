"""What the page shows beside a live scene: sliders, charts, and the stages of a loop."""

from pkgutil import resolve_name
from typing import TypedDict

from linkwork.control.metrics.performance import controlled_inputs
from linkwork.errors import InputError
from linkwork.lab.session import Chart
from linkwork.model.names import as_names, is_hidden
from linkwork.model.system import System
from linkwork.scenario.loading import Scenario
from linkwork.solve.stepper import Stepper

USER = "you"
STEER = f"{USER}.target"
_MASSES = ("kg", "kg*m^2")


class Slider(TypedDict):
    name: str
    unit: str
    value: float
    low: float
    high: float
    first: bool


def with_user(scenario: Scenario) -> Scenario:
    """Add a controller that follows the pointer, if there is one input to set, and it has a limit."""
    loops = scenario.loops
    if not loops.rivals or USER in loops.rivals:
        return scenario
    loop = loops.closed(loops.rivals[0])
    driven = controlled_inputs(loop)
    if len(driven) != 1 or driven[0] not in loop.structure.command_limits:
        return scenario
    limit = loop.params[loop.structure.command_limits[driven[0]]]
    # A torque that is positive turns the top of a pole to the left.
    way = -1 if loop.units.get(driven[0]) == "N*m" else 1
    steering = scenario.document.study and scenario.document.study.steering
    update = (steering and resolve_name(steering)(loop)) or f"{way * limit!r} * target"
    keys = {"kind": "custom", "drives": driven, "update": update, "delay": 0.0}
    return scenario.changed({f"controller.{USER}": keys})


def adjustable(system: System) -> list[str]:
    return [name for name in system.positions if not (is_hidden(name) or name in (*system.structure.seeds, STEER))]


def _allows(system: System, name: str, value: float) -> bool:
    try:
        system.checked(name, value)
    except InputError:
        return False
    return True


def _may_vanish(system: System, plant: System, name: str) -> bool:
    """Without a mass or a length the equations may have no solution. Only a mechanism says which those are."""
    structure = plant.structure
    if name in plant.params and (
        not structure.joints or name in structure.geometry or plant.units.get(name) in _MASSES
    ):
        return False
    return name not in system.structure.timings and _allows(system, name, 0)


def sliders(scenario: Scenario, stepper: Stepper, controller: str) -> list[Slider]:
    """Each goes to three times the System's own value. Those of the controller and of disturbances are `first`."""
    system, found = stepper.system, list[Slider]()
    structure = system.structure
    first = {*structure.owned_by(controller, structure.owners), *structure.disturbances}
    for name in adjustable(system):
        own = float(system.defaults[name])
        low, high = sorted([0, 3 * own]) if own else (-1 if _allows(system, name, -1) else 0, 1)
        found.append(
            {
                "name": name,
                "unit": system.units.get(name, ""),
                "value": float(stepper[name][0]),
                "low": high / 60 if own > 0 and not _may_vanish(system, scenario.loops.plant, name) else low,
                "high": high,
                "first": name in first or structure.signal_settings.get(name) in first,
            }
        )
    return [each for each in found if abs(each["high"]) + abs(each["value"]) < 1e15]


def _terms(system: System, controller: str) -> list[str]:
    return system.structure.owned_by(controller, system.structure.command_terms)


def _traced(system: System) -> list[str]:
    """The coordinates of a point that leaves a trail in space, which say more than the states do."""
    points = [shape.start for shape in system.scene if shape.kind == "trace" and len(shape.start) == 3]
    return [part for point in points[-1:] for part in point if isinstance(part, str) and not is_hidden(part)]


def charts(scenario: Scenario, system: System, controller: str) -> list[Chart]:
    states, traced = system.states, _traced(system)
    shown = [as_names(each) for each in scenario.document.plot.show or ()]
    if scenario.loops.rivals:
        driven = controlled_inputs(system)
        curves = [_terms(system, controller), driven, *[each for each in shown if each != driven][:2]]
    else:
        energies = [*filter(None, [system.structure.energy]), *system.structure.energy_parts]
        curves = [energies, *(shown[:1] or [traced or list(states[:2])])]
    found = [Chart(across="t", up=up) for each in curves if (up := [name for name in each if name in system.names])]
    partner = system.structure.motion_of.get(states[0]) if system.scene else None
    pair = scenario.document.plot.phase or traced[:2] or (states[0], partner or states[-1])
    if len(states) > 1 and not scenario.loops.rivals and len(pair) == 2 and set(pair) <= set(system.names):
        found.append({"across": pair[0], "up": [pair[1]]})
    return found


def stages(scenario: Scenario, controller: str) -> dict[str, list[str]]:
    loop = scenario.loops.closed(controller)
    sections = scenario.document.controller or ()
    if not (driven := controlled_inputs(loop)):
        return {}
    own = next((each.given() for each in sections if each.name == controller), {})  # A plant may have one built in.
    measured = own.get("measure") or (isinstance(own.get("state_cost"), dict) and list(own["state_cost"]))
    shown = [name for each in scenario.document.plot.show or () for name in as_names(each)]
    found = {
        "measure": [
            *as_names(measured or loop.states)[:4],
            *loop.structure.owned_by(controller, loop.structure.errors),
        ],
        "decide": _terms(loop, controller) or ([STEER] if controller == USER else driven),
        "act": [*driven, *loop.structure.driven_inputs.values()],
        "result": [name for name in shown if name in scenario.loops.plant.names and name not in driven][:3],
    }
    return {stage: [name for name in names if name in loop.names] or [loop.states[0]] for stage, names in found.items()}
