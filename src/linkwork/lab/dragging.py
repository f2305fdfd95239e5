"""Take a point of a scene to where the pointer is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw.scene.space.viewpoint import Viewpoint
from linkwork.errors import InputError
from linkwork.model.scene import Point, Shape, in_space, is_spatial
from linkwork.model.system import System
from linkwork.solve.jacobian import Slopes
from linkwork.solve.stepper import Stepper

_ROUNDS, _MOST_HANDLES = 30, 30
_MOST_TURN, _BOW = 0.3, 0.1  # In one round, in radians.
_HELD = ("string", "rod", "plate", "bob", "block", "marker", "disc", "sphere", "cylinder", "box")


class Aim(NamedTuple):
    """To have `projection` take the values of `names` to a `goal` in the picture. In space, that leaves depth free."""

    names: list[str]
    projection: Floats
    goal: Floats


def handles(plant: System, shapes: Sequence[Shape]) -> list[Point]:
    """The names of the points that can be held: the last links' tips, a cart, or the marker of a phase plot."""
    if plant.equations.samplers:
        return []
    movable = {*plant.states, *plant.outputs}
    held = [shape for shape in shapes if shape.kind in _HELD and movable.issuperset(shape.end or shape.start)]
    if is_spatial(shapes):
        return list(dict.fromkeys(point for shape in in_space(held) for point in _grips(shape)))
    return list(dict.fromkeys(shape.end or shape.start for shape in held))[-_MOST_HANDLES:]


def _grips(shape: Shape) -> list[Point]:
    """A solid that turns about its own axis can be held off that too."""
    points = (shape.start if shape.kind == "box" else None), shape.end or shape.start, shape.via
    return [point for point in points if point]


def aim_of(points: list[Point], handle: int, goal: tuple[float, float], viewpoint: Viewpoint) -> Aim:
    if handle >= len(points):
        raise InputError(f"there is no handle {handle}: this scene has {len(points)}.")
    point = points[handle]
    projection = viewpoint.axes[:2] if len(point) == 3 else np.eye(2)
    named = [axis for axis, part in enumerate(point) if isinstance(part, str)]
    return Aim([str(point[axis]) for axis in named], projection[:, named], np.array(goal))


def is_unconstrained(plant: System) -> bool:
    """But for the lengths of its quaternions, which `dragged` keeps."""
    tied = plant.equations.constraints
    return not tied or len(tied.ties) == len(plant.structure.quaternions)


def turning_states(system: System) -> list[str]:
    return [*system.structure.angles, *(name for each in system.structure.quaternions for name in each.parts)]


def dragged(plant: System, stepper: Stepper, aim: Aim) -> Floats:
    """The nearest state that reaches the goal, by damped least squares; for a mechanism, at rest."""
    slopes = Slopes(plant, aim.names, _params(plant, stepper))
    size = len(plant.states)
    x = stepper.x[0].copy()
    quaternions = [list(map(plant.states.index, each.parts)) for each in plant.structure.quaternions]
    turning = [name in turning_states(plant) and bool(plant.scene) for name in plant.states]
    for attempt in range(_ROUNDS):
        values, jacobian = slopes(np.append(x[:size], plant.resting_inputs))
        miss, moves = aim.goal - aim.projection @ values[size:], aim.projection @ jacobian[size:, :size]
        if not plant.scene:  # The two axes of a phase plot have their own units.
            sizes = np.linalg.norm(moves, axis=1) + 1e-300
            miss, moves = miss / sizes, moves / sizes[:, None]
        # The damping grows with the miss, so that a chain which cannot reach lies straight and does not thrash.
        scale = np.linalg.norm(moves)
        damping = 1e-9 * scale**2 + 1e-300 + (scale * np.linalg.norm(miss) if any(turning) else 0)
        step = moves.T @ np.linalg.solve(moves @ moves.T + damping * np.eye(2), miss)
        step += 0 if attempt else _bow(moves, turning)
        x[:size] += step / max(1, abs(step[turning]).max(initial=0) / _MOST_TURN)
        for parts in quaternions:
            x[parts] /= np.linalg.norm(x[parts])
    x[[plant.states.index(name) for name in plant.structure.at_rest if plant.scene]] = 0
    return x


def _params(plant: System, stepper: Stepper) -> dict[str, float]:
    return {name: float(stepper[name][0]) for name in plant.params if name in stepper.system.params}


def impulses(plant: System, stepper: Stepper, turns: dict[str, Floats]) -> dict[str, Floats]:
    """For a Hamiltonian: the changes in these coordinates' momenta that change their rates by `turns`."""
    place, size = plant.states.index, len(plant.states)
    _, jacobian = Slopes(plant, (), _params(plant, stepper))(np.append(stepper.x[0, :size], plant.resting_inputs))
    mobility = jacobian[list(map(place, turns))][:, [place(plant.structure.momentum_of[name]) for name in turns]]
    return dict(zip(turns, np.linalg.pinv(mobility) @ np.array(list(turns.values())), strict=True))


def leverage(plant: System, stepper: Stepper, points: list[Point], viewpoint: Viewpoint) -> dict[str, Floats]:
    """How far each swinging angle takes the last handle to the right in the picture, as a share of the most."""
    aim, size = aim_of(points, len(points) - 1, (0, 0), viewpoint), len(plant.states)
    slopes = Slopes(plant, aim.names, _params(plant, stepper))
    _, jacobian = slopes(np.append(stepper.x[0, :size], plant.resting_inputs))
    moves = aim.projection[0] @ jacobian[size:, list(map(plant.states.index, plant.structure.swinging))]
    return dict(zip(plant.structure.swinging, moves / max(abs(moves).max(initial=0), 1e-9), strict=True))


def _bow(moves: Floats, turning: list[bool]) -> Floats:
    """A straight chain has no reason to buckle either way, and would stay straight. This bends it a little."""
    carriers = np.flatnonzero((moves * turning).any(axis=0))
    bend = np.zeros(len(turning))
    if len(carriers) > 1 and np.linalg.matrix_rank(moves[:, carriers], rtol=1e-3) < 2:
        bend[carriers] = np.linspace(-_BOW, _BOW, len(carriers))
    return bend
