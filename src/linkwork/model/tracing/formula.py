"""Trace a user's function and check the trace; or, failing that, arrange to call it."""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from linkwork.errors import InputError, warn
from linkwork.model import foreign, operations
from linkwork.model.draft import Draft, Expression
from linkwork.model.system import Floats
from linkwork.model.tracing.arrays import wrap
from linkwork.model.tracing.guarding import fresh_guards, guarded
from linkwork.model.tracing.tape import Tape, TooLarge, Traced, Untraceable
from linkwork.model.tracing.user_function import StateChanged, UserFunction, line_of


@dataclass(frozen=True)
class Formula:
    """A function of the values that `names` lists: either a `tape` to compile, or a `callback` to call."""

    names: tuple[str, ...]
    home: str
    tape: Tape | None = None
    callback: UserFunction | None = None
    obstacle: Untraceable | None = None
    start: Floats | None = field(default=None, compare=False)

    @functools.cached_property
    def truth(self) -> bool:
        """Whether its single result is a truth value. One that has to be called is called at the start, to see."""
        if self.tape:
            return len(self.tape.results) == 1 and self.tape.is_truth(self.tape.results[0])
        return self.callback is not None and self.start is not None and self.callback.gives_truth(self.start)

    @property
    def structure(self) -> Hashable:
        """Equal for two formulas whose graphs differ only in their `constants`."""
        return (tuple(self.tape.steps), self.tape.results) if self.tape else None

    @property
    def constants(self) -> Sequence[float]:
        return self.tape.constants if self.tape else ()

    def express(
        self, draft: Draft, known: Mapping[str, Expression] | None = None, *, breakpoints: bool = True
    ) -> list[Expression]:
        """The results in the names `known`, by default the draft's. With `breakpoints`, t < 5 becomes one."""
        known = known or draft.names()
        arguments = [known[name] for name in self.names]
        draft.formulas.append(self)
        if self.callback:
            return foreign.python(len(draft.formulas) - 1, arguments, self.callback.size)
        assert self.tape
        apply = functools.partial(operations.apply, draft if breakpoints else None)
        values = self.tape.play(arguments, [draft.constant(value) for value in self.tape.constants], apply)
        return [values[step] for step in self.tape.results]

    def called(self, function: UserFunction) -> Formula:
        """The same function, to be called after all."""
        return self if self.callback else Formula(self.names, self.home, callback=function, start=self.start)

    def line_at_fault(self, arguments: Floats) -> str | None:
        """Where the function makes a result that is not finite from these arguments, if it does."""
        if self.tape:
            values = self.tape.replay(arguments)
            sound = all(np.isfinite(values[step]) for step in self.tape.results)
            return None if sound else self.tape.line_at_fault(arguments) or self.home
        assert self.callback
        try:
            with np.errstate(invalid="raise", divide="raise"):
                return None if np.isfinite(self.callback(arguments)).all() else self.home
        except Exception as error:
            return line_of(error.__cause__ or error) or self.home


def trace(function: UserFunction, start: Floats, span: float = 100.0) -> Formula:
    """`start` is a value for each name, from which, and over `span` in time, the trace is checked."""
    try:
        tape = _record(function)
        _check(tape, function, start, span)
        return Formula(function.names, function.home, tape=tape, start=start)
    except StateChanged:
        raise
    except Untraceable as found:
        obstacle = found
    except Exception as error:
        if "read-only" in str(error):
            reason, cure = "writes to an array that outlives the call", "make the array inside the function"
        else:
            _plainly(function, start)  # A function that is simply wrong is told so, and not that it is slow.
            reason = f"does what cannot be traced ({error!r:.150})"
            cure = "keep to NumPy's and math's usual functions"
        obstacle = Untraceable(reason, cure, line_of(error))
    return Formula(
        function.names, function.home, callback=function, obstacle=obstacle.with_traceback(None), start=start
    )


def warn_of_calls(formulas: Sequence[Formula]) -> None:
    """One warning, for the first function that has to be called."""
    for formula in formulas:
        if formula.callback and (obstacle := formula.obstacle) and not isinstance(obstacle, TooLarge):
            where = f"{obstacle.line or formula.home}: {formula.callback.title} {obstacle.reason}"
            warn(f"{where}, so it is called at every step, which is much slower. To have it compiled, {obstacle.cure}.")
            return


def _record(function: UserFunction) -> Tape:
    tape = Tape(len(function.names))
    flat = np.empty(tape.arguments, dtype=object)
    flat[:] = given = [Traced(tape, step) for step in range(tape.arguments)]
    with fresh_guards():
        returned = guarded(function.function)(*function.arrange(wrap(flat)), *guarded(function.extras))
    returned = function.gather(returned) if function.gather else returned
    if function.watched and any(map(operator.is_not, flat, given)):
        raise StateChanged(f"{function.home}: {function.title} writes to its y")
    results = np.array(returned, dtype=object).ravel()
    if len(results) != function.size or returned is None:
        raise ValueError(f"{len(results)} results")
    tape.results = tuple(map(tape.index, results))
    return tape


@functools.lru_cache(maxsize=16)
def _nudges(size: int) -> Floats:
    shares = np.random.default_rng(0).uniform(0.3, 1, (4, size))
    return np.vstack([np.zeros(size), shares * [[0.01], [-0.01], [9], [-9]]])


def _plainly(function: UserFunction, point: Floats) -> Floats | float:
    """The function's results; or NaN outside its domain, where the run need never go."""
    try:
        with np.errstate(all="ignore"):
            return function(point)
    except InputError:
        raise
    except (ArithmeticError, ValueError):
        return np.nan


def _check(tape: Tape, function: UserFunction, start: Floats, span: float) -> None:
    """Hold the trace against plain calls: at the start, on either side of it, and at two far and late points."""
    nudges = _nudges(len(start)) * (np.arange(len(start)) <= function.states)
    points = start + nudges * np.maximum(abs(start), 0.5)
    points[:, 0] = start[0] + span * np.array([0, 0.003, 0.01, 0.97, 0.61])
    values = tape.replay(points.T)
    traced = np.empty((function.size, len(points)))
    for row, step in zip(traced, tape.results, strict=True):
        row[:] = values[step]
    plain = np.empty_like(traced)
    for column, point in enumerate(points):
        plain[:, column] = _plainly(function, point)
    with np.errstate(all="ignore"):
        # Sums may be taken in another order, so rounding is allowed for, against the largest result.
        scale = np.fmax(abs(plain), np.fmax.reduce(abs(plain[:, :3]), axis=1, keepdims=True))
        close = abs(traced - plain) <= 1e-8 * scale + 1e-13 * np.fmax.reduce(scale)
    if not (close | ~np.isfinite(plain)).all():
        raise Untraceable(
            "gives other results when it is traced", "make it depend on its arguments alone", function.home
        )
