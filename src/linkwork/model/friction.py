"""Dry friction that truly sticks: a mode says whether each contact is stuck, or which way it slips."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import casadi as ca

from linkwork.errors import InputError, not_negative
from linkwork.model.draft import Draft, Expression, Jump
from linkwork.model.system import Trigger

# A contact breaks away this far past its limit, so that rounding cannot make it stick again at once.
_MARGIN = 1e-10


def levels(key: str, given: object) -> tuple[float, float]:
    """One level for both, or a pair, as (static, sliding)."""
    pair = given if isinstance(given, tuple | list) else (given, given)
    if len(pair) != 2 or not_negative(key, pair[0]) < not_negative(key, pair[1]):
        raise InputError(
            f"{key} must be a number, or (static, sliding) with static the larger, but is {given}.", key=key
        )
    return float(pair[0]), float(pair[1])


@dataclass
class Rub:
    """Friction against the state `velocity`, relative to the state `reference` or to rest."""

    name: str
    velocity: str
    reference: str | None
    static: Expression
    sliding: Expression
    slip: Expression  # The mode: -1, 0 or 1.
    # Filled in once the dynamics are known: the friction that keeps it stuck, and its acceleration when not.
    holding: Expression = 0
    acceleration: Expression = 0

    @classmethod
    def declare(cls, draft: Draft, name: str, velocity: str, reference: str | None, given: object, unit: str) -> Rub:
        static, sliding = levels(f"{name}.friction", given)
        level = limit = draft.param(f"{name}.friction", sliding, unit, not_negative)
        if isinstance(given, tuple | list):
            limit = ca.fmax(level, draft.param(f"{name}.static_friction", static, unit, not_negative))
        return cls(name, velocity, reference, limit, level, draft.mode(f"{name}.slip"))

    @property
    def force(self) -> Expression:
        return -self.sliding * self.slip


def add_sticking(draft: Draft, rubs: Sequence[Rub]) -> None:
    """Add the events and the update that switch the contacts' modes. A contact comes after the one it rides on."""
    if not rubs:
        return
    draft.sticks = True
    for rub in rubs:
        slack = rub.static * (1 + _MARGIN) - ca.fabs(rub.holding)
        condition = ca.if_else(rub.slip == 0, slack, _speed(draft, rub) * rub.slip + _blur(draft, rub))
        trigger = Trigger(f"{rub.name}.friction", direction=-1, late=True)
        draft.events.append((trigger, ca.if_else(rub.static > 0, condition, 1), _halt(draft, rub, rubs)))
    draft.updates.append(_choose_modes(draft, rubs))


def _carrier(draft: Draft, rub: Rub) -> Expression:
    return draft.states[rub.reference] if rub.reference else 0


def _speed(draft: Draft, rub: Rub) -> Expression:
    return draft.states[rub.velocity] - _carrier(draft, rub)


def _blur(draft: Draft, rub: Rub) -> Expression:
    """A speed is the difference of two states, so below this it is only their rounding."""
    return 1e-13 * ca.fabs(_carrier(draft, rub))


def _halt(draft: Draft, halted: Rub, rubs: Sequence[Rub]) -> Jump:
    """Stick one contact, and keep those that are stuck to it moving with it."""
    jump = {f"{halted.name}.slip": 0, halted.velocity: _carrier(draft, halted)}
    for rub in rubs:
        if rub.reference in jump:
            own = draft.states[rub.velocity]
            jump[rub.velocity] = ca.if_else(rub.slip == 0, jump[rub.reference], own)
    return jump


def _choose_modes(draft: Draft, rubs: Sequence[Rub]) -> Jump:
    """A contact that moves slips that way. Of those at rest, only the first that is wrong changes in a round.

    That is Murty's least-index rule, which ends at the one consistent choice even when the contacts are coupled.
    """
    moving, waiting = [], 0
    for rub in rubs:
        speed = _speed(draft, rub)
        way = ca.if_else(ca.fabs(speed) > _blur(draft, rub), ca.sign(speed), 0)
        moving.append(ca.if_else(rub.static > 0, way, 1))
        waiting = ca.logic_or(waiting, ca.logic_and(moving[-1] != 0, moving[-1] != rub.slip))
    jump = {}
    for rub, way in zip(rubs, moving, strict=True):
        release = ca.if_else(ca.fabs(rub.holding) > rub.static, -ca.sign(rub.holding), 0)
        right = ca.if_else(rub.slip == 0, release, ca.if_else(rub.acceleration * rub.slip < 0, 0, rub.slip))
        jump[f"{rub.name}.slip"] = ca.if_else(way != 0, way, ca.if_else(waiting, rub.slip, right))
        waiting = ca.logic_or(waiting, ca.logic_and(way == 0, right != rub.slip))
    return jump
