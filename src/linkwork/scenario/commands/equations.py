"""A scenario's equations: those of its plant, since a sampled controller has none."""

from typing import Any

from linkwork.analysis.symbolic.api import derived_with_notes
from linkwork.scenario.commands.ignored import because, warn_of_ignored
from linkwork.scenario.commands.summaries import summary_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import within


def equations_of(scenario: Scenario, *, all_params: bool) -> dict[str, Any]:
    """Each expression is as SymPy prints it."""
    plant = scenario.loops.plant
    notes = ["This is the plant alone. Its controllers are sampled, and are not printed."] * bool(scenario.loops.rivals)
    with within(scenario.name):
        unread = because("the plant alone is printed", ["controller", "loop", "actuator"])
        unread |= because("the equations are the same from any start", ["start", "guess", "trim"])
        warn_of_ignored(scenario, "equations", unread=unread)
        found = derived_with_notes(plant, notes, all_params=all_params)
    columns = ("coordinates", "accelerations", "multipliers", "coriolis", "gravity", "forces", "constraints")
    results = {
        "text": str(found),
        "latex": found.latex,
        "equations": [[str(each.lhs), str(each.rhs)] for each in found.equations],
        "mass_matrix": [list(map(str, row)) for row in found.mass_matrix.tolist()],
        **{key: list(map(str, getattr(found, key))) for key in columns},
        "symbols": {name: str(symbol) for name, symbol in found.symbols.items()},
        "values": {str(symbol): value for symbol, value in found.values.items()},
        "notes": list(found.notes),
    }
    return summary_of(scenario, results)
