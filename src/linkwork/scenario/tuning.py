"""Tune a scenario, and write it again with the tuned values."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from linkwork.errors import InputError, LinkworkWarning, warn
from linkwork.files.folder import ResultFolder
from linkwork.files.tables import write_csv
from linkwork.learn.search import Tuned
from linkwork.learn.space import matching
from linkwork.learn.tuning import tune
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import located, within
from linkwork.scenario.running import provenance
from linkwork.scenario.schema import RunSection
from linkwork.scenario.source import FORMAT, write_scenario
from linkwork.scenario.units import to_si
from linkwork.solve.cluster import connected
from linkwork.solve.job import prepared


def tune_scenario(
    scenario: Scenario,
    out: Path,
    *,
    firmware: Sequence[Path] = (),
    mazes: Sequence[Path] = (),
    cluster: str | None = None,
    progress: bool | None = None,
) -> dict[str, Any]:
    """Return the summary. The search is kept in `out`/search.npz, for the same command to find."""
    folder = ResultFolder(out, ["tuned.toml", "history.csv", "history.png"])
    if not (wanted := scenario.document.tune):
        raise InputError(
            f"{scenario.name}: there is no [tune], with its bounds and cost. For an example: linkwork new jump FILE"
        )
    if wanted.controller:
        scenario = scenario.changed({"loop.controller": wanted.controller})
    if scenario.document.mouse:
        from linkwork.scenario.racing import tune_firmware

        if cluster:
            raise InputError("firmware is tuned on this machine's cores. Leave --cluster out.")
        folder.make()
        found = tune_firmware(scenario, firmware, mazes, checkpoint=out / "search.npz", progress=progress)
    elif firmware or mazes:
        raise InputError(f"--firmware and --maze are for a scenario with a [mouse], which {scenario.name} has not.")
    else:
        with within(scenario.name):
            names = _convert(scenario)
        scenario.changed({name: ends[0] for name, ends in names.items()})  # Refuse now what could not be written back.
        folder.make()
        with connected(cluster) as client:
            found = _tuned(scenario, checkpoint=out / "search.npz", client=client, progress=progress)
    tuned = scenario.changed(found.values)
    if not (found.interrupted or scenario.document.mouse):
        _check_reopened(tuned, found)
    unseen = found.unseen and dict(zip(("cost", "initial_cost"), found.unseen, strict=True))
    summary = {key: getattr(found, key) for key in ("values", "cost", "initial_cost", "searches", "interrupted")}
    summary = {"format": FORMAT, **summary, "unseen": unseen, "rounds": len(found.history) - 1} | provenance(scenario)
    with folder.writing(summary) as aside:
        from linkwork.draw.progress import plot_progress

        rounds = np.arange(len(found.history))
        write_scenario(aside / "tuned.toml", tuned.document.given())
        write_csv(aside / "history.csv", ["round", "cost"], np.column_stack([rounds, found.history]))
        plot_progress(aside / "history.png", "generations and gradients", rounds, {"best cost": (found.history, None)})
    return summary


def _convert(scenario: Scenario) -> dict[str, Any]:
    """Put the bounds into SI, and return them for each name that they stand for."""
    system, wanted, found = prepared(scenario.system, None, None, None)[0], scenario.document.tune, dict[str, Any]()
    for title in ("vary", "bounds"):
        table, found = getattr(wanted, title), {}
        for pattern, pair in table.items():
            with within("tune", keyed=True):
                names, key = matching(pattern, [*system.positions, *system.states], title), f"{title}.{pattern}"
                if not isinstance(pair, list) or len(pair) != 2:
                    raise InputError(f"{key} must be [lower, upper], but is {pair!r:.80}.", key=key)
                table[pattern] = [to_si(key, end, system.units.get(names[0], "")) for end in pair]
            found |= dict.fromkeys(names, table[pattern])
    return found


def _tuned(scenario: Scenario, **changes: Any) -> Tuned:
    document = scenario.document
    assert document.tune
    options: Any = document.tune.given("controller") | document.run.given("every", "times") | {"seed": document.seed}
    with within(scenario.name):
        try:
            return tune(scenario.system, **options | changes)
        except InputError as error:
            raise located(
                error, f"{'run' if error.key in RunSection.model_fields else 'tune'}.{error.key or 'cost'}"
            ) from None


def _check_reopened(tuned: Scenario, found: Tuned) -> None:
    with warnings.catch_warnings(action="ignore", category=LinkworkWarning):
        again = _tuned(tuned, search="cma", generations=1, population=4, progress=False).initial_cost
    if not math.isclose(again, found.cost, rel_tol=1e-3, abs_tol=1e-9):
        warn(f"the tuned scenario costs {again:.6g} when opened, since its trim or designs follow the tuned values.")
