"""A mechanism again, with an input for the effort in every joint and for a measured load on some links."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import casadi as ca
import numpy as np

from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError
from linkwork.mechanics.blueprint import Blueprint
from linkwork.mechanics.constraints.motion import Motion
from linkwork.mechanics.joint import Joint
from linkwork.mechanics.planar.frame import turned, vector
from linkwork.mechanics.tree import Tree
from linkwork.model.constraints import Multipliers, Row
from linkwork.model.draft import Draft, Expression, column, elements
from linkwork.model.structure import Structure
from linkwork.model.system import Frozen, System, interpret

MAX_FREEDOMS = 100


class Effort(NamedTuple):
    """An unknown torque or force. The names are those of the actuated System."""

    joint: str  # A link, or a coordinate.
    name: str  # What a result calls it.
    input: str
    speed: str  # The output that it is multiplied by, to give its power.
    measures: tuple[str, ...]  # The states and outputs that are its joint's position.
    motor: str | None = None  # The mechanism's own input for it.
    residual: bool = False  # Whether it acts between a free mechanism and nothing.
    drives: bool = False  # Whether the model has it drive the mechanism, by a motor or a Motion.


@dataclass(frozen=True)
class Actuated:
    system: System
    efforts: tuple[Effort, ...]
    # The inputs that are the accelerations of a moving base.
    carried: tuple[str, ...] = ()
    # For each loaded link, the inputs of the world's force on it, and of that force's moment about the origin.
    loads: Mapping[str, tuple[str, str, str]] = field(default_factory=dict)
    slips: Mapping[str, Effort] = field(default_factory=dict)  # By the mode of the joint's dry friction.
    # The outputs to report, by what a result calls them; and the powers among them, each with the name of its work.
    reported: Mapping[str, str] = field(default_factory=dict)
    works: Mapping[str, str] = field(default_factory=dict)


def actuated(system: System, loaded: tuple[str, ...] = (), measured: Collection[str] = ()) -> Actuated:
    """With the parameters, inputs and start of `system`.

    `loaded` names the links that force plates push. A joint whose position is `measured` loses its `Motion`.
    """
    structure = system.structure
    if len(structure.speeds) > MAX_FREEDOMS:
        raise InputError(f"it has {len(structure.speeds):,} coordinates, and the limit here is {MAX_FREEDOMS}.")
    if not isinstance(structure.blueprint, Blueprint):
        if structure.joints:
            cure = "Give the mechanism alone: straight from chain, or by its own scenario."
            raise InputError(f"this System was joined or pickled, and has lost its links. {cure}")
        if loaded:
            raise InputError.of("plates", "push on links, but this System has none. Use chain.")
        return _of_energy(system)
    seen = [x for each in structure.joints if {each.position, f"{each.link}.angle"} & {*measured} for x in each[:2]]
    freed = tuple(part.link for part in structure.blueprint.parts if isinstance(part, Motion) and part.link in seen)
    found = _of_links(structure.blueprint, loaded, freed)
    if system.coordinates:
        found = replace(found, system=_with_coordinates(found.system, system))
    own, motors = found.system, {effort.motor for effort in found.efforts}
    if not {*own.states, *own.params} <= {*system.states, *system.params}:
        raise InputError("this System has renamed or taken over parts of its mechanism. Give the mechanism alone.")
    if taken := [name for name in own.inputs if name in system.outputs and name not in {*motors, *found.carried}]:
        cure = "Give the plant without it, as --set controller=none does."
        raise InputError(f"a controller sets {taken[0]}, which is not a joint's motor. {cure}")
    kept = {name: x for name, x in system.defaults.items() if name not in motors}
    own = replace(
        own,
        structure=own.structure | Structure(started_by=structure.started_by),
        start=tuple(map(kept.__getitem__, own.states)),
        params=Frozen({name: kept[name] for name in own.params}),
        resting_inputs=tuple(kept.get(name, 0.0) for name in own.inputs),
        signals=Frozen(
            {name: x for name, x in system.signals.items() if name in own.positions.keys() - {*motors, *found.carried}}
        ),
    )
    if freed:
        actuated(system, loaded)  # Only with its Motions can it be compared with the original.
    else:
        _require_same(system, own)
    return replace(found, system=own)


@functools.lru_cache(maxsize=16)
def _with_coordinates(mechanism: System, source: System) -> System:
    """So that a robot's own joint angles can be measured."""
    draft = Draft.of(mechanism)
    for name, coordinate in source.coordinates.items():
        if name not in draft.units and coordinate.weights.keys() <= draft.states.keys():
            draft.coordinate(name, coordinate, source.units.get(name, ""))
    return draft.finish()


def _require_same(system: System, again: System) -> None:
    """A part's function is traced anew, and may read a variable that has changed since."""
    if system.structure.driven or system.equations.calls_python or system.arrays or system.modes != again.modes:
        return
    state = np.concatenate([np.random.default_rng(0).uniform(0.5, 2.5, len(system.states)), system.slips.astype(float)])
    # Where a Motion decides the accelerations, only the outputs show a force.
    shared = [name for name in again.tabled if name in again.outputs and name in system.outputs]

    def probed(each: System) -> Floats:
        arguments = each.arguments(0.7, state, each.values * ~_are_inputs(each))
        outputs = interpret(each.equations.outputs, arguments)[list(map(each.outputs.index, shared))]
        return np.append(interpret(each.equations.derivative, arguments), outputs)

    first, second = probed(system), probed(again)
    if not np.allclose(first, second, rtol=1e-6, atol=1e-6 * np.nanmax(np.abs(first)), equal_nan=True):
        raise InputError("a function in it no longer gives what it gave when it was made. Call chain again.")


def _are_inputs(system: System) -> Bools:
    return np.arange(len(system.values)) < len(system.inputs)


class _Actuation:
    """What is added to a tree before it is finished."""

    def __init__(self, tree: Tree, loaded: tuple[str, ...]) -> None:
        self._tree, self.efforts, self.slips = tree, list[Effort](), dict[str, Effort]()
        self.reported, self.works = dict[str, str](), dict[str, str]()
        self.carried = tuple(f"base.a{axis}" for axis in tree.base_states if tree.base_kind != "free")
        flying = {joint: f"base.force_{axis}" for joint, axis in zip(tree.joints, tree.base_states, strict=False)}
        flying = flying if tree.base_kind == "free" else {}
        for joint in (each for each in tree.joints if each not in flying):
            self._add_effort(joint, joint.name, joint.effort_name)
        self.plates = {link: self._add_load(link) for link in loaded}
        for joint, name in flying.items():
            self._add_effort(joint, joint.states.position, name)
        tree.afterwards.append(self._report_base)
        tree.lighten()

    def _add_effort(self, joint: Joint, owner: str, name: str) -> None:
        tree, measures = self._tree, (joint.states.position, *[f"{owner}.angle"] * joint.turns)
        names = f"(effort of {owner})", f"(speed of {owner})"
        effort = Effort(owner, name, *names, measures, tree.motors.get(joint), joint in tree.unheld)
        tree.loads[joint.body].effort += tree.draft.input(effort.input, joint.words.effort_unit)
        tree.draft.output(effort.speed, joint.speed, f"{joint.words.unit}/s")
        self.efforts.append(effort)
        if joint.friction:
            self.slips[joint.friction.mode] = effort

    def _add_load(self, link: str) -> tuple[str, str, str]:
        tree = self._tree
        tree.require_plane("a force plate", "plates", "Put a Force on the body, and give its inputs with the motion.")
        body = tree.body(link, "a force plate", "plates")
        names = f"(plate x on {link})", f"(plate y on {link})", f"(plate moment on {link})"
        x, y, about_origin = map(tree.draft.input, names)
        force, load = vector(x, y), tree.loads[body]
        moment = about_origin - ca.dot(turned(body.position), force)
        load.force, load.moment = load.force + body.from_world(force), load.moment + moment
        self._report(f"{link}.plate_x", x, "N")
        self._report(f"{link}.plate_y", y, "N")
        self._report(f"{link}.plate_power", ca.dot(force, body.velocity) + moment * body.omega, "W")
        self.works[f"{link}.plate_power"] = f"{link}.plate_work"
        return names

    def _report_base(self) -> None:
        if not self.carried:
            return
        tree, force = self._tree, self._tree.ground_force()
        for axis, part in zip(tree.axes, elements(force), strict=True):
            self._report(f"base.force_{axis}", part, "N")
        self._report("base.power", ca.dot(force, tree.ground.velocity), "W")
        self.works["base.power"] = "base.work"

    def _report(self, name: str, value: Expression, unit: str) -> None:
        self.reported[name] = f"(measured {name})"
        self._tree.draft.output(self.reported[name], value, unit)


@functools.lru_cache(maxsize=16)
def _of_links(plan: Blueprint, loaded: tuple[str, ...], freed: tuple[str, ...]) -> Actuated:
    parts = tuple(part for part in plan.parts if not (isinstance(part, Motion) and part.link in freed))
    added = _Actuation(tree := plan.tree(replace(plan, parts=parts)), loaded)
    system = tree.finish()
    reported = {name: name for name in system.tabled if name in system.outputs} | added.reported
    efforts = tuple(each._replace(drives=bool(each.motor) or each.joint in freed) for each in added.efforts)
    return Actuated(system, efforts, added.carried, added.plates, added.slips, reported, added.works)


@functools.lru_cache(maxsize=16)
def _of_energy(system: System) -> Actuated:
    """A generalised force on each coordinate, through the mass matrix that the energy has."""
    structure, draft = system.structure, Draft.of(system)
    if not (structure.energy and structure.rate_of) or structure.friction_modes or structure.driven:
        problem = "inverse dynamics needs positions, rates and an energy, with no controller or dry friction"
        raise InputError(f"{problem}. Describe it with chain or lagrangian.")
    if 2 * sum(gap.tie.in_rates for gap in draft.gaps) > len(draft.gaps):
        raise InputError("inverse dynamics takes constraints on positions only, but this has one on its rates.")
    speeds = column(draft.states[rate] for rate in structure.rate_of.values())
    mass = ca.hessian(ca.SX(draft.outputs[structure.energy]), speeds)[0]
    if ca.depends_on(mass, speeds) or ca.sprank(mass.sparsity()) < speeds.numel():
        raise InputError("its energy is not quadratic in all its rates, so it has no mass matrix to go by.")

    efforts, forces = [], []
    for position, rate in structure.rate_of.items():
        turns = position in structure.angles
        name = f"{position}.{'torque' if turns else 'force'}"
        efforts.append(Effort(position, name, f"(effort of {position})", f"(speed of {position})", (position,)))
        forces.append(draft.input(efforts[-1].input, "N*m" if turns else "N" * (draft.units[position] == "m")))
        draft.output(efforts[-1].speed, draft.states[rate])
    # The other outputs may read the accelerations, which they would take to be those of the free motion.
    reported = {name: name for name in (structure.energy, *structure.energy_parts)}

    def accelerate(force: Expression) -> Expression:
        return ca.solve(mass, force)

    for rate, change in zip(structure.rate_of.values(), elements(accelerate(column(forces))), strict=True):
        draft.rates[rate] += change
    if gaps := list(draft.gaps):
        rows = [Row(gap.tie, gap.value, ca.SX(1), holonomic=False) for gap in gaps if gap.tie.in_rates]
        Multipliers(draft, rows, dict(structure.rate_of), accelerate, 1 / ca.trace(mass))
        draft.gaps = gaps
    return Actuated(draft.finish(), tuple(efforts), reported=reported)
