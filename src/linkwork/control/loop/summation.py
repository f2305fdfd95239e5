"""The commands of the controllers that set the same inputs add up."""

import functools
import operator
from collections.abc import Mapping, Sequence

from linkwork.control.loop.channel import Channel
from linkwork.control.loop.hardware import Actuator, Range, any_of
from linkwork.control.loop.law import Law
from linkwork.errors import require_known
from linkwork.model.draft import Expression
from linkwork.model.structure import Structure


def add_up(channel: Channel, laws: Sequence[Law], actuators: Mapping[str, Actuator], limited: bool) -> None:
    """Each controller is told what room the others leave it, against wind-up."""
    draft, drives = channel.draft, channel.drives
    hardware = [actuators.get(name, Actuator()) if limited else Actuator() for name in drives]
    stops, rooms = channel.room(hardware) if limited else ([Range()] * len(drives),) * 2
    shared = bool(channel.period) and len(laws) > 1
    cells = {law: [draft.hidden_mode() for _ in drives] for law in laws} if shared else {}
    parts = {law: [mode for _, mode in each] for law, each in cells.items()}
    cut: list[Expression] = [0] * len(drives)
    for law in laws:
        channel.controllers.append(law.name)
        earlier = set(draft.names())
        owns = _own_limits(law) if limited else [Range()] * len(drives)
        law.limits = [each.within(own) for each, own in zip(stops, owns, strict=True)]
        for number, (room, own) in enumerate(zip(rooms, owns, strict=True)):
            law.ranges.append(room.less(sum(parts[other][number] for other in parts if other is not law)).within(own))
        wanted = law.commands()
        draft.declare(Structure(owners={name: law.name for name in draft.names() if name not in earlier}))
        parts[law] = [own.clip(each) for own, each in zip(owns, wanted, strict=True)]
        cut = [any_of([so_far, own.under(x), own.over(x)]) for so_far, own, x in zip(cut, owns, wanted, strict=True)]
        if law.plans_within_limits:
            cut = [any_of([so_far, room.reached(x)]) for so_far, room, x in zip(cut, law.ranges, wanted, strict=True)]
        channel.jump |= {key: part for (key, _), part in zip(cells.get(law, ()), parts[law], strict=False)}
    for number, (name, room) in enumerate(zip(drives, rooms, strict=True)):
        total = functools.reduce(operator.add, (each[number] for each in parts.values()))
        saturated = any_of([cut[number], room.under(total), room.over(total)])
        channel.saturated[name] = saturated if saturated.is_zero() else channel.hold(saturated)
        if name in channel.plant.inputs and limited:
            channel.show_saturation(name)
        channel.deliver(number, room.clip(total), hardware[number])


def _own_limits(law: Law) -> list[Range]:
    """For each input. Those that are given by name are parameters such as "lqr.force.limit"."""
    if not isinstance(given := law.controller.limits, Mapping):
        return [Range.declare(law.draft, law.name, given, law.command_unit)] * len(law.drives)
    require_known("driven input", given, law.drives, key=f"{law.name}.limits")
    named = zip(law.drives, law.channel.units, strict=True)
    return [Range.declare(law.draft, f"{law.name}.{name}", given.get(name), unit) for name, unit in named]
