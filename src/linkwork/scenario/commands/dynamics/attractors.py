"""Sections, bifurcation diagrams, frequency responses and basins, from a scenario."""

import itertools
from functools import partial
from typing import Any

import numpy as np

from linkwork.analysis.attractors import basins as basin_maps
from linkwork.analysis.attractors import bifurcation as diagrams
from linkwork.analysis.attractors import section as sections
from linkwork.analysis.attractors.crossings import Viewing
from linkwork.analysis.attractors.response import frequency_response
from linkwork.analysis.forcing import active_states, has_cycles
from linkwork.errors import as_list, listing, plural
from linkwork.files.writing import write_columns
from linkwork.scenario.commands.dynamics.findings import Findings, axis_of, drawn, grid_of, solver_of, states_in_si
from linkwork.scenario.loading import Scenario
from linkwork.scenario.schema.dynamics import BasinsSection, BifurcationSection, PoincareSection, ResponseSection
from linkwork.scenario.schema.fields import Section
from linkwork.solve.requests import with_signals
from linkwork.store import write_arrays
from linkwork.units import to_si

# A jump between neighbours is this share of the largest amplitude.
_JUMP = 0.05


def _viewing(scenario: Scenario, wanted: Section) -> dict[str, Any]:
    """One that is not counted in periods lasts as long as the scenario's run, unless it says otherwise."""
    given = wanted.only(*Viewing.__annotations__)
    return given if has_own_length(scenario, wanted) else {"until": scenario.document.run.until} | given


def has_own_length(scenario: Scenario, wanted: Section) -> bool:
    periodic = wanted.only("period") or has_cycles(with_signals(scenario.system))
    return bool(wanted.only("until") or (periodic and not wanted.only("when", "at", "energy")))


def section(scenario: Scenario, wanted: PoincareSection, progress: bool | None) -> Findings:
    system, picture = scenario.system, drawn(scenario.system, wanted)
    options = _viewing(scenario, wanted) | wanted.only("at", "orbits") | solver_of(scenario)
    if wanted.energy is not None:
        options |= {"energy": to_si("energy", wanted.energy, "J"), "seed": scenario.document.seed}
    found = sections.section(system, starts=states_in_si(system, "starts", wanted.starts), progress=progress, **options)
    columns = {"orbit": found.orbit + 1, "t": found.t} | dict(zip(found.system.states, found.x.T, strict=True))
    lines = [f"{plural(len(found.t), 'dot')} of {plural(len(set(found.orbit.tolist())), 'orbit')}, {found.caption}"]
    return Findings(
        found, lines, {"dots": len(found.t)}, {"section.csv": partial(write_columns, columns=columns)}, picture
    )


def bifurcation(scenario: Scenario, wanted: BifurcationSection, progress: bool | None) -> Findings:
    (name, values), picture = axis_of(scenario.system, wanted), drawn(scenario.system, wanted)
    options = _viewing(scenario, wanted) | wanted.only("carry") | solver_of(scenario)
    found = diagrams.bifurcation(scenario.system, name, values, progress=progress, **options)
    columns = {"value": found.values[found.run], "rising": found.rising[found.run], "t": found.t}
    columns |= dict(zip(found.system.states, found.x.T, strict=True))
    every = zip(found.rising.tolist(), found.cycles.tolist(), found.values.tolist(), strict=True)
    runs = itertools.compress(every, np.bincount(found.run, minlength=len(found.values)))
    windows = [
        {"cycle": cycle, "rising": rising, "from": (each := list(group))[0][2], "to": each[-1][2], "runs": len(each)}
        for (rising, cycle), group in itertools.groupby(runs, key=lambda run: run[:2])
    ]
    wide = list[str]()
    broad = (each for each in windows if each["runs"] > len(values) / 100)
    for (_, cycle), alike in itertools.groupby(broad, key=lambda each: (each["rising"], each["cycle"])):
        first, *rest = alike
        what = f"repeats after {plural(cycle, 'dot')}" if cycle else "does not repeat"
        wide.append(
            f"  {name} from {first['from']:.5g} to {[first, *rest][-1]['to']:.5g}: {'mostly ' * bool(rest)}{what}"
        )
    lines = [f"{plural(len(found.t), 'dot')} for {len(values):,} values of {name}, {found.caption}", *wide[:16]]
    results = {"name": name, "dots": len(found.t), "windows": windows}
    return Findings(found, lines, results, {"bifurcation.csv": partial(write_columns, columns=columns)}, picture)


def response(scenario: Scenario, wanted: ResponseSection, progress: bool | None) -> Findings:
    (name, values), picture = axis_of(scenario.system, wanted), drawn(scenario.system, wanted)
    options = wanted.only("period", "periods") | solver_of(scenario)
    found = frequency_response(scenario.system, name, values, progress=progress, **options)
    states = [found.system.states[place] for place in active_states(found.system.equations)]
    amplitudes = {each: found.amplitude(each) for each in dict.fromkeys([*as_list(wanted.show or ()), *states])}
    columns = {"value": values, "settled up": found.settled[0], "settled down": found.settled[1]}
    columns |= {
        f"{each} {way}": x for each, rows in amplitudes.items() for way, x in zip(("up", "down"), rows, strict=True)
    }
    shown, (up, down) = next(iter(amplitudes.items()))
    peak, apart = (
        int(np.nan_to_num(most := np.fmax(up, down)).argmax()),
        values[abs(up - down) > _JUMP * np.fmax.reduce(most)],
    )
    lines = [f"the amplitude of {shown} is at most {most[peak]:.5g}, at {name} = {values[peak]:.5g}"]
    lines += [f"the sweeps up and down differ from {name} = {apart[0]:.5g} to {apart[-1]:.5g}"] if len(apart) else []
    results = {
        "name": name,
        "peak": most[peak],
        "peak_at": values[peak],
        "hysteresis": apart[[0, -1]].tolist() if len(apart) else None,
    }
    return Findings(found, lines, results, {"response.csv": partial(write_columns, columns=columns)}, picture)


def basins(scenario: Scenario, wanted: BasinsSection, progress: bool | None) -> Findings:
    options = _viewing(scenario, wanted) | solver_of(scenario)
    found = basin_maps.basins(scenario.system, grid_of(scenario.system, wanted), progress=progress, **options)
    names, listed, lines = found.system.states, [], [plural(len(found.attractors), "attractor")]
    for each in found.attractors:
        state = dict(zip(names, each.x[0].tolist(), strict=True)) if len(each.x) else {}
        listed.append({"kind": each.kind, "share": each.share, "state": state})
        through = listing((f"{name} = {round(x, 9) + 0:.5g}" for name, x in state.items()), most=4)
        lines.append(f"  {each.share:6.1%}  {each.kind}" + f", through {through}" * bool(state))
    results = {"attractors": listed, "unsettled": float((found.labels == basin_maps.UNSETTLED).mean())}
    return Findings(
        found, lines[:21], results, {"basins.npz": partial(write_arrays, arrays={**found.axes, "labels": found.labels})}
    )
