"""Conversions between the commonest units, without the half second that it takes to load Pint."""

import ast
import re
from collections import Counter
from fractions import Fraction
from math import pi
from typing import NamedTuple

# All that Python's own parser is shown.
_PLAIN = re.compile(r"(?:[A-Za-z%*/()]|[1-4](?![\w%])|\^){0,40}")
_BASE = ("m", "kg", "s", "A", "rad")
_DERIVED = {"N": "kg*m/s^2", "J": "N*m", "W": "J/s", "V": "W/A", "ohm": "V/A", "H": "V*s/A"}
_PREFIXES = {"M": 6, "k": 3, "c": -2, "m": -3, "u": -6}
_PREFIXED = ["km", "cm", "mm", "ms", "us", "mA", "mN", "kN", "MN", "mV", "mH", "uH"]
# Each as a multiple of others.
_UNITS = {
    **{name: (Fraction(1), meaning) for name, meaning in _DERIVED.items()},
    **{name: (Fraction(10) ** _PREFIXES[name[0]], name[1:]) for name in _PREFIXED},
    "g": (Fraction(1, 1000), "kg"),
    "min": (Fraction(60), "s"),
    "h": (Fraction(3600), "s"),
    "inch": (Fraction(254, 10_000), "m"),
    "ft": (Fraction(3048, 10_000), "m"),
    "lb": (Fraction(45_359_237, 10**8), "kg"),
    "turn": (2 * Fraction(pi), "rad"),
    "deg": (Fraction(pi) / 180, "rad"),
    "rpm": (Fraction(pi) / 30, "rad/s"),
    "percent": (Fraction(1, 100), "1"),
}


class _Unit(NamedTuple):
    size: Fraction
    powers: Counter[str]


def factor(found: str, wanted: str) -> float | None:
    """How many of `wanted` make one of `found`. None if either is not common, or they differ, even in radians."""
    try:
        have, need = _parsed(found), _parsed(wanted)
    except (SyntaxError, LookupError):
        return None
    return float(have.size / need.size) if have.powers == need.powers else None


def size(unit: str) -> float | None:
    """In SI. None if it is not common."""
    try:
        return float(_parsed(unit).size)
    except (SyntaxError, LookupError):
        return None


def table() -> dict[str, tuple[float, dict[str, int]]]:
    """Each name's size in SI and its powers of the base units, for a page to read typed values by."""
    known = {name: _parsed(name) for name in (*_BASE, *_UNITS)}
    return {name: (float(unit.size), dict(unit.powers)) for name, unit in known.items()}


def _parsed(text: str) -> _Unit:
    if not _PLAIN.fullmatch(text):
        raise LookupError
    text = "1" + text if text[:1] in ("", "/") else text
    return _unit(ast.parse(text.replace("^", "**").replace("%", "percent"), mode="eval").body, 1)


def _unit(node: ast.expr, power: int) -> _Unit:
    match node:
        case ast.Constant(value) if repr(value) == "1":
            return _Unit(Fraction(1), Counter())
        case ast.Name(name) if name in _BASE:
            return _Unit(Fraction(1), Counter({name: power}))
        case ast.Name(name):
            size, meaning = _UNITS[name]
            inner = _parsed(meaning)
            return _Unit((size * inner.size) ** power, Counter({key: n * power for key, n in inner.powers.items()}))
        case ast.BinOp(left, ast.Pow(), ast.Constant(int(exponent))) if repr(exponent) in "234":
            return _unit(left, power * exponent)
        case ast.BinOp(left, ast.Mult() | ast.Div() as operation, right):
            first, second = _unit(left, power), _unit(right, -power if isinstance(operation, ast.Div) else power)
            first.powers.update(second.powers)
            return _Unit(first.size * second.size, first.powers)
    raise LookupError
