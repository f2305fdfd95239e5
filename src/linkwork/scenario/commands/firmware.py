"""Run a scenario's plant under firmware, and write its table, pictures and summary."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from linkwork import control, firmware
from linkwork.assistant import Assistant
from linkwork.errors import InputError, OutcomeWarning, listing, unwarned, warn
from linkwork.files.writing import write_columns
from linkwork.firmware.avr.emulator import is_for_chip
from linkwork.model.names import as_names, is_hidden
from linkwork.scenario.build.loops import NO_CONTROLLER
from linkwork.scenario.build.wiring import wiring_of
from linkwork.scenario.commands.ignored import because, warn_of_ignored
from linkwork.scenario.commands.pictures import animating, check_pictures, plotting
from linkwork.scenario.commands.summaries import Announce, result_folder, summary_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import among, within
from linkwork.scenario.schema.commands import RunSection

_HEADER = "plant.h"
_RUN_KEYS = ("t0", "until", "method", "dt", "rtol", "atol", "every")


def run_firmware(
    scenario: Scenario,
    files: Sequence[Path],
    out: Path,
    *,
    progress: bool | None = None,
    announce: Announce | None = None,
    assistant: Assistant | None = None,
) -> dict[str, Any]:
    """Return the summary. Firmware that fails still has its log written."""
    document, plant, on_chip = scenario.document, scenario.loops.plant, is_for_chip(files)
    names = ["trajectory.csv", "output.txt", "output-timed.txt", "plot.png", document.animation.file]
    folder = result_folder("run", scenario, out, filter(None, [*names, None if on_chip else _HEADER]), *files)
    with within(scenario.name):
        check_pictures(scenario.replaced(plot=document.plot.replaced(show=None, phase=None)))
        _warn_of_unused(scenario, on_chip)
        wiring = wiring_of(document, plant) if on_chip else None
    run = _run(scenario, files, wiring, progress)
    summary = summary_of(scenario, _results(run, files))
    if announce:
        announce(summary)
    scenario = _with_known_names(scenario, run)
    with folder.writing(summary) as aside, within(scenario.name):
        plot = plotting(scenario, run, aside)
        with (assistant or Assistant()).doing(plot):
            columns = {name: column for name, column in run.columns.items() if _is_tabled(name, run)}
            write_columns(aside / "trajectory.csv", columns)
            (aside / "output.txt").write_text(run.printout.text, encoding="utf-8")
            (aside / "output-timed.txt").write_text(run.printout.timed_text, encoding="utf-8")
            if not on_chip:
                (aside / _HEADER).write_text(firmware.header(plant), encoding="ascii")
            animating(scenario, run, aside, progress=progress)()
    return summary


def _run(
    scenario: Scenario, files: Sequence[Path], wiring: firmware.Wiring | None, progress: bool | None
) -> firmware.FirmwareRun:
    document = scenario.document
    sensors = {each.name: control.Sensor(**each.given("name")) for each in document.sensor or ()}
    options = document.run.only(*_RUN_KEYS)
    if "until" not in options:
        raise InputError.of("run.until", "is missing, and firmware needs it.").inside(scenario.name)
    try:
        with unwarned(OutcomeWarning):  # The summary has the message.
            return firmware.run(
                scenario.loops.plant,
                files,
                wiring=wiring,
                sensors=sensors,
                seed=document.seed,
                progress=progress,
                **options,
            )
    except InputError as error:  # One with no key is of the firmware, and not of the scenario.
        if error.key is None:
            raise
        with within(scenario.name), among("run", RunSection.model_fields):
            raise


def _warn_of_unused(scenario: Scenario, on_chip: bool) -> None:
    document = scenario.document
    reason = "the firmware takes the place of the loop"
    unread = because(reason, ["controller", "estimator", "loop", "actuator"])
    unread |= because("a run under firmware is not repeated to check it", ["trust"])
    unread |= because("firmware in C or C++ has no pins", [] if on_chip else ["wiring"])
    if scenario.loops.chosen != NO_CONTROLLER:
        own = scenario.system.params.keys() - scenario.loops.plant.params.keys()
        owned = [name for name in own if name in scenario.system.structure.owners]
    else:
        owned = []
    warn_of_ignored(scenario, "run", unread=unread, replaced=because(reason, owned))
    idle = [f"run.{key}" for key in document.run.given(*_RUN_KEYS)]
    idle += [f"{each.name}.lag" for each in document.actuator or () if each.lag]
    idle += ["loop.delay"] * bool(document.loop and document.loop.delay) + ["[twins]"] * bool(document.twins)
    if idle:
        warn(f"a run under firmware does not have {listing(idle)}.")


def _is_tabled(name: str, run: firmware.FirmwareRun) -> bool:
    return not is_hidden(name) and name not in run.system.params


def _with_known_names(scenario: Scenario, run: firmware.FirmwareRun) -> Scenario:
    """The firmware's variables are known only now, and a name that the plot lacks is not worth the run."""
    plot, known = scenario.document.plot, {*run.columns, *run.system.params}
    panels = [as_names(panel) for panel in plot.show or ()]
    if lacking := [name for names in (*panels, plot.phase or ()) for name in names if name not in known]:
        warn(f"the plot leaves out {listing(lacking)}, which is neither the plant's nor logged by the firmware.")
    show = [kept for names in panels if (kept := [name for name in names if name in known])]
    phase = plot.phase if known.issuperset(plot.phase or ()) else None
    return scenario.replaced(plot=plot.replaced(show=show or None, phase=phase))


def _results(run: firmware.FirmwareRun, files: Sequence[Path]) -> dict[str, object]:
    return {
        "firmware": list(map(str, files)),
        "outcome": run.outcome.name.lower(),
        "ending": str(run.ending),
        "failed": run.failed,
        "message": run.message,
        "t0": float(run.t[0]),
        "t_end": float(run.t[-1]),
        "final": {name: float(run[name][-1]) for name in run.system.states},
        "lines": len(run.lines),
    }
