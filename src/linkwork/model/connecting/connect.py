"""`connect`: several Systems become one."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from linkwork.errors import InputError
from linkwork.interrupts import interruptible
from linkwork.model.connecting.renaming import as_part
from linkwork.model.connecting.turns import in_turn
from linkwork.model.connecting.wires import sources
from linkwork.model.draft import Draft, Jump, Sampling
from linkwork.model.ode import MAX_STATES
from linkwork.model.structure import Structure
from linkwork.model.system import System
from linkwork.model.tracing.remaking import remakeable

MOST_PARTS = 200


@remakeable
@interruptible()
def connect(parts: Mapping[str, System], wires: Mapping[str, str | float] | None = None) -> System:
    """Join Systems by their signals. Every name gets its part's name in front, as in "motor.current".

    Args:
        parts: each System, by a name. One System may be several parts, and each then has noise of its own.
        wires: for an input, its source: the name of a state, output, input or parameter, or an expression in those,
            such as {"arm.link1.torque": "50 * motor.torque"}. A wired input becomes an output, and the others stay
            inputs.

    A source in another unit than its input is refused, and so is an algebraic loop.
    """
    _check(parts, wires)
    draft, named = Draft(), {name: as_part(name, system) for name, system in parts.items()}
    samplings, sticking = dict[Sampling, str](), list[Jump]()
    for name, part in named.items():
        draft.include(part, stream=1 + zlib.crc32(name.encode()))
        samplings |= dict.fromkeys(draft.samplings[len(samplings) :], name)
        if part.equations.sticks and part.equations.settle:
            sticking.append(draft.updates.pop())
    values = sources(draft, wires or {})
    draft.updates += sticking  # Friction and ropes answer to their inputs, so these must be up to date first.
    if values:
        draft.connect_all(values)
        draft.signals = {name: signal for name, signal in draft.signals.items() if name not in values}
    draft.samplings = in_turn(draft, samplings)
    draft.structure = _joint_structure(draft, list(named.values()), values)
    return draft.finish()


def check_part_name(name: object) -> None:
    if not (isinstance(name, str) and name.isidentifier()):
        problem = f"a part's name must be one word, of letters, digits and _, but one is {name!r:.80}."
        raise InputError(problem, key="parts")


def _check(parts: Mapping[str, System], wires: object) -> None:
    if not isinstance(parts, Mapping) or not parts:
        raise InputError.of("parts", f'must map names to Systems, as in {{"arm": arm}}, but is {parts!r:.200}.')
    if not isinstance(wires, Mapping | None):
        raise InputError.of("wires", f'must map inputs to sources, as in {{"a.u": "b.y"}}, but is {wires!r:.200}.')
    for name, part in parts.items():
        check_part_name(name)
        if not isinstance(part, System):
            raise InputError.of(f"parts.{name}", f"must be a System, but is {part!r:.200}.")
    if len(parts) > MOST_PARTS:
        raise InputError.of("parts", f"has {len(parts):,} Systems, and the limit is {MOST_PARTS}.")
    if (states := sum(len(part.states) for part in parts.values())) > MAX_STATES:
        raise InputError.of("parts", f"have {states:,} states in all, and the limit is {MAX_STATES:,}.")


def _joint_structure(draft: Draft, parts: Sequence[System], wired: Collection[str]) -> Structure:
    """What is true of one part need not be true of the whole. A wire can store energy, or supply it."""
    joined, each = draft.structure, [part.structure for part in parts]

    def total(name: str, terms: Sequence[str]) -> str:
        draft.output(name, sum(draft.outputs[term] for term in terms), draft.units[terms[0]])
        return name

    energies = [own.energy for own in each if own.energy]
    adds_up = not wired and len(energies) == len(parts) and len({draft.units[name] for name in energies}) == 1
    kinds = zip(*(own.energy_parts for own in each), strict=False) if adds_up else ()  # None, if one part has none.
    vouched = all(part.structure.inertias for part in parts if part.equations.complaints)
    return replace(
        joined,
        energy=total("energy", energies) if adds_up else None,
        energy_parts=tuple(map(total, ("kinetic_energy", "potential_energy"), kinds)),
        passive=adds_up and all(own.passive for own in each),
        pendulum=next((own.pendulum for own in each if own.pendulum), None),
        inertias=joined.inertias if vouched else (),
        disturbances=tuple(name for name in joined.disturbances if name not in wired),
        limits={name: limit for name, limit in joined.limits.items() if name not in wired},
    )
