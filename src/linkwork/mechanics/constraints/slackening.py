"""One-sided constraints, such as ropes: each goes slack when it would have to push, and tightens with an impact."""

import casadi as ca

from linkwork.model.constraints import Multipliers, Slack
from linkwork.model.draft import Draft, Gap, Jump
from linkwork.model.structure import Structure
from linkwork.model.system import TIE, Tie, Trigger

# As shares of a rope's length. It tightens this far past its limit, so that rounding cannot make it do so at once.
_MARGIN = 1e-10
# It starts slack if it is this much short. Nor does an impact after a shorter fall slacken another rope: two ropes
# would otherwise jerk each other without end.
_SHORT = 1e-6
# Only a jump in the state can stretch it by this.
_TORN = 1e-3


def add_slackening(draft: Draft, multipliers: Multipliers) -> None:
    ropes = {number: row.slack for number, row in enumerate(multipliers.rows) if row.slack}
    if not ropes:
        return
    for number, rope in ropes.items():
        row = multipliers.rows[number]
        tension = ca.if_else(row.binds, TIE - multipliers.forces[number], 1)
        # An event's state is not projected, and the rope must be let go from its very limit.
        let_go = {**multipliers.impact(multipliers.placed(multipliers.placed({})))[0], rope.mode: 1}
        draft.events.append((Trigger(f"{rope.name}.slackens", direction=-1, late=True), tension, let_go))
        stretch = ca.if_else(row.holds * rope.value, row.gap / row.size - _MARGIN, -1)
        jerk = _tightened(draft, multipliers, number, ropes)
        draft.events.append((Trigger(f"{rope.name}.tightens", direction=1, late=True), stretch, jerk))
        torn = Tie(row.tie.owner, problem=f"{row.tie.owner} is stretched past its length by a jump in the state.")
        draft.gaps.append(Gap(torn, ca.fmax(stretch - _TORN, 0), ca.SX(_SHORT)))
    _loosen_after_jumps(draft, multipliers, ropes)
    draft.updates += [{rope.mode: ca.logic_or(rope.value, multipliers.forces[n] > 0)} for n, rope in ropes.items()]
    draft.sticks = True


def _loosen_after_jumps(draft: Draft, multipliers: Multipliers, ropes: dict[int, Slack]) -> None:
    """A start, a reset or a Stepper may leave a rope short, or its ends closing. Projecting would undo that.

    At other times the ropes are not judged so, since the state at an event has the method's error in it.
    """
    judged, is_judged = draft.hidden_mode()
    draft.declare(Structure(judged_modes=(judged,)))
    short, closing, stretched = {}, {}, ca.SX(0)
    for number, rope in ropes.items():
        row = multipliers.rows[number]
        limit = ca.if_else(is_judged, -ca.inf, -_SHORT * row.size)
        closes = multipliers.drifts[number] < limit
        short[rope.mode] = ca.logic_or(rope.value, row.gap < limit)
        closing[rope.mode] = ca.logic_or(rope.value, closes)
        stretched += row.binds * closes * (row.gap > 0) * (row.gap < _TORN * row.size)
    # One that is let go from past its limit would never cross that again, and so never tighten.
    placed = multipliers.placed(multipliers.placed({}))
    moved = {name: ca.if_else(stretched, x, draft.states[name]) for name, x in placed.items()}
    draft.updates += [short, {**moved, **closing, judged: 1}]


def _tightened(draft: Draft, multipliers: Multipliers, number: int, ropes: dict[int, Slack]) -> Jump:
    """All the ropes that are at their limits share the impact, but for those that would have to push in it."""
    rows, drift = multipliers.rows, multipliers.drifts[number]
    short = {x.mode: ca.logic_and(x.value, rows[n].gap < -10 * _MARGIN * rows[n].size) for n, x in ropes.items()}
    # No dry friction can hold against an impulse. The updates then choose its modes from the speeds.
    unstuck = dict.fromkeys(draft.structure.friction_modes, 1)
    jump = {**multipliers.placed(short), **unstuck}
    if len(ropes) > 1:
        hard = drift**2 > 2 * _SHORT * rows[number].size * ca.fabs(draft.derivative_of(drift))
        pushes = multipliers.impact(jump)[1]
        for place, rope in ropes.items():
            let_go = ca.logic_and(pushes[place] > 0, ca.logic_or(hard, rope.value))
            jump[rope.mode] = ca.logic_or(jump[rope.mode], let_go)
    return {name: value for name, value in multipliers.impact(jump)[0].items() if name not in unstuck}
