"""What a mechanism reports."""

from collections.abc import Mapping

import casadi as ca

from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.planar.body import vector
from linkwork.mechanics.planar.joints import Slide
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.structure import JointStates, Structure


def _add_vector(draft: Draft, stem: str, value: Expression, unit: str) -> None:
    draft.output(f"{stem}_x", value[0], unit)
    draft.output(f"{stem}_y", value[1], unit)


def add_outputs(assembly: Assembly, gravity: Expression) -> None:
    draft, bodies = assembly.draft, [joint.body for joint in assembly.links.values()]
    kinetic, mass, first_moment = assembly.kinetic_energy, 0, vector()
    for body in bodies:
        kinetic += (body.mass * ca.sumsqr(body.velocity_of(body.com)) + body.inertia * body.omega**2) / 2
        mass += body.mass
        first_moment += body.mass * body.position_of(body.com)
    potential = gravity * first_moment[1] + assembly.potential_energy
    draft.output("energy", kinetic + potential, "J")
    draft.output("kinetic_energy", kinetic, "J")
    draft.output("potential_energy", potential, "J")
    draft.declare(Structure(energy="energy", energy_parts=("kinetic_energy", "potential_energy")))
    _add_vector(draft, "tip", bodies[-1].position_of(bodies[-1].tip), "m")
    _add_vector(draft, "com", first_moment / mass, "m")
    for joint, body in zip(assembly.links.values(), bodies, strict=True):
        _add_vector(draft, f"{body.name}.joint", body.position, "m")
        _add_vector(draft, f"{body.name}.tip", body.position_of(body.tip), "m")
        _add_vector(draft, f"{body.name}.reaction", body.to_world(assembly.responses[joint].wrench), "N")
        joint.add_outputs(draft, assembly.responses[joint].wrench)


def add_momenta(assembly: Assembly, axes: Mapping[str, JointStates]) -> None:
    """The canonical momenta, by base axis and link number: the kinetic energy's gradient in the rates."""
    draft = assembly.draft
    named = {f"base.momentum_{axis}": (names.rate, Slide.words) for axis, names in axes.items()}
    named |= {f"momentum{n}": (joint.states.rate, joint.words) for n, joint in enumerate(assembly.links.values(), 1)}
    momenta = ca.gradient(
        ca.SX(draft.outputs["kinetic_energy"]), column(draft.states[rate] for rate, _ in named.values())
    )
    for (name, (_, words)), momentum in zip(named.items(), ca.vertsplit(momenta), strict=True):
        draft.output(name, momentum, words.momentum_unit)
