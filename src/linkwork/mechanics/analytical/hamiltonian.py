"""From a Hamiltonian to a System."""

from collections.abc import Iterable, Mapping, Sequence

import casadi as ca
import numpy as np

from linkwork.errors import InputError
from linkwork.interrupts import interruptible
from linkwork.mechanics.analytical.formulation import Formulation, Points
from linkwork.mechanics.analytical.mass_matrix import MassMatrix
from linkwork.mechanics.analytical.picture import Line
from linkwork.mechanics.analytical.probing import Probe, probes
from linkwork.model.draft import elements
from linkwork.model.events import Event
from linkwork.model.functions import Definition
from linkwork.model.ode import Names
from linkwork.model.structure import Structure
from linkwork.model.system import System
from linkwork.model.tracing.remaking import remakeable


@remakeable
@interruptible()
def hamiltonian(
    expression: Definition,
    coordinates: Names,
    *,
    momenta: Names | None = None,
    params: Mapping[str, float] | None = None,
    inputs: Names = (),
    outputs: Mapping[str, Definition] | None = None,
    dissipation: Definition | None = None,
    forces: Mapping[str, Definition] | None = None,
    points: Points | None = None,
    lines: Iterable[Line] | None = None,
    events: Event | Iterable[Event] | None = None,
    units: Mapping[str, str] | None = None,
    angles: str | Sequence[str] | None = None,
    disturbances: str | Sequence[str] = (),
) -> System:
    """Derive Hamilton's equations, q' = dH/dp and p' = -dH/dq + forces.

    Args:
        expression: H, as text or in SymPy, in the coordinates, their momenta, the time t and any other names.
        coordinates: their names, or a mapping from each to its starting value.
        momenta: the same for their momenta. By default that of "q" is "q_momentum".

    The other arguments are those of `lagrangian`. The states are the coordinates and then their momenta. The outputs
    include "energy", which is H, and "q_rate" for each coordinate "q", which forces and dissipation may use.
    """
    model = Formulation(coordinates, momenta, inputs, params, units, outputs, points, angles, canonical=True)
    draft, q, p, momentum_of = model.draft, model.q, model.motions, model.motion_of
    draft.declare(Structure(momentum_of=momentum_of))

    value = model.differentiable("hamiltonian", expression)
    if not ca.depends_on(value, p):
        raise InputError.of("hamiltonian", f"has no momentum in it, such as {next(iter(momentum_of.values()))}.")
    rates = ca.densify(ca.gradient(value, p))
    draft.rates = dict(zip(momentum_of, elements(rates), strict=True))
    model.require_no_step("hamiltonian", "its value", value, in_time=False)
    model.note_time(value)
    # In a magnetic field or a turning frame, no momentum does not mean rest, and H is not the potential there.
    drifts = Probe(draft, model.stilled(rates), zero=1.0)(probes(draft))
    model.add_energy(value, None if np.nan_to_num(drifts).any() else model.stilled(value))
    model.add_rates()

    pushes = model.applied(forces) - ca.gradient(value, q)
    if dissipation is not None:  # Its slopes in the rates follow from those in the momenta, by the chain rule.
        problems = [f'the rate of "{name}" does not change with its momentum.' for name in momentum_of]
        mobility = MassMatrix(draft, ca.jacobian(rates, p), "hamiltonian", problems, "Give the dissipation as forces.")
        pushes -= mobility.solve(model.dissipation_slopes(dissipation))
    draft.rates |= zip(momentum_of.values(), elements(ca.densify(pushes)), strict=True)
    return model.system(lines or (), events, disturbances)
