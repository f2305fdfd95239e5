"""A scenario as a page shows it, whether the lab's server or the page itself then runs it."""

import contextlib
import math
import re
from dataclasses import asdict, dataclass
from pkgutil import resolve_name
from typing import Any

from linkwork.control.metrics.performance import controlled_inputs
from linkwork.draw.scene.choice import scene_of
from linkwork.draw.scene.space.viewpoint import viewpoint_of
from linkwork.errors import InputError, positive, unwarned
from linkwork.lab import dragging, panels, sliders
from linkwork.lab.description import TICK, described
from linkwork.lab.guide import Guide
from linkwork.model.foreign import draws
from linkwork.model.names import as_names
from linkwork.model.scene import Point, Shape, names_in
from linkwork.model.system import System
from linkwork.scenario.build.loops import NO_CONTROLLER
from linkwork.scenario.commands.ignored import never_used
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import within
from linkwork.scenario.schema.commands import PublishSection
from linkwork.solve.requests import with_signals
from linkwork.solve.settings import STEPPING

USER = "you"
STEER = f"{USER}.target"
# How many members there are, and how far apart they start.
TWINS, APART = 16, 1e-5
# The most steps that a changed value may need from one row to the next; and the ticks run beforehand, to frame a scene.
MOST_STEPS, FORESEEN = 2000, 400
# Once the user has changed something, a fixed step is halved until that changes a row by less than these.
RTOL, ATOL = 1e-4, 1e-6
# In seconds: a run that is brief or long, and how long each then plays.
_BRIEF, _LONG, _LEAST_PLAYED, _MOST_PLAYED = 1.0, 600.0, 4.0, 60.0
_ROWS_IF_FAST = 10


@dataclass(frozen=True)
class Loop:
    """A row of it has the values in `names`."""

    controller: str
    system: System
    names: list[str]
    twins: int
    description: dict[str, Any]


class Exhibit:
    """`period` is the time from one row to the next. A tick has `rows_in_tick` of those."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario = _for_page(scenario)
        document, self.plant = scenario.document, scenario.loops.plant
        self.t0, self.span = document.run.t0 or 0.0, document.run.span or 10.0
        self.solver = document.run.only(*STEPPING)
        self.section = document.publish or PublishSection()
        self.controllers = [*scenario.loops.rivals, NO_CONTROLLER]
        self.guide: Guide | None = resolve_name(study.guide) if (study := document.study) and study.guide else None
        self.push = self.guide.push if self.guide else Guide.push
        with within("animation", keyed=True):
            self.viewpoint = viewpoint_of(document.animation.azimuth, document.animation.elevation)
            speed = self.speed = self._speed()
        self.rows_in_tick = _ROWS_IF_FAST if speed != 1 or document.run.method == "stiff" else 1
        self.period = TICK * speed / self.rows_in_tick
        if dt := document.run.dt:  # A whole number of the scenario's own steps, so that it gives what a run does.
            self.period = dt * max(1, round(self.period / dt))
            self.rows_in_tick = max(1, round(TICK * speed / self.period))
        if self.section.map and not is_mapped(scenario):
            raise InputError.of("publish.map", "needs a free double pendulum. Leave it out.")
        with within("plot", keyed=True):
            self.handles: list[Point] = dragging.handles(self.plant, self._scene(self.plant))

    def _speed(self) -> float:
        """Real time, unless the run is too brief or too long for that, or its animation is slowed."""
        brief, long = self.span < _BRIEF, self.span > _LONG
        if (asked := self.scenario.document.animation.speed) is not None:
            return min(positive("speed", asked), math.inf if long else 1)
        return self.span / _LEAST_PLAYED if brief else self.span / _MOST_PLAYED if long else 1.0

    def phase_of(self, system: System) -> list[str] | None:
        """The two names that the scenario draws against each other, in place of a scene."""
        phase = self.scenario.document.plot.phase
        return phase if phase and not system.scene and set(phase) <= set(system.names) else None

    def _scene(self, system: System) -> tuple[Shape, ...]:
        return scene_of(system, self.phase_of(system))

    @property
    def chosen_sliders(self) -> dict[str, list[object]] | None:
        given = self.section.sliders
        return {name: [] for name in given} if isinstance(given, list) else given

    def loop(self, controller: str) -> Loop:
        scenario = self.scenario
        # A person goes by the picture, so it is no mistake that the scenario's sensors are not read.
        with unwarned() if controller == USER else contextlib.nullcontext():
            system = with_signals(scenario.loops.closed(controller))
        steer, scene = [STEER] * (STEER in system.inputs), self._scene(system)
        stages, charts = panels.stages(scenario, system, controller, steer), panels.charts(scenario, system, controller)
        charted = [name for chart in charts for name in (chart["across"], *chart["up"])]
        staged = [name for names in stages.values() for name in names]
        driven = [name for name in self.plant.inputs if name in system.outputs]
        reach = [name for name in system.params if steer and self.guide and name == self.guide.reach]
        names = list(dict.fromkeys(["t", *system.states, *charted, *staged, *driven, *names_in(scene), *reach]))
        # Each member would meet its own gusts and noise, and so would be no twin.
        twins = 1 if scenario.loops.rivals or system.structure.driven else TWINS
        description = described(system, names, scene, self.viewpoint, self.period * self.rows_in_tick, self.speed)
        description |= self._controls(system, controller) | {
            "title": scenario.title,
            "text": self._paragraphs(),
            "guide": self.guide and asdict(self.guide),
            "rowsInTick": self.rows_in_tick,
            "fixedStep": self.solver.get("dt"),
            "charts": charts,
            "stages": stages,
            "terms": system.structure.command_terms,
            "saturations": list(system.structure.driven_inputs.values()),
            "steered": bool(steer),
            "reach": next(iter(reach), None),
            "swings": twins > 1,
        }
        return Loop(controller, system, names, twins, description)

    def _paragraphs(self) -> list[str]:
        parts = (part for each in as_names(self.section.text or []) for part in re.split(r"\n\s*\n", each))
        return list(filter(None, map(str.strip, parts)))

    def _controls(self, system: System, controller: str) -> dict[str, object]:
        structure, rivals = system.structure, self.scenario.loops.rivals
        found = sliders.sliders(
            system, self.plant, controller, self.chosen_sliders, self.guide.sliders if self.guide else ()
        )
        unused = [STEER, *never_used(system)] if controller == USER else []  # Such as the delay of the others.
        gusty = any(structure.signal_settings.get(name) in structure.disturbances for name in structure.seeds)
        return {
            "sliders": [each for each in found if each["name"] not in unused],
            "handles": self.handles,
            "controllers": self.controllers if rivals else [],
            "controller": controller,
            "usual": self.scenario.loops.chosen,
            "pushed": bool(rivals and structure.swinging),
            "drawn": any(map(draws, system.equations._functions)) and ("gusts" if gusty else "noise"),
            "axes": structure.swinging[:2],
            "mappable": is_mapped(self.scenario),
            "mapped": self.section.map,
        }


def is_mapped(scenario: Scenario) -> bool:
    """Whether it is a free double pendulum, which has a flip map."""
    system = scenario.system
    free = not (scenario.loops.rivals or system.signals or system.equations.constraints or system.structure.driven)
    jumps = any(each.rigid or (each.reset and not each.late) for each in system.equations.triggers)
    return free and len(system.structure.swinging) == 2 and not (jumps or system.structure.spatial)


def _for_page(scenario: Scenario) -> Scenario:
    """With each controller showing its terms, and with one that follows the pointer."""
    sections = scenario.document.controller or ()
    changes: dict[str, object] = {f"{each.name}.terms": True for each in sections if hasattr(each, "terms")}
    changes |= _user(scenario)
    return scenario.changed(changes) if changes else scenario


def _user(scenario: Scenario) -> dict[str, object]:
    """That needs one input to set, which has a limit."""
    loops = scenario.loops
    if not loops.rivals or USER in loops.rivals:
        return {}
    loop = loops.closed(loops.rivals[0])
    driven = controlled_inputs(loop)
    limits = {**loops.plant.structure.limits, **loop.structure.command_limits}
    if len(driven) != 1 or driven[0] not in limits:
        return {}
    limit = loop.params[given] if isinstance(given := limits[driven[0]], str) else given
    # A torque that is positive turns the top of a pole to the left.
    way = -1 if loop.units.get(driven[0]) == "N*m" else 1
    steering = scenario.document.study and scenario.document.study.steering
    update = (steering and resolve_name(steering)(loop)) or f"{way * limit!r} * target"
    return {f"controller.{USER}": {"kind": "custom", "drives": driven, "update": update, "delay": 0.0}}
