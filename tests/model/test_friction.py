import math

import numpy as np
import pytest

import linkwork as lw

SPRINGS = [
    lw.ode({"x": "v", "v": "-x"}, friction={"v": 0.15}),
    lw.second_order(mass=1, stiffness=1, friction={"v": "0.15 / mass"}),
    lw.chain([lw.Link.slider(1, stiffness=1, friction=0.15)]),
    lw.chain([lw.Link(1, 0, 0, 1, stiffness=1, friction=0.15)]),
]


@pytest.mark.parametrize("options", [{"rtol": 1e-12}, {"dt": 2e-3}, {"method": "stiff", "rtol": 1e-11}])
@pytest.mark.parametrize("system", SPRINGS)
def test_a_spring_turns_twice_and_sticks(system, options):
    run = lw.simulate(system, [1, 0], until=100, **options)
    [log] = run.events.values()
    np.testing.assert_allclose([log.t / math.pi, log.x[:, 0]], [[1, 2, 3], [-0.7, 0.4, -0.1]], atol=1e-9)
    assert run.final.tolist() == [log.x[-1, 0], 0]


def test_a_block_on_a_slope_sticks_or_slides_as_its_friction_says():
    slope, levels = 0.5, np.linspace(0, 9, 40)
    block = lw.chain([lw.Link.slider(1, axis=math.pi / 2 - slope, friction=1)])
    runs = lw.ensemble(block, until=2, params={"link1.friction": levels})
    np.testing.assert_allclose(runs["x1"], 2 * np.maximum(9.81 * math.sin(slope) - levels, 0), atol=1e-12)


def test_static_friction_holds_until_a_rising_or_jumping_force_passes_it():
    block = lw.chain([lw.Link.slider(2, motor=True, friction=(3, 1))])
    run = lw.simulate(block, until=5, inputs={"link1.force": lw.signals.ramp(1)})
    assert (run.events["link1.friction"].t, run["v1"][-1]) == (pytest.approx([3]), pytest.approx((8 - 2) / 2))
    run = lw.simulate(block, until=9, inputs={"link1.force": lw.signals.pulse(-4, at=1, duration=1)})
    assert (run.events["link1.friction"].t, run.final) == (pytest.approx([5]), pytest.approx([-3, 0]))


def test_stacked_blocks_move_together_or_apart():
    # A floor that resists with 1 N, and a block on top that is held by up to 2 N.
    stack = lw.chain([lw.Link.slider(1, motor=True, friction=1), lw.Link.slider(1, friction=2)])
    runs = lw.ensemble(stack, until=1, inputs={"link1.force": [0.9, 3, 4.9, 8, -8]})
    np.testing.assert_allclose(runs[["v1", "v2"]], [[0, 0], [1, 0], [1.95, 0], [5, -3], [-5, 3]], atol=1e-12)


def test_a_stuck_joint_makes_one_body_of_two():
    pair, whole = lw.chain([lw.Link.rod(1, 1), lw.Link.rod(1, 1, friction=100)]), lw.chain([lw.Link.rod(2, 2)])
    run = lw.simulate(pair, [1, 1, 0, 0], until=5, rtol=1e-11)
    assert np.array_equal(run["theta1"], run["theta2"])
    assert run.final[[0, 2]] == pytest.approx(lw.simulate(whole, [1, 0], until=5, rtol=1e-11).final, abs=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_a_chain_loses_just_the_work_of_its_friction_and_comes_to_rest(seed):
    levels = np.array([0.9, 0.5, 0.3, 0.1])
    system = lw.chain([lw.Link.rod(0.5, 1, friction=level) for level in levels])
    start = np.random.default_rng(seed).uniform(-2, 2, 8)
    run = lw.simulate(system, start, until=60, rtol=1e-11)
    # Each joint turns only at its events, which are among the steps, so these differences add up to its whole travel.
    travel = abs(np.diff(run[[f"link{n}.angle" for n in (1, 2, 3, 4)]], axis=0)).sum(axis=0)
    assert run["energy"][0] - run["energy"][-1] == pytest.approx(travel @ levels, abs=1e-7)
    assert (run.outcome, run.final[4:].tolist()) == (lw.Outcome.REACHED_END, [0] * 4)
    assert np.array_equal(lw.ensemble(system, [start] * 9, until=60, rtol=1e-11).final[8], run.final)


def test_bad_friction_is_refused():
    with pytest.raises(lw.InputError, match="static the larger"):
        lw.Link.rod(1, 1, friction=(1, 2))
    with pytest.raises(lw.InputError, match="cannot be run backward"):
        lw.simulate(SPRINGS[0], until=-1)
    with pytest.raises(lw.InputError, match=r"friction\.v must be zero or more"):
        lw.simulate(lw.ode({"v": 0}, params={"mu": -1}, friction={"v": "mu"}), until=1)


@pytest.mark.parametrize("rtol", [1e-9, 1e-6])
def test_a_stiff_motor_breaks_away_under_a_slowly_rising_voltage(rtol):
    motor, inputs = lw.load("dc-motor"), {"voltage": lw.signals.ramp(1)}
    run = lw.simulate(motor, until=0.5, inputs=inputs, method="stiff", rtol=rtol)
    # The current lags by L / R, and the speed by the mechanical time constant.
    assert run.events["omega.friction"].t[0] == pytest.approx(1.07 * 0.0918 + 17e-6 / 1.07)
    assert run["omega"][-1] == pytest.approx((0.5 - 1.07 * 0.0918 - 1.07 * 5.9e-8 / 1.98e-3**2) / 1.98e-3, rel=1e-5)
