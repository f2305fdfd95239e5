"""Fit a scenario to a table, and write the report and the fitted scenario."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from linkwork.errors import InputError, not_negative, unknown, unwarned
from linkwork.files.folder import ResultFolder
from linkwork.files.page import Page
from linkwork.files.reading import read_table
from linkwork.files.table import Table
from linkwork.files.writing import write_csv
from linkwork.learn.fitting import Fit, fit
from linkwork.learn.measured import Column, Marker
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import located, within
from linkwork.scenario.running import provenance
from linkwork.scenario.schema import ColumnSection, FitSection
from linkwork.scenario.source import FORMAT, write_scenario
from linkwork.scenario.values import in_si
from linkwork.solve.api import simulate
from linkwork.units import to_si


def fit_scenario(scenario: Scenario, data: Path | None, out: Path) -> dict[str, Any]:
    """Return the summary. Without `data`, the scenario makes its own."""
    folder = ResultFolder(
        out, ["fitted.toml", "fit.png", "residuals.csv", "report.html", *["data.csv"] * (data is None)]
    )
    document, system = scenario.document, scenario.system
    wanted = document.fit = document.fit or FitSection()
    reading: Any = {key: getattr(wanted, key) for key in ("delimiter", "decimal", "sheet")}
    table = _made_up(scenario, wanted) if data is None else read_table(data, **reading)
    with within(scenario.name):
        with within("fit", keyed=True):
            bounds = in_si(system, "bounds", wanted.bounds)
        if not (free := {name: bounds.get(name) for name in wanted.free or bounds}):
            raise InputError("say which parameters to estimate, with --free NAME.")
        options: Any = wanted.given("free", "bounds", "truth", "noise", "time", *reading)
        options |= document.run.given("t0", "until", "every", "times", "max_steps") | {"time": _key(wanted.time)}
        try:
            with unwarned():  # The summary has the message.
                found = fit(
                    system,
                    table,
                    free,
                    columns={each.name: _column(scenario, each) for each in document.column or ()},
                    **options,
                )
        except InputError as error:
            raise located(error, f"fit.{error.key}" if error.key in FitSection.model_fields else "fit") from None
    fitted, summary = (
        scenario.changed(found.values | {f"start.{name}": x for name, x in found.start.items()}),
        _results(found),
    )
    summary |= {"data": data and str(data)} | provenance(scenario)
    with folder.writing(summary) as aside:
        from linkwork.draw.plots import plot

        if data is None:
            write_csv(aside / "data.csv", table._titles, np.column_stack([table[name] for name in table.names]))
        write_scenario(aside / "fitted.toml", fitted.document.given())
        rows = [
            np.column_stack([each.t, np.full(len(each.t), number), -each.misses])
            for number, each in enumerate(found._curves)
        ]
        write_csv(aside / "residuals.csv", ["t", "kept_out", *found.rms], np.vstack(rows))
        plot(found, aside / "fit.png", title=document.title)
        _write_report(aside, summary)
    return summary


def _key(given: Any) -> Any:
    """A scenario counts columns from 1."""
    if isinstance(given, int) and given < 1:
        raise InputError(f"columns are counted from 1, but one is {given}.")
    return list(map(_key, given)) if isinstance(given, list) else given - 1 if isinstance(given, int) else given


def _column(scenario: Scenario, section: ColumnSection) -> Column | Marker:
    given = {key: _key(x) if key in ("column", "x", "y", "origin") else x for key, x in section.given("name").items()}
    if "offset" in given:
        given["offset"] = section.offset = to_si(
            f"{section.name}.offset", section.offset, scenario.system.units.get(section.name, "")
        )
    if {"x", "y"} <= given.keys() <= {"x", "y", "origin", "down"}:
        return Marker(**given)
    if given.keys() & {"x", "y", "origin", "down"}:
        raise InputError(f"{section.name} is either a column, or a marker with x and y, but has {', '.join(given)}.")
    return Column(given.pop("column", section.name), **given)


def _made_up(scenario: Scenario, wanted: FitSection) -> Table:
    if not wanted.noise:
        raise InputError(f"give the file of measurements: linkwork fit {scenario.name} DATA")
    true = scenario.changed(wanted.truth or {})
    with within(scenario.name), within("fit.noise", keyed=True):
        run, random = simulate(true.system, **true.document.run.given()), np.random.default_rng(scenario.document.seed)
        columns = {"t": run.t}
        for name, given in wanted.noise.items():
            if name not in run.system.names:
                raise unknown("signal", name, run.system.names)
            unit = run.system.units.get(name, "")
            columns[f"{name} ({unit})" if unit else name] = random.normal(
                run[name], not_negative(name, to_si(name, given, unit))
            )
    return Table.of(columns)


def _results(found: Fit) -> dict[str, Any]:
    units = found.system.units
    parameters = {
        name: {"value": x, "error": found.errors[name], "unit": units.get(name, "")} for name, x in found.values.items()
    }
    keys = ("success", "message", "undetermined", "start", "rms", "validation", "validation_rms", "segment", "horizon")
    return {"format": FORMAT, "parameters": parameters} | {key: getattr(found, key) for key in keys}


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
    for table in tables_of(summary):
        page.table(*table)
    for line in undetermined_lines(summary):
        page.paragraph(line)
    page.picture(folder / "fit.png", "The data, the model and the residuals")
    page.write(folder / "report.html")
