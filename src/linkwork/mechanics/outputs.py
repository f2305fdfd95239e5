"""What every mechanism reports."""

import casadi as ca

from linkwork.mechanics.assembly import Assembly
from linkwork.model.structure import Structure


def add_totals(assembly: Assembly) -> None:
    draft, bodies = assembly.draft, list(assembly.bodies.values())
    kinetic, mass, first_moment = assembly.kinetic_energy, 0, assembly.vector()
    for body in bodies:
        kinetic += (body.mass * ca.sumsqr(body.velocity_of(body.com)) + body.spin) / 2
        mass += body.mass
        first_moment += body.mass * body.position_of(body.com)
    potential = assembly.gravity * first_moment[-1] + assembly.potential_energy
    draft.output("energy", kinetic + potential, "J")
    draft.output("kinetic_energy", kinetic, "J")
    draft.output("potential_energy", potential, "J")
    draft.declare(Structure(energy="energy", energy_parts=("kinetic_energy", "potential_energy")))
    assembly.report("tip_", bodies[-1].position_of(bodies[-1].tip), "m")
    assembly.report("com_", first_moment / mass, "m")


def add_body_outputs(assembly: Assembly, name: str) -> None:
    body = assembly.bodies[name]
    assembly.report(f"{name}.joint_", body.position, "m")
    assembly.report(f"{name}.tip_", body.position_of(body.tip), "m")
    if joint := assembly.links.get(name):
        assembly.report(f"{name}.reaction_", body.to_world(assembly.responses[joint].wrench[: len(assembly.axes)]), "N")
