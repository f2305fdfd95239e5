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
# Those that Pint lacks.
_SPELLINGS = {"ミリ秒": "ms", "秒": "s", "分": "min", "度": "deg", "回転": "turn", "rev": "turn", "r/min": "rpm"}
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
    return _registry().Quantity(size, _spelt(unit)).to_root_units()


def _spelt(unit: str) -> str:
    plain = re.sub(rf"\b({'|'.join(_SPELLINGS)})\b", lambda word: _SPELLINGS[word[0]], unit)
    return "1" + plain if plain.startswith("/") else plain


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
    cycles = angles[1] and angles[0] != angles[1] and _counts_cycles(found)
    mixed = angles[0] != angles[1] and (angles[0] or wanted == "rad")
    if have.dimensionality != need.dimensionality or cycles or mixed:
        expected = f"{wanted}, or a unit that converts to it" if wanted else "a plain number"
        cure = " It may count turns or radians, which differ by 2π. For turns, write rpm or turn/s." * bool(cycles)
        raise InputError.of(key, f'is "{given}", but needs {expected}.{cure}')
    return have.magnitude / need.magnitude


def si_unit_of(key: str, given: object) -> str:
    """The SI unit that a quantity implies: its own if that is SI already, and none for a plain number."""
    if not isinstance(given, str) or not (unit := _parsed(key, given, "")["unit"]):
        return ""
    _factor(key, given, unit, unit)
    base = _root(unit).to_base_units()
    return unit if math.isclose(base.magnitude, 1) else f"{base.units:~C}".replace("**", "^")


def is_unit(text: str) -> bool:
    if common_units.size(text) is not None:
        return bool(text)
    _registry()
    try:
        return len(text) <= _LONGEST and _root(text) is not None
    except Exception:  # Pint's parser raises all sorts.
        return False


def size_in_si(unit: str) -> float:
    return common_units.size(unit) or _root(unit).to_base_units().magnitude


def scale_and_zero(found: str, wanted: str) -> tuple[float, float] | None:
    """For a temperature or a level such as dB, whose zero is not nothing. None for any other unit.

    Where none is `wanted`, a temperature becomes degrees Celsius, and a level stays.
    """
    if common_units.size(found) is not None or not any(
        _root(each, 0.0).magnitude for each in (found, wanted) if is_unit(each)
    ):
        return None
    if not _root(found).check("[temperature]"):
        return None if wanted else (1.0, 0.0)
    if wanted and not (is_unit(wanted) and _root(wanted).check("[temperature]")):
        return None
    zero, hundred = (_registry().Quantity(x, _spelt(found)).m_as(_spelt(wanted) or "degC") for x in (0.0, 100.0))
    return round((hundred - zero) / 100, 13), zero


def _counts_cycles(unit: str) -> bool:
    """Whether it is one that turns are counted in, as Hz and 1/min are. Pint would take them for radians."""
    names = dict(_registry().Quantity(1, _spelt(unit)).unit_items())
    has_angle = "radian" in dict(_root(unit).unit_items())
    return any(
        name.endswith(("hertz", "counts_per_second", *(() if has_angle else ("minute", "hour")))) for name in names
    )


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
    cycles = [_counts_cycles(unit) for unit in (found, wanted)]
    angles = ["radian" in dict(quantity.unit_items()) for quantity in (have, need)]
    turns = (cycles[0] and angles[1]) - (cycles[1] and angles[0])  # Pint would take 1 Hz for 1 rad/s.
    return have.magnitude / need.magnitude * math.tau**turns
