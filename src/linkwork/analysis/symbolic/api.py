"""A System's equations, for people to read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from linkwork.errors import InputError, LinkworkError, extra, listing
from linkwork.interrupts import interruptible
from linkwork.model.printed_form import MAX_COORDINATES
from linkwork.model.system import System
from linkwork.solve.requests import checked_system

if TYPE_CHECKING:
    from linkwork.analysis.symbolic.deriving import Derivation
    from linkwork.analysis.symbolic.result import Symbolic

MAX_STATES = 50


@interruptible()
def symbolic(system: System, *, all_params: bool = False) -> Symbolic:
    """The equations of a small System, in SymPy and LaTeX, as a textbook would print them.

    A mechanism gives Lagrange's equations, M(q) q'' + c(q, q') + g(q) = Q, with the multipliers of any constraints.
    Any other System gives x' = f(t, x, u). Both are checked against the derivative that is simulated.

    Args:
        all_params: keep the parameters of a chain that are zero, such as the damping that every joint has.

    The result has `latex`, `mass_matrix`, `forces`, `equations`, `derivative` and more. It needs the extra "symbolic".
    """
    return derived_with_notes(checked_system(system), [], all_params=all_params)


def derived_with_notes(system: System, notes: list[str], *, all_params: bool) -> Symbolic:
    _require_printable(system)
    extra("sympy", "printing equations", "symbolic")
    from linkwork.analysis.symbolic.checking import agrees
    from linkwork.analysis.symbolic.deriving import Derivation
    from linkwork.analysis.symbolic.result import Symbolic

    for forms in (system.printed_forms, ())[: 1 + bool(system.printed_forms)]:
        if agrees(derived := Derivation(system, forms, all_params=all_params)):
            return Symbolic(derived, notes + _notes(derived))
    problem = "they could not be shown to equal the simulated derivative, at states near the start"
    raise LinkworkError(f"the equations are not printed, since {problem}. Check that the System runs from there.")


def _require_printable(system: System) -> None:
    if system.equations.samplers:
        cure = 'If you closed the loop, give the plant. If a [[controller]] did, use load(scenario, controller="none").'
        raise InputError(
            f"a loop with a sampled controller is not a differential equation, so it cannot be printed. {cure}"
        )
    size = len(system.structure.rate_of) * bool(system.structure.joints and not system.printed_forms)
    if size > MAX_COORDINATES or len(system.states) > MAX_STATES:
        found = f"{size:,} coordinates" if size > MAX_COORDINATES else f"{len(system.states):,} states"
        limit = f"{MAX_COORDINATES} coordinates of a mechanism, and {MAX_STATES} states in all"
        raise InputError(f"this System is too large to print: it has {found}, and the limit is {limit}.")


def _notes(derived: Derivation) -> list[str]:
    system, structure, notes = derived.system, derived.system.structure, []
    if system.printed_forms and not derived.forms:
        notes.append("This is not in Lagrange's form, which did not give the simulated derivative. Was a mass varied?")
    if system.equations.constraints and not derived.forms:
        notes.append("Its constraints are not shown, but their forces are in these equations.")
    if structure.friction_modes:
        notes.append(
            f"Dry friction is printed for slipping only, with {listing(structure.friction_modes)} = 1 or -1 for its "
            "direction. Sticking is not printed."
        )
    if structure.loose_modes:
        notes.append("A constraint that is slack or released does not hold, and its multiplier is zero.")
    if jumps := [each.name for each in system.equations.triggers if each.reset]:
        notes.append(f"The equations hold between events. What these do is not printed: {listing(jumps)}.")
    if system.signals:
        notes.append(f"These follow signals, which are not printed: {listing(system.signals)}.")
    if derived.left_out:
        notes.append(f"These are zero, and left out: {listing(derived.left_out)}.")
    return notes
