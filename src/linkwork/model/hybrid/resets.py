"""A user's reset of a state that has constraints."""

import casadi as ca

from linkwork.errors import InputError, listing
from linkwork.model.constraints import Regularised
from linkwork.model.draft import Draft, Expression, Gap, Jump, column, elements, used
from linkwork.model.system import Tie

# A rope's ends are closing if its drift is below zero by this share of its size.
_CLOSING = 1e-6
# The strain that a reset may leave, besides a multiple of what the method's error had left before it.
_LEFT, _MULTIPLE = 1e-4, 10


def followed(draft: Draft, key: str, jump: Jump) -> Jump:
    """With the rates that are tied to those that it sets changed as little as they must.

    A rope takes others along only by pulling. If its ends are closing, it is left to go slack.
    """
    for gap in (gap for gap in draft.gaps if not gap.tie.in_rates):
        tied = used(gap.value, draft.states)
        if (left := [name for name in tied if name not in jump]) and left != tied:
            raise InputError.of(key, f"moves a part of {gap.tie.owner}, so it must set {listing(left)} as well.")
    gaps = [gap for gap in draft.gaps if gap.tie.in_rates]
    drifts, sizes = column(gap.value for gap in gaps), column(gap.size for gap in gaps)
    tied = used(drifts, draft.states)
    free = [name for name in tied if name in draft.structure.speeds and name not in jump]
    if not free or jump.keys().isdisjoint(tied):
        return jump
    speeds = column(draft.states[name] for name in free)

    def fitted(binding: Expression) -> Expression:
        slopes = ca.diag(binding) @ ca.jacobian(drifts, speeds)
        matrix = Regularised(slopes @ slopes.T, ca.sumsqr(slopes) + 1e-200)
        return speeds - slopes.T @ matrix.solve(binding * drifts)

    two_sided = column(float(not gap.tie.one_sided) for gap in gaps)
    pulling = ca.substitute(drifts / sizes, speeds, fitted(two_sided)) > -_CLOSING
    rates = draft.after_jump(jump, elements(fitted(ca.logic_or(two_sided, pulling))))
    return {**jump, **dict(zip(free, rates, strict=True))}


def loosening(draft: Draft, jump: Jump) -> Jump:
    """If the jump brings the ends of a taut rope together, the ropes are judged anew."""
    if not (gaps := [gap for gap in draft.gaps if gap.tie.one_sided]):
        return jump
    before, sizes = column(gap.value for gap in gaps), column(gap.size for gap in gaps)
    after = column(draft.after_jump(jump, elements(before)))
    stay = ca.mmin((after - ca.fmin(before, 0)) / sizes) > -_CLOSING
    return {**jump, **{name: draft.modes[name] * stay for name in draft.structure.judged_modes}}


def checked(draft: Draft, event: str, jump: Jump) -> Jump:
    """The run ends if the jump breaks a constraint. The projection would undo a small break without a word.

    A rope may be left short, and a jerk on it is an impact like any other.
    """
    strains = [
        (ca.fmax(gap.value, 0) if gap.tie.one_sided else ca.fabs(gap.value)) / gap.size
        for gap in draft.gaps
        if not gap.tie.problem and not (gap.tie.one_sided and gap.tie.in_rates)
    ]
    if not strains:
        return jump
    before = ca.mmax(column(strains))
    [after], (broken, has_broken) = draft.after_jump(jump, [before]), draft.hidden_mode()
    owner, cure = f'the reset of "{event}"', "Set states that meet it; or only some rates, by name, so the rest follow."
    draft.gaps.append(Gap(Tie(owner, problem=f"{owner} breaks a constraint. {cure}"), has_broken, ca.SX(1e-9)))
    return {**jump, broken: after > _LEFT + _MULTIPLE * before}
