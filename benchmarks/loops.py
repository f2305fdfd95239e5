"""Sampled loops against a hand-written Numba loop and python-control."""

import math
import zlib

import control
import numba
import numpy as np

import linkwork as lw
from benchmarks.harness import Row, best, faster, seconds

PERIOD, UNTIL = 0.01, 30.0
WIND, SENSOR = (float(zlib.crc32(name)) for name in (b"wind", b"theta1.noise"))
compiled = numba.njit(fastmath=True, inline="always", error_model="numpy")


@compiled
def mixed(bits):
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def keyed(state, key):
    return mixed((state ^ np.float64(key).view(np.uint64)) + np.uint64(0x9E3779B97F4A7C15))


@compiled
def stream(name, member):
    """What all the draws of one member's signal share, worked out once."""
    return keyed(keyed(keyed(np.uint64(0), 0.0), name), member)


@compiled
def normal(stream, sample):
    """linkwork's own counter-based numbers, so that the two meet the same noise."""
    state, golden = keyed(stream, sample), np.uint64(0x9E3779B97F4A7C15)
    first = 1 - (mixed(state + golden) >> np.uint64(12)) * 2.0**-52
    second = 1 - (mixed(state + golden + golden) >> np.uint64(12)) * 2.0**-52
    return math.sqrt(-2 * math.log(first)) * math.cos(2 * math.pi * second)


@compiled
def gust(member, piece, mean):
    """The wind at the start of a half second, and its slope."""
    level = slope = 0.0
    for span in (1, 4, 16):
        size = math.sqrt(1.5 * span ** (2 / 3) / (1 + 4 ** (2 / 3) + 16 ** (2 / 3)))
        own, corner = stream(WIND + span, member), piece // span
        first, second = size * normal(own, corner), size * normal(own, corner + 1)
        level, slope = level + first + (second - first) * (piece / span - corner), slope + (second - first) / span
    return mean + 0.2 * mean * level, 0.2 * mean * slope / 0.5


def acceleration(theta, omega, torque, wind, pole):
    per_inertia, weight, drag, arm = pole
    sin, cos = math.sin(theta), math.cos(theta)
    across, along = wind * cos - omega * arm, wind * sin
    return (torque - weight * sin + drag * arm * across * math.sqrt(across * across + along * along)) * per_inertia


def regulate(reading, before, integral, slope, gains):
    kp, ki, kd, smoothing, offset, limit = gains
    error = math.pi - reading
    slope = (smoothing * slope + kd * (before - reading)) / (smoothing + PERIOD)
    change, rest = ki * PERIOD * error, offset + kp * error + slope
    whole = rest + integral + change
    if not ((whole > limit and change > 0) or (whole < -limit and change < 0)):
        integral += change
    return min(max(rest + integral, -limit), limit), integral, slope


fast_acceleration, fast_regulate = compiled(acceleration), compiled(regulate)


@numba.njit(fastmath=True, error_model="numpy")
def numba_loop(start, mean, noise, pole, gains, final):
    h, late = PERIOD, np.empty(8)
    for member in range(len(final)):
        theta, omega, before, integral, slope, wind, rise = start, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        sensor, late[:] = stream(SENSOR, member), start
        for n in range(round(UNTIL / h)):
            if n % 50 == 0:
                wind, rise = gust(member, n // 50, mean)
            late[n & 7] = theta
            reading = late[(n - 5) & 7] + noise * normal(sensor, n)
            torque, integral, slope = fast_regulate(reading, before if n else reading, integral, slope, gains)
            a1 = fast_acceleration(theta, omega, torque, wind, pole)
            w2, w = omega + h / 2 * a1, wind + h / 2 * rise
            a2 = fast_acceleration(theta + h / 2 * omega, w2, torque, w, pole)
            w3 = omega + h / 2 * a2
            a3 = fast_acceleration(theta + h / 2 * w2, w3, torque, w, pole)
            w4, wind, before = omega + h * a3, wind + h * rise, reading
            a4 = fast_acceleration(theta + h * w3, w4, torque, wind, pole)
            theta, omega = theta + h / 6 * (omega + 2 * (w2 + w3) + w4), omega + h / 6 * (a1 + 2 * (a2 + a3) + a4)
            if abs(theta - math.pi) > math.pi / 6:
                break
        final[member, 0], final[member, 1] = theta, omega


def numbers_of(loop):
    """The pole's, and the PID's. The arm of the drag is read off the torque that balances the mean wind."""
    p, mass, length = loop.params, loop.params["pole.mass"], loop.params["pole.length"]
    drag = p["air_density"] * p["pole.drag_area"] / 2
    pole = 3 / (mass * length**2), mass * p["gravity"] * length / 2, drag, p["pid.offset"] / (drag * 2.0**2)
    return pole, (*(p[f"pid.{key}"] for key in ("kp", "ki", "kd", "filter", "offset")), p["torque.limit"])


def closed_loops():
    loop, final = lw.load("kanto-rigid"), np.empty((10_000, 2))
    starts, (pole, gains) = np.tile(loop.start, (len(final), 1)), numbers_of(loop)

    def ours():
        return lw.ensemble(loop, starts, until=UNTIL, dt=PERIOD, threads=1)

    times = best(
        ours, lambda: numba_loop(loop.start[0], 2.0, loop.params["theta1.noise"], pole, gains, final), rounds=3
    )
    assert abs(ours().final - final).max() < 1e-9
    yield faster("10,000 runs of `kanto-rigid`, 30 s each", times[0], "Numba", times[1], 3)


def one_loop():
    """python-control cannot join a sampled controller to a continuous plant, so it gets one discrete system."""
    loop = lw.load("kanto-rigid")
    (pole, gains), times, h = numbers_of(loop), np.arange(3001) * PERIOD, PERIOD
    winds = lw.simulate(loop, until=UNTIL + h, dt=h, times=np.arange(3002) * h)["wind"]
    noise = [loop.params["theta1.noise"] * normal(np.uint64(stream(SENSOR, 0)), n) for n in range(len(times))]

    def update(t, x, u, params):
        (theta, omega, before, integral, slope, *late), (wind, later, error) = x.tolist(), u.tolist()
        reading, middle = late[-1] + error, (wind + later) / 2
        torque, integral, slope = regulate(reading, before if t else reading, integral, slope, gains)
        a1 = acceleration(theta, omega, torque, wind, pole)
        a2 = acceleration(theta + h / 2 * omega, w2 := omega + h / 2 * a1, torque, middle, pole)
        a3 = acceleration(theta + h / 2 * w2, w3 := omega + h / 2 * a2, torque, middle, pole)
        a4 = acceleration(theta + h * w3, w4 := omega + h * a3, torque, later, pole)
        moved = theta + h / 6 * (omega + 2 * (w2 + w3) + w4), omega + h / 6 * (a1 + 2 * (a2 + a3) + a4)
        return [*moved, reading, integral, slope, theta, *late[:-1]]

    peer = control.nlsys(update, None, inputs=3, states=10, dt=h)
    start, inputs = [*loop.start, 0, 0, 0, *[loop.start[0]] * 5], np.array([winds[:-1], winds[1:], noise])

    def ours():
        return lw.simulate(loop, until=UNTIL, dt=h)

    def theirs():
        return control.input_output_response(peer, times, inputs, start)

    assert abs(ours().x - theirs().states[:2].T).max() < 1e-9
    mine, other = best(ours, theirs)
    yield faster("one run of `kanto-rigid`", mine, "python-control", other, 100)


def flexible_pole():
    for name in ("lqr", "adaptive"):
        loop = lw.load("kanto", controller=name)
        [time] = best(lambda loop=loop: lw.simulate(loop, until=UNTIL, dt=0.01))
        yield Row(f"one run of `kanto` under {name}", seconds(time), "real time 30 s", UNTIL / time, at_least=50)


BENCHMARKS = [closed_loops, one_loop, flexible_pole]
