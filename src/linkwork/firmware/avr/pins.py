"""The pins of the ATmega328P, by their names on an Arduino Uno or Nano and in the data sheet."""

from typing import NamedTuple

from linkwork.errors import InputError


class Pin(NamedTuple):
    """As in pins.h. `compare` is 0 for its timer's output A, and 1 for B."""

    name: str
    port: str = ""
    bit: int = 0
    channel: int = -1
    timer: int = -1
    compare: int = 0


_TIMER_OUTPUTS = {6: (0, 0), 5: (0, 1), 9: (1, 0), 10: (1, 1), 11: (2, 0), 3: (2, 1)}
_PINS = [Pin(f"D{n}", "DB"[n // 8], n % 8, -1, *_TIMER_OUTPUTS.get(n, (-1, 0))) for n in range(14)]
_PINS += [Pin(f"A{n}", "C" if n < 6 else "", n, n) for n in range(8)]
_BY_NAME = {pin.name: pin for pin in _PINS} | {f"P{pin.port}{pin.bit}": pin for pin in _PINS if pin.port}
_BY_NAME |= {str(number): pin for number, pin in enumerate(_PINS)}
RECEIVER = _BY_NAME["D0"]


def any_pin(key: str, given: str | int) -> Pin:
    if pin := _BY_NAME.get(str(given).upper()):
        return pin
    raise InputError.of(key, f'is "{given!s:.40}", a pin that the ATmega328P lacks. It has D0 to D13, and A0 to A7.')


def digital_pin(key: str, given: str | int) -> Pin:
    if not (pin := any_pin(key, given)).port:
        raise InputError.of(key, f"is {pin.name}, which is only an analogue input. Choose D0 to D13, or A0 to A5.")
    return pin


def analog_pin(key: str, given: str | int) -> Pin:
    if (pin := any_pin(key, given)).channel < 0:
        raise InputError.of(key, f"is {pin.name}, which is not an analogue input. Choose A0 to A7.")
    return pin
