"""Planar link mechanisms and differential equations, compiled to vector machine code."""

import importlib
from typing import TYPE_CHECKING, Any

from linkwork.version import __version__

if TYPE_CHECKING:
    from linkwork import control, files, signals, studies
    from linkwork.analysis.lyapunov import lyapunov
    from linkwork.analysis.maps import flip_map, sweep
    from linkwork.analysis.modes import modes
    from linkwork.analysis.section import section
    from linkwork.analysis.trust import Trust, trust
    from linkwork.draw.plots import plot
    from linkwork.draw.scene.animation import animate
    from linkwork.errors import InputError, LinkworkError, LinkworkWarning
    from linkwork.learn.fit.columns import Column, Marker
    from linkwork.learn.fit.fit import fit
    from linkwork.learn.tune.tune import tune
    from linkwork.mechanics.chain import chain
    from linkwork.mechanics.contact import Contact
    from linkwork.mechanics.forces import Drag, Force
    from linkwork.mechanics.link import Link
    from linkwork.model.events import Event
    from linkwork.model.ode import ode, second_order
    from linkwork.model.system import System
    from linkwork.scenario.loading import load
    from linkwork.solve.api import ensemble, simulate
    from linkwork.solve.ivp import solve_ivp
    from linkwork.solve.outcome import Outcome
    from linkwork.solve.results import Run, Runs
    from linkwork.solve.stepper import Stepper
    from linkwork.solve.textbook import rk4

__all__ = [
    "Column",
    "Contact",
    "Drag",
    "Event",
    "Force",
    "InputError",
    "Link",
    "LinkworkError",
    "LinkworkWarning",
    "Marker",
    "Outcome",
    "Run",
    "Runs",
    "Stepper",
    "System",
    "Trust",
    "__version__",
    "animate",
    "chain",
    "control",
    "ensemble",
    "files",
    "fit",
    "flip_map",
    "load",
    "lyapunov",
    "modes",
    "ode",
    "plot",
    "rk4",
    "second_order",
    "section",
    "signals",
    "simulate",
    "solve_ivp",
    "studies",
    "sweep",
    "trust",
    "tune",
]

# Each name loads its module on first use, so that a script pays only for what it calls.
_HOMES = {
    "analysis.lyapunov": ["lyapunov"],
    "analysis.maps": ["flip_map", "sweep"],
    "analysis.modes": ["modes"],
    "analysis.section": ["section"],
    "analysis.trust": ["Trust", "trust"],
    "draw.scene.animation": ["animate"],
    "draw.plots": ["plot"],
    "errors": ["InputError", "LinkworkError", "LinkworkWarning"],
    "learn.fit.fit": ["fit"],
    "learn.fit.columns": ["Column", "Marker"],
    "learn.tune.tune": ["tune"],
    "mechanics.chain": ["chain"],
    "mechanics.contact": ["Contact"],
    "mechanics.forces": ["Drag", "Force"],
    "mechanics.link": ["Link"],
    "model.events": ["Event"],
    "model.ode": ["ode", "second_order"],
    "model.system": ["System"],
    "scenario.loading": ["load"],
    "solve.api": ["ensemble", "simulate"],
    "solve.ivp": ["solve_ivp"],
    "solve.outcome": ["Outcome"],
    "solve.results": ["Run", "Runs"],
    "solve.stepper": ["Stepper"],
    "solve.textbook": ["rk4"],
}


def __getattr__(name: str) -> Any:
    if name in ("control", "files", "signals", "studies"):
        return importlib.import_module(f"linkwork.{name}")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"linkwork.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'linkwork' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
