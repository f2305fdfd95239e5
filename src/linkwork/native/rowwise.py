"""Evaluate a graph for many rows of arguments, a vector of rows at a time."""

import functools
from collections.abc import Sequence

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.native import graph
from linkwork.native.foreign import Outside
from linkwork.native.ir.builder import Builder, Module
from linkwork.native.ir.layout import Listing
from linkwork.native.ir.storage import Buffer, Rows, Slot
from linkwork.native.lower import Routine
from linkwork.native.targets.jit import Source
from linkwork.native.targets.target import Target, forced_width

# The operations done in one call, which bounds how long Ctrl-C waits.
_WORK_PER_CALL = 200_000_000
# Past this many instructions, allocating registers well takes longer than it could save.
_HASTY = 3000


def _write(function: ca.Function, width: int | None, hasty: bool, target: Target) -> Listing:
    routine = Routine(graph.read(function))
    calls_python = any(node.op == "call" and node.detail[0] == "python" for node in routine.graph.nodes)
    code = Builder(Module(1 if calls_python else width or target.lanes, target.lanes))
    arguments = [Rows(code, function.numel_in(index), scratch=True) for index in range(function.n_in())]
    result = Rows(code, function.numel_out(0), scratch=True)
    first, stop, repeats = Slot(code, "first"), Slot(code, "stop"), Rows(code, len(arguments), "repeats")
    row = code.local(first.value + code.lane_numbers().to_real())
    with code.repeat(lambda: row.value < stop.value):
        for number, argument in enumerate(arguments):
            start = (row.value / repeats[number]).to_whole() * len(argument)
            for index in code.loop(len(argument)):
                argument[index] = Buffer(code, f"argument{number}")[start + index]
        routine.inline(code, arguments, [result])
        start = row.value.to_whole() * len(result)
        for index in code.loop(len(result)):
            Buffer(code, "result")[start + index] = result[index]
        row.set(row.value + code.width)
    code.module.layout.work = routine.size + 10 * len(result) + 100
    return code.module.listing(code, hasty=hasty or routine.size > _HASTY)


def source_of(function: ca.Function, width: int | None, *, hasty: bool = False) -> Source:
    return Source(("rows", function.serialize(), width, hasty), functools.partial(_write, function, width, hasty))


class RowWise:
    """A compiled function with one result."""

    def __init__(self, function: ca.Function, *, hasty: bool = False) -> None:
        """`hasty` is for a few rows: it compiles soonest, one row at a time, with the same results."""
        self._kernel = source_of(function, 1 if hasty else forced_width(), hasty=hasty).loaded()
        self._columns = function.numel_out(0)

    def __call__(self, rows: int, arguments: Sequence[Floats], outside: Outside | None = None) -> Floats:
        """Each argument is a matrix. One with fewer rows than `rows` has each of them repeated, to fill up."""
        result, layout = np.empty((rows, self._columns)), self._kernel.layout
        workspace = self._kernel.workspace()
        outside = outside or Outside()
        buffers = {"result": result, **outside.buffers}
        for number, argument in enumerate(arguments):
            buffers[f"argument{number}"] = np.ascontiguousarray(argument, dtype=float)
            workspace[layout.rows["repeats"] + number] = rows // max(len(argument), 1)
        call, together = self._kernel.bind(workspace, buffers), max(1, _WORK_PER_CALL // layout.work)
        for first in range(0, rows, together):
            workspace[layout.rows["first"]] = first
            workspace[layout.rows["stop"]] = min(rows, first + together)
            call()
            outside.check()
        return result
