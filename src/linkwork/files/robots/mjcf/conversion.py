"""From a model that MuJoCo has compiled to a Robot."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from linkwork.arrays import Floats
from linkwork.files.robots.description import (
    WORLD,
    Inertial,
    Joint,
    Kind,
    Mimic,
    Robot,
    Visual,
    capsule,
    colour_of,
    transform,
    unused,
)
from linkwork.files.robots.elements import Element
from linkwork.files.robots.mjcf.compiling import Model, compiled, mujoco
from linkwork.files.robots.mjcf.features import couplings, is_on, left_out, most_effort, motors, spring

_KINDS: tuple[Kind, ...] = ("floating", "ball", "prismatic", "revolute")  # In the order of mjtJoint.
_SHOWN_GROUPS = 3  # As in MuJoCo's viewer.


def robot_of(root: Element, path: Path) -> Robot:
    model, collide = compiled(root, path)
    tree = _Tree(model)
    x, y, z = model.opt.gravity.tolist() if is_on(model, "GRAVITY") else (0.0, 0.0, 0.0)
    visuals = {name: list(_visuals(model, body)) for body, name in enumerate(tree.bodies)}
    return Robot(tree.links, tree.joints, visuals, "MJCF", (x, y, z), list(left_out(model, collide)))


class _Tree:
    """A body has any number of joints, anywhere in it. A link has one, at its origin, so massless links go between."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.bodies = _names([model.body(n).name for n in range(model.nbody)], "body")
        self._joint_names = _names([model.joint(n).name for n in range(model.njnt)], "joint", first=1)
        self._mimics = {
            follower: Mimic(self._joint_names[leader], multiplier, offset)
            for follower, leader, multiplier, offset in couplings(model).values()
        }
        self.links = {WORLD: Inertial()} | {name: _inertial(model, n) for n, name in enumerate(self.bodies) if n}
        self.joints = list[Joint]()
        for body in range(1, model.nbody):
            self._add_body(body)
        for site in (model.site(n) for n in range(model.nsite) if model.site(n).name):
            name = self._massless(site.name + "_site" * (site.name in self.links))
            self._fix(name, self.bodies[site.bodyid[0]], _frame(site.pos, site.quat))

    def _massless(self, name: str) -> str:
        self.links[name := unused(name, self.links)] = Inertial()
        return name

    def _fix(self, link: str, parent: str, origin: Floats) -> None:
        self.joints.append(Joint(f"(mount of {link})", "fixed", parent, link, origin))

    def _add_body(self, number: int) -> None:
        model, name, body = self._model, self.bodies[number], self._model.body(number)
        parent, frame = self.bodies[body.parentid[0]], _frame(body.pos, body.quat)
        own = range(body.jntadr[0], body.jntadr[0] + body.jntnum[0])
        for joint in own:
            place = model.jnt_pos[joint]
            child = name if joint == own[-1] and not place.any() else self._massless(f"{self._joint_names[joint]}_link")
            self.joints.append(self._joint(joint, parent, child, frame @ transform(place)))
            parent, frame = child, transform(-place)
        if parent != name:
            self._fix(name, parent, frame)

    def _joint(self, number: int, parent: str, child: str, origin: Floats) -> Joint:
        model, dof = self._model, self._model.jnt_dofadr[number]
        lower, upper = model.jnt_range[number].tolist()
        joint = Joint(
            name=self._joint_names[number],
            kind=_KINDS[model.jnt_type[number]],
            parent=parent,
            child=child,
            origin=origin,
            axis=model.jnt_axis[number].copy(),
            damping=float(model.dof_damping[dof]) * is_on(model, "DAMPER"),
            friction=float(model.dof_frictionloss[dof]) * is_on(model, "FRICTIONLOSS", "CONSTRAINT"),
            limits=(lower, upper) if model.jnt_limited[number] and is_on(model, "LIMIT", "CONSTRAINT") else None,
            effort=most_effort(model, number) or 0.0,
            driven=bool(motors(model, number)),
            mimic=self._mimics.get(number),
            stiffness=spring(model, number),
            armature=float(model.dof_armature[dof]),
        )
        if joint.kind == "floating":
            return replace(joint, origin=transform(), pose=origin)
        if joint.kind == "ball":
            return joint
        # The file draws the body where its joint reads "ref", and a link's origin is where its joint reads zero.
        ref, rest = (float(each[model.jnt_qposadr[number]]) for each in (model.qpos0, model.qpos_spring))
        back = -ref * joint.axis
        undone = (
            transform(back) if joint.kind == "prismatic" else transform(turn=Rotation.from_rotvec(back).as_matrix())
        )
        return replace(joint, origin=origin @ undone, start=ref, rest=rest)


def _names(given: list[str], stem: str, first: int = 0) -> list[str]:
    """What has no name goes by its number."""
    return [name or unused(f"{stem}{number}", given) for number, name in enumerate(given, start=first)]


def _frame(place: Floats, wxyz: Floats) -> Floats:
    return transform(place, Rotation.from_quat(np.roll(wxyz, -1)).as_matrix())


def _inertial(model: Model, number: int) -> Inertial:
    body = model.body(number)
    turn = _frame(body.ipos, body.iquat)[:3, :3]
    return Inertial(float(body.mass[0]), body.ipos.copy(), turn * body.inertia @ turn.T)


def _visuals(model: Model, body: int) -> Iterator[Visual]:
    shapes = mujoco.mjtGeom
    for number in np.flatnonzero((model.geom_bodyid == body) & (model.geom_group < _SHOWN_GROUPS)):
        geom, material = model.geom(number), model.geom_matid[number]
        origin, colour = _frame(geom.pos, geom.quat), colour_of(geom.rgba if material < 0 else model.mat_rgba[material])
        match shapes(geom.type[0]):
            case shapes.mjGEOM_BOX:
                yield Visual("box", 2 * geom.size, origin, colour)
            case shapes.mjGEOM_SPHERE:
                yield Visual("sphere", 2 * geom.size[[0, 0, 0]], origin, colour)
            case shapes.mjGEOM_CYLINDER:
                yield Visual("cylinder", 2 * geom.size[[0, 0, 1]], origin, colour)
            case shapes.mjGEOM_CAPSULE:
                yield from capsule(geom.size[0], 2 * geom.size[1], origin, colour)
