"""The equations of motion of an assembly: its tree's, and then the constraints' forces and the dry friction."""

from collections import defaultdict

import casadi as ca

from linkwork.errors import InputError
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.constraints.slackening import add_slackening
from linkwork.mechanics.planar.body import Body, Load, vector
from linkwork.mechanics.planar.dynamics import Factorisation
from linkwork.model.constraints import Multipliers
from linkwork.model.draft import Expression, column, elements
from linkwork.model.hybrid.friction import Sticking, add_sticking


def add_dynamics(assembly: Assembly, gravity: Expression) -> None:
    draft, factors = assembly.draft, Factorisation(assembly.ground, assembly.joints)
    lift = assembly.ground_acceleration + vector(0, gravity)
    assembly.responses = factors.solve(assembly.loads, lift)
    draft.rates |= {joint.states.rate: response.acceleration for joint, response in assembly.responses.items()}
    multipliers = _constrain(assembly, factors) if assembly.restraints else None
    if multipliers:
        assembly.responses = factors.solve(assembly.loads, lift)
    _add_friction(assembly, multipliers)
    for joint, pivot in factors.pivots.items():  # A singular joint spoils those that carry it, so it comes first.
        names = joint.states
        problem = f'the mass matrix is singular: nothing resists a change of {names.rate} in "{names.link}".'
        draft.pivots[problem], draft.cures[problem] = pivot, "Give it mass or inertia."


def _constrain(assembly: Assembly, factors: Factorisation) -> Multipliers:
    joints = assembly.joints

    def accelerate(forces: Expression) -> Expression:
        loads = defaultdict[Body, Load](Load)
        for joint, force in zip(joints, elements(forces), strict=True):
            # A hinge's coordinate is its body's absolute angle, so the force on that is a pure moment.
            loads[joint.body] = Load(moment=force) if joint.turns else Load(effort=force)
        responses = factors.solve(loads, vector(), moving=False)
        return column(responses[joint].acceleration for joint in joints)

    rows = [row for restraint in assembly.restraints for row in restraint.rows]
    inertia = sum(joint.body.mass * assembly.reach**2 + joint.body.inertia for joint in joints)
    rate_of = {joint.states.position: joint.states.rate for joint in joints}
    multipliers = Multipliers(assembly.draft, rows, rate_of, accelerate, 1 / inertia)
    add_slackening(assembly.draft, multipliers)
    forces = iter(multipliers.forces)
    for own, react in assembly.restraints:
        react(*(next(forces) for _ in own))
    return multipliers


def _add_friction(assembly: Assembly, multipliers: Multipliers | None) -> None:
    sticking = []
    for joint, response in assembly.responses.items():
        if joint.friction:
            holding = ca.dot(joint.freedom, response.wrench) + response.spinning - assembly.loads[joint.body].effort
            sticking.append(Sticking(joint.friction, holding, response.own_acceleration))
    if multipliers and len(sticking) > 1:
        for contact in (
            each.contact for each in sticking if not ca.is_equal(each.contact.static, each.contact.sliding)
        ):
            problem = "is (static, sliding), but joints that constraints tie together break away in an unknown order."
            raise InputError.of(
                f"{contact.name}.friction", f"{problem} Give one number, or friction in one joint only."
            )
    add_sticking(assembly.draft, sticking, (lambda jump: multipliers.impact(jump)[0]) if multipliers else None)
