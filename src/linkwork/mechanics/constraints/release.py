"""A constraint that lets go for good."""

from dataclasses import replace

from linkwork.errors import InputError
from linkwork.mechanics.assembly import Assembly
from linkwork.model.draft import Expression
from linkwork.model.events import Event, add_events
from linkwork.model.structure import Structure


def holding(assembly: Assembly, name: str, release: str | None) -> Expression:
    """1 until the event "<name>.release", whose condition is `release`, and 0 from then on."""
    if release is None:
        return 1
    draft, mode, event = assembly.draft, f"{name}.released", f"{name}.release"
    holds = 1 - draft.mode(mode)
    draft.declare(Structure(loose_modes=(mode,)))

    def watch() -> None:
        try:
            add_events(draft, [Event(release, name=event)])
        except InputError as error:
            raise InputError.of(event, f"cannot be used: {error}") from None
        trigger, condition, _ = draft.events.pop()
        at_once = trigger.written_as == "comparison" and not trigger.guarded and bool(trigger.direction)
        draft.events.append((replace(trigger, guarded=True, at_once=at_once), condition, {mode: 1}))
        draft.guards[event] = draft.guards.get(event, 1) * holds

    assembly.last.append(watch)
    return holds
