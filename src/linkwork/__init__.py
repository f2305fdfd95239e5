"""Link mechanisms, small robots and differential equations, compiled to vector machine code."""

import importlib
from typing import TYPE_CHECKING

from linkwork.version import __version__ as __version__

if TYPE_CHECKING:
    from linkwork import control as control
    from linkwork import files as files
    from linkwork import signals as signals
    from linkwork import studies as studies
    from linkwork.analysis.attractors.basins import basins as basins
    from linkwork.analysis.attractors.bifurcation import bifurcation as bifurcation
    from linkwork.analysis.attractors.response import frequency_response as frequency_response
    from linkwork.analysis.attractors.section import section as section
    from linkwork.analysis.lyapunov import lyapunov as lyapunov
    from linkwork.analysis.maps import flip_map as flip_map
    from linkwork.analysis.maps import sweep as sweep
    from linkwork.analysis.modes import modes as modes
    from linkwork.analysis.periodic.continuation import continuation as continuation
    from linkwork.analysis.periodic.search import periodic_orbit as periodic_orbit
    from linkwork.analysis.periodic.stability import stability_chart as stability_chart
    from linkwork.analysis.symbolic.api import symbolic as symbolic
    from linkwork.analysis.trust import Trust as Trust
    from linkwork.analysis.trust import trust as trust
    from linkwork.draw.plots import plot as plot
    from linkwork.draw.scene.animation import animate as animate
    from linkwork.errors import InputError as InputError
    from linkwork.errors import LinkworkError as LinkworkError
    from linkwork.errors import LinkworkWarning as LinkworkWarning
    from linkwork.lab.publishing.api import publish as publish
    from linkwork.learn.fit.columns import Column as Column
    from linkwork.learn.fit.columns import Marker as Marker
    from linkwork.learn.fit.fit import fit as fit
    from linkwork.learn.inverse.dynamics import inverse_dynamics as inverse_dynamics
    from linkwork.learn.inverse.plates import ForcePlate as ForcePlate
    from linkwork.learn.tune.tune import tune as tune
    from linkwork.mechanics.analytical.hamiltonian import hamiltonian as hamiltonian
    from linkwork.mechanics.analytical.lagrangian import lagrangian as lagrangian
    from linkwork.mechanics.chain import chain as chain
    from linkwork.mechanics.constraints.gears import Belt as Belt
    from linkwork.mechanics.constraints.gears import Gear as Gear
    from linkwork.mechanics.constraints.heel_strike import HeelStrike as HeelStrike
    from linkwork.mechanics.constraints.impacts import Impact as Impact
    from linkwork.mechanics.constraints.motion import Motion as Motion
    from linkwork.mechanics.constraints.pins import Pin as Pin
    from linkwork.mechanics.constraints.pins import Slot as Slot
    from linkwork.mechanics.constraints.rope import Rope as Rope
    from linkwork.mechanics.constraints.wheel import Wheel as Wheel
    from linkwork.mechanics.contact import Contact as Contact
    from linkwork.mechanics.forces.applied import Drag as Drag
    from linkwork.mechanics.forces.applied import Force as Force
    from linkwork.mechanics.forces.custom import ForceLaw as ForceLaw
    from linkwork.mechanics.forces.custom import Potential as Potential
    from linkwork.mechanics.forces.motor import Motor as Motor
    from linkwork.mechanics.forces.muscle import Muscle as Muscle
    from linkwork.mechanics.forces.spring import Spring as Spring
    from linkwork.mechanics.instruments import Accelerometer as Accelerometer
    from linkwork.mechanics.instruments import Encoder as Encoder
    from linkwork.mechanics.instruments import Gyro as Gyro
    from linkwork.mechanics.link import Link as Link
    from linkwork.mechanics.path import Pulley as Pulley
    from linkwork.mechanics.points import Point as Point
    from linkwork.mechanics.solid import Body as Body
    from linkwork.mechanics.space import spatial as spatial
    from linkwork.model.connecting.connect import connect as connect
    from linkwork.model.events import Event as Event
    from linkwork.model.ode import ode as ode
    from linkwork.model.ode import second_order as second_order
    from linkwork.model.system import System as System
    from linkwork.scenario.loading import load as load
    from linkwork.solve.api import ensemble as ensemble
    from linkwork.solve.api import simulate as simulate
    from linkwork.solve.assemble import assemble as assemble
    from linkwork.solve.familiar.ivp import solve_ivp as solve_ivp
    from linkwork.solve.familiar.odeint import odeint as odeint
    from linkwork.solve.familiar.textbook import rk4 as rk4
    from linkwork.solve.outcome import Outcome as Outcome
    from linkwork.solve.results import Run as Run
    from linkwork.solve.results import Runs as Runs
    from linkwork.solve.stepper import Stepper as Stepper

# Each name loads its module on first use, so that a script pays only for what it calls.
_HOMES = {
    "analysis.attractors.basins": ["basins"],
    "analysis.attractors.bifurcation": ["bifurcation"],
    "analysis.attractors.response": ["frequency_response"],
    "analysis.attractors.section": ["section"],
    "analysis.lyapunov": ["lyapunov"],
    "analysis.maps": ["flip_map", "sweep"],
    "analysis.modes": ["modes"],
    "analysis.periodic.continuation": ["continuation"],
    "analysis.periodic.search": ["periodic_orbit"],
    "analysis.periodic.stability": ["stability_chart"],
    "analysis.symbolic.api": ["symbolic"],
    "analysis.trust": ["Trust", "trust"],
    "draw.plots": ["plot"],
    "draw.scene.animation": ["animate"],
    "errors": ["InputError", "LinkworkError", "LinkworkWarning"],
    "lab.publishing.api": ["publish"],
    "learn.fit.columns": ["Column", "Marker"],
    "learn.fit.fit": ["fit"],
    "learn.inverse.dynamics": ["inverse_dynamics"],
    "learn.inverse.plates": ["ForcePlate"],
    "learn.tune.tune": ["tune"],
    "mechanics.analytical.hamiltonian": ["hamiltonian"],
    "mechanics.analytical.lagrangian": ["lagrangian"],
    "mechanics.chain": ["chain"],
    "mechanics.solid": ["Body"],
    "mechanics.space": ["spatial"],
    "mechanics.constraints.gears": ["Belt", "Gear"],
    "mechanics.constraints.heel_strike": ["HeelStrike"],
    "mechanics.constraints.impacts": ["Impact"],
    "mechanics.constraints.motion": ["Motion"],
    "mechanics.constraints.pins": ["Pin", "Slot"],
    "mechanics.constraints.rope": ["Rope"],
    "mechanics.constraints.wheel": ["Wheel"],
    "mechanics.contact": ["Contact"],
    "mechanics.forces.applied": ["Drag", "Force"],
    "mechanics.forces.custom": ["ForceLaw", "Potential"],
    "mechanics.forces.motor": ["Motor"],
    "mechanics.forces.muscle": ["Muscle"],
    "mechanics.forces.spring": ["Spring"],
    "mechanics.link": ["Link"],
    "mechanics.path": ["Pulley"],
    "mechanics.instruments": ["Accelerometer", "Encoder", "Gyro"],
    "mechanics.points": ["Point"],
    "model.connecting.connect": ["connect"],
    "model.events": ["Event"],
    "model.ode": ["ode", "second_order"],
    "model.system": ["System"],
    "scenario.loading": ["load"],
    "solve.api": ["ensemble", "simulate"],
    "solve.assemble": ["assemble"],
    "solve.familiar.ivp": ["solve_ivp"],
    "solve.familiar.odeint": ["odeint"],
    "solve.familiar.textbook": ["rk4"],
    "solve.outcome": ["Outcome"],
    "solve.results": ["Run", "Runs"],
    "solve.stepper": ["Stepper"],
}
_PACKAGES = ("control", "files", "signals", "studies")
_PUBLIC = sorted(["__version__", *_PACKAGES, *(name for names in _HOMES.values() for name in names)])

if not TYPE_CHECKING:  # A type checker cannot work this list out, and goes by the imports above.
    __all__ = _PUBLIC


def __getattr__(name: str) -> object:
    if name in _PACKAGES:
        return importlib.import_module(f"linkwork.{name}")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"linkwork.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'linkwork' has no attribute '{name}'")


def __dir__() -> list[str]:
    return _PUBLIC
