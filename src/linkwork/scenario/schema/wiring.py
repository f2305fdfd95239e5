"""[wiring]: how the pins of a chip are joined to the System. It names no firmware, so a file runs no code."""

from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from linkwork.errors import InputError
from linkwork.scenario.schema.fields import Quantity, Seconds, Section, in_unit
from linkwork.units import to_si


def _pin(given: object, info: ValidationInfo) -> object:
    if type(given) not in (str, int):
        raise InputError.of(info.field_name or "", f'must be a pin, such as "D9" or "A0", but is {given!r:.80}.')
    return given


def _pairs(form: str, *units: str | None) -> BeforeValidator:
    """A unit of None is known only once the System is built."""

    def convert(given: object, info: ValidationInfo) -> object:
        key = info.field_name or ""
        if not isinstance(given, list) or not all(isinstance(each, list) and len(each) == 2 for each in given):
            raise InputError.of(key, f"must list pairs, each {form}.")
        return [[to_si(key, x, unit) if unit else x for x, unit in zip(each, units, strict=True)] for each in given]

    return BeforeValidator(convert)


Pin = Annotated[Any, BeforeValidator(_pin)]
Volts = Annotated[float, in_unit("V")]
Spells = Annotated[list[list[float]], _pairs("[from, to]", "s", "s")]


class PwmSection(Section):
    pin: Pin
    drives: str
    scale: Quantity = None
    direction: Pin = None
    reverse: Pin = None


class QuadratureSection(Section):
    a: Pin
    b: Pin
    reads: str
    scale: Annotated[float, in_unit("")] | None = None
    xor: bool | None = None


class AnalogSection(Section):
    pin: Pin
    reads: str
    curve: Annotated[list[list[Quantity]], _pairs("[value, volts]", None, "V")]
    emitter: Pin = None
    dark: Volts | None = None
    covered: Spells | None = None


class ButtonSection(Section):
    pin: Pin
    presses: Spells | None = None
    pressed: Volts | None = None
    released: Volts | None = None


class SerialSection(Section):
    at: Seconds
    line: str


class WiringSection(Section):
    clock: Annotated[float, in_unit("Hz")] | None = None
    supply: Volts | None = None
    log: dict[str, str] | None = None
    pwm: list[PwmSection] | None = None
    encoder: list[QuadratureSection] | None = None
    analog: list[AnalogSection] | None = None
    button: list[ButtonSection] | None = None
    serial: list[SerialSection] | None = None
