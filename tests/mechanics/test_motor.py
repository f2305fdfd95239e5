"""Geared motors, against closed forms and against a rotor that is a link of its own."""

import numpy as np
import pytest

import linkwork as lw

R, K, J = 1.07, 1.98e-3, 5.9e-8  # A Faulhaber 1717.
TIGHT = {"rtol": 1e-10, "atol": 1e-12}


def test_an_arm_feels_the_reflected_inertia_and_the_stall_torque():
    motor = lw.Motor("m", "link1", resistance=R, constant=K, inertia=J, ratio=50, count=2, max_voltage=3)
    arm = lw.chain([lw.Link.rod(0.1, 0.05)], gravity=0, forces=[motor])
    run = lw.simulate(arm, until=0.1, every=0.005, inputs={"m.voltage": lw.signals.step(12)}, **TIGHT)
    own, stall, top = 0.05 * 0.1**2 / 3, 2 * 50 * K * 3 / R, 3 / (50 * K)
    inertia = own + 2 * 50**2 * J
    fading = np.exp(-run.t * stall / (inertia * top))
    np.testing.assert_allclose(run["omega1"], top * (1 - fading), atol=1e-7)
    np.testing.assert_allclose(run["m.current"], 2 * 3 / R * fading, atol=1e-7)
    np.testing.assert_allclose(run["m.torque"], stall * own / inertia * fading, atol=1e-8)
    np.testing.assert_allclose(run["m.supply"], run["m.heat"] + run["m.power"], atol=1e-12)
    assert arm.structure.limits == {"m.voltage": "m.max_voltage"}


def slopes(system, points, inputs):
    """The derivative and the outputs at each point, by the System's own equations."""
    modes, values = np.ones(len(system.modes)), list(system.params.values())
    arguments = 0, np.transpose(points), modes, inputs, values, system.constants
    outputs = system.equations.outputs(*arguments).full()
    return system.equations.derivative(*arguments).full().T, dict(zip(system.outputs, outputs, strict=True))


@pytest.mark.parametrize("joint", [{}, {"friction": 0.0}, {"joint": "sliding", "axis": 0.4}], ids=str)
def test_a_rotor_on_a_parent_that_turns_acts_as_a_link_that_is_geared_to_the_joint(joint):
    ratio, inertia = -7.0, 0.01
    links = [lw.Link.rod(0.5, 1), lw.Link.rod(0.4, 2), lw.Link.rod(0.3, 1, **joint), lw.Link.rod(0.2, 1)]
    motor = lw.Motor("m", "link3", resistance=2, constant=0.1, inertia=inertia, ratio=ratio)
    rotor = lw.Link(0.1, 0, 0, inertia, 0.1**2 / 2, name="rotor", parent="link2", motor=True)
    geared = lw.chain([*links, rotor], constraints=[lw.Gear("gear", "link3", "rotor", ratio=ratio)])
    q, v = np.random.default_rng(1).normal(size=(2, 4, 5))
    spins = [x[1] + ratio * (x[2] - (0 if "axis" in joint else x[1])) for x in (q, v)]
    found, outputs = slopes(lw.chain(links, forces=[motor]), np.vstack([q, v]).T, 6)
    expected, others = slopes(geared, np.vstack([q, spins[0], v, spins[1]]).T, 0.1 * 6 / 2)
    np.testing.assert_allclose(found[:, 4:], expected[:, 5:9], rtol=1e-8)
    for name in ("energy", "link1.reaction_x", "link3.reaction_y"):
        np.testing.assert_allclose(outputs[name], others[name], rtol=1e-8)
    torque = outputs["m.force" if "axis" in joint else "m.torque"]
    np.testing.assert_allclose(torque, -ratio * others["gear.torque"], rtol=1e-7)


def test_friction_must_also_hold_a_rotor_that_the_parent_accelerates():
    """The joint is stuck, so all turn as one. It holds the disc's inertia, and the rotor's times the ratio."""
    links = [lw.Link.disc(1, 2, motor=True), lw.Link.disc(1, 2, at=0, friction=1.0)]
    motor = lw.Motor("m", "link2", resistance=1, constant=1e-9, inertia=0.1, ratio=10)
    system = lw.chain(links, gravity=0, forces=[motor])
    breakaway = 1.0 * (1 + 1 + 0.1) / (1 + 10 * 0.1)
    stuck, slipped = (lw.simulate(system, until=1, inputs={"link1.torque": x * breakaway}) for x in (0.99, 1.01))
    assert stuck["link2.angle"][-1] == pytest.approx(0, abs=1e-12)
    assert slipped["link2.angle"][-1] < -1e-5


def test_the_current_rises_with_the_winding_s_time_constant():
    motor = lw.Motor("m", "link1", resistance=R, constant=K, inductance=17e-6)
    run = lw.simulate(lw.chain([lw.Link.disc(1, 1e3)], forces=[motor]), until=1e-4, inputs={"m.voltage": 3}, **TIGHT)
    np.testing.assert_allclose(run["m.current"], 3 / R * (1 - np.exp(-run.t * R / 17e-6)), atol=1e-8)


def test_a_rotor_crosses_the_backlash_alone_and_then_takes_the_joint_along():
    motor = lw.Motor("m", "link1", resistance=R, constant=K, inertia=J, ratio=50, backlash=0.04)
    system = lw.chain([lw.Link.disc(0.05, 0.1)], forces=[motor])
    run = lw.simulate(system, until=0.6, every=2e-4, inputs={"m.voltage": 3}, **TIGHT)
    lag = J * R / K**2
    alone = 3 / K * (run.t - lag * (1 - np.exp(-run.t / lag))) / 50
    free = alone < 0.02
    assert free.sum() > 10 and not run["theta1"][free].any()
    np.testing.assert_allclose(run["m.twist"][free], alone[free], atol=1e-9)
    assert run["omega1"][-1] == pytest.approx(3 / (50 * K), rel=1e-3)
    assert (run["m.torque"] * run["m.twist"]).min() >= 0


def test_gears_that_give_ring_at_the_frequency_of_two_inertias():
    motor = lw.Motor("m", "link1", resistance=1, constant=1e-9, inertia=0.01, ratio=10, stiffness=50)
    system = lw.chain([lw.Link.disc(1, 4)], forces=[motor])
    run = lw.simulate(system, {"m.twist": 0.1}, until=1, params={"m.damping_ratio": 0}, **TIGHT)
    np.testing.assert_allclose(run["m.twist"], 0.1 * np.cos(np.sqrt(50 * (1 / 1 + 1 / 2)) * run.t), atol=1e-8)


def test_a_robot_on_wheels_obeys_the_equations_that_were_derived_for_it():
    wheel, radius, mass, high, own, ratio = 0.02, 0.02, 0.15, 0.04, 1e-4, 9
    links = [
        lw.Link.disc(radius, wheel, name="wheels"),
        lw.Link(0.1, mass, high, own, name="body", at=0),
    ]
    motor = lw.Motor("m", "body", resistance=R, constant=K, inertia=J, ratio=ratio, count=2)
    robot = lw.chain(links, base="free", forces=[motor], constraints=[lw.Wheel("tyre", "wheels")])
    x = lw.assemble(robot, {"theta1": 0, "omega1": 3, "theta2": 2.9, "omega2": -1})
    gearing = np.array([1 - ratio, ratio])
    crossed = -mass * radius * high * np.cos(2.9)
    inertia = [[(1.5 * wheel + mass) * radius**2, crossed], [crossed, own + mass * high**2]]
    torque = 2 * ratio * K * (1.5 - K * ratio * (-1 - 3)) / R
    forces = np.array([-torque, torque]) - mass * high * np.sin(2.9) * np.array([radius * (-1) ** 2, 9.81])
    expected = np.linalg.solve(inertia + 2 * J * np.outer(gearing, gearing), forces)
    np.testing.assert_allclose(slopes(robot, [x], 1.5)[0][0, -2:], expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"ratio": 0}, "ratio must not be zero"),
        ({"count": 0}, "count must be"),
        ({"count": 1.5}, "count must be"),
        ({"backlash": 0.1}, "inertia is missing"),
        ({"resistance": 0}, "resistance must be"),
    ],
)
def test_bad_motors_are_refused(given, words):
    with pytest.raises(lw.InputError, match=words):
        lw.Motor("m", "link1", **{"resistance": 1, "constant": 1} | given)
