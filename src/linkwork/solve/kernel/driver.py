"""The one stepping loop, for every method and width. A single run is the ensemble of one."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from linkwork.model.draft import ROUNDING
from linkwork.model.system import MEMBER, Equations
from linkwork.native.ir.builder import Builder, Local, Module
from linkwork.native.ir.layout import Listing
from linkwork.native.ir.storage import Buffer, Slot, scratch
from linkwork.native.ir.values import Value, fma, is_finite, minimum, select
from linkwork.native.targets.target import Target
from linkwork.solve.kernel.events import MOST_EVENTS, EventLocator
from linkwork.solve.kernel.explicit import Carrying, Explicit
from linkwork.solve.kernel.lanes import CLOSED, RUNNING, VACANT, Evaluator, Lanes, split
from linkwork.solve.kernel.locks import Locks
from linkwork.solve.kernel.projection import Projector
from linkwork.solve.kernel.recording import Grid, Journal, write_row
from linkwork.solve.kernel.samplers import Samplers
from linkwork.solve.kernel.scheme import Interpolant, Scheme
from linkwork.solve.kernel.step_size import Adaptive, Control, Fixed, Planned
from linkwork.solve.methods.gauss import STAGES
from linkwork.solve.methods.tableaux import TABLEAUX
from linkwork.solve.outcome import Outcome

# The rows of the buffer "report", each with an entry for every member. The cause is an event's number, or -1.
REPORT = ("t_end", "outcome", "accepted", "rejected", "cause")
# An incident's kind is an event's number, or this for a step that the stiffness test flagged.
UNSTABLE_STEP = -1
# An adaptive run is not called stiff until this many of its steps, and a quarter of all, were held back.
_STEPS_TO_BE_STIFF = 100
_LONGEST_WAIT = 4.0
# Why a lane has to restart before its next step.
UNBROKEN, _AT_BREAKPOINT, _AT_EVENT, AT_START, AT_COMMAND, _AT_SWITCH = range(6)


class Variant(NamedTuple):
    """What is decided when compiling. Everything else is a number that is passed in."""

    method: str
    adaptive: bool
    width: int
    samples: bool = False
    steps: bool = False  # Have the journal "steps".
    pieces: bool = False  # Keep the journal "pieces", of each step's interpolant.
    order: int = 0  # Of the Taylor method.
    own_times: bool = False  # "clocks" has a row for each member, from whose first reading to whose last it runs.
    watched: tuple[int, ...] | None = None  # For members that stay in their lanes: the outputs to work out.


def _control(lanes: Lanes, variant: Variant) -> Control:
    if variant.method == "taylor":
        from linkwork.solve.kernel.taylor import Taylor

        return (Planned if variant.adaptive else Fixed)(Taylor(lanes, variant.order))
    if variant.method in STAGES:
        from linkwork.solve.kernel.gauss import Gauss

        return Fixed(Gauss(lanes, STAGES[variant.method]))
    if variant.method == "stiff":
        from linkwork.solve.kernel.rosenbrock import Rosenbrock

        scheme: Scheme = Rosenbrock(lanes)
    else:
        tableau = TABLEAUX[variant.method]
        scheme = (Carrying if not variant.adaptive and Carrying.suits(lanes, tableau) else Explicit)(lanes, tableau)
    return (Adaptive if variant.adaptive else Fixed)(scheme)


class Driver:
    """Lanes take members from a counter that threads share, and each steps its own to the end.

    Buffers: "final" (members, states) holds the starts, and each is replaced by its end. "varied" has a row for
    each member, whose columns go to the places in the lane's values that "places" lists after its own length.
    """

    def __init__(self, equations: Equations, variant: Variant, target: Target) -> None:
        self.variant = variant
        code = self.code = Builder(Module(variant.width, target.lanes))
        lanes = self.lanes = Lanes(code, equations)
        self._control = _control(lanes, variant)
        self._scheme = self._control.scheme
        self._projector = Projector(lanes, equations.constraints) if equations.constraints else None
        self._grid = Grid(lanes, variant.own_times, self._projector) if variant.samples else None
        events, state = len(equations.triggers), [len(lanes.state)]
        most = 1 + events + MOST_EVENTS * bool(events)
        self._incidents = Journal(code, "incidents", most, member=[], kind=[], t=[], step=[], state=state)
        self._steps = Journal(code, "steps", 2, t=[], state=state) if variant.steps else None
        terms = [1 + self._scheme.degree, lanes.size]
        self._pieces = Journal(code, "pieces", 1, t=[], step=[], terms=terms) if variant.pieces else None
        self._journals = [journal for journal in (self._incidents, self._steps, self._pieces) if journal]
        self._events = EventLocator(lanes, self._incidents) if lanes.equations.triggers else None
        self._locks = None
        if self._events and len(lanes.locks):
            self._locks = Locks(lanes, self._events.conditions, adaptive=variant.adaptive)
        self._settle = lanes.equations.settle and Evaluator(lanes, split(lanes.equations.settle))
        self._samplers = Samplers(lanes) if equations.samplers else None
        self._pauses = bool(self._settle or self._samplers)
        # The clock's reading at the next breakpoint; and at the next breakpoint, sample or end.
        self._breakpoint, self._stop = Slot(code), Slot(code)
        self._pause, self._unstable_steps, self._next_to_note = (Slot(code) for _ in range(3))
        parts = self._scheme, self._events, self._samplers, self._projector
        code.module.layout.work = sum(part.work for part in parts if part)

    def write(self) -> Listing:
        self._write_loop()
        return self.code.module.listing(self.code)

    @property
    def _pauses_often(self) -> bool:
        return bool(self._samplers)

    def _write_loop(self) -> None:
        code, phase = self.code, self.lanes.phase
        passes, waited = code.local(self.lanes.setting("passes").lane(0)), code.local(code.constant(0.0, width=1))

        def may_go_on() -> Value:
            going = (passes.value > 0.0) & code.anywhere(phase.value != CLOSED)
            return functools.reduce(Value.__and__, (journal.has_room() for journal in self._journals), going)

        with code.repeat(may_go_on):
            with code.when(self._is_admitted(waited), rare=True):
                self._admit()
            with code.when(self._pause.value != UNBROKEN, rare=not self._samplers):
                self._restart()
            with code.when(phase.value == RUNNING):
                self._step()
            with code.when(phase.value > 0.0, rare=True):
                self._retire()
            passes.put(passes.value - 1.0)

    def _is_admitted(self, waited: Local) -> Value:
        """The search for events is at its longest on a first step, and holds up the whole vector.

        So a vacant lane waits a few passes for others to start with it.
        """
        code, phase = self.code, self.lanes.phase.value
        if not self._events or code.width == 1:
            return phase == VACANT
        due = (waited.value >= _LONGEST_WAIT) | ~code.anywhere(phase == RUNNING)
        waited.put(select(due, 0.0, waited.value + code.anywhere(phase == VACANT).to_real()))
        return (phase == VACANT) & due

    def _admit(self) -> None:
        """Give each vacant lane the next member, or close it if there are none left."""
        code, lanes = self.code, self.lanes
        lanes.member.set(Buffer(code, "taken").take_numbers())
        lanes.phase.set(select(lanes.member.value < lanes.setting("members"), RUNNING, CLOSED))
        with code.when(lanes.phase.value == RUNNING):
            self._load_member()
            for counter in (lanes.accepted, lanes.rejected, self._unstable_steps):
                counter.set(0.0)
            self._next_to_note.set(_STEPS_TO_BE_STIFF if self.variant.adaptive else 1.0)
            for evaluator in lanes.evaluators:
                evaluator.prepare()
            self._begin()

    def _begin(self) -> None:
        for part in (self._grid, self._events, self._samplers, self._locks):
            if part:
                part.begin()
        self.lanes.clock.set(self.lanes.setting("start"))
        self._pause.set(AT_START)

    def _load_member(self) -> None:
        code, lanes = self.code, self.lanes
        member, places = lanes.member.value.to_whole(), Buffer(code, "places")
        for index in code.each(len(lanes.state)):
            lanes.state[index] = Buffer(code, "final")[member * len(lanes.state) + index]
        lanes.constants[MEMBER] = lanes.member.value * lanes.setting("member_stride") + lanes.setting("first_member")
        varied = places[0].to_whole()
        for column in code.loop(varied):
            lanes.values[places[column + 1].to_whole()] = Buffer(code, "varied")[member * varied + column]

    def _restart(self) -> None:
        """At the start and after a discontinuity: update the modes, and drop what was carried over."""
        code, lanes, pause = self.code, self.lanes, self._pause.value
        if self._events:
            self._events.reset()
        self._update_locks()
        if self._pauses:
            self._update_modes(pause)
        if self._projector:
            self._projector.restart(pause == AT_START)
        self._scheme.restart(inline=self._pauses_often and lanes.derive.size < 250)
        with code.when(pause == AT_START, rare=True):
            self._control.begin()
        if self._locks:
            with code.when(pause == _AT_SWITCH):
                self._locks.note_flip()
        if self._events:
            self._events.arm(pause == AT_START, pause == _AT_EVENT)
        self._pause.set(UNBROKEN)
        for index in code.each(lanes.size):
            sound = is_finite(lanes.x[index]) & is_finite(lanes.rate[index])
            lanes.phase.set(select(sound, lanes.phase.value, Outcome.UNDEFINED))
        self._arrive()

    def _update_locks(self) -> None:
        if self._locks:
            self._locks.update()

    def _update_modes(self, pause: Value) -> None:
        """Apply what is due, and find where the lane has to pause next."""
        code, lanes, sticks = self.code, self.lanes, self.lanes.equations.sticks
        stop = code.constant(math.inf)
        if self._settle:
            reached = fma(abs(lanes.clock.value), ROUNDING, lanes.clock.value) >= self._breakpoint.value
            with code.when(reached | (pause != _AT_BREAKPOINT), rare=bool(self._samplers)):
                self._settle_modes(self._settle)
        if self._samplers:
            self._samplers.take_turns()
            self._update_locks()
            stop = self._samplers.due
            if self._settle and sticks:  # A new command may break a joint loose.
                self._settle_modes(self._settle)
        if self._settle:
            stop = minimum(stop, self._breakpoint.value)
        end = lanes.setting("end")
        self._stop.set(select(abs(stop - end) <= abs(end) * ROUNDING, end, stop))

    def _settle_modes(self, settle: Evaluator) -> None:
        code, lanes = self.code, self.lanes
        state, due = scratch(code, len(lanes.state)), scratch(code, 1)
        rounds = code.local(20.0 + 20 * len(lanes.modes) if lanes.equations.sticks else 1.0)
        with code.repeat(lambda: rounds.value > 0.0):
            settle(lanes.clock.value, lanes.x, state, due)
            changed = code.local(0.0)
            for index in code.each(len(state)):
                changed.put(select(abs(state[index] - lanes.state[index]) > 0.0, 1.0, changed.value))
                lanes.state[index] = state[index]
            self._update_locks()
            rounds.set((rounds.value - 1.0) * changed.value)
            self._breakpoint.set(due[0])

    def _step(self) -> None:
        code, lanes, end = self.code, self.lanes, self.lanes.setting("end")
        arrival = self._control.propose(minimum(end, self._stop.value) if self._pauses else end, self._scheme.plan())
        h = arrival - lanes.clock.value
        self._scheme.attempt(h, arrival)
        accepted = self._control.judge(h)
        unstable = self._scheme.stiffness_test(h, adaptive=self.variant.adaptive)
        interpolant = None
        if self._locks:
            interpolant = self._scheme.interpolate(h)
            accepted, unstable = self._release_if_failed(self._locks, h, accepted, unstable, interpolant)
        if unstable is not None:
            self._note_unstable(h, unstable & accepted if self.variant.adaptive else unstable)
        lanes.rejected.add((~accepted).to_real())
        with code.when(accepted):
            self._advance(h, arrival, interpolant)
        spent = lanes.accepted.value + lanes.rejected.value >= lanes.setting("max_steps")
        going = (lanes.phase.value == RUNNING) & (lanes.clock.value < end)
        lanes.phase.set(select(spent & going, Outcome.STEP_LIMIT, lanes.phase.value))

    def _release_if_failed(
        self, locks: Locks, h: Value, accepted: Value, unstable: Value | None, interpolant: Interpolant
    ) -> tuple[Value, Value | None]:
        """A locked branch may be undefined past its edge, or too stiff there for a fixed step. Then try without."""
        code, lanes, released = self.code, self.lanes, locks.released
        probe = code.local(0.0)
        for index in code.each(lanes.size):
            probe.put(probe.value + interpolant.terms[-1][index] * 0.0 + self._scheme.rate_new[index] * 0.0)
        undefined = (probe.value != 0.0) | self._control.undefined
        failed = undefined | (lanes.phase.value != RUNNING)
        if self.variant.adaptive:  # The search needs all of the interpolant, which the error estimate may not use.
            lanes.step.set(select(accepted & undefined, h * 0.5, lanes.step.value))
            accepted = accepted & ~undefined
        elif unstable is not None:
            failed = failed | unstable
            # The usual test sees only the end of a step, by which a stiff branch may have thrown the state out.
            unstable = released & (unstable | self._scheme.erratic(h))
        with code.when(failed & ~released, rare=True):
            locks.release()
            lanes.phase.set(RUNNING)
            self._control.repeat(h)
        return accepted & (released | ~failed), unstable

    def _advance(self, h: Value, arrival: Value, interpolant: Interpolant | None) -> None:
        code, lanes, scheme = self.code, self.lanes, self._scheme
        interpolant = interpolant or (scheme.interpolate(h) if self._events or self._pieces else None)
        if self._pieces and interpolant:
            self._pieces.append(t=lanes.time, step=lanes.signed(h), terms=[lanes.x, *interpolant.terms])
        if self._events and interpolant:
            arrival = self._cut_at_event(self._events, interpolant, h, arrival)
        if self._grid:
            with code.when(self._grid.due_before(arrival)):
                self._grid.save_inside(interpolant or scheme.interpolate(h), h, arrival)
        scheme.commit()
        lanes.clock.set(arrival)
        lanes.accepted.add(1.0)
        self._control.arrive()
        if self._projector:
            with code.when(self._pause.value == UNBROKEN):
                self._projector.after_step()
        if self._pauses:
            self._pause_where(arrival >= self._stop.value)
        if self._locks:
            self._pause_where(self._locks.count_step())
        with code.when(self._pause.value == UNBROKEN) if self._pauses or self._events else code.masked(code.mask):
            self._arrive()

    def _pause_where(self, due: Value) -> None:
        self._pause.set(select((self._pause.value == UNBROKEN) & due, _AT_BREAKPOINT, self._pause.value))

    def _cut_at_event(self, locator: EventLocator, interpolant: Interpolant, h: Value, arrival: Value) -> Value:
        """Return where the step really ends, and make that its new state."""
        code, x_new = self.code, self._scheme.x_new
        share, cut = locator.search(interpolant, h, arrival)
        with code.when(cut, rare=True):
            for index in code.each(self.lanes.size):
                x_new[index] = select(code.active(), interpolant.value(index, share), x_new[index])
            self._pause.set(select(locator.switched, _AT_SWITCH, _AT_EVENT) if self._locks else _AT_EVENT)
        return locator.clock_at(share)

    def _arrive(self) -> None:
        """Record the lane's state, and see whether its member has ended."""
        lanes = self.lanes
        if self._grid:
            self._grid.save_here()
        if self._steps:
            with self.code.when(lanes.setting("keeps_steps") != 0.0):
                self._steps.append(t=lanes.time, state=[lanes.state])
        at_end = (lanes.phase.value == RUNNING) & (lanes.clock.value >= lanes.setting("end"))
        lanes.phase.set(select(at_end, Outcome.REACHED_END, lanes.phase.value))
        if self._events:
            verdict = self._events.verdict.value
            lanes.phase.set(select(verdict != 0.0, verdict, lanes.phase.value))

    def _note_unstable(self, h: Value, unstable: Value) -> None:
        """Journal the steps that look unstable, ever more sparsely, so that a member leaves only a few rows."""
        code, lanes, adaptive = self.code, self.lanes, self.variant.adaptive
        with code.when(unstable, rare=True):
            self._unstable_steps.add(1.0)
            often = self._unstable_steps.value * 4.0 > (lanes.accepted.value if adaptive else 0.0)
            with code.when(often & (self._unstable_steps.value >= self._next_to_note.value)):
                self._next_to_note.set(self._unstable_steps.value * 2.0)
                self._incidents.append(
                    member=lanes.member.value, kind=UNSTABLE_STEP, t=lanes.time, step=h, state=[lanes.state]
                )
                lanes.phase.set(select(lanes.setting("stops_if_stiff") != 0.0, Outcome.STEP_LIMIT, lanes.phase.value))

    def _retire(self) -> None:
        lanes = self.lanes
        member, members = lanes.member.value, lanes.setting("members")
        write_row(Buffer(self.code, "final"), member.to_whole() * len(lanes.state), lanes.state)
        report = [lanes.time, lanes.phase.value, lanes.accepted.value, lanes.rejected.value]
        for row, value in enumerate(report + ([self._events.cause.value] if self._events else [])):
            Buffer(self.code, "report")[member + members * row] = value
        lanes.phase.set(VACANT)
        self._pause.set(UNBROKEN)
