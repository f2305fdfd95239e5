"""Saving what happens: samples at set times, and journals of steps and incidents."""

from __future__ import annotations

import math
from collections.abc import Callable

from linkwork.native.ir.builder import Builder, Index
from linkwork.native.ir.storage import Array, Buffer, Rows, Slot, scratch
from linkwork.native.ir.values import Operand, Value, fma
from linkwork.solve.kernel.lanes import Lanes
from linkwork.solve.kernel.projection import Projector
from linkwork.solve.kernel.scheme import Interpolant
from linkwork.solve.kernel.step_size import EPSILON


def write_row(buffer: Buffer, start: Value, values: Array, read: Callable[[Index], Value] | None = None) -> None:
    """Write each lane's `values`, or what `read` gives in their place, from its index `start` on."""
    for index in buffer.code.each(len(values)):
        buffer[start + index] = read(index) if read else values[index]


class Grid:
    """Writes the state at each reading in "clocks", which ends in infinity, to "samples"[member, reading]."""

    def __init__(self, lanes: Lanes, own_times: bool, projector: Projector | None) -> None:
        self.lanes, self.code, self._own_times, self._projector = lanes, lanes.code, own_times, projector
        self._count = Slot(self.code, "samples")
        self._cursor, self._next = Slot(self.code), Slot(self.code)
        self._clocks, self._samples = Buffer(self.code, "clocks"), Buffer(self.code, "samples")

    def begin(self) -> None:
        self._cursor.set(0.0)
        self._next.set(self._reading(self._cursor.value))
        if self._own_times:
            self.lanes.settings["start"].set(self._next.value)
            self.lanes.settings["end"].set(self._reading(self._count.value - 1.0))

    def _reading(self, number: Value) -> Value:
        return self._clocks[number + self.lanes.member.value * (self._count.value + 1.0) if self._own_times else number]

    def due_before(self, clock: Value) -> Value:
        """A sample that is at `clock` but for rounding, like 0.3 at 3 * 0.1, waits for any jump there."""
        return self._next.value < fma(abs(clock), -4 * EPSILON, clock)

    def save_inside(self, interpolant: Interpolant, h: Value, reached: Value) -> None:
        with self.code.repeat(lambda: self.due_before(reached)):
            s = (self._next.value - self.lanes.clock.value) / h
            if self._projector:
                between = scratch(self.code, self.lanes.size)
                for index in self.code.each(len(between)):
                    between[index] = interpolant.value(index, s)
                self._save(self._projector.projected(self._next.value, between).__getitem__)
            else:
                self._save(lambda index: interpolant.value(index, s))

    def save_here(self) -> None:
        with self.code.repeat(lambda: self._next.value <= self.lanes.clock.value):
            self._save(None)

    def _save(self, read: Callable[[Index], Value] | None) -> None:
        lanes = self.lanes
        start = (lanes.member.value * self._count.value + self._cursor.value).to_whole() * len(lanes.state)
        write_row(self._samples, start, lanes.x, read)
        write_row(self._samples, start + lanes.size, lanes.modes)
        self._cursor.add(1.0)
        self._next.set(self._reading(self._cursor.value))


class Journal:
    """Records that one thread appends to its own buffer. The kernel returns in time for Python to empty it.

    `fields` gives the shape of each. The workspace's row of the same name counts the records.
    """

    def __init__(self, code: Builder, name: str, most_per_pass: int, **fields: list[int]) -> None:
        self._code, self._buffer, self._fields = code, Buffer(code, name), fields
        self._columns, self._reserve = sum(map(math.prod, fields.values())), most_per_pass * code.width
        self.capacity = self._reserve + math.ceil(12_000 / self._columns)
        self.filled = Rows(code, 1, name, scratch=True)
        code.module.layout.records[name], code.module.layout.capacities[name] = fields, self.capacity

    def has_room(self) -> Value:
        return self.filled[0].lane(0) <= self.capacity - self._reserve

    def append(self, **record: Operand | list[Array]) -> None:
        """Add a record for each active lane. A field that has a shape is given as arrays, to be laid end to end."""
        lanes, before = self._code.queue()
        start, offset = (self.filled[0].to_whole() + before) * self._columns, 0
        for given in map(record.__getitem__, self._fields):
            if isinstance(given, list):
                for array in given:
                    write_row(self._buffer, start + offset, array)
                    offset += len(array)
            else:
                self._buffer[start + offset] = given
                offset += 1
        assert offset == self._columns
        self.filled[0] = self.filled[0] + lanes.to_real()
