"""Walls that push back: a spring and a damper at each touch, with friction, and a crash if the touch is too fast.

Rigid contact would need modes for every set of circles that can touch at once. A stiff spring needs none, and is
tuned to the mass that the touch moves, so that any body is stable at the half millisecond that firmware is run with.
"""

import functools
from collections.abc import Sequence

import casadi as ca

from linkwork.errors import not_negative, positive
from linkwork.model.draft import Draft, Expression, clipped
from linkwork.studies.mouse.outline import Circle
from linkwork.studies.mouse.walls import Pose, Walls

# A touch's natural frequency in rad/s and its damping ratio; and the rate, in 1/s, at which friction stops a creep.
_FREQUENCY, _DAMPING, _GRIP = 800.0, 0.7, 1000.0
# The damper sets in over this depth, in metres. A force that jumped at the touch would stall an adaptive method.
_ONSET = 2e-5
# The speed is judged from two of these steps before the touch until one before. In the step that holds the touch, the
# interpolated speed overshoots, and by its end the wall has absorbed some.
_STEP = 5e-4
# In metres: further than the motors can press it into a wall.
_PRESSED = 2e-4
_VELOCITIES = ("speed", "drift", "yaw_rate")


def add_contact(draft: Draft, walls: Walls, pose: Pose, circles: Sequence[Circle], crash_speed: float) -> None:
    """Add the walls' forces to the rates, the output "wall_force", and the event "crash"."""
    p, clearance = draft.params, draft.outputs["clearance"]
    limit = draft.param("crash_speed", crash_speed, "m/s", positive)
    friction = draft.param("wall_friction", 0.3, "", not_negative)
    velocity = ca.vertcat(*(draft.states[name] for name in _VELOCITIES))
    mobility = 1 / ca.vertcat(p["mass"], p["mass"], p["inertia"])
    load, total = ca.SX.zeros(3), 0
    # Only a start inside a wall is deeper than the fastest touch goes. Past half way it would come out behind.
    crashes = [-clearance - ca.fmin(limit / _FREQUENCY + _PRESSED, p["wall"] / 2)]
    for circle in circles:
        for surface in walls.surfaces(pose.place(circle.centre)):
            normal, gap = pose.turn.T @ surface.normal, surface.distance - circle.radius
            point = circle.centre - normal * circle.radius
            outward, along = _wrench(point, normal), _wrench(point, ca.vertcat(-normal[1], normal[0]))
            approach = -ca.dot(outward, velocity)
            damping = 2 * _DAMPING * ca.fmin(-gap / _ONSET, 1)
            spring = _FREQUENCY * (damping * approach - _FREQUENCY * gap) / ca.dot(outward**2, mobility)
            push = ca.if_else(ca.logic_and(surface.present, gap < 0), ca.fmax(spring, 0), 0)
            rub = _GRIP * ca.dot(along, velocity) / ca.dot(along**2, mobility)
            load += push * outward - clipped(rub, -friction * push, friction * push) * along
            total += push
            crashes.append(ca.if_else(surface.present, _too_fast(gap, approach, limit), -1))
    for name, change in zip(_VELOCITIES, ca.vertsplit(load * mobility), strict=True):
        draft.rates[name] += change
    draft.output("wall_force", total, "N")
    draft.stop_when("crash", functools.reduce(ca.fmax, crashes))


def _too_fast(gap: Expression, approach: Expression, limit: Expression) -> Expression:
    """Above zero if a touch is about to come at more than the limit."""
    travel = approach * _STEP
    return ca.mmin(ca.vertcat(2 * travel - gap, gap - travel, travel - limit * _STEP))


def _wrench(point: Expression, way: Expression) -> Expression:
    """The force and moment of a unit force at a point. Times the body's velocity, it is that point's speed that way."""
    return ca.vertcat(way, point[0] * way[1] - point[1] * way[0])
