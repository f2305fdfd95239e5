"""The pictures that a scenario asks for."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linkwork.assistant import Work
from linkwork.draw.playback import check_animation, natural_speed
from linkwork.draw.scene.choice import shows_space
from linkwork.draw.scene.space.viewpoint import viewpoint_of
from linkwork.errors import require_known
from linkwork.model.names import as_names
from linkwork.scenario.places import within

if TYPE_CHECKING:
    from linkwork.draw.run_groups import Drawable
    from linkwork.scenario.loading import Scenario

# Over all frames: about a second's drawing.
_QUICK_PANELS = 2000
_ANGLES = ("azimuth", "elevation")


def check_pictures(scenario: Scenario) -> None:
    """Refuse a bad name now, not after a long run."""
    document, animation = scenario.document, scenario.document.animation
    with within("plot", keyed=True):
        for key, panels in document.plot.only("show", "phase").items():
            for panel in panels:
                require_known("name", as_names(panel), scenario.system.names, key=key)
    with within("animation", keyed=True):
        viewpoint_of(animation.azimuth, animation.elevation, in_space=_is_in_space(scenario))
        if animation.file:
            check_animation(f".{animation.format}", document.run.span or 0, animation.fps, animation.speed)


def _is_in_space(scenario: Scenario) -> bool:
    return shows_space([scenario.system], scenario.document.plot.phase)


def _viewpoint(scenario: Scenario) -> dict[str, Any]:
    """For the plot as for the animation. If it has no effect, `check_pictures` has said so."""
    return scenario.document.animation.only(*_ANGLES) if _is_in_space(scenario) else {}


def plotting(scenario: Scenario, runs: Drawable, folder: Path, **changes: object) -> Work:
    """The work of writing the plot, which another process can do."""
    options = scenario.document.plot.given() | {"title": scenario.document.title} | _viewpoint(scenario) | changes
    return functools.partial(_plot, runs, folder / "plot.png", options)


def _plot(runs: Drawable, path: Path, options: dict[str, Any]) -> None:
    from linkwork.draw.plots import plot

    with within("plot", keyed=True):
        plot(runs, path, **options)


def animating(scenario: Scenario, runs: Drawable, folder: Path, **changes: object) -> Work:
    """The work of writing the animation, unless the scenario asks for none."""
    document = scenario.document
    options = document.animation.given("format", *_ANGLES) | {"title": document.title, "phase": document.plot.phase}
    options |= _viewpoint(scenario) | changes
    return functools.partial(_animate, runs, folder, document.animation.file, options)


def _animate(runs: Drawable, folder: Path, file: str | None, options: dict[str, Any]) -> None:
    if file:
        from linkwork.draw.scene.animation import animate

        with within("animation", keyed=True):
            animate(runs, folder / file, **options)


def is_quick_gif(scenario: Scenario, panels: int) -> bool:
    """Whether the animation is a GIF that is drawn too soon to need a progress bar."""
    animation, span = scenario.document.animation, scenario.document.run.span or 0
    if not animation.file or animation.format != "gif":
        return False
    return span / (animation.speed or natural_speed(span)) * animation.fps * panels <= _QUICK_PANELS
