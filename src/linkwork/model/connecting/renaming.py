"""A System under the names that it has as a part of a larger one. Its equations stay as they are."""

import functools
from dataclasses import replace

from linkwork.model.names import prefixed
from linkwork.model.printed_form import Legend
from linkwork.model.scene import Shape
from linkwork.model.structure import Rename, all_renamed, keys_renamed
from linkwork.model.system import Coordinate, Equations, Frozen, System, Tie


def as_part(part: str, system: System) -> System:
    rename = functools.partial(prefixed, part)
    coordinates = {
        rename(name): Coordinate(keys_renamed(each.weights, rename), each.offset, keys_renamed(each.direction, rename))
        for name, each in system.coordinates.items()
    }
    return System(
        states=tuple(map(rename, system.states)),
        start=system.start,
        inputs=tuple(map(rename, system.inputs)),
        params=Frozen(keys_renamed(system.params, rename)),
        outputs=tuple(map(rename, system.outputs)),
        units=Frozen(keys_renamed(system.units, rename)),
        events=tuple(map(rename, system.events)),
        equations=_equations(part, system.equations),
        modes=tuple(map(rename, system.modes)),
        resting_inputs=system.resting_inputs,
        constants=system.constants,
        rules=Frozen(keys_renamed(system.rules, rename)),
        scene=tuple(_shape(each, rename) for each in system.scene),
        coordinates=Frozen(coordinates),
        structure=system.structure.renamed(rename),
        printed_forms=tuple(each._replace(legend=_legend(part, each.legend)) for each in system.printed_forms),
        arrays=system.arrays,
        traced_functions=tuple(
            replace(each, parts=(*each.parts, part), paths=set()) for each in system.traced_functions
        ),
        signals=Frozen(keys_renamed(system.signals, rename)),
    )


def _equations(part: str, equations: Equations) -> Equations:
    tied = equations.constraints
    return replace(
        equations,
        complaints=Frozen({f"{part}: {problem}": cure for problem, cure in equations.complaints.items()}),
        triggers=tuple(replace(each, name=prefixed(part, each.name)) for each in equations.triggers),
        constraints=tied and replace(tied, ties=tuple(_tie(part, each) for each in tied.ties)),
    )


def _tie(part: str, tie: Tie) -> Tie:
    return replace(
        tie,
        owner=f'{tie.owner} of "{part}"',
        prescribed=tie.prescribed and prefixed(part, tie.prescribed),
        problem=tie.problem and f'in "{part}", {tie.problem}',
    )


def _legend(part: str, legend: Legend) -> Legend:
    return replace(
        legend,
        gaps=tuple(each._replace(owner=f'{each.owner} of "{part}"') for each in legend.gaps),
        lettered=tuple(each._replace(subscript=f"{part},{each.subscript}".rstrip(",")) for each in legend.lettered),
        motions=tuple(prefixed(part, name) for name in legend.motions),
    )


def _shape(shape: Shape, rename: Rename) -> Shape:
    placed = {key: value for key, value in vars(shape).items() if key not in ("kind", "colour")}
    return replace(shape, **{key: all_renamed(value, rename) for key, value in placed.items()})  # type: ignore[arg-type]
