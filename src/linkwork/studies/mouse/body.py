"""The mouse as a System, seen from above."""

import functools
import math
from collections.abc import Sequence

import casadi as ca
import numpy as np

from linkwork.errors import InputError, finite, not_negative, positive
from linkwork.model.draft import Draft, Expression, clipped
from linkwork.model.structure import Structure
from linkwork.model.system import Rule, System
from linkwork.studies.mouse.contact import add_contact
from linkwork.studies.mouse.maze import Maze, empty
from linkwork.studies.mouse.outline import MOST_BUMPERS, add_outline
from linkwork.studies.mouse.sensors import MOST_SENSORS, add_sensors
from linkwork.studies.mouse.walls import Pose, Walls, placed
from linkwork.units import GRAVITY

Params = dict[str, Expression]
_Places = tuple[tuple[float, ...], ...]

# Each is (forward, to the left, direction): the left, front left, front right and right.
SENSORS = (
    (0.043, 0.016, math.radians(76)),
    (0.031, 0.036, 0.0),
    (0.031, -0.036, 0.0),
    (0.043, -0.016, -math.radians(76)),
)
_SIDES = {"left": -1, "right": 1}
_PARAMS: dict[str, tuple[float, str, Rule]] = {
    # A published design, and builders' transcriptions of the data sheet of the Faulhaber 1717T003SR.
    "mass": (0.106, "kg", positive),
    "inertia": (9.1e-5, "kg*m^2", positive),
    "wheel_radius": (0.0135, "m", positive),
    "track": (0.072, "m", positive),
    "gear": (5, "", positive),
    "motor.resistance": (1.07, "ohm", positive),
    "motor.constant": (1.98e-3, "N*m/A", positive),
    "motor.inertia": (5.9e-8, "kg*m^2", positive),
    "motor.no_load_current": (0.0918, "A", not_negative),
    # Assumed. The outline is two circles of the half width, whose centres are `nose` ahead and `tail` behind the axle.
    "half_width": (0.039, "m", positive),
    "nose": (0.012, "m", finite),
    "tail": (0.003, "m", finite),
    "wheel_inertia": (4e-7, "kg*m^2", not_negative),
    "wheel_mismatch": (0.002, "", finite),
    "battery.voltage": (7.4, "V", positive),
    "battery.resistance": (0.3, "ohm", not_negative),
    "tyre.friction": (1.0, "", not_negative),
    "tyre.slip": (0.06, "m/s", positive),
    "encoder.counts": (1024, "", positive),
    "gyro.bias": (0.02, "rad/s", not_negative),
    "gyro.noise": (0.005, "rad/s", not_negative),
    "sensor.noise": (0.01, "", not_negative),
    "seed": (0, "", finite),
}
# The motor's speed, in rad/s, at which its friction is 70% of the whole.
_CREEP = 5.0


def micromouse(
    *,
    cell: float = 0.18,
    wall: float = 0.012,
    reach: float = 0.3,
    sensors: Sequence[Sequence[float]] = SENSORS,
    bumpers: Sequence[Sequence[float]] = (),
    crash_speed: float | None = None,
) -> System:
    """A micromouse in the middle of the first cell of an empty maze, facing north.

    Its inputs "left.duty" and "right.duty" are from -1 to 1. Its dimensions are parameters.

    Args:
        cell, wall: the maze's pitch, and the thickness of its walls and posts.
        reach: of the wall sensors, which is what they read if they meet nothing.
        sensors: each as (forward of the axle, to the left, direction).
        bumpers: more circles of the outline, each as (forward of the axle, to the left, radius).
        crash_speed: walls push back, and only a touch at more than this speed towards one is a crash. Without it,
            any touch is.
    """
    if not 1 <= len(sensors) <= MOST_SENSORS or any(np.shape(each) != (3,) for each in sensors):
        raise InputError.of("sensors", f"must list up to {MOST_SENSORS}, each as [forward, left, direction].")
    if len(bumpers) > MOST_BUMPERS or any(np.shape(each) != (3,) for each in bumpers):
        raise InputError.of("bumpers", f"must list up to {MOST_BUMPERS}, each as [forward, left, radius].")
    if not positive("wall", wall) < positive("cell", cell) / 2:
        raise InputError.of("wall", f"must be under half of cell, but is {wall:g} m.")
    if positive("reach", reach) > 10 * cell:
        raise InputError.of("reach", f"is {reach:g} m, and the limit is ten cells.")
    if crash_speed is not None:
        crash_speed = positive("crash_speed", crash_speed)
    return _built(cell, wall, reach, _places("sensors", sensors), _places("bumpers", bumpers), crash_speed)


def _places(key: str, given: Sequence[Sequence[float]]) -> _Places:
    return tuple(tuple(finite(key, x) for x in each) for each in given)


@functools.lru_cache(maxsize=8)
def _built(
    cell: float, wall: float, reach: float, sensors: _Places, bumpers: _Places, crash_speed: float | None
) -> System:
    draft = Draft()
    p = {name: draft.param(name, *given) for name, given in _PARAMS.items()}
    _add_motion(draft, p, cell)
    walls = Walls(draft, cell, wall, reach)
    pose = Pose.of(draft)
    add_sensors(draft, walls, pose, sensors, touches=crash_speed is not None)
    circles = add_outline(draft, walls, pose, bumpers)
    if crash_speed is None:
        draft.stop_when("crash", -draft.outputs["clearance"])
    else:
        add_contact(draft, walls, pose, circles, crash_speed)
    return placed(draft.finish(), Maze("empty", empty(16, 16)))


def _add_motion(draft: Draft, p: Params, cell: float) -> None:
    """The voltage is the mean over a PWM period, and the current follows it at once: its own lag is 16 µs."""
    for name, unit, start in (("x", "m", cell / 2), ("y", "m", cell / 2), ("heading", "rad", math.pi / 2)):
        draft.state(name, unit, start)
    forward, sideways, yaw = (
        draft.state(*each) for each in (("speed", "m/s"), ("drift", "m/s"), ("yaw_rate", "rad/s"))
    )
    spins = {side: draft.state(f"{side}.omega", "rad/s") for side in _SIDES}
    duties = {side: clipped(draft.input(f"{side}.duty"), -1, 1) for side in _SIDES}
    draft.declare(Structure(limits={f"{side}.duty": 1.0 for side in _SIDES}, seeds=("seed",)))
    k = p["motor.constant"]
    gear = p["gear"]
    sag = p["battery.resistance"] / p["motor.resistance"]
    supply = p["battery.voltage"] + sag * k * gear * sum(duties[side] * spins[side] for side in _SIDES)
    draft.output("battery", supply := supply / (1 + sag * sum(duty**2 for duty in duties.values())), "V")
    force, moment = ca.SX.zeros(2), 0
    for side, sign in _SIDES.items():
        radius = p["wheel_radius"] * (1 + sign * p["wheel_mismatch"] / 2)
        arm = sign * p["track"] / 2
        rotor = gear * spins[side]
        slip = ca.vertcat(radius * spins[side] - forward - arm * yaw, -sideways)
        grip = slip * (p["tyre.friction"] * p["mass"] * GRAVITY / 2 / ca.sqrt(ca.sumsqr(slip) + p["tyre.slip"] ** 2))
        force, moment = force + grip, moment + arm * grip[0]
        current = (duties[side] * supply - k * rotor) * (1 / p["motor.resistance"])
        draft.output(f"{side}.current", current, "A")
        torque = gear * k * (current - p["motor.no_load_current"] * rotor / ca.sqrt(rotor**2 + _CREEP**2))
        inertia = p["motor.inertia"] * gear**2 + p["wheel_inertia"]
        draft.rates[f"{side}.omega"] = (torque - radius * grip[0]) * (1 / inertia)
        angle = draft.state(f"{side}.angle", "rad")
        draft.rates[f"{side}.angle"] = spins[side]
        draft.output(f"{side}.encoder", ca.floor(angle * (gear * p["encoder.counts"] / (2 * math.pi)) + 0.5))
    sin = ca.sin(draft.states["heading"])
    cos = ca.cos(draft.states["heading"])
    push = force * (1 / p["mass"])
    draft.rates |= {"x": forward * cos - sideways * sin, "y": forward * sin + sideways * cos, "heading": yaw}
    draft.rates |= {
        "speed": push[0] + sideways * yaw,
        "drift": push[1] - forward * yaw,
        "yaw_rate": moment * (1 / p["inertia"]),
    }
