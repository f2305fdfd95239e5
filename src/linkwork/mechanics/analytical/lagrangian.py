"""From a Lagrangian to a System."""

from collections.abc import Iterable, Mapping, Sequence

import casadi as ca

from linkwork.interrupts import interruptible
from linkwork.mechanics.analytical.conditions import Conditions, constrain, rows_of
from linkwork.mechanics.analytical.formulation import Formulation, Points
from linkwork.mechanics.analytical.mass_matrix import MassMatrix
from linkwork.mechanics.analytical.picture import Line
from linkwork.model.draft import column, elements
from linkwork.model.events import Event
from linkwork.model.functions import Definition
from linkwork.model.ode import Names
from linkwork.model.printed_form import MAX_COORDINATES, Legend, Restriction, Terms
from linkwork.model.structure import Structure
from linkwork.model.system import System
from linkwork.model.tracing.remaking import remakeable


@remakeable
@interruptible()
def lagrangian(
    expression: Definition,
    coordinates: Names,
    *,
    rates: Names | None = None,
    params: Mapping[str, float] | None = None,
    inputs: Names = (),
    outputs: Mapping[str, Definition] | None = None,
    dissipation: Definition | None = None,
    forces: Mapping[str, Definition] | None = None,
    constraints: Conditions = None,
    points: Points | None = None,
    lines: Iterable[Line] | None = None,
    events: Event | Iterable[Event] | None = None,
    units: Mapping[str, str] | None = None,
    angles: str | Sequence[str] | None = None,
    disturbances: str | Sequence[str] = (),
) -> System:
    """Derive the equations of motion from L = T - V.

    Args:
        expression: L, as text or in SymPy, in the coordinates, their rates, the time t and any other names.
        coordinates: their names, or a mapping from each to its starting value.
        rates: the same for their rates. By default that of "q" is "q_rate", as is SymPy's q(t).diff(t).
        outputs: more values by name, which L may use too. The rate of an output "x" is "x_rate".
        dissipation: Rayleigh's function, whose slope in each rate is a force against it.
        forces: for any coordinate, its generalised force, such as the name of an input.
        constraints: by name, equations such as "x^2 + y^2 = l^2", or expressions that stay zero. Any rates in one
            must be linear. Each has the outputs "<name>.multiplier", "<name>.force_<coordinate>" and "<name>.gap".
        points: by name, the x and y of places to draw. L may use their outputs "<name>.x", ".y", ".vx" and ".vy".
        lines: pairs of points to join in pictures, each followed by "rod", "spring" or "track" if it is no string.

    The other arguments are those of `ode`. The states are the coordinates and then their rates. The outputs include
    "energy", which is Jacobi's integral, and "q_momentum" for each coordinate "q".
    """
    model = Formulation(coordinates, rates, inputs, params, units, outputs, points, angles, canonical=False)
    draft, q, v, rate_of = model.draft, model.q, model.motions, model.motion_of
    draft.rates = {name: draft.states[rate] for name, rate in rate_of.items()}
    draft.declare(Structure(rate_of=rate_of))

    value = model.differentiable("lagrangian", expression)
    momenta = ca.densify(ca.gradient(value, v))
    model.require_steady("a momentum", momenta)
    model.require_no_step("lagrangian", "its value", value, in_time=False)
    model.require_no_step("lagrangian", "a momentum", momenta)
    model.note_time(value)
    model.add_energy(ca.dot(momenta, v) - value, -model.stilled(value))
    model.add_momenta(momenta)
    rows = rows_of(model, constraints)

    # The draft has no accelerations yet, so the momenta's derivative is all of it but M q''.
    applied = model.applied(forces)
    pushes = ca.gradient(value, q) - draft.derivative_of(momenta) + applied
    if dissipation is not None:
        slopes = model.dissipation_slopes(dissipation)
        pushes, applied = pushes - slopes, applied - slopes
    if len(rate_of) <= MAX_COORDINATES:
        legend = Legend(tuple(Restriction(row.tie.owner, row.holonomic) for row in rows.values()))
        gaps, none = column(row.gap for row in rows.values()), column([])
        draft.printed_forms.append((legend, Terms(q, v, value, ca.densify(applied), gaps, none, none, none)))
    problems = [
        f'the mass matrix is singular: nothing resists a change of {rate}, the rate of "{name}".'
        for name, rate in rate_of.items()
    ]
    cure = "Give it kinetic energy of its own, or leave the coordinate out."
    mass = MassMatrix(draft, ca.jacobian(momenta, v), "lagrangian", problems, cure)
    draft.rates |= zip(rate_of.values(), elements(mass.solve(pushes)), strict=True)
    if rows:
        constrain(model, rows, mass)
    return model.system(lines or (), events, disturbances)
