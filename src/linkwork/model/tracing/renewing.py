"""Use a trace again while its function is unchanged, and put a newer one into a System when it is not."""

import contextlib
import copy
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.model.system import System
from linkwork.model.tracing import remaking
from linkwork.model.tracing.traced_function import TracedFunction, settling, stepping, trace
from linkwork.model.tracing.user_function import UserFunction

_MOST_REMEMBERED = 32
_REMEMBERED: dict[Hashable, TracedFunction] = {}


def recalled(function: UserFunction, start: Floats) -> TracedFunction:
    """The last trace of this code if that still holds, and otherwise a new one. The caller is to verify it."""
    key = function.code, function.arrange, function.states, function.size, function.strict
    last = _REMEMBERED.get(key)
    if last and last.holds_for(function):
        return last.of(function)
    found = _following(last, function, start)
    if len(_REMEMBERED) >= _MOST_REMEMBERED:
        _REMEMBERED.clear()
    _REMEMBERED[key] = found
    return found


def _following(last: TracedFunction | None, function: UserFunction, start: Floats) -> TracedFunction:
    found = trace(function, start, span=None)
    if last and last.structure == found.structure and not (found.branches or found.follows_changes):
        found.paths.update(last.paths)  # Other numbers in the same steps have nothing new to show.
    return found


def traces_for(
    traces: Sequence[TracedFunction], functions: Mapping[int, Callable[..., object]]
) -> list[TracedFunction] | None:
    """Those of the `functions` that replace theirs, by id. None unless all are compiled, in the same structures."""
    found = []
    for old in traces:
        if not (old.tape and old.function) or old.start is None:
            return None
        function = old.function
        if (successor := functions[id(function.function)]) is not function.function:
            function = function._replace(function=successor)
        found.append(old.of(function) if old.holds_for(function) else _following(old, function, old.start))
        if found[-1].structure != old.structure:
            return None
    return found


def with_traces(system: System, traces: Sequence[TracedFunction]) -> System:
    """With these in the place of its own, each of which must have the same structure."""
    pairs = list(zip(system.traced_functions, traces, strict=True))
    if all(
        old.tape is new.tape and old.function is new.function and old.callback is new.callback for old, new in pairs
    ):
        return system
    placed = tuple(
        new if (new.place, new.parts) == (old.place, old.parts) else new.placed_as(old) for old, new in pairs
    )
    if all(old.tape is new.tape for old, new in pairs):
        twin = copy.copy(system)  # It keeps what the System has worked out already, which a short run notices.
        vars(twin)["traced_functions"] = placed
        return twin
    constants, arrays = list(system.constants), list(system.arrays)
    for old, new in pairs:
        if new.tape and new.tape is not old.tape:
            constants[old.place.constant : old.place.constant + len(new.constants)] = new.constants
            if new.tape.structure.table:
                arrays[old.place.array] = new.tape.table
    return replace(system, constants=tuple(constants), arrays=tuple(arrays), traced_functions=placed)


def up_to_date(system: System) -> System:
    """With what its functions read now, for those that follow changes. Itself, if that is as it was."""
    traces = list(map(_renewed, system.traced_functions))
    if not _reshaped(system, traces):
        return with_traces(system, traces)
    with settling(traces):
        system = remaking.remade(system)
    if reshaped := _reshaped(system, traces):
        raise InputError(
            f"{reshaped[0].home}: something that this function reads has changed, and with it the form of the "
            "equations. Make the System again, or make that value a parameter or an input."
        )
    return system


@contextlib.contextmanager
def for_stepping(system: System) -> Iterator[System]:
    """The System, with the functions called that a Stepper must call. So are any that are traced inside the block."""
    with stepping():
        if any(each.obstacle_to_stepping for each in system.traced_functions):
            with settling(system.traced_functions):
                system = remaking.remade(system)
        yield system


def require_unchanged(traces: Sequence[TracedFunction]) -> None:
    """For the functions that a Stepper has compiled. They read only code, which may still be replaced."""
    for traced in traces:
        if traced.follows_changes and _renewed(traced) is not traced:
            raise InputError(
                f"{traced.home}: a function that this one calls has been replaced. Make the Stepper again."
            )


def _reshaped(system: System, traces: Sequence[TracedFunction]) -> list[TracedFunction]:
    return [new for old, new in zip(system.traced_functions, traces, strict=True) if old.structure != new.structure]


def _renewed(traced: TracedFunction) -> TracedFunction:
    if not (traced.follows_changes and traced.function) or traced.holds_for(traced.function):
        return traced
    assert traced.tape and traced.start is not None
    new = trace(traced.function, traced.start, span=None)
    return traced if new.tape and new.tape.equals(traced.tape) else new
