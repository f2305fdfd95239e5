"""A Body's sizes as parameters, and the mass centre and inertia that follow from them."""

import itertools

import casadi as ca
import numpy as np

from linkwork.errors import not_negative, positive
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.part import direction
from linkwork.mechanics.solid import ROUNDED, Body
from linkwork.mechanics.spatial.frame import SpatialFrame
from linkwork.mechanics.spatial.rotations import tidy
from linkwork.model.draft import Expression, column
from linkwork.model.structure import Pendulum, Structure


def give_mass(assembly: Assembly, frame: SpatialFrame, body: Body) -> None:
    """Numbers that are zero stay so, and have no parameter."""
    draft, name = assembly.draft, frame.name
    frame.along = ca.SX(tidy(direction("along", body.along)))
    if body.length:
        frame.length = assembly.size(f"{name}.length", body.length, "m", positive)
        draft.declare(Structure(pendulum=draft.structure.pendulum or Pendulum(f"{name}.length", "gravity")))
    frame.end = frame.length * frame.along
    if body.mass or body.shape != "general":
        frame.mass = draft.param(f"{name}.mass", body.mass, "kg", not_negative)
    usual = frame.end if body.shape == "point" else frame.end / 2
    frame.com = usual if body.com is None else assembly.point(frame, body.com, f"{name}.com")
    if body.shape in ("box", "sphere"):
        frame.end = frame.com
    frame.inertia = (
        _given(assembly, name, body) if body.shape == "general" else frame.mass * _of_shape(assembly, frame, body)
    )


def _given(assembly: Assembly, name: str, body: Body) -> Expression:
    inertia, tensor = ca.SX.zeros(3, 3), body.tensor
    for i, j in itertools.combinations_with_replacement(range(3), 2):
        if abs(tensor[i, j]) > 1e-15 * tensor.trace():
            key, rule = f"{name}.inertia_{'xyz'[i]}{'xyz'[j]}", [not_negative] * (i == j and not body.trusted)
            inertia[i, j] = inertia[j, i] = assembly.size(key, tensor[i, j], "kg*m^2", *rule)
    if tensor.any() and not body.trusted:
        # The second moments of any mass are positive definite.
        spread = ca.SX(np.eye(3)) * (1 + ROUNDED) / 2 - inertia / ca.trace(inertia)
        minors = column([spread[0], ca.det(spread[:2, :2]), ca.det(spread)])
        problem = (
            f'"{name}" has an inertia that no body could have: no principal moment can exceed the sum of the others.'
        )
        assembly.draft.require(problem, ca.mmin(minors))
    return inertia


def _of_shape(assembly: Assembly, frame: SpatialFrame, body: Body) -> Expression:
    """For a mass of one."""

    def size(key: str, value: float) -> Expression:
        return assembly.size(f"{frame.name}.{key}", value, "m", positive)

    every, axial = ca.SX(np.eye(3)), frame.along @ frame.along.T
    if body.size is not None:
        x, y, z = (size(f"size_{axis}", edge) ** 2 for axis, edge in zip("xyz", body.size, strict=True))
        return ca.densify(ca.diag(column([y + z, x + z, x + y]))) / 12
    radius = size("radius", body.radius) if body.radius else 0
    if body.shape in ("point", "sphere"):
        return 0.4 * radius**2 * every
    return (frame.length**2 / 12 + radius**2 / 4) * (every - axial) + radius**2 / 2 * axial
