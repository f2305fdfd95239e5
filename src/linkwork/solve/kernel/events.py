"""Find events inside a step, from the conditions' values along its interpolant.

The step is searched in stretches. Five values of each condition give its Chebyshev series there. If the series is
too flat to reach zero, or too steady to turn, the signs at the ends tell the whole story. If not, the stretch is
halved. So two crossings in one step are found, and so are those of a condition that swings faster than the state.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

from linkwork.model.calculus import along
from linkwork.model.system import TIE
from linkwork.native.ir.builder import UNROLLED, Local
from linkwork.native.ir.storage import Array, Rows, Slot, copy, scratch
from linkwork.native.ir.values import MASK, Value, any_of, fma, maximum, minimum, select, sign
from linkwork.solve.kernel import sawtooth
from linkwork.solve.kernel.lanes import Evaluator, Lanes, split
from linkwork.solve.kernel.recording import Journal
from linkwork.solve.kernel.scheme import Interpolant
from linkwork.solve.kernel.step_size import EPSILON
from linkwork.solve.outcome import Outcome

# Chebyshev points, after the start of a stretch. Being irrational, they do not fall in step with a periodic condition.
_NODES = (0.5 - math.sqrt(0.125), 0.5, 0.5 + math.sqrt(0.125), 1.0)
# A step with more events or stretches than this is cut short there, so that the kernel keeps returning.
MOST_EVENTS, _MOST_STRETCHES = 64, 10_000
# Two occurrences of an event within this many of the clock's last digits are taken to be a pile-up.
_PILE_UP = 256
# Or, for a rigid impact, so many in a row that each follow the last within this share of its longest flight.
_RATTLES, _RATTLE = 100.0, 1e-6
_INLINE_LIMIT = 100


def _doubts(v: list[Value]) -> tuple[Value, Value]:
    """Whether five values at Chebyshev points leave room for a zero, and for a turn. NaN leaves room for neither."""
    outer, inner = (v[0] + v[4]) * 0.125, (v[1] + v[3]) * 0.25
    rise = (v[4] - v[0]) * 0.25
    slant = (v[3] - v[1]) * math.sqrt(0.125)
    middle = v[2] * 0.25
    c0, c1, c2 = abs(outer + inner + middle), abs(rise + slant), abs((outer - middle) * 2.0)
    c3, c4 = abs(rise - slant), abs(outer - inner + middle)
    # The last two terms stand for the unknown rest of the series too, so they count several times over.
    may_vanish = c0 < fma(c3 + c4, 4.0, c1 + c2)
    may_turn = c1 < fma(c4, 48.0, fma(c3, 18.0, c2 * 4.0))
    return may_vanish, may_turn


class EventLocator:
    """For each event a lane remembers the `side` of zero that its condition is on, and whether it has `left` zero.

    At a root the side is where the condition is heading, and it has not left. That keeps the event from happening
    again there. A condition that gets across without ever having left is a bounce too small to see.
    """

    def __init__(self, lanes: Lanes, journal: Journal) -> None:
        self.lanes, self.code, self._journal = lanes, lanes.code, journal
        self._triggers = lanes.equations.triggers
        conditions, guards = lanes.equations.conditions, lanes.equations.guards
        self.conditions = Evaluator(lanes, split(conditions))
        self._guards = guards and Evaluator(lanes, split(guards))
        self._has_resets = any(trigger.reset for trigger in self._triggers)
        # Where it is not zero, the event is to happen at once, and its condition is as good as zero within that.
        self._sawteeth = {
            event: Slot(self.code) for event in sawtooth.candidates(conditions) if not self._triggers[event].late
        }
        self._derivatives = Evaluator(lanes, split(along(conditions))) if self._has_resets or self._sawteeth else None
        self._resets = [trigger.reset and Evaluator(lanes, split(trigger.reset)) for trigger in self._triggers]
        code, self._events = self.code, range(len(self._triggers))
        self._value, self._side, self._left, self._count, self._last = (Rows(code, len(self._events)) for _ in range(5))
        self._rattling = {n: Rows(code, 2) for n, each in enumerate(self._triggers) if each.rigid}
        self._fired, self._slack, self._short, self._beyond = (Rows(code, len(self._events)) for _ in range(4))
        self._width = Slot(code)
        # The outcome that an event has brought about, and the number of that event.
        self.verdict, self.cause = Slot(code), Slot(code, "cause")
        self._x = scratch(code, lanes.size)
        self._needed = [element for argument, element in self.conditions.routine.reads if argument == 1]
        # The conditions' second result, if there are switches, is of no use here.
        self._unused = [scratch(code, len(lanes.locks))] if len(lanes.locks) else []
        self.work = 12 * (self.conditions.size + 10 * len(self._events))

    def begin(self) -> None:
        # A first step can be the whole run, so the stretches start short and have to earn their length.
        self._width.set((self.lanes.setting("end") - self.lanes.setting("start")) * 2.0**-14)
        self.verdict.set(0.0)
        self.cause.set(-1.0)
        for event in self._events:
            self._count[event], self._fired[event], self._last[event] = 0.0, 0.0, -math.inf
            if event in self._rattling:
                self._rattling[event][0] = self._rattling[event][1] = 0.0

    def arm(self, fresh: Value, was_reset: Value) -> None:
        """Take up the conditions at the start or after a jump. A breakpoint leaves the sides, to find jumps across."""
        lanes = self.lanes
        values = scratch(self.code, len(self._events))
        rates = scratch(self.code, len(self._events))
        self.conditions(lanes.clock.value, lanes.x, values, *self._unused)
        if self._derivatives and self._has_resets:
            self._derivatives(lanes.clock.value, lanes.x, rates, more=[[self.code.constant(1.0)], lanes.rate])
        drifts = scratch(self.code, len(self._events))
        if self._derivatives and self._sawteeth:
            self._derivatives(lanes.clock.value, lanes.x, drifts, more=sawtooth.rounding(lanes))
        for event, trigger in enumerate(self._triggers):
            if trigger.switch:  # Its lock has just been set, so its margin is above zero.
                self._value[event], self._side[event], self._left[event] = values[event], 1.0, 1.0
                continue
            value = select(fresh & (abs(values[event]) <= TIE), 0.0, values[event])
            before, side, left = self._value[event], self._side[event], self._left[event]
            new_side = select(value == value, sign(value), 0.0)
            new_left = value != 0.0
            if trigger.direction or trigger.at_start:
                new_left = new_left | (fresh if trigger.late else fresh | was_reset)
            if trigger.at_once:  # As if it had just jumped across.
                new_side = select(fresh, -float(trigger.direction), new_side)
            # A late event's jumps are the business of the updates, which have just been applied.
            anew = fresh | was_reset | trigger.late
            if self._has_resets:
                at_root = (self._fired[event] != 0.0) & (abs(value) <= self._slack[event])
                if trigger.late:  # Its condition has a new meaning now, in which any margin counts.
                    at_root = at_root & (value * trigger.direction >= 0.0)
                new_side = select(at_root, select(lanes.signed(rates[event]) * side < 0.0, -side, side), new_side)
                short = select(at_root & (value * new_side < 0.0), self._slack[event], 0.0)
                self._short[event] = select(anew, short, self._short[event])
                new_left, value = new_left & ~at_root, select(at_root, 0.0, value)
            if event in self._sawteeth:
                counted, touches, blur = sawtooth.judge(before, value, side * left, drifts[event], trigger.direction)
                anew = anew | counted
                touches = touches & ~anew
                self._sawteeth[event].set(select(touches, blur + TIE, 0.0))
                side = select(touches, -float(trigger.direction or 1), side)
                left, value = select(touches, 1.0, left), select(touches, 0.0, value)
            self._side[event] = select(anew, new_side, side)
            self._left[event] = select(anew, new_left.to_real(), left)
            self._value[event] = select(anew | (left != 0.0) | (side == 0.0), value, 0.0)
            self._fired[event] = 0.0

    def _sample(self, s: Value, values: Array) -> None:
        few = len(self._needed) <= UNROLLED
        for index in self._needed if few else self.code.each(self.lanes.size):
            self._x[index] = self._interpolant.value(index, s)
        self.conditions(self.clock_at(s), self._x, values, *self._unused, inline=self.conditions.size <= _INLINE_LIMIT)

    def clock_at(self, s: Value) -> Value:
        return select(s < 1.0, minimum(fma(s, self._h, self.lanes.clock.value), self._arrival), self._arrival)

    def _resolved(self, event: int, value: Value) -> Value:
        """A condition that goes on through its root after a reset starts just `short` of it, and that is zero."""
        if not self._has_resets or len(self._events) == 1 or self._triggers[event].switch:
            return value
        return select((self._left[event] == 0.0) & (abs(value) <= self._short[event]), 0.0, value)

    def _crossed(self, event: int, value: Value) -> Value:
        side, left, value = self._side[event], self._left[event] != 0.0, self._resolved(event, value)
        return (value * side < 0.0) | (left & (((side != 0.0) & (value == 0.0)) | ((side == 0.0) & (abs(value) > 0.0))))

    def _happens(self, event: int, value: Value) -> Value:
        crossed = self._crossed(event, value)
        direction = self._triggers[event].direction
        return crossed & ((value - self._side[event]) * direction > 0.0) if direction else crossed

    def search(self, interpolant: Interpolant, h: Value, arrival: Value) -> tuple[Value, Value]:
        """Journal the step's events. Return the share of it that stands, and where it was cut short."""
        code, self._interpolant, self._h, self._arrival = self.code, interpolant, h, arrival
        self._share, self._switched = code.local(math.inf), code.local(0.0)
        with code.when(~self._pass_if_calm(), rare=True):
            self._search_closely()
        return minimum(self._share.value, 1.0), self._share.value <= 1.0

    @property
    def switched(self) -> Value:
        """Where nothing but a switch cut the step short, so that the state goes on unbroken."""
        return self._switched.value != 0.0

    def _sample_stretch(self, points: Iterable[Value]) -> list[list[Value]]:
        """Each condition's five values: the one at the start, which is known, and those at `points`."""
        samples = [scratch(self.code, len(self._events)) for _ in _NODES]
        for s, values in zip(points, samples, strict=True):
            self._sample(s, values)
        return [[self._value[event], *(each[event] for each in samples)] for event in self._events]

    def _pass_if_calm(self) -> Value:
        """Nearly every step is one stretch in which no condition comes near zero, and needs no more than this."""
        conditions = self._sample_stretch(map(self.code.constant, _NODES))
        calm = self._width.value >= self._h
        for event, values in enumerate(conditions):
            # Where it begins within rounding of zero, the series cannot tell on which side.
            ends = minimum(values[0] * self._side[event], values[-1] * self._side[event])
            calm = calm & ~_doubts(values)[0] & (ends > 0.0)
        with self.code.masked(self.code.active(calm)):
            self._width.set(self._h * 4.0)
            for event, values in enumerate(conditions):
                self._value[event] = values[-1]
        return calm

    def _search_closely(self) -> None:
        code = self.code
        self._tolerance = 2 * EPSILON * fma(abs(self.lanes.clock.value), 1.0 / self._h, 1e-3)
        position, floor = code.local(0.0), code.local(self._tolerance * 4.0)
        self._noted, stretches = code.local(0.0), code.local(0.0)
        with code.repeat(lambda: (position.value < 1.0) & (self._share.value > 1.0)):
            self._search_stretch(position, floor)
            stretches.set(stretches.value + 1.0)
            spent = (self._noted.value >= MOST_EVENTS) | (stretches.value >= _MOST_STRETCHES)
            self._share.set(select(spent & (self._share.value > 1.0), position.value, self._share.value))

    def _search_stretch(self, position: Local, floor: Local) -> None:
        code, start, h = self.code, position.value, self._h
        jumped = any_of(self._crossed(event, self._value[event]) for event in self._events)
        finest = fma(start, 8 * EPSILON, floor.value)
        length = maximum(self._width.value / h, finest)
        end = select(jumped, start, minimum(start + length, 1.0))
        conditions = self._sample_stretch(end if node == 1 else fma(end - start, node, start) for node in _NODES)
        unclear = any_of(may_vanish & may_turn for may_vanish, may_turn in map(_doubts, conditions))
        halve, span = unclear & (end - start > finest * 1.5), (end - start) * h
        self._width.set(select(halve, span * 0.5, maximum(minimum(self._width.value, h), span * 2.5)))
        with code.when(~halve):
            # What is unclear at the finest scale is a jump or rounding noise. A rising floor gets through noise.
            floor.set(select(unclear, finest * 2.0, floor.value))
            for event, values in enumerate(conditions):
                self._beyond[event] = values[-1]
            for event, touch in self._sawteeth.items():
                self._beyond[event] = select(touch.value != 0.0, 0.0, self._beyond[event])
            high = code.local(end)
            with code.when(any_of(self._happens(event, self._beyond[event]) for event in self._events), rare=True):
                low = code.local(start)
                self._narrow(low, high)
                self._fire(low.value, high.value)
            position.set(high.value)
            with code.when((self._share.value > 1.0) | self.switched):
                self._move_on()

    def _move_on(self) -> None:
        for event in self._events:
            value = self._resolved(event, self._beyond[event])
            clear, touched = abs(value) > 0.0, self._crossed(event, value)
            self._side[event] = select(clear | touched, sign(value), self._side[event])
            self._left[event] = select(clear | touched, clear.to_real(), self._left[event])
            self._value[event], self._fired[event] = value, 0.0
        for touch in self._sawteeth.values():
            touch.set(0.0)

    def _narrow(self, low: Local, high: Local) -> None:
        """Close in on the first event by the Illinois method, with a bisection now and then as a safeguard."""
        code = self.code
        tries = self.code.local(0.0)
        values = scratch(self.code, len(self._events))
        lean, last = code.local(1.0), code.local(0.0)
        with code.repeat(lambda: high.value - low.value > fma(high.value, 2 * EPSILON, self._tolerance)):
            share = code.constant(1.0)
            for event in self._events:
                before = abs(self._value[event]) * lean.value
                secant = before / (before + abs(self._beyond[event]))
                share = select(self._happens(event, self._beyond[event]), minimum(share, secant), share)
            tries.set(tries.value + 1.0)
            bisect = (tries.value > 8.0) & ((tries.value.to_whole() & 1) != 0)
            margin = fma(high.value, 2 * EPSILON, self._tolerance) * 0.5
            s = fma(high.value - low.value, select(bisect, 0.5, share), low.value)
            s = minimum(maximum(s, low.value + margin), high.value - margin)
            self._sample(s, values)
            past = any_of(self._happens(event, values[event]) for event in self._events)
            way = select(past, 0.5, 2.0)
            lean.set(select(way == last.value, lean.value * way, 1.0))
            last.set(way)
            for end, kept, moves in ((high, self._beyond, past), (low, self._value, ~past)):
                end.set(select(moves, s, end.value))
                for event in self._events:
                    kept[event] = select(moves, values[event], kept[event])

    def _fire(self, low: Value, high: Value) -> None:
        """The root is between two neighbouring moments. The earlier is used, so that a ball never enters the floor."""
        code, lanes = self.code, self.lanes
        happens = self._allowed([self._happens(event, self._beyond[event]) for event in self._events], high)
        late, cuts, flips = [code.constant(False, MASK)] * 3
        for event, (trigger, hit) in enumerate(zip(self._triggers, happens, strict=True)):
            if trigger.switch:
                flips = flips | hit
                continue
            late = late | (hit if trigger.late else hit & (self._beyond[event] == 0.0))
            if trigger.reset or trigger.stop_after:
                cuts = cuts | (hit if trigger.reset else hit & (self._count[event] + 1.0 >= trigger.stop_after))
        s = select(late | (flips & ~cuts), high, low)
        if len(lanes.locks):
            with code.when(flips & ~cuts):
                self._share.set(s)
                self._switched.set(1.0)
        state = scratch(code, lanes.size)
        for index in code.each(lanes.size):
            state[index] = self._interpolant.value(index, s)
        for event, trigger in enumerate(self._triggers):
            if not trigger.switch:
                with code.when(happens[event]):
                    self._occur(event, s, state)

    def _allowed(self, crossed: list[Value], s: Value) -> list[Value]:
        """Which of the crossings count, by their guards."""
        if not self._guards:
            return crossed
        guarded = [event for event in self._events if self._triggers[event].guarded]
        holds = scratch(self.code, len(guarded))
        for index in self.code.each(self.lanes.size):
            self._x[index] = self._interpolant.value(index, s)
        self._guards(self.clock_at(s), self._x, holds)
        vetoes = {event: holds[place] == 0.0 for place, event in enumerate(guarded)}
        return [hit & ~vetoes[event] if event in vetoes else hit for event, hit in enumerate(crossed)]

    def _occur(self, event: int, s: Value, state: Array) -> None:
        lanes, trigger, clock = self.lanes, self._triggers[event], self.clock_at(s)
        self._count[event] = self._count[event] + 1.0
        self._fired[event] = 1.0
        gap = abs(self._beyond[event] - self._value[event])
        self._slack[event] = (gap + self._sawteeth[event].value if event in self._sawteeth else gap) * 2.0
        self._side[event] = select(self._side[event] == 0.0, -sign(self._beyond[event]), self._side[event])
        self._noted.set(self._noted.value + 1.0)
        self._journal.append(
            member=lanes.member.value, kind=event, t=lanes.signed(clock), step=0.0, state=[state, lanes.modes]
        )
        if trigger.reset:
            self._share.set(s)
            soon = clock - self._last[event] <= abs(clock) * (_PILE_UP * EPSILON)
            if trigger.rigid:
                soon = soon | self._rattles(event, clock - maximum(self._last[event], lanes.setting("start")))
            self._conclude(soon | (self._left[event] == 0.0), Outcome.ACCUMULATED, event, s)
            self._last[event] = clock
        if trigger.stop_after:
            self._conclude(self._count[event] >= trigger.stop_after, Outcome.STOPPED, event, s)

    def _rattles(self, event: int, flight: Value) -> Value:
        kept = self._rattling[event]
        kept[0] = longest = maximum(kept[0], flight)
        kept[1] = in_a_row = select(flight < longest * _RATTLE, kept[1] + 1.0, 0.0)
        return in_a_row >= _RATTLES

    def _conclude(self, where: Value, outcome: Outcome, event: int, s: Value) -> None:
        for variable, value in ((self.verdict, outcome), (self.cause, event), (self._share, s)):
            variable.set(select(where, value, variable.value))

    def reset(self) -> None:
        """Apply the resets of the events that cut the step short, in order."""
        lanes, state = self.lanes, scratch(self.code, len(self.lanes.state))
        for event, reset in enumerate(self._resets):
            if reset:
                with self.code.when((self._fired[event] != 0.0) & (self.verdict.value != Outcome.ACCUMULATED)):
                    reset(lanes.clock.value, lanes.x, state)
                    copy(self.code, state, lanes.state)
