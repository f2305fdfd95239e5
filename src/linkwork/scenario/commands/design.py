"""Draw a scenario's loop as the textbook does, and propose a first PID."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from linkwork.control.controllers.pid import PID
from linkwork.control.design.operating_point import About, levels, linearise, trim
from linkwork.control.metrics.diagrams import Diagrams, cut_at, diagrams, with_step
from linkwork.control.metrics.loop_gain import LinearLoop
from linkwork.control.proposal import propose_pid
from linkwork.errors import InputError, LinkworkError, listing, require_known, unwarned
from linkwork.files.page import Page
from linkwork.files.writing import write_columns
from linkwork.scenario.build.inputs import possible_inputs
from linkwork.scenario.build.loops import NO_CONTROLLER
from linkwork.scenario.commands.ignored import warn_of_ignored
from linkwork.scenario.commands.summaries import result_folder, summary_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import among, within
from linkwork.scenario.schema.loops import DesignSection
from linkwork.scenario.source import write_scenario

_PROPOSED = "proposed"
_FILES = [
    "report.html",
    "proposed.toml",
    *(f"{stem}.{each}" for stem in ("loop", _PROPOSED) for each in ("png", "csv")),
]
_TITLES = ["loop", "phase margin", "crossover (rad/s)", "gain may be times", "delay may grow by (s)"]


@dataclass(frozen=True)
class _Loop:
    """One that is drawn, under the `stem` of its files."""

    stem: str
    title: str
    found: Diagrams

    def summary(self) -> dict[str, Any]:
        loop = self.found.loop
        points = {"poles": loop.poles, "zeros": loop.zeros, "closed_poles": loop.closed().poles}
        pairs = {key: np.column_stack([each.real, each.imag]).tolist() for key, each in points.items()}
        return {"title": self.title, "period": loop.period, **asdict(self.found.margins), **pairs}

    def row(self) -> list[str]:
        found = self.found.margins
        phase = "none" if math.isinf(found.phase) else f"{math.degrees(found.phase):.1f} deg"
        gains = f"{found.lower_gain:.3g} to {found.gain:.3g}" if found.gain else "no factor helps"
        crossover = f"{found.crossover:.4g}" if math.isfinite(found.crossover) else "none"
        return [self.title, phase if found.stable else "UNSTABLE", crossover, gains, f"{found.delay:.3g}"]


def design_scenario(scenario: Scenario, out: Path) -> dict[str, Any]:
    """Return the summary, whose "table" has the margins in words."""
    folder, wanted = result_folder("design", scenario, out, _FILES), scenario.document.design or DesignSection()
    warn_of_ignored(scenario, "design")
    with within(scenario.name), among("design", DesignSection.model_fields):
        drive, measure = _ends(scenario, wanted)
        if drive in scenario.loops.plant.signals:  # The loop takes the signal's place.
            scenario = scenario.changed({f"inputs.{drive}": scenario.loops.plant.defaults[drive]})
        about, drawn, notes = _operating_point(scenario), list[_Loop](), list[str]()
        if (chosen := scenario.loops.chosen) != NO_CONTROLLER:
            drawn.append(_Loop("loop", chosen, _diagrams(scenario.loops.linear(chosen, about), drive, measure)))
        pid, proposed = _proposal(scenario, drive, measure, wanted.crossover, about, notes), None
        if pid:
            proposed = _with_pid(scenario, pid)
            found = _diagrams(proposed.loops.linear(proposed.loops.chosen, about), drive, measure)
            drawn.append(_Loop(_PROPOSED, "proposed PID" if pid.kd else "proposed PI", found))
        elif not drawn:
            unit = LinearLoop(
                scenario.loops.plant,
                PID(measure=str(measure), drives=drive, kp=1),
                about=about,
                **scenario.loops.hardware,
            )
            drawn.append(_Loop("loop", "the plant, with a gain of 1", diagrams(unit.gain())))
    gains = pid and {key: getattr(pid, key) for key in ("kp", "ki", "kd", "filter")}
    results = {"drives": drive, "measure": measure, "pid": gains, "message": "\n".join(notes)}
    results |= {"loop": None, _PROPOSED: None} | {each.stem: each.summary() for each in drawn}
    summary = summary_of(scenario, results | {"table": [_TITLES, *(each.row() for each in drawn)]})
    with folder.writing(summary) as aside:
        if proposed:
            write_scenario(aside / "proposed.toml", proposed.document.given())
        _write(aside, scenario.title, drawn, notes)
    return summary


def _ends(scenario: Scenario, wanted: DesignSection) -> tuple[str, str | None]:
    """Where the loop is cut, and what it is to control: by default as the scenario's controller has them."""
    loops, plant = scenario.loops, scenario.loops.plant
    inputs, followed = list(possible_inputs(plant, scenario.document) or plant.inputs), list[str]()
    if loops.chosen != NO_CONTROLLER:
        inputs = [name for name in scenario.system.structure.driven_inputs if name in plant.inputs]
        followed = next(each for each in scenario.document.controller or () if each.name == loops.chosen).followed
    elif wanted.measure is None:
        raise InputError.of("measure", f"is missing. Say what to control with --measure, of {listing(plant.states)}.")
    if not inputs:
        raise InputError("the plant has no input to control it by. Give a link a motor, or declare an input.")
    if wanted.drives is None and len(inputs) > 1:
        raise InputError.of("drives", f"is missing. Say where to cut the loop with --drives, of {listing(inputs)}.")
    require_known(
        "input", [drive := wanted.drives or inputs[0]], plant.inputs if not loops.rivals else inputs, key="drives"
    )
    measure = wanted.measure or (followed[0] if len(followed) == 1 else None)
    require_known("signal", filter(None, [measure]), [*plant.states, *plant.outputs], key="measure")
    return drive, measure


def _operating_point(scenario: Scenario) -> About:
    """The trim; or the start, if it rests there; or else where its inputs bring it to rest."""
    plant = scenario.loops.plant
    if scenario.loops.trim:
        return scenario.loops.trim
    try:
        with unwarned():
            linearise(plant)
    except InputError:
        return trim(plant, {name: plant.defaults[name] for name in plant.inputs})
    return None


def _diagrams(loop: LinearLoop, drive: str, measure: str | None) -> Diagrams:
    """Its step is in the first target, or without one in a load on the input."""
    found, name = diagrams(cut_at(loop.gain(), loop.drives.index(drive))), measure or loop.readings[0].name
    cause = next(iter(loop.targets), drive)
    caption = f"{name}, after a unit step in {cause if loop.targets else f'a load on {drive}'}"
    return with_step(found, loop.closed(name)[name, cause], loop.delay, caption)


def _proposal(
    scenario: Scenario, drive: str, measure: str | None, crossover: float | None, about: About, notes: list[str]
) -> PID | None:
    if measure is None:
        notes.append("For a PID to be proposed, say what it is to control with --measure.")
        return None
    try:
        pid = propose_pid(
            scenario.loops.plant, measure, drives=drive, about=about, crossover=crossover, **scenario.loops.hardware
        )
    except InputError:
        raise
    except LinkworkError as error:
        notes.append(f"From {measure} to {drive}, {error}")
        return None
    terms = ", ".join(f"{key} = {value:g}" for key in ("kp", "ki", "kd", "filter") if (value := getattr(pid, key)))
    notes.append(
        f"From {measure} to {drive}, it proposes {terms}. It knows of no limits, so run proposed.toml to check."
    )
    return pid


def _with_pid(scenario: Scenario, pid: PID) -> Scenario:
    """Beside any controllers that it has. If it would have nothing to do, its target is moved a little."""
    taken = {each.name for each in scenario.document.controller or ()}
    name = next(
        each for each in (_PROPOSED, *(f"{_PROPOSED}{n}" for n in range(2, len(taken) + 3))) if each not in taken
    )
    keys = {key: getattr(pid, key) for key in ("drives", "measure", "target", "offset", "kp", "ki", "kd", "filter")}
    plant = scenario.loops.plant
    if not plant.signals and math.isclose(levels(plant, None, [pid.measure])[0], keys["target"], abs_tol=1e-12):
        keys["target"] += 0.1 * (1 if pid.measure in plant.structure.angles else max(abs(keys["target"]), 1))
    changes = {"loop.controller": name}
    if pid.filter and not (scenario.loops.hardware["period"] or scenario.document.run.only("method", "dt")):
        changes["run.method"] = "stiff"  # For the derivative's quick filter.
    with unwarned():
        return scenario.changed({f"controller.{name}": {"kind": "pid", **keys}}).changed(changes)


def _write(folder: Path, title: str, drawn: list[_Loop], notes: list[str]) -> None:
    from linkwork.draw.plots import plot

    page = Page(title)
    page.table(_TITLES, [each.row() for each in drawn])
    for note in notes:
        page.paragraph(note)
    for each in drawn:
        found = each.found
        columns = {"frequency (rad/s)": found.frequencies, "gain (dB)": found.magnitude, "phase (deg)": found.phase}
        write_columns(folder / f"{each.stem}.csv", columns)
        plot(found, folder / f"{each.stem}.png", title=f"{title}: {each.title}")
        page.picture(folder / f"{each.stem}.png", f"The classical plots of {each.title}")
    page.write(folder / "report.html")
