"""Events: something to note, do or stop for when a condition passes through zero, or becomes true."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

import casadi as ca

from linkwork.errors import InputError, as_list, count, suggestion, warn
from linkwork.model.draft import Draft, Expression, Jump, column
from linkwork.model.functions import Definition, call, express
from linkwork.model.hybrid.conditions import Crossing, crossing, is_truth, unlocked
from linkwork.model.hybrid.resets import checked, followed, loosening
from linkwork.model.names import Symbolic, by_name, is_sympy
from linkwork.model.system import Trigger


@dataclass(frozen=True)
class Event:
    """A moment that the solver locates, and at which it can stop the run or reset the state.

    Happens where `when` passes through zero, or becomes true. The solver finds the moment, even two in one step.

    Args:
        when: text in the System's names, outputs included, such as "z - 20" or "z < 0 and v < 0"; or a
            function of (t, x, u, p).
        direction: 1 for only when it rises through zero, -1 for only when it falls, 0 for both. A comparison
            happens when it becomes true, or with -1 when it stops being true.
        stop: True to end the run there, or a number to end it at that occurrence.
        reset: what the state jumps to. A mapping such as {"v": "-0.8 * v"}, or a function that returns it all.
        name: its key in `run.events`; by default "event1", "event2", ...
    """

    when: str | Symbolic | Callable[..., object]
    _: KW_ONLY
    direction: int = 0
    stop: bool | int = False
    reset: Mapping[str, Definition] | Callable[..., object] | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.when, str) or callable(self.when) or is_sympy(self.when)):
            raise InputError.of("when", f'must be text such as "z - 20", or a function, but is {self.when!r}.')
        if self.direction not in (-1, 0, 1):
            raise InputError.of("direction", f"must be -1, 0 or 1, but is {self.direction!r}.")
        if self.stop not in (False, True):
            count("stop", self.stop)


Events: TypeAlias = Event | Definition | Iterable[Event | Definition] | None
_Reader: TypeAlias = Callable[[str, Definition], Expression]


def as_events(given: object) -> list[Event]:
    """One event or several. Bare text or a bare function is one too, with SciPy's attributes if it has them."""
    if given is None:
        return []
    return [each if isinstance(each, Event) else _from_scipy(each) for each in as_list(given)]


def _from_scipy(function: str | Callable[..., object]) -> Event:
    direction = getattr(function, "direction", 0)
    stop = getattr(function, "terminal", None) or False
    return Event(function, direction=int(direction > 0) - int(direction < 0), stop=stop)


def add_events(draft: Draft, events: Iterable[Event], read: _Reader | None = None) -> None:
    """`read` is for a draft that has more names than it has defined so far."""
    read = read or functools.partial(express, draft)
    for number, event in enumerate(events, start=1):
        taken = [trigger.name for trigger, _, _ in draft.events]
        name = event.name or next(f"event{n}" for n in itertools.count(number) if f"event{n}" not in taken)
        if name in taken:
            raise InputError(f'two events are named "{name}".', key=f"event{number}.name")
        condition, direction, guard, written_as = _crossing(draft, f"event{number}", event, read)
        jump = None
        if event.reset is not None:
            jump = _jump(draft, f"event{number}.reset", event.reset, read)
            jump = checked(draft, name, loosening(draft, jump))
        trigger = Trigger(name, direction, int(event.stop), guarded=guard is not None, written_as=written_as)
        draft.events.append((trigger, condition, jump))
        if guard is not None:
            draft.guards[name] = guard


def _crossing(draft: Draft, key: str, event: Event, read: _Reader) -> Crossing:
    condition = unlocked(draft, read(f"{key}.when", event.when))
    if (
        callable(event.when)
        and not is_sympy(event.when)
        and draft.traced_functions[-1].callback
        and draft.traced_functions[-1].truth
    ):
        condition = condition > 0.5
    if not is_truth(condition):
        return Crossing(condition, event.direction)
    found = crossing(condition, event.direction)
    if event.direction < 0 and found.guard is not None:
        message = f"{key} joins == with other comparisons, so it has no direction. Leave out direction=-1."
        raise InputError(message, key=f"{key}.direction")
    if event.direction < 0 and _is_upper_bound(draft, condition):
        warn(
            f"{key} is a comparison, so with direction=-1 it happens when that stops being true, and not as its "
            'lesser side falls. For that, leave the direction out. To mean it, write "z >= 0" in place of "z < 0".'
        )
    return found


def _is_upper_bound(draft: Draft, truth: Expression) -> bool:
    """Whether it is like z < 0, which becomes true as a state falls."""
    return truth.op() in (ca.OP_LT, ca.OP_LE) and ca.depends_on(truth.dep(0), column(draft.states.values()))


def _jump(draft: Draft, key: str, reset: Mapping[str, Definition] | Callable[..., object], read: _Reader) -> Jump:
    if not isinstance(reset, Mapping):
        return dict(zip(draft.states, call(draft, reset, len(draft.states)), strict=True))
    reset = by_name(key, reset)
    for name in reset:
        if name not in draft.states:
            raise InputError.of(key, f'sets "{name}", which is not a state. {suggestion(name, draft.states)}')
    return followed(draft, key, {name: read(f"{key}.{name}", value) for name, value in reset.items()})
