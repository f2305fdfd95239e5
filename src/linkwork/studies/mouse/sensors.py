"""The mouse's gyro, and the wall sensors with their distances and their reflected light."""

from collections.abc import Sequence

import casadi as ca

from linkwork.errors import not_negative, positive
from linkwork.model import foreign
from linkwork.model.draft import Draft, Expression, clipped
from linkwork.model.system import System
from linkwork.studies.mouse.walls import Hit, Pose, Walls

MOST_SENSORS = 16
_WALL_SENSORS = [f"sensor{number}" for number in range(MOST_SENSORS)]
# The noise changes this often, in seconds.
_NOISE_PERIOD = 1e-5
# In metres: as good as no distance, but safe to divide by.
_HAIR = 1e-9


def wall_sensors(mouse: System) -> list[str]:
    """The outputs that firmware reads by number."""
    return [name for name in _WALL_SENSORS if name in mouse.outputs]


def add_sensors(draft: Draft, walls: Walls, pose: Pose, sensors: Sequence[Sequence[float]], *, touches: bool) -> None:
    """A mouse that `touches` walls may press a sensor into one, which must not then see through it."""
    p, now = draft.params, ca.floor(draft.t / _NOISE_PERIOD + 0.5)

    def noise(stream: int, sample: Expression = now) -> Expression:
        return foreign.normal(p["seed"], stream, draft.member, sample)

    gyro = draft.states["yaw_rate"] + p["gyro.bias"] * noise(-1, 0) + p["gyro.noise"] * noise(-2)
    draft.output("gyro", gyro, "rad/s")
    draft.param("light.near", 0.02, "m", positive)
    draft.param("light.exponent", 1.0, "", positive)
    for number, (name, given) in enumerate(zip(_WALL_SENSORS, sensors, strict=False)):
        keys = zip(("x", "y", "angle"), given, ("m", "m", "rad"), strict=True)
        x, y, angle = (draft.param(f"{name}.{key}", value, unit) for key, value, unit in keys)
        start = pose.place(ca.vertcat(x, y))
        hit = walls.ray(start, pose.turn @ ca.vertcat(ca.cos(angle), ca.sin(angle)))
        if touches:
            covered = walls.distance(start) < _HAIR
            hit = Hit(ca.if_else(covered, 0, hit.distance), ca.if_else(covered, 1, hit.facing))
        draft.output(name, hit.distance * (1 + p["sensor.noise"] * noise(number)), "m")
        light = draft.param(f"{name}.gain", 1.0, "", not_negative) * _reflected(draft, hit)
        draft.output(f"{name}.light", clipped(light * (1 + p["sensor.noise"] * noise(MOST_SENSORS + number)), 0, 1))


def _reflected(draft: Draft, hit: Hit) -> Expression:
    """A narrow beam puts all its light on the wall, so only the way back spreads it: the square, not the fourth power.

    A matt wall sends it back by Lambert's cosine law. A glossy one has a higher exponent.
    """
    spread = (draft.params["light.near"] / ca.fmax(hit.distance, _HAIR)) ** 2
    return ca.if_else(hit.facing > 0, spread * hit.facing ** draft.params["light.exponent"], 0)
