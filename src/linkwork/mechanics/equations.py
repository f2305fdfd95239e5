"""The equations of motion of an assembly: its tree's, and then the constraints' forces and the dry friction."""

from collections.abc import Callable

import casadi as ca

from linkwork.errors import InputError
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.constraints.slackening import add_slackening
from linkwork.mechanics.joint import Factors, Joint
from linkwork.mechanics.planar.frame import turned
from linkwork.model.constraints import Multipliers
from linkwork.model.draft import Expression, column, elements
from linkwork.model.hybrid.friction import Sticking, add_sticking


def add_dynamics(assembly: Assembly) -> None:
    draft, ballast = assembly.draft, _ballast(assembly)
    factors = assembly.factorised(ballast)
    lift = assembly.ground_acceleration + assembly.lift
    assembly.responses = factors.solve(assembly.loads, lift)
    draft.rates |= {joint.states.rate: response.acceleration for joint, response in assembly.responses.items()}
    free = assembly.accelerate = _inverse_mass(assembly, factors)
    multipliers = _constrain(assembly, ballast) if assembly.restraints else None
    if multipliers:
        assembly.accelerate = lambda forces: multipliers.allowed(free(forces))
        assembly.responses = factors.solve(assembly.loads, lift)
    if assembly.props:
        _load_props(assembly)
        assembly.responses = factors.solve(assembly.loads, lift)
    _add_friction(assembly, multipliers)
    pivots = factors.pivots | dict(zip(ballast, multipliers.resistances if multipliers else (), strict=True))
    for joint, pivot in pivots.items():  # A singular joint spoils those that carry it, so it comes first.
        names = joint.states
        problem = f'the mass matrix is singular: nothing resists a change of {names.rate} in "{names.link}".'
        draft.pivots[problem], draft.cures[problem] = pivot, assembly.cure


def _ballast(assembly: Assembly) -> dict[Joint, Expression]:
    """Inertia for the massless links of a linkage, whose tree alone may be singular. The multipliers take it away.

    Where a constraint can let go, the tree must be able to move by itself.
    """
    if not (assembly.massless and assembly.restraints) or assembly.draft.structure.loose_modes:
        return {}
    mass = assembly.mass if set(assembly.links.values()) - set(assembly.massless) else 1
    levers = {x: assembly.reach if ca.SX(x.body.length).is_zero() else x.body.length for x in assembly.massless}
    return {joint: mass * lever**2 if joint.turns else mass for joint, lever in levers.items()}


def _inverse_mass(assembly: Assembly, factors: Factors) -> Callable[[Expression], Expression]:
    def accelerate(forces: Expression) -> Expression:
        loads = assembly.no_loads()
        for joint, force in zip(assembly.joints, elements(forces), strict=True):
            joint.force_on_position(loads[joint.body], force)
        responses = factors.solve(loads, assembly.vector(), moving=False)
        return column(responses[joint].acceleration for joint in assembly.joints)

    return accelerate


def _constrain(assembly: Assembly, ballast: dict[Joint, Expression]) -> Multipliers:
    joints = assembly.joints

    rows = [row for restraint in assembly.restraints for row in restraint.rows]
    inertia = sum(body.mass * assembly.reach**2 + ca.trace(ca.SX(body.inertia)) for body in assembly.bodies.values())
    inertia += sum(each if joint.turns else each * assembly.reach**2 for joint, each in ballast.items())
    rate_of = {joint.states.position: joint.states.rate for joint in joints}
    by_rate = {joint.states.rate: each for joint, each in ballast.items()}
    multipliers = Multipliers(assembly.draft, rows, rate_of, assembly.accelerate, 1 / inertia, by_rate)
    for joint, relief in zip(ballast, multipliers.relief, strict=True):
        joint.force_on_position(assembly.loads[joint.body], relief)
    add_slackening(assembly.draft, multipliers)
    forces = iter(multipliers.forces)
    for own, react in assembly.restraints:
        react(*(next(forces) for _ in own))
    return multipliers


def _load_props(assembly: Assembly) -> None:
    """A slide and the wheels on it could share its load in any way. It is the wheels that are meant to bear it."""
    for slide, props in assembly.props.items():
        across = turned(slide.freedom[:2])
        force = slide.body.to_world(across * ca.dot(across, assembly.responses[slide].wrench[:2]))
        for bear in props:
            bear(force / len(props))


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
