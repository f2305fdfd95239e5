"""What `symbolic` gives."""

from __future__ import annotations

import functools

import sympy as sp

from linkwork.analysis.symbolic.deriving import Derivation
from linkwork.analysis.symbolic.page import Page
from linkwork.analysis.symbolic.reading import Expr
from linkwork.analysis.symbolic.tidying import replaced


class Symbolic:
    """A System's equations in SymPy. `print` shows them as text, and a notebook typesets them.

    A mechanism's are M(q) q'' + c(q, q') + g(q) = Q + J' lambda. For any other System, those terms are empty.

    Attributes:
        mass_matrix, coriolis, gravity, forces: M, c, g and Q, with a row for each coordinate.
        equations: one for each coordinate, and then one of first order for each other state.
        constraints: what each constraint keeps at zero. J is their Jacobian.
        coordinates, accelerations, multipliers: the symbols q, q'' and lambda.
        symbols: the symbol for "t", and for each state, input and parameter, by its name in the System.
        values: the number of each parameter's symbol, for `subs`.
        notes: what the equations leave out, in words.
    """

    def __init__(self, derived: Derivation, notes: list[str]) -> None:
        self._derived, self._page, self.notes = derived, Page(derived, notes), tuple(notes)
        # Without assumptions, they equal the symbols that a user makes.
        self._plain = {symbol: sp.Symbol(symbol.name) for symbol in derived.notation.spellings}
        self.symbols: dict[str, Expr] = {name: self._plain[symbol] for name, symbol in derived.symbols.items()}
        self.values = {self.symbols[name]: x for name, x in derived.system.params.items() if name in self.symbols}
        self.coordinates, self.accelerations, self.multipliers = (
            tuple(map(self._public, each)) for each in (derived.positions, derived.accelerations, derived.multipliers)
        )
        self.mass_matrix, self.coriolis, self.gravity, self.forces = (
            sp.ImmutableMatrix(self._public(each))
            for each in (derived.mass_matrix, derived.coriolis, derived.gravity, derived.forces)
        )
        self.constraints = sp.ImmutableMatrix(len(derived.gaps), 1, list(map(self._public, derived.gaps)))
        sides = [*derived.sides, *derived.first_order_sides]
        self.equations = tuple(sp.Eq(*map(self._public, each), evaluate=False) for each in sides)

    def _public(self, expression: Expr) -> Expr:
        return replaced(self._derived.spelt_out(expression), self._plain)

    @functools.cached_property
    def derivative(self) -> Expr:
        """Of each state, in the System's order, as a column. That of a linkage has the multipliers in it."""
        derived = self._derived
        rates = {self._plain[state]: self._public(rate) for state, rate in derived.first_order.items()}
        if derived.rates:
            speeds = list(map(self._public, derived.rates))
            rates |= zip(self.coordinates, speeds, strict=True)
            rates |= zip(speeds, derived.solved(self._public), strict=True)
        return sp.ImmutableMatrix([rates[self.symbols[name]] for name in derived.system.states])

    @functools.cached_property
    def latex(self) -> str:
        """The equations, the mass matrix and the notes, as an `aligned` environment for mathematical mode."""
        return self._page.latex()

    def _repr_latex_(self) -> str:
        return f"$$\n{self._page.latex(with_key=True)}\n$$"

    def __repr__(self) -> str:
        return self._page.text()
