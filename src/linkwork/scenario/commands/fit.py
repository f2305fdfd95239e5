"""Fit a scenario to a table, and write the report and the fitted scenario."""

from pathlib import Path
from typing import Any

import numpy as np

from linkwork.errors import InputError, OutcomeWarning, listing, not_negative, require_known, unwarned, warn
from linkwork.files.page import Page
from linkwork.files.tables.record import noting
from linkwork.files.tables.table import Table
from linkwork.files.writing import write_columns, write_csv
from linkwork.learn.fit.fit import Fit, fit
from linkwork.model.names import matches
from linkwork.scenario.build.tables import READING, key_of, open_table
from linkwork.scenario.build.values import by_name, ranges_in_si
from linkwork.scenario.commands.columns import columns_in_si, source_of
from linkwork.scenario.commands.ignored import because, warn_of_ignored
from linkwork.scenario.commands.summaries import result_folder, summary_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import among, within
from linkwork.scenario.schema.commands import FitSection, RunSection
from linkwork.scenario.source import write_scenario
from linkwork.solve.api import simulate
from linkwork.solve.requests import with_signals
from linkwork.solve.settings import SCHEDULING, STEPPING
from linkwork.units import to_si

_FILES = ["fitted.toml", "fit.png", "residuals.csv", "report.html"]


def fit_scenario(scenario: Scenario, data: Path | None, out: Path) -> dict[str, Any]:
    """Return the summary. Without `data`, the scenario makes its own."""
    folder = result_folder("fit", scenario, out, _FILES + ["data.csv"] * (data is None), data)
    with within(scenario.name):
        scenario, wanted = _resolved(scenario)
    warn_of_ignored(scenario, "fit", unread=_unread(data), draws=data is None)
    table = _made_up(scenario, wanted) if data is None else open_table(data, wanted.given(), scenario.system.units)
    with within(scenario.name), noting() as records:
        found = _fitted(scenario, wanted, table)
    fitted = scenario.restarted(found.start, found.values | _moved(scenario.document.run, float(found._curves[0].t[0])))
    summary = summary_of(scenario, _results(found) | {"data": data and str(data)}, records)
    with folder.writing(summary) as aside:
        from linkwork.draw.plots import plot

        if data is None:
            write_columns(aside / "data.csv", {title: table[title] for title in table.titles})
        write_scenario(aside / "fitted.toml", fitted.document.given())
        _write_residuals(aside / "residuals.csv", found)
        plot(found, aside / "fit.png", title=scenario.document.title)
        _write_report(aside, summary)
    return summary


def _resolved(scenario: Scenario) -> tuple[Scenario, FitSection]:
    """The scenario with its bounds and its columns' offsets in SI, and its [fit]."""
    system, wanted = scenario.system, scenario.document.fit or FitSection()
    with within("fit", keyed=True):
        wanted = wanted.replaced(bounds=ranges_in_si(system, "bounds", wanted.bounds))
    with within("fit"):
        return scenario.replaced(fit=wanted, column=columns_in_si(scenario)), wanted


def _unread(data: Path | None) -> dict[str, str]:
    if data is None:
        return because("there is no file of measurements", (f"fit.{key}" for key in {*READING} - {"time", "rate"}))
    unread = because("it is for making measurements up, and there is a file of them", ["fit.truth", "fit.noise"])
    schedule = (f"run.{key}" for key in ("until", "max_steps", *SCHEDULING))
    return unread | because("the measurements give the times. To use a part of them, set fit.between", schedule)


def _fitted(scenario: Scenario, wanted: FitSection, table: Table) -> Fit:
    document, bounds = scenario.document, by_name(scenario.system, wanted.bounds)
    known = with_signals(scenario.system).positions
    names = [name for each in wanted.free for name in matches(each, known) or [each]]
    if not (free := {name: bounds.get(name) for name in names or bounds}):
        raise InputError("say which parameters to estimate, with --free NAME.")
    if fixed := [name for name in bounds if name not in free]:
        warn(f"fit.bounds has no effect on what is not free: {listing(fixed)}. To estimate one, add --free NAME.")
    options = wanted.given("free", "bounds", "truth", "noise", *READING)
    options |= {"time": key_of(wanted.time), "rate": wanted.rate}
    options |= document.run.only(*STEPPING, "max_step")
    with among("fit", FitSection.model_fields, "fit"), unwarned(OutcomeWarning):  # The summary has the message.
        columns = {each.name: source_of(each) for each in document.column or ()}
        return fit(scenario.system, table, free, columns=columns, **options)


def _moved(run: RunSection, t0: float) -> dict[str, object]:
    """The changes that make the run begin at the time of the fitted start, and last as long as it did."""
    if not (shift := t0 - (run.t0 or 0.0)):
        return {}
    ends = run.only("until", "times")
    return {"run.t0": t0} | {f"run.{key}": np.add(given, shift).tolist() for key, given in ends.items()}


def _write_residuals(path: Path, found: Fit) -> None:
    parts = enumerate(found._curves)
    rows = [np.column_stack([each.t, np.full(len(each.t), kept_out), -each.misses]) for kept_out, each in parts]
    write_csv(path, ["t", "kept_out", *found.rms], np.vstack(rows))


def _made_up(scenario: Scenario, wanted: FitSection) -> Table:
    if not wanted.noise:
        raise InputError(f"give the file of measurements: linkwork fit {scenario.name} DATA")
    true = scenario.changed(wanted.truth or {})
    with within(scenario.name), within("fit.noise", keyed=True):
        run = simulate(true.system, **true.document.run.given())
        random = np.random.default_rng(scenario.document.seed)
        columns = {"t": run.t}
        require_known("signal", wanted.noise, run.system.names)
        for name, given in wanted.noise.items():
            unit = run.system.units.get(name, "")
            deviation = not_negative(name, to_si(name, given, unit))
            columns[f"{name} ({unit})" if unit else name] = random.normal(run[name], deviation)
    return Table.of(columns)


def _results(found: Fit) -> dict[str, object]:
    units = found.system.units
    parameters = {
        name: {"value": x, "error": found.errors[name], "unit": units.get(name, "")} for name, x in found.values.items()
    }
    keys = ("success", "message", "undetermined", "start", "rms", "validation", "validation_rms", "segment", "horizon")
    return {"parameters": parameters} | {key: getattr(found, key) for key in keys}


def tables_of(summary: dict[str, Any]) -> list[tuple[list[str], list[list[str]]]]:
    values = [
        [
            name,
            f"{each['value']:.6g}",
            f"{each['error']:.2g}" if each["error"] < np.inf else "undetermined",
            each["unit"],
        ]
        for name, each in summary["parameters"].items()
    ]
    misses = [
        [name, f"{x:.3g}", f"{summary['validation'][name]:.3g}" if summary["validation"] else ""]
        for name, x in summary["rms"].items()
    ]
    titles = [
        "signal",
        f"RMS, in runs of {summary['segment']:.3g} s",
        f"kept out, up to {summary['horizon']:.3g} s ahead",
    ]
    return [(["parameter", "value", "error", "unit"], values), (titles, misses)]


def undetermined_lines(summary: dict[str, Any]) -> list[str]:
    changes = (", ".join(f"{name} by {x:+g}%" for name, x in each.items()) for each in summary["undetermined"])
    return [f"The data cannot see a change of {each}." for each in changes]


def _write_report(folder: Path, summary: dict[str, Any]) -> None:
    page = Page(summary["scenario"].get("title", "A fit"))
    page.paragraph(
        f"{'Success' if summary['success'] else 'No success'}: {summary['message']} An error is one standard deviation."
    )
    for each in summary.get("tables", ()):
        page.paragraph(each["message"])
    for table in tables_of(summary):
        page.table(*table)
    for line in undetermined_lines(summary):
        page.paragraph(line)
    page.picture(folder / "fit.png", "The data, the model and the residuals")
    page.write(folder / "report.html")
