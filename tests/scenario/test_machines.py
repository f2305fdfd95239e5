"""The examples of linkages and machines, each against its geometry or its equations from a textbook."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import linkwork as lw

G = 9.81


def meeting(first, radius, second, other_radius, side):
    """Where two circles meet, in the complex plane: with a `side` of 1, to the left of the way between them."""
    apart = abs(second - first)
    along = (radius**2 - other_radius**2 + apart**2) / (2 * apart)
    return first + (second - first) / apart * (along + side * 1j * np.sqrt(radius**2 - along**2))


def place(run, point):
    return run[f"{point}.x"] + 1j * run[f"{point}.y"]


def test_the_four_bar_draws_its_coupler_curve():
    run = lw.simulate(lw.load("four-bar"), until=1, every=0.01)
    elbow = -0.1j * np.exp(2j * np.pi * run.t)
    knee = meeting(elbow, 0.35, 0.3, 0.25, 1)
    assert_allclose(place(run, "pen"), elbow + (knee - elbow) / 0.35 * (0.2 + 0.1j), atol=1e-7)


def test_the_slider_crank_takes_the_power_that_its_parts_gain():
    def piston_and_energy(t):
        pin = -0.04j * np.exp(1j * speed * t)
        reach = np.sqrt(0.14**2 - pin.imag**2)
        velocity = 1j * speed * pin
        sliding = velocity.real - pin.imag * velocity.imag / reach
        rod = 0.2 * (abs(velocity) ** 2 + velocity.real * sliding + sliding**2) / 6 + 0.2 * G * pin.imag / 2
        return pin.real + reach, rod + 0.3 * sliding**2 / 2

    speed, run = 20 * np.pi, lw.simulate(lw.load("slider-crank"), until=0.1, every=0.002)
    assert_allclose(run["x3"], piston_and_energy(run.t)[0], atol=1e-8)
    power = (piston_and_energy(run.t + 1e-7)[1] - piston_and_energy(run.t - 1e-7)[1]) / 2e-7
    assert_allclose(run["drive.torque"], power / speed, atol=1e-5)


def test_jansens_foot_follows_the_circles_that_his_lengths_give():
    run = lw.simulate(lw.load("jansen-leg"), until=2, every=0.02)
    crank = 38 + 7.8j - 15j * np.exp(1j * np.pi * run.t)
    top, knee = meeting(0, 41.5, crank, 50, 1), meeting(0, 39.3, crank, 61.9, -1)
    shin = meeting(meeting(0, 40.1, top, 55.8, 1), 39.4, knee, 36.7, -1)
    assert_allclose(100 * place(run, "foot"), meeting(shin, 65.7, knee, 49, -1), atol=1e-5)


def test_the_trebuchet_keeps_its_energy_and_throws_a_parabola():
    run = lw.simulate(lw.load("trebuchet"), until=10, every=0.01)
    [lifted], [thrown] = run.events["trough.release"].t, run.events["sling.release"].t
    [(x, y, vx, vy)] = run.events["sling.release"].x[:, [2, 3, 6, 7]]
    assert 0 < lifted < thrown
    assert vx == pytest.approx(vy + 0.01)
    assert run.final[2] == pytest.approx(x + vx * (vy + math.sqrt(vy**2 + 2 * G * (y + 0.001))) / G)
    assert run.final[2] > 15
    assert np.ptp(run["energy"]) < 1e-5


def test_coupled_pendulums_beat_between_their_two_modes():
    run = lw.simulate(lw.load("coupled-pendulums"), {"theta1": 1e-3}, until=20, every=0.1)
    together, opposed = (np.cos(math.sqrt(square) * run.t) / 2e3 for square in (G, G + 2 * 4 * 0.5**2))
    assert_allclose(run[["theta1", "theta2"]].T, [together + opposed, together - opposed], atol=1e-7)


def test_the_elastic_pendulum_follows_newtons_law_into_a_swing():
    def newton(t, state):
        return [*state[2:], *(-39.24 * (1 - 0.75 / np.hypot(*state[:2])) * state[:2] - [0, G])]

    run, lean = lw.simulate(lw.load("elastic-pendulum"), until=12, every=0.05), math.radians(1)
    start = [1.15 * math.sin(lean), -1.15 * math.cos(lean), 0, 0]
    peer = solve_ivp(newton, (0, 12), start, "DOP853", run.t, rtol=1e-10, atol=1e-12)
    assert_allclose(run[["tip_x", "tip_y"]].T, peer.y[:2], atol=1e-6)
    assert np.abs(run["theta1"]).max() > 15 * lean


def test_the_swinging_atwood_machine_keeps_its_second_integral():
    """Tufillaro's, which holds for a ratio of masses of three alone."""

    def drift(mass):
        run = lw.simulate(system, until=5, every=0.01, params={"weight.mass": mass})
        r, speed, angle, rate = run[["x2", "v2", "theta1", "omega1"]].T
        sin, cos = np.sin(angle / 2), np.cos(angle / 2)
        return np.ptp(r**2 * rate * (speed * cos - r * rate * sin / 2) + G * r**2 * sin * cos**2)

    system = lw.load("swinging-atwood")
    assert drift(3) < 1e-5
    assert drift(3.1) > 0.01


def test_rotts_pendulum_is_tuned_to_its_resonance():
    system = lw.load("rott")
    small = lw.simulate(system, [1e-6, 1e-6, 0, 0], until=5, every=0.1, atol=1e-15)
    assert_allclose(1e6 * small[["theta1", "theta2"]], np.cos(np.outer(small.t, [2, 1]) * math.sqrt(G)), atol=1e-4)
    tuned, detuned = (lw.simulate(system, until=20, every=0.05, params={"side.length": x}) for x in (1, 0.7))
    assert np.abs(tuned["theta2"]).max() > 0.2 > 3 * np.abs(detuned["theta2"]).max()


def test_the_balancing_robot_falls_as_its_equations_say_and_is_held_up():
    def by_hand(t, state):
        """In the wheels' travel and the body's forward lean. The motors' rotors turn at gears @ rates."""
        lean, rates = state[1], state[2:]
        gears = np.array([15 / 0.03, 1 - 15])
        coupling = 0.3 * 0.1 * math.cos(lean)
        mass = np.array([[0.3 + 1.5 * 0.04, coupling], [coupling, 0.3 * 0.2**2 / 3]]) + 2 * 5.9e-8 * np.outer(
            gears, gears
        )
        winding = gears - [0, 1]
        torque = 2 * 1.98e-3 * (-0.5 - 1.98e-3 * winding @ rates) / 1.07
        forces = 0.3 * 0.1 * math.sin(lean) * np.array([rates[1] ** 2, G]) + torque * winding
        return [*rates, *np.linalg.solve(mass, forces)]

    bare = lw.simulate(lw.load("balancing-robot", controller="none"), until=0.2, inputs={"motors.voltage": 0.5})
    x, lean, *_ = solve_ivp(by_hand, (0, 0.2), [0, math.radians(10), 0, 0], rtol=1e-10, atol=1e-12).y[:, -1]
    assert (bare["base.x"][-1], bare["theta1"][-1]) == pytest.approx((x, math.pi - lean), abs=1e-6)
    held = lw.simulate(lw.load("balancing-robot"), until=12)
    # Its odometry counts from its first estimate of the lean, which is taken while it falls.
    assert (held["base.x"][-1], held["theta1"][-1]) == pytest.approx((0.5, math.pi), abs=6e-3)
