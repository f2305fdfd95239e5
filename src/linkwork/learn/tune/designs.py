"""Tuning what a controller was designed from, such as an LQR's weights. Each candidate is designed anew."""

from collections.abc import Collection, Mapping

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, not_negative
from linkwork.model.draft import Draft
from linkwork.model.names import matches
from linkwork.model.structure import Design
from linkwork.model.system import System


def with_design_settings(system: System, patterns: Collection[str]) -> System:
    """They become parameters that no equation reads, if a pattern stands for nothing else."""
    if all(matches(each, system.defaults) for each in patterns) or not system.structure.designs:
        return system
    draft, own = Draft.of(system), [each for each in patterns if matches(each, system.defaults)]
    for design in system.structure.designs:
        for name, value in design.settings.items():
            if name not in system.defaults and not any(matches(each, [name]) for each in own):
                draft.param(name, value, rule=not_negative)
    tuned = [name for each in patterns for name in matches(each, draft.params)]
    for design in designs_for(system, tuned):
        if changed := [name for name, x in design.designed({}).items() if not np.isclose(x, system.params[name])]:
            cure = "Leave that value out, or tune the gains."
            raise InputError.of("bounds", f'has the weights that decide "{changed[0]}", which is set by hand. {cure}')
    return draft.finish()


def designs_for(system: System, names: Collection[str]) -> list[Design]:
    """Those with a setting among the names."""
    found = [each for each in system.structure.designs or () if each.settings.keys() & names]
    if both := [name for each in found for name in each.gains if name in names]:
        raise InputError.of("bounds", f'has "{both[0]}" and the weights that decide it. Tune one or the other.')
    return found


def designed(system: System, columns: Mapping[str, Floats]) -> dict[str, Floats]:
    """For each row of the columns, the gains that follow from it."""
    gains = dict[str, Floats]()
    for design in designs_for(system, columns):
        rows = [design.designed(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]
        gains |= {name: np.array([row[name] for row in rows]) for name in design.gains}
    return gains


def as_arguments(system: System, values: Mapping[str, float]) -> dict[str, object]:
    """The values, with the settings of designs gathered into their controllers' arguments."""
    found: dict[str, object] = dict(values)
    for design in designs_for(system, values):
        found = {name: x for name, x in found.items() if name not in design.settings} | design.arguments(values)
    return found
