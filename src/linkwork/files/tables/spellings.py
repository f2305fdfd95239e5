"""Units as instruments write them, such as "N-m", "Volt", "m/s2" and "G"."""

import functools
import math
import re
from typing import NamedTuple

from linkwork import units
from linkwork.errors import InputError

NO_UNIT = {"", "-", "--", "1", "none", "n/a", "unitless", "dimensionless"}
# Only the user knows how much one of these is. Pint would take px for a printer's length.
_UNCALIBRATED = re.compile(r"px|pix(els?)?|counts?|ticks?|raw|lsb|adc|a\.?u\.?|arb\.?( units?)?", re.IGNORECASE)
_ALIASES = {
    **{each: each for each in ("s", "ms", "us", "m", "mm", "cm", "rad", "deg", "rpm", "sec", "min")},
    **dict.fromkeys(["millis", "msecs", "msec"], "ms"),
    **dict.fromkeys(["micros", "usecs", "usec"], "us"),
    "secs": "s",
    "mins": "min",
    "hrs": "h",
    "degs": "deg",
    "dps": "deg/s",
    "kph": "km/h",
    "kmh": "km/h",
    "kn": "kN",
    "kg": "kg",
    "kpa": "kPa",
    "hz": "Hz",
    "o": "deg",
    "oc": "degC",
    "of": "degF",  # An o is for º.
    "gal": "Gal",  # The seismologist's cm/s^2, and not the gallon.
}
# Pint knows nearly every letter, and these words, but in a title they are as likely to say what was measured.
_SHORT = re.compile(r"[nuμmckMG]?[smgNVAWJΩ]|m[TH]|[uμn][FH]|[KTHFCh]|Hz|Pa|in|ft|dB|m[lL]")
_LABELS = {"foot", "hand", "link", "rod", "chain", "mil", "lbs"}
_GRAVITIES = {"g": units.GRAVITY, "mg": units.GRAVITY / 1000}


class Conversion(NamedTuple):
    """A value in the unit that is wanted is `size` times the one in the table, plus `zero`."""

    size: float = 1.0
    zero: float = 0.0


def is_uncalibrated(unit: str) -> bool:
    return bool(_UNCALIBRATED.fullmatch(unit))


@functools.lru_cache(1000)
def spelt(unit: str) -> str | None:
    """As Pint writes it, or None if it is no unit."""
    text = re.sub(r"(?i)deg(?:rees?)?[ .]*([CF])\b", r"deg\1", re.sub(r"^(U|tr)/min$", "rpm", unit.removesuffix(".")))
    text = re.sub(r"(?<=[^\W\d])[-.](?=[^\W\d])", "*", text.replace("NM", "Nm").replace("KN", "kN"))
    text = re.sub(r"\b([kcm]?N)(c?m|mm)\b", r"\1*\2", text)  # To Pint, Nm is a count of yarn.
    text = re.sub(r"(?<=[A-Za-z])(-?\d)\b", r"^\1", text)
    text = re.sub(r"[A-Za-z]+", lambda word: _ALIASES.get(word[0].lower(), word[0]), text)
    lowered = re.sub(r"[A-Za-z]{4,}", lambda word: word[0].lower(), text)
    return next((each for each in (text, lowered) if units.is_unit(each)), None)


def is_clear(unit: str) -> bool:
    """Whether it can mean only one thing, where nothing says what kind of unit is needed."""
    if unit.lower() in NO_UNIT or is_uncalibrated(unit) or unit.lower() in _GRAVITIES:
        return True
    words = re.findall(r"[A-Za-zμΩ]+", plain := spelt(unit) or "")
    return bool(plain) and all(_SHORT.fullmatch(word) if len(word) < 3 else word not in _LABELS for word in words)


def converts(found: str, wanted: str) -> bool:
    try:
        conversion("", found, wanted)
    except InputError:
        return False
    return True


def conversion(key: str, found: str, wanted: str, *, of_mass: bool = False) -> Conversion:
    """From the unit `found` to the one `wanted`, or to SI if that is "".

    Where nothing is wanted, g is gravity unless it is `of_mass`; and degrees Celsius, which are SI, stay.
    """
    if found.lower() in NO_UNIT or found == wanted or (is_uncalibrated(found) and not wanted):
        return Conversion()
    if is_uncalibrated(found):
        raise InputError.of(key, f'is in "{found}", but needs {wanted}. Give the scale that converts it.')
    if found.lower() in _GRAVITIES and (converts("m/s^2", wanted) if wanted else not of_mass):
        return Conversion(_GRAVITIES[found.lower()] * conversion(key, "m/s^2", wanted).size)
    if (plain := spelt(found)) is None:
        raise InputError.of(key, f'is in "{found}", which is not a known unit. Give one like {wanted or "mm"}.')
    weighed = re.sub(r"\b(lb|oz|k?g)s?\b", r"\1f", plain)  # A load cell's pounds and grams are forces.
    if wanted and weighed != plain and math.isnan(units.ratio(plain, wanted) or 0.0):
        plain = weighed if converts(weighed, wanted) else plain
    if levels := units.scale_and_zero(plain, wanted):
        return Conversion(*levels)
    return Conversion(units.to_si(key, f"1 {plain}", wanted) if wanted else units.size_in_si(plain))
