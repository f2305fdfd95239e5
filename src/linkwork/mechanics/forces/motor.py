"""A DC motor that drives a joint through gears."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, NamedTuple

import casadi as ca

from linkwork.errors import InputError, count, finite, not_negative, positive
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.joint import Joint, Rotor
from linkwork.mechanics.part import ForceElement
from linkwork.model.draft import Draft, Expression, clipped
from linkwork.model.expressions import operations
from linkwork.model.settings import Setting, as_param
from linkwork.model.structure import Structure

# Unless their stiffness is given, gears give by this much under the load that a joint's stop is scaled to.
_GIVE = {"rad": 1e-3, "m": 1e-4}
_DAMPING_RATIO = 0.2


def _not_zero(key: str, value: object) -> float:
    if not (number := finite(key, value)):
        raise InputError.of(key, "must not be zero: it is the rotor's turns for each turn of the joint.")
    return number


def _some(key: str, value: object) -> float:
    return count(key, value) and positive(key, value)


class _Drive(NamedTuple):
    """The gears between the rotors and their joint."""

    speed: Expression  # Of a rotor, in its housing.
    loss: Expression = 0
    effort: Expression = None  # On the joint, if the gears give. Rigid gears hand on the rotors' torque at once.


@dataclass(frozen=True)
class Motor(ForceElement):
    """A geared DC motor, which is fixed in the parent of `link` and drives its joint. Its input is "<name>.voltage".

    Its outputs are "<name>.current"; ".speed", of the rotor in its housing; ".torque", or ".force" on a slide, which
    the gears put on the joint; ".supply", the electrical power; ".heat"; and ".power", which goes into the mechanism.

    Args:
        resistance, inductance: of the winding. With an inductance the current is a state, and the System is stiff.
        constant: the torque for each ampere, which is also the back-EMF for each rad/s.
        ratio: the rotor's turns for each turn of the joint, below zero if it turns the other way. On a slide, rad/m.
        inertia: of the rotor alone. Count the motor's mass in the parent.
        max_voltage: the input acts only up to this, either way, and controllers know it.
        count: how many such motors share the joint and the voltage. All outputs but the speed are their sums.
        backlash: the joint's whole free play, while the rotor is still.
        stiffness: of the gears, as felt at the joint. With this or a backlash, the rotor has states of its own:
            "<name>.twist", by which it leads the joint, and ".omega", its absolute speed.
    """

    name: str
    link: str
    _: KW_ONLY
    resistance: Annotated[float, Setting("ohm", positive)]
    constant: Annotated[float, Setting("N*m/A", positive)]
    ratio: Annotated[float, Setting("rad/({y})", _not_zero)] = 1.0
    inertia: Annotated[float, Setting("kg*m^2", not_negative)] = 0.0
    inductance: Annotated[float | None, Setting("H", positive)] = None
    max_voltage: Annotated[float | None, Setting("V", positive)] = None
    count: Annotated[int, Setting("", _some)] = 1
    backlash: Annotated[float | None, Setting("{y}", not_negative)] = None
    stiffness: Annotated[float | None, Setting("{u}/({y})", positive)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _some("count", self.count)
        if self._gives and not self.inertia:
            raise InputError.of("inertia", "is missing: with a backlash or a stiffness, the rotor turns on its own.")

    @property
    def _gives(self) -> bool:
        return self.backlash is not None or self.stiffness is not None

    def _add_to(self, assembly: Assembly) -> None:
        draft, name = assembly.draft, self.name
        joint, number = assembly.joint(self.link, f'the motor "{name}"', name), draft.constant(self.count)
        resistance, constant = (as_param(draft, name, self, key) for key in ("resistance", "constant"))
        ratio = assembly.size(f"{name}.ratio", self.ratio, "" if joint.turns else "rad/m", _not_zero)
        rule = positive if self._gives else not_negative
        rotor = Rotor(number * assembly.size(f"{name}.inertia", self.inertia, "kg*m^2", rule), ratio)
        drive = self._yielding(assembly, joint, rotor) if self._gives else _Drive(ratio * joint.speed)
        voltage = self._voltage(draft)
        current = number * (voltage - constant * drive.speed) / resistance
        if self.inductance is None:
            draft.output(f"{name}.current", current, "A")
        else:
            steady, current = current, draft.state(f"{name}.current", "A")
            draft.rates[f"{name}.current"] = (steady - current) * resistance / as_param(draft, name, self, "inductance")
            assembly.passive = False  # What the winding stores is not in the mechanism's energy.
        self._turn(assembly, joint, rotor, drive, constant * current)
        draft.output(f"{name}.speed", drive.speed, "rad/s")
        draft.output(f"{name}.supply", voltage * current, "W")
        draft.output(f"{name}.heat", resistance * current**2 / number + drive.loss, "W")
        draft.output(f"{name}.power", constant * current * drive.speed - drive.loss, "W")

    def _voltage(self, draft: Draft) -> Expression:
        voltage = draft.input(f"{self.name}.voltage", "V")
        if self.max_voltage is None:
            return voltage
        most = as_param(draft, self.name, self, "max_voltage")
        draft.declare(Structure(limits={f"{self.name}.voltage": f"{self.name}.max_voltage"}))
        return clipped(voltage, -most, most)

    def _turn(self, assembly: Assembly, joint: Joint, rotor: Rotor, drive: _Drive, torque: Expression) -> None:
        """Put the windings' torque on the rotors."""
        draft, output, unit = assembly.draft, f"{self.name}.{joint.words.motor}", joint.words.effort_unit
        spin, housing = joint.housing_speed + drive.speed, assembly.loads[joint.parent]
        assembly.kinetic_energy += rotor.inertia * spin**2 / 2
        if assembly.in_space:
            assembly.rotor_momentum += joint.body.to_world(joint.freedom[3:]) * (rotor.inertia * spin)
        if self._gives:
            spare = torque - drive.effort / rotor.ratio
            draft.rates[f"{self.name}.omega"] = spare / rotor.inertia
            joint.carry_rotor(housing, spare, rotor.inertia * spin)
            assembly.loads[joint.body].effort += drive.effort
            draft.output(output, drive.effort, unit)
            return
        joint.rotors.append(rotor)
        joint.carry_rotor(housing, 0, rotor.inertia * spin)  # The recursion has the torque that accelerates it.
        assembly.loads[joint.body].effort += rotor.ratio * torque

        def report() -> None:
            spare = rotor.inertia * draft.derivative_of(spin)
            draft.output(output, rotor.ratio * (torque - spare), unit)

        assembly.afterwards.append(report)

    def _yielding(self, assembly: Assembly, joint: Joint, rotor: Rotor) -> _Drive:
        """Gears that are a damped spring, with any free play in the middle."""
        draft, name, units = assembly.draft, self.name, {"y": joint.words.unit, "u": joint.words.effort_unit}
        twist = draft.state(f"{name}.twist", joint.words.unit)
        speed = draft.state(f"{name}.omega", "rad/s") - joint.housing_speed
        rate = draft.rates[f"{name}.twist"] = speed / rotor.ratio - joint.speed
        if self.stiffness is None:
            stiffness = joint.stop_load(assembly.weight, assembly.reach) / _GIVE[joint.words.unit]
        else:
            stiffness = as_param(draft, name, self, "stiffness", **units)
            draft.declare(Structure(springs={f"{name}.stiffness": 0.0}))
        critical = 2 * ca.sqrt(stiffness * rotor.inertia * rotor.ratio**2)
        damper = draft.param(f"{name}.damping_ratio", _DAMPING_RATIO, "", not_negative) * critical * rate
        if self.backlash is not None:
            half = as_param(draft, name, self, "backlash", **units) / 2
            twist -= operations.apply(draft, "minimum", operations.apply(draft, "maximum", twist, -half), half)
            # So teeth never pull, and their force does not jump as they meet.
            most = ca.if_else(half > 0, ca.fabs(stiffness * twist), ca.fabs(damper) + 1)
            damper = clipped(damper, -most, most)
        assembly.potential_energy += stiffness * twist**2 / 2
        return _Drive(speed, damper * rate, stiffness * twist + damper)
