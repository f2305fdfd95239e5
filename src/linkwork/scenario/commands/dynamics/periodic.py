"""Periodic orbits, their branches and stability charts, from a scenario."""

from functools import partial
from typing import Any

from linkwork.analysis.forcing import has_cycles
from linkwork.analysis.periodic import continuation as following
from linkwork.analysis.periodic.branch import Branch, Solution
from linkwork.analysis.periodic.orbit import Orbit, show_number
from linkwork.analysis.periodic.search import periodic_orbit
from linkwork.analysis.periodic.stability import stability_chart
from linkwork.errors import OutcomeWarning, listing, not_negative, unwarned
from linkwork.files.writing import write_columns, write_records
from linkwork.model.system import System
from linkwork.scenario.commands.dynamics.findings import (
    Findings,
    as_pairs,
    drawn,
    grid_of,
    in_si,
    needed,
    solver_of,
    states_in_si,
)
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import among
from linkwork.scenario.schema.dynamics import ContinuationSection, OrbitSection, StabilitySection
from linkwork.scenario.source import write_scenario
from linkwork.solve.requests import with_signals
from linkwork.solve.settings import SOLVING
from linkwork.store import write_arrays

# The run of orbit.toml lasts so many periods.
_LAPS = 4


def stability(scenario: Scenario, wanted: StabilitySection, progress: bool | None) -> Findings:
    system, options = scenario.system, wanted.only("period") | solver_of(scenario)
    about = states_in_si(system, "about", wanted.about)
    found = stability_chart(system, grid_of(system, wanted), about, progress=progress, **options)
    arrays = {**found.axes, "multipliers": found.multipliers, "stable": found.stable}
    lines, results = [f"stable at {found.stable.mean():.1%} of the pixels"], {"stable": float(found.stable.mean())}
    return Findings(found, lines, dict(results), {"stability.npz": partial(write_arrays, arrays=arrays)})


def _orbit_of(scenario: Scenario, wanted: OrbitSection) -> Orbit:
    guess = states_in_si(scenario.system, "guess", wanted.guess)
    return periodic_orbit(scenario.system, guess, **wanted.only("period", "segments"), **solver_of(scenario))


def orbit(scenario: Scenario, wanted: OrbitSection, progress: bool | None) -> Findings:
    picture, found = drawn(scenario.system, wanted), _orbit_of(scenario, wanted)
    start = dict(zip(found.system.states, found.x0.tolist(), strict=True))
    lines = [
        f"{'a stable' if found.stable else 'an unstable'} orbit, with the period {found.period:.9g} s",
        "  through " + listing((f"{name} = {value:.9g}" for name, value in start.items()), most=6),
        "  multipliers: " + listing(map(show_number, found.multipliers), most=6),
    ]
    results = {
        "period": found.period,
        "stable": found.stable,
        "start": start,
        "multipliers": as_pairs(found.multipliers),
    }
    columns = {"t": found.t} | {name: found[name] for name in found.system.tabled}
    on_it = scenario.restarted(start, {"run.until": found.t[0] + _LAPS * found.period, "run.every": found.period / 200})
    files: dict[str, Any] = {
        "orbit.csv": partial(write_columns, columns=columns),
        "orbit.toml": partial(write_scenario, tables=on_it.document.given()),
    }
    return Findings(found, lines, dict(results), files, picture)


def continuation(scenario: Scenario, wanted: ContinuationSection, progress: bool | None) -> Findings:
    """With `switches`, each further branch begins at the first point of the last that has one."""
    system, document, picture = scenario.system, scenario.document, drawn(scenario.system, wanted)
    name = needed(wanted, "name", "--vary NAME")
    goal, options = in_si(system, "to", name, needed(wanted, "to", "--to VALUE")), wanted.only("most")

    def follow(start: Orbit | Solution | System, **solver: Any) -> Branch:
        return following.continuation(start, name, goal, progress=progress, **options, **solver)

    with unwarned(OutcomeWarning):  # The summary has each message.
        if wanted.of == "orbit" or (not wanted.of and (document.orbit or has_cycles(with_signals(system)))):
            with among("orbit", OrbitSection.model_fields):
                first = _orbit_of(scenario, document.orbit or OrbitSection())
            branches = [follow(first)]
        else:
            branches = [follow(system, **document.run.only(*SOLVING))]
        for _ in range(int(not_negative("switches", wanted.switches))):
            if not (points := [each for each in branches[-1].points if each.kind not in ("fold", "torus")]):
                break
            branches.append(follow(points[0]))
    lines = [line for number, each in enumerate(branches, start=1) for line in _in_words(number, each)]
    rows = [_row(number, each) for number, branch in enumerate(branches, start=1) for each in branch.solutions]
    results = {"name": name, "success": branches[0].success, "branches": list(map(_summary, branches))}
    return Findings(branches, lines, results, {"continuation.csv": partial(write_records, records=rows)}, picture)


def _in_words(number: int, branch: Branch) -> list[str]:
    what = "orbits" if branch.solutions[0].orbit else "equilibria"
    head = f"branch {number}: {len(branch.solutions):,} {what} from {branch.name} = {branch.values[0]:.9g}"
    return [f"{head}; {branch.message}", *(f"  {point!r}" for point in branch.points[:20])]


def _summary(branch: Branch) -> dict[str, object]:
    points = [{"kind": each.kind, "value": each.value, "start": _start(each)} for each in branch.points]
    return {"success": branch.success, "message": branch.message, "solutions": len(branch.solutions), "points": points}


def _start(solution: Solution) -> dict[str, float]:
    return dict(zip(solution.system.states, solution.x0.tolist(), strict=True))


def _row(number: int, solution: Solution) -> dict[str, object]:
    own = {"branch": number, "value": solution.value, "stable": int(solution.stable), "kind": solution.kind or ""}
    period = solution.orbit.period if solution.orbit else ""
    return {**own, "period": period, **{f"start.{name}": x for name, x in _start(solution).items()}}
