"""A scenario that runs while it is dragged, pushed and changed."""

import collections
import contextlib
from typing import Any

import numpy as np

from linkwork.analysis.trust import trust
from linkwork.arrays import Floats
from linkwork.draw.playback import natural_speed
from linkwork.draw.scene.choice import scene_of
from linkwork.draw.scene.space.viewpoint import viewpoint_of
from linkwork.errors import InputError, require_known, unwarned
from linkwork.lab import dragging, flips, linkages, orders, panels
from linkwork.lab.session import TICK, Session, listed
from linkwork.model.scene import is_spatial, names_in
from linkwork.scenario.build.loops import NO_CONTROLLER
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import within
from linkwork.solve.api import simulate
from linkwork.solve.assembly.poses import Poses
from linkwork.solve.assembly.starts import Start, shared_values, starts_of
from linkwork.solve.kernel.projection import START_STRAIN
from linkwork.solve.outcome import Outcome
from linkwork.solve.requests import with_signals
from linkwork.solve.settings import STEPPING
from linkwork.solve.stepper import Stepper

# How many members there are and how far apart they start; the speed of a push in rad/s; the numbers of the past kept.
_TWINS, _APART, _PUSH, _MOST_KEPT = 16, 1e-5, 0.02, 2_000_000
_FORESEEN = 400  # Ticks that are run beforehand, to frame a scene in space.
_JAMMED = "It has jammed: the links can go no further without coming apart. Change a size, and reset it."


class Live(Session):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__()
        run = scenario.document.run
        self._scenario = panels.with_user(scenario)
        self._changes = dict[str, float]()
        self._t0 = run.t0 or 0.0
        self._span = run.span or 10.0
        self._solver = run.only(*STEPPING)
        self.period = TICK * natural_speed(self._span)
        if run.dt:  # A whole number of the scenario's own steps, so that it gives what `linkwork run` does.
            self.period = run.dt * max(1, round(self.period / run.dt))
        with within("animation", keyed=True):
            self.viewpoint = viewpoint_of(scenario.document.animation.azimuth, scenario.document.animation.elevation)
        self._close_loop(scenario.loops.chosen)
        self._restart(None)

    def _close_loop(self, controller: str) -> None:
        # A person goes by the picture, so it is no mistake that the scenario's sensors are not read.
        with unwarned() if controller == panels.USER else contextlib.nullcontext():
            system = self.system = with_signals(self._scenario.loops.closed(controller))
        self._controller = controller
        self._stages = panels.stages(self._scenario, controller)
        self._charts = panels.charts(self._scenario, system, controller)
        charted = [name for chart in self._charts for name in (chart["across"], *chart["up"])]
        staged = [name for names in self._stages.values() for name in names]
        self.names = list(dict.fromkeys(["t", *system.states, *charted, *staged, *names_in(scene_of(system, None))]))
        self._rows = collections.deque[Floats](maxlen=_MOST_KEPT // len(self.names))
        # Each member would meet its own gusts and noise, and so would be no twin.
        self._twins = 1 if self._scenario.loops.rivals or system.structure.driven else _TWINS

    def _begin(self, x: Floats, t: float) -> None:
        """The controllers start afresh."""
        self._stepper, self._origin = self._stepper_from(x, t), (x, t)

    def _stepper_from(self, x: Floats, t: float) -> Stepper:
        apart = linkages.freedom(self._pose(x, t)) if self.system.equations.constraints else np.eye(1, len(x))[0]
        starts = x + np.outer(_APART * np.arange(self._twins if apart.any() else 1), apart)
        return Stepper(self.system, self.period, starts, t0=t, watch=self.names, **self._options())

    def _pose(self, x: Floats, t: float) -> Poses:
        states, values = np.atleast_2d(x), shared_values(self.system, self._own_changes())
        return Poses(self.system, t, states, np.tile(values, (len(states), 1)))

    def _own_changes(self) -> dict[str, float]:
        """Without those to the controllers that are not in the loop now."""
        return {name: value for name, value in self._changes.items() if name in self.system.positions}

    def _options(self) -> dict[str, Any]:
        params = self._own_changes()
        inputs = {name: params.pop(name) for name in self.system.inputs if name in params}
        return self._solver | {"params": params, "inputs": inputs}

    def _restart(self, x0: Start, t: float | None = None) -> None:
        t = self._t0 if t is None else t
        self._begin(starts_of(self.system, "x0", x0, self._own_changes(), t), t)
        self._rows.clear()
        self._rows.append(self._stepper[self.names][0])

    def _details(self) -> dict[str, object]:
        rivals = self._scenario.loops.rivals
        return {
            "title": self._scenario.title,
            "charts": self._charts,
            "sliders": panels.sliders(self._scenario, self._stepper, self._controller),
            "handles": dragging.handles(self._scenario.loops.plant),
            "controllers": [*rivals, NO_CONTROLLER] if rivals else [],
            "controller": self._controller,
            "steered": panels.STEER in self.system.inputs,
            "stages": self._stages,
            "pushed": bool(rivals and self.system.structure.swinging),
            "swings": self._twins > 1,
            "trusted": not rivals,
            "axes": self.system.structure.swinging[:2],
        }

    def answer(self, order: orders.Order) -> dict[str, object] | bytes:
        if isinstance(order, orders.Strip):
            return flips.strip(self.system, (options := self._options())["params"], options["inputs"], order)
        return self._trust() if order.do == "trust" else super().answer(order)

    def _obey(self, order: orders.Order) -> dict[str, object]:
        frame: dict[str, object] = {"fresh": order.do in ("reset", "drag", "place", "switch")}
        moved = self._advance(order) if isinstance(order, orders.Advance) else []
        match order:
            case orders.Change():
                self._change(order.name, order.value)
            case orders.Drag():
                self._drag(order)
            case orders.Place():
                angles = dict(zip(self.system.structure.swinging, (order.x, order.y), strict=False))
                self._restart(self.system.structure.at_rest | angles)
            case orders.Push():
                self._push(order)
            case orders.Switch():
                self._switch(order.controller)
                frame["description"] = self.description()
            case orders.Plain():
                self._restart(None)
        now = self._stepper[self.names]
        outcome = Outcome(self._stepper.outcome[0])
        self._rows.extend([] if self._rows else now[:1])
        ended = None if outcome == Outcome.REACHED_END else f"The run has ended ({outcome}). Reset it to go on."
        ended = _JAMMED if outcome == Outcome.JAMMED else ended
        return frame | {"rows": listed(moved or now[:1]), "twins": listed(now[1:]), "ended": ended}

    def _drag(self, order: orders.Drag) -> None:
        plant, viewpoint = self._scenario.loops.plant, viewpoint_of(order.azimuth, order.elevation)
        aim = dragging.aim_of(plant, order.handle, (order.x, order.y), viewpoint)
        if dragging.is_unconstrained(plant):
            self._restart(dragging.dragged(plant, self._stepper, aim))
        else:
            self._restart(*linkages.dragged(self._pose(*self._now()), aim, self._t0))

    def _advance(self, order: orders.Advance) -> list[Floats]:
        steered = {name: order.steer for name in [panels.STEER] if name in self.system.inputs}
        rows = list[Floats]()
        while len(rows) < order.ticks and not self._stepper.ended[0]:
            self._stepper.step(steered)
            rows.append(self._stepper[self.names][0])
        self._rows.extend(rows)
        return rows

    def _now(self) -> tuple[Floats, float]:
        return self._stepper.x[0], float(self._stepper.t[0])

    def _change(self, name: str, value: float) -> None:
        require_known("parameter", [name], panels.adjustable(self.system))
        before, self._changes = self._changes, self._changes | {name: value}
        try:
            if name in self.system.structure.timings:
                self._begin(*self._now())
            else:
                self._stepper.set({name: value})
        except InputError as error:
            self._changes = before
            if self.system.equations.constraints:
                raise InputError(f"{name} stays at {self._stepper[name][0]:.6g}. With {value:.6g}, {error}") from None
            raise
        self._origin = self._now()

    def _push(self, order: orders.Push) -> None:
        """Turn each link so that its tip goes that way in the picture."""
        now, structure, plant = self._stepper, self.system.structure, self._scenario.loops.plant
        if is_spatial(plant.scene) and dragging.handles(plant):
            shares = dragging.leverage(plant, now, viewpoint_of(order.azimuth, order.elevation))
        else:
            shares = {angle: np.cos(now[angle]) for angle in structure.swinging}
        turns = {angle: order.way * _PUSH * share for angle, share in shares.items()}
        if structure.momentum_of:
            turns = dragging.impulses(plant, now, turns)
        pushed = {structure.motion_of[angle]: now[structure.motion_of[angle]] + turn for angle, turn in turns.items()}
        if self.system.equations.constraints:
            pushed = linkages.allowed(self._pose(now.x, float(now.t[0])), pushed)
        now.set(pushed)

    def _switch(self, controller: str) -> None:
        require_known("controller", [controller], [*self._scenario.loops.rivals, NO_CONTROLLER])
        (x, t), fallen = self._now(), self._stepper.ended[0]
        size = len(self._scenario.loops.plant.states)
        self._close_loop(controller)
        start = starts_of(self.system, "x0", None, self._own_changes(), self._t0)
        if self.system.equations.constraints:  # What has been released cannot go on from where it is.
            fallen |= self._pose(np.append(x[:size], start[size:]), t).strained(limit=START_STRAIN)[0]
        self._begin(*((start, self._t0) if fallen else (np.append(x[:size], start[size:]), t)))

    def _trust(self) -> dict[str, object]:
        """Of a run from the last release or change."""
        with self._lock:
            (x, t), system, options = self._origin, self.system, self._options()
        with unwarned():
            run = simulate(system, x, t0=t, until=t + 3 * self._span, progress=False, **options)
        if run.outcome.failed:
            return {"horizon": t, "message": run.message}
        verdict = trust(run, self._scenario.document.trust.accuracy, progress=False)
        reach = f" (Checked up to t = {verdict.horizon:.4g}.)" * verdict.whole
        return {"horizon": verdict.horizon, "message": f"This run is {verdict.message}{reach}"}

    def _past(self) -> Floats:
        return np.array(self._rows)

    def _foreseen(self) -> Floats:
        scout = self._stepper_from(*self._origin)
        rows = [scout[self.names][0]]
        for tick in range(_FORESEEN):
            scout.step()
            if scout.ended[0]:
                break
            rows += [] if tick % 5 else [scout[self.names][0]]
        return np.array(rows)

    def _present(self) -> Scenario:
        (x, t), plant = self._now(), self._scenario.loops.plant
        changes = dict[str, object](self._own_changes())
        changes |= {"run.t0": t, "run.until": t + self._span}
        changes |= {"run.every": self.period} if self._scenario.document.run.times else {}
        changes |= {"loop.controller": self._controller} if self._scenario.loops.rivals else {}
        return self._scenario.restarted(dict(zip(plant.states, x.tolist(), strict=False)), changes)
