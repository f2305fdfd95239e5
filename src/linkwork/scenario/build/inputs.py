"""Controls and disturbances: which inputs a trim or a controller sets when it does not name its own."""

import json
from dataclasses import replace

from linkwork.control.design.operating_point import free_inputs
from linkwork.errors import listing, warn
from linkwork.model.names import as_names, matching
from linkwork.model.structure import Structure
from linkwork.model.system import System
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document


def with_disturbances(plant: System, document: Document) -> System:
    """Those of [structure] join the plant's own."""
    with within("structure.disturbances"):
        names = [name for each in _declared(document) or () for name in matching("input", each, plant.inputs)]
    return replace(plant, structure=plant.structure | Structure(disturbances=tuple(names)))


def possible_inputs(plant: System, document: Document) -> list[str]:
    """The controls that no signal drives. Where there are none, a file that declares nothing may mean any input."""
    free = free_inputs(plant)
    controls = [name for name in free if name not in plant.structure.disturbances]
    return controls or (free if _declared(document) is None else [])


def spare_inputs(plant: System, document: Document) -> list[str]:
    """Those that a trim or a controller does set."""
    possible = possible_inputs(plant, document)
    return _guessed(possible, document) if _declared(document) is None else possible


def _declared(document: Document) -> list[str] | None:
    given = document.structure.disturbances if document.structure else None
    return None if given is None else as_names(given)


def _guessed(possible: list[str], document: Document) -> list[str]:
    """For a file that declares no disturbances: an input called "wind" is taken for one, and so is a steady load.

    Equations list all their inputs in [inputs], so there a zero is what marks one as a control.
    """
    calm, given = [name for name in possible if name != "wind"] or possible, document.inputs
    return [name for name in calm if name not in given] or [name for name in calm if not given[name]] or calm


def announce_guess(key: str, taken: list[str], possible: list[str], section: str) -> None:
    """`key` is the one that would have said which inputs to set, as in "trim.free"."""
    value = json.dumps(taken[0] if len(taken) == 1 else taken, ensure_ascii=False)
    warn(
        f"{key} is not given, so {listing(taken)} was guessed, of the inputs {listing(possible)}. "
        f"Declare it in {section}: {key.rpartition('.')[2]} = {value}"
    )
