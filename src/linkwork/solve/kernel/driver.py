"""The one stepping loop, for every method and width. A single run is the ensemble of one."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from linkwork.model.system import MEMBER, Equations
from linkwork.native.builder import Builder, Module
from linkwork.native.jit import Kernel
from linkwork.native.storage import Buffer, Slot, copy
from linkwork.native.values import Value, is_finite, select
from linkwork.solve.kernel.control import Adaptive, Fixed
from linkwork.solve.kernel.explicit import Explicit
from linkwork.solve.kernel.lanes import CLOSED, RUNNING, VACANT, Lanes
from linkwork.solve.kernel.recording import Grid, Journal, write_row
from linkwork.solve.outcome import Outcome
from linkwork.solve.tableaux import TABLEAUX

# The rows of the buffer "report", each with an entry for every member.
REPORT = ("t_end", "outcome", "accepted", "rejected")
# A row of the journal "incidents" is (member, kind, t, step, state...). This kind is a step that looked unstable.
STRAIN = -1
# An adaptive run that is held back for fewer steps than this has lost nothing worth a warning.
_STRAINS_TO_NOTICE = 64


@dataclass(frozen=True)
class Variant:
    """What is decided when compiling. Everything else is a number that is passed in."""

    method: str
    adaptive: bool
    width: int
    samples: bool = False
    steps: bool = False


class Driver:
    """Lanes take members from a counter that threads share, and each steps its own to the end.

    Buffers: "final" (members, states) holds the starts, and each is replaced by its end. "varied" has a row for
    each member, whose columns go to the places in the lane's values that "places" lists after its own length.
    """

    def __init__(self, equations: Equations, variant: Variant) -> None:
        self.variant = variant
        code = self.code = Builder(Module(variant.width))
        lanes = self.lanes = Lanes(code, equations)
        self.scheme = Explicit(lanes, TABLEAUX[variant.method])
        self._control = (Adaptive if variant.adaptive else Fixed)(self.scheme)
        self._grid = Grid(lanes) if variant.samples else None
        self._incidents = Journal(code, "incidents", 4 + len(lanes.state))
        self._steps = Journal(code, "steps", 1 + len(lanes.state), 2) if variant.steps else None
        self.journals = [journal for journal in (self._incidents, self._steps) if journal]
        self._strains, self._strains_to_note = Slot(code), Slot(code)
        self._write_loop()
        self.kernel = Kernel(code)

    def _write_loop(self) -> None:
        code, phase = self.code, self.lanes.phase
        passes = code.local(self.lanes.setting("passes").lane(0))

        def may_go_on() -> Value:
            going = (passes.value > 0.0) & code.anywhere(phase.value != CLOSED)
            return functools.reduce(Value.__and__, (journal.has_room() for journal in self.journals), going)

        with code.repeat(may_go_on):
            with code.when(phase.value == VACANT, rare=True):
                self._admit()
            with code.when(phase.value == RUNNING):
                self._step()
            with code.when(phase.value > 0.0, rare=True):
                self._retire()
            passes.put(passes.value - 1.0)

    def _admit(self) -> None:
        """Give each vacant lane the next member, or close it if there are none left."""
        code, lanes = self.code, self.lanes
        lanes.member.set(Buffer(code, "taken").take_numbers())
        lanes.phase.set(select(lanes.member.value < lanes.setting("members"), RUNNING, CLOSED))
        with code.when(lanes.phase.value == RUNNING):
            self._load_member()
            for counter in (lanes.accepted, lanes.rejected, self._strains):
                counter.set(0.0)
            self._strains_to_note.set(_STRAINS_TO_NOTICE if self.variant.adaptive else 1.0)
            lanes.clock.set(lanes.setting("start"))
            lanes.prepare()
            lanes.derive(lanes.clock.value, lanes.x, lanes.rate)
            self._control.begin()
            if self._grid:
                self._grid.begin()
            self._record()
            for index in code.loop(lanes.size):
                sound = is_finite(lanes.x[index]) & is_finite(lanes.rate[index])
                lanes.phase.set(select(sound, lanes.phase.value, Outcome.UNDEFINED))

    def _load_member(self) -> None:
        code, lanes = self.code, self.lanes
        member, places = lanes.member.value.to_whole(), Buffer(code, "places")
        for index in code.each(len(lanes.state)):
            lanes.state[index] = Buffer(code, "final")[member * len(lanes.state) + index]
        varied = places[0].to_whole()
        for column in code.loop(varied):
            lanes.values[places[column + 1].to_whole()] = Buffer(code, "varied")[member * varied + column]
        lanes.constants[MEMBER] = lanes.member.value + lanes.setting("first_member")

    def _step(self) -> None:
        code, lanes = self.code, self.lanes
        arrival = self._control.propose(lanes.setting("end"))
        h = arrival - lanes.clock.value
        self.scheme.attempt(h, arrival)
        accepted = self._control.judge(h)
        self._note_strain(h, accepted)
        lanes.rejected.add((~accepted).to_real())
        with code.when(accepted):
            self._advance(h, arrival)
        spent = lanes.accepted.value + lanes.rejected.value >= lanes.setting("max_steps")
        lanes.phase.set(select(spent & (lanes.phase.value == RUNNING), Outcome.STEP_LIMIT, lanes.phase.value))

    def _advance(self, h: Value, arrival: Value) -> None:
        code, lanes = self.code, self.lanes
        if self._grid:
            with code.when(self._grid.due_before(arrival)):
                self._grid.save_inside(self.scheme.interpolate(h), h, arrival)
        copy(code, self.scheme.x_new, lanes.x)
        copy(code, self.scheme.rate_new, lanes.rate)
        lanes.clock.set(arrival)
        lanes.accepted.add(1.0)
        self._control.arrive()
        self._record()
        lanes.phase.set(select(arrival >= lanes.setting("end"), Outcome.REACHED_END, lanes.phase.value))

    def _record(self) -> None:
        lanes = self.lanes
        if self._grid:
            self._grid.save_here()
        if self._steps:
            self._steps.append([lanes.signed(lanes.clock.value)], lanes.state)

    def _note_strain(self, h: Value, accepted: Value) -> None:
        """Journal the steps that look unstable, ever more sparsely, so that a member leaves only a few rows."""
        code, lanes, adaptive = self.code, self.lanes, self.variant.adaptive
        strained = self.scheme.strained(h, adaptive=adaptive)
        if strained is None:
            return
        with code.when(strained & accepted if adaptive else strained, rare=True):
            self._strains.add(1.0)
            with code.when(self._strains.value >= self._strains_to_note.value):
                self._strains_to_note.set(self._strains.value * 2.0)
                self._incidents.append([lanes.member.value, STRAIN, lanes.signed(lanes.clock.value), h], lanes.state)

    def _retire(self) -> None:
        lanes = self.lanes
        member, members = lanes.member.value, lanes.setting("members")
        write_row(Buffer(self.code, "final"), member.to_whole() * len(lanes.state), lanes.state)
        report = (lanes.signed(lanes.clock.value), lanes.phase.value, lanes.accepted.value, lanes.rejected.value)
        for row, value in enumerate(report):
            Buffer(self.code, "report")[member + members * row] = value
        lanes.phase.set(VACANT)


@functools.lru_cache(maxsize=64)
def driver_for(equations: Equations, variant: Variant) -> Driver:
    return Driver(equations, variant)
