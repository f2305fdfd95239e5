"""A symbol for each of a System's names, which no other has: in SymPy, in text and in LaTeX."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp

from linkwork.analysis.symbolic.reading import Expr
from linkwork.model.printed_form import Letter

_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau phi chi psi omega"
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_GREEK = frozenset(f"{_SMALL} {_CAPITAL}".split())
_ESCAPES = {sign: f"\\{sign}" for sign in "_%$#&{}"} | {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim "}
_ESCAPES |= {sign: f"{{{sign}}}" for sign in "<>|"}
# The usual letters for the settings of parts, as in "spring.stiffness". Any other is written as a word.
_USUAL = {
    "mass": "m",
    "length": "l",
    "radius": "r",
    "inertia": "I",
    "stiffness": "k",
    "damping": "b",
    "friction": "mu",
    "slip": "sigma",
    "drag_area": "A",
    "amplitude": "A",
    "frequency": "f",
    "phase": "phi",
    "ratio": "n",
    "voltage": "U",
    "current": "i",
    "resistance": "R",
    "inductance": "L",
    "constant": "K",
}


def escaped(text: str) -> str:
    """For LaTeX's mathematical mode, in which it reads as it stands."""
    pieces = re.split(f"([{re.escape(''.join(_ESCAPES))}])", text)
    return "".join(_ESCAPES.get(piece) or rf"\text{{{piece}}}" for piece in pieces if piece)


def _typeset(word: str) -> str:
    if len(word) == 1 and not word.isascii():
        size, _, name = unicodedata.name(word, "").removeprefix("GREEK ").partition(" LETTER ")
        name = (name.lower() if size == "SMALL" else name.title()).replace("amda", "ambda")
        return f"\\{name}" if name in _GREEK else escaped(word)
    if word in _GREEK:
        return f"\\{word}"
    return word if re.fullmatch(r"[A-Za-z]|[0-9,]+", word) else escaped(word)


class Spelling(NamedTuple):
    """`dots` counts derivatives in time. `own` is the user's name, if that is what the symbol is called."""

    letter: str
    subscript: str = ""
    dots: int = 0
    own: str = ""

    @property
    def name(self) -> str:
        if self.own and not self.dots:
            return self.own
        words = self.letter + ("", "dot", "ddot")[self.dots], self.subscript
        return re.sub(r"\W", "_", "_".join(filter(None, words)))

    @property
    def text(self) -> str:
        return self._replace(dots=0).name + "'" * self.dots

    @property
    def latex(self) -> str:
        letter = _typeset(self.letter)
        letter = ("{}", r"\dot{{{}}}", r"\ddot{{{}}}")[self.dots].format(letter)
        return f"{letter}_{{{_typeset(self.subscript)}}}" if self.subscript else letter


def _spellings(name: str) -> Iterator[Spelling]:
    """From the shortest to the plainest. This is only typography: nothing else is taken from a name."""
    owner, _, key = name.rpartition(".")
    if owner:
        yield Spelling(_USUAL.get(key, key), owner)
        return
    own = name if name.isidentifier() else ""
    if found := re.fullmatch(r"([^\W\d_]+)(?:(\d+)|_([^\W_]+))", name):
        letter, subscript = found[1], found[2] or found[3]
        if len(letter) == 1 or letter in _GREEK:
            yield Spelling(letter, subscript, own=own)
    yield Spelling(name, own=own)


class Notation:
    def __init__(self) -> None:
        self.spellings: dict[Expr, Spelling] = {}
        self._taken = {"pi"}

    def _first_free(self, *wanted: Spelling) -> Expr:
        last = wanted[-1]._replace(own="")
        numbered = (last._replace(subscript=f"{last.subscript},{n}".lstrip(",")) for n in itertools.count(2))
        for spelling in itertools.chain(wanted, numbered):
            looks = {spelling.name, spelling.text, spelling.latex.replace(r"\text", "")}
            if self._taken.isdisjoint(looks):
                break
        self._taken |= looks
        self.spellings[symbol := sp.Symbol(spelling.name, real=True)] = spelling
        return symbol

    def named(self, name: str) -> Expr:
        return self._first_free(*_spellings(name))

    def lettered(self, letter: Letter) -> Expr:
        return self._first_free(Spelling(*letter))

    def dotted(self, symbol: Expr) -> Expr:
        """It looks like no other, since `symbol` does not. Only its name in SymPy may be taken, as "xdot" often is."""
        spelling = self.spellings[symbol]._replace(dots=self.spellings[symbol].dots + 1)
        name = next(name for n in itertools.count() if (name := spelling.name + "_" * n) not in self._taken)
        self._taken.add(name)
        self.spellings[symbol := sp.Symbol(name, real=True)] = spelling
        return symbol
