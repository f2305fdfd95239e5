"""Lower a graph to instructions, through one table."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from linkwork.native.foreign import CALLS
from linkwork.native.graph import Graph, angles_of, fuse
from linkwork.native.ir.builder import Builder
from linkwork.native.ir.storage import Array, Readable, Rows, copy
from linkwork.native.ir.values import Value, copysign, fma, intrinsic, maximum, minimum, pack, select, sign, sqrt
from linkwork.native.maths import exponentials, trigonometry
from linkwork.native.maths.libm import libm
from linkwork.native.maths.trigonometry import sines_and_cosines, sines_and_cosines_near

OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    "fabs": abs,
    "assign": lambda x: x,
    "sq": lambda x: x * x,
    "twice": lambda x: x + x,
    "inv": lambda x: 1.0 / x,
    "fma": fma,
    "fms": lambda a, b, c: fma(a, b, -c),
    "fnma": lambda a, b, c: fma(-a, b, c),
    "sqrt": sqrt,
    "fmin": minimum,
    "fmax": maximum,
    "sign": sign,
    "copysign": copysign,
    "floor": partial(intrinsic, "floor"),
    "ceil": partial(intrinsic, "ceil"),
    # Truth is the number 0 or 1, as in the graph. LLVM folds the round trip from mask to number and back.
    "lt": lambda a, b: (a < b).to_real(),
    "le": lambda a, b: (a <= b).to_real(),
    "eq": lambda a, b: (a == b).to_real(),
    "ne": lambda a, b: (a != b).to_real(),
    "not": lambda a: (a == 0.0).to_real(),
    "and": lambda a, b: ((a != 0.0) & (b != 0.0)).to_real(),
    "or": lambda a, b: ((a != 0.0) | (b != 0.0)).to_real(),
    "if_else_zero": lambda condition, a: select(condition != 0.0, a, 0.0),
    "select": lambda condition, a, b: select(condition != 0.0, a, b),
    "pow": exponentials.power,
    "constpow": exponentials.power,
    **{name: getattr(trigonometry, name) for name in ("tan", "asin", "acos", "atan", "atan2")},
    **{name: getattr(exponentials, name) for name in ("exp", "expm1", "log", "log1p", "hypot")},
    **{name: getattr(exponentials, name) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")},
    **{name: partial(libm, name) for name in ("erf", "fmod", "remainder")},
}

_WAVES = ("sin", "cos")
# A graph of more nodes than the first is cut into blocks of the second: its code is slower, but compiles much sooner.
# That pays earlier for one that runs seldom, beside the derivative.
_BLOCKS, _SELDOM_BLOCKS = (12_000, 500), (2000, 200)


class Routine:
    """A graph that generated code evaluates, in place or through a call to one shared copy.

    If it is `anchored`, its sines come from its last argument, which `with_anchors` gave at a point close by.
    """

    def __init__(self, graph: Graph, *, anchored: bool = False, seldom: bool = False) -> None:
        self.graph, self._anchored = fuse(graph), anchored
        most, block = _SELDOM_BLOCKS if seldom else _BLOCKS
        self._block = block if len(graph.nodes) > most else 0
        self.size = self.graph.size
        inputs = (self.graph.nodes[index] for index in self.graph.needed(self.graph.roots))
        # The (argument, element) pairs that it reads.
        self.reads = sorted({node.detail for node in inputs if node.op == "input"})
        self._used = {argument for argument, _ in self.reads}

    def inline(self, code: Builder, arguments: Sequence[Readable], results: Sequence[Array]) -> None:
        """Write out the instructions here. No result may share memory with an argument."""
        _Lowering(code, self.graph, arguments, self._anchored, self._block).write(results)

    def call(self, code: Builder, arguments: Sequence[Readable], results: Sequence[Array]) -> None:
        """Like `inline`, but the instructions are written only once however many places call them."""
        given = [_in_memory(code, each if number in self._used else []) for number, each in enumerate(arguments)]
        taken = [
            each if isinstance(each, Rows) and each.scratch else Rows(code, len(each), scratch=True) for each in results
        ]
        helper = code.module.function(self, lambda name: self._define(code, name, [*given, *taken]))
        addresses = "".join(f", ptr {rows.address()}" for rows in (*given, *taken))
        code.line(f"call fastcc void @{helper}(ptr %buffers{addresses})")
        for staged, result in zip(taken, results, strict=True):
            if staged is not result:
                copy(code, staged, result)

    def _define(self, caller: Builder, name: str, arrays: Sequence[Rows]) -> Builder:
        pointers = "".join(f", ptr noalias %a{number}" for number in range(len(arrays)))
        code = Builder(caller.module, f"internal fastcc void @{name}(ptr %buffers{pointers}) noinline")
        views = [Rows(code, len(array), scratch=True, start=0) for array in arrays]
        for number, view in enumerate(views):
            view.base = f"%a{number}"
        split = len(views) - len(self.graph.results)
        self.inline(code, views[:split], views[split:])
        return code


def _in_memory(code: Builder, values: Readable) -> Rows:
    if isinstance(values, Rows):
        return values
    rows = Rows(code, len(values), scratch=True)
    for index in range(len(values)):
        rows[index] = values[index]
    return rows


class _Lowering:
    """One copy of a graph's instructions."""

    def __init__(self, code: Builder, graph: Graph, arguments: Sequence[Readable], anchored: bool, block: int) -> None:
        self.code, self.graph, self.arguments = code, graph, arguments
        self._anchored = angles_of(graph) if anchored else []
        self._block = block
        self.done: dict[int, Value] = {}
        self._called: dict[int, list[Value]] = {}

    def value(self, index: int) -> Value:
        # An argument is read again at each use: a load is cheaper than a register held, or spilled, until then.
        op, _, detail = self.graph.nodes[index]
        if op == "const":
            return self.code.constant(detail)
        if op == "input":
            return self.arguments[detail[0]][detail[1]].widened(self.code.width)
        return self.done[index]

    def write(self, results: Sequence[Array]) -> None:
        places: dict[int, list[tuple[Array, int]]] = {}
        for array, indices in zip(results, self.graph.results, strict=True):
            for position, index in enumerate(indices):
                places.setdefault(index, []).append((array, position))
        for waves in self._waves():
            self._compute_all([self.graph.nodes[index].args[0] for index in waves], places)
            self._compute_waves(waves)
        self._compute_all(self.graph.roots, places)
        for index, targets in places.items():
            for array, position in targets:
                array[position] = self.value(index)

    def _compute_all(self, roots: Sequence[int], places: dict[int, list[tuple[Array, int]]]) -> None:
        for index in self.graph.needed(roots, self.done):
            op, args, detail = self.graph.nodes[index]
            if op in ("const", "input"):
                continue
            if op == "call":
                self._called[index] = CALLS[detail[0]](self.code, [self.value(arg) for arg in args], detail[1])
                self.done[index] = self._called[index][0]
            elif op == "element":
                self.done[index] = self._called[args[0]][detail].widened(self.code.width)
            else:
                self.done[index] = OPERATIONS[op](*map(self.value, args))
            for array, position in places.pop(index, ()):
                array[position] = self.done[index]
            if self._block and len(self.done) % self._block == 0:
                self.code.end_block()

    def _waves(self) -> Iterator[list[int]]:
        """The sine and cosine nodes, in groups within which none depends on another."""
        nodes = self.graph.nodes
        level: dict[int, int] = {}
        groups: dict[int, list[int]] = {}
        for index in self.graph.needed(self.graph.roots):
            level[index] = max((level[arg] for arg in nodes[index].args), default=0)
            if nodes[index].op in _WAVES:
                groups.setdefault(level[index], []).append(index)
                level[index] += 1
        return (groups[key] for key in sorted(groups))

    def _anchor(self, angle: int) -> list[Value]:
        if not (angles := self._anchored):
            return []
        return [self.arguments[-1][angles.index(angle) + part * len(angles)] for part in range(3)]

    def _sines_and_cosines(self, rows: Sequence[Sequence[Value]]) -> list[tuple[Value, Value]]:
        """Each row is an angle, followed by its anchor if there are any."""
        angles, anchors = [row[0] for row in rows], [row[1:] for row in rows]
        return sines_and_cosines_near(angles, anchors) if self._anchored else sines_and_cosines(angles)

    def _compute_waves(self, waves: Sequence[int]) -> None:
        """Reduce each angle once. A single run has lanes to spare, so there the angles share a vector."""
        nodes, lanes = self.graph.nodes, self.code.module.register_lanes
        angles = list(dict.fromkeys(nodes[index].args[0] for index in waves))
        pairs: dict[int, tuple[Value, ...]] = {}
        for first in range(0, len(angles), max(lanes, 4)):
            group = angles[first : first + max(lanes, 4)]
            rows = [[self.value(angle), *self._anchor(angle)] for angle in group]
            if self.code.width == 1 and lanes > 1:
                # Even a lone angle is doubled up, since a scalar select would become an unpredictable branch.
                columns = zip(*rows if len(rows) > 1 else rows * 2, strict=True)
                [both] = self._sines_and_cosines([list(map(pack, columns))])
                pairs |= {angle: tuple(each.lane(lane) for each in both) for lane, angle in enumerate(group)}
            else:
                pairs |= dict(zip(group, self._sines_and_cosines(rows), strict=True))
        for index in waves:
            self.done[index] = pairs[nodes[index].args[0]][_WAVES.index(nodes[index].op)]
