"""An assembly's Lagrangian, generalised forces and constraints, with the letters that a textbook would use."""

import casadi as ca

from linkwork.mechanics.assembly import Assembly
from linkwork.model.draft import Expression, column
from linkwork.model.printed_form import MAX_COORDINATES, Legend, Letter, Restriction, Terms

_OF_A_LINK = {
    "mass": "m",
    "length": "l",
    "radius": "r",
    "width": "w",
    "com": "a",
    "com_across": "e",
    "inertia": "I",
    "damping": "b",
    "stiffness": "k",
    "friction": "f",
    "slip": "sigma",
    "torque": "tau",
    "force": "F",
}


def applied_forces(assembly: Assembly) -> Expression | None:
    """The generalised forces of the loads so far, by their virtual power; or None for what cannot be printed so."""
    if len(assembly.joints) > MAX_COORDINATES or assembly.draft.structure.quaternions:
        return None
    speeds, loads = [], []
    own = {joint.body: joint.speed for joint in assembly.joints}
    for body in dict.fromkeys([*own, *assembly.bodies.values()]):
        load = assembly.loads[body]
        speeds += [own.get(body, 0), body.omega]
        loads += [load.effort, load.moment]
        if not load.force.is_zero():
            speeds.append(body.velocity)
            loads.append(body.to_world(load.force))
    rates = column(joint.rate for joint in assembly.joints)
    return ca.densify(ca.jtimes(column(speeds), rates, column(loads), True))


def add_printed_form(assembly: Assembly, forces: Expression) -> None:
    """Springs are among the `forces`, so the only potential is that of gravity."""
    draft, joints, gravity = assembly.draft, assembly.joints, assembly.gravity
    height = sum(body.mass * body.position_of(body.com)[-1] for body in assembly.bodies.values())
    rows = [row for restraint in assembly.restraints for row in restraint.rows]
    lettered = [(Letter("g"), gravity), *_letters(assembly), *assembly.lettered]
    legend = Legend(
        gaps=tuple(Restriction(row.tie.owner, row.holonomic) for row in rows),
        lettered=tuple(letter for letter, _ in lettered),
        motions=tuple(assembly.motions),
        has_spare_params=True,
    )
    terms = Terms(
        positions=column(joint.position for joint in joints),
        rates=column(joint.rate for joint in joints),
        lagrangian=column([draft.outputs["kinetic_energy"] - gravity * height]),
        forces=forces,
        gaps=column(row.gap for row in rows),
        lettered=column(value for _, value in lettered),
        restated=column(part for pair in assembly.restated for part in pair),
        motions=column(part for motion in assembly.motions.values() for part in motion),
    )
    draft.printed_forms.append((legend, terms))


def _letters(assembly: Assembly) -> list[tuple[Letter, Expression]]:
    wanted = {f"base.{axis}": Letter(axis, "0") for axis in "xyz"}
    wanted |= {f"base.{letter}{axis}": Letter(letter, axis) for letter in "va" for axis in "xyz"}
    wanted |= {"air_density": Letter("rho"), "ground.height": Letter("h"), "ground.slope": Letter("alpha")}
    wanted |= {"wind": Letter("v", "wind")}
    for number, (name, joint) in enumerate(assembly.freedoms.items(), start=1):
        wanted[joint.states.position] = Letter(joint.words.position, str(number))
        wanted[f"{name}.rest"] = Letter(joint.words.position, f"{number},0")
    for number, link in enumerate(assembly.bodies, start=1):
        wanted |= {f"{link}.{key}": Letter(letter, str(number)) for key, letter in _OF_A_LINK.items()}
    draft = assembly.draft
    symbols = draft.states | draft.modes | draft.inputs | draft.params
    return [(letter, symbols[name]) for name, letter in wanted.items() if name in symbols]
