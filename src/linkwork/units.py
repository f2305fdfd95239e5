"""Quantities with units, such as "90 deg", as SI numbers."""

import functools
import math
import re
import unicodedata
from typing import TYPE_CHECKING

from linkwork import common_units
from linkwork.errors import InputError, LinkworkError, finite

if TYPE_CHECKING:
    import pint

_LONGEST = 100

GRAVITY = 9.81  # m/s^2
_SPELLINGS = {"s": "s", "ms": "ms", "秒": "s", "度": "deg"} | {each: each for each in ("rad", "deg", "rad/s", "deg/s")}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# A number, or a multiple or fraction of pi, and then whatever is left as the unit.
_QUANTITY = re.compile(
    rf"(?P<sign>[-+]?)\s*(?=[\d.]|pi\b|π)(?P<factor>{_NUMBER})?(?P<pi>\s*\*?\s*(?:pi\b|π))?(?:\s*/\s*(?P<divisor>{_NUMBER}))?\s*(?P<unit>.*)"
)
# Names with small powers, multiplied and divided. Pint would also do arithmetic, such as 9**9**9.
_UNIT = re.compile(
    r"(?:1\s*(?=/))?(?:[\s*/()·]*(?:[^\W\d]++|[°%])\)*(?:\s*(?:\^|\*\*)\s*-?\d(?:\.\d)?(?![\d^])\)*|⁻?[¹²³⁴])?)++"
)


@functools.cache
def _registry() -> "pint.UnitRegistry[float]":
    try:
        import pint  # It takes half a second to load, so a file with only common units does not pay for it.

        return pint.UnitRegistry()
    except Exception as error:  # Versions that do not fit each other can raise anything.
        raise LinkworkError(
            f"units cannot be read, since Pint does not load ({error}). Run: pip install --upgrade pint"
        ) from error


def _parsed(key: str, given: str, unit: str) -> re.Match[str]:
    text = "".join(c if c in "⁻¹²³⁴" else unicodedata.normalize("NFKC", c) for c in given[: _LONGEST + 1])
    match = _QUANTITY.fullmatch(text.replace("\N{MINUS SIGN}", "-").strip())
    if len(given) > _LONGEST or not match or (match["unit"] and not _UNIT.fullmatch(match["unit"])):
        hint = " Write decimals with a point." if re.search(r"\d,\d", text) else ""
        example = f'a number, or one with a unit like "1.5 {unit}"' if unit else "a number"
        raise InputError.of(key, f'must be {example}, but is "{given:.{_LONGEST}}".{hint}')
    return match


def to_si(key: str, given: object, unit: str) -> float:
    """A plain number is taken to be in `unit` already. Text is a number with a unit that converts to it."""
    if not isinstance(given, str):
        return finite(key, given)
    match = _parsed(key, given, unit)
    number = float(match["sign"] + (match["factor"] or "1")) * (math.pi if match["pi"] else 1)
    number = finite(key, number / (float(match["divisor"] or 1) or math.nan))
    return finite(key, number * _factor(key, given, match["unit"], unit)) if match["unit"] else number


def each_to_si(key: str, given: object, unit: str) -> float | list[float]:
    """One quantity, or a list of them."""
    return [to_si(key, each, unit) for each in given] if isinstance(given, list) else to_si(key, given, unit)


def _root(unit: str, size: float = 1.0) -> "pint.facets.plain.PlainQuantity[float]":
    if unit and not _UNIT.fullmatch(unit):
        raise ValueError(unit)
    return _registry().Quantity(size, "1" + unit if unit.startswith("/") else unit).to_root_units()


def _factor(key: str, given: str, found: str, wanted: str) -> float:
    if (common := common_units.factor(found, wanted)) is not None:
        return common
    _registry()  # If this fails, the unit is not to blame.
    try:
        have = _root(found)
    except Exception:  # Pint's parser raises all sorts.
        raise InputError.of(key, f'is "{given}", but "{found}" is not a unit. Use one like {wanted or "%"}.') from None
    if _root(found, 0.0).magnitude:
        raise InputError.of(key, f'is "{given}", a unit whose zero is not nothing. Give kelvin or a plain ratio.')
    try:
        need = _root(wanted)
    except Exception:
        raise InputError.of(key, f'is measured in "{wanted}", so give it as a plain number.') from None
    # Pint takes an angle for a pure number. That would let degrees pass for a ratio, and 1 Hz for 1 rad/s.
    angles = [dict(quantity.unit_items()).get("radian", 0) for quantity in (have, need)]
    cycles = re.search(r"Hz|hertz", found) and angles[1]
    mixed = angles[0] != angles[1] and (angles[0] or wanted == "rad")
    if have.dimensionality != need.dimensionality or cycles or mixed:
        expected = f"{wanted}, or a unit that converts to it" if wanted else "a plain number"
        raise InputError.of(key, f'is "{given}", but needs {expected}.')
    return have.magnitude / need.magnitude


def si_unit_of(key: str, given: object) -> str:
    """The SI unit that a quantity implies: its own if that is SI already, and none for a plain number."""
    if not isinstance(given, str) or not (unit := _parsed(key, given, "")["unit"]):
        return ""
    _factor(key, given, unit, unit)
    base = _root(unit).to_base_units()
    return unit if math.isclose(base.magnitude, 1) else f"{base.units:~C}".replace("**", "^")


def factor(key: str, found: str, wanted: str) -> float:
    """What to multiply a column in the unit `found` by. Records of ground motion are in g, which is taken as 9.81."""
    if not (found and wanted) or found == wanted:
        return 1.0
    if found.lower() == "g" and wanted == "m/s^2":
        return GRAVITY
    plain = re.sub(r"(?<=[a-z])(\d)$", r"^\1", _SPELLINGS.get(found.lower(), found))
    return to_si(key, f"1 {plain}", wanted)


def ratio(found: str, wanted: str) -> float | None:
    """How many of the unit `wanted` make one of `found`: NaN if no factor converts them, and None if one is no unit."""
    if found == wanted:
        return 1.0
    _registry()
    try:
        have, need = _root(found), _root(wanted)
        zeros = [_root(unit, 0.0).magnitude for unit in (found, wanted)]
    except Exception:  # Pint's parser raises all sorts.
        return None
    if have.dimensionality != need.dimensionality or not math.isclose(*zeros):
        return math.nan
    cycles = [bool(re.search(r"Hz|hertz", unit)) for unit in (found, wanted)]
    angles = ["radian" in dict(quantity.unit_items()) for quantity in (have, need)]
    turns = (cycles[0] and angles[1]) - (cycles[1] and angles[0])  # Pint would take 1 Hz for 1 rad/s.
    return have.magnitude / need.magnitude * math.tau**turns
