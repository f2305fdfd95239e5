"""Write a scenario's controller as C."""

from pathlib import Path
from typing import Any

from linkwork.errors import InputError, require_known
from linkwork.scenario.build.loops import NO_CONTROLLER
from linkwork.scenario.commands.ignored import because, warn_of_ignored
from linkwork.scenario.commands.summaries import result_folder, summary_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import within


def export_scenario(scenario: Scenario, out: Path, precision: str, name: str | None) -> dict[str, Any]:
    require_known("precision", [precision], ["double", "float"])
    with within(scenario.name):
        if (chosen := scenario.loops.chosen) == NO_CONTROLLER and not scenario.loops.estimators:
            raise InputError("there is no [[controller]] to export.")
        document = scenario.document
        targets = (f"{each.name}.target" for each in document.controller or () if not each.named_targets)
        replaced = because("the exported code takes its target as an input", targets)
        replaced |= because("the lag is the hardware's", (f"{each.name}.lag" for each in document.actuator or ()))
        warn_of_ignored(scenario, "export", replaced=replaced)
        source = scenario.loops.as_c(
            chosen,
            name=name or (chosen if scenario.loops.rivals else "estimator"),
            precision=precision,
            title=document.title or "",
        )
    results = {"name": source.name, "period": source.period, "precision": precision, **source.fields}
    summary = summary_of(scenario, results)
    # With the name, so that several controllers can be exported to one folder.
    with result_folder(f"export {source.name}", scenario, out, source.files).writing(summary) as aside:
        for file, text in source.files.items():
            (aside / file).write_text(text, encoding="ascii")
    return summary
