"""Trace a user's function and check the trace; or, failing that, arrange to call it."""

from __future__ import annotations

import contextlib
import contextvars
import copy
import functools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import warn
from linkwork.model import foreign
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.names import prefixed
from linkwork.model.tracing import checking
from linkwork.model.tracing.expressing import expressions, graph_of, guarded_results
from linkwork.model.tracing.obstacles import Unremarkable, Untraceable
from linkwork.model.tracing.reads import Reads, same
from linkwork.model.tracing.recording import is_refused_write, record
from linkwork.model.tracing.replaying import line_at_fault
from linkwork.model.tracing.tape import Tape
from linkwork.model.tracing.user_function import StateChanged, UserFunction, line_of
from linkwork.model.tracing.watching import fingerprint


class Place(NamedTuple):
    """Of a trace's numbers in its System: the first of its constants, and its table among the arrays."""

    constant: int = 0
    array: int = 0


@dataclass(frozen=True, eq=False)
class TracedFunction:
    """A function of the values that `names` lists: either a `tape` to compile, or a `callback` to call."""

    names: tuple[str, ...]
    home: str
    tape: Tape | None = None
    callback: UserFunction | None = None
    obstacle: Untraceable | None = None
    # What a tape is checked with: its function, the first point, and the paths so far.
    function: UserFunction | None = None
    start: Floats | None = None
    paths: set[int] = field(default_factory=set)
    parts: tuple[str, ...] = ()  # The names of the parts that its System has been joined in as, from the inside out.
    place: Place = field(default_factory=Place)
    # What the function reached directly when it was traced, and all that it read through those.
    roots: Sequence[object] = ()
    reads: Reads | None = None

    def __getstate__(self) -> dict[str, object]:
        """A compiled function stays behind, so that a System made from a lambda can be pickled.

        One that follows changes goes along if it can.
        """
        goes = self.callback or (self.follows_changes and fingerprint(self.function))
        return vars(self) | {"function": self.function if goes else None, "roots": (), "reads": None}

    def __deepcopy__(self, memo: dict[int, object]) -> TracedFunction:
        function, callback = copy.deepcopy((self.function if self.follows_changes else None, self.callback), memo)
        return replace(self, function=function or callback, callback=callback, paths=set(), roots=(), reads=None)

    def holds_for(self, function: UserFunction) -> bool:
        """Whether tracing that now is certain to give this again."""
        return self.reads is not None and self.reads.unchanged() and same(function.roots(), self.roots)

    def of(self, function: UserFunction) -> TracedFunction:
        """The same trace, for a function that it holds for."""
        if self.callback:
            return replace(self, callback=function)
        return (
            self if self.function and self.function.function is function.function else replace(self, function=function)
        )

    @property
    def follows_changes(self) -> bool:
        """Whether its System is to read the function's numbers afresh for each run, as if it were called.

        Programs rely on that for what earlier releases could only call: all that needs a thorough trace.
        """
        return bool(self.tape and self.tape.thorough and self.function)

    @property
    def obstacle_to_stepping(self) -> Untraceable | None:
        if self.follows_changes and (self.reads is None or self.reads.has_data):
            reason = "has an if or a look-up, and reads numbers that may change between a Stepper's steps"
            return Untraceable(reason, "give those as params, or use np.where and np.interp", self.home)
        if self.follows_changes and self.tape and self.tape.raises:
            return Untraceable("may raise an exception, which a Stepper cannot find out", "take that out", self.home)
        return None

    def placed_as(self, other: TracedFunction) -> TracedFunction:
        return replace(self, place=other.place, parts=other.parts)

    def moved(self, constants: int, arrays: int) -> TracedFunction:
        """For a System that has this many more before its own."""
        place = Place(self.place.constant + constants, self.place.array + arrays)
        return self if place == self.place else replace(self, place=place)

    @functools.cached_property
    def truth(self) -> bool:
        """Whether its single result is a truth value. One that has to be called is called at the start, to see."""
        if self.tape:
            return self.tape.truth
        return self.callback is not None and self.start is not None and self.callback.gives_truth(self.start)

    def as_joined(self, names: Sequence[str]) -> tuple[str, ...]:
        """What its own System's `names` are called now."""
        for part in self.parts:
            names = [name if name == "t" else prefixed(part, name) for name in names]
        return tuple(names)

    @property
    def structure(self) -> Hashable:
        """Equal for two traces whose graphs differ only in their `constants`."""
        return self.tape.structure if self.tape else None

    @property
    def branches(self) -> bool:
        return self.tape is not None and self.tape.structure.branches

    @property
    def constants(self) -> Sequence[float]:
        return self.tape.constants if self.tape else ()

    @property
    def complaint(self) -> str:
        """Where and why the function could not be compiled."""
        assert self.obstacle and self.callback
        return f"{self.obstacle.line or self.home}: {self.callback.title} {self.obstacle.reason}"

    def express(
        self, draft: Draft, known: Mapping[str, Expression] | None = None, *, breakpoints: bool = True
    ) -> list[Expression]:
        """The results in the names `known`, by default the draft's. With `breakpoints`, t < 5 becomes one."""
        known = known or draft.names()
        arguments = [known[name] for name in self.names]
        draft.traced_functions.append(replace(self, place=Place(len(draft.constants), len(draft.arrays))))
        if self.callback:
            return foreign.python(len(draft.traced_functions) - 1, arguments, self.callback.size)
        assert self.tape
        structure, constants = self.tape.structure, [draft.constant(value) for value in self.tape.constants]
        if not structure.table and not (breakpoints and structure.branches):
            return ca.vertsplit(graph_of(structure)(column(arguments), column(constants)))[: len(structure.results)]
        table = draft.array(self.tape.table) if structure.table else 0
        values = expressions(structure, arguments, constants, draft if breakpoints else None, table)
        results = [values[step] for step in structure.results]
        if (
            breakpoints
            and self.tape.thorough
            and not self.truth
            and (structure.may_fail or structure.raises or structure.table)
        ):
            values = expressions(structure, arguments, constants, None, table)
            return guarded_results(results, [values[step] for step in structure.results])
        return results

    def called(self, obstacle: Untraceable | None = None) -> TracedFunction:
        """The same function, to be called after all."""
        return (
            self if self.callback else replace(self, tape=None, callback=self.function, obstacle=obstacle, reads=None)
        )

    def verified(self, path: Floats, evaluate: checking.Evaluate) -> TracedFunction:
        """Itself, or if its compiled code differs from the function at these rows of arguments, one that is called."""
        if self.tape is None or (function := self.function) is None or not len(path):
            return self
        if checking.first_difference(self.tape, function, path, evaluate) is None:
            return self
        # The numbers that the function reads may have changed since, which is no fault. A new trace has today's.
        try:
            fresh = record(function, Reads())
        except (Untraceable, Exception):
            return self
        point = checking.first_difference(fresh, function, path, evaluate)
        return self if point is None else self.called(checking.obstacle_at(function, point))

    def line_at_fault(self, arguments: Floats) -> str | None:
        """Where the function makes a result that is not finite from these arguments, if it does."""
        if self.tape:
            return line_at_fault(self.tape, arguments, self.home)
        assert self.callback
        try:
            with np.errstate(invalid="raise", divide="raise"):
                return None if np.isfinite(self.callback(arguments)).all() else self.home
        except Exception as error:
            return line_of(error.__cause__ or error) or self.home


_SETTLED = contextvars.ContextVar[Sequence["TracedFunction"]]("settled", default=())


@contextlib.contextmanager
def settling(traced_functions: Sequence[TracedFunction]) -> Iterator[None]:
    """Inside this, each of these traces stands for its function, which is not traced again."""
    token = _SETTLED.set(traced_functions)
    try:
        yield
    finally:
        _SETTLED.reset(token)


_STEPPING = contextvars.ContextVar("stepping", default=False)


@contextlib.contextmanager
def stepping() -> Iterator[None]:
    """Inside this, what is traced is for a Stepper. That cannot be solved again, so some functions must be called."""
    token = _STEPPING.set(True)
    try:
        yield
    finally:
        _STEPPING.reset(token)


def is_remaking() -> bool:
    return bool(_SETTLED.get()) or _STEPPING.get()


def trace(function: UserFunction, start: Floats, span: float | None = 100.0) -> TracedFunction:
    """`start` is a value for each name, from which, and over `span` in time, the trace is checked.

    With no `span` the function is not called at all, for a caller that is about to solve with it and verify that.
    """
    traced = _traced(function, start, span)
    return traced.called(obstacle) if _STEPPING.get() and (obstacle := traced.obstacle_to_stepping) else traced


def _traced(function: UserFunction, start: Floats, span: float | None) -> TracedFunction:
    # A System that is made again keeps the numbers that it was traced with. If one copy is called, all are.
    for settled in sorted(_SETTLED.get(), key=lambda each: not each.callback):
        if settled.function and settled.function.function is function.function and settled.names == function.names:
            return replace(settled, parts=()) if settled.parts else settled
    reads = Reads()
    traced = functools.partial(TracedFunction, function.names, function.home, start=start, reads=reads)
    try:
        tape = record(function, reads)
        if span is not None:
            checking.check_near(tape, function, start, span)
        return traced(tape=tape, function=function, roots=function.roots())
    except StateChanged:
        raise
    except Untraceable as found:
        obstacle = found
    except Exception as error:
        if is_refused_write(function, error):
            reason, cure = "writes to an array that outlives the call", "make the array inside the function"
        else:
            if span is not None:  # A function that is simply wrong is told so, and not that it is slow.
                checking.plainly(function, start[None])
            reason = f"does what cannot be traced ({error!r:.150})"
            cure = "keep to NumPy's and math's usual functions"
        obstacle = Untraceable(reason, cure, line_of(error))
    return traced(callback=function, obstacle=obstacle.with_traceback(None), roots=function.roots())


def warn_of_calls(traced_functions: Sequence[TracedFunction]) -> None:
    """One warning, for the first function that has to be called."""
    for traced in traced_functions:
        if traced.callback and (obstacle := traced.obstacle) and not isinstance(obstacle, Unremarkable):
            cure = f"To have it compiled, {obstacle.cure}."
            warn(f"{traced.complaint}, so it is called at every step, which is much slower. {cure}")
            return
