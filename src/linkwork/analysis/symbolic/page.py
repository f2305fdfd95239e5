"""A derivation laid out as a page, of text or of LaTeX."""

from __future__ import annotations

import functools
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import sympy as sp

from linkwork.analysis.symbolic.deriving import Derivation
from linkwork.analysis.symbolic.notation import escaped
from linkwork.analysis.symbolic.printing import Latex, Text
from linkwork.analysis.symbolic.reading import Expr
from linkwork.analysis.symbolic.tidying import length, replaced
from linkwork.model.printed_form import Letter

# In characters: of a line of text, and of what a line of LaTeX shows.
_TEXT_WIDTH, _LATEX_WIDTH = 110, 62
# A root or a choice that is longer than this, and comes more than once, is given a letter.
_LONG = 16
_LONG_TERM = 50
_MASS_MATRIX = "Mass matrix, which is symmetric"


class Line(NamedTuple):
    left: Expr
    right: Expr


def _shown_width(latex: str) -> int:
    return len(re.sub(r"\\(left|right|text|d?dot|t?frac|,)|[{}_^ ]", "", re.sub(r"\\(theta|lambda|tau)", "x", latex)))


def _in_words(text: str) -> str:
    """With a unit's power raised, and without the quotation marks that TeX would set the wrong way round."""
    return re.sub(r"\\wedge \\text\{(-?\d+)", r"^{\1}\\text{", escaped(text.replace('"', "")))


def _wrapped(pieces: Sequence[str], most: int, width: Callable[[str], int]) -> list[str]:
    """A right side that would be split starts a line, unless the left is short."""
    lines = [pieces[0]]
    for number, piece in enumerate(pieces[1:], start=1):
        coming = " ".join(pieces[number:]) if piece.startswith("=") else piece
        if piece != "= 0" and width(lines[-1]) > most / 6 and width(lines[-1]) + width(coming) > most:
            lines.append(piece)
        else:
            lines[-1] += f" {piece}"
    return lines


class Page:
    def __init__(self, derived: Derivation, notes: Sequence[str]) -> None:
        self._derived, self._notes, notation = derived, notes, derived.notation
        self._sections = self._laid_out()
        self._used = {
            x for lines in self._sections.values() for line in lines for side in line for x in side.free_symbols
        }
        self._abbreviate()
        self._sections = {title: lines for title, lines in self._sections.items() if lines}
        constants = [derived.symbols[name] for name in derived.system.params if name in derived.symbols]
        self._text, self._latex = (kind(notation, constants, derived.multipliers) for kind in (Text, Latex))

    def _laid_out(self) -> dict[str, list[Line]]:
        """Where a constraint's slopes are long, it gets a letter, and they are only indicated."""
        derived = self._derived
        slopes, gaps = derived.jacobian.copy(), list(derived.gaps)
        needed, definitions = set(derived.forces.free_symbols), list[Line]()
        for symbol, value in reversed(derived.definitions.items()):
            if symbol in needed:
                needed |= value.free_symbols
                definitions.append(Line(symbol, value))
        for number, gap in enumerate(derived.gaps):
            if max(map(length, slopes[number, :])) > _LONG_TERM:
                gaps[number] = derived.notation.lettered(Letter("Phi", str(number + 1)))
                definitions.append(Line(gaps[number], gap))
                for place, x in enumerate(derived.rates if gap.has_free(*derived.rates) else derived.positions):
                    slopes[number, place] = sp.Derivative(gaps[number], x) if gap.has_free(x) else 0
        rights = derived.forces + slopes.T * sp.Matrix(len(gaps), 1, derived.multipliers)
        return {
            "Equations of motion": [Line(left, right) for (left, _), right in zip(derived.sides, rights, strict=True)],
            "Other states" if derived.rates else "Equations": [Line(*sides) for sides in derived.first_order_sides],
            "Constraints": [Line(gap, sp.S.Zero) for gap in gaps],
            "where": definitions,
        }

    def _abbreviate(self) -> None:
        for number in range(1, 100):
            sides = (side for lines in self._sections.values() for line in lines for side in line)
            counts = Counter(part for side in sides for term in sp.Add.make_args(side) for part in _nameable(term))
            repeated = [part for part, count in counts.items() if count > 1]
            if not repeated:
                return
            part, symbol = min(repeated, key=length), self._derived.notation.lettered(Letter("w", str(number)))
            swap = functools.partial(_swapped, part=part, symbol=symbol)
            self._sections = {title: [Line(*map(swap, x)) for x in lines] for title, lines in self._sections.items()}
            self._sections["where"].append(Line(symbol, part))

    def _entries(self) -> Iterator[tuple[str, Expr]]:
        """Of the mass matrix, on and above its diagonal, but for the zeros."""
        matrix = self._derived.mass_matrix
        for row in range(matrix.rows):
            yield from ((f"{row + 1},{n + 1}", matrix[row, n]) for n in range(row, matrix.cols) if matrix[row, n] != 0)

    def _key(self) -> list[tuple[Expr, str]]:
        """What the symbols stand for."""
        derived, found = self._derived, []
        system = derived.system
        for name, symbol in derived.symbols.items():
            unit = system.units.get(name, "")
            if name in system.params and name not in system.signals and symbol in self._used:
                found.append((symbol, f"{name} = {system.params[name]:.6g} {unit}".rstrip()))
            elif name in system.states or (name != "t" and symbol in self._used):
                kind = "state" if name in system.states else "input" if name in system.inputs else "varies"
                found.append((symbol, f"{name} ({', '.join(filter(None, [kind, unit]))})"))
        return [*found, *derived.meanings.items()]

    @staticmethod
    def _pieces(printer: Text | Latex, line: Line) -> list[str]:
        first, *rest = printer.terms(line.right)
        return [*printer.terms(line.left), f"= {first}", *rest]

    def text(self) -> str:
        printer, blocks = self._text, []
        sections = {title: [self._pieces(printer, x) for x in lines] for title, lines in self._sections.items()}
        if self._derived.rates:
            sections[_MASS_MATRIX] = [[f"M[{at}] =", *printer.terms(x)] for at, x in self._entries()]
        for title, equations in sections.items():
            blocks.append([f"{title}:", *("  " + "\n      ".join(_wrapped(x, _TEXT_WIDTH, len)) for x in equations)])
        key = {printer.doprint(symbol): meaning for symbol, meaning in self._key()}
        blocks.append(["Symbols:", *(f"  {x:{max(map(len, key))}}  {meaning}" for x, meaning in key.items())])
        if self._notes:
            blocks.append([textwrap.fill(note, _TEXT_WIDTH) for note in self._notes])
        return "\n\n".join(map("\n".join, blocks))

    def latex(self, *, with_key: bool = False) -> str:
        printer, blocks = self._latex, []

        def rows(pieces: list[str]) -> list[str]:
            first, *rest = _wrapped(pieces, _LATEX_WIDTH, _shown_width)
            return [first, *(rf"\qquad {{}} {each}" for each in rest)]

        for number, (title, lines) in enumerate(self._sections.items()):
            heading = [escaped(f"{title}:")] * bool(number)
            blocks.append([*heading, *(row for line in lines for row in rows(self._pieces(printer, line)))])
        if self._derived.rates:
            cells = [list(map(printer.doprint, row)) for row in self._derived.mass_matrix.tolist()]
            if len(cells) <= 10 and sum(max(map(_shown_width, row)) + 2 for row in cells) <= _LATEX_WIDTH + 10:
                blocks.append([r"M = \begin{bmatrix} " + r" \\ ".join(map(" & ".join, cells)) + r" \end{bmatrix}"])
            else:
                entries = (rows([f"M_{{{at}}} =", *printer.terms(x)]) for at, x in self._entries())
                blocks.append([escaped(f"{_MASS_MATRIX}:"), *(row for entry in entries for row in entry)])
        if with_key:
            key = [printer.doprint(symbol) + _in_words(f": {meaning}") + r" \quad" for symbol, meaning in self._key()]
            blocks.append(_wrapped(key, _LATEX_WIDTH + 20, _shown_width))
        if self._notes:
            blocks.append([escaped(line) for note in self._notes for line in textwrap.wrap(note, 75)])
        body = " \\\\[1.5ex]\n".join(" \\\\\n".join(f"& {row}" for row in block) for block in blocks)
        return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"


def _nameable(term: Expr) -> Iterator[Expr]:
    """Its long roots, choices and functions; and if it would not fit a line, the sums in it too."""
    crowded = length(term) > _LONG_TERM
    for part in sp.preorder_traversal(term):
        is_root = part.is_Pow and part.exp.is_Rational and part.exp.q == 2
        is_whole = is_root or isinstance(part, sp.Function | sp.Min | sp.Max)
        if (is_whole or (crowded and part.is_Add)) and length(part) > (_LONG // 3 if crowded else _LONG):
            yield sp.sqrt(part.base) if is_root else part


def _swapped(expression: Expr, part: Expr, symbol: Expr) -> Expr:
    powers = (each for each in expression.atoms(sp.Pow) if part.is_Pow and each.base == part.base)
    return replaced(expression, {part: symbol, **{each: symbol ** (2 * each.exp) for each in powers}})
