"""How a chip's pins are joined to a System's signals. Each wire checks its own values."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from linkwork.errors import InputError, finite, not_negative, positive, require_known
from linkwork.firmware.avr.pins import RECEIVER, Pin, analog_pin, any_pin, digital_pin
from linkwork.firmware.board import MOST_VARIABLES
from linkwork.model.system import System

Pairs = Sequence[Sequence[float]]
_LATEST_TIME = 1e9


class CType(NamedTuple):
    kind: str  # As in wires.h.
    size: int


TYPES = {"float": CType("FLOAT", 4), "bool": CType("UNSIGNED", 1)}
TYPES |= {f"int{8 * size}_t": CType("SIGNED", size) for size in (1, 2, 4)}
TYPES |= {f"uint{8 * size}_t": CType("UNSIGNED", size) for size in (1, 2, 4)}
TYPES |= {"double": TYPES["float"], "int": TYPES["int16_t"], "long": TYPES["int32_t"]}


def _pairs(key: str, given: Pairs, form: str) -> list[tuple[float, float]]:
    try:
        return [(finite(key, first), finite(key, second)) for first, second in given]
    except (TypeError, ValueError):
        raise InputError.of(key, f"must list pairs of numbers, each {form}, but is {given!r:.80}.") from None


def _rises(values: Sequence[float]) -> bool:
    return all(a < b for a, b in itertools.pairwise(values))


def _check_time(key: str, time: float) -> None:
    if not_negative(key, time) > _LATEST_TIME:
        raise InputError.of(key, f"is {time:g} s, and the most is {_LATEST_TIME:g}.")


def _check_spells(key: str, spells: Pairs) -> None:
    times = [time for pair in _pairs(key, spells, "[from, to]") for time in pair]
    if not _rises(times):
        raise InputError.of(key, "must be in order, and each must end after it begins.")
    for time in times:
        _check_time(key, time)


@dataclass(frozen=True, kw_only=True)
class PWM:
    """A pulse-width modulated output of the chip.

    The input that it `drives` is `scale` times the pin's duty, and is negated while `direction` is high.

    For a bridge with two PWM inputs, the duty of `reverse` is taken off.
    """

    pin: str | int
    drives: str
    scale: float = 1.0
    direction: str | int | None = None
    reverse: str | int | None = None

    def __post_init__(self) -> None:
        self.pins()
        finite("scale", self.scale)

    def pins(self) -> dict[str, Pin]:
        given = {"pin": self.pin, "direction": self.direction, "reverse": self.reverse}
        return {key: digital_pin(key, pin) for key, pin in given.items() if pin is not None}


@dataclass(frozen=True, kw_only=True)
class Encoder:
    """A quadrature encoder on two pins.

    Quadrature on the pins `a` and `b`, with `scale` edges for each unit of what it `reads`. A leads as that rises.

    With `xor`, the pin `a` has A xor B, so that it changes at every count.
    """

    a: str | int
    b: str | int
    reads: str
    scale: float = 1.0
    xor: bool = False

    def __post_init__(self) -> None:
        self.pins()
        finite("scale", self.scale)

    def pins(self) -> dict[str, Pin]:
        return {"a": digital_pin("a", self.a), "b": digital_pin("b", self.b)}


@dataclass(frozen=True, kw_only=True)
class Analog:
    """A sensor on one of the chip's analogue inputs.

    A voltage, by straight lines through the `curve`'s points (value, volts). Beyond its ends it stays level.

    If it has an `emitter`, the voltage is `dark`, by default 0, while that pin is low. While it is `covered`
    (from, to), as by a hand that gives the start, the value is taken to be at the curve's end.
    """

    pin: str | int
    reads: str
    curve: Pairs
    emitter: str | int | None = None
    dark: float | None = None
    covered: Pairs = ()

    def __post_init__(self) -> None:
        self.pins()
        values = [value for value, _ in _pairs("curve", self.curve, "[value, volts]")]
        if len(values) < 2 or not _rises(values):
            raise InputError.of("curve", "must have two points or more, in the order of rising values.")
        if self.dark is not None and self.emitter is None:
            raise InputError.of("dark", "is the voltage while the emitter is off, but no emitter is given.")
        finite("dark", self.dark or 0)
        _check_spells("covered", self.covered)

    def pins(self) -> dict[str, Pin]:
        emitter = {} if self.emitter is None else {"emitter": digital_pin("emitter", self.emitter)}
        return {"pin": analog_pin("pin", self.pin), **emitter}


@dataclass(frozen=True, kw_only=True)
class Button:
    """A push button on a pin.

    The pin has the voltage `pressed` during the `presses` (from, to); and otherwise `released`, or the supply's.
    """

    pin: str | int
    presses: Pairs = ()
    pressed: float = 0.0
    released: float | None = None

    def __post_init__(self) -> None:
        self.pins()
        _check_spells("presses", self.presses)
        finite("pressed", self.pressed)
        finite("released", self.released or 0)

    def pins(self) -> dict[str, Pin]:
        return {"pin": any_pin("pin", self.pin)}


@dataclass(frozen=True, kw_only=True)
class Serial:
    """A line that is sent to the chip's serial port `at` a time, with a line feed after it."""

    at: float
    line: str

    def __post_init__(self) -> None:
        _check_time("at", self.at)
        if not isinstance(self.line, str):
            raise InputError.of("line", f"must be text, but is {self.line!r:.80}.")

    def pins(self) -> dict[str, Pin]:
        return {"receiver": RECEIVER}


Wire = PWM | Encoder | Analog | Button | Serial
KINDS: dict[str, type[Wire]] = {"pwm": PWM, "encoder": Encoder, "analog": Analog, "button": Button, "serial": Serial}
# Several wires may use one pin in these ways.
_SHARED = ("emitter", "receiver")


@dataclass(frozen=True)
class Wiring:
    """An ATmega328P's `wires`, its `clock` in Hz and its `supply` in volts. Times count from the run's start.

    `log` has the C type of each global variable to log, by its name.
    """

    wires: Sequence[Wire] = ()
    clock: float = field(default=16e6, kw_only=True)
    supply: float = field(default=5.0, kw_only=True)
    log: Mapping[str, str] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.wires, Sequence) or not all(isinstance(wire, Wire) for wire in self.wires):
            raise InputError.of("wires", "must be a list of PWM, Encoder, Analog, Button and Serial.")
        if not 1e6 <= positive("clock", self.clock) <= 20e6:
            raise InputError.of("clock", f"must be from 1 to 20 MHz, but is {self.clock:g} Hz.")
        if not 1.8 <= positive("supply", self.supply) <= 5.5:
            raise InputError.of("supply", f"must be from 1.8 to 5.5 V, but is {self.supply:g}.")
        if len(self.log) > MOST_VARIABLES:
            raise InputError.of("log", f"has {len(self.log):,} variables, and the most is {MOST_VARIABLES}.")
        require_known("type", self.log.values(), TYPES, key="log")
        self._refuse_pins_wired_twice()

    def _titled(self) -> Iterator[tuple[str, Wire]]:
        """Each wire with its place, such as "pwm2"."""
        for title, kind in KINDS.items():
            own = (wire for wire in self.wires if isinstance(wire, kind))
            yield from ((f"{title}{number}", wire) for number, wire in enumerate(own, start=1))

    def _refuse_pins_wired_twice(self) -> None:
        taken = dict[Pin, tuple[str, str]]()
        for title, wire in self._titled():
            for key, pin in wire.pins().items():
                other, use = taken.setdefault(pin, (title, key))
                if (other, use) != (title, key) and not (use == key and key in _SHARED):
                    problem = f"is {pin.name}, which is wired twice: it is also {other}.{use}. Choose another pin."
                    raise InputError.of(f"{title}.{key}", problem)

    @property
    def read(self) -> list[str]:
        return [wire.reads for wire in self.wires if isinstance(wire, Encoder | Analog)]

    def check(self, system: System) -> None:
        """Refuse a wire that has no end in the System."""
        driven = dict[str, str]()
        for title, wire in self._titled():
            if isinstance(wire, Encoder | Analog):
                require_known("signal", [wire.reads], [*system.tabled, *system.params], key=f"{title}.reads")
            elif isinstance(wire, PWM):
                key = f"{title}.drives"
                if wire.drives in system.outputs:
                    problem = f'is "{wire.drives}", which is an output, or an input that a signal drives already.'
                    raise InputError.of(key, problem)
                require_known("input", [wire.drives], system.inputs, key=key)
                if (other := driven.setdefault(wire.drives, title)) != title:
                    raise InputError.of(key, f'is "{wire.drives}", which {other} drives already.')
