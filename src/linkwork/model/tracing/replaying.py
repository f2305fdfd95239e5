"""A tape played by NumPy."""

import functools
import math

import numpy as np

from linkwork.arrays import Floats
from linkwork.model.tracing.tape import Tape, play

_REPLAY = {"erf": np.vectorize(math.erf)}


def replay(tape: Tape, arguments: Floats) -> list[float]:
    """The value of every step, by NumPy."""
    with np.errstate(all="ignore"):
        return play(tape.steps, arguments, tape.constants, functools.partial(_with_numpy, tape))


def _with_numpy(tape: Tape, name: str, *operands: float) -> float:
    if name == "entry":
        first, size, index = operands
        return tape.table[int(first + (index if 0 <= index < size else 0))]
    if name == "position":
        x, first, count, _ = operands
        knots = tape.table[int(first) :][: int(count) + 2]
        return np.clip(np.interp(x, knots, np.arange(len(knots))), 0.5, count + 0.5)
    result = (_REPLAY.get(name) or getattr(np, name))(*operands)
    return result * 1.0 if result.dtype.kind == "b" else result


def line_at_fault(tape: Tape, arguments: Floats, home: str) -> str | None:
    """If a NaN or infinity reaches a result: the line that made it, or else `home`."""
    values, suspects, line = replay(tape, arguments), list(tape.results), None
    while (at := next((each for each in suspects if not np.isfinite(values[each])), None)) is not None:
        name, *suspects = tape.steps[at]
        line = tape.lines.get(at) or line or home
        if name == "where":
            suspects = [suspects[1 if values[suspects[0]] else 2]]
    return line
