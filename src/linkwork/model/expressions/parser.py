"""Equations written as text. A parser of our own builds the expression, so nothing in the text is ever executed.

Python's parser would not do: it reads ^ with the wrong precedence, and refuses names like lambda.
"""

import math
import re
from collections.abc import Callable, Collection
from typing import NamedTuple, NoReturn

from linkwork.errors import InputError, plural, suggestion
from linkwork.model.draft import Draft, Expression
from linkwork.model.expressions import operations

MOST_CHARACTERS, MOST_NESTING = 100_000, 100

_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>[^\W\d]\w*(?:\.\w+)*)"
    r"|(?P<sign>\*\*|[<>=!]=|\S)|(?P<end>$))"
)
# sign: (how tightly it binds, the operation, whether the operands change places)
_BINARY = {
    "or": (2, "logical_or", False),
    "and": (3, "logical_and", False),
    "<": (5, "less", False),
    "<=": (5, "less_equal", False),
    ">": (5, "less", True),
    ">=": (5, "less_equal", True),
    "==": (5, "equal", False),
    "!=": (5, "not_equal", False),
    "+": (6, "add", False),
    "-": (6, "subtract", False),
    "*": (7, "multiply", False),
    "/": (7, "divide", False),
    "%": (7, "remainder", False),
    "^": (9, "power", False),
    "**": (9, "power", False),
}
_CHOICE, _NOT, _COMPARISON, _SIGN, _POWER = 1, 4, 5, 8, 9
_ARITIES = (
    dict.fromkeys(["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"], 1)
    | dict.fromkeys(["exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "cbrt", "erf"], 1)
    | dict.fromkeys(["abs", "sign", "floor", "ceil", "radians", "degrees"], 1)
    | dict.fromkeys(["atan2", "hypot", "min", "max", "mod", "pow"], 2)
    | {"where": 3, "clip": 3}
)


class _Token(NamedTuple):
    kind: str
    text: str
    column: int

    @property
    def quoted(self) -> str:
        return f'"{self.text}"' if self.text else "the end"


def parse(text: str, draft: Draft | None, known: Collection[str], look_up: Callable[[str], Expression]) -> Expression:
    """`look_up` gives the expression of each of the `known` names. With a draft, t < 5 becomes its breakpoint."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}.")
    parser = _Parser(text, draft, known, look_up)
    expression = parser.expression(0, 0)
    if parser.next.kind != "end":
        parser.refuse(parser.next, f'expected an operator such as * before "{parser.next.text}".')
    return expression


class _Parser:
    """Pratt's method: an expression takes in operators for as long as they bind more tightly than its floor."""

    def __init__(
        self, text: str, draft: Draft | None, known: Collection[str], look_up: Callable[[str], Expression]
    ) -> None:
        self._text, self._draft, self._known, self._look_up = text, draft, known, look_up
        self._matches = _TOKEN.finditer(text.replace("\N{MINUS SIGN}", "-"))
        self.next = _Token("start", "", 0)
        self._take()

    def _take(self) -> _Token:
        token = self.next
        if token.kind != "end":
            match = next(self._matches)
            kind = match.lastgroup or "end"
            self.next = _Token(kind, match[kind], match.start(kind) + 1)
        return token

    def refuse(self, token: _Token, problem: str) -> NoReturn:
        first = max(0, token.column - 40)
        excerpt = "..." * bool(first) + self._text[first : first + 80] + "..." * (len(self._text) > first + 80)
        raise InputError(f'column {token.column} of "{excerpt}": {problem}')

    def _expect(self, text: str) -> None:
        if self.next.text != text:
            self.refuse(self.next, f'expected "{text}", but found {self.next.quoted}.')
        self._take()

    def _apply(self, name: str, *arguments: Expression) -> Expression:
        return operations.apply(self._draft, operations.SYNONYMS.get(name, name), *arguments)

    def expression(self, floor: int, depth: int) -> Expression:
        if depth > MOST_NESTING:
            self.refuse(self.next, f"the nesting is more than {MOST_NESTING} deep.")
        value, compared = self._operand(depth), None
        while self.next.text in _BINARY and _BINARY[self.next.text][0] > floor:
            binding, name, swapped = _BINARY[self._take().text]
            right = self.expression(_SIGN if binding == _POWER else binding, depth + 1)
            # As in Python, a < b < c means a < b and b < c.
            chained = binding == _COMPARISON and compared is not None
            left = compared if chained else value
            result = self._apply(name, *((right, left) if swapped else (left, right)))
            value = self._apply("logical_and", value, result) if chained else result
            compared = right if binding == _COMPARISON else None
        if self.next.text == "if" and floor < _CHOICE:
            self._take()
            condition = self.expression(_CHOICE, depth + 1)
            self._expect("else")
            return self._apply("where", condition, value, self.expression(0, depth + 1))
        return value

    def _operand(self, depth: int) -> Expression:
        token = self._take()
        if token.kind == "number":
            return float(token.text)
        if token.text == "(":
            value = self.expression(0, depth + 1)
            self._expect(")")
            return value
        if token.text in ("+", "-"):
            value = self.expression(_SIGN, depth + 1)
            return -value if token.text == "-" else value
        if token.text == "not":
            return self._apply("logical_not", self.expression(_NOT, depth + 1))
        if token.kind != "name":
            self.refuse(token, f"expected a number or a name, but found {token.quoted}.")
        if "." in token.text and token.text not in self._known:
            advice = suggestion(token.text, self._known)
            self.refuse(token, f"{token.quoted} is not a name here, and attributes are not allowed. {advice}")
        return self._call(token, depth) if self.next.text == "(" else self._name(token)

    def _name(self, token: _Token) -> Expression:
        if token.text in self._known:
            return self._look_up(token.text)
        if token.text not in ("pi", "π"):
            self.refuse(token, f'unknown name "{token.text}". {suggestion(token.text, self._known)}')
        return math.pi

    def _call(self, token: _Token, depth: int) -> Expression:
        name = token.text.replace("arc", "a", 1) if token.text.startswith("arc") else token.text
        if name not in _ARITIES:
            advice = "To multiply, write a *." if name in self._known else suggestion(name, _ARITIES)
            self.refuse(token, f'unknown function "{token.text}". {advice}')
        self._take()
        arguments = [self.expression(0, depth + 1)]
        while self.next.text == ",":
            self._take()
            arguments.append(self.expression(0, depth + 1))
        self._expect(")")
        if len(arguments) != _ARITIES[name]:
            self.refuse(token, f"{name} takes {plural(_ARITIES[name], 'value')}, but has {len(arguments)}.")
        if name == "clip":
            return self._apply("min", self._apply("max", *arguments[:2]), arguments[2])
        return self._apply(name, *arguments)
