"""Lagrange's equations, from the form that a mechanism keeps; and the first-order equations of any other state."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence

import sympy as sp

from linkwork.analysis.symbolic.notation import Notation
from linkwork.analysis.symbolic.reading import Expr, Reader
from linkwork.analysis.symbolic.tidying import Tidier, length, replaced
from linkwork.model.printed_form import Letter, PrintedForm, Terms
from linkwork.model.system import System

# A part of a force that is no longer than this is not worth a letter.
_SHORT = 4
# One that is longer than this, as a rope round pulleys is, would only grow if it were multiplied out.
_LONG = 400


def _slope(terms: Iterable[Expr], symbol: Expr) -> Expr:
    """As in a run, a jump has no slope."""
    slope = sp.Add(*(term.diff(symbol) for term in terms if term.has_free(symbol)))
    jumps = slope.atoms(sp.DiracDelta, sp.Subs, sp.Derivative)
    return slope.xreplace(dict.fromkeys(jumps, sp.S.Zero)) if jumps else slope


class Derivation:
    """M a + c + g = Q + J' lambda for the coordinates of `forms`, and `first_order` for the other states.

    Attributes:
        symbols: for the time and each state, input, parameter and direction of slip, but for those `left_out`.
        definitions: of the letters that stand for parts of Q. Each may use those before it.
        motions: for each prescribed motion that has no single formula, the symbols of it and its two derivatives.
    """

    def __init__(self, system: System, forms: Sequence[PrintedForm], *, all_params: bool) -> None:
        self.system, self.forms, self.notation = system, forms, Notation()
        self.symbols: dict[str, Expr] = {}
        self.definitions: dict[Expr, Expr] = {}
        self.motions: dict[tuple[int, int], list[Expr]] = {}  # By the form's number and its own.
        self.meanings: dict[Expr, str] = {}  # Of the symbols that are none of the System's names.
        self._values: dict[str, Expr] = {}
        self._readers = [Reader(system, form.terms, self._values) for form in forms]
        self._nodes = [Terms(*reader.results) for reader in self._readers]
        self.rate_of = {
            reader.name_of(position): reader.name_of(rate)
            for reader, nodes in zip(self._readers, self._nodes, strict=True)
            for position, rate in zip(nodes.positions, nodes.rates, strict=True)
        }
        self._name(all_params)
        self.positions = [self.symbols[name] for name in self.rate_of]
        self.rates = [self.symbols[name] for name in self.rate_of.values()]
        self.accelerations = list(map(self.notation.dotted, self.rates))
        self._name_motions()

        constant = {self.symbols.get(name) for name in system.params}
        self._tidier = Tidier(lambda symbol: symbol not in constant)
        self.first_order = self._first_order()
        self.first_order_sides = [(self.notation.dotted(state), rate) for state, rate in self.first_order.items()]
        self._changes = {self.symbols["t"]: sp.S.One, **self.first_order}
        self._changes |= zip(self.positions, self.rates, strict=True)
        self._changes |= {x: rate for motion in self.motions.values() for x, rate in itertools.pairwise(motion)}
        self._add_inertia(lagrangian := sp.Add(*self._read("lagrangian")))
        self._add_constraints(self._read("gaps"))
        self._add_forces(lagrangian.free_symbols)

    def _name(self, all_params: bool) -> None:
        system, notation, letters = self.system, self.notation, {"t": Letter("t")}
        for form, reader, nodes in zip(self.forms, self._readers, self._nodes, strict=True):
            for node, letter in zip(nodes.lettered, form.legend.lettered, strict=True):
                letters.setdefault(reader.name_of(node), letter)
        spare = set[str]()
        for form in (form for form in self.forms if form.legend.has_spare_params and not all_params):
            used = (form.terms.jac_sparsity(result, 4).get_col() for result in range(form.terms.n_out()))
            spare |= {list(system.params)[place] for places in used for place in places}
        self.left_out = [name for name, x in system.params.items() if not x and name in spare - set(system.signals)]
        names = ["t", *system.states, *system.inputs, *system.params, *system.structure.friction_modes]
        unnamed = {*self.left_out, *self.rate_of.values()}
        for name in sorted((name for name in names if name not in unnamed), key=lambda name: name not in letters):
            self.symbols[name] = notation.lettered(letters[name]) if name in letters else notation.named(name)
        self.symbols |= {rate: notation.dotted(self.symbols[name]) for name, rate in self.rate_of.items()}
        self.symbols = {name: self.symbols[name] for name in names if name in self.symbols}
        self._values |= self.symbols | dict.fromkeys([*self.left_out, *system.structure.loose_modes], sp.S.Zero)

    def _name_motions(self) -> None:
        for number, (form, reader, nodes) in enumerate(zip(self.forms, self._readers, self._nodes, strict=True)):
            for place, name in enumerate(form.legend.motions):
                position, speed, _ = nodes.motions[3 * place : 3 * place + 3]
                if reader.is_in_pieces(position):
                    symbols = self.motions[number, place] = [self.notation.lettered(Letter("s", name))]
                    symbols += [first := self.notation.dotted(symbols[0]), self.notation.dotted(first)]
                    self.meanings[symbols[0]] = f'the position that the motion "{name}" prescribes, a function of t'
                    reader.stand_in(position, symbols[0])
                    if reader.is_in_pieces(speed):
                        reader.stand_in(speed, first)

    def _read(self, field: str) -> list[Expr]:
        pairs = zip(self._readers, self._nodes, strict=True)
        return [each for reader, nodes in pairs for each in reader.read(getattr(nodes, field))]

    def _first_order(self) -> dict[Expr, Expr]:
        """The user's own are left as they were written."""
        system, second_order = self.system, {*self.rate_of, *self.rate_of.values()}
        reader = Reader(system, system.equations.derivative, self._values)
        nodes = {name: n for name, n in zip(system.states, reader.results[0], strict=True) if name not in second_order}
        # These are printed for a contact that slips.
        slips = [self.symbols[name] for name in system.structure.friction_modes]
        slipping = {sp.Eq(slip, 0): sp.false for slip in slips} | {sp.Ne(slip, 0): sp.true for slip in slips}
        found = (replaced(each, slipping) for each in reader.read(nodes.values()))
        shortened = self._shorter if self.forms else lambda each: each
        return {self.symbols[name]: shortened(each) for name, each in zip(nodes, found, strict=True)}

    def _shorter(self, expression: Expr) -> Expr:
        if length(expression) > _LONG:
            return expression
        return min(expression, self._tidier.gathered(expression), key=length)

    def _drift(self, terms: Sequence[Expr]) -> Expr:
        """The derivative in time, but for what the accelerations add."""
        return sp.Add(*(_slope(terms, symbol) * rate for symbol, rate in self._changes.items()))

    def _add_inertia(self, lagrangian: Expr) -> None:
        tidier, size = self._tidier, len(self.rates)
        terms, tidy = tidier.terms(lagrangian), tidier.by_motion
        self.mass_matrix, self.coriolis, self.gravity = sp.zeros(size, size), sp.zeros(size, 1), sp.zeros(size, 1)
        for row, (position, rate) in enumerate(zip(self.positions, self.rates, strict=True)):
            momentum = tidier.terms(_slope(terms, rate))
            for place in range(row, size):
                entry = tidier.gathered(_slope(momentum, self.rates[place]))
                self.mass_matrix[row, place] = self.mass_matrix[place, row] = entry
            rest = tidier.terms(self._drift(momentum) - _slope(terms, position))
            moving, still = sp.sift(rest, lambda term: term.has_free(*self.rates), binary=True)
            self.coriolis[row], self.gravity[row] = tidy(sp.Add(*moving)), tidy(sp.Add(*still))

    def _add_constraints(self, gaps: list[Expr]) -> None:
        rows = [row for form in self.forms for row in form.legend.gaps]
        self.gaps = list(map(self._shorter, gaps))
        self.multipliers = [self.notation.lettered(Letter("lambda", str(n + 1))) for n in range(len(rows))]
        self.meanings |= {x: f"the multiplier of {row.owner}" for x, row in zip(self.multipliers, rows, strict=True)}
        self.jacobian = sp.zeros(len(rows), len(self.rates))
        for number, (row, gap) in enumerate(zip(rows, self.gaps, strict=True)):
            for place, symbol in enumerate(self.positions if row.holonomic else self.rates):
                self.jacobian[number, place] = self._shorter(_slope([gap], symbol))

    def _add_forces(self, inertial: set[Expr]) -> None:
        for form, reader, nodes in zip(self.forms, self._readers, self._nodes, strict=True):
            for letter, node in zip(form.legend.lettered, nodes.lettered, strict=True):
                if reader.is_computed(node):
                    value = self._shorter(*reader.read([node]))
                    if length(value) > _SHORT:
                        self.definitions[symbol := self.notation.lettered(letter)] = value
                    reader.stand_in(node, symbol if length(value) > _SHORT else value)
            for guarded, plain in zip(nodes.restated[::2], nodes.restated[1::2], strict=True):
                if reader.is_computed(guarded):
                    reader.stand_in(guarded, *reader.read([plain]))
        system = self.system
        strengths = [*self.definitions, *(self.symbols.get(name) for name in (*system.inputs, *system.params))]
        strengths = [symbol for symbol in strengths if symbol is not None and symbol not in inertial]
        forces = [self._tidier.by_strength(each, strengths) for each in self._read("forces")]
        self.forces = sp.Matrix(len(self.rates), 1, forces)

    @functools.cached_property
    def sides(self) -> list[tuple[Expr, Expr]]:
        """Of each coordinate's equation."""
        left = self.mass_matrix * sp.Matrix(len(self.rates), 1, self.accelerations) + self.coriolis + self.gravity
        right = self.forces + self.jacobian.T * sp.Matrix(len(self.gaps), 1, self.multipliers)
        return list(zip(left, right, strict=True))

    def spelt_out(self, expression: Expr) -> Expr:
        """Without the letters of the `definitions`."""
        for symbol, value in reversed(self.definitions.items()):
            expression = replaced(expression, {symbol: value})
        return expression

    def solved(self, final: Callable[[Expr], Expr]) -> list[Expr]:
        """The accelerations, from `final` of the terms. Past three coordinates, determinants would be too long."""
        right = final(sp.Matrix([right for _, right in self.sides]) - self.coriolis - self.gravity)
        if len(self.rates) > 3:
            return _eliminated(final(self.mass_matrix).tolist(), list(right))
        blank = sp.Matrix(*self.mass_matrix.shape, lambda *_: sp.Dummy())
        entries = dict(zip(blank, self.mass_matrix, strict=True))
        determinant, adjugate = blank.det(), blank.adjugate()

        def tidy(expression: Expr) -> Expr:
            return final(self._shorter(expression.xreplace(entries)))

        return list(adjugate.applyfunc(tidy) * right / tidy(determinant))


def _eliminated(matrix: list[list[Expr]], right: list[Expr]) -> list[Expr]:
    """Gauss's method. A mass matrix needs no pivoting, and SymPy's search for pivots would try to simplify."""
    if not right:
        return []
    (pivot, *first), *rows = matrix
    shares = [row[0] / pivot for row in rows]
    smaller = [
        [x - share * y for x, y in zip(row[1:], first, strict=True)] for row, share in zip(rows, shares, strict=True)
    ]
    rest = _eliminated(smaller, [x - share * right[0] for x, share in zip(right[1:], shares, strict=True)])
    return [(right[0] - sp.Add(*(x * y for x, y in zip(first, rest, strict=True)))) / pivot, *rest]
