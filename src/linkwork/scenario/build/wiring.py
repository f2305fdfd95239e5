"""A scenario's [wiring], for firmware on a chip."""

from typing import Any

from linkwork.errors import InputError, unknown
from linkwork.firmware.avr.wiring import KINDS, Wire, Wiring
from linkwork.model.system import System
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document
from linkwork.solve.requests import with_signals
from linkwork.units import to_si


def wiring_of(document: Document, plant: System) -> Wiring:
    if (section := document.wiring) is None:
        raise InputError(
            "firmware for the ATmega328P needs a [wiring], which joins its pins to the System. "
            "For an example: linkwork new balancing-robot FILE"
        )
    wires = list[Wire]()
    for title, kind in KINDS.items():
        for number, entry in enumerate(getattr(section, title) or (), start=1):
            with within(f"wiring.{title}{number}", keyed=True):
                wires.append(kind(**_in_si(entry.given(), plant)))
    with within("wiring", keyed=True):
        wiring = Wiring(wires, **section.given(*KINDS))
        wiring.check(with_signals(plant))
    return wiring


def _in_si(keys: dict[str, Any], plant: System) -> dict[str, Any]:
    """What is in the unit of the wire's signal. If there is no such signal, that is the error to tell of."""
    name = keys.get("drives") or keys.get("reads")
    if name is not None and name not in plant.names:
        raise unknown("signal", name, plant.tabled, key="drives" if "drives" in keys else "reads")
    unit = plant.units.get(name or "", "")
    if "drives" in keys and "scale" in keys:
        return keys | {"scale": to_si("scale", keys["scale"], unit)}
    if "curve" in keys:
        return keys | {"curve": [[to_si("curve", value, unit), volts] for value, volts in keys["curve"]]}
    return keys
