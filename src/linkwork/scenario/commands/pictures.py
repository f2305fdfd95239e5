"""The pictures that a scenario asks for."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from linkwork.draw.playback import check_animation
from linkwork.errors import require_known
from linkwork.model.names import as_names
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import within

if TYPE_CHECKING:
    from linkwork.draw.run_groups import Drawable


def check_pictures(scenario: Scenario) -> None:
    """Refuse a bad name now, not after a long run."""
    document, animation = scenario.document, scenario.document.animation
    with within("plot", keyed=True):
        for key, panels in document.plot.only("show", "phase").items():
            for panel in panels:
                require_known("name", as_names(panel), scenario.system.names, key=key)
    if animation.file:
        with within("animation", keyed=True):
            check_animation(f".{animation.format}", document.run.span or 0, animation.fps, animation.speed)


def write_plot(scenario: Scenario, runs: Drawable, folder: Path, **changes: object) -> None:
    from linkwork.draw.plots import plot

    options: dict[str, Any] = scenario.document.plot.given() | {"title": scenario.document.title} | changes
    with within("plot", keyed=True):
        plot(runs, folder / "plot.png", **options)


def write_animation(scenario: Scenario, runs: Drawable, folder: Path, **changes: object) -> None:
    """Unless the scenario asks for none."""
    from linkwork.draw.scene.animation import animate

    document = scenario.document
    options: dict[str, Any] = document.animation.given("format") | {
        "title": document.title,
        "phase": document.plot.phase,
    }
    options |= changes
    if document.animation.file:
        with within("animation", keyed=True):
            animate(runs, folder / document.animation.file, **options)
