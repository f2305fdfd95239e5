"""A scenario that runs while it is dragged, pushed and changed."""

import collections
from typing import Any

import numpy as np

from linkwork.analysis.trust import trust
from linkwork.arrays import Floats
from linkwork.draw.scene.space.viewpoint import viewpoint_of
from linkwork.errors import InputError, require_known, unknown, unwarned, warn
from linkwork.lab import dragging, flips, linkages, orders
from linkwork.lab.exhibit import APART, FORESEEN, STEER, USER, Exhibit
from linkwork.lab.runner import Runner
from linkwork.lab.session import Session, listed
from linkwork.model.scene import is_spatial
from linkwork.scenario.loading import Scenario
from linkwork.scenario.schema.document import of_controller
from linkwork.solve.api import simulate
from linkwork.solve.assembly.poses import Poses
from linkwork.solve.assembly.starts import Start, shared_values, starts_of
from linkwork.solve.kernel.projection import START_STRAIN
from linkwork.solve.outcome import Outcome

# The numbers of the past that are kept, and the most steps of a run whose trust horizon is found.
_MOST_KEPT, _MOST_JUDGED = 2_000_000, 200_000
_JAMMED = "It has jammed: the links can go no further without coming apart. Change a size, and reset it."


class Live(Session):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__()
        exhibit = self._exhibit = Exhibit(scenario)
        self.period, self._plant = exhibit.period * exhibit.rows_in_tick, exhibit.plant
        self.speed = exhibit.speed
        self._changes, self._draw = dict[str, float](), 0
        self._close_loop(scenario.loops.chosen)
        self._restart(None)
        for name in exhibit.chosen_sliders or ():
            if name not in self.system.positions and not of_controller(scenario.document, name):
                warn(f"publish.sliders: {unknown('parameter', name, self.system.positions)}")

    def _close_loop(self, controller: str) -> None:
        self._loop = self._exhibit.loop(controller)
        self.system, self.names = self._loop.system, self._loop.names
        self.phase = self._exhibit.phase_of(self.system)
        self._rows = collections.deque[Floats](maxlen=_MOST_KEPT // len(self.names))

    def _begin(self, x: Floats, t: float, *, moved: bool = False) -> None:
        """The controllers start afresh."""
        apart = linkages.freedom(self._pose(x, t)) if self.system.equations.constraints else np.eye(1, len(x))[0]
        starts = x + np.outer(APART * np.arange(self._loop.twins if apart.any() else 1), apart)
        self._runner, self._origin = Runner(self._exhibit, self._loop, starts, t, self._options()), (x, t)
        self._runner.checked = moved or bool(self._changes)
        if not self._rows:
            self._rows.append(self._runner.rows[0])

    def _pose(self, x: Floats, t: float) -> Poses:
        states, values = np.atleast_2d(x), shared_values(self.system, self._own_changes())
        return Poses(self.system, t, states, np.tile(values, (len(states), 1)))

    def _own_changes(self) -> dict[str, float]:
        """Without those to the controllers that are not in the loop now."""
        system = self.system
        seeds = {name: system.params[name] + self._draw for name in system.structure.seeds if self._draw}
        return {name: value for name, value in self._changes.items() if name in system.positions} | seeds

    def _options(self) -> dict[str, Any]:
        params = self._own_changes()
        inputs = {name: params.pop(name) for name in self.system.inputs if name in params}
        return self._exhibit.solver | {"params": params, "inputs": inputs}

    def _start(self, x0: Start = None, t: float | None = None) -> Floats:
        return starts_of(self.system, "x0", x0, self._own_changes(), self._exhibit.t0 if t is None else t)

    def _restart(self, x0: Start, t: float | None = None) -> None:
        start = self._start(x0, t)
        self._rows.clear()
        self._begin(start, self._exhibit.t0 if t is None else t, moved=x0 is not None)

    def description(self) -> dict[str, object]:
        own, changes = self._loop.description, self._own_changes()
        sliders = [each | {"value": changes.get(each["name"], each["own"])} for each in own["sliders"]]
        return own | {"sliders": sliders, "draw": self._draw, "trusted": not self._exhibit.scenario.loops.rivals}

    def answer(self, order: orders.Order) -> dict[str, object] | bytes:
        if isinstance(order, orders.Strip):
            return flips.strip(self.system, (options := self._options())["params"], options["inputs"], order)
        return self._trust() if order.do == "trust" else super().answer(order)

    def _obey(self, order: orders.Order) -> dict[str, object]:
        moved = list[Floats]()
        if isinstance(order, orders.Advance):
            moved = self._advance(order)
        else:
            self._act(order)
        runner, now = self._runner, self._runner.rows
        ended = runner.ending and f"The run has ended ({runner.outcome}). Reset it to go on."
        return {
            "fresh": order.do not in ("advance", "set", "push"),
            "rows": listed(moved or now[:1]),
            "twins": listed(now[1:]),
            "ended": _JAMMED if runner.outcome == Outcome.JAMMED else ended,
            "ending": runner.ending,
            "step": runner.shortened_step,
            **({"description": self.description()} if order.do in ("switch", "defaults", "draw") else {}),
            **({"foreseen": self._foreseen()} if order.do in ("switch", "defaults", "draw", "reset") else {}),
        }

    def _act(self, order: orders.Order) -> None:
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
            case orders.Draw():
                self._draw = order.number
                self._restart(None)
            case orders.Plain(do="defaults"):
                self._changes, self._draw = {}, 0
                self._close_loop(self._exhibit.scenario.loops.chosen)
                self._restart(None)
            case orders.Plain():
                self._restart(None)
            case _:
                raise InputError(f'this view is live, and cannot "{order.do}".')

    def _advance(self, order: orders.Advance) -> list[Floats]:
        steered = {name: order.steer for name in [STEER] if name in self.system.inputs}
        rows = list[Floats]()
        while len(rows) < order.ticks * self._exhibit.rows_in_tick and not self._runner.ending:
            self._runner.step(steered)
            rows.append(self._runner.rows[0])
        self._rows.extend(rows)
        return rows

    def _drag(self, order: orders.Drag) -> None:
        viewpoint = viewpoint_of(order.azimuth, order.elevation)
        aim = dragging.aim_of(self._exhibit.handles, order.handle, (order.x, order.y), viewpoint)
        if self._runner.broken:
            self._restart(None)
        if dragging.is_unconstrained(self._plant):
            self._restart(dragging.dragged(self._plant, self._runner.stepper, aim))
        else:
            self._restart(*linkages.dragged(self._pose(*self._runner.now), aim, self._exhibit.t0))

    def _change(self, name: str, value: float) -> None:
        sliders = {each["name"]: each for each in self._loop.description["sliders"]}
        require_known("parameter", [name], sliders)
        if self.system.checked(name, value) < sliders[name]["least"]:
            raise InputError.of(name, f"must be above zero, but is {value:g}.")
        if self._runner.broken:
            self._restart(None)
        changes, runner, before = self._changes, self._runner, self._runner.stepper.snapshot()
        self._changes = changes | {name: value}
        try:
            if name in self.system.structure.timings:
                self._begin(*runner.now)
            else:
                runner.stepper.set({name: value})
            self._runner.checked = True
            self._runner.require_sound()
        except InputError as error:
            self._changes, self._runner = changes, runner
            runner.stepper.restore(before)
            raise InputError(f"{name} stays at {runner.stepper[name][0]:.6g}. With {value:.6g}, {error}") from None
        self._origin = self._runner.now

    def _push(self, order: orders.Push) -> None:
        """Turn each link so that its tip goes that way in the picture."""
        now, structure, plant, handles = self._runner.stepper, self.system.structure, self._plant, self._exhibit.handles
        if is_spatial(plant.scene) and handles:
            shares = dragging.leverage(plant, now, handles, viewpoint_of(order.azimuth, order.elevation))
        else:
            shares = {angle: np.cos(now[angle]) for angle in structure.swinging}
        turns = {angle: order.way * self._exhibit.push * share for angle, share in shares.items()}
        if structure.momentum_of:
            turns = dragging.impulses(plant, now, turns)
        pushed = {structure.motion_of[angle]: now[structure.motion_of[angle]] + turn for angle, turn in turns.items()}
        if self.system.equations.constraints:
            pushed = linkages.allowed(self._pose(now.x, float(now.t[0])), pushed)
        now.set(pushed)

    def _switch(self, controller: str) -> None:
        """It goes on from where it is, but a person gets a fresh start."""
        require_known("controller", [controller], self._exhibit.controllers)
        (x, t), fresh = self._runner.now, bool(self._runner.ending) or controller == USER
        self._close_loop(controller)
        start, size = self._start(), len(self._plant.states)
        x = np.append(x[:size], start[size:])
        if self.system.equations.constraints:  # What has been released cannot go on from where it is.
            fresh |= self._pose(x, t).strained(limit=START_STRAIN)[0]
        self._begin(*((start, self._exhibit.t0) if fresh else (x, t)))

    def _solver(self) -> dict[str, Any]:
        return {"dt": step} if (step := self._runner.shortened_step) else {}

    def _trust(self) -> dict[str, object]:
        """Of a run from the last release or change."""
        with self._lock:
            (x, t), system, options = self._origin, self.system, self._options() | self._solver()
        until = t + 3 * self._exhibit.span
        if dt := options.get("dt"):
            until = min(until, t + dt * _MOST_JUDGED / 2)
        with unwarned():
            run = simulate(system, x, t0=t, until=until, max_steps=_MOST_JUDGED, progress=False, **options)
        if run.outcome.failed:
            return {"horizon": t, "message": f"How far this run can be trusted is not known: {run.message}"}
        verdict = trust(run, self._exhibit.scenario.document.trust.accuracy, progress=False)
        reach = f" (Checked up to t = {verdict.horizon:.4g}.)" * verdict.whole
        found = {"horizon": verdict.horizon, "whole": verdict.whole, "accuracy": verdict.accuracy.max()}
        return found | {"message": f"This run is {verdict.message}{reach}", "doubt": verdict.doubt}

    def _past(self) -> Floats:
        return np.array(self._rows)

    def _foreseen(self) -> object:
        """Rows that show where the scene is likely to go. An optimiser would take too long over them."""
        runner, rows = self._runner, [self._runner.rows[0]]
        ticks = 0 if self.system.equations.calls_python or runner.checked or STEER in self.system.inputs else FORESEEN
        with runner.undone():
            for number in range(ticks * self._exhibit.rows_in_tick):
                runner.step()
                if runner.ending:
                    break
                rows += [] if number % 5 else [runner.rows[0]]
        return listed(rows)

    def _present(self) -> Scenario:
        (x, t), scenario, structure = self._runner.now, self._exhibit.scenario, self.system.structure
        if self.system.equations.constraints and self._pose(x, t).strained(limit=START_STRAIN)[0]:
            raise InputError("a scenario cannot start after a constraint has let go. Reset, and save before that.")
        follow = set(structure.seeds) - set(structure.signal_settings)  # These take the scenario's own seed.
        changes: dict[str, object] = {name: x for name, x in self._own_changes().items() if name not in follow}
        changes |= {"seed": scenario.document.seed + self._draw} if self._draw else {}
        changes |= {f"run.{key}": x for key, x in self._solver().items()}
        changes |= {"run.t0": t, "run.until": t + self._exhibit.span}
        changes |= {"run.every": self.period} if scenario.document.run.times else {}
        changes |= {"loop.controller": self._loop.controller} if scenario.loops.rivals else {}
        return scenario.restarted(dict(zip(self._plant.states, x.tolist(), strict=False)), changes)
