"""Draw a scenario's loop as the textbook does, and propose a first PID."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from linkwork.control.controllers.pid import PID
from linkwork.control.design.operating_point import About, linearise, trim
from linkwork.control.metrics.diagrams import Diagrams, cut_at, diagrams, with_step
from linkwork.control.metrics.loop_gain import LinearLoop
from linkwork.errors import InputError, listing, require_known, unwarned
from linkwork.files.page import Page
from linkwork.files.writing import write_columns
from linkwork.scenario.build.inputs import possible_inputs
from linkwork.scenario.build.loops import NO_CONTROLLER
from linkwork.scenario.commands.ignored import warn_of_ignored
from linkwork.scenario.commands.proposal import PROPOSED, proposal
from linkwork.scenario.commands.summaries import result_folder, summary_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import among, within
from linkwork.scenario.schema.loops import DesignSection
from linkwork.scenario.source import write_scenario

_FILES = [
    "report.html",
    "proposed.toml",
    *(f"{stem}.{each}" for stem in ("loop", PROPOSED) for each in ("png", "csv")),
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
        phase = "none" if math.isinf(found.phase) else f"{abs(math.degrees(found.phase)):.1f} deg"
        phase += ", of lead" * (found.phase < 0)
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
        about, drawn = _operating_point(scenario), list[_Loop]()
        if scenario.loops.chosen != NO_CONTROLLER:
            drawn.append(_Loop("loop", _setters(scenario, drive)[0], _diagrams(scenario, about, drive, measure)))
        pid, proposed, notes = proposal(scenario, drive, measure, wanted.crossover, about)
        if pid and proposed:
            found = _diagrams(proposed, about, drive, measure)
            drawn.append(_Loop(PROPOSED, "proposed PID" if pid.kd else "proposed PI", found))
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
    results |= {"loop": None, PROPOSED: None} | {each.stem: each.summary() for each in drawn}
    summary = summary_of(scenario, results | {"table": [_TITLES, *(each.row() for each in drawn)]})
    with folder.writing(summary) as aside:
        if proposed:
            write_scenario(aside / "proposed.toml", proposed.document.given())
        _write(aside, scenario.title, drawn, notes)
    return summary


def _ends(scenario: Scenario, wanted: DesignSection) -> tuple[str, str | None]:
    """Where the loop is cut, and what it is to control: by default as the scenario's controller has them."""
    loops, plant = scenario.loops, scenario.loops.plant
    inputs = list(possible_inputs(plant, scenario.document) or plant.inputs)
    if loops.chosen != NO_CONTROLLER:
        inputs = [name for name in scenario.system.structure.driven_inputs if name in plant.inputs]
    elif wanted.measure is None:
        raise InputError.of("measure", f"is missing. Say what to control with --measure, of {listing(plant.states)}.")
    if not inputs:
        raise InputError("the plant has no input to control it by. Give a link a motor, or declare an input.")
    if wanted.drives is None and len(inputs) > 1:
        raise InputError.of("drives", f"is missing. Say where to cut the loop with --drives, of {listing(inputs)}.")
    require_known(
        "input", [drive := wanted.drives or inputs[0]], plant.inputs if not loops.rivals else inputs, key="drives"
    )
    first = _setters(scenario, drive)[:1] if loops.chosen != NO_CONTROLLER else []
    followed = [name for each in scenario.document.controller or () if each.name in first for name in each.followed]
    measure = wanted.measure or (followed[0] if len(followed) == 1 else None)
    require_known("signal", filter(None, [measure]), [*plant.states, *plant.outputs], key="measure")
    return drive, measure


def _setters(scenario: Scenario, drive: str) -> list[str]:
    """The controllers of that input, and then their outer loops."""
    loops = scenario.loops
    return loops.with_outer(str(each.name) for each in loops.by_input(loops.chosen)[drive])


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


def _diagrams(scenario: Scenario, about: About, drive: str, measure: str | None) -> Diagrams:
    """Its step is in the first target of that input's controllers, or without one in a load on the input."""
    loop, owners = scenario.loops.linear(scenario.loops.chosen, about), scenario.system.structure.owners
    targets = [name for name in loop.targets if owners.get(name) in _setters(scenario, drive)]
    found, name = diagrams(cut_at(loop.gain(), loop.drives.index(drive))), measure or loop.readings[0].name
    cause = next(iter(targets), drive)
    caption = f"{name}, after a unit step in {cause if targets else f'a load on {drive}'}"
    return with_step(found, loop.closed(name)[name, cause], loop.delay, caption)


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
