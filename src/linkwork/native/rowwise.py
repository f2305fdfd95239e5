"""Evaluate a graph for many rows of arguments, a vector of rows at a time."""

from collections.abc import Sequence

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from linkwork.native import graph
from linkwork.native.foreign import Outside
from linkwork.native.ir.builder import Builder, Module
from linkwork.native.ir.storage import Buffer, Rows, Slot
from linkwork.native.lower import Routine
from linkwork.native.targets.jit import Kernel
from linkwork.native.targets.target import forced_width, host

# The operations done in one call, which bounds how long Ctrl-C waits.
_WORK_PER_CALL = 200_000_000
# Past this many instructions, allocating registers well takes longer than it could save.
_HASTY = 3000


class RowWise:
    """A compiled function with one result."""

    def __init__(self, function: ca.Function, *, hasty: bool = False) -> None:
        """`hasty` is for a few rows: it compiles soonest, one row at a time, with the same results."""
        routine = Routine(graph.read(function))
        calls_python = any(node.op == "call" and node.detail[0] == "python" for node in routine.graph.nodes)
        code = Builder(Module(1 if calls_python or hasty else forced_width() or host().lanes))
        arguments = [Rows(code, function.numel_in(index), scratch=True) for index in range(function.n_in())]
        result = Rows(code, function.numel_out(0), scratch=True)
        self._first, self._stop = Slot(code), Slot(code)
        self._repeats = [Slot(code) for _ in arguments]
        row = code.local(self._first.value + code.lane_numbers().to_real())
        with code.repeat(lambda: row.value < self._stop.value):
            for number, (argument, repeats) in enumerate(zip(arguments, self._repeats, strict=True)):
                start = (row.value / repeats.value).to_whole() * len(argument)
                for index in code.loop(len(argument)):
                    argument[index] = Buffer(code, f"argument{number}")[start + index]
            routine.inline(code, arguments, [result])
            start = row.value.to_whole() * len(result)
            for index in code.loop(len(result)):
                Buffer(code, "result")[start + index] = result[index]
            row.set(row.value + code.width)
        self._kernel = Kernel(code, hasty=hasty or routine.size > _HASTY)
        self._columns = len(result)
        self._rows_per_call = max(1, _WORK_PER_CALL // (routine.size + 10 * len(result) + 100))

    def __call__(
        self, rows: int, arguments: Sequence[NDArray[np.float64]], outside: Outside | None = None
    ) -> NDArray[np.float64]:
        """Each argument is a matrix. One with fewer rows than `rows` has each of them repeated, to fill up."""
        result = np.empty((rows, self._columns))
        workspace = self._kernel.workspace()
        outside = outside or Outside()
        buffers = {"result": result, **outside.buffers}
        for number, (argument, repeats) in enumerate(zip(arguments, self._repeats, strict=True)):
            buffers[f"argument{number}"] = np.ascontiguousarray(argument, dtype=float)
            workspace[repeats.index] = rows // max(len(argument), 1)
        call = self._kernel.bind(workspace, buffers)
        for first in range(0, rows, self._rows_per_call):
            workspace[self._first.index] = first
            workspace[self._stop.index] = min(rows, first + self._rows_per_call)
            call()
            outside.check()
        return result
