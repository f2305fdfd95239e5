"""A CasADi function as a plain list of operations, and the few rewrites that prepare it for lowering."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import casadi as ca

_NAMES = {getattr(ca, name): name[3:].lower() for name in dir(ca) if name.startswith("OP_")}


class Node(NamedTuple):
    """An operation on earlier nodes. `detail` is a constant's value, an input's (argument, element), and so on."""

    op: str
    args: tuple[int, ...] = ()
    detail: Any = None


_ONE = Node("const", detail=1.0)


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in an order in which they can be computed, and the node behind each element of each result."""

    nodes: list[Node]
    results: list[list[int]]

    def needed(self, roots: Iterable[int], known: Collection[int] = ()) -> list[int]:
        """The nodes that `roots` depend on, themselves included, short of those already `known`."""
        found: set[int] = set()
        pending = list(roots)
        while pending:
            index = pending.pop()
            if index not in found and index not in known:
                found.add(index)
                pending.extend(self.nodes[index].args)
        return sorted(found)

    @property
    def roots(self) -> list[int]:
        return [index for result in self.results for index in result]

    @property
    def size(self) -> int:
        """Roughly how many instructions it takes."""
        ops = Counter(self.nodes[index].op for index in self.needed(self.roots))
        return sum(number * _COST.get(op, 1) for op, number in ops.items())


_COST = {"const": 0, "input": 0, "neg": 0, "sin": 14, "cos": 14, "pow": 70, "constpow": 70} | dict.fromkeys(
    ["exp", "expm1", "log", "log1p", "tan", "atan", "atan2", "asin", "acos", "sinh", "cosh", "tanh"], 40
)
_MOST_TERMS = 8
_FORGIVING = frozenset(
    ["add", "sub", "mul", "div", "neg", "inv", "sq", "twice", "sin", "cos", "select", "if_else_zero"]
)


def read(function: ca.Function) -> Graph:
    """Copy an SX function's instructions, which reuse registers, into nodes that are each assigned once."""
    nodes = [Node("const", detail=0.0)]
    held: dict[int, int] = {}
    results = [[0] * function.numel_out(index) for index in range(function.n_out())]
    positions = [function.sparsity_out(index).find() for index in range(function.n_out())]
    expressions = None
    for step in range(function.n_instructions()):
        op = _NAMES[function.instruction_id(step)]
        sources = function.instruction_input(step)
        targets = function.instruction_output(step)
        if op == "output":
            results[targets[0]][positions[targets[0]][targets[1]]] = held[sources[0]]
            continue
        if op == "const":
            nodes.append(Node(op, detail=function.instruction_constant(step)))
        elif op == "input":
            nodes.append(Node(op, detail=tuple(sources)))
        elif op == "call":
            expressions = function.instructions_sx() if expressions is None else expressions
            name = expressions[step].which_function().name()
            nodes.append(Node(op, tuple(held[source] for source in sources), (name, len(targets))))
            call = len(nodes) - 1
            for element, target in enumerate(targets):
                held[target] = len(nodes)
                nodes.append(Node("element", (call,), element))
            continue
        elif op == "mul" and _ONE in (factors := [nodes[held[source]] for source in sources]):
            held[targets[0]] = held[sources[1 - factors.index(_ONE)]]
            continue
        else:
            nodes.append(_folded(Node(op, tuple(held[source] for source in sources)), nodes))
        held[targets[0]] = len(nodes) - 1
    return _with_selects(Graph(nodes, results))


def _folded(node: Node, nodes: list[Node]) -> Node:
    """Logic whose result is certain, which is how users' equations are hidden from CasADi's inexact rewrites."""
    if node.op in ("or", "not") and any(nodes[arg].op == "const" and nodes[arg].detail for arg in node.args):
        return Node("const", detail=float(node.op == "or"))
    return node


def _with_selects(graph: Graph) -> Graph:
    """CasADi spells a choice as (c ? a : 0) + (!c ? b : 0). Make it one select again."""
    nodes = list(graph.nodes)
    for index, node in enumerate(nodes):
        if node.op == "add" and all(nodes[arg].op == "if_else_zero" for arg in node.args):
            (first, a), (second, b) = (nodes[arg].args for arg in node.args)
            if nodes[second] == Node("not", (first,)):
                nodes[index] = Node("select", (first, a, b))
            elif nodes[first] == Node("not", (second,)):
                nodes[index] = Node("select", (second, b, a))
    return Graph(nodes, graph.results)


def _steady_nodes(graph: Graph, steady: Collection[int]) -> set[int]:
    """Those that depend on the `steady` arguments alone."""
    fixed = set[int]()
    for index, node in enumerate(graph.nodes):
        is_steady = node.detail[0] in steady if node.op == "input" else node.op != "call"
        if is_steady and fixed.issuperset(node.args):
            fixed.add(index)
    return fixed


def with_reciprocals(graph: Graph, steady: Collection[int]) -> Graph:
    """Divide once by what is steady or shared, and then multiply. CasADi turns a * (1 / b) back into a division.

    A quotient is left alone if it reaches an operation in which its last bit could matter, such as a root or a floor.
    """
    nodes, live, fixed = graph.nodes, graph.needed(graph.roots), _steady_nodes(graph, steady)
    touchy = set(graph.needed(arg for index in live if nodes[index].op not in _FORGIVING for arg in nodes[index].args))
    free = {index for index in live if nodes[index].op == "div"} - touchy - fixed
    uses = Counter(nodes[index].args[1] for index in free)
    written: list[Node] = []
    moved: dict[int, int] = {}
    reciprocals: dict[int, int] = {}
    for index in live:
        op, args, detail = nodes[index]
        new = tuple(moved[arg] for arg in args)
        if index in free and (args[1] in fixed or uses[args[1]] > 1):
            if args[1] not in reciprocals:
                reciprocals[args[1]] = len(written)
                written.append(Node("inv", new[1:]))
            op, new = "mul", (new[0], reciprocals[args[1]])
        moved[index] = len(written)
        written.append(Node(op, new, detail))
    return Graph(written, [[moved[index] for index in result] for result in graph.results])


def with_sums_regrouped(graph: Graph, steady: Collection[int]) -> Graph:
    """Add the products in each sum last and one at a time, so that all of them can be fused.

    That takes fewer instructions, which wait longer for each other. So it pays only in a large graph.
    """
    nodes, live, fixed = graph.nodes, graph.needed(graph.roots), _steady_nodes(graph, steady)
    uses = Counter([*graph.roots, *(arg for index in live for arg in nodes[index].args)])
    written: list[Node] = []
    moved: dict[int, int] = {}
    sums: dict[int, list[tuple[int, int]]] = {}  # The terms of each, with their signs.

    def is_lone(index: int, *ops: str) -> bool:
        return nodes[index].op in ops and uses[index] == 1 and index not in fixed

    def write(node: Node) -> int:
        written.append(node)
        return len(written) - 1

    for index in live:
        op, args, detail = nodes[index]
        if op not in ("add", "sub") or index in fixed:
            moved[index] = write(Node(op, tuple(moved[arg] for arg in args), detail))
            continue
        sides = zip((1, 1 if op == "add" else -1), args, strict=True)
        parts = [(way, sums[arg] if is_lone(arg, "add", "sub") else [(1, arg)]) for way, arg in sides]
        terms = sums[index] = [(way * sign, term) for way, some in parts for sign, term in some]
        if len(terms) > _MOST_TERMS:
            terms = sums[index] = [(1, args[0]), (parts[1][0], args[1])]
        (way, first), *rest = sorted(terms, key=lambda each: is_lone(each[1], "mul", "sq"))
        total = moved[first]
        for sign, term in rest:
            pair = (moved[term], total) if sign > way else (total, moved[term])
            total, way = write(Node("add" if sign == way else "sub", pair)), max(way, sign)
        moved[index] = total
    return Graph(written, [[moved[index] for index in result] for result in graph.results])


def lift(graph: Graph, steady: Collection[int], argument: int) -> tuple[Graph, Graph]:
    """Split off all that depends on the `steady` arguments alone, so that it can be done once.

    The first graph computes those values. The second reads them as its argument number `argument`.
    (`casadi.extract_parametric` does this too, but returns broken expressions when the graph has call nodes.)
    """
    nodes, fixed = graph.nodes, _steady_nodes(graph, steady)
    moving = graph.needed(graph.roots, fixed)
    used = {*graph.roots, *(arg for index in moving for arg in nodes[index].args)}
    lifted = sorted(index for index in used & fixed if nodes[index].op != "const")
    rest = list(nodes)
    for position, index in enumerate(lifted):
        rest[index] = Node("input", detail=(argument, position))
    return Graph(nodes, [lifted]), Graph(rest, graph.results)


def angles_of(graph: Graph) -> list[int]:
    """The nodes whose sine or cosine is needed."""
    nodes = (graph.nodes[index] for index in graph.needed(graph.roots))
    return sorted({node.args[0] for node in nodes if node.op in ("sin", "cos")})


def with_anchors(graph: Graph) -> Graph:
    """With one more result: those angles, then their sines, and then their cosines."""
    angles = angles_of(graph)
    nodes = [*graph.nodes, *(Node(op, (angle,)) for op in ("sin", "cos") for angle in angles)]
    return Graph(nodes, [*graph.results, [*angles, *range(len(graph.nodes), len(nodes))]])


def fuse(graph: Graph) -> Graph:
    """Turn each product whose only use is a sum into a fused multiply-add.

    This is decided here, from the graph alone, so that rounding is the same at every width.
    """
    nodes, live = list(graph.nodes), graph.needed(graph.roots)
    uses = Counter([*graph.roots, *(arg for index in live for arg in nodes[index].args)])
    depth: dict[int, int] = {}
    for index in live:
        op, args, _ = nodes[index]
        depth[index] = 1 + max((depth[arg] for arg in args), default=0)
        if op not in ("add", "sub"):
            continue
        products = [side for side in (0, 1) if nodes[args[side]].op in ("mul", "sq") and uses[args[side]] == 1]
        if products:
            # Of two products, the one that is ready later gains more from being fused.
            side = max(products, key=lambda side: depth[args[side]])
            factors = nodes[args[side]].args
            fused = "fma" if op == "add" else ("fms", "fnma")[side]
            nodes[index] = Node(fused, (factors[0], factors[-1], args[1 - side]))
    return Graph(nodes, graph.results)
