"""Starts that meet constraints, wherever one is given or varied."""

import numpy as np
import pytest
from linkages import ELBOW_UP, crank_rocker, four_bar_places, place

import linkwork as lw
from linkwork.learn.gym import Env, Task


def knees(states):
    return 0.3 - 0.25j * np.exp(1j * np.asarray(states)[..., 2])


@pytest.mark.parametrize(("guess", "side"), [(ELBOW_UP, 1), ({"theta2": 0.7, "theta3": -0.3}, -1)])
def test_the_guess_chooses_the_branch_and_a_path_keeps_to_it(guess, side):
    angles = np.linspace(2, 22, 501)
    states = lw.assemble(crank_rocker(), {"theta1": angles, "omega1": 3}, guess=guess)
    assert np.array_equal(states[:, 0], angles) and (states[:, 3] == 3).all()
    assert abs(knees(states) - four_bar_places(angles, side=side)[1]).max() < 1e-12
    rise = (four_bar_places(angles + 1e-6, side=side)[1] - four_bar_places(angles - 1e-6, side=side)[1]) / 2e-6
    np.testing.assert_allclose(1j * (knees(states) - 0.3) * states[:, 5], 3 * rise, atol=1e-8)


def test_points_and_their_speeds_serve_as_well_as_states():
    pen = four_bar_places(2.5)[2]
    state = lw.assemble(crank_rocker(), {"pen.x": pen.real, "pen.vy": 0.4}, guess={"theta1": 2.3, **ELBOW_UP})
    assert state[0] == pytest.approx(2.5) and lw.simulate(crank_rocker(), state, 0.1)["pen.vy"][0] == pytest.approx(0.4)


@pytest.mark.parametrize("size", [1e-3, 1, 100])
def test_it_is_inverse_kinematics_for_an_open_chain(size):
    arm, params = lw.chain([lw.Link.rod(1, 1), lw.Link.rod(1, 1)]), {"link1.length": size, "link2.length": size}
    first, second, *rates = lw.assemble(arm, {"tip_x": size, "tip_y": size}, params=params)
    assert sorted(np.mod([first, second], 2 * np.pi)) == pytest.approx([np.pi / 2, np.pi]) and rates == [0, 0]
    with pytest.raises(lw.InputError, match=f"tip_x misses by {size:g} m"):
        lw.assemble(arm, {"tip_x": 3 * size, "tip_y": 0}, params=params)


def test_a_loop_that_cannot_close_names_its_pin_and_the_gap():
    with pytest.raises(lw.InputError, match=r'pin "knee" has a gap of 0\.3 m'):
        lw.assemble(crank_rocker(), params={"rocker.at_x": 1.0})
    with pytest.raises(lw.InputError, match=r'with omega1 = 1, omega3 = 5, theta1 = 2: .* "knee" comes apart at'):
        lw.simulate(crank_rocker(), {"omega1": 1, "omega3": 5, "theta1": 2}, 1)
    with pytest.raises(lw.InputError, match=r'unknown state or output "pen\.z"'):
        lw.assemble(crank_rocker(), {"pen.z": 1})


def test_an_array_that_breaks_a_constraint_is_refused():
    start = lw.assemble(crank_rocker(), {"theta1": 2, "omega1": 1}, guess=ELBOW_UP)
    for wrong in start + 1e-3 * np.eye(6)[[1, 4]]:
        with pytest.raises(lw.InputError, match=r'x0 breaks a constraint: the pin "knee" .* lw\.assemble'):
            lw.simulate(crank_rocker(), wrong, 1)
    with pytest.raises(lw.InputError, match="starts breaks a constraint in member 1"):
        lw.ensemble(crank_rocker(), [start, start], 1, params={"rocker.length": [0.25, 0.26]})
    assert lw.simulate(crank_rocker(), start.round(7), 1)["knee.gap"].max() < 1e-12


def test_each_member_is_assembled_on_one_branch_and_one_that_cannot_be_ends_alone():
    angles, cranks = np.linspace(-3, 3, 12), np.append(np.linspace(0.05, 0.15, 11), 2)
    with pytest.warns(lw.LinkworkWarning, match='1 JAMMED. Member 11: it cannot be assembled .* pin "knee" has a gap'):
        runs = lw.ensemble(crank_rocker(), {"theta1": angles}, times=[0, 0.1], params={"crank.length": cranks})
    misses = [
        abs(knees(runs.x[:11, 0]) - four_bar_places(angles[:11], cranks[:11], side=way)[1]).max() for way in (1, -1)
    ]
    assert min(misses) < 1e-12 and np.array_equal(runs.x[:11, 0, 0], angles[:11])


def test_a_map_over_an_angle_and_a_length_assembles_each_pixel():
    start = lw.assemble(crank_rocker(), {"theta1": 2}, guess=ELBOW_UP)
    angles, cranks = np.linspace(-3, 3, 7), np.array([0.05, 0.1, 0.15])
    found = lw.sweep(crank_rocker(), {"theta1": angles, "crank.length": cranks}, "pen.y", 1e-9, x0=start)
    np.testing.assert_allclose(found.values, four_bar_places(angles, cranks[:, None])[2].imag, atol=1e-12)


@pytest.mark.parametrize("search", ["gradient", "cma"])
def test_tuning_a_length_moves_the_start_with_it(search):
    start = lw.assemble(crank_rocker(), {"theta1": 2, "omega1": 5}, guess=ELBOW_UP)
    wanted = {"rocker.length": 0.28}
    true = lw.assemble(crank_rocker(), {"theta1": 2, "omega1": 5}, guess=start, params=wanted)
    cost = f"(pen.x - {lw.simulate(crank_rocker(), true, 0.1, params=wanted)['pen.x'][-1]})^2"
    found = lw.tune(
        crank_rocker(), {"rocker.length": (0.22, 0.3)}, cost, until=0.1, x0=start, search=search, generations=12
    )
    assert found.values["rocker.length"] == pytest.approx(0.28, abs=1e-4)


@pytest.mark.parametrize("seen", [["theta1", "theta3"], ["pen.x", "pen.y"]])
def test_a_fit_finds_a_length_and_a_damping(seen):
    true = {"rocker.length": 0.26, "crank.damping": 0.004}
    start = lw.assemble(crank_rocker(), {"theta1": 2, "omega1": 12}, guess=ELBOW_UP, params=true)
    run = lw.simulate(crank_rocker(), start, 2, every=0.005, params=true)
    data = {name: run[name] + np.random.default_rng(0).normal(0, 1e-4, len(run.t)) for name in seen}
    found = lw.fit(crank_rocker(), {"t": run.t, **data}, list(true), guess={"theta1": 2, **ELBOW_UP})
    assert found.values == pytest.approx(true, rel=0.01)
    assert all(abs(found.values[name] - true[name]) < 5 * found.errors[name] < 0.05 * true[name] for name in true)


def test_a_fit_finds_the_length_of_a_linkage_that_has_no_freedom():
    driven, t = lw.load("four-bar"), np.linspace(0, 1, 60)
    run = lw.simulate(driven, times=t)
    data = {"t": t, **{name: run[name] for name in driven.states}}
    found = lw.fit(driven, data, "rocker.length", params={"rocker.length": 0.27})
    assert found.values["rocker.length"] == pytest.approx(0.25, abs=1e-8)


def test_a_stepper_follows_changes_and_refuses_those_that_it_cannot():
    stepper = lw.Stepper(crank_rocker(), 0.01, lw.assemble(crank_rocker(), {"theta1": 2}, guess=ELBOW_UP), members=2)
    stepper.set({"theta1": [-1, 5], "crank.length": 0.12})
    np.testing.assert_allclose(place(stepper, "pen."), four_bar_places([-1, 5], 0.12)[2])
    before = stepper.x
    with pytest.raises(lw.InputError, match='pin "knee"'):
        stepper.set({"crank.length": 2})
    assert np.array_equal(stepper.x, before)
    stepper.step([1.0])
    stepper.reset({"omega1": 1}, which=1)
    assert not stepper.ended.any() and place(stepper, "pen.")[1] == pytest.approx(four_bar_places(2, 0.12)[2])


def test_each_episode_starts_assembled():
    actions, vary = {"crank.torque": (-1, 1)}, {"theta1": (-3, 3), "crank.length": (0.05, 0.15)}
    env = Env(
        Task(
            system=crank_rocker(),
            period=0.02,
            until=1,
            actions=actions,
            reward="pen.y",
            observe=["knee.gap", "theta1"],
            vary=vary,
        )
    )
    seen = np.array([(env.reset(seed=seed), env.step(np.ones(1))[0])[1] for seed in range(4)])
    assert seen[:, 0].max() < 1e-12 and np.ptp(seen[:, 1]) > 1


def test_trust_tells_a_linkages_error():
    start = lw.assemble(crank_rocker(), {"theta1": 2, "omega1": 20}, guess=ELBOW_UP)
    run, tight = (lw.simulate(crank_rocker(), start, 5, rtol=rtol) for rtol in (1e-5, 1e-12))
    np.testing.assert_allclose(lw.trust(run).error[-1], abs(run.final - tight.final), rtol=0.05)


def test_trials_that_break_a_constraint_are_not_mended_by_a_candidate():
    vary = {"theta1": (1, 2), "theta3": (2.5, 3)}
    with pytest.raises(lw.LinkworkError, match='pin "knee" has a gap'):
        lw.tune(crank_rocker(), {"crank.mass": (1, 2)}, "pen.x", until=0.1, vary=vary, trials=2, search="gradient")


@pytest.mark.parametrize(("height", "side"), [(0.2, 1), (-0.2, -1)])
def test_a_guess_may_name_outputs(height, side):
    start = lw.assemble(crank_rocker(), {"theta1": 2}, guess={"rocker.tip_y": height})
    assert knees(start) == pytest.approx(four_bar_places(2, side=side)[1])


def test_lengths_may_vary_in_assemble_and_after_an_array_start():
    system, lengths = crank_rocker(), np.array([0.27, 0.25, 0.22])
    params, wanted = {"rocker.length": lengths}, four_bar_places(2, rocker=lengths)[1]
    rows = lw.assemble(system, {"theta1": 2}, guess=ELBOW_UP, params=params)
    assert 0.3 - 1j * lengths * np.exp(1j * rows[:, 2]) == pytest.approx(wanted)
    for start in rows[:2]:  # That of the first member, and that of the System's own lengths.
        runs = lw.ensemble(system, start, 0.01, params=params, times=[0])
        assert runs.x[:, 0] == pytest.approx(rows)
    with pytest.raises(lw.InputError, match="breaks a constraint"):
        lw.ensemble(system, rows[2], 0.01, params=params)


@pytest.mark.parametrize("count", [5, 30, 201])
def test_a_sweep_goes_through_a_crossing_of_branches_and_round_a_near_miss(count):
    turns, flat = np.linspace(0, 2 * np.pi, count), {"theta2": np.pi / 2}
    lengths = {"coupler.length": 0.3, "rocker.length": 0.1}
    rows = lw.assemble(crank_rocker(), {"theta1": turns}, guess=flat, params=lengths)
    assert rows[:, 1] == pytest.approx(np.pi / 2, abs=1e-6)  # It stays a parallelogram.
    rows = lw.assemble(crank_rocker(), {"theta1": turns}, guess=flat, params=lengths | {"crank.length": 0.0999})
    assert (np.sin(rows[:, 1] - rows[:, 2]) > 0).all()


def test_an_elbow_keeps_its_side_between_points_that_are_far_apart():
    arm, random = lw.chain([lw.Link.rod(0.3, 1), lw.Link.rod(0.2, 1)]), np.random.default_rng(0)
    points = random.uniform(0.11, 0.49, 15) * np.exp(2.9j * np.arange(15))  # Most lines between them are out of reach.
    rows = lw.assemble(arm, {"tip_x": points.real, "tip_y": points.imag}, guess={"theta1": 0.5, "theta2": 2.6})
    bend = np.arccos((abs(points) ** 2 - 0.3**2 - 0.2**2) / (2 * 0.3 * 0.2))
    assert np.exp(1j * (rows[:, 1] - rows[:, 0])) == pytest.approx(np.exp(1j * bend))
