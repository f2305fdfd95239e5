"""Tune a scenario, and write it again with the tuned values."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from linkwork.errors import InputError, unwarned, warn
from linkwork.files.writing import write_columns
from linkwork.learn.tune.designs import as_arguments, with_design_settings
from linkwork.learn.tune.search import Tuned
from linkwork.learn.tune.tune import tune
from linkwork.model.names import matches
from linkwork.scenario.build.values import by_name, ranges_in_si
from linkwork.scenario.commands.ignored import because, warn_of_ignored
from linkwork.scenario.commands.summaries import result_folder, summary_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import within
from linkwork.scenario.schema.commands import RunSection, TuneSection
from linkwork.scenario.source import example_with, write_scenario
from linkwork.solve.backends.cluster import connected
from linkwork.solve.requests import with_signals


class Tuner(Protocol):
    """A study's own search, for a cost that is not that of a simulation of the scenario."""

    @property
    def subject(self) -> str:
        """What it tunes."""

    @property
    def unread(self) -> Mapping[str, str]:
        """The sections and keys that it ignores, each with the reason."""

    def __call__(self, scenario: Scenario, *, checkpoint: Path, progress: bool | None) -> Tuned: ...


def tune_scenario(
    scenario: Scenario,
    out: Path,
    *,
    tuner: Tuner | None = None,
    cluster: str | None = None,
    progress: bool | None = None,
) -> dict[str, Any]:
    """Return the summary. The search is kept in `out`/search.npz, for the same command to find."""
    folder = result_folder("tune", scenario, out, ["tuned.toml", "history.csv", "history.png", "policy.npz"])
    if not (wanted := scenario.document.tune):
        advice = f"For an example: linkwork new {example_with('tune')} FILE"
        raise InputError(f"{scenario.name}: there is no [tune], with its bounds and cost. {advice}")
    if wanted.controller:
        scenario = replace(scenario.changed({"loop.controller": wanted.controller}), changes=scenario.changes)
    _warn_of_ignored(scenario, wanted, tuner)
    if tuner:
        if cluster:
            raise InputError(f"{tuner.subject} is tuned on this machine's cores. Leave --cluster out.")
        folder.make()
        found = tuner(scenario, checkpoint=out / "search.npz", progress=progress)
    else:
        scenario = _with_ranges_in_si(scenario)
        folder.make()
        with connected(cluster) as client:
            found = _tuned(scenario, checkpoint=out / "search.npz", client=client, progress=progress)
    tuned = scenario.changed(as_arguments(scenario.system, found.values))
    if not (found.interrupted or tuner):
        _check_reopened(tuned, found)
    unseen = found.unseen and dict(zip(("cost", "initial_cost"), found.unseen, strict=True))
    summary = {key: getattr(found, key) for key in ("values", "cost", "initial_cost", "searches", "interrupted")}
    summary = summary_of(scenario, summary | {"unseen": unseen, "rounds": len(found.history) - 1})
    with folder.writing(summary) as aside:
        from linkwork.draw.history import plot_history

        rounds = np.arange(len(found.history))
        write_scenario(aside / "tuned.toml", _tables(tuned, aside))
        write_columns(aside / "history.csv", {"round": rounds, "cost": found.history})
        plot_history(aside / "history.png", "generations and gradients", rounds, {"best cost": (found.history, None)})
    return summary


def _warn_of_ignored(scenario: Scenario, wanted: TuneSection, tuner: Tuner | None) -> None:
    unread = dict(tuner.unread) if tuner else {}
    if wanted.controller:
        unread["loop.controller"] = f'tune.controller is "{wanted.controller}". Set that instead'
    if wanted.search == "gradient":
        unread |= because('it is for the search "cma"', ["tune.population", "tune.spread"])
    varied = [name for pattern in wanted.vary for name in matches(pattern, with_signals(scenario.system).defaults)]
    warn_of_ignored(scenario, "tune", unread=unread, replaced=because("tune.vary draws it", varied), draws=True)


def _with_ranges_in_si(scenario: Scenario) -> Scenario:
    system, wanted = with_signals(scenario.system), scenario.document.tune
    assert wanted
    system = with_design_settings(system, wanted.bounds)
    with within(scenario.name), within("tune", keyed=True):
        vary, bounds = ranges_in_si(system, "vary", wanted.vary), ranges_in_si(system, "bounds", wanted.bounds)
    # Refuse now what could not be written back.
    scenario.changed(as_arguments(system, {name: lower for name, (lower, _) in by_name(system, bounds).items()}))
    return scenario.replaced(tune=wanted.replaced(vary=vary, bounds=bounds))


def _tables(tuned: Scenario, out: Path) -> dict[str, Any]:
    """The scenario, with each policy's weights saved in a file beside it."""
    tables, structure = tuned.document.given(), tuned.system.structure
    for number, policy in enumerate(tuned.loops.policies(tuned.loops.chosen)):
        policy.save(out / (name := f"policy{number + 1 if number else ''}.npz"), tuned.loops.plant, tuned.system.params)
        next(each for each in tables["controller"] if each["name"] == policy.name)["weights"] = name
        saved = set(structure.owned_by(str(policy.name), structure.weights))
        others = tuned.system.params.keys() - saved  # A pattern that also stands for one of these has to stay.
        given = tables["params"].items()
        tables["params"] = {key: x for key, x in given if not matches(key, saved) or matches(key, others)}
    return tables


def _tuned(scenario: Scenario, **changes: Any) -> Tuned:
    document = scenario.document
    assert document.tune
    options: Any = document.tune.given("controller") | document.run.given("every", "times") | {"seed": document.seed}
    with within(scenario.name):
        try:
            return tune(scenario.system, **options | changes)
        except InputError as error:
            title = "run" if error.key in RunSection.model_fields else "tune"
            raise error.at(f"{title}.{error.key or 'cost'}") from None


def _check_reopened(tuned: Scenario, found: Tuned) -> None:
    with unwarned():
        again = _tuned(tuned, search="cma", generations=1, population=4, progress=False).initial_cost
    if not math.isclose(again, found.cost, rel_tol=1e-3, abs_tol=1e-9):
        warn(f"the tuned scenario costs {again:.6g} when opened, since its trim or designs follow the tuned values.")
