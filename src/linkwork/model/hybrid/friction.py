"""Dry friction that truly sticks: a mode says whether each contact is stuck, or which way it slips."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca

from linkwork.errors import InputError, not_negative
from linkwork.model.draft import Draft, Expression, Jump
from linkwork.model.structure import Structure
from linkwork.model.system import Trigger

# A contact breaks away this far past its limit, so that rounding cannot make it stick again at once.
_MARGIN = 1e-10
# And it stops this far past rest. It breaks away with no acceleration, so an interpolant's error may point backward.
_OVERRUN = 1e-15


def levels(key: str, given: object) -> tuple[float, float]:
    """One level for both, or a pair, as (static, sliding)."""
    pair = given if isinstance(given, tuple | list) else (given, given)
    if len(pair) != 2 or not_negative(key, pair[0]) < not_negative(key, pair[1]):
        raise InputError.of(key, f"must be a number, or (static, sliding) with static the larger, but is {given}.")
    return float(pair[0]), float(pair[1])


@dataclass(frozen=True)
class DryFriction:
    """Friction against the state `velocity`, relative to the state `reference` or to rest."""

    name: str
    velocity: str
    reference: str | None
    static: Expression
    sliding: Expression
    slip: Expression  # The mode: -1, 0 or 1.

    @classmethod
    def declare(
        cls, draft: Draft, name: str, velocity: str, reference: str | None, given: object, unit: str
    ) -> DryFriction:
        static, sliding = levels(f"{name}.friction", given)
        level = limit = draft.param(f"{name}.friction", sliding, unit, not_negative)
        if isinstance(given, tuple | list):
            limit = ca.fmax(level, draft.param(f"{name}.static_friction", static, unit, not_negative))
        return cls(name, velocity, reference, limit, level, slip_mode(draft, name))

    @property
    def mode(self) -> str:
        return f"{self.name}.slip"

    @property
    def force(self) -> Expression:
        return -self.sliding * self.slip


class Sticking(NamedTuple):
    """What the dynamics say of a contact: the friction that keeps it stuck, and its acceleration when it is not."""

    contact: DryFriction
    holding: Expression
    acceleration: Expression


def slip_mode(draft: Draft, name: str) -> Expression:
    draft.declare(Structure(friction_modes=(f"{name}.slip",)))
    return draft.mode(f"{name}.slip")


def add_sticking(draft: Draft, sticking: Sequence[Sticking], follow: Callable[[Jump], Jump] | None = None) -> None:
    """Add the events and the update that switch the contacts' modes. A contact comes after the one it rides on.

    Under constraints, `follow` adds to a jump what that does to the other rates.
    """
    if not sticking:
        return
    draft.sticks, contacts = True, [each.contact for each in sticking]
    for contact, holding, _ in sticking:
        slack = contact.static * (1 + _MARGIN) - ca.fabs(holding)
        slipping = _speed(draft, contact) * contact.slip + _blur(draft, contact) + _OVERRUN
        condition = ca.if_else(contact.slip == 0, slack, slipping)
        trigger = Trigger(f"{contact.name}.friction", direction=-1, late=True)
        halt = _halt(draft, contact, contacts)
        draft.events.append((trigger, ca.if_else(contact.static > 0, condition, 1), follow(halt) if follow else halt))
    draft.updates.append(_choose_modes(draft, sticking))


def _carrier(draft: Draft, contact: DryFriction) -> Expression:
    return draft.states[contact.reference] if contact.reference else 0


def _speed(draft: Draft, contact: DryFriction) -> Expression:
    return draft.states[contact.velocity] - _carrier(draft, contact)


def _blur(draft: Draft, contact: DryFriction) -> Expression:
    """A speed is the difference of two states, so below this it is only their rounding.

    A joint that constraints hold still has the rounding of their forces, too.
    """
    return 1e-13 * ca.fabs(_carrier(draft, contact)) + _tied(draft)


def _tied(draft: Draft) -> float:
    return 1e-10 if draft.projection else 0.0


def _halt(draft: Draft, halted: DryFriction, contacts: Sequence[DryFriction]) -> Jump:
    """Stick one contact, and keep those that are stuck to it moving with it."""
    jump = {halted.mode: 0, halted.velocity: _carrier(draft, halted)}
    for contact in contacts:
        if contact.reference in jump:
            own = draft.states[contact.velocity]
            jump[contact.velocity] = ca.if_else(contact.slip == 0, jump[contact.reference], own)
    return jump


def _choose_modes(draft: Draft, sticking: Sequence[Sticking]) -> Jump:
    """A contact that moves slips that way. Of those at rest, only the first that is wrong changes in a round.

    That is Murty's least-index rule, which ends at the one consistent choice even when the contacts are coupled.
    """
    moving, waiting = [], 0
    for contact, _, _ in sticking:
        speed = _speed(draft, contact)
        way = ca.if_else(ca.fabs(speed) > _blur(draft, contact), ca.sign(speed), 0)
        moving.append(ca.if_else(contact.static > 0, way, 1))
        waiting = ca.logic_or(waiting, ca.logic_and(moving[-1] != 0, moving[-1] != contact.slip))
    jump = {}
    for (contact, holding, acceleration), way in zip(sticking, moving, strict=True):
        release = ca.if_else(ca.fabs(holding) > contact.static, -ca.sign(holding), 0)
        right = ca.if_else(
            contact.slip == 0, release, ca.if_else(acceleration * contact.slip < -_tied(draft), 0, contact.slip)
        )
        jump[contact.mode] = ca.if_else(way != 0, way, ca.if_else(waiting, contact.slip, right))
        waiting = ca.logic_or(waiting, ca.logic_and(way == 0, right != contact.slip))
    return jump
