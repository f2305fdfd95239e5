"""`publish`: from a scenario or a System to a page, or to the reason why there can be none."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from linkwork.errors import InputError, listing, positive, require_known
from linkwork.lab.exhibit import USER, Exhibit, Loop
from linkwork.lab.publishing import engine
from linkwork.lab.publishing.page import Page, assembled
from linkwork.model.system import Frozen, System
from linkwork.model.tracing.renewing import for_stepping
from linkwork.scenario.build.loops import NO_CONTROLLER, Loops
from linkwork.scenario.loading import Scenario, open_scenario
from linkwork.scenario.places import within
from linkwork.scenario.schema.validation import validated
from linkwork.solve.assembly.starts import Start
from linkwork.solve.options import Inputs, StepOptions
from linkwork.solve.requests import prepared, still_job
from linkwork.solve.settings import STEPPING


def publish(
    model: System | str | os.PathLike[str],
    x0: Start = None,
    *,
    params: Mapping[str, Any] | None = None,
    inputs: Inputs | None = None,
    until: float | None = None,
    title: str | None = None,
    text: str | Sequence[str] | None = None,
    sliders: Sequence[str] | Mapping[str, Sequence[float | str]] | None = None,
    controllers: Sequence[str] | None = None,
    **solver: Unpack[StepOptions],
) -> Page:
    """A web page in which a System or a scenario runs live, with no Python, server or network.

    `page.save("index.html")` writes it, and a notebook shows it.

    Args:
        model: a System, a scenario's file, or an example's name.
        x0, params, inputs: as for `simulate`. A scenario takes `x0` by name.
        until: how long a typical run lasts, which sets the speed of playback. The page itself has no end.
        text: paragraphs of plain text.
        sliders: the names that can be changed, or for each the two ends of its slider. By default all can.
        controllers: those of a scenario's that are offered; by default all.
        solver: method, dt, rtol and atol, as for `simulate`.
    """
    require_known("option", solver, STEPPING)
    until = None if until is None else positive("until", until)
    chosen = {"text": text, "sliders": sliders, "controllers": controllers}
    sections = {"publish": {key: _plain(each) for key, each in chosen.items()}, "run": {"until": until, **solver}}
    sections = {name: {key: x for key, x in keys.items() if x is not None} for name, keys in sections.items()}
    if isinstance(model, System):
        return page_of(_scenario_of(model, x0, params, inputs, {"title": title or "A linkwork model", **sections}))
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"the first argument must be a System or a scenario's name, but is {model!r:.200}.")
    if not isinstance(x0, Mapping | None):
        raise InputError.of("x0", 'must give a scenario\'s states by name, as in {"theta1": 1.0}.')
    sections["start"] = dict(x0 or {})
    changes = {f"{name}.{key}": x for name, keys in sections.items() for key, x in keys.items()}
    changes |= {**(params or {}), **(inputs or {})} | ({"title": title} if title else {})
    return page_of(open_scenario(model, changes))


def _plain(given: object) -> object:
    if isinstance(given, Mapping):
        return {key: _plain(each) for key, each in given.items()}
    return given.tolist() if isinstance(given, np.ndarray) else list(given) if isinstance(given, tuple) else given


def _scenario_of(
    system: System, x0: Start, params: Mapping[str, Any] | None, inputs: Inputs | None, tables: dict[str, Any]
) -> Scenario:
    with for_stepping(system) as stepped:
        system, named = prepared(stepped, params, inputs)
    job, size = still_job(system, x0, named), len(system.inputs)
    values = job.values.tolist()
    own = Frozen(dict(zip(system.params, values[size:], strict=False)))
    system = replace(system, start=tuple(job.starts[0].tolist()), params=own, resting_inputs=tuple(values[:size]))
    document = validated(tables)
    return Scenario(tables["title"], document, system, Loops(document, system, None), {})


def page_of(scenario: Scenario) -> Page:
    if (study := scenario.document.study) and study.needs_python:
        raise InputError(f"{scenario.name}: [{study.title}] cannot run in a page, since {study.needs_python}")
    with within(scenario.name):
        shown = Exhibit(scenario)
        loops = _offered(shown)
        _require_compiled(shown, loops)
        described = _descriptions(shown, loops)
        begun = {loop.controller: engine.begun(shown, loop) for loop in loops}
    built = {name: finished() | {"description": described[name]} for name, finished in begun.items()}
    return assembled(scenario.title, {"loops": built, "usual": _usual(shown, loops), **engine.CONSTANTS})


def _offered(shown: Exhibit) -> list[Loop]:
    asked = shown.controllers if shown.section.controllers is None else shown.section.controllers
    with within("publish.controllers"):
        require_known("controller", asked, shown.controllers)
    return [shown.loop(name) for name in shown.controllers if name in (*asked, USER, NO_CONTROLLER)]


def _usual(shown: Exhibit, loops: list[Loop]) -> str:
    names, chosen = [loop.controller for loop in loops], shown.scenario.loops.chosen
    return chosen if chosen in names else names[0]


def _require_compiled(shown: Exhibit, loops: list[Loop]) -> None:
    if not (stuck := [loop.controller for loop in loops if loop.system.equations.calls_python]):
        return
    if NO_CONTROLLER in stuck:
        called = [each for each in loops[-1].system.traced_functions if each.callback]
        parts = listing(dict.fromkeys(each.home for each in called if each.home)) or "a part of it"
        found = (f" It {each.obstacle.reason}: {each.obstacle.cure}." for each in called if each.obstacle)
        problem = f"{parts} is called in Python and not compiled, so it cannot run in a page."
        raise InputError(f"{problem}{''.join(dict.fromkeys(found))} The rest can be published without it.")
    others = [loop.controller for loop in loops if loop.controller not in (*stuck, USER)]
    options = " ".join(f"--controller {name}" for name in others[:-1] or others)
    names = listing(f'"{name}"' for name in stuck)
    problem = f"the controller{'s' * (len(stuck) > 1)} {names} cannot run in a page, which has no Python or optimiser."
    raise InputError(f"{problem} The rest can be published: give {options}, or list them as publish.controllers.")


def _descriptions(shown: Exhibit, loops: list[Loop]) -> dict[str, dict[str, Any]]:
    """With only the controllers that are offered, and any choice of sliders."""
    chosen, names = shown.chosen_sliders, [loop.controller for loop in loops]
    with within("publish.sliders"):
        known = dict.fromkeys(each["name"] for loop in loops for each in loop.description["sliders"])
        require_known("parameter", chosen or (), known)
    return {
        loop.controller: loop.description
        | {
            "sliders": [each for each in loop.description["sliders"] if chosen is None or each["first"]],
            "controllers": names if len(names) > 1 else [],
            "usual": _usual(shown, loops),
            # To push a Hamiltonian takes its mass matrix, which is in no kernel.
            "pushed": loop.description["pushed"] and not loop.system.structure.momentum_of,
        }
        for loop in loops
    }
